"""From reads to profiles: a function for each stage, over a list of samples. A large sample is a list of one."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from metashard.classify.parts import no_hits, shards_of_part
from metashard.entries import Sample
from metashard.errors import MetashardError
from metashard.faults import Faults
from metashard.jobs.common import open_database, sparing_the_others, stored, write_blocks
from metashard.screen.selection import Screening, Selection
from metashard.settings import Settings
from metashard.store import Block, Store
from metashard.tasks import TASK, Task
from metashard.threads import ordered_map

if TYPE_CHECKING:  # they import numba
    from metashard.classify.query import ShardQuery
    from metashard.reads.ends import Cuts, Windows


@dataclass
class QueryTask(Task):
    """It holds few settings, so that a new threshold reruns no query."""

    sample: Sample
    build: str  # of the database
    method: str
    kept_candidates: int
    screening: Screening | None
    chunks: int
    parts: int
    fan_in: int

    @property
    def merged(self) -> list[str]:
        return [f"{chunk}.hits" for chunk in range(self.chunks)]

    @property
    def is_split(self) -> bool:
        return (self.folder / "names").exists() and (self.folder / "selection").exists()

    @property
    def is_done(self) -> bool:
        return self.is_split and all((self.folder / name).exists() for name in self.merged)


@dataclass
class ProfileTask(Task):
    query: str
    sample: Sample
    build: str
    settings: Settings
    primer_files: list[Path]

    @property
    def is_done(self) -> bool:
        return (self.folder / "profile").exists()

    def query_task(self) -> QueryTask:
        return QueryTask.load(self.folder.parents[1] / "samples" / self.query / TASK)


def profile_files(folder: Path) -> dict[str, Path]:
    names = {"profile": "profile", "tracks": "tracks", "reads": "reads.parquet", "variants": "variants.tsv"}
    return {key: folder / name for key, name in names.items()}


def library_cuts(tasks: list[QueryTask], shards: Callable[[], Iterable["ShardQuery"]], k: int) -> list["Cuts"]:
    """What to cut from the ends of each sample's reads."""
    from metashard.classify.foreign_ends import Head, has_foreign_ends, measure_cuts
    from metashard.reads.ends import first_windows

    def head(task: QueryTask, reads: int) -> list["Windows"]:
        if not has_foreign_ends(task.sample, task.method):
            return []
        try:
            return first_windows(task.sample, task.folder, reads)
        except (MetashardError, OSError):  # the split meets the same fault, and reports it as this sample's
            return []

    return measure_cuts([Head(task.sample.platform, partial(head, task)) for task in tasks], shards, k)


def split(tasks: list[QueryTask], database: Path, pieces: list[Path], threads: int) -> None:
    """Cut the reads into pieces, and screen the database for the species in question. The samples share one scan."""
    from metashard.classify.foreign_ends import each_shard
    from metashard.reads.features import with_features
    from metashard.reads.split import ReadTotals, split_sample
    from metashard.screen.sample import ScreenedReads, screen

    opened, readable = open_database(database, tasks[0].build), {}
    all_cuts = library_cuts(tasks, partial(each_shard, opened, threads), opened.sketch.kmer_length)
    with Faults() as faults:
        for task, path, cuts in zip(tasks, pieces, all_cuts):
            with sparing_the_others(task.folder, task.id, faults):
                blocks = split_sample(task.sample, task.folder / "names", threads, cuts)
                write_blocks(path, ordered_map(partial(with_features, sketch=opened.sketch), blocks, threads))
                totals, file = ReadTotals(**stored(task.folder / "names").notes["totals"]), stored(path)
                readable[task.folder] = ScreenedReads(task.sample, totals, len(file), file.read)
        for folder, chosen in zip(readable, screen(opened, list(readable.values()), tasks[0].screening, threads)):
            chosen.save(folder / "selection")


def query(
    tasks: list[QueryTask], database: Path, pieces: list[Path], chunk: int, part: int, hits: list[Path], threads: int
) -> None:
    """The samples share the loading of the part."""
    first, selections = tasks[0], [Selection.load(task.folder / "selection") for task in tasks]
    if len(tasks) == 1 and not shards_of_part(selections[0], part, first.parts):  # needs neither numba nor a shard
        queries: Iterator[Callable[[Block], Block]] = iter([no_hits])
    else:
        from metashard.classify.query import part_queries

        count = sum(stored(task.folder / "names").notes["totals"]["pieces"] for task in tasks) / first.chunks
        options = first.parts, first.method, first.kept_candidates, threads, count
        queries = part_queries(open_database(database, first.build), selections, part, *options)
    for ask, path, table in zip(queries, pieces, hits):
        file = stored(path)
        write_blocks(table, ordered_map(partial(_ask, ask, file), range(chunk, len(file), first.chunks), threads))


def merge(task: QueryTask, database: Path, tables: list[Path], hits: Path, threads: int) -> None:
    from metashard.classify.query import merge_blocks

    stores, slots = list(map(stored, tables)), open_database(database, task.build).slots(task.method).slots

    def merged(at: int) -> Block:
        return merge_blocks((store[at] for store in stores), slots, task.kept_candidates)

    write_blocks(hits, ordered_map(merged, range(len(stores[0])), threads))


def profile(tasks: list[ProfileTask], database: Path, threads: int) -> None:
    """Amplicons need no query: each distinct sequence is classified once."""
    opened, settings = open_database(database, tasks[0].build), tasks[0].settings
    settings.check_taxa(opened.taxonomy)  # the build may have set a species aside
    is_amplicon = tasks[0].sample.library == "amplicon"
    if is_amplicon:
        from metashard.amplicon.profiler import Profiler
        from metashard.amplicon.stored import store_amplicon_profile

        profiler = Profiler(opened, settings)
    else:
        from metashard.model.stored import profile_stored_hits

    with Faults() as faults:
        for task in tasks:
            with sparing_the_others(task.folder, task.query, faults):
                files = profile_files(task.folder)
                if is_amplicon:
                    store_amplicon_profile(profiler, task.sample, files, threads)
                else:
                    queried = task.query_task()
                    names, *tables = (stored(queried.folder / name) for name in ("names", *queried.merged))
                    files["selection"] = queried.folder / "selection"
                    profile_stored_hits(opened, task.sample, names, tables, settings, threads, files)


def _ask(ask: Callable[[Block], Block], pieces: Store, at: int) -> Block:
    return ask(pieces[at])
