"""Runs the packaged Snakefile. The only module that imports Snakemake."""

import argparse
import os
import shutil
from pathlib import Path
from typing import Any, NoReturn

from metashard._files import write_json
from metashard._pipeline import locks
from metashard._pipeline.paths import WORK, WORKFLOW


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cores", metavar="N", help="cores to use (default: all)")
    parser.add_argument("--profile", help="a Snakemake profile: `slurm`, or a folder of your own")
    parser.epilog = "Arguments after `--` go to Snakemake."


def launch(config: dict[str, Any], folder: Path, arguments: argparse.Namespace) -> NoReturn:
    """Run the workflow with its state in `folder`, and exit with its status. Paths in `config` are absolute."""
    work = folder / WORK
    locks.hold(work)
    # We hold the folder, so whoever left a Snakemake lock in it is dead.
    shutil.rmtree(work / ".snakemake" / "locks", ignore_errors=True)
    write_json(work / "config.json", config)
    words = ["--snakefile", str(WORKFLOW / "Snakefile"), "--directory", str(work)]
    words += ["--configfile", str(work / "config.json"), "--workflow-profile", str(WORKFLOW / "profiles" / "default")]
    if arguments.profile:
        own, packaged = Path(arguments.profile), WORKFLOW / "profiles" / arguments.profile
        found = next((path.resolve() for path in (own, packaged) if path.is_dir()), own)
        words += ["--profile", str(found)]
    if arguments.cores or not arguments.profile:
        words += ["--cores", arguments.cores or str(usable_cores())]

    from snakemake.cli import main

    main([*words, *arguments.snakemake_arguments])
    raise SystemExit(0)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
