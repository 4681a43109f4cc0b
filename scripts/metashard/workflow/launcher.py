"""Runs the packaged Snakefile. The only module that imports Snakemake."""

import argparse
import gc
import importlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import IO, Any, NoReturn, TextIO

from metashard.files import write_json
from metashard.workflow import locks
from metashard.workflow.paths import WORK, WORKFLOW
from metashard.workflow.progress import Progress


def add_engine_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cores", metavar="N", help="cores to use (default: all)")
    parser.add_argument("--profile", help="a Snakemake profile: `slurm`, or a folder of your own")
    parser.epilog = "Arguments after `--` go to Snakemake."


def launch(config: dict[str, Any], folder: Path, arguments: argparse.Namespace) -> NoReturn:
    """Run the workflow with its state in `folder`, and exit with its status. Paths in `config` are absolute."""
    # This also hides the reports of failed jobs, without which a cluster's refusals would go unseen.
    terse = [] if arguments.profile else ["--quiet", "rules", "host", "reason"]
    words = [*terse, *_prepare(config, folder, arguments), *arguments.snakemake_arguments]
    raise SystemExit(0 if _run_snakemake(words) else 1)


def launch_quietly(
    config: dict[str, Any], folder: Path, arguments: argparse.Namespace, name_of_log: Callable[[Path], str]
) -> str | None:
    """Run the workflow without its hooks, showing only progress. If it fails, return what Snakemake said."""
    words = [*_prepare(config, folder, arguments), "--no-hooks"]
    with tempfile.TemporaryFile() as said:
        with _stderr_into(said) as terminal:
            logging.getLogger("snakemake.logging").addFilter(progress := Progress(terminal, name_of_log))
            succeeded = _run_snakemake(words)
            progress.close()
        said.seek(0)
        return None if succeeded else said.read().decode(errors="replace")


def _prepare(config: dict[str, Any], folder: Path, arguments: argparse.Namespace) -> list[str]:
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
    else:  # a shard for each core may be more than the machine holds
        words += ["--resources", f"mem_mb={usable_memory_mb()}"]
    if arguments.cores or not arguments.profile:
        words += ["--cores", arguments.cores or str(usable_cores())]
    return words


def _run_snakemake(words: list[str]) -> bool:
    gc.disable()  # importing makes many objects and no garbage
    with _deferred("pandas"):  # the Slurm plugin imports it for a report that is seldom asked for
        from snakemake import cli
        from snakemake.exceptions import print_exception
    gc.freeze()
    gc.enable()
    try:
        parser, parsed = cli.parse_args(words)
        if parsed.executor in (None, "local") and not any(word.startswith("--max-jobs") for word in words):
            parsed.max_jobs_per_timespan = None  # its timers delay the exit by a second
        return bool(cli.args_to_api(parsed, parser))
    except SystemExit as stop:
        return not stop.code
    except Exception as error:
        print_exception(error)
        return False
    finally:
        gc.freeze()  # the collector would walk all of it on exit


@contextmanager
def _deferred(name: str) -> Iterator[None]:
    """Whoever imports the module meanwhile gets a stand-in, which imports it on first use."""

    class StandIn(ModuleType):
        def __getattr__(self, attribute: str) -> Any:
            withdraw()
            return getattr(importlib.import_module(name), attribute)

    def withdraw() -> None:
        if isinstance(sys.modules.get(name), StandIn):
            del sys.modules[name]

    sys.modules.setdefault(name, StandIn(name))
    try:
        yield
    finally:
        withdraw()


@contextmanager
def _stderr_into(file: IO[bytes]) -> Iterator[TextIO]:
    """Also that of child processes. Yields the real one."""
    with open(os.dup(2), "w", errors="replace") as real:
        os.dup2(file.fileno(), 2)
        try:
            yield real
        finally:
            os.dup2(real.fileno(), 2)


def usable_memory_mb() -> int:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    with suppress(OSError, ValueError):  # a container's limit, or "max"
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory // 1_000_000


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
