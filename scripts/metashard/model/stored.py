"""The profile job: from the reads' names and the chunks' root tables to a sample's stored profile, tracks and reads."""

from collections.abc import Mapping
from pathlib import Path

from metashard.entries import Sample
from metashard.index.database import OpenDatabase
from metashard.model.estimate import estimate
from metashard.model.merged import MergedHits
from metashard.model.reads_table import reads_file, store_profile
from metashard.reads.split import ReadTotals
from metashard.screen.selection import Selection
from metashard.settings import Settings
from metashard.store import Store


def profile_stored_hits(
    database: OpenDatabase,
    sample: Sample,
    names: Store,
    roots: list[Store],
    settings: Settings,
    threads: int,
    files: Mapping[str, Path],
) -> None:
    hits = MergedHits(
        len(names),
        lambda block: roots[block % len(roots)][block // len(roots)],  # as the split dealt them
        names.read,
        ReadTotals(**names.notes["totals"]),
        database.slots(settings.method).slots,
        threads,
        Selection.load(files["selection"]),
    )
    with reads_file(files["reads"]) as write:
        profile, tracks = estimate(hits, database, sample, settings, write)
    store_profile(files, profile, tracks, names.notes["digests"])
