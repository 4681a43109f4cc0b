# The plan says where each file goes (workflow/plan.py). A rule hands its files to a function of metashard.jobs.
from functools import partial

from metashard.errors import exit_on_error
from metashard.paths import snakemake_can_name
from metashard.workflow import lifecycle, wiring
from metashard.workflow import resources as needs
from metashard.workflow.planning import make_plan

with exit_on_error():
    PLAN = make_plan(config, IS_MODULE, workflow.remote_exec)

BUILD, RUN, DATABASE, SETTINGS = PLAN.build, PLAN.run, PLAN.database, PLAN.settings
SHARDS = list(RUN.shards) if RUN else []
SHEET = Path(PLAN.config["samples"]).read_bytes() if RUN and IS_MODULE else b""
job = partial(wiring.job_command, wiring.python_command(PLAN.work))


wildcard_constraints:
    sample=r"[^/]+-[0-9a-f]{16}",  # its name, and a digest of its reads and the database
    name="[^/]+",
    batch="[0-9a-f]{16}",
    shard="[0-9]+",
    part="[0-9]+",
    chunk="[0-9]+",
    node="[0-9]+",


def entry(wildcards):
    return RUN.samples[wildcards.sample]


def reads_of(*entries):
    files = [path for entry in entries for path in entry.reads]
    return wiring.as_other_rules_name(files, SHEET) if IS_MODULE else wiring.user_files(files)


def references_of(wildcards):
    return BUILD.batches[wildcards.batch].references


def hit_table(level, node):
    """Only the root of a chunk's tree stays, so that a new threshold reruns no query."""
    path = RUN.hits("{sample}", "{chunk}", level, node)
    return path if level == RUN.hit_tree.height else temp(path)


def entry_named(wildcards):
    return RUN.samples[RUN.id_of[wildcards.name]]


# A module runs without these: they lock the folders, and talk.
if not IS_MODULE:

    onstart:
        lifecycle.start(PLAN)

    onsuccess:
        lifecycle.succeed(PLAN).say_at_exit()

    onerror:
        lifecycle.fail(PLAN).say_at_exit()
