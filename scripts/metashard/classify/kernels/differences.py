"""What turns an edit distance into a count of mutations, and the clue that a comparison leaves."""

import numpy as np

from metashard.bits.layout import (
    BAND,
    DEAMINATION,
    I64,
    MAX_MATE,
    NO_CLUE,
    REVERSE_DEAMINATION,
    SHIFTED,
    TRANSVERSION,
    U8,
    Reference,
)
from metashard.bits.machine import inlined, jit, last_at_most, low_bits, popcount, trailing_zeros
from metashard.bits.planes import bits_at, find_probe, words_for

END_BASES = 6  # of a read, which tell the diagonal that it ends on
CELL_BITS = 13  # a cell is longer than any read
ONE_END_DIFFERENCES, GOOD_END_BASES = 5, 32  # at least
FOREIGN_PERCENT = 35  # of differences; unrelated sequence has nearly 50
MAX_GAP = BAND // 2 - 1


@jit
def as_events(read: I64, length: int, sequence: I64, start: int, distance: int) -> int:
    """The edit distance, with the net gap between the read's ends as one difference: one mutation made it."""
    if length < 2 * END_BASES:
        return distance
    reach, last = min(distance, MAX_GAP), length - END_BASES
    gap = abs(_end_diagonal(read, last, sequence, start, reach) - _end_diagonal(read, 0, sequence, start, reach))
    return distance - gap + 1 if 1 < gap <= distance else distance


@inlined
def _end_diagonal(read: I64, at: int, sequence: I64, start: int, reach: int) -> int:
    """The seed's own, unless the end differs there and matches exactly on another."""
    low, high = bits_at(read, 3, 0, at), bits_at(read, 3, 1, at)
    used = ~bits_at(read, 3, 2, at) & low_bits(END_BASES)
    if not ((low ^ bits_at(sequence, 2, 0, start + at)) | (high ^ bits_at(sequence, 2, 1, start + at))) & used:
        return 0
    count, shift = find_probe(sequence, 2, start + at - reach, 2 * reach + 1, low, high, used)
    return 0 if count else shift - reach


@jit
def differs_at_one_end(read: I64, length: int, sequence: I64, start: int, distance: int) -> bool:
    """Whether a stretch from one end has at most one mismatch, and the rest differs as unrelated sequence does."""
    good = max(length - 100 * distance // FOREIGN_PERCENT, GOOD_END_BASES)
    if distance < ONE_END_DIFFERENCES or good >= length:
        return False
    in_front = in_back = 0
    for word in range(words_for(length)):
        low = read[3 * word] ^ bits_at(sequence, 2, 0, start + 64 * word)
        high = read[3 * word + 1] ^ bits_at(sequence, 2, 1, start + 64 * word)
        differing = (low | high) & ~read[3 * word + 2]
        in_front += popcount(differing & low_bits(good - 64 * word))
        in_back += popcount(differing & ~low_bits(length - good - 64 * word))
    return min(in_front, in_back) <= 1


@jit
def shift_clue(read: I64, sequence: I64, start: int) -> int:
    """From the second word of a long read's piece."""
    first = start + 64 - BAND // 2
    _, left = find_probe(sequence, 2, first, BAND, read[3], read[4], -1)
    _, right = find_probe(sequence, 2, first + 32, BAND, read[3] >> 32, read[4] >> 32, -1)
    return NO_CLUE if left == right else SHIFTED


@jit
def mismatch_clue(read: I64, length: int, sequence: I64, start: int, mismatches: int) -> int:
    """Deamination reads C as T, or G as A on the other strand. Variants go either way alike."""
    skipped = popcount(read[0]) % mismatches
    for word in range(words_for(length)):
        low = read[3 * word] ^ bits_at(sequence, 2, 0, start + 64 * word)
        high = read[3 * word + 1] ^ bits_at(sequence, 2, 1, start + 64 * word)
        differing = (low | high) & ~read[3 * word + 2]
        while differing and skipped:
            differing &= differing - 1
            skipped -= 1
        if differing:
            at = trailing_zeros(differing)
            if not (low & high) >> at & 1:  # a transition flips both planes
                return TRANSVERSION
            return REVERSE_DEAMINATION if read[3 * word] >> at & 1 else DEAMINATION
    return NO_CLUE


def coded_cells(reference: Reference) -> U8:
    """For each cell of the sequence, whether a read that starts there may reach an IUPAC code. Few do."""
    cells, positions = np.zeros((32 * len(reference.planes) >> CELL_BITS) + 1, np.uint8), reference.codes >> 4
    cells[positions >> CELL_BITS] = cells[np.maximum(positions - 2 * MAX_MATE, 0) >> CELL_BITS] = 1
    return cells


@inlined
def included_bases(read: I64, length: int, reference: Reference, coded: U8, start: int) -> int:
    """Mismatches on the seed's diagonal that are none, as the reference has a code there that includes the base."""
    return _included_bases(read, length, reference, start) if coded[start >> CELL_BITS] else 0


@jit
def _included_bases(read: I64, length: int, reference: Reference, start: int) -> int:
    count = 0
    for row in range(last_at_most(reference.codes, reference.code_count, start << 4), reference.code_count):
        position = reference.codes[row] >> 4
        at = position - start
        if at >= length:
            break
        if at >= 0 and not bits_at(read, 3, 2, at) & 1:
            base = _base(read, 3, at)
            count += (base != _base(reference.planes, 2, position)) & (reference.codes[row] >> base & 1)
    return count


@inlined
def _base(planes: I64, stride: int, position: int) -> int:
    return (bits_at(planes, stride, 1, position) & 1) << 1 | bits_at(planes, stride, 0, position) & 1
