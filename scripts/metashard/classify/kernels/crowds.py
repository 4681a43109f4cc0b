"""A short cut for a piece with hits in hundreds of genomes. It gives the same candidates as following every hit.

The hits are followed in the intervals with the best bounds, and again in others while a bound beats what was found.
"""

from numba import int32, int64

from metashard.bits.layout import (
    GENOME_SHIFT,
    HITS_SHIFT,
    I32,
    I64,
    MAX_CANDIDATES,
    POSITION_MASK,
    Features,
    Genomes,
    Index,
    Intervals,
)
from metashard.bits.machine import inlined, jit, offset, prefetch, scratch, sort_words, trailing_zeros
from metashard.bits.vectors import equal_lanes, lesser_lanes, load
from metashard.classify.kernels.bounds import (
    LANES,
    MAX_FEATURES,
    Crowds,
    bound_hits,
    entries_before,
    position_of,
    tighten_bounds,
)
from metashard.classify.kernels.ranking import LOT_BITS, LOT_FACTOR, LOT_SHIFT, best_rank_of, offer
from metashard.classify.kernels.seeds import MIN_WEIGHT, choose_places, collect_runs

ROUNDS = 4
MAX_FOLLOWED = ROUNDS * MAX_CANDIDATES  # intervals
_LOWEST_RANK = MIN_WEIGHT << HITS_SHIFT
_CANDIDATE_ROOM = 2 * MAX_CANDIDATES
_SKIPPED_ROOM = MAX_FEATURES * MAX_FOLLOWED
_SPAN_ROOM = 2 * MAX_FEATURES


@jit
def crowd_runs(
    found: Features,
    hits: int,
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
    """As `collect_runs` for the first piece, less runs that cannot give a candidate; -1 if that saves too little."""
    rows, spans = scratch(int64, MAX_FEATURES), scratch(int64, _SPAN_ROOM)
    first, end = bound_hits(found, index, intervals, crowds, hits, rows, spans)
    if first >= end:
        return -1
    best, next_best = scratch(int64, _CANDIDATE_ROOM), scratch(int64, _CANDIDATE_ROOM)
    followed, firsts, counts = scratch(int64, MAX_FOLLOWED), scratch(int64, MAX_FEATURES), scratch(int64, MAX_FEATURES)
    narrowed = Features(found.starts, found.words, found.places, firsts, counts)
    size = chosen = count = 0
    for turn in range(ROUNDS + 1):
        more, floor = 0, best[2 * keep - 2] if chosen == keep else _LOWEST_RANK
        for block in range(first, end, LANES):
            contenders = _reaching(floor, salt, crowds, block)
            if contenders and turn:
                tighten_bounds(found, rows, spans, crowds, block)
                contenders = _reaching(floor, salt, crowds, block)
            while contenders:
                interval = block + trailing_zeros(contenders)
                contenders &= contenders - 1
                genome = intervals.genomes[interval]
                rank = best_rank_of(int64(crowds.bounds[interval]), salt, genomes, genome) if genome >= 0 else 0
                if rank >= floor and rank >= _rank_in_slot(best, chosen, genomes.slots, genome):
                    more = offer(next_best, more, keep, genomes.slots, rank, genome << GENOME_SHIFT | interval)
                    floor = next_best[2 * keep - 2] if more == keep else floor
        if more == 0:
            return count
        if turn < ROUNDS:
            for at in range(more):
                followed[size] = next_best[2 * at + 1] & POSITION_MASK
                crowds.bounds[followed[size]] = 0
                size += 1
            _copy_entries(followed, size, found, rows, spans, index, intervals, crowds, narrowed)
            count = collect_runs(narrowed, 0, lengths, k, Index(0, index.directory, crowds.entries), cells, runs)
            chosen = choose_places(runs, count, salt, intervals, genomes, keep, best)
    return -1


@inlined
def _reaching(floor: int, salt: int, crowds: Crowds, block: int) -> int:
    """A bit for each interval whose `best_rank_of` is at least `floor`."""
    bounds, hits = load(crowds.bounds, block, LANES), floor >> HITS_SHIFT
    lots = (load(crowds.salts, block, LANES) ^ salt) * LOT_FACTOR >> (32 - LOT_BITS)
    lose_tie = equal_lanes(bounds, hits) & lesser_lanes(lots, (floor >> LOT_SHIFT) & ((1 << LOT_BITS) - 1))
    return ~(lesser_lanes(bounds, hits) | lose_tie)


@inlined
def _rank_in_slot(candidates: I64, count: int, slots: I32, genome: int) -> int:
    for at in range(count):
        if slots[candidates[2 * at + 1] >> GENOME_SHIFT] == slots[genome]:
            return candidates[2 * at]
    return 0


@jit
def _copy_entries(
    followed: I64,
    size: int,
    found: Features,
    rows: I64,
    spans: I64,
    index: Index,
    intervals: Intervals,
    crowds: Crowds,
    narrowed: Features,
) -> None:
    """Those in the followed intervals, to `crowds.entries`."""
    lows, highs = scratch(int64, MAX_FOLLOWED), scratch(int64, MAX_FOLLOWED)
    sort_words(followed, size)
    for at in range(size):
        lows[at] = intervals.starts[followed[at]]
        highs[at] = intervals.starts[followed[at] + 1] if followed[at] + 1 < intervals.size else POSITION_MASK + 1
    skipped = scratch(int32, _SKIPPED_ROOM)  # (features, size) entries before the interval, or -1 if it has none
    for feature in range(found.starts[1]):
        for at in range(size):
            before = -1
            if spans[2 * feature] <= followed[at] < spans[2 * feature + 1]:
                before = entries_before(crowds, rows[feature], followed[at]) if rows[feature] >= 0 else 0
            skipped[feature * size + at] = before
            prefetch(index.entries, found.firsts[feature] + before)
    copied = 0
    for feature in range(found.starts[1]):
        entries, count = offset(index.entries, found.firsts[feature]), found.counts[feature]
        narrowed.firsts[feature], entry = copied, 0
        for at in range(size):
            if skipped[feature * size + at] >= 0:
                entry = max(entry, skipped[feature * size + at])
                while entry < count and position_of(entries[entry]) < highs[at]:
                    crowds.entries[copied] = entries[entry]
                    copied += position_of(entries[entry]) >= lows[at]
                    entry += 1
        narrowed.counts[feature] = copied - narrowed.firsts[feature]
