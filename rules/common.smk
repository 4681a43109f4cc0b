# The plan names every file. A job gets the plan and its wildcards, and so finds the same paths.
import shlex

from metashard.errors import exit_on_error
from metashard.workflow import lifecycle
from metashard.workflow import resources as needs
from metashard.workflow.paths import python_module
from metashard.workflow.planning import workflow_plan

with exit_on_error():
    PLAN = workflow_plan(config, workflow.remote_exec)

BUILD, RUN = PLAN.build, PLAN.run
JOB = f"{python_module('workflow.jobs')} {shlex.quote(str(PLAN.file))}"


wildcard_constraints:
    batch="[0-9a-f]{16}",
    sample="[0-9a-f]{16}",
    profile="[0-9a-f]{16}",
    shard="[0-9]+",
    chunk="[0-9]+",
    node="[0-9]+",


onstart:
    lifecycle.start(PLAN)


onsuccess:
    lifecycle.succeed(PLAN).say_at_exit()


onerror:
    lifecycle.fail(PLAN).say_at_exit()


def sample_threads(wildcards):
    return RUN.samples[wildcards.sample].threads


def hit_table(level, node):
    """Only the root of a chunk's tree stays, so that a new threshold reruns no query."""
    path = RUN.hits("{sample}", "{chunk}", level, node)
    return path if level == RUN.hit_tree.height else temp(path)
