"""A sample's merged hit tables, read block by block in as many passes as the estimate needs."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import I32, UNIT_PIECES, Candidates
from metashard.io.store import Block
from metashard.model.kernels import units
from metashard.model.kernels.bundles import ONE, Units
from metashard.reads.split import ReadTotals
from metashard.threads import ordered_map

T = TypeVar("T")
MAX_SCALE = 250

_join_pieces = kernel(units.join_pieces)


@dataclass(frozen=True)
class MergedHits:
    blocks: int
    table: Callable[[int], Block]
    reads: Callable[[int, tuple[str, ...]], Block]  # the named fields of layout.Reads
    totals: ReadTotals
    slots: I32
    threads: int

    @property
    def scale(self) -> int:
        """Differences are counted per so many bases."""
        has_long_reads = self.totals.pieces > self.totals.reads
        return (
            MAX_SCALE
            if has_long_reads
            else min(max(self.totals.compared_bases // max(self.totals.reads, 1), 30), MAX_SCALE)
        )

    @property
    def units_per_read(self) -> float:
        """Roughly, for the read that a random base lies in, taking read lengths as exponential."""
        return max(2 * self.totals.pieces / max(self.totals.reads, 1) / UNIT_PIECES, 1)

    @property
    def worst(self) -> float:
        """The share of differing bases beyond which a candidate is no match."""
        return min(0.16 + 1.2 * self.totals.error_rate, 0.32)

    def each(self, work: Callable[[int], T]) -> Iterator[T]:
        return ordered_map(work, range(self.blocks), self.threads)

    def units(self, block: int) -> tuple[Units, I32 | None]:
        """With each read's first unit, unless every read is one unit."""
        table = Candidates(**self.table(block))
        worst = int(self.worst * ONE)
        compared = self.reads(block, ("compared",))["compared"]
        if self.totals.pieces == self.totals.reads:
            return Units(len(compared), *table, compared, compared, self.scale, worst), None
        starts = self.reads(block, ("piece_starts",))["piece_starts"]
        room = len(compared)
        arrays = np.empty(room, np.uint8), np.empty_like(table.rows), np.empty(room, np.int32), np.empty(room, np.int32)
        units, unit_starts = Units(room, *arrays, self.scale, worst), np.zeros_like(starts)
        _join_pieces(len(starts) - 1, starts, compared, table, self.slots, units, unit_starts)
        return units._replace(size=int(unit_starts[-1])), unit_starts


class PerThread(Generic[T]):
    """An accumulator for each thread. They hold integers, so their sum does not depend on who took which block."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._local = make, threading.local()
        self._made: list[T] = []

    @property
    def mine(self) -> T:
        if not hasattr(self._local, "value"):
            self._local.value = self._make()
            self._made.append(self._local.value)
        return self._local.value

    @property
    def all(self) -> list[T]:
        return self._made or [self.mine]
