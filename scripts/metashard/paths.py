"""Where metashard's own files are."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from metashard.errors import MetashardError
from metashard.files import file_digest, key_of

PACKAGE = Path(__file__).resolve().parent
# An installation carries the workflow inside the package; in a clone it is the repository.
WORKFLOW = PACKAGE / "_workflow" if (PACKAGE / "_workflow").is_dir() else PACKAGE.parent.parent
EXAMPLE = WORKFLOW / "config" / "example"
WORK = Path(".work", "metashard")  # intermediates, inside a results or database folder; the name makes them ours
# No job that computes an intermediate imports these; a contract in pyproject.toml sees to that.
_NOT_ANALYSIS = ("api/", "cli/", "exports/", "jobs/report.py", "report/", "results/", "verdict/", "workflow/")


def absolute(path: object) -> Path:
    return Path(os.path.abspath(os.path.expanduser(str(path))))


def snakemake_can_name(path: object) -> bool:
    """Snakemake reads braces as a wildcard and <word> as a path variable, and has no escape for the second."""
    return not re.search(r"[{}\n]|<[a-z][a-z0-9_]*>", str(path))


def output_folder(path: object) -> Path:
    """A relative path stays so: that is how another workflow's rules name the files in it."""
    folder = Path(os.path.normpath(os.path.expanduser(str(path))))
    if not snakemake_can_name(folder):
        raise MetashardError(f"{folder}: Snakemake reads braces and <word> as variables; choose another folder")
    if f"/{WORK}/" in f"{absolute(folder)}/":  # as from a relative path after `--`
        raise MetashardError(
            f"{absolute(folder)}: lies among intermediate files, which get deleted; choose another folder"
        )
    return folder


def cache_folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "metashard"
    return Path(os.environ.get("METASHARD_CACHE") or default)


def is_writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


@cache
def source_key() -> str:
    """A digest of the whole package, for the results."""
    return key_of(_file_digests())


@cache
def analysis_key() -> str:
    """A digest of the code that may compute an intermediate file, so that no version reuses another's findings."""
    return key_of({name: digest for name, digest in _file_digests().items() if not name.startswith(_NOT_ANALYSIS)})


@cache
def _file_digests() -> dict[str, str]:
    files = (path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".html", ".js", ".css", ".tsv"))
    named = {str(path.relative_to(PACKAGE)): path for path in files}
    return {name: file_digest(path) for name, path in named.items() if not name.startswith("_workflow/")}
