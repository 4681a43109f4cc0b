"""An upper bound of a piece's hits in every interval, 64 intervals at a time.

A feature that many neighbouring intervals hold gets a row, which later pieces reuse. It has two bytes an interval:
    all weights | all positions, modulo 256 and negated on the reverse strand
The first bound sums all weights. In the tight one, a mate's features add up only where those positions put them on one
diagonal; repeated features, and those without a row, count on any.
"""

from typing import NamedTuple

from numba import uint8

from metashard.bits.layout import I32, I64, POSITION_MASK, U8, Features, Index, Intervals
from metashard.bits.machine import inlined, jit, last_at_most, low_bits, mix, offset, popcount, scratch
from metashard.bits.vectors import equal_lanes, filled, load, minimum, saturate_lanes, store
from metashard.classify.kernels.seeds import UNIQUE_WEIGHT

LANES = 64
MAX_FEATURES = 255 // UNIQUE_WEIGHT  # a bound is a byte
MIN_ROWS = 256
_INTERVALS_PER_HIT = 128  # that cost as much to sweep as a hit costs to follow
_MATE_ROOM = LANES * MAX_FEATURES


class Crowds(NamedTuple):
    """A thread's room."""

    min_hits: int  # of a piece that is bounded
    width: int  # the intervals, rounded up to LANES
    salts: I32  # (width,) the low half of each interval's genome's
    rows: int  # a power of two
    features: I64  # (rows + 1,) a hash table of each row's first entry + 1; then the number of rows in use
    row_bytes: U8  # (rows, 2 * width)
    block_entries: I32  # (rows, width / LANES) the feature's entries before each block
    rowless: U8  # (width,) the weights of the features without a row
    bounds: U8  # (width,)
    entries: I64  # room for a piece's hits


@inlined
def position_of(entry: int) -> int:
    return (entry >> 2) & POSITION_MASK


@inlined
def _interval_of(intervals: Intervals, entry: int) -> int:
    return last_at_most(intervals.starts, intervals.size, position_of(entry))


@inlined
def entries_before(crowds: Crowds, row: int, interval: int) -> int:
    """At least so many of the row's feature lie before the interval; -1 if none lies in it."""
    weights = offset(crowds.row_bytes, 2 * row * crowds.width + (interval & -LANES))
    absent = equal_lanes(load(weights, 0, LANES), 0)
    before = crowds.block_entries[(row * crowds.width + interval) // LANES] + popcount(
        ~absent & low_bits(interval & 63)
    )
    return -1 if (absent >> (interval & 63)) & 1 else before


@jit
def bound_hits(
    found: Features, index: Index, intervals: Intervals, crowds: Crowds, hits: int, rows: I64, spans: I64
) -> tuple[int, int]:
    """Of the first piece. Returns the range of `crowds.bounds` that it filled, which is empty if that does not pay.

    Writes each feature's row or -1, and its first and end interval as multiples of LANES.
    """
    features = found.starts[1]
    first, end = crowds.width, 0
    for feature in range(features):
        entries, count = offset(index.entries, found.firsts[feature]), found.counts[feature]
        spans[2 * feature] = spans[2 * feature + 1] = 0
        if count:
            spans[2 * feature] = _interval_of(intervals, entries[0]) & -LANES
            spans[2 * feature + 1] = (_interval_of(intervals, entries[count - 1]) + LANES) & -LANES
            first, end = min(first, spans[2 * feature]), max(end, spans[2 * feature + 1])
    if features * (end - first) > _INTERVALS_PER_HIT * hits:
        return 0, 0
    for block in range(first, end, LANES):
        store(crowds.rowless, block, filled(load(crowds.rowless, block, LANES), 0))
    if 4 * (crowds.features[crowds.rows] + features) > 3 * crowds.rows:
        for row in range(crowds.rows + 1):
            crowds.features[row] = 0
    for feature in range(features):
        entries, count = offset(index.entries, found.firsts[feature]), found.counts[feature]
        rows[feature] = last = -1
        if count > 4 + (spans[2 * feature + 1] - spans[2 * feature]) // (4 * _INTERVALS_PER_HIT):
            rows[feature] = _row_of(found.firsts[feature], count, offset(spans, 2 * feature), index, intervals, crowds)
            continue
        for at in range(count):
            interval = _interval_of(intervals, entries[at])
            crowds.rowless[interval] += _weight_of(entries[at]) * (interval != last)  # it hits a diagonal once
            last = interval
    for block in range(first, end, LANES):
        store(crowds.bounds, block, load(crowds.rowless, block, LANES))
    for feature in range(features):
        if rows[feature] >= 0:
            row_bytes = offset(crowds.row_bytes, 2 * rows[feature] * crowds.width)
            for block in range(spans[2 * feature], spans[2 * feature + 1], LANES):
                store(crowds.bounds, block, load(crowds.bounds, block, LANES) + load(row_bytes, block, LANES))
    return first, end


@inlined
def _weight_of(entry: int) -> int:
    return 1 if entry & 2 else UNIQUE_WEIGHT


@jit
def _row_of(first_entry: int, count: int, span: I64, index: Index, intervals: Intervals, crowds: Crowds) -> int:
    row = mix(first_entry) & (crowds.rows - 1)
    while crowds.features[row]:
        if crowds.features[row] == first_entry + 1:
            return row
        row = (row + 1) & (crowds.rows - 1)
    crowds.features[row] = first_entry + 1
    crowds.features[crowds.rows] += 1
    row_bytes = offset(crowds.row_bytes, 2 * row * crowds.width)
    for block in range(span[0], span[1], LANES):
        store(row_bytes, block, filled(load(row_bytes, block, LANES), 0))
    for at in range(count - 1, -1, -1):
        entry = index.entries[first_entry + at]
        interval = _interval_of(intervals, entry)
        row_bytes[interval] = _weight_of(entry)
        row_bytes[crowds.width + interval] = -position_of(entry) if entry & 1 else position_of(entry)
        crowds.block_entries[(row * crowds.width + interval) // LANES] = at
    return row


@jit
def tighten_bounds(found: Features, rows: I64, spans: I64, crowds: Crowds, block: int) -> None:
    diagonals, uniques = scratch(uint8, _MATE_ROOM), scratch(uint8, _MATE_ROOM)
    bounds = load(crowds.rowless, block, LANES)
    zeros, feature = filled(bounds, 0), 0
    for mate in range(2):
        size = 0
        while feature < found.starts[1] and (found.places[feature] >> 1) & 1 == mate:
            if rows[feature] >= 0 and spans[2 * feature] <= block < spans[2 * feature + 1]:
                at, place = 2 * rows[feature] * crowds.width + block, found.places[feature]
                weights, positions = load(crowds.row_bytes, at, LANES), load(crowds.row_bytes, at + crowds.width, LANES)
                unique = weights & saturate_lanes(zeros, equal_lanes(weights, UNIQUE_WEIGHT))
                bounds = bounds + (weights - unique)
                flip = -(place & 1)
                store(diagonals, size, (positions ^ flip) - (flip + (place >> 2)))
                store(uniques, size, unique)
                size += LANES
            feature += 1
        least = zeros ^ -1  # the complement of the heaviest diagonal's weight
        for one in range(0, size, LANES):
            diagonal, weight = load(diagonals, one, LANES), load(uniques, one, LANES)
            for other in range(one + LANES, size, LANES):
                same = saturate_lanes(zeros, equal_lanes(load(diagonals, other, LANES), diagonal))
                weight = weight + (load(uniques, other, LANES) & same)
            least = minimum(least, weight ^ -1)
        bounds = bounds + (least ^ -1)
    store(crowds.bounds, block, minimum(bounds, load(crowds.bounds, block, LANES)))
