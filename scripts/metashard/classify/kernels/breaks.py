"""Where the match of a read breaks off, going from its middle to each end.

A base is anchored if the ANCHOR_BASES on its inner side equal the reference, on any diagonal of the band.
The match breaks at an anchored base that is a transversion on all such diagonals. Deamination makes none.
"""

from numba import int64

from metashard.bits.layout import BAND, END_REACH, GENOME_SHIFT, I64, MAX_MATE, Intervals
from metashard.bits.machine import inlined, jit, low_bits, offset, scratch, shift_right
from metashard.bits.planes import bits_at, copy_prefix, put_word, reverse_complement, runs_of, words_for

ANCHOR_BASES = 12
MARK_WORDS = END_REACH // 32  # each for 32 bases from the end: breaks << 32 | is anchored
_ROOM = 3 * (2 * MAX_MATE // 64 + 3)


@jit
def mark_breaks(
    count: int, planes: I64, words: I64, lengths: I64, places: I64, intervals: Intervals, sequence: I64, marks: I64
) -> int:
    """Each read has its first word in `planes`, its length and its place. `marks` is (count, 2, MARK_WORDS)."""
    read, forward, reverse = scratch(int64, _ROOM), scratch(int64, _ROOM), scratch(int64, _ROOM)
    for at in range(count):
        start, length = _shard_position(intervals, places[at]), lengths[at]
        if start < 0:
            continue
        for word in range(words_for(length + BAND)):
            position = start - BAND // 2 + 64 * word
            put_word(forward, word, bits_at(sequence, 2, 0, position), bits_at(sequence, 2, 1, position), 0, 64)
        reverse_complement(forward, length + BAND, reverse)
        from_start, from_end = (reverse, forward) if places[at] & 1 else (forward, reverse)
        copy_prefix(offset(planes, 3 * words[at]), length, read)
        _mark_from_start(read, length, from_start, offset(marks, 2 * at * MARK_WORDS))
        reverse_complement(offset(planes, 3 * words[at]), length, read)
        _mark_from_start(read, length, from_end, offset(marks, (2 * at + 1) * MARK_WORDS))
    return 0


@inlined
def _shard_position(intervals: Intervals, place: int) -> int:
    """-1 for a read that may start before its genome, as a place does not say by how much."""
    position = (place & low_bits(GENOME_SHIFT)) >> 1
    for interval in range(intervals.size if position else 0):
        if intervals.genomes[interval] == place >> GENOME_SHIFT:
            start = intervals.origins[interval] + position
            if intervals.owned_starts[interval] <= start < intervals.owned_ends[interval]:
                return start
    return -1


@jit
def _mark_from_start(read: I64, length: int, reference: I64, marks: I64) -> None:
    """`reference` starts half a band before the read."""
    for first in range(0, min(length - ANCHOR_BASES, END_REACH), 32):
        inside = low_bits(length - first)
        anchored = unbroken = 0
        for diagonal in range(BAND + 1):
            low = bits_at(read, 3, 0, first) ^ bits_at(reference, 3, 0, first + diagonal)
            high = bits_at(read, 3, 1, first) ^ bits_at(reference, 3, 1, first + diagonal)
            here = shift_right(runs_of(~(low | high) & inside, ANCHOR_BASES), 1)
            anchored |= here
            unbroken |= here & ~(low ^ high)  # a transition flips both planes
        anchored &= ~bits_at(read, 3, 2, first) & 0xFFFFFFFF
        marks[first >> 5] = (anchored & ~unbroken) << 32 | anchored
