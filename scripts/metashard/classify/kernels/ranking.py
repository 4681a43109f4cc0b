"""The order of candidates, and the merge of hit tables. No layout can change that order."""

from numba import int64

from metashard.bits.layout import (
    GENOME_SHIFT,
    HITS_SHIFT,
    I32,
    I64,
    MAX_HITS,
    TIE_SHIFT,
    Candidates,
    Genomes,
    Intervals,
)
from metashard.bits.machine import inlined, jit, last_at_most, mix, offset, shift_right

LOT_BITS, LOT_FACTOR = 16, 0x9E3779B1
LOT_SHIFT = HITS_SHIFT - LOT_BITS
SPOT_BITS = LOT_SHIFT - TIE_SHIFT


@inlined
def owning_interval(intervals: Intervals, position: int) -> int:
    """-1 for a position in a flank: the shard that owns it sees all that this one sees there."""
    interval = last_at_most(intervals.starts, intervals.size, position)
    owned = intervals.owned_starts[interval] <= position < intervals.owned_ends[interval]
    return interval if owned and intervals.genomes[interval] >= 0 else -1


@inlined
def rank_of(hits: int, salt: int, genomes: Genomes, genome: int, spot: int) -> int:
    """`spot` tells the candidates within one genome apart."""
    spot_lot = shift_right(mix(salt + genomes.salts[genome] + spot * 0x3C6EF372FE94F82B), 64 - SPOT_BITS)
    return best_rank_of(min(hits, MAX_HITS), salt, genomes, genome) & -(1 << LOT_SHIFT) | spot_lot << TIE_SHIFT


@inlined
def best_rank_of(hits: int, salt: int, genomes: Genomes, genome: int) -> int:
    """No spot of the genome ranks higher with so many hits: ties go by a lot for the genome, then one for the spot."""
    lot = ((salt ^ genomes.salts[genome]) * LOT_FACTOR & 0xFFFFFFFF) >> (32 - LOT_BITS)
    return hits << HITS_SHIFT | lot << LOT_SHIFT | ((1 << LOT_SHIFT) - 1)


@inlined
def offer(rows: I64, count: int, keep: int, slots: I32, rank: int, place: int) -> int:
    """Keep the best row of each slot, and of those the best `keep`, in order. Returns the new count."""
    if count == keep and not _precedes(rank, place, rows[2 * keep - 2], rows[2 * keep - 1]):
        return count
    slot = slots[place >> GENOME_SHIFT]
    at = 0
    while at < count and slots[rows[2 * at + 1] >> GENOME_SHIFT] != slot:
        at += 1
    if at == keep:
        at -= 1
    if at == count:
        count += 1
    elif not _precedes(rank, place, rows[2 * at], rows[2 * at + 1]):
        return count
    while at > 0 and _precedes(rank, place, rows[2 * at - 2], rows[2 * at - 1]):
        rows[2 * at], rows[2 * at + 1] = rows[2 * at - 2], rows[2 * at - 1]
        at -= 1
    rows[2 * at], rows[2 * at + 1] = rank, place
    return count


@inlined
def _precedes(rank: int, place: int, other_rank: int, other_place: int) -> bool:
    rank, other_rank = rank >> TIE_SHIFT, other_rank >> TIE_SHIFT
    return rank > other_rank or (rank == other_rank and place < other_place)


@jit
def merge(pieces: int, left: Candidates, right: Candidates, keep: int, slots: I32, merged: Candidates) -> int:
    """Returns the number of rows written."""
    left_row = right_row = written = 0
    for piece in range(pieces):
        rows = offset(merged.rows, 2 * written)
        count = int64(left.counts[piece])
        for word in range(2 * count):
            rows[word] = left.rows[2 * left_row + word]
        left_row += count
        for _ in range(int64(right.counts[piece])):
            count = offer(rows, count, keep, slots, right.rows[2 * right_row], right.rows[2 * right_row + 1])
            right_row += 1
        merged.counts[piece] = count
        written += count
    return written
