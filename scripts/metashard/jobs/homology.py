"""The jobs of rules/homology.smk. `settings` are those that blast/plan.py gave the job."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from metashard.blast import gather, reciprocal
from metashard.blast.database import Database, load_database, make_database
from metashard.blast.search import search
from metashard.blast.splits import copy_split, count_records
from metashard.blast.staging import stage_source
from metashard.files import write_text

Settings = dict[str, Any]


def stage(settings: Settings, fasta: Path, index: Path) -> None:
    stage_source(settings, fasta, index)


def index_subject(settings: Settings, fasta: Path, database: Path) -> None:
    make_database(fasta, settings["alphabet"], database)


def search_split(
    settings: Settings, split: int, splits: int, fasta: Path, index: Path, database: list[Path], output: Path
) -> None:
    with tempfile.TemporaryFile(dir=output.parent) as query:
        copy_split(fasta, index, split, splits, query)
        query.seek(0)
        subject = _subject(settings, database)
        search(settings["program"], query, subject, settings["columns"], settings["options"], output)


def gather_hits(
    settings: Settings, index: Path, database: list[Path], parts: list[Path], output: Path, summary: Path, done: Path
) -> None:
    subjects = _subject(settings, database).count_sequences()
    with _publishing(done):
        gather.write_summary(
            summary, gather.gather_hits(parts, settings["shown"], output), count_records(index), subjects
        )


def best_hits(settings: Settings, parts: list[Path], output: Path) -> None:
    reciprocal.write_best_hits(parts, settings["within_proteome"], output)


def reciprocal_hits(settings: Settings, best: list[Path], output: Path, summary: Path, done: Path) -> None:
    names = settings["names"]
    with _publishing(done):
        reciprocal.write_reciprocal_hits(names, dict(zip(product(names, names), best)), output, summary)


@contextmanager
def _publishing(done: Path) -> Iterator[None]:
    """Void every other plan's mark first: this job may have outlived its run, and be overwriting a later one."""
    for other in done.parent.glob("[!.]*"):
        other.unlink(missing_ok=True)
    yield
    write_text(done, "")


def _subject(settings: Settings, database: list[Path]) -> Database:
    """Without a database of ours, it is the user's."""
    return load_database(database[0]) if database else Database(Path(settings["prefix"]), settings["alphabet"])
