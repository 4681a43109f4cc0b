"""Making, cutting and searching bit planes. `stride` is the number of interleaved planes."""

from typing import Any

from metashard.bits.layout import FILLER_HIGH, FILLER_LOW, I64, U8
from metashard.bits.machine import funnel, inlined, jit, low_bits, reverse_bits, shift_right
from metashard.bits.vectors import (
    equal_lanes,
    filled,
    lane_numbers,
    lane_popcounts,
    load,
    minimum,
    saturate_lanes,
    smallest,
)


@inlined
def words_for(bases: int) -> int:
    return (bases + 63) >> 6


@inlined
def bits_at(planes: I64, stride: int, plane: int, position: int) -> int:
    word = (position >> 6) * stride + plane
    return funnel(planes[word], planes[word + stride], position)


@inlined
def sliding(word: int) -> Any:
    """Lane i holds the 32 bits of `word` from bit i."""
    lanes = lane_numbers()
    return (filled(lanes, word) >> lanes) | (filled(lanes, shift_right(word, 32) << 1) << (lanes ^ 31))


@inlined
def pack_letters(letters: Any) -> tuple[int, int, int]:
    """Low, high and unknown bits of 64 letters. Bits 1 and 2 of ASCII tell A, C, G and T or U apart."""
    upper = letters & 0xDF
    known = equal_lanes(upper & 0xFD, 0x41) | equal_lanes(upper, 0x47) | equal_lanes(upper & 0xFE, 0x54)
    low = (equal_lanes(letters & 2, 2) & known) | (FILLER_LOW & ~known)
    high = (equal_lanes(letters & 4, 4) & known) | (FILLER_HIGH & ~known)
    return low, high, ~known


@jit
def pack_text(text: U8, words: int, planes: I64) -> int:
    for word in range(words):
        planes[3 * word], planes[3 * word + 1], planes[3 * word + 2] = pack_letters(load(text, 64 * word, 64))
    return 0


@inlined
def put_word(planes: I64, word: int, low: int, high: int, unsure: int, bases: int) -> None:
    inside = low_bits(bases)
    planes[3 * word], planes[3 * word + 1], planes[3 * word + 2] = low & inside, high & inside, unsure | ~inside


@inlined
def copy_prefix(source: I64, length: int, target: I64) -> None:
    for word in range(words_for(length)):
        put_word(target, word, source[3 * word], source[3 * word + 1], source[3 * word + 2], length - 64 * word)


@inlined
def copy_bases(source: I64, start: int, length: int, target: I64) -> None:
    """`source` needs a spare word, and may be `target`."""
    for word in range(words_for(length)):
        at = start + 64 * word
        low, high, unsure = bits_at(source, 3, 0, at), bits_at(source, 3, 1, at), bits_at(source, 3, 2, at)
        put_word(target, word, low, high, unsure, length - 64 * word)


@inlined
def runs_of(word: Any, length: int) -> Any:
    """Of the low 32 bits of a word, or of each lane, those at which `length` ones start. The length is 8 to 32."""
    word = word & (word >> 1)
    word = word & (word >> 2)
    word = word & (word >> 4)
    word = word & (word >> min(length - 8, 8))
    return word & (word >> max(length - 16, 0))


@inlined
def reverse_complement(source: I64, length: int, target: I64) -> None:
    words = words_for(length)
    spare = -length & 63
    low = high = unsure = 0
    for word in range(words):
        next_low, next_high = reverse_bits(source[3 * word]), reverse_bits(source[3 * word + 1])
        next_unsure = reverse_bits(source[3 * word + 2])
        at = words - 1 - word
        put_word(
            target,
            at,
            funnel(next_low, low, spare),
            ~funnel(next_high, high, spare),
            funnel(next_unsure, unsure, spare),
            length - 64 * at,
        )
        low, high, unsure = next_low, next_high, next_unsure


@inlined
def find_probe(planes: I64, stride: int, start: int, tries: int, low: int, high: int, used: int) -> tuple[int, int]:
    """The fewest mismatches of a probe's `used` bits, of 32, at `tries` positions, and the first such offset."""
    lanes = lane_numbers()
    best = filled(lanes, -1)
    for block in range(0, tries, 32):
        lows = sliding(bits_at(planes, stride, 0, start + block)) ^ low
        highs = sliding(bits_at(planes, stride, 1, start + block)) ^ high
        scores = (lane_popcounts((lows | highs) & used) << 16) | (lanes + block)
        best = minimum(best, saturate_lanes(scores, ~low_bits(tries - block)))
    score = smallest(best)
    return score >> 16, score & 0xFFFF
