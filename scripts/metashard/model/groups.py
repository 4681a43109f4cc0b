"""The first pass: which species are in question at all, and in what order."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import I64
from metashard.index.database import OpenDatabase
from metashard.model.kernels import tally
from metashard.model.kernels.bundles import Groups
from metashard.model.merged import MergedHits, PerThread

MIN_UNITS = 3
MAX_GROUPS = 4000
MIN_BINS, MAX_BINS = 1 << 10, 1 << 17
TWIN_SHARE = 0.01  # a twin fits all but this share of a species' reads equally well

_tally_ties = kernel(tally.tally_ties)


@dataclass(frozen=True)
class Ties:
    sets: Counter[tuple[int, ...]]  # units by the species that fit them best
    by_genome: I64  # units on which a genome stands for one of those species


@dataclass(frozen=True)
class Group:
    species: tuple[int, ...]  # the leader, then its twins
    units: int  # that it fits best and no earlier group does
    genome: int  # that depth and breadth are measured on


def count_ties(hits: MergedHits, database: OpenDatabase) -> Ties:
    genomes, species = len(database.genomes), len(database.species)
    sums = PerThread(lambda: (np.zeros(species, np.int64), np.zeros(genomes, np.int64)))

    def tally(block: int) -> list[int]:
        units, _ = hits.units(block)
        bits = units.size.bit_length() + 1
        cells, ties = np.zeros(2 << bits, np.int64), np.empty(len(units.rows) + 2, np.int64)
        return ties[: _tally_ties(units, database.species_of_genome, *sums.mine, cells, bits, ties)].tolist()

    sets: Counter[tuple[int, ...]] = Counter()
    for words in hits.each(tally):
        at = 0
        while at < len(words):
            end = at + 2 + words[at + 1]
            sets[tuple(words[at + 2 : end])] += words[at]
            at = end
    alone, by_genome = zip(*sums.all)
    sets.update({(number,): units for number, units in enumerate(np.sum(alone, axis=0).tolist()) if units})
    return Ties(sets, np.sum(by_genome, axis=0))


def form_groups(ties: Ties, database: OpenDatabase, min_units: int) -> tuple[list[Group], dict[int, int]]:
    """Cover the units greedily with species. Also returns the units that are left to each other species."""
    sets_of = defaultdict(list)
    left: Counter[int] = Counter()
    for members, units in ties.sets.items():
        for species in members:
            sets_of[species].append(members)
            left[species] += units
    queue = [(-units, species) for species, units in left.items()]
    heapq.heapify(queue)
    groups: list[Group] = []
    covered, grouped = set(), set()
    while queue and len(groups) < MAX_GROUPS:
        stated, leader = heapq.heappop(queue)
        units = left[leader]
        if leader in grouped or units < min_units:
            continue
        if units < -stated:
            heapq.heappush(queue, (-units, leader))
            continue
        shared: Counter[int] = Counter()
        for members in sets_of[leader]:
            if members not in covered:
                shared.update(dict.fromkeys(members, ties.sets[members]))
        allowed = min(max(2, TWIN_SHARE * units), units / 4)
        twins = sorted(other for other, both in shared.items() if other != leader and units - both <= allowed)
        for species in (leader, *twins):
            grouped.add(species)
            for members in sets_of[species]:
                if members not in covered:
                    covered.add(members)
                    left.subtract(dict.fromkeys(members, ties.sets[members]))
        groups.append(Group((leader, *twins), units, _measured_genome(leader, ties, database)))
    return groups, {species: units for species, units in left.items() if units > 0}


def _measured_genome(species: int, ties: Ties, database: OpenDatabase) -> int:
    """Every read is compared with the main assembly, so that one serves unless it lacks most of what was read."""
    main = database.main_genomes[species]
    best = max(database.genomes_of_species[species], key=lambda genome: ties.by_genome[genome])
    return main if 2 * ties.by_genome[main] >= ties.by_genome[best] else best


def bundle(groups: list[Group], database: OpenDatabase) -> tuple[Groups, list[I64]]:
    """The groups as kernels take them, and each one's single-copy words by bin."""
    of_genome = np.full(len(database.genomes), -1, np.int32)
    shifts, flags, territories = [], [], []
    for number, group in enumerate(groups):
        for species in group.species:
            of_genome[database.genomes_of_species[species]] = number
        words = database.genomes[group.genome].words
        wanted = min(max(4 * group.units, MIN_BINS), MAX_BINS)
        word_shift = ((words - 1) // wanted).bit_length()
        bins = ((words - 1) >> word_shift) + 1
        single_copy = np.unpackbits(database.single_copy(group.genome), count=bins << word_shift, bitorder="little")
        shifts.append(word_shift + 6)
        flags.append(np.packbits(single_copy, bitorder="little"))
        territories.append(single_copy.reshape(bins, -1).sum(axis=1, dtype=np.int64))
    bundled = Groups(
        len(groups),
        of_genome,
        np.array([group.genome for group in groups], np.int32),
        np.array(shifts, np.int32),
        starts_of(list(map(len, territories))),
        starts_of(list(map(len, flags))),
        np.concatenate([*flags, np.zeros(1, np.uint8)]),
    )
    return bundled, territories


def starts_of(sizes: list[int] | I64) -> I64:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
