"""Sorted index entries of marked features, and of a plain set of keys."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import I64, KEY_BITS, MIN_DIRECTORY_BITS, REMAINDER_BITS, Index
from metashard.index.kernels import sorting

PARTITIONS = 1 << MIN_DIRECTORY_BITS
SPARE_ENTRIES = 16
_count = kernel(sorting.count_partitions)
_fill = kernel(sorting.fill_partitions)
_sort = kernel(sorting.sort_partitions)
_add_filters = kernel(sorting.add_filters)


class SortedEntries(NamedTuple):
    first: int  # partition
    ends: I64  # of each partition
    table: Index
    largest_bucket: int


def directory_bits(entries: int) -> int:
    """For 4 to 8 entries a bucket, which one vector load covers."""
    return max(MIN_DIRECTORY_BITS, (entries // 8).bit_length())


def sorted_entries(planes: I64, marks: I64, k: int, at_once: int | None = None) -> Iterator[SortedEntries]:
    """The entries in key order, about `at_once` at a time. `planes` (words + 1, 2 or 3) ends with a spare word."""
    sequence = planes, planes.shape[1], marks, len(marks), k
    sizes = np.zeros(PARTITIONS, np.int64)
    _count(*sequence, sizes)
    total = int(sizes.sum())
    bits = directory_bits(total)
    step = -(-PARTITIONS // (total // at_once + 1)) if at_once else PARTITIONS
    for first in range(0, PARTITIONS, step):
        part = sizes[first : first + step]
        cursors = part.cumsum() - part
        entries = np.zeros(part.sum() + SPARE_ENTRIES, np.int64)
        _fill(*sequence, first, first + len(part), cursors, entries)
        directory = np.zeros((len(part) << bits - MIN_DIRECTORY_BITS) + 1, np.int64)
        largest = _sort(entries, len(part), cursors, bits, directory, np.empty(part.max(), np.int64))
        yield SortedEntries(first, cursors, Index(bits, directory, entries), largest)


def index_of_keys(keys: I64) -> Index:
    """`keys` are sorted and distinct."""
    bits = directory_bits(len(keys))
    directory = np.searchsorted(keys, np.arange((1 << bits) + 1) << KEY_BITS - bits)
    return with_filters(
        Index(bits, directory, np.concatenate([keys << 64 - REMAINDER_BITS, np.zeros(SPARE_ENTRIES, np.int64)]))
    )


def with_filters(index: Index) -> Index:
    """They let most look-ups of an absent key end at the directory."""
    _add_filters(index, len(index.directory) - 1)
    return index
