"""Sorting marked features into an index, and finding a genome's repeats in it."""

from metashard.bits.layout import I64, KEY_BITS, MIN_DIRECTORY_BITS, POSITION_MASK, REMAINDER_BITS, U8, Index
from metashard.bits.machine import inlined, jit, last_at_most, offset, popcount, shift_right, sort_words, trailing_zeros
from metashard.bits.sketch import key_at

MAX_UNSURE = 8  # bases of a word that are IUPAC codes rather than a gap
SIGN = -(1 << 63)  # flipping it makes signed order the unsigned one
REMAINDER_SHIFT = 64 - REMAINDER_BITS


@jit
def count_partitions(planes: I64, stride: int, marks: I64, words: int, k: int, sizes: I64) -> int:
    """A partition is the features whose keys share their top MIN_DIRECTORY_BITS."""
    for word in range(words):
        features = marks[2 * word]
        while features:
            sizes[key_at(planes, stride, 64 * word + trailing_zeros(features), k) >> (REMAINDER_BITS + 1)] += 1
            features &= features - 1
    return 0


@jit
def fill_partitions(
    planes: I64, stride: int, marks: I64, words: int, k: int, first: int, last: int, cursors: I64, entries: I64
) -> int:
    """Append the entries of partitions `first` to `last` - 1, each at its cursor."""
    for word in range(words):
        features, repeated = marks[2 * word], marks[2 * word + 1]
        while features:
            bit = trailing_zeros(features)
            keyed = key_at(planes, stride, 64 * word + bit, k)
            partition = keyed >> (REMAINDER_BITS + 1)
            if first <= partition < last:
                place = (64 * word + bit) << 2 | ((repeated >> bit) & 1) << 1 | (keyed & 1)
                entries[cursors[partition - first]] = (keyed >> 1) << REMAINDER_SHIFT | place
                cursors[partition - first] += 1
            features &= features - 1
    return 0


@jit
def sort_partitions(entries: I64, partitions: int, ends: I64, bits: int, directory: I64, spare: I64) -> int:
    """Sort each partition and write the directory; return the most entries that one bucket holds.

    `spare` has room for the largest partition. Each bucket's end serves as its cursor meanwhile.
    """
    inner = bits - MIN_DIRECTORY_BITS
    start = largest = 0
    for partition in range(partitions):
        size = ends[partition] - start
        cursors = offset(directory, (partition << inner) + 1)
        for at in range(size):
            spare[at] = entries[start + at]
            cursors[_bucket(spare[at], inner)] += 1
        total = start
        for bucket in range(1 << inner):
            count = cursors[bucket]
            cursors[bucket] = total
            total += count
            largest = max(largest, count)
        for at in range(size):
            bucket = _bucket(spare[at], inner)
            entries[cursors[bucket]] = spare[at] ^ SIGN
            cursors[bucket] += 1
        for bucket in range(1 << inner):
            first = cursors[bucket - 1]
            sort_words(offset(entries, first), cursors[bucket] - first)
        for at in range(start, start + size):
            entries[at] ^= SIGN
        start += size
    return largest


@jit
def add_filters(index: Index, buckets: int) -> int:
    for bucket in range(buckets):
        for at in range(index.directory[bucket], index.directory[bucket + 1]):
            index.directory[bucket] |= 1 << filter_bit(index, index.entries[at] >> REMAINDER_SHIFT)
    return 0


@inlined
def _bucket(entry: int, inner: int) -> int:
    return shift_right(entry, REMAINDER_SHIFT) >> (REMAINDER_BITS - inner)


@jit
def mark_repeats(entries: I64, first: int, partitions: int, ends: I64, max_locations: int, marks: I64) -> int:
    """Mark features that occur twice or more. An overpopulated one keeps only that mark, and so is not indexed.

    The overpopulated keys overwrite the front of `entries`; returns their number.
    """
    start = overpopulated = 0
    for partition in range(partitions):
        while start < ends[partition]:
            remainder = shift_right(entries[start], REMAINDER_SHIFT)
            end = _end_of_key(entries, start, ends[partition])
            if end - start > 1:
                for at in range(start, end):
                    position = (entries[at] >> 2) & POSITION_MASK
                    marks[2 * (position >> 6) + 1] |= 1 << (position & 63)
                    if end - start > max_locations:
                        marks[2 * (position >> 6)] &= ~(1 << (position & 63))
            if end - start > max_locations:
                entries[overpopulated] = (first + partition) << REMAINDER_BITS | remainder
                overpopulated += 1
            start = end
    return overpopulated


@jit
def count_copies(entries: I64, partitions: int, ends: I64, contigs: int, starts: I64, ranks: I64, copies: U8) -> int:
    """Count the features that occur in exactly two contigs. `copies` (words, 2) has those of the lower rank first."""
    start = 0
    for partition in range(partitions):
        while start < ends[partition]:
            end = _end_of_key(entries, start, ends[partition])
            if end - start == 2:
                one, other = (entries[start] >> 2) & POSITION_MASK, (entries[start + 1] >> 2) & POSITION_MASK
                order = ranks[last_at_most(starts, contigs, one)] - ranks[last_at_most(starts, contigs, other)]
                if order:
                    copies[2 * (one >> 6) + (order > 0)] += 1
                    copies[2 * (other >> 6) + (order < 0)] += 1
            start = end
    return 0


@inlined
def _end_of_key(entries: I64, start: int, last: int) -> int:
    end = start + 1
    while end < last and entries[end] >> REMAINDER_SHIFT == entries[start] >> REMAINDER_SHIFT:
        end += 1
    return end


@jit
def mark_single_copy(planes: I64, marks: I64, words: int, single_copy: U8) -> int:
    """Flag the words where a read is sure to be found: no gap, and few repeated features, within a word."""
    for word in range(1, words - 1):
        unique = repeated = gaps = 0
        for near in range(word - 1, word + 2):
            unique += popcount(marks[2 * near] & ~marks[2 * near + 1])
            repeated += popcount(marks[2 * near + 1])
            gaps |= popcount(planes[3 * near + 2]) > MAX_UNSURE
        single_copy[word] = gaps == 0 and unique > 3 * repeated
    return 0


@inlined
def bucket_of(index: Index, key: int) -> int:
    return key >> (KEY_BITS - index.bits)


@inlined
def filter_bit(index: Index, key: int) -> int:
    """Of a directory word: by the five bits that follow the bucket's, so in the entries' order."""
    return 32 + ((key >> (KEY_BITS - index.bits - 5)) & 31)
