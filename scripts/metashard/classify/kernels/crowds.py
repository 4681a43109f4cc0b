"""A short cut for a piece with hits in hundreds of genomes. It gives the same candidates as following every hit.

The weights of the piece's features in an interval, on whatever diagonal, bound the interval's hits. The hits are
followed in the intervals with the best bounds, and then in any other whose bound beats what was found there.
"""

from typing import NamedTuple

from numba import int64

from metashard.bits.layout import (
    GENOME_SHIFT,
    HITS_SHIFT,
    I32,
    I64,
    MAX_CANDIDATES,
    POSITION_MASK,
    U8,
    Features,
    Genomes,
    Index,
    Intervals,
)
from metashard.bits.machine import inlined, jit, last_at_most, mix, offset, scratch, sort_words, trailing_zeros
from metashard.bits.vectors import filled, lesser_lanes, load, store
from metashard.classify.kernels.ranking import best_rank_of, offer
from metashard.classify.kernels.seeds import MIN_WEIGHT, UNIQUE_WEIGHT, choose_places, collect_runs

MAX_FEATURES = 255 // UNIQUE_WEIGHT  # a bound is a byte
MAX_FOLLOWED = 256  # intervals
LANES = 64
_DENSE = 32  # a feature in one of so many neighbouring intervals gets a row of weights
_ROW_ROOM = 2 * MAX_CANDIDATES


class Crowds(NamedTuple):
    """A thread's room."""

    min_hits: int  # of a piece that takes the short cut
    width: int  # the intervals, rounded up to LANES
    rows: int  # a power of two
    features: I64  # (rows,) the first entry + 1 of the feature that each row last held
    weights: U8  # (rows, width)
    bounds: U8  # (width,) zero between pieces
    entries: I64  # room for a piece's hits


@jit
def crowd_runs(
    found: Features,
    piece: int,
    lengths: I32,
    k: int,
    salt: int,
    index: Index,
    intervals: Intervals,
    genomes: Genomes,
    keep: int,
    crowds: Crowds,
    cells: I64,
    runs: I64,
) -> int:
    """As `collect_runs`, less runs that cannot give a candidate; -1 if that saves too little."""
    first, end = _add_bounds(found, piece, index, intervals, crowds)
    rows, followed = scratch(int64, _ROW_ROOM), scratch(int64, MAX_FOLLOWED)
    size, floor = 0, MIN_WEIGHT << HITS_SHIFT
    for block in range(first, end, LANES):
        high = ~lesser_lanes(load(crowds.bounds, block, LANES), floor >> HITS_SHIFT)
        while high:
            interval = block + trailing_zeros(high)
            high &= high - 1
            genome = intervals.genomes[interval]
            rank = best_rank_of(int64(crowds.bounds[interval]), salt, genomes, genome) if genome >= 0 else 0
            if rank > floor:
                size = offer(rows, size, keep, genomes.slots, rank, genome << GENOME_SHIFT | interval)
                floor = rows[2 * keep - 2] if size == keep else floor
    for row in range(size):
        followed[row] = rows[2 * row + 1] & POSITION_MASK
        crowds.bounds[followed[row]] = 0
    count = _runs_in(followed, size, found, piece, lengths, k, index, intervals, crowds, cells, runs)
    chosen = choose_places(runs, count, salt, intervals, genomes, keep, rows)

    more, floor = size, rows[2 * keep - 2] if chosen == keep else MIN_WEIGHT << HITS_SHIFT
    for block in range(first, end, LANES):
        bounds = load(crowds.bounds, block, LANES)
        high = ~lesser_lanes(bounds, floor >> HITS_SHIFT)
        while high and more <= MAX_FOLLOWED:
            interval = block + trailing_zeros(high)
            high &= high - 1
            genome = intervals.genomes[interval]
            rank = best_rank_of(int64(crowds.bounds[interval]), salt, genomes, genome) if genome >= 0 else 0
            if rank >= floor:
                followed[min(more, MAX_FOLLOWED - 1)] = interval
                more += rank >= _rank_in_slot(rows, chosen, genomes.slots, genome)
        store(crowds.bounds, block, filled(bounds, 0))
    if more >= MAX_FOLLOWED:
        return -1
    if more > size:
        return _runs_in(followed, more, found, piece, lengths, k, index, intervals, crowds, cells, runs)
    return count


@inlined
def _rank_in_slot(rows: I64, count: int, slots: I32, genome: int) -> int:
    for row in range(count):
        if slots[rows[2 * row + 1] >> GENOME_SHIFT] == slots[genome]:
            return rows[2 * row]
    return 0


@inlined
def _interval_of(intervals: Intervals, entry: int) -> int:
    return last_at_most(intervals.starts, intervals.size, (entry >> 2) & POSITION_MASK)


@jit
def _add_bounds(found: Features, piece: int, index: Index, intervals: Intervals, crowds: Crowds) -> tuple[int, int]:
    """Returns the range of intervals that it touched, from a multiple of LANES."""
    lowest, highest = crowds.width, 0
    for feature in range(found.starts[piece], found.starts[piece + 1]):
        entries, count = offset(index.entries, found.firsts[feature]), found.counts[feature]
        if count == 0:
            continue
        first, end = _interval_of(intervals, entries[0]) & -LANES, _interval_of(intervals, entries[count - 1]) + 1
        lowest, highest = min(lowest, first), max(highest, end)
        if _DENSE * count < end - first + _DENSE * LANES // 4:
            _add_weights(entries, count, intervals, crowds.bounds)
            continue
        row = mix(found.firsts[feature]) & (crowds.rows - 1)
        weights = offset(crowds.weights, row * crowds.width)
        if crowds.features[row] != found.firsts[feature] + 1:
            crowds.features[row] = found.firsts[feature] + 1
            for block in range(first, end, LANES):
                store(weights, block, filled(load(weights, block, LANES), 0))
            _add_weights(entries, count, intervals, weights)
        for block in range(first, end, LANES):
            store(crowds.bounds, block, load(crowds.bounds, block, LANES) + load(weights, block, LANES))
    return lowest, highest


@jit
def _add_weights(entries: I64, count: int, intervals: Intervals, weights: U8) -> None:
    """Once for each interval, as a feature of a read hits a diagonal once."""
    last = -1
    for at in range(count):
        interval = _interval_of(intervals, entries[at])
        weights[interval] += (1 if entries[at] & 2 else UNIQUE_WEIGHT) * (interval != last)
        last = interval


@jit
def _runs_in(
    followed: I64,
    size: int,
    found: Features,
    piece: int,
    lengths: I32,
    k: int,
    index: Index,
    intervals: Intervals,
    crowds: Crowds,
    cells: I64,
    runs: I64,
) -> int:
    """`collect_runs` on a copy of the entries that lie in the followed intervals."""
    starts, firsts, counts = scratch(int64, 2), scratch(int64, MAX_FEATURES), scratch(int64, MAX_FEATURES)
    lows, highs, ats = scratch(int64, MAX_FOLLOWED), scratch(int64, MAX_FOLLOWED), scratch(int64, MAX_FOLLOWED)
    sort_words(followed, size)
    for at in range(size):
        lows[at] = intervals.starts[followed[at]]
        highs[at] = intervals.starts[followed[at] + 1] if followed[at] + 1 < intervals.size else POSITION_MASK + 1
    skipped, copied = found.starts[piece], 0
    starts[0], starts[1] = 0, found.starts[piece + 1] - skipped
    for feature in range(starts[1]):
        entries, count = offset(index.entries, found.firsts[skipped + feature]), found.counts[skipped + feature]
        firsts[feature] = copied
        for at in range(size):
            ats[at] = -1  # the last entry before the interval; the searches go side by side
        left = count + 1
        while left > 1:
            half = left >> 1
            for at in range(size):
                ats[at] += half * ((entries[ats[at] + half] >> 2) & POSITION_MASK < lows[at])
            left -= half
        for at in range(size):
            entry = ats[at] + 1
            while entry < count and (entries[entry] >> 2) & POSITION_MASK < highs[at]:
                crowds.entries[copied] = entries[entry]
                copied += 1
                entry += 1
        counts[feature] = copied - firsts[feature]
    narrowed = Features(starts, found.words, offset(found.places, skipped), firsts, counts)
    return collect_runs(narrowed, 0, lengths, k, Index(index.bits, index.directory, crowds.entries), cells, runs)
