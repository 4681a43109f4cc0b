"""Searches for a mate without hits beside its partner.

Without this, a sketch that misses one mate in the true species would hand the pair to its sister.
A seed is 8 bases that equal a byte of each plane, so 8 neighbouring seeds try every start once.
"""

from numba import int64

from metashard.bits.layout import I64, MAX_MATE, MAX_MATE_DISTANCE, U8
from metashard.bits.machine import as_bytes, either, inlined, jit, popcount, prefetch, scratch, trailing_zeros
from metashard.bits.planes import bits_at, words_for
from metashard.bits.vectors import equal_lanes, equal_mask, filled, load
from metashard.classify.kernels.seeds import OVERHANG

PROBE_BASES = 32  # a shorter mate is not searched for, and does not count against its pair
PROBE_MISMATCHES = 8  # by chance at one position in 300 million
PROBES = 4  # along the mate
_WORDS = MAX_MATE // 64 + 18  # 128 bytes hold MAX_MATE_DISTANCE + OVERHANG starts


@inlined
def first_start(lead_start: int, lead_is_reversed: int) -> int:
    """Of a mate that faces the leading one."""
    return lead_start - either(lead_is_reversed == 1, MAX_MATE_DISTANCE, OVERHANG)


@inlined
def prefetch_stretch(sequence: I64, first: int) -> None:
    for line in range(6):
        prefetch(sequence, 2 * (first >> 6) + 8 * line)


@jit
def rescue(read: I64, length: int, sequence: I64, first: int) -> int:
    """Where the mate lies, from `first` on; 0 if nowhere."""
    # Each plane's bytes in a row, from the word that holds `first`.
    lows, highs = scratch(int64, _WORDS), scratch(int64, _WORDS)
    for word in range(words_for(length) + 18):
        lows[word], highs[word] = sequence[2 * ((first >> 6) + word)], sequence[2 * ((first >> 6) + word) + 1]
    for turn in range(PROBES):
        at = (length - PROBE_BASES) * turn // (PROBES - 1)
        low, high = bits_at(read, 3, 0, at), bits_at(read, 3, 1, at)
        skipped = ((first & 63) + at + 15) >> 3
        if not _has_seed(as_bytes(lows), as_bytes(highs), skipped, low, high):
            continue
        for byte in range(skipped, skipped + 128, 64):
            low_bytes, high_bytes = load(as_bytes(lows), byte, 64), load(as_bytes(highs), byte, 64)
            for shift in range(15, 7, -1):
                equal = equal_lanes((low_bytes ^ (low >> shift)) | (high_bytes ^ (high >> shift)), 0)
                while equal:
                    start = (first & -64) + 8 * (byte + trailing_zeros(equal)) - shift
                    differing = (low ^ bits_at(sequence, 2, 0, start)) | (high ^ bits_at(sequence, 2, 1, start))
                    if popcount(differing & 0xFFFFFFFF) <= PROBE_MISMATCHES:
                        return start - at
                    equal &= equal - 1
    return 0


@inlined
def _has_seed(lows: U8, highs: U8, byte: int, low: int, high: int) -> bool:
    """Most probes have none, and this takes them no branch."""
    front_lows, back_lows = load(lows, byte, 64), load(lows, byte + 64, 64)
    front_highs, back_highs = load(highs, byte, 64), load(highs, byte + 64, 64)
    found = filled(front_lows, 0)
    for shift in range(8, 16):
        found = found | (equal_mask(front_lows, low >> shift) & equal_mask(front_highs, high >> shift))
        found = found | (equal_mask(back_lows, low >> shift) & equal_mask(back_highs, high >> shift))
    return equal_lanes(found, 0) != -1
