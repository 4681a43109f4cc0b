"""Samples k-mers by their bases alone, so that a read and a genome sample the same ones, on either strand.

A test compares the high bits of two bases that lie equally far from the k-mer's ends; the reverse complement swaps
and flips both, and so passes the same tests. Each test halves the sample, and is made on 64 k-mers at once.
"""

from typing import NamedTuple

from numba import int64

from metashard.bits.layout import I32, I64
from metashard.bits.machine import (
    inlined,
    jit,
    low_bits,
    mix,
    offset,
    popcount,
    prefetch,
    reverse_bits,
    scratch,
    shift_right,
    trailing_zeros,
)
from metashard.bits.planes import bits_at, words_for
from metashard.bits.vectors import filled, load, store

KMER_LENGTH = 28  # of the index's 21-mers, a deep sample shares hundreds with any microbe by chance
MUST_DIFFER = 0b01001101  # a bit for each test; irregular, so that short tandem repeats fail
KEY_BITS = 62
_USED = (1 << KMER_LENGTH) - 1
_LANES = 16
_BLOCK = 128  # words that pass through the stages together
_BLOCK_ROOM = _BLOCK + _LANES
_KEY_ROOM = 64 * _BLOCK


class KmerSet(NamedTuple):
    bits: int
    directory: I64  # (2**bits,) filter << 32 | the bucket's first key; the filter has a bit for each 32nd of the bucket
    keys: I64  # ascending, then one that is larger than any


@inlined
def _sampled_starts(planes: I64, stride: int, words: int, tests: int, starts: I64) -> None:
    """For up to _BLOCK words, the bases at which a sampled k-mer starts. Reads one word further."""
    highs = scratch(int64, _BLOCK_ROOM)
    for word in range(words + 1):
        highs[word] = planes[stride * word + 1]
    for word in range(0, words, _LANES):
        this, following = load(highs, word, _LANES), load(highs, word + 1, _LANES) << 1
        passed = filled(this, -1)
        for near in range(tests):
            far = KMER_LENGTH - 1 - near
            differ = ((this >> near) | (following << (63 - near))) ^ ((this >> far) | (following << (63 - far)))
            passed = passed & (differ ^ (((MUST_DIFFER >> near) & 1) - 1))
        store(starts, word, passed)


@inlined
def _positions_of(starts: I64, words: int, positions: I64) -> int:
    """The set bits, in no useful order: each round takes one from every word that has any, without a branch."""
    waiting = scratch(int64, _BLOCK_ROOM)
    left = count = 0
    for word in range(words):
        waiting[left] = word
        left += starts[word] != 0
    while left:
        size, left = left, 0
        for at in range(size):
            word = waiting[at]
            bits = starts[word]
            positions[count + at] = 64 * word + trailing_zeros(bits)
            starts[word], waiting[left] = bits & (bits - 1), word
            left += bits & (bits - 1) != 0
        count += size
    return count


@inlined
def _key_at(planes: I64, stride: int, position: int) -> int:
    forward = (bits_at(planes, stride, 0, position) & _USED) << 32 | (bits_at(planes, stride, 1, position) & _USED)
    mirrored = reverse_bits(forward)
    low, high = shift_right(mirrored, 32 - KMER_LENGTH), ~shift_right(mirrored, 64 - KMER_LENGTH)
    return shift_right(mix(min(forward, (low & _USED) << 32 | (high & _USED))), 64 - KEY_BITS)


@jit
def sample_reads(mates: int, lengths: I32, planes: I64, words: int, tests: int, inside: I64, keys: I64) -> int:
    """Returns the number of keys. `inside` has room for the words, `keys` for their bases."""
    word = count = 0
    for mate in range(mates):
        for at in range(words_for(lengths[mate])):
            inside[word] = low_bits(lengths[mate] - KMER_LENGTH + 1 - 64 * at)
            word += 1
    starts, positions = scratch(int64, _BLOCK_ROOM), scratch(int64, _KEY_ROOM)
    for first in range(0, words, _BLOCK):
        block, size = offset(planes, 3 * first), min(_BLOCK, words - first)
        _sampled_starts(block, 3, size, tests, starts)
        for word in range(size):
            starts[word] &= inside[first + word]
        for at in range(_positions_of(starts, size, positions)):
            keys[count] = _key_at(block, 3, positions[at])
            # A run of N reads as the same filler in reads and genomes.
            count += popcount(bits_at(block, 3, 2, positions[at]) & _USED) <= KMER_LENGTH // 2
    return count


@jit
def fill_directory(kmers: KmerSet, size: int) -> int:
    for at in range(size - 1, -1, -1):
        bucket = kmers.keys[at] >> (KEY_BITS - kmers.bits)
        kmers.directory[bucket] = (kmers.directory[bucket] >> 32 << 32) | 1 << _filter_bit(kmers, kmers.keys[at]) | at
    return 0


@inlined
def _filter_bit(kmers: KmerSet, key: int) -> int:
    return 32 + ((key >> (KEY_BITS - kmers.bits - 5)) & 31)


@jit
def match_sequence(sequence: I64, ranges: int, firsts: I64, ends: I64, tests: int, kmers: KmerSet, found: I32) -> int:
    """For ranges of words, the places of their sampled k-mers in `kmers`. `ends` become the ends in `found`."""
    starts, keys = scratch(int64, _BLOCK_ROOM), scratch(int64, _KEY_ROOM)
    shift, count = KEY_BITS - kmers.bits, 0
    for number in range(ranges):
        for first in range(firsts[number], ends[number], _BLOCK):
            block, words = offset(sequence, 2 * first), min(_BLOCK, ends[number] - first)
            _sampled_starts(block, 2, words, tests, starts)
            size = _positions_of(starts, words, keys)
            for at in range(size):
                keys[at] = _key_at(block, 2, keys[at])
                prefetch(kmers.directory, keys[at] >> shift)
            kept = 0
            for at in range(size):
                key = keys[kept] = keys[at]
                kept += (kmers.directory[key >> shift] >> _filter_bit(kmers, key)) & 1
            for at in range(kept):
                prefetch(kmers.keys, kmers.directory[keys[at] >> shift] & 0xFFFFFFFF)
            for at in range(kept):
                place = kmers.directory[keys[at] >> shift] & 0xFFFFFFFF
                while kmers.keys[place] < keys[at]:
                    place += 1
                found[count] = place
                count += kmers.keys[place] == keys[at]
        ends[number] = count
    return count
