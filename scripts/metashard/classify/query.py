"""Queries one shard with a batch of pieces, and merges hit tables. A table's block is `counts` and `rows`."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard.bits.compiled import kernel
from metashard.bits.layout import BATCH, I32, I64, MAX_MATE, TIE_SHIFT, Candidates, Features, Pieces
from metashard.classify.joining import join_shards
from metashard.classify.kernels import query_align, query_hits, ranking
from metashard.classify.kernels.bounds import LANES, MIN_ROWS, Crowds
from metashard.classify.kernels.breaks import MARK_WORDS, mark_breaks
from metashard.classify.kernels.differences import coded_cells
from metashard.classify.parts import no_hits, shards_of_part
from metashard.index.database import OpenDatabase
from metashard.index.loading import interval_bases, load_shard
from metashard.reads.features import with_features
from metashard.screen.selection import Selection
from metashard.store import Block

BASES_WORTH_A_PIECE = 250  # copying so many of a shard into memory takes as long as a piece then gains
CROWD_HITS = 512  # a piece with more takes the short cut of kernels/crowds.py
CROWD_BYTES = 1 << 25  # of rows that a thread keeps for it

_query_align = kernel(query_align.query)
_query_hits = kernel(query_hits.query)
_merge = kernel(ranking.merge)
_mark_breaks = kernel(mark_breaks)


class EndMatches(NamedTuple):
    """The best candidate of each window that has one."""

    windows: I64
    ranks: I64  # the larger wins, and then the smaller place
    places: I64
    marks: I64  # (windows, 2, MARK_WORDS), as kernels/breaks.py sets them


class ShardQuery:
    """Holds the index of one shard, or of several, in memory. Any number of threads may call it."""

    def __init__(
        self,
        database: OpenDatabase,
        shards: int | Sequence[int],
        method: str,
        keep: int,
        threads: int = 1,
        species: NDArray[np.bool_] | None = None,
        pieces: float = math.inf,
    ) -> None:
        """Only the chosen `species` are queried; by default all. `pieces` is how many will be asked, if known."""
        files = [database.shard_file(number, species) for number in np.atleast_1d(shards).tolist()]
        (store, intervals), bases = files[0], interval_bases(*files[0])
        if len(files) == 1 and pieces * BASES_WORTH_A_PIECE < bases.sum():
            self._shard = load_shard(store.mapped(), intervals, threads)
        elif len(files) == 1 and 2 * bases[intervals.genomes >= 0].sum() >= bases.sum():
            self._shard = load_shard(store, intervals, threads)
        else:
            self._shard = join_shards(files, threads)
        self._method, self._keep, self._coded = method, keep, coded_cells(self._shard.reference)
        self.sketch = database.sketch
        self._genomes, self._mask = database.slots(method), database.mask
        self._scratch = threading.local()

    def __call__(self, block: Block) -> Block:
        pieces = Pieces(len(block["lengths"]) // 2, block["lengths"], block["planes"])
        if not hasattr(self._scratch, "arrays"):
            self._scratch.arrays, self._scratch.rows = self._new_scratch(), np.empty(0, np.int64)
        if len(self._scratch.rows) < 2 * pieces.size * self._keep:  # it is kept, as fresh memory is slow
            self._scratch.rows = np.empty(2 * pieces.size * self._keep, np.int64)
        table = Candidates(np.empty(pieces.size, np.uint8), self._scratch.rows)
        found, runs, cells, crowd_room = self._scratch.arrays
        marks = block["marks"] if "marks" in block else with_features(block, self.sketch)["marks"]
        shard = self._shard.index, self._mask, self._shard.intervals
        arguments = pieces, marks, self.sketch, *shard, self._genomes, self._keep, found, runs
        if self._method == "align":
            return _cut(table, _query_align(*arguments, cells, crowd_room, self._shard.reference, self._coded, table))
        return _cut(table, _query_hits(*arguments, table))

    def match_ends(self, windows: Block) -> EndMatches:
        """For `method: align`."""
        table = self(windows)
        matched = np.flatnonzero(table["counts"])
        first_rows = np.cumsum(table["counts"], dtype=np.int64) - table["counts"]
        ranks, places = table["rows"].reshape(-1, 2)[first_rows[matched]].T.copy()
        lengths = windows["lengths"][::2].astype(np.int64)
        words = (lengths + 63) // 64
        first_words = np.cumsum(words) - words
        marks = np.zeros((len(matched), 2, MARK_WORDS), np.int64)
        reads = windows["planes"], first_words[matched], lengths[matched]
        _mark_breaks(len(matched), *reads, places, self._shard.intervals, self._shard.sequence, marks)
        return EndMatches(matched, ranks >> TIE_SHIFT, places, marks)

    def only(self, genomes: NDArray[np.bool_]) -> "ShardQuery":
        """The same index, with the other genomes out of use."""
        other, intervals = copy(self), self._shard.intervals
        in_use = intervals._replace(genomes=np.where(genomes[intervals.genomes], intervals.genomes, -1))
        other._shard, other._scratch = replace(self._shard, intervals=in_use), threading.local()
        return other

    def _new_scratch(self) -> tuple[Features, I64, I64, Crowds | None]:
        """Room for the worst case; memory is only taken where it is written."""
        stride = self.sketch.window_length - self.sketch.kmer_length + 1
        features = (2 * MAX_MATE // stride + 2) * (self.sketch.sketch_size + 1)
        hits = features * self._shard.largest_bucket + 256
        found = Features(*(np.zeros(size, np.int64) for size in (BATCH + 1, BATCH + 1, *[BATCH * features] * 3)))
        runs, cells = np.zeros(3 * hits, np.int64), np.zeros(8 * hits, np.int64)
        if self._shard.intervals.size <= CROWD_HITS // 16:  # too few for a crowd, whose kernels take long to compile
            return found, runs, cells, None
        width = (self._shard.intervals.size // LANES + 1) * LANES
        rows = 1 << max(CROWD_BYTES // (2 * width), MIN_ROWS).bit_length() - 1
        crowds = Crowds(
            CROWD_HITS,
            width,
            np.resize(self._genomes.salts[self._shard.intervals.genomes], width).astype(np.int32),
            rows,
            np.zeros(rows + 1, np.int64),
            np.empty(2 * rows * width, np.uint8),
            np.empty(rows * width // LANES, np.int32),
            np.empty(width, np.uint8),
            np.empty(width, np.uint8),
            np.empty(hits, np.int64),
        )
        return found, runs, cells, crowds


def part_queries(
    database: OpenDatabase,
    selections: Sequence[Selection],
    part: int,
    parts: int,
    method: str,
    keep: int,
    threads: int,
    pieces: float,
) -> Iterator[Callable[[Block], Block]]:
    """One of `parts` query jobs, for each sample in turn. They share an index of all that any of them chose."""
    chosen = np.logical_or.reduce([selection.chosen for selection in selections])
    shards = shards_of_part(replace(selections[0], chosen_bytes=database.shard_bytes(chosen)), part, parts)
    ask = ShardQuery(database, shards, method, keep, threads, chosen, pieces) if shards else None
    for selection in selections:
        yield ask.only(selection.chosen[database.species_of_genome]) if ask else no_hits


def merge_blocks(blocks: Iterable[Block], slots: I32, keep: int) -> Block:
    merged, *others = blocks
    for other in others:
        pieces = len(other["counts"])
        table = Candidates(np.empty(pieces, np.uint8), np.empty(len(merged["rows"]) + len(other["rows"]), np.int64))
        merged = _cut(table, _merge(pieces, Candidates(**merged), Candidates(**other), keep, slots, table))
    return merged


def _cut(table: Candidates, rows: int) -> Block:
    return {"counts": table.counts, "rows": table.rows[: 2 * rows].copy()}
