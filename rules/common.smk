# A job gets the files of its rule, and a task.json with its samples and settings. The name of the task's folder ends
# in a digest of the task, of its input files and of the code. So no file is ever stale, and no input's time matters.
import atexit

from metashard.errors import exit_on_error
from metashard.paths import WORK as WORK_FOLDER
from metashard.paths import snakemake_can_name
from metashard.workflow import commands, lifecycle
from metashard.workflow import resources as needs
from metashard.workflow.planning import make_plan

with exit_on_error():
    PLAN = make_plan(config, IS_MODULE, workflow.remote_exec)
    if not workflow.remote_exec:
        lifecycle.prepare(PLAN)

BUILD, RUN, WORK, JOB = PLAN.build, PLAN.run, PLAN.work, commands.job_command(PLAN.work)
DATABASE = [PLAN.database / "database.json", *([BUILD.done] if BUILD and BUILD.replaces else [])]
SHEET = Path(PLAN.config["samples"]).read_bytes() if RUN and IS_MODULE else b""


wildcard_constraints:
    sample=r"[^/]+-[0-9a-f]{16}",
    key="[0-9a-f]{16}",
    shard="[0-9]+",
    part="[0-9]+",
    chunk="[0-9]+",
    node="[0-9]+",


def sample_of(wildcards):
    return RUN.samples[wildcards.sample]


def reads_of(*samples):
    """In a module, other rules may make them again under the same names."""
    files = [path for sample in samples for path in sample.reads]
    return commands.as_other_rules_name(files, SHEET) if IS_MODULE else ancient(commands.user_files(files))


def hit_table(level, node):
    """Only the root of a chunk's tree stays, so that a new threshold reruns no query."""
    if level == len(RUN.hit_tree):
        return WORK / "samples/{sample}/{chunk}.hits"
    return temp(WORK / f"samples/{{sample}}/{{chunk}}.level{level}.{node}.hits")


def profile_of(sample):
    """Or the mark of the batch that is going to write it."""
    batch = RUN.batch_of.get(sample.query.id)
    if batch:
        return [batch.task.folder / "done"] if batch.waiting else []
    return [sample.profile.folder / "profile"]


# A module runs without these. Snakemake goes on talking after them, so their messages wait until it has ended.
if not IS_MODULE:

    onstart:
        lifecycle.start(PLAN)

    onsuccess:
        atexit.register(lifecycle.succeed(PLAN).show)

    onerror:
        atexit.register(lifecycle.fail(PLAN).show)
