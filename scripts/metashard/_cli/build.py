"""`metashard build`: the database alone."""

import argparse

from metashard._cli.options import DATABASE_FLAGS, add_config_arguments, given_config
from metashard._cli.run import run_workflow
from metashard._errors import MetashardError
from metashard._pipeline.launcher import add_engine_arguments
from metashard._pipeline.planning import stated_config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, DATABASE_FLAGS)
    add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    given = given_config(arguments)
    if not given.get("references"):
        raise MetashardError("no genomes; give their table with --references")
    run_workflow(stated_config(given | {"samples": None, "manifest": None}), arguments)
