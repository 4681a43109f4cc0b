"""What the rules use to call a job."""

import os
import shlex
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from metashard.files import to_json
from metashard.paths import PACKAGE, WORKFLOW, cache_folder, is_writable, snakemake_can_name

_LONGEST_ARGUMENT = 100_000  # Linux takes 131,072 bytes


def python_command(work: Path) -> str:
    """The shell words that run this Python with our package, also from a clone that is not installed."""
    variables = {"OPENBLAS_NUM_THREADS": "1"}  # nothing here multiplies large matrices, and idle BLAS threads spin
    if WORKFLOW.parent != PACKAGE:
        folders = str(PACKAGE.parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)
        variables["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(filter(None, folders)))
    if not is_writable(cache_folder()):  # every job would compile its kernels anew
        variables["METASHARD_CACHE"] = str(work.absolute() / "cache")
    assignments = " ".join(f"{name}={shlex.quote(value)}" for name, value in variables.items())
    return f"{assignments} {shlex.quote(sys.executable)} -P"


def job_command(python: str, name: str, **parameters: Any) -> Callable[[Any], str]:
    """A rule's `params.job`: the command with all but its files. A parameter may be a function of the wildcards."""

    def command(wildcards: Any) -> str:
        words = [python, "-m metashard.jobs", name]
        for flag, value in parameters.items():
            word = shlex.quote(to_json(value(wildcards) if callable(value) else value))
            words += [f"--{flag}", word if len(word) < _LONGEST_ARGUMENT else f"@<(printf %s {word})"]
        return " ".join(words)

    return command


def user_files(paths: Iterable[Path]) -> list[Path]:
    """Those that a rule can have as inputs; the job reads all of them anyway.

    Snakemake fails a job whose input is dated later than its output, as an instrument's clock may have done.
    """
    now = time.time()
    return [path for path in dict.fromkeys(paths) if snakemake_can_name(path) and path.stat().st_mtime <= now]


def as_other_rules_name(paths: Iterable[Path], sheet: bytes) -> list[Path]:
    """Snakemake matches files by their text, so a path is relative unless the sheet has it absolute."""
    return [path if bytes(path) in sheet else Path(os.path.relpath(path)) for path in paths]
