"""The references that lie nearest to each variant."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metashard.amplicon.comparing import edits_of
from metashard.amplicon.kernels import scanning
from metashard.amplicon.kernels.edits import front_size
from metashard.amplicon.kernels.errors import TRANSITION
from metashard.amplicon.kernels.scanning import (
    CONTIG,
    COVERED,
    DIAGONAL,
    DIFFERENCES,
    DIRECTORY_BITS,
    FIT_COLUMNS,
    LOCUS_COLUMNS,
    QUERY,
    SCORE,
    SEED_SHIFT,
    UNSURE_DIFFERENCES,
    Chains,
    Fits,
    Seeds,
)
from metashard.amplicon.parameters import (
    BASES_PER_COST,
    FAR_LOCI_OF_SPECIES,
    MIN_COVERED_PERCENT,
    MIN_QUARTER_SEEDS,
    MIN_RATE,
    MIN_SEEDS,
    RIVAL_SLOTS,
    SEED_BASES,
    SEED_HITS_PER_BASE,
    SEED_MARGIN,
    SEED_STEP,
)
from metashard.amplicon.references import Chunk, References
from metashard.amplicon.sequences import ANY, Sequences, packed, reverse_complement
from metashard.bits.compiled import kernel
from metashard.bits.layout import F64, I32, I64

_FIRST_ROOM = 1 << 22
# Further columns of a locus
_CHUNK, _GENOME, _NUMBER, _SPECIES, _OFFSET = range(LOCUS_COLUMNS, LOCUS_COLUMNS + 5)

_find_loci = kernel(scanning.find_loci)
_align_loci = kernel(scanning.align_loci)


class Match(NamedTuple):
    """The best place of a variant in one species."""

    cost: int  # the sure differences, and more for what a partial record lacks
    differences: int
    unsure: int  # of the differences: those that the reads cannot establish, as in a long run of one base
    covered: int  # bases of the variant
    species: int
    genome: int
    contig: int
    position: int
    is_reverse: bool
    straying: float  # the share of the variant's reads that errors may bring nearer to this record

    @property
    def sure_differences(self) -> int:
        return self.differences - self.unsure

    @property
    def identity(self) -> float:
        return 1 - self.differences / self.covered


@dataclass
class Matches:
    of_variant: list[list[Match]]  # best first: the species that are nearly as near as the best, and at least two
    homologous: set[int]  # the species with a stretch like any variant, however far


def search(variants: list[bytes], rates: F64, neighbourhood: int, references: References) -> Matches:
    """`rates` (variants, CLASSES) are those of their reads' errors."""
    if not variants:
        return Matches([], set())
    queries = packed(strand for variant in variants for strand in (variant, reverse_complement(variant)))
    seeds, species_of = _seeds(queries, references), references.database.species_of_genome
    rivals, lowest = np.zeros((len(variants), RIVAL_SLOTS), np.int64), np.zeros(len(variants), np.int64)
    diagonals, counts, opened = np.zeros((3, 2 * len(variants)), np.int64)
    chains = Chains(diagonals, counts, opened, rivals, lowest)
    found, homologous = [], set()
    for number, chunk in enumerate(references):
        species = species_of[chunk.genomes]
        loci, longest = _loci(chunk, species, seeds, chains)
        loci = loci[loci[:, SCORE] >= lowest[loci[:, QUERY] // 2]]
        more = (column[loci[:, CONTIG]] for column in (chunk.genomes, chunk.numbers, species, chunk.offsets))
        found.append(np.column_stack([loci, np.full(len(loci), number), *more]).astype(np.int32))
        homologous.update(species[longest > MIN_SEEDS].tolist())
    # By the last scores, so that no order matters.
    found = [loci[loci[:, SCORE] >= lowest[loci[:, QUERY] // 2]] for loci in found]
    loci = _promising(np.concatenate(found), rivals.max(axis=1), np.diff(seeds.before[seeds.starts]))
    counts, straying = _aligned(references, queries, loci, rates, neighbourhood)
    return Matches(_best_by_species(loci, counts, straying, np.diff(queries.starts)), homologous)


def search_products(variant: bytes, rates: F64, products: np.ndarray) -> list[Match]:
    """For a variant that is too short for seeds: it is compared with each whole insert."""
    inserts, best = packed(products["insert"]), dict[int, Match]()
    for is_turned, strand in enumerate((variant, reverse_complement(variant))):
        sizes, _ = edits_of(strand, inserts, np.arange(len(products)), len(variant) // 4)
        for size, product in zip(sizes[sizes >= 0].tolist(), products[sizes >= 0]):
            species, genome, contig, start = (int(product[name]) for name in ("species", "genome", "contig", "start"))
            is_reverse, straying = is_turned != (product["strand"] < 0), float(rates[TRANSITION]) ** (size // 2 + 1)
            match = Match(size, size, 0, len(variant), species, genome, contig, start, bool(is_reverse), straying)
            best[species] = min(match, best.get(species, match))
    return sorted(best.values())


def _seeds(queries: Sequences, references: References) -> Seeds:
    """Each quarter of a variant gives its rarest seeds: common ones say little, and cost most."""
    starts, lengths = queries.starts[:-1], np.diff(queries.starts)[::2]
    variants = np.repeat(np.arange(len(lengths)), np.maximum((lengths - SEED_BASES) // SEED_STEP + 1, 0))
    offsets = SEED_STEP * _ranks(variants)
    places = np.array([offsets, lengths[variants] - SEED_BASES - offsets])  # on either strand
    owners = 2 * variants + np.arange(2)[:, None]
    bases = np.append(np.log2(queries.bases & ANY).astype(np.uint8), np.zeros(SEED_BASES, np.uint8))
    words = sliding_window_view(bases, SEED_BASES)[starts[owners] + places] @ 4 ** np.arange(SEED_BASES)[::-1]
    hits = references.seed_counts[words].sum(axis=0, dtype=np.int64)
    quarters = 4 * variants + 4 * offsets // (lengths[variants] - SEED_BASES + 1)
    order = np.argsort(quarters << 20 | hits, kind="stable")
    order = order[hits[order] > 0]
    ranks, spent = _ranks(quarters[order]), hits[order].cumsum()
    spent -= (spent - hits[order])[np.arange(len(order)) - ranks]
    kept = order[(ranks < MIN_QUARTER_SEEDS) | (4 * spent <= SEED_HITS_PER_BASE * lengths[variants[order]])]
    entries = np.sort((words << SEED_SHIFT | owners << 16 | places)[:, kept], axis=None)
    buckets = entries >> SEED_SHIFT + 2 * SEED_BASES - DIRECTORY_BITS
    directory = np.bincount(buckets + 1, minlength=(1 << DIRECTORY_BITS) + 1).cumsum(dtype=np.int32)
    before = np.bincount((starts[owners] + places + 1)[:, kept].ravel(), minlength=len(queries.bases) + 1)
    return Seeds(directory, entries, queries.starts, before.cumsum(dtype=np.int32))


def _ranks(groups: I64) -> I64:
    """The place of each in its run of equal values."""
    places = np.arange(len(groups))
    return places - np.maximum.accumulate(np.where(np.diff(groups, prepend=-1) != 0, places, 0))


def _loci(chunk: Chunk, species: np.ndarray, seeds: Seeds, chains: Chains) -> tuple[I64, I64]:
    longest, room = np.empty(chunk.contigs.size, np.int64), _FIRST_ROOM
    while True:
        loci = np.empty((room + 1, LOCUS_COLUMNS), np.int64)
        count = _find_loci(chunk.contigs, species, seeds, chains, longest, room, loci)
        if count <= room:
            return loci[:count], longest
        room = count


def _promising(loci: I32, best: I64, seeds: I64) -> I64:
    """All that may be as near as the best, and some of each of the next species."""
    variants, scores = loci[:, QUERY].astype(np.int64) // 2, loci[:, SCORE]
    is_near = scores >= np.maximum(best - SEED_MARGIN, seeds[::2] // 2)[variants]
    far = np.flatnonzero(~is_near)
    lots = (
        loci[far, _GENOME].astype(np.int64) * 2654435761 % (1 << 24)
    )  # ties are not to favour one end of the taxonomy
    far = far[np.argsort(variants[far] << 40 | (0xFFFF - scores[far].astype(np.int64)) << 24 | lots, kind="stable")]
    pairs = variants[far] << 32 | loci[far, _SPECIES]
    order = np.argsort(pairs, kind="stable")
    far = far[np.sort(order[_ranks(pairs[order]) < FAR_LOCI_OF_SPECIES])]
    is_near[far[_ranks(variants[far]) < RIVAL_SLOTS * FAR_LOCI_OF_SPECIES]] = True
    return loci[is_near].astype(np.int64)


def _aligned(references: References, queries: Sequences, loci: I64, rates: F64, neighbourhood: int) -> tuple[I64, F64]:
    longest = int(np.diff(queries.starts).max())
    slack = 2 * scanning.band_of(longest)
    room = np.empty(longest + slack, np.uint8), *np.empty((2, front_size(longest // 4, slack)), np.int32)
    counts, straying = np.zeros((len(loci), FIT_COLUMNS), np.int64), np.zeros(len(loci))
    chunks = loci[:, _CHUNK].copy()
    for number, chunk in enumerate(references):
        own = slice(*np.searchsorted(chunks, [number, number + 1]))
        fits = Fits(rates, neighbourhood, counts[own], straying[own], *room)
        _align_loci(chunk.contigs, queries, len(loci[own]), loci[own, :LOCUS_COLUMNS].copy(), fits)
    return counts, straying


def _best_by_species(loci: I64, counts: I64, straying: F64, lengths: I64) -> list[list[Match]]:
    variants, lacking = loci[:, QUERY] // 2, lengths[loci[:, QUERY]] - counts[:, COVERED]
    costs = (
        counts[:, DIFFERENCES] - counts[:, UNSURE_DIFFERENCES] + (lacking + 3 * BASES_PER_COST // 4) // BASES_PER_COST
    )
    is_covered = 100 * counts[:, COVERED] >= MIN_COVERED_PERCENT * lengths[loci[:, QUERY]]
    order = np.flatnonzero((counts[:, DIFFERENCES] >= 0) & is_covered)
    merits = (variants << 39 | costs << 26 | counts[:, DIFFERENCES] << 13 | lacking)[order]
    order = order[np.lexsort((loci[order, _GENOME], merits))]
    order = order[np.sort(np.unique((variants << 32 | loci[:, _SPECIES])[order], return_index=True)[1])]
    ranks = _ranks(variants[order])
    best = order[np.arange(len(order)) - ranks]
    order = order[
        (costs[order[np.maximum(np.arange(len(order)) - 1, 0)]] == costs[best])  # with the next after the best
        | (ranks == 0)
        | (straying[order] >= MIN_RATE**2)  # every species has such a bound
        | (costs[order] <= costs[best] + 1 + counts[best, DIFFERENCES] // 2)
    ]
    positions = loci[:, _OFFSET] + loci[:, DIAGONAL]
    columns = costs, *counts.T, *loci.T[[_SPECIES, _GENOME, _NUMBER]], positions, loci[:, QUERY] % 2 == 1, straying
    matches: list[list[Match]] = [[] for _ in lengths[::2]]
    for variant, match in zip(variants[order].tolist(), map(Match, *(column[order].tolist() for column in columns))):
        matches[variant].append(match)
    return matches
