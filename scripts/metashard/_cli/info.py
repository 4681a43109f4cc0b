"""`metashard info`: what a database holds."""

import argparse
from pathlib import Path

from metashard._cli.options import add_folder_argument, chosen_folder
from metashard._database.manifest import Manifest
from metashard._inputs.tables import table_lines
from metashard._results.console import describe_database
from metashard._results.tables import GENOME_COLUMNS, genome_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser, "database")


def run(arguments: argparse.Namespace) -> None:
    folder = chosen_folder(arguments) or Path("database")
    database = Manifest.of(folder)
    print(f"# {describe_database(folder)}")
    print("#", ", ".join(f"{key} {value}" for key, value in database.parameters.items()))
    print(*table_lines(list(GENOME_COLUMNS), genome_rows(database)), sep="", end="")
