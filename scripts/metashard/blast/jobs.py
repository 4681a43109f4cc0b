"""The entry points that rules/homology.smk calls: `python -m metashard.blast.jobs JOB SETTINGS --FILE ...`."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from metashard.blast import gather, reciprocal, splits
from metashard.blast.database import Database, load_database, make_database
from metashard.blast.lifecycle import stage_source
from metashard.blast.plan import best_hits_path, part_paths
from metashard.blast.search import search
from metashard.errors import exit_on_error
from metashard.files import write_text

Settings = dict[str, Any]


def stage(settings: Settings, files: argparse.Namespace) -> None:
    stage_source(settings, files.fasta, files.index)


def index_subject(settings: Settings, files: argparse.Namespace) -> None:
    make_database(files.fasta, settings["alphabet"], files.database)


def search_split(settings: Settings, files: argparse.Namespace) -> None:
    with tempfile.TemporaryFile(dir=files.output.parent) as query:
        splits.copy_split(files.fasta, files.index, files.split, files.splits, query)
        query.seek(0)
        database = _subject(settings, files)
        search(settings["program"], query, database, settings["columns"], settings["options"], files.output)


def gather_hits(settings: Settings, files: argparse.Namespace) -> None:
    subjects = _subject(settings, files).count_sequences()
    with _publishing(files.receipt):
        found = gather.gather_hits(part_paths(files.parts, files.splits), settings["shown"], files.output)
        gather.write_summary(files.summary, found, splits.count_records(files.index), subjects)


def best_hits(settings: Settings, files: argparse.Namespace) -> None:
    reciprocal.write_best_hits(part_paths(files.parts, files.splits), settings["within_proteome"], files.output)


def reciprocal_hits(settings: Settings, files: argparse.Namespace) -> None:
    names = settings["names"]
    keys = dict(zip(names, settings["keys"]))
    best = {(a, b): best_hits_path(files.work, settings["method"], keys[a], keys[b]) for a, b in product(names, names)}
    with _publishing(files.receipt):
        reciprocal.write_reciprocal_hits(names, best, files.output, files.summary)


@contextmanager
def _publishing(receipt: Path) -> Iterator[None]:
    """Void every other plan's receipt first: this job may have outlived its run, and be overwriting a later one."""
    for other in receipt.parent.glob("[!.]*"):
        other.unlink(missing_ok=True)
    yield
    write_text(receipt, "")


def _subject(settings: Settings, files: argparse.Namespace) -> Database:
    if "prefix" in settings:
        return Database(Path(settings["prefix"]), settings["alphabet"])
    return load_database(files.database)


def main() -> None:
    jobs = {job.__name__: job for job in (stage, index_subject, search_split, gather_hits, best_hits, reciprocal_hits)}
    parser = argparse.ArgumentParser()
    parser.add_argument("job", choices=jobs)
    parser.add_argument("settings", type=json.loads)
    for name in ("--fasta", "--index", "--output", "--summary", "--receipt", "--parts", "--work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--database", type=Path, nargs="?")  # bare for a database of the user's
    parser.add_argument("--split", type=int)
    parser.add_argument("--splits", type=int)
    arguments = parser.parse_args()
    with exit_on_error():
        jobs[arguments.job](arguments.settings, arguments)


if __name__ == "__main__":
    main()
