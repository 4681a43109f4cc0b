"""Where the workflow's own files are."""

import os
import shlex
import sys
from pathlib import Path

from metashard.errors import MetashardError

PACKAGE = Path(__file__).resolve().parent.parent
# An installation carries the workflow inside the package; in a clone it is the repository.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parent.parent
WORK = ".work"  # intermediates, inside a results or database folder


def output_folder(path: str | Path) -> Path:
    folder = Path(os.path.abspath(Path(path).expanduser()))
    if set("{}\n") & set(str(folder)):
        raise MetashardError(f"{folder}: Snakemake reads braces in a path as wildcards; choose another folder")
    return folder


def python_module(module: str) -> str:
    """The shell words that run one of our modules, also from a clone that is not installed."""
    folders = dict.fromkeys(filter(None, [str(PACKAGE.parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]))
    search_path = "" if WORKFLOW.parent == PACKAGE else f"PYTHONPATH={shlex.quote(os.pathsep.join(folders))} "
    # Nothing here multiplies matrices, and idle BLAS threads spin.
    return f"OPENBLAS_NUM_THREADS=1 {search_path}{shlex.quote(sys.executable)} -P -m metashard.{module}"
