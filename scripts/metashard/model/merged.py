"""A sample's merged hit tables, read block by block in as many passes as the estimate needs."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import FRAGMENT_PIECES, I32, I64, Candidates
from metashard.model.kernels.bundles import LONG_BASES, MIN_COMPARED, ONE, Fragments
from metashard.model.kernels.fragments import join_pieces
from metashard.model.parameters import ERROR_MARGIN, MAX_DISTANCE
from metashard.reads.split import ReadTotals
from metashard.screen.selection import Selection
from metashard.store import Block
from metashard.threads import ordered_map

T = TypeVar("T")

_join_pieces = kernel(join_pieces)


@dataclass(frozen=True)
class MergedHits:
    blocks: int
    table: Callable[[int], Block]
    reads: Callable[[int, tuple[str, ...]], Block]  # the named fields of layout.Reads
    totals: ReadTotals
    slots: I32
    threads: int
    screen: Selection | None = None  # the species that were queried; by default all

    @property
    def has_long_reads(self) -> bool:
        return self.totals.are_long

    @property
    def scale(self) -> int:
        """The bases that a typical fragment's mismatches are counted on."""
        typical = max(self.totals.compared_bases // max(self.totals.reads, 1), MIN_COMPARED)
        return LONG_BASES if self.has_long_reads else typical

    @property
    def fragments_per_read(self) -> float:
        """Roughly, for the read that a random base lies in, taking read lengths as exponential."""
        return max(2 * self.totals.pieces / max(self.totals.reads, 1) / FRAGMENT_PIECES, 1)

    @property
    def worst(self) -> float:
        """The share of differing bases beyond which a candidate is no match."""
        return min(MAX_DISTANCE + ERROR_MARGIN * self.totals.error_rate, 2 * MAX_DISTANCE)

    def each(self, work: Callable[[int], T], step: int = 1) -> Iterator[T]:
        """Every `step`th block. No layout changes the blocks."""
        return ordered_map(work, range(0, self.blocks, step), self.threads)

    def fragments(self, block: int) -> tuple[Fragments, I32 | None]:
        """With each read's first fragment, unless every read is one fragment."""
        table = Candidates(**self.table(block))
        worst = int(self.worst * ONE)
        compared = self.reads(block, ("compared",))["compared"]
        pieces = Fragments(len(compared), *table, compared, compared, False, worst)
        if self.totals.pieces == self.totals.reads:
            return pieces, None
        starts = self.reads(block, ("piece_starts",))["piece_starts"]
        if not self.has_long_reads:  # each piece of a stray long read counts as a short one
            return pieces, starts
        room = len(compared)
        arrays = np.empty(room, np.uint8), np.empty_like(table.rows), np.empty(room, np.int32), np.empty(room, np.int32)
        fragments, fragment_starts = Fragments(room, *arrays, True, worst), np.zeros_like(starts)
        _join_pieces(len(starts) - 1, starts, compared, table, self.slots, fragments, fragment_starts)
        return fragments._replace(size=int(fragment_starts[-1])), fragment_starts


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


def starts_of(sizes: list[int] | np.ndarray) -> I64:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
