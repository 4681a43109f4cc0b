"""What turns an edit distance into a count of mutations, and the clue that a comparison leaves."""

import numpy as np
from numba import int64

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
from metashard.bits.machine import either, inlined, jit, last_at_most, low_bits, popcount, trailing_zeros
from metashard.bits.planes import bits_at, find_probe, words_for
from metashard.classify.kernels.compare import differing_bases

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
    return either((gap > 1) & (gap <= distance), distance - gap + 1, distance)


@inlined
def _end_diagonal(read: I64, at: int, sequence: I64, start: int, reach: int) -> int:
    """The seed's own, unless the end differs there and matches exactly on another."""
    low, high, unsure = bits_at(read, 3, 0, at), bits_at(read, 3, 1, at), bits_at(read, 3, 2, at)
    lows, highs = bits_at(sequence, 2, 0, start + at - reach), bits_at(sequence, 2, 1, start + at - reach)
    matching = low_bits(2 * reach + 1)  # a bit for each diagonal
    for base in range(END_BASES):
        differing = (lows ^ _all_bits(low, base)) | (highs ^ _all_bits(high, base))
        matching &= ~(differing >> base) | _all_bits(unsure, base)
    return either((matching == 0) | ((matching >> reach) & 1 == 1), 0, trailing_zeros(matching) - reach)


@inlined
def _all_bits(word: int, bit: int) -> int:
    return (word << (63 - bit)) >> 63


@inlined
def differs_at_one_end(read: I64, length: int, sequence: I64, start: int, distance: int) -> bool:
    """Whether a stretch from one end has at most one mismatch, and the rest differs as unrelated sequence does."""
    good = max(length - 100 * distance // FOREIGN_PERCENT, GOOD_END_BASES)
    in_front = in_back = 0
    for word in range(words_for(length)):
        differing = differing_bases(read, word, sequence, start)
        in_front += popcount(differing & low_bits(good - 64 * word))
        in_back += popcount(differing & ~low_bits(length - good - 64 * word))
    return (min(in_front, in_back) <= 1) & (distance >= ONE_END_DIFFERENCES) & (good < length)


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
    chosen = chosen_skipped = 0  # the word that holds the drawn mismatch, and the mismatches before it there
    for word in range(words_for(length)):
        chosen, chosen_skipped = either(skipped >= 0, word, chosen), either(skipped >= 0, skipped, chosen_skipped)
        skipped -= popcount(differing_bases(read, word, sequence, start))
    differing = differing_bases(read, chosen, sequence, start)
    differing &= differing - (chosen_skipped > 0)
    for _ in range(chosen_skipped - 1):
        differing &= differing - 1
    at = 64 * chosen + trailing_zeros(differing)
    base = _base(read, 3, at)
    is_transition = base ^ _base(sequence, 2, start + at) == 3  # it flips both planes
    return either(is_transition, either(base & 1 == 1, REVERSE_DEAMINATION, DEAMINATION), TRANSVERSION)


def coded_cells(reference: Reference) -> U8:
    """A bit for each cell of the sequence: whether a read that starts there may reach an IUPAC code. Few do."""
    cells, positions = np.zeros((32 * len(reference.planes) >> CELL_BITS) + 1, np.uint8), reference.codes >> 4
    cells[positions >> CELL_BITS] = cells[np.maximum(positions - 2 * MAX_MATE, 0) >> CELL_BITS] = 1
    return np.packbits(cells, bitorder="little")


@inlined
def included_bases(read: I64, length: int, reference: Reference, coded: U8, start: int) -> int:
    """Mismatches on the seed's diagonal that are none, as the reference has a code there that includes the base."""
    cell = start >> CELL_BITS
    return _included_bases(read, length, reference, start) if (int64(coded[cell >> 3]) >> (cell & 7)) & 1 else 0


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
    word, bit = (position >> 6) * stride, position & 63
    return ((planes[word + 1] >> bit) & 1) << 1 | (planes[word] >> bit) & 1
