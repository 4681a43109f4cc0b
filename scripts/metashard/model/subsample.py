"""The fragments that the model is fitted to: all of a rare species', and a bounded draw of an abundant one's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64, I32, I64, U8
from metashard.index.database import OpenDatabase
from metashard.model.kernels.bundles import COUNTS, LONG_BASES, MIN_COMPARED, Drawn
from metashard.model.kernels.draw import count_best, draw
from metashard.model.merged import MergedHits, PerThread, starts_of

MAX_FRAGMENTS = 500_000  # in all, unless that leaves a species under MIN_OF_SPECIES
MIN_OF_SPECIES, MAX_OF_SPECIES = 500, 100_000
_ENRICHED = 20  # reads of an organelle for each of the genome, for the organelle to stand for the species
_COUNTED_BLOCKS = 40
IMPUTED = -2  # as a position
_MATCH_TYPES = np.int32, np.uint8, np.int64, np.uint8, np.uint8, np.int64
_OF_FRAGMENTS = "weights", "compared", "bases", "spans", "reads", "read_bases"
_OF_MATCHES = "species", "mismatches", "places", "is_tied", "is_cut", "anchors"

Mask = NDArray[np.bool_]

_count_best = kernel(count_best)
_draw = kernel(draw)


@dataclass(frozen=True)
class Subsample:
    usable_bases: int  # of all the sample's fragments that are long enough to compare, whether they match or not
    are_long: bool
    measured: I32  # for each species: the genome that depth and breadth are measured on
    # For each fragment
    weights: F64  # the fragments that it stands for
    compared: I32
    bases: I32
    spans: I32
    reads: I64  # its read's number
    read_bases: I32
    match_counts: U8
    # For each match: a fragment's best place in one species. A fragment's come together, best first
    species: I32
    mismatches: U8
    places: I64
    is_tied: U8
    is_cut: U8
    anchors: I64  # on the measured genome; -1: not there

    @cached_property
    def fragment_of(self) -> I32:
        return np.repeat(np.arange(len(self.weights), dtype=np.int32), self.match_counts)

    @cached_property
    def match_starts(self) -> I64:
        return starts_of(self.match_counts)

    @cached_property
    def least_mismatches(self) -> U8:
        return self.mismatches[self.match_starts[:-1]]

    @cached_property
    def counted_bases(self) -> I32:
        """For each fragment: the bases that its mismatch counts refer to."""
        return np.full_like(self.compared, LONG_BASES) if self.are_long else self.compared

    @cached_property
    def is_first_copy(self) -> Mask:
        """For each fragment. Duplicates share their place and span, on either strand."""
        keys = (self.places[self.match_starts[:-1]] >> 1) * 0x2545F4914F6CDD1D + self.spans
        is_first = np.zeros(len(keys), bool)
        is_first[np.unique(keys, return_index=True)[1]] = True
        return is_first

    @cached_property
    def matches_by_species(self) -> dict[int, I64]:
        numbers = self.species.astype(np.uint16) if len(self.measured) <= 1 << 16 else self.species  # a radix sort
        order, counts = np.argsort(numbers, kind="stable"), np.bincount(self.species)
        starts = starts_of(counts)
        return {at: order[starts[at] : starts[at + 1]] for at in np.flatnonzero(counts).tolist()}

    def without(self, is_dropped: Mask) -> "Subsample":
        """Without these matches, and without the fragments that have no other."""
        if not is_dropped.any():
            return self
        counts = np.bincount(self.fragment_of[~is_dropped], minlength=len(self.weights)).astype(np.uint8)
        of_fragments = {name: getattr(self, name)[counts > 0] for name in _OF_FRAGMENTS}
        of_matches = {name: getattr(self, name)[~is_dropped] for name in _OF_MATCHES}
        return replace(self, match_counts=counts[counts > 0], **of_fragments, **of_matches)

    def with_imputed(self, species: int, fragments: I64, mismatches: np.ndarray) -> "Subsample":
        """A further match for each of these fragments. It repeats the place of their best real one."""
        added: tuple[Any, ...] = species, mismatches, self.places[self.match_starts[fragments]], 0, 0, IMPUTED
        keys = self.fragment_of.astype(np.int64) * COUNTS + self.mismatches
        before = np.searchsorted(keys, fragments * COUNTS + mismatches, "right")
        of_matches: dict[str, Any] = {
            name: np.insert(getattr(self, name), before, values) for name, values in zip(_OF_MATCHES, added)
        }
        counts = self.match_counts.copy()
        counts[fragments] += 1
        return replace(self, match_counts=counts, **of_matches)

    def best_two(self, matches: I64) -> tuple[I64, I64]:
        """Of these ascending matches: each fragment's best, and its second best."""
        is_best = np.diff(self.fragment_of[matches], prepend=-1) > 0
        others = matches[~is_best]
        return matches[is_best], others[np.diff(self.fragment_of[others], prepend=-1) > 0]

    def matches_of(self, fragments: np.ndarray) -> I64:
        counts = self.match_counts[fragments].astype(np.int64)
        return np.repeat(self.match_starts[fragments] - starts_of(counts)[:-1], counts) + np.arange(counts.sum())


def draw_subsample(hits: MergedHits, database: OpenDatabase) -> Subsample:
    by_species, by_genome = _count(hits, database)
    levels, measured = _levels(by_species), _measured_genomes(by_genome, database)
    sums = PerThread(lambda: np.zeros(len(levels) + 1, np.int64))  # fragments by species, and then the usable bases

    def drawn(block: int) -> list[np.ndarray]:
        fragments, starts = hits.fragments(block)
        of_fragments = [np.empty(fragments.size, dtype) for dtype in (np.int32, np.int32, np.uint8, np.int32)]
        of_matches = [np.empty(len(fragments.rows) // 2, dtype) for dtype in _MATCH_TYPES]
        room = Drawn._make([*of_fragments, *of_matches])
        kept = _draw(fragments, database.species_of_genome, measured, levels, sums.mine, room)
        numbers = room[0][:kept]
        strata, counts, spans = (array[:kept].copy() for array in of_fragments[1:])
        bases = fragments.bases[: fragments.size]
        sums.mine[-1] += bases.sum(where=bases >= MIN_COMPARED)
        reads = numbers if starts is None else np.searchsorted(starts, numbers, "right") - 1
        read_bases = bases if starts is None else np.add.reduceat(bases, starts[:-1], dtype=np.int32)
        sizes = fragments.compared[numbers], bases[numbers], spans, reads + np.int64(block << 32), read_bases[reads]
        return [strata, *sizes, counts, *(array[: counts.sum()].copy() for array in of_matches)]

    none = [np.empty(0, dtype) for dtype in (*[np.int32] * 4, np.int64, np.int32, np.uint8, *_MATCH_TYPES)]
    strata, *arrays = map(np.concatenate, zip(none, *hits.each(drawn)))
    totals = np.sum(sums.all, axis=0)
    weights = totals[strata] / np.bincount(strata)[strata]
    return Subsample(int(totals[-1]), hits.has_long_reads, measured, weights, *arrays)


def _count(hits: MergedHits, database: OpenDatabase) -> tuple[I64, I64]:
    """Estimated from some of the blocks."""
    sums = PerThread(lambda: (np.zeros(len(database.species), np.int64), np.zeros(len(database.genomes), np.int64)))
    step = hits.blocks // _COUNTED_BLOCKS + 1
    for _ in hits.each(lambda at: _count_best(hits.fragments(at)[0], database.species_of_genome, *sums.mine), step):
        pass
    by_species, by_genome = zip(*sums.all)
    return step * np.sum(by_species, axis=0), np.sum(by_genome, axis=0)


def _levels(by_species: I64) -> U8:
    most = MAX_OF_SPECIES
    while most >= 2 * MIN_OF_SPECIES and np.minimum(by_species, most).sum() > MAX_FRAGMENTS:
        most //= 2
    return np.frexp(np.maximum(by_species - 1, 0) // most)[1].astype(np.uint8)


def _measured_genomes(by_genome: I64, database: OpenDatabase) -> I32:
    """Every read is compared with the main assembly, so that one serves unless more reads match another."""
    measured = np.array(database.main_genomes, np.int32)
    mains = measured[database.species_of_genome]
    for genome in sorted(np.flatnonzero(by_genome > 1.02 * by_genome[mains] + 10).tolist(), key=by_genome.__getitem__):
        is_enriched = database.kinds[genome] == "organelle" and by_genome[genome] > _ENRICHED * by_genome[mains[genome]]
        if is_enriched or database.kinds[genome] == database.kinds[mains[genome]]:
            measured[database.species_of_genome[genome]] = genome
    return measured
