"""Finds where a short read leaves its fragment: mate overlap, adapters, and runs of one base."""

from typing import Any

from numba import int64

from metashard.bits.layout import I64, MAX_MATE
from metashard.bits.machine import (
    inlined,
    jit,
    leading_zeros,
    low_bits,
    offset,
    popcount,
    reverse_bits,
    scratch,
    trailing_zeros,
)
from metashard.bits.planes import bits_at, copy_bases, find_probe, put_word, reverse_complement, words_for
from metashard.bits.vectors import filled, load, store

MIN_OVERLAP = 32
PROBE_MISMATCHES = 6
MIN_POLY_G = 10
# An end is a run if so many of so many bases are alike, whatever their qualities. By chance one in 2,000 is.
SHORT_RUN, LONG_RUN = (8, 10), (14, 20)
STRAY_PENALTY, RUN_MARGIN = 2, 4
BASE_A, BASE_T, BASE_G = 0, 2, 3
MIN_ADAPTER_END = 8  # bases of an adapter that are cut when they end the read
ADAPTER_LENGTH = 13
_STARTS = 64 - ADAPTER_LENGTH  # that one word can test
_PADDED_WORDS = 3 * (MAX_MATE // 64 + 3)


def _planes(bases: str) -> tuple[int, int]:
    low, high = (sum(1 << at for at, base in enumerate(bases) if base in ones) for ones in ("CG", "TG"))
    return low, high


TRUSEQ = _planes("AGATCGGAAGAGC")
NEXTERA = _planes("CTGTCTCTTATAC")
MGI_FIRST = _planes("AAGTCGGAGGCCA")
MGI_SECOND = _planes("AAGTCGGATCGTA")


@inlined
def _word_from(planes: I64, length: int, position: int) -> tuple[int, int, int]:
    """64 bases from any position of a read that has a spare word on both sides; unsure outside the read."""
    outside = ~(low_bits(length - position) & ~low_bits(-position))
    at = min(max(position, -64), length)
    return bits_at(planes, 3, 0, at), bits_at(planes, 3, 1, at), bits_at(planes, 3, 2, at) | outside


@jit
def merge_mates(first: I64, first_length: int, second: I64, second_length: int, target: I64) -> int:
    """If the mates overlap, write their fragment and return its length; else 0. Disagreements become unsure."""
    if min(first_length, second_length) < MIN_OVERLAP:
        return 0
    turned = offset(scratch(int64, _PADDED_WORDS), 3)
    for word in range(-3, 3 * words_for(second_length) + 6):
        turned[word] = 0
    reverse_complement(second, second_length, turned)
    # Either the second mate starts inside the first, or it reads through the fragment's start.
    count, shift = find_probe(first, 3, 0, first_length - 31, turned[0], turned[1], -1)
    through_count, through = find_probe(turned, 3, 0, second_length - 31, first[0], first[1], -1)
    if through_count < count:
        count, shift = through_count, -through
    if count > PROBE_MISMATCHES:
        return 0
    insert = shift + second_length
    shared = conflicts = 0
    for word in range(words_for(insert)):
        low, high, unsure = _word_from(turned, second_length, 64 * word - shift)
        if 64 * word < first_length:
            own_low, own_high, own_unsure = first[3 * word], first[3 * word + 1], first[3 * word + 2]
            both = ~(unsure | own_unsure)
            conflict = ((low ^ own_low) | (high ^ own_high)) & both
            shared += popcount(both)
            conflicts += popcount(conflict)
            own = (~own_unsure | unsure) & low_bits(first_length - 64 * word)
            low, high = (own_low & own) | (low & ~own), (own_high & own) | (high & ~own)
            unsure = (unsure & own_unsure) | conflict
        put_word(target, word, low, high, unsure, insert - 64 * word)
    return insert if 10 * conflicts <= shared else 0


@jit
def trimmed_length(read: I64, length: int) -> int:
    return before_dark_tail(read, before_adapter(read, length))


@inlined
def before_dark_tail(read: I64, length: int) -> int:
    tail = 0  # of G or unsure bases
    for word in range(words_for(length) - 1, -1, -1):
        bases = min(length - 64 * word, 64)
        other = ~((read[3 * word] & read[3 * word + 1]) | read[3 * word + 2]) & low_bits(bases)
        tail += leading_zeros(other) - (64 - bases)
        if other:
            break
    return length - tail if tail >= MIN_POLY_G else length


@inlined
def cut_runs(read: I64, length: int) -> int:
    """Cuts off a tail of G or A, and the run of T that starts the mate of a poly-A tail. Returns the new length.

    The cut does not depend on any reference, so where it takes a genome's own run it biases no count of mismatches.
    """
    if length < LONG_RUN[1]:
        return length
    # The last bases, the outermost in bit 0.
    low = reverse_bits(bits_at(read, 3, 0, length - LONG_RUN[1]) << (64 - LONG_RUN[1]))
    high = reverse_bits(bits_at(read, 3, 1, length - LONG_RUN[1]) << (64 - LONG_RUN[1]))
    head = tail = 0
    if _is_run(low & high):
        tail = _run_length(read, length, length - 1, -1, BASE_G)
    elif _is_run(~(low | high)):
        tail = _run_length(read, length, length - 1, -1, BASE_A)
    if _is_run(~read[0] & read[1]):
        head = _run_length(read, length, 0, 1, BASE_T)
    if head + tail == 0:
        return length
    kept = max(length - head - tail, 0)
    copy_bases(read, head, kept, read)
    return kept


@inlined
def _is_run(alike: int) -> bool:
    is_short_run = popcount(alike & low_bits(SHORT_RUN[1])) >= SHORT_RUN[0]
    return is_short_run or popcount(alike & low_bits(LONG_RUN[1])) >= LONG_RUN[0]


@jit
def _run_length(read: I64, length: int, end: int, step: int, base: int) -> int:
    """From `end` inwards, the stretch with the best score, and a margin for a stray call near its start."""
    score = best = run = 0
    for done in range(length):
        at = end + step * done
        called = (bits_at(read, 3, 1, at) & 1) << 1 | bits_at(read, 3, 0, at) & 1
        score += 1 if called == base else -STRAY_PENALTY
        if score >= best:
            best, run = score, done + 1
    return run + RUN_MARGIN


@inlined
def before_adapter(read: I64, length: int) -> int:
    words, last = scratch(int64, 12), length - MIN_ADAPTER_END  # 3 x 4 lanes, each for _STARTS starts of an adapter
    for first in range(0, last + 1, 4 * _STARTS):
        for lane in range(4):
            start = min(first + lane * _STARTS, last)
            words[lane], words[4 + lane] = bits_at(read, 3, 0, start), bits_at(read, 3, 1, start)
            words[8 + lane] = ~low_bits(length - start)
        word = load(words, 0, 4), load(words, 4, 4), load(words, 8, 4)
        # Not a loop: the compiler would keep it, and test the adapters' bits at run time.
        found = _starts(word, TRUSEQ) | _starts(word, NEXTERA) | _starts(word, MGI_FIRST) | _starts(word, MGI_SECOND)
        store(words, 0, found)
        for lane in range(4):
            start = first + lane * _STARTS
            starts = words[lane] & low_bits(min(last + 1 - start, _STARTS))
            if starts:
                return start + trailing_zeros(starts)
    return length


@inlined
def _starts(word: tuple[Any, Any, Any], adapter: tuple[int, int]) -> Any:
    """Tests all positions at once: a bit survives while the adapter matches there or the read has ended."""
    low, high, ended = word
    alive = filled(low, -1)
    for at in range(ADAPTER_LENGTH):
        lows = low ^ (((adapter[0] >> at) & 1) - 1)
        highs = high ^ (((adapter[1] >> at) & 1) - 1)
        alive = alive & (((lows & highs) | ended) >> at)
    return alive
