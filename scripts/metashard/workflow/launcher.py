"""Runs the packaged Snakefile through Snakemake's command line. The only module that imports Snakemake."""

import argparse
import gc
import io
import os
from contextlib import redirect_stderr
from pathlib import Path
from typing import Any, NoReturn

from metashard.files import write_json
from metashard.paths import WORKFLOW, is_writable
from metashard.workflow import SNAKEFILE, locks, machine


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cores", type=_cores, metavar="N", help="cores to use (default: all)")
    parser.add_argument("--profile", help="a Snakemake profile: `slurm`, or a folder of your own")
    parser.epilog = "Arguments after `--` go to Snakemake."


def _cores(typed: str) -> str:
    if typed != "all" and not (typed.isdecimal() and int(typed)):
        raise argparse.ArgumentTypeError(f"{typed!r} is not a number of cores; give 1 or more, or all")
    return typed


def launch(config: dict[str, Any], work: Path, arguments: argparse.Namespace) -> NoReturn:
    """Run the workflow with its state in `work`, and exit with its status. Paths in `config` are absolute."""
    # This also hides the reports of failed jobs, without which a cluster's refusals would go unseen.
    terse = [] if arguments.profile else ["--quiet", "rules", "host", "reason"]
    words = [*terse, *_prepare(config, work, arguments), *arguments.snakemake_arguments]
    raise SystemExit(0 if _run_snakemake(words) else 1)


def launch_quietly(config: dict[str, Any], work: Path, arguments: argparse.Namespace) -> str | None:
    """Run the workflow without its hooks, showing only progress. If it fails, return what Snakemake said."""
    words = [*_prepare(config, work, arguments), "--no-hooks", "--logger", "metashard"]
    with redirect_stderr(io.StringIO()) as said:
        return None if _run_snakemake(words) else said.getvalue()


def _prepare(config: dict[str, Any], work: Path, arguments: argparse.Namespace) -> list[str]:
    locks.hold(work)
    write_json(work / "config.json", config)
    if not is_writable(Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))):
        os.environ["XDG_CACHE_HOME"] = str(work / "cache")  # Snakemake does not start without one
    words = ["--snakefile", SNAKEFILE, "--directory", str(work), "--nolock"]  # its own lock would outlive a kill
    words += ["--configfile", str(work / "config.json"), "--workflow-profile", str(WORKFLOW / "profiles" / "default")]
    if arguments.profile:
        own, packaged = Path(arguments.profile), WORKFLOW / "profiles" / arguments.profile
        found = next((path.resolve() for path in (own, packaged) if path.is_dir()), own)
        words += ["--profile", str(found)]
    else:
        words += ["--resources", f"mem_mb={machine.usable_memory_mb()}"]  # a shard for each core may be too much
    if arguments.cores or not arguments.profile:
        words += ["--cores", arguments.cores or str(machine.usable_cores())]
    return words


def _run_snakemake(words: list[str]) -> bool:
    gc.disable()  # importing makes many objects and no garbage
    from snakemake.cli import args_to_api, parse_args
    from snakemake.exceptions import print_exception

    gc.freeze()
    gc.enable()
    try:
        parser, options = parse_args(words)
        if options.executor in (None, "local") and not any(word.startswith("--max-jobs") for word in words):
            options.max_jobs_per_timespan = None  # a cluster needs this limit; keeping it delays the exit by a second
        return args_to_api(options, parser)
    except SystemExit as stop:
        return not stop.code
    except Exception as error:
        print_exception(error)
        return False
    finally:
        gc.freeze()  # the collector would walk all of it on exit
