"""The references that lie nearest to each variant."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from metashard.amplicon.kernels import scanning
from metashard.amplicon.kernels.edits import front_size
from metashard.amplicon.kernels.scanning import (
    CONTIG,
    COVERED,
    DIAGONAL,
    DIFFERENCES,
    DIRECTORY_BITS,
    FIRST_EDIT,
    KEPT_EDITS,
    LOCUS_COLUMNS,
    QUERY,
    SCORE,
    SEED_BASES,
    SEED_SHIFT,
    SEED_STEP,
    Chains,
    Seeds,
)
from metashard.amplicon.references import Chunk, References
from metashard.amplicon.sequences import Sequences, packed, reverse_complement
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64

HOMOLOGOUS_SEEDS = 3  # in one chain, that chance does not give in a small reference
NEAR_DIFFERENCES = 3  # every locus whose seeds allow so few is aligned
MAX_FAR_LOCI = 200  # of the others, for each variant: those with most seeds
_FIRST_ROOM = 1 << 16
_GENOME, _NUMBER = LOCUS_COLUMNS, LOCUS_COLUMNS + 1  # further columns: the contig's genome, and its number there

_find_loci = kernel(scanning.find_loci)
_align_loci = kernel(scanning.align_loci)


class Match(NamedTuple):
    """The best place of a variant in one species."""

    cost: int  # the sure differences, and one for every 40 bases that a partial record lacks
    differences: int
    covered: int  # bases of the variant
    species: int
    genome: int
    contig: int
    position: int
    is_reverse: bool
    edits: tuple[int, ...]  # of the variant on the reference's strand; empty beyond KEPT_EDITS
    unsure: int = 0  # of the differences

    @property
    def sure_differences(self) -> int:
        return self.differences - self.unsure

    @property
    def identity(self) -> float:
        return 1 - self.differences / self.covered


@dataclass
class Matches:
    of_variant: list[list[Match]]  # best first
    homologous: set[int]  # the species with a stretch like any variant, however far


def search(variants: list[bytes], references: References) -> Matches:
    if not variants:
        return Matches([], set())
    queries = packed(strand for variant in variants for strand in (variant, reverse_complement(variant)))
    lengths, seeds = np.diff(queries.starts), _seeds(queries)
    chains = Chains(*np.zeros((4, len(lengths)), np.int64))
    found, homologous = [], set()
    for chunk in references:
        loci, longest = _loci(chunk, seeds, lengths, chains)
        loci = np.column_stack([loci, chunk.genomes[loci[:, CONTIG]], chunk.numbers[loci[:, CONTIG]]])
        loci = _promising(loci, chains.best, lengths)
        loci[:, :LOCUS_COLUMNS] = _aligned(chunk, queries, loci[:, :LOCUS_COLUMNS].copy())
        found.append(loci)
        homologous.update(references.database.species_of_genome[chunk.genomes[longest >= HOMOLOGOUS_SEEDS]].tolist())
    loci = _promising(np.concatenate(found), chains.best, lengths)  # by the last bests, so that no order matters
    is_covered = 100 * loci[:, COVERED] >= scanning.MIN_COVERED_PERCENT * lengths[loci[:, QUERY]]
    loci = loci[(loci[:, DIFFERENCES] >= 0) & is_covered]
    return Matches(_best_by_species(loci, lengths, references), homologous)


def _seeds(queries: Sequences) -> Seeds:
    starts = queries.starts.tolist()
    positions = [np.arange(0, end - start - SEED_BASES + 1, SEED_STEP) for start, end in pairwise(starts)]
    owners, offsets = np.repeat(np.arange(len(positions)), list(map(len, positions))), np.concatenate(positions)
    bases = sliding_window_view(np.log2(queries.bases).astype(np.int64), SEED_BASES)[queries.starts[owners] + offsets]
    entries = np.sort(bases @ 4 ** np.arange(SEED_BASES)[::-1] << SEED_SHIFT | owners << 16 | offsets)
    sizes = np.bincount(
        (entries >> SEED_SHIFT + 2 * SEED_BASES - DIRECTORY_BITS) + 1, minlength=(1 << DIRECTORY_BITS) + 1
    )
    return Seeds(sizes.cumsum(dtype=np.int32), entries)


def _loci(chunk: Chunk, seeds: Seeds, lengths: I64, chains: Chains) -> tuple[I64, I64]:
    longest, room = np.empty(chunk.contigs.size, np.int64), _FIRST_ROOM
    while True:
        loci = np.empty((room + 1, LOCUS_COLUMNS), np.int64)
        count = _find_loci(chunk.contigs, seeds, lengths, chains, longest, room, loci)
        chains.best[:] = np.repeat(chains.best.reshape(-1, 2).max(axis=1), 2)  # of either strand
        if count <= room:
            return loci[:count], longest
        room = count


def _promising(loci: I64, best: I64, lengths: I64) -> I64:
    lowest = np.array(list(map(scanning.lowest_score.py_func, best.tolist(), lengths.tolist())))
    loci = loci[loci[:, SCORE] >= lowest[loci[:, QUERY]]]
    is_near = loci[:, SCORE] * SEED_STEP >= lengths[loci[:, QUERY]] - (1 + NEAR_DIFFERENCES) * SEED_BASES
    far = loci[~is_near]
    lots = far[:, _GENOME] * 2654435761 % (1 << 32)  # ties are not to favour one end of the taxonomy
    far = far[np.lexsort((far[:, DIAGONAL], far[:, _NUMBER], lots, -far[:, SCORE], far[:, QUERY]))]
    ranks = np.arange(len(far)) - np.searchsorted(far[:, QUERY], far[:, QUERY])
    return np.concatenate([loci[is_near], far[ranks < MAX_FAR_LOCI]])


def _aligned(chunk: Chunk, queries: Sequences, loci: I64) -> I64:
    lengths = np.diff(queries.starts)
    longest = int(lengths.max())
    slack = 2 * scanning.band_of.py_func(longest)
    window, front = np.empty(longest + slack, np.uint8), np.empty(front_size(longest // 4, slack), np.int32)
    _align_loci(chunk.contigs, queries, len(loci), loci, window, front, np.empty(KEPT_EDITS, np.int32))
    return loci


def _best_by_species(loci: I64, lengths: I64, references: References) -> list[list[Match]]:
    costs = loci[:, DIFFERENCES] + (lengths[loci[:, QUERY]] - loci[:, COVERED] + 30) // 40
    variants, species = loci[:, QUERY] // 2, references.database.species_of_genome[loci[:, _GENOME]]
    order = np.lexsort((*loci.T[[QUERY, DIAGONAL, _NUMBER, _GENOME]], -loci[:, COVERED], costs, variants))
    order = order[np.sort(np.unique(variants[order] << 32 | species[order], return_index=True)[1])]
    matches: list[list[Match]] = [[] for _ in lengths[::2]]
    for cost, own_species, locus in zip(costs[order].tolist(), species[order].tolist(), loci[order].tolist()):
        differences, (variant, strand) = locus[DIFFERENCES], divmod(locus[QUERY], 2)
        edits = tuple(locus[FIRST_EDIT : FIRST_EDIT + differences]) if differences <= KEPT_EDITS else ()
        place = locus[_GENOME], locus[_NUMBER], locus[DIAGONAL], bool(strand)
        matches[variant].append(Match(cost, differences, locus[COVERED], own_species, *place, edits))
    return matches
