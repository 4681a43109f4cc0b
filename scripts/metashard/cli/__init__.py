"""The `metashard` command. Each subcommand is a module here with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import importlib
import os
import sys

from metashard.errors import exit_on_error
from metashard.version import __version__

COMMANDS = {
    "run": "profile samples, building the database first if needed",
    "build": "build a database",
    "check": "check the inputs and print the plan, without running",
    "info": "list what a database holds",
    "extract": "write the reads of a taxon, or all others",
    "compare": "list what changed between runs, and plot their controls and blanks",
    "verify": "check a database or a results folder for damage",
    "clean": "remove the intermediate files of a results folder",
    "samples": "draft a sample sheet from the names of FASTQ files",
    "fetch": "download references and their taxonomy from NCBI",
    "references": "draft a reference table from downloaded genomes",
    "blast": "run BLAST+ in splits",
    "rbh": "find reciprocal best hits between proteomes",
}


def main(argv: list[str] | None = None) -> None:
    argv = sys.argv[1:] if argv is None else argv
    cut = argv.index("--") if "--" in argv else len(argv)
    parser = argparse.ArgumentParser(prog="metashard", description="Which species are in a sample, and how much.")
    parser.add_argument("--version", action="version", version=f"metashard {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:  # only the chosen command pays for its imports
            module = importlib.import_module(f"metashard.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run, snakemake_arguments=argv[cut + 1 :])
    arguments = parser.parse_args(argv[:cut])
    with exit_on_error():
        try:
            arguments.run(arguments)
            sys.stdout.flush()
        except KeyboardInterrupt:
            raise SystemExit(130) from None
        except BrokenPipeError:  # as under `| head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
