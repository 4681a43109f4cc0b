"""A database, and the operators that need one."""

from collections.abc import Iterable
from functools import cached_property, partial, reduce
from numbers import Integral
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa
import xxhash

from metashard.amplicon.profiler import Profiler
from metashard.amplicon.stored import profile_in_memory
from metashard.api import hits as hit_tables
from metashard.api.misuse import file_errors, require
from metashard.api.reads import PathLike, Reads
from metashard.api.results import Result, arrow_table, result_of
from metashard.classify.foreign_ends import Head, each_shard, has_foreign_ends, measure_cuts
from metashard.classify.parts import count_parts, no_hits, shards_of_part
from metashard.classify.query import ShardQuery, merge_blocks
from metashard.errors import MetashardError
from metashard.index.database import OpenDatabase
from metashard.index.listing import GENOME_COLUMNS, genome_rows
from metashard.model.estimate import estimate
from metashard.model.merged import MergedHits
from metashard.model.reads_table import SCHEMA
from metashard.model.result import Profile
from metashard.reads.ends import windows_of, without_ends
from metashard.screen.sample import ScreenedReads, screen
from metashard.screen.selection import Screening, Selection
from metashard.settings import BUILD_KEYS, Settings, complete
from metashard.threads import ordered_map
from metashard.verdict.labels import with_taxa
from metashard.verdict.records import Criteria

_READS = "what `Reads.from_files` or `Reads.from_sequences` returned"
_VERDICT_KEYS = {"required_limit", "reporting_threshold", "tolerated", "ingredients", "max_unknown"}
_CHOSEN = "choice of species"
_JOINED_BYTES = 1_000_000_000  # that `classify` may hold, where its shards are smaller


class Database:
    """A finished database. `settings` are config keys such as `method`, `targets` or `min_fragments`."""

    @file_errors()
    def __init__(self, folder: PathLike, *, threads: int = 1, **settings: Any) -> None:
        self._open = OpenDatabase(Path(folder))
        config = complete({**settings, **self._open.manifest.parameters, "threads": threads})
        idle = sorted(settings.keys() - (Settings.__annotations__.keys() - set(BUILD_KEYS)) - _VERDICT_KEYS)
        if idle:
            raise MetashardError(f"setting {idle[0]}: has no effect on a database that is opened; leave it out")
        config = with_taxa(config, self._open.taxonomy)
        self._settings, self._threads = Settings.from_config(config), config["threads"]
        self._criteria = Criteria.from_config(config)
        self._settings.check_taxa(self._open.taxonomy)
        self._slots = self._open.slots(self._settings.method).slots
        self._taxids = np.array(self._open.species, np.int64)[self._open.species_of_genome]
        self._about = {
            "database": self._open.manifest.build,
            "method": self._settings.method,
            "kept_candidates": self._settings.kept_candidates,
        }
        self._loaded: dict[tuple[int | bytes, ...], ShardQuery] = {}
        self._selections: WeakKeyDictionary[Reads, Selection] = WeakKeyDictionary()
        self._cut_reads: WeakKeyDictionary[Reads, Reads | None] = WeakKeyDictionary()  # None: nothing to cut

    @property
    def id(self) -> str:
        return self._open.manifest.id

    @property
    def shards(self) -> int:
        return len(self._open.manifest.shards)

    @property
    def genomes(self) -> pa.Table:
        """As `metashard info` lists them."""
        return arrow_table(GENOME_COLUMNS, genome_rows(self._open.manifest))

    @file_errors()
    def classify(self, reads: Reads) -> Result:
        """Screen, query the shards in turn, merge and estimate."""
        reads = self._without_foreign_ends(reads)
        selection = self._selection(reads)
        if reads._sample.library == "amplicon":
            return self._result(reads, *profile_in_memory(self._amplicons, reads._sample, reads._batches))
        sizes = selection.shard_bytes.tolist()
        parts = count_parts(sizes, max(*sizes, _JOINED_BYTES))
        tables = (
            self._query(reads, shards_of_part(selection, part, parts), range(self.shards)) for part in range(parts)
        )
        return self.estimate(reads, reduce(lambda *both: self.merge(both), tables))

    @file_errors()
    def query(self, reads: Reads, shard: int) -> pa.Table:
        """The reads' best candidates in one shard. The shard stays in memory until another is queried."""
        reads = self._without_foreign_ends(reads)
        if not isinstance(shard, Integral) or not 0 <= shard < self.shards:
            raise MetashardError(f"no shard {shard!r}; the database has shards 0 to {self.shards - 1}")
        return self._query(reads, [shard] if self._selection(reads).chosen_bytes[shard] else [], [shard])

    def _query(self, reads: Reads, shards: list[int], answered: Iterable[int]) -> pa.Table:
        chosen, settings = self._selection(reads).chosen, self._settings
        key: tuple[int | bytes, ...] = (*shards, chosen.tobytes())
        if shards and key not in self._loaded:
            self._loaded.clear()
            options = settings.method, settings.kept_candidates, self._threads
            self._loaded[key] = ShardQuery(self._open, shards, *options, chosen)
        ask = self._loaded[key] if shards else no_hits
        blocks = list(ordered_map(ask, (batch.pieces for batch in reads._batches), self._threads))
        about = self._about_reads(reads) | {"shards": list(map(int, answered))}
        return hit_tables.to_arrow(hit_tables.joined(blocks), self._taxids, about)

    def _without_foreign_ends(self, reads: Reads) -> Reads:
        require(reads, Reads, _READS)
        if reads not in self._cut_reads:
            batches = reads._batches if has_foreign_ends(reads._sample, self._settings.method) else []
            head = Head(reads._sample.platform, partial(windows_of, batches))
            shards = partial(each_shard, self._open, self._threads)
            (cuts,) = measure_cuts([head], shards, self._open.sketch.kmer_length)
            self._cut_reads[reads] = None
            if any(cuts):
                cut = Reads(reads._sample, (without_ends(batch, cuts) for batch in batches), cuts)
                self._cut_reads[reads], self._cut_reads[cut] = cut, None
        return self._cut_reads[reads] or reads

    def _selection(self, reads: Reads) -> Selection:
        if reads not in self._selections:
            batches = reads._batches
            screened = ScreenedReads(reads._sample, reads._totals, len(batches), lambda at, _: batches[at].pieces)
            (self._selections[reads],) = screen(self._open, [screened], Screening.of(self._settings), self._threads)
        return self._selections[reads]

    def _about_reads(self, reads: Reads) -> dict[str, Any]:
        chosen = xxhash.xxh3_64_hexdigest(self._selection(reads).chosen.tobytes())
        return self._about | {"sample": reads._digest, _CHOSEN: chosen}

    def merge(self, hits: Iterable[pa.Table]) -> pa.Table:
        """Tables of the same reads, in any order and grouping."""
        if isinstance(hits, pa.Table):
            raise MetashardError("got one table; pass a list of them")
        blocks, shards, about = [], set(), self._about
        for table in hits:
            block, found = hit_tables.from_arrow(table, about)
            blocks.append(block)
            shards.update(found["shards"])
            about = about | {key: found[key] for key in ("sample", _CHOSEN)}
        if not blocks:
            raise MetashardError("no hit table to merge; pass at least one")
        merged = merge_blocks(blocks, self._slots, self._settings.kept_candidates)
        return hit_tables.to_arrow(merged, self._taxids, about | {"shards": sorted(shards)})

    @file_errors()
    def estimate(self, reads: Reads, hits: pa.Table) -> Result:
        """Presence and shares, from the merged table of all shards."""
        reads = self._without_foreign_ends(reads)
        block, about = hit_tables.from_arrow(hits, self._about_reads(reads))
        missing = sorted(set(range(self.shards)) - set(about["shards"]))
        if missing:
            raise MetashardError(f"the hit table lacks shard {missing[0]}; query every shard and merge the tables")
        if reads._sample.library == "amplicon":  # its variants are compared with the references directly
            return self.classify(reads)
        batches = reads._batches
        blocks = hit_tables.cut(block, [len(batch.reads["compared"]) for batch in batches])
        merged = MergedHits(
            len(batches),
            blocks.__getitem__,
            lambda at, _: batches[at].reads,
            reads._totals,
            self._slots,
            self._threads,
            self._selection(reads),
        )
        rows: list[pa.RecordBatch] = []
        profile, _ = estimate(merged, self._open, reads._sample, self._settings, rows.append)
        return self._result(reads, profile, rows)

    @cached_property
    def _amplicons(self) -> Profiler:
        return Profiler(self._open, self._settings)

    def _result(self, reads: Reads, profile: Profile, rows: list[pa.RecordBatch]) -> Result:
        table = pa.Table.from_batches(rows, SCHEMA)
        return result_of(reads._sample, profile, table, self._criteria, self._open.taxonomy)
