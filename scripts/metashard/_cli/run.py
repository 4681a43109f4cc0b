"""`metashard run`: the whole pipeline. Without references, samples and database, on the bundled example."""

import argparse
from typing import Any

from metashard._cli.options import RUN_FLAGS, add_config_arguments, given_config
from metashard._errors import MetashardError
from metashard._pipeline import lifecycle
from metashard._pipeline.launcher import add_engine_arguments, launch
from metashard._pipeline.planning import make_plan, stated_config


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
    if plan.build or plan.run:
        lifecycle.hold_folders(plan)
    if all(path.exists() for path in plan.targets) and not arguments.snakemake_arguments:
        print("Nothing to be done: everything is up to date.")
        lifecycle.finish(plan)
    else:
        launch(config, plan.work.parent, arguments)
