"""Compares reads and variants with each other."""

import numpy as np

from metashard.amplicon.kernels import edits, nearest
from metashard.amplicon.kernels.edits import front_size
from metashard.amplicon.kernels.nearest import WORDS, Index
from metashard.amplicon.parameters import ANCHOR_SLACK, MAX_CANDIDATES
from metashard.amplicon.sequences import Sequences, packed, reverse_complement
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64

_fill_index = kernel(nearest.fill_index)
_find_overlaps = kernel(nearest.find_overlaps)
_list_edits = kernel(edits.list_edits)


def indexed(variants: list[bytes], max_edits: int) -> Index:
    size, sequences = len(variants), packed(variants)
    sizes = WORDS + 2, len(sequences.bases), size, size + 1
    directory, entries, votes, voted = (np.zeros(length, np.int32) for length in sizes)
    words, front = np.zeros(WORDS, np.int32), np.empty(front_size(max_edits, 2 * ANCHOR_SLACK), np.int32)
    candidates = np.empty(size + MAX_CANDIDATES, np.int64)
    index = Index(size, sequences, directory, entries, votes, voted, candidates, words, front)
    _fill_index(index)
    return index


def overlaps(reads: list[bytes], variants: list[bytes], radius: float, before: I64 | None = None) -> I64:
    """For each read, on either strand: the variant that it overlaps best or -1, the overlap's bases, and its edits."""
    found = np.full((len(reads), 3), -1)
    if reads and variants:
        index = indexed(variants, 2 + int(radius * max(map(len, variants))))
        before = np.full(len(reads), len(variants)) if before is None else before
        _find_overlaps(packed(reads), len(reads), index, before, int(1000 * radius), found)
        rest = np.flatnonzero(found[:, 0] < 0)
        turned, again = packed(reverse_complement(reads[at]) for at in rest.tolist()), found[rest]
        _find_overlaps(turned, len(rest), index, before[rest], int(1000 * radius), again)
        found[rest] = again
    return found


def edits_of(variant: bytes, sequences: Sequences, chosen: I64, limit: int) -> tuple[I64, I64]:
    """The number of edits of each chosen sequence (-1 beyond the limit), and all of them as `trace` gives them."""
    sizes, found = np.empty(len(chosen), np.int64), np.empty(len(chosen) * limit, np.int32)
    own, front = np.frombuffer(variant, np.uint8), np.empty(front_size(limit), np.int32)
    count = _list_edits(own, len(own), sequences, chosen, len(chosen), limit, front, sizes, found)
    return sizes, found[:count].astype(np.int64)
