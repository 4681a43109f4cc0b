"""`metashard run`: the whole pipeline. Without references, samples and database, on the bundled example."""

import argparse
import sys
from contextlib import redirect_stdout
from typing import Any

from metashard.cli.options import RUN_FLAGS, add_config_arguments, given_config
from metashard.errors import MetashardError
from metashard.jobs.claim import claim
from metashard.workflow import estimates, job_logs, lifecycle
from metashard.workflow.launcher import add_engine_arguments, launch, launch_quietly
from metashard.workflow.plan import Plan
from metashard.workflow.planning import make_plan, stated_config

_ONLY_LOOKING = {"-n", "-np", "--dry-run", "--dryrun", "--dag", "--rulegraph", "--filegraph", "--summary"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, RUN_FLAGS)
    add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    config = stated_config(given_config(arguments))
    if "samples" not in config:
        raise MetashardError("no samples; give a sheet with --samples, or use `metashard build` for the database alone")
    run_workflow(config, arguments)


def run_workflow(config: dict[str, Any], arguments: argparse.Namespace) -> None:
    plan = make_plan(config)
    is_looking = bool(_ONLY_LOOKING & set(arguments.snakemake_arguments))
    if not is_looking:
        estimates.require_room(plan, is_local=not arguments.profile)
    if plan.build or plan.run:
        lifecycle.hold_folders(plan)
    if plan.run and not is_looking:
        plan.run.draft.unlink(missing_ok=True)  # the folder may have been edited since a stopped run claimed it
    if arguments.snakemake_arguments:  # they may ask for anything, so Snakemake speaks for itself
        launch(config, plan.work, arguments)
    is_finished = lifecycle.is_finished(plan)
    if is_finished:
        print("Nothing to be done: everything is up to date.")
    else:
        _run_quietly(plan, config, arguments)
    lifecycle.succeed(plan, is_new=not is_finished).show()


def _run_quietly(plan: Plan, config: dict[str, Any], arguments: argparse.Namespace) -> None:
    lifecycle.start(plan)
    plan.save_tasks()
    if plan.run and not plan.build and not arguments.profile:  # this saves a job; a profile may yet be refused
        with redirect_stdout(sys.stderr):
            claim(plan.run.claim, plan.run.draft)
    complaint = launch_quietly(config, plan.work, arguments)
    if complaint is None:
        return
    closing = lifecycle.fail(plan)
    if not closing.errors:
        cause = job_logs.full_disk(plan.work) or job_logs.full_disk(plan.database)
        if not cause:
            sys.stderr.write(complaint)
        closing.errors.append(cause or "Snakemake stopped for the reason above; run the command again")
    closing.show()
    raise SystemExit(1)
