"""How alike two references are: roughly by the k-mers that they share, and for markers base by base."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import I64, U8

U32 = NDArray[np.uint32]

K = 16
SKETCH_KEYS = 64
UNKNOWN = 4  # a base that is not A 0, C 1, T 2 or G 3
MAX_HOMOLOGOUS = 0.4  # unrelated sequence differs in about half its bases
_ANCHOR_BASES = 10
_SAME_LENGTH = 0.2  # records of one marker, cut at the same primers, differ by less
_MAX_HOLDERS = 200  # a key that more records hold does not tell which of them are nearest


@dataclass(eq=False, slots=True)
class Record:
    """A whole genome, or one sequence of a marker."""

    genome: int  # in the catalog
    contig: int | None
    species: int
    length: int
    keys: U32 | I64  # the smallest hashes of its k-mers
    density: float  # keys a base
    bases: U8 | None = None


def unpack_bases(planes: I64, codes: I64) -> U8:
    """`planes` and `codes` are as in layout.Reference."""
    bits = np.unpackbits(planes.view(np.uint8), bitorder="little").reshape(-1, 2, 64)
    bases = (bits[:, 0] + 2 * bits[:, 1]).reshape(-1)
    bases[codes >> 4] = UNKNOWN
    return bases


def hashes_of(bases: U8) -> U32:
    """Of the k-mer that starts at each base, the same on both strands."""
    canonical = np.minimum(_kmers(bases), _kmers(bases[::-1] ^ np.uint8(2))[::-1])
    return (canonical ^ canonical >> 15) * np.uint32(0x9E3779B1)


def sketch(hashes: U32) -> U32:
    return np.unique(np.sort(hashes)[:SKETCH_KEYS])


def shared_share(one: Record, other: Record, shared: int) -> float:
    """Of the shorter record's k-mers, about so many are in the other, if their sketches have `shared` keys."""
    return min(shared / max(min(one.length, other.length) * min(one.density, other.density), 1), 1.0)


def are_equally_long(one: Record, other: Record) -> bool:
    return abs(one.length - other.length) < _SAME_LENGTH * one.length


def nearest_by_keys(records: list[Record], count: int) -> Iterator[list[tuple[int, int]]]:
    """For each record, those of other species that share most rare keys with it: their numbers, and how many keys."""
    sizes, species = [len(record.keys) for record in records], np.array([record.species for record in records])
    keys = np.concatenate([record.keys for record in records])
    holders = np.repeat(np.arange(len(records), dtype=np.int32), sizes)[np.argsort(keys, kind="stable")]
    keys.sort()
    for record in records:
        starts = np.searchsorted(keys, record.keys)
        counts = np.searchsorted(keys, record.keys, "right") - starts
        counts[counts > _MAX_HOLDERS] = 0
        met = holders[np.repeat(starts - counts.cumsum() + counts, counts) + np.arange(counts.sum())]
        others, shared = np.unique(met[species[met] != record.species], return_counts=True)
        best = np.argsort(-shared, kind="stable")[:count]
        yield list(zip(others[best].tolist(), shared[best].tolist()))


def genome_distance(one: Record, other: Record, k: int) -> float | None:
    """None for references of very different size, such as a chromosome and a plasmid."""
    if max(one.length, other.length) > 2 * min(one.length, other.length):
        return None
    share = shared_share(one, other, len(np.intersect1d(one.keys, other.keys, assume_unique=True)))
    return min(1 - share ** (1 / k), MAX_HOMOLOGOUS)


def linked(records: dict[int, Record], first: int, distance: float, k: int) -> list[int]:
    """`first`, and the genomes that steps of at most `distance` lead to from it, ascending."""
    group, others = [first], {at: record for at, record in records.items() if at != first}
    for member in group if first in records else []:  # it grows meanwhile
        for at, record in list(others.items()):
            apart = genome_distance(records[member], record, k)
            if apart is not None and apart <= distance:
                group.append(at)
                del others[at]
    return sorted(group)


def marker_distance(one: Record, other: Record) -> float | None:
    """The share of bases that differ where the two overlap. None if they are different markers, or hardly overlap."""
    from rapidfuzz.distance import Levenshtein

    assert one.bases is not None and other.bases is not None
    if min(one.length, other.length) < K:
        return None
    distances = [1.0]
    for strand in (one.bases, np.where(one.bases == UNKNOWN, UNKNOWN, one.bases ^ 2)[::-1]):
        left, right = _overlap(strand, other.bases)
        if 2 * min(len(left), len(right)) > min(one.length, other.length):
            unknown = int((left == UNKNOWN).sum() + (right == UNKNOWN).sum())
            edits = Levenshtein.distance(left.tobytes(), right.tobytes())
            distances.append(max(edits - unknown, 0) / max(len(left), len(right)))
            if distances[-1] < MAX_HOMOLOGOUS / 2:  # the other strand cannot be nearer
                break
    return min(distances) if min(distances) <= MAX_HOMOLOGOUS else None


def _kmers(bases: U8) -> U32:
    kmers = (bases & 3).astype(np.uint32)
    for width in (1, 2, 4, 8):
        kmers = kmers[:-width] << np.uint32(2 * width) | kmers[width:]
    return kmers


def _sorted_words(bases: U8) -> I64:
    """Word << 32 | position, for each word of _ANCHOR_BASES."""
    words = _kmers(np.concatenate([bases, np.zeros(K - _ANCHOR_BASES, np.uint8)])) >> 2 * (K - _ANCHOR_BASES)
    return np.sort(words.astype(np.int64) << 32 | np.arange(len(words)))


def _overlap(one: U8, other: U8) -> tuple[U8, U8]:
    """From where both have begun to where the first ends, by the short words that they share on one diagonal."""
    own, others = _sorted_words(one), _sorted_words(other)
    met = others[np.minimum(np.searchsorted(others, own >> 32 << 32), len(others) - 1)]
    is_shared = met >> 32 == own >> 32
    here, there = own[is_shared] & 0xFFFFFFFF, met[is_shared] & 0xFFFFFFFF
    if not len(here):  # very distant records of one short marker share no word
        return (one, other) if abs(len(one) - len(other)) < _SAME_LENGTH * len(one) else (one[:0], other[:0])
    band = 16 + min(len(one), len(other)) // 32  # for insertions and deletions
    diagonals = np.sort(there - here)
    lowest = diagonals[(np.searchsorted(diagonals, diagonals + band) - np.arange(len(diagonals))).argmax()]
    chain = np.flatnonzero(abs(there - here - lowest - band // 2) <= band)
    first, last = chain[here[chain].argmin()], chain[here[chain].argmax()]
    before, after = min(here[first], there[first]), min(len(one) - here[last], len(other) - there[last])
    return one[here[first] - before : here[last] + after], other[there[first] - before : there[last] + after]
