"""From a batch of pieces to the index entries that their features hit.

Each stage prefetches for the whole batch what the next one reads.
"""

from typing import NamedTuple

from numba import int64

from metashard._kernels.index import REMAINDER_SHIFT, bucket_of
from metashard._kernels.layout import I64, REMAINDER_BITS, Index, Pieces, Sketch
from metashard._kernels.machine import inlined, jit, low_bits, mix, offset, popcount, prefetch, trailing_zeros
from metashard._kernels.planes import words_for
from metashard._kernels.sketch import key_at, sketch_read
from metashard._kernels.vectors import equal_lanes, load


class Features(NamedTuple):
    starts: I64  # (BATCH + 1,) each piece's first feature
    words: I64  # (BATCH + 1,) each piece's first word of the planes
    places: I64  # position in the mate << 2 | mate << 1 | strand
    firsts: I64  # the key, and after the look-up the first entry
    counts: I64  # entries


@inlined
def _matches(index: Index, key: int) -> tuple[int, int]:
    """The first entry with this key, and their number."""
    bucket = bucket_of(index, key)
    at, end = int64(index.directory[bucket]), int64(index.directory[bucket + 1])
    remainder = key & ((1 << REMAINDER_BITS) - 1)
    first = count = 0
    while True:
        same = equal_lanes(load(index.entries, at, 16) >> REMAINDER_SHIFT, remainder) & low_bits(end - at)
        first = first if count else at + trailing_zeros(same)
        count += popcount(same)
        at += 16
        if at >= end:
            return first, count


@inlined
def _prefetch_bucket(index: Index, key: int) -> None:
    first = int64(index.directory[bucket_of(index, key)])
    prefetch(index.entries, first)
    prefetch(index.entries, first + 8)
    prefetch(index.entries, first + 15)


@jit
def look_up(pieces: Pieces, first: int, size: int, sketch: Sketch, index: Index, mask: Index, found: Features) -> None:
    """`found.words[0]` must hold the first piece's word."""
    total = 0
    word = found.words[0]
    for piece in range(size):
        found.starts[piece] = total
        for mate in range(2):
            length = pieces.lengths[2 * (first + piece) + mate]
            if length >= sketch.kmer_length:
                planes = offset(pieces.planes, 3 * word)
                count = sketch_read(planes, length, sketch, offset(found.places, total))
                for feature in range(total, total + count):
                    keyed = key_at(planes, 3, found.places[feature], sketch.kmer_length)
                    found.places[feature] = found.places[feature] << 2 | mate << 1 | (keyed & 1)
                    found.firsts[feature] = keyed >> 1
                    prefetch(index.directory, bucket_of(index, keyed >> 1))
                    prefetch(mask.directory, bucket_of(mask, keyed >> 1))
                total += count
            word += words_for(length)
        found.words[piece + 1] = word
    found.starts[size] = total
    for feature in range(total):
        _prefetch_bucket(index, found.firsts[feature])
        _prefetch_bucket(mask, found.firsts[feature])
    for feature in range(total):
        key = found.firsts[feature]
        entry, count = _matches(index, key)
        found.firsts[feature] = entry
        found.counts[feature] = 0 if _matches(mask, key)[1] else count


@inlined
def piece_salt(pieces: Pieces, found: Features, piece: int) -> int:
    """From the bases alone, so that a read's name and place in the file decide no tie."""
    salt = 0
    for word in range(found.words[piece], found.words[piece + 1]):
        salt = salt * 31 + pieces.planes[3 * word] * 7 + pieces.planes[3 * word + 1]
    return mix(salt)
