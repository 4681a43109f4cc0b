"""The flaws of an assembly, measured once at the build: its gaps, what it holds twice, and its organelles."""

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import I64, U8
from metashard.index.kernels.sorting import MAX_UNSURE
from metashard.index.kinds import kind_in_header

MIN_DOUBLED_SHARE = 0.1  # of an assembly: less may be the genome's own duplications
MIN_LIKENESS = 0.7  # of a second haplotype's features, those that the first has too: they are under 1 % apart
LOCAL_LIKENESS = 0.4  # the same, in one neighbourhood
NEIGHBOURS = 24  # features on each side of a word


def gaps_in(planes: I64, contig_starts: I64, contig_lengths: I64) -> I64:
    """(gaps, 2): where runs of N begin and end inside contigs. A hard-masked repeat is such a run."""
    unsure = planes[:-1, 2].view(np.uint64)
    is_gap = np.bitwise_count(unsure) > MAX_UNSURE
    edges = np.flatnonzero(np.diff(is_gap, prepend=False, append=False))
    first, last = edges[::2], edges[1::2] - 1
    starts = 64 * first + _bits(unsure[first]).argmax(axis=1)
    ends = 64 * (last + 1) - _bits(unsure[last])[:, ::-1].argmax(axis=1)
    contigs = np.searchsorted(contig_starts, starts, "right") - 1
    is_inside = starts < (contig_starts + contig_lengths)[contigs]
    is_inside |= ends > np.append(contig_starts, 64 * len(unsure))[contigs + 1]  # the next contig begins with N
    return np.stack([starts, ends], axis=1)[is_inside]


def _bits(words: NDArray[np.uint64]) -> U8:
    return np.unpackbits(words.view(np.uint8), bitorder="little").reshape(-1, 64)


def word_bases(contig_starts: I64, contig_lengths: I64, words: int) -> U8:
    """Each word's bases. A contig's last word has fewer than 64."""
    bases = np.full(words, 64, np.uint8)
    bases[(contig_starts + contig_lengths - 1) >> 6] = (contig_lengths - 1) % 64 + 1
    return bases


def gap_bases(planes: I64, bases: U8) -> U8:
    """Each word's N in a gap. `bases` are from `word_bases`."""
    unknown = np.bitwise_count(planes[:-1, 2].view(np.uint64)) - (64 - bases)
    return np.where(unknown > MAX_UNSURE, unknown, 0)


def doubled_words(copies: U8, marks: I64) -> NDArray[np.bool_]:
    """The words of a second haplotype. `copies` are from `count_copies`.

    Repeats do not tell, so each word is judged by the nearest features that occur once or twice.
    """
    none = np.zeros(len(marks), bool)
    first, second = copies.T
    unique = np.bitwise_count((marks[:, 0] & ~marks[:, 1]).view(np.uint64))
    telling = unique + first + second
    if second.sum() <= MIN_DOUBLED_SHARE * MIN_LIKENESS * telling.sum():
        return none
    telling_so_far, second_so_far = np.cumsum(telling, dtype=np.int32), np.cumsum(second, dtype=np.int32)
    left = np.searchsorted(telling_so_far, telling_so_far - NEIGHBOURS)
    right = np.searchsorted(telling_so_far, telling_so_far + NEIGHBOURS).clip(max=len(marks) - 1)
    near_second = second_so_far[right] - second_so_far[left]
    is_doubled = near_second > LOCAL_LIKENESS * (telling_so_far[right] - telling_so_far[left])
    is_alike = second[is_doubled].sum() >= MIN_LIKENESS * telling[is_doubled].sum()
    return is_doubled if is_alike and is_doubled.mean() >= MIN_DOUBLED_SHARE else none


def organelle_contigs(headers: list[str], lengths: I64) -> list[int]:
    """Those of a nuclear assembly whose header names a mitochondrion or a plastid."""
    contigs = [at for at, header in enumerate(headers) if kind_in_header(header) == "organelle"]
    return contigs if 2 * lengths[contigs].sum() < lengths.sum() else []
