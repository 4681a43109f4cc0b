"""What a marker's primers copy from each reference."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from metashard.amplicon.kernels import scanning
from metashard.amplicon.kernels.scanning import Contigs
from metashard.amplicon.parameters import (
    BASES_PER_HARMLESS_MISMATCH,
    FLANK_BASES,
    INSERT_BASES,
    LENGTH_FACTOR,
    MAX_RECORD_BASES,
)
from metashard.amplicon.primers import PrimerPair, mismatch_limit
from metashard.amplicon.references import Chunk, References
from metashard.amplicon.sequences import encoded, reverse_complement
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64

_FIRST_ROOM = 1 << 16

_find_sites = kernel(scanning.find_sites)

# `contig` counts within the genome. `strand` is 1 with the first primer at the start, -1 at the end, 0 if unknown.
_NUMBERS = ("species", "genome", "contig", "start", "end", "strand", "amplified", "mismatches")
PRODUCT = np.dtype([*((name, np.int64) for name in _NUMBERS), ("insert", object)])


class Amplified(IntEnum):
    NO = 0
    UNKNOWN = 1  # the record ends before one primer site or both
    WEAKLY = 2
    YES = 3


class Pcr(NamedTuple):
    products: np.ndarray  # PRODUCT records
    sites: list[I64]  # by chunk: rows of contig, the insert's boundary, and whether the site closes an insert


def amplify(references: References, pair: PrimerPair | None, kept_bases: int) -> Pcr:
    """The products have their inserts of up to `kept_bases`, on the first primer's strand.

    Any short record without both primer sites is among them; `has_insert_length` tells which of those count.
    """
    parts, all_sites = [], []
    for chunk in references:
        sites = _sites(chunk, pair) if pair else np.zeros((0, 6), np.int64)
        all_sites.append(sites[:, :3])
        contigs, boundaries, is_closing, sides, mismatches, is_weak = sites.T
        sizes = np.diff(boundaries)
        is_pair = (np.diff(contigs) == 0) & (np.diff(is_closing) == 1) & (np.diff(sides) != 0)
        at = np.flatnonzero(is_pair & (sizes >= INSERT_BASES.start) & (sizes < INSERT_BASES.stop))
        amplified = np.where(is_weak[at] | is_weak[at + 1], Amplified.WEAKLY, Amplified.YES)
        whole = contigs[at], boundaries[at], boundaries[at + 1], 1 - 2 * sides[at], amplified
        parts.append(_products(references, chunk, kept_bases, *whole, mismatches[at] + mismatches[at + 1]))

        (starts, strands), ends = np.zeros((2, chunk.contigs.size), np.int64), chunk.contigs.lengths.copy()
        starts[contigs[is_closing == 0]] = boundaries[is_closing == 0]
        ends[contigs[is_closing == 1]] = boundaries[is_closing == 1]
        strands[contigs] = np.where(sides == is_closing, 1, -1)
        is_open = (chunk.contigs.lengths <= MAX_RECORD_BASES) & (ends - starts >= INSERT_BASES.start)
        is_open[contigs[at]] = False
        at = np.flatnonzero(is_open)
        parts.append(
            _products(references, chunk, kept_bases, at, starts[at], ends[at], strands[at], Amplified.UNKNOWN, 0)
        )
    return Pcr(np.concatenate(parts), all_sites)


def marker_regions(references: References, pcrs: dict[PrimerPair, Pcr]) -> References:
    """What these primers may copy: short records, and an insert's length beside every site, paired or not.

    Of a mitogenome that is a fiftieth, so a sample's time hardly grows with the database.
    """
    if all(genome.bases <= MAX_RECORD_BASES for genome in references.database.genomes):
        return references
    reaches = [_longest_insert(pair, pcr.products) + FLANK_BASES for pair, pcr in pcrs.items()]
    chunks = []
    for number, chunk in enumerate(references):
        short = np.flatnonzero(chunk.contigs.lengths <= MAX_RECORD_BASES)
        regions = [np.column_stack([short, np.zeros_like(short), chunk.contigs.lengths[short]])]
        for pcr, reach in zip(pcrs.values(), reaches):
            contigs, boundaries, is_closing = pcr.sites[number].T
            starts = boundaries - np.where(is_closing, reach, FLANK_BASES)
            regions.append(np.column_stack([contigs, starts, starts + reach + FLANK_BASES]))
        chunks.append(chunk if len(short) == chunk.contigs.size else chunk.cut_to(np.concatenate(regions)))
    return References(references.database, chunks)


def _longest_insert(pair: PrimerPair, products: np.ndarray) -> int:
    """Not the longest product, which may lie between chance sites."""
    lengths = (products["end"] - products["start"])[products["amplified"] > Amplified.UNKNOWN]
    usual = int(LENGTH_FACTOR * np.median(lengths)) if len(lengths) else MAX_RECORD_BASES
    return max(usual, pair.insert_bases[1] if pair.insert_bases else 0)


def has_insert_length(products: np.ndarray, pair: PrimerPair | None, seen_bases: int | None = None) -> np.ndarray:
    """True for whole products, and for records about as long as those, as a preset's insert, or as `seen_bases`."""
    lengths, is_fitting = products["end"] - products["start"], products["amplified"] > Amplified.UNKNOWN
    whole = lengths[products["amplified"] == Amplified.YES]
    usual = [(size, size) for size in (seen_bases, len(whole) and np.median(whole)) if size]
    for low, high in usual + ([pair.insert_bases] if pair and pair.insert_bases else []):
        is_fitting |= (lengths >= low / LENGTH_FACTOR) & (lengths <= LENGTH_FACTOR * high)
    return is_fitting


def _products(
    references: References, chunk: Chunk, kept_bases: int, contigs: I64, *columns: np.ndarray | int
) -> np.ndarray:
    products, genomes = np.zeros(len(contigs), PRODUCT), chunk.genomes[contigs]
    species = references.database.species_of_genome[genomes]
    for name, column in zip(_NUMBERS, (species, genomes, chunk.numbers[contigs], *columns)):
        products[name] = column
    kept = np.flatnonzero(products["end"] - products["start"] <= kept_bases)
    inserts = chunk.stretches(contigs[kept], products["start"][kept], products["end"][kept])
    for at, insert, strand in zip(kept.tolist(), inserts, products["strand"][kept].tolist()):
        products["insert"][at] = reverse_complement(insert) if strand < 0 else insert
    return products


def _sites(chunk: Chunk, pair: PrimerPair) -> I64:
    """In order: contig, the insert's boundary, whether it closes one, side, mismatches, and whether it binds weakly."""
    texts = pair.first + pair.second
    patterns = [strand for text in texts for strand in (encoded(text), reverse_complement(encoded(text)))]
    found = [_places(chunk.contigs, pattern, mismatch_limit(texts[at // 2])) for at, pattern in enumerate(patterns)]
    numbers = np.repeat(np.arange(len(patterns)), list(map(len, found)))
    contigs, starts, wrong = np.concatenate(found).T
    lengths, is_closing = np.array(list(map(len, patterns)))[numbers], numbers % 2
    mismatches = np.bitwise_count(wrong).astype(np.int64)
    at_end = np.where(is_closing, wrong & 3, wrong >> lengths - 2)  # a closing pattern starts with the primer's 3' end
    is_weak = (mismatches * BASES_PER_HARMLESS_MISMATCH > lengths) | (at_end != 0)
    boundaries, sites = np.where(is_closing, starts, starts + lengths), numbers // 2 >= len(pair.first)
    rows = np.column_stack([contigs, boundaries, is_closing, sites, mismatches, is_weak])
    rows = rows[np.lexsort((numbers, mismatches, is_weak, is_closing, boundaries, contigs))]
    return rows[np.diff(rows[:, :3], axis=0, prepend=-1).any(axis=1)]  # the best primer at each place


def _places(contigs: Contigs, pattern: bytes, limit: int) -> I64:
    words, room = len(contigs.planes), _FIRST_ROOM
    bases, marks = np.frombuffer(bytearray(pattern), np.uint8), np.empty(words, np.int64)
    while True:
        sites = np.empty((room + 1, 3), np.int64)
        count = _find_sites(contigs, words, bases, len(bases), limit, marks, room, sites)
        if count <= room:
            return sites[:count].copy()
        room = count
