"""`metashard info`: what a database holds."""

import argparse
from pathlib import Path

from metashard.cli.options import add_folder_argument, chosen_folder
from metashard.index.manifest import Manifest
from metashard.io.tables import table_lines
from metashard.results.console import describe_database
from metashard.results.tables import GENOME_COLUMNS, genome_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser, "database")


def run(arguments: argparse.Namespace) -> None:
    folder = chosen_folder(arguments) or Path("database")
    database = Manifest.of(folder)
    print(f"# {describe_database(folder)}")
    print("#", ", ".join(f"{key} {value}" for key, value in database.parameters.items()))
    print(*table_lines(list(GENOME_COLUMNS), genome_rows(database)), sep="", end="")
