"""Queries one shard with a batch of pieces, and merges hit tables. A table's block is `counts` and `rows`."""

import threading
from collections.abc import Iterable

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import BATCH, I32, MAX_MATE, Candidates, Features, Pieces
from metashard.classify.kernels import query_align, query_hits, ranking
from metashard.index.database import OpenDatabase
from metashard.io.store import Block
from metashard.reads.features import with_features

_query_align = kernel(query_align.query)
_query_hits = kernel(query_hits.query)
_merge = kernel(ranking.merge)


class ShardQuery:
    """Holds one shard in memory. Any number of threads may call it."""

    def __init__(self, database: OpenDatabase, shard: int, method: str, keep: int, threads: int = 1) -> None:
        self._shard = shard_ = database.shard(shard, threads)
        self._method, self._keep = method, keep
        self._sketch = sketch = database.sketch
        stride = sketch.window_length - sketch.kmer_length + 1
        self._max_features = (2 * MAX_MATE // stride + 2) * (sketch.sketch_size + 1)
        self._arguments = sketch, shard_.index, database.mask, shard_.intervals, database.slots(method), keep
        self._scratch = threading.local()

    def __call__(self, block: Block) -> Block:
        pieces = Pieces(len(block["lengths"]) // 2, block["lengths"], block["planes"])
        table = _room(pieces.size, pieces.size * self._keep)
        if not hasattr(self._scratch, "arrays"):
            # Room for the worst case; memory is only taken where it is written.
            hits = self._max_features * self._shard.largest_bucket + 256
            sizes = BATCH + 1, BATCH + 1, *[BATCH * self._max_features] * 3
            found = Features(*(np.zeros(size, np.int64) for size in sizes))
            self._scratch.arrays = found, np.zeros(hits, np.int64), np.zeros(8 * hits, np.int64)
        found, runs, cells = self._scratch.arrays
        marks = block["marks"] if "marks" in block else with_features(block, self._sketch)["marks"]
        arguments = pieces, marks, *self._arguments, found, runs
        if self._method == "align":
            return _cut(table, _query_align(*arguments, cells, self._shard.reference, table))
        return _cut(table, _query_hits(*arguments, table))


def merge_blocks(blocks: Iterable[Block], slots: I32, keep: int) -> Block:
    merged, *others = blocks
    for other in others:
        pieces = len(other["counts"])
        table = _room(pieces, (len(merged["rows"]) + len(other["rows"])) // 2)
        merged = _cut(table, _merge(pieces, Candidates(**merged), Candidates(**other), keep, slots, table))
    return merged


def _room(pieces: int, rows: int) -> Candidates:
    return Candidates(np.empty(pieces, np.uint8), np.empty(2 * rows, np.int64))


def _cut(table: Candidates, rows: int) -> Block:
    return {"counts": table.counts, "rows": table.rows[: 2 * rows]}
