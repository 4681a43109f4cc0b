"""`metashard build`: the database alone."""

import argparse

from metashard.cli.options import DATABASE_FLAGS, add_config_arguments, given_config
from metashard.cli.run import run_workflow
from metashard.errors import MetashardError
from metashard.workflow.launcher import add_engine_arguments
from metashard.workflow.planning import stated_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, DATABASE_FLAGS)
    add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    given = given_config(arguments)
    if not given.get("references"):
        raise MetashardError("no genomes; give their table with --references")
    run_workflow(stated_config(given | {"samples": None, "manifest": None}), arguments)
