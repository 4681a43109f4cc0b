"""A species in question: its matches in the subsample, beside the species that were found before it."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from metashard.bits.layout import F64, I32, I64
from metashard.model import parameters
from metashard.model.callable_bases import CallableBases
from metashard.model.distances import Distances, Histogram
from metashard.model.evenness import MIN_BIN_WORDS, Breadth, in_piles, measure_breadth
from metashard.model.kernels.bundles import COUNTS
from metashard.model.library import Library
from metashard.model.pairs import PairFit
from metashard.model.subsample import Mask

NO_MATCH = 255  # as a mismatch count
EVIDENCE_PILES = 3  # a spot so many times deeper than the others is no evidence


@dataclass(frozen=True)
class FittedPair:
    earlier: int  # a group's number
    lengths: tuple[int, int]  # of the fragments that it holds for
    shrink: float  # of the mismatches that both references have
    fit: PairFit


@dataclass
class Group:
    """A species that was found with those that the reads cannot tell from it, or one that stands for a relative."""

    species: list[int]
    candidate: "Candidate"
    is_member: bool
    size: float  # fragments
    distances: Distances
    pairs: list[FittedPair]
    depth: float  # roughly
    relative: Distances | None = None
    # For each of the candidate's matches: the chance that it is this group's, and that no earlier member made it.
    chances: F64 = field(default_factory=lambda: np.zeros(0))
    strays: F64 = field(default_factory=lambda: np.zeros(0))


@dataclass
class Ownership:
    """For each fragment of the subsample: the group that fits it best so far."""

    group: I32  # -1: none
    mismatches: I32
    is_usable: Mask  # not on that group's repeats or contig ends
    share: F64  # the chance that it is that group's and no other's
    groups: list[Group] = field(default_factory=list)

    @classmethod
    def empty(cls, size: int) -> "Ownership":
        return cls(np.full(size, -1, np.int32), np.full(size, NO_MATCH, np.int32), np.ones(size, bool), np.zeros(size))

    def copy(self) -> "Ownership":
        return Ownership(
            self.group.copy(), self.mismatches.copy(), self.is_usable.copy(), self.share.copy(), [*self.groups]
        )


class Candidate:
    """Its arrays have a value for each of its matches."""

    def __init__(self, species: int, library: Library, ownership: Ownership) -> None:
        subsample = library.subsample
        self.species, self.library, self.clade = species, library, library.clade(species)
        self.matches = subsample.matches_by_species[species]
        self.fragments = subsample.fragment_of[self.matches]
        self.weights = subsample.weights[self.fragments]
        self.mismatches = subsample.mismatches[self.matches].astype(np.int32)
        self.rivals, self.rival_mismatches = ownership.group[self.fragments], ownership.mismatches[self.fragments]
        self._suits_rival = ownership.is_usable[self.fragments]
        self.leads = self.mismatches < self.rival_mismatches
        # Few of a member's fragments lie beyond this, even at max_divergence.
        most = (self.clade.max_divergence + library.errors.excused) * subsample.counted_bases[self.fragments]
        self.is_near = self.mismatches <= most + np.sqrt(most) + 1

    @cached_property
    def callable_bases(self) -> CallableBases:
        return self.library.callable_bases(self.species)

    @property
    def positions(self) -> I64:
        return self.library.subsample.anchors[self.matches]

    @cached_property
    def is_callable(self) -> Mask:
        return self.callable_bases.holds(self.positions)

    @cached_property
    def is_piled(self) -> Mask:
        """A contaminated scaffold must neither hide a true trace nor vouch for cross-mapping."""
        return self.piles(self.leads & self.is_near, EVIDENCE_PILES)

    @cached_property
    def is_evidence(self) -> Mask:
        return self.is_callable & self._suits_rival & ~self.is_piled

    @property
    def fragments_needed(self) -> float:
        """A whole mitochondrion or virus is only a few fragments, so contigs need no more than half of their genome."""
        needed = self.library.settings.min_fragments
        return (
            min(needed, 32 * self.callable_bases.words / self.library.fragment_bases)
            if self.library.is_assembled
            else needed
        )

    def piles(self, counted: Mask, factor: float) -> Mask:
        piled, on = np.zeros(len(self.matches), bool), self.is_callable
        if self.library.settings.min_breadth:
            counted = counted & self.library.subsample.is_first_copy[self.fragments]
            piled[on] = in_piles(self.callable_bases, self.positions[on], counted[on], factor)
        return piled

    def total(self, chosen: Mask | F64) -> float:
        return float((self.weights * chosen).sum())

    def weight(self, chosen: Mask) -> float:
        """How many of these fragments make one independent draw."""
        distinct = max(len(self._distinct(chosen)), 1)
        thinning = self.total(self.weights * chosen) / max(self.total(chosen), 1)
        return max(thinning * min(chosen.sum() / distinct, self.library.copies * self._per_read(chosen)), 1)

    def distinct(self, chances: Mask | F64) -> float:
        """Duplicates count once, and so does a long read."""
        chosen = self._distinct(chances > 0.01)
        return float((self.weights[chosen] * chances[chosen]).sum())

    def reads(self, chances: Mask | F64) -> float:
        if not self.library.subsample.are_long:
            return self.total(chances)
        chosen = np.flatnonzero(chances >= 0.5)
        _, firsts = np.unique(self.library.subsample.reads[self.fragments[chosen]], return_index=True)
        return float(self.weights[chosen[firsts]].sum())

    def neighbours(self, chosen: Mask) -> float:
        """The mean number of others that overlap one of these fragments by half."""
        positions, reach = np.sort(self.positions[self._distinct(chosen)]), int(np.median(self.library.spans)) // 2
        following = np.searchsorted(positions, positions + reach, "right") - np.arange(1, len(positions) + 1)
        return 2 * float(following.sum()) / max(len(positions), 1)

    def breadth(self, chosen: Mask, telling_share: float = 1) -> Breadth:
        positions = self.positions[self._distinct(chosen & self.is_callable)]
        # A contig's own fragments are no measure of how many come together: one alone would pass as evenly spread.
        draws = len(positions) / (self.library.hits.fragments_per_read if self.library.is_assembled else 1)
        # A bin must be wide enough to hold a fragment, and a locus that tells the species from its sister.
        words = max(MIN_BIN_WORDS, self.library.fragment_bases / 32 * self.library.subsample.are_long)
        return measure_breadth(self.callable_bases, positions, draws, words / max(telling_share, 0.05))

    def histogram(self, chances: Mask | F64, depth: float = 0) -> Histogram:
        errors, weights = self.library.errors, self.weights * chances
        bases = float((weights * self.library.subsample.counted_bases[self.fragments]).sum() / max(weights.sum(), 1e-9))
        bases = bases or self.library.hits.scale
        size = min(int(self.library.hits.worst * bases) + 1, COUNTS)
        counts = np.bincount(np.minimum(self.mismatches, size - 1), weights, size)
        weight = self.weight(chances > 0.01) * same_locus(depth or self.depth(chances))
        limit = (self.clade.max_divergence + errors.excused) * bases
        steady = parameters.STEADY_ERRORS if self.library.subsample.are_long else 1
        matching = self.library.matching(bases)[:size]
        return Histogram(
            counts,
            weight,
            bases,
            errors.deducted * bases,
            steady * errors.deducted * bases,
            limit,
            self.clade,
            matching,
        )

    def by_count(self, values: F64) -> F64:
        return values[np.minimum(self.mismatches, len(values) - 1)]

    def depth(self, chances: Mask | F64) -> float:
        return self.total(chances) * self.library.fragment_bases / (64 * max(self.callable_bases.words, 1))

    def cross_mapping(self, groups: list[Group]) -> F64:
        """At most: the chance that a fragment like this one lacks its place in its own group's assembly."""
        rates = [
            group.candidate.clade.missing + parameters.MISSING_PER_DISTANCE * divergence(group.distances)
            for group in groups
        ]
        return np.array([*rates, 0.0])[self.rivals] * self.is_evidence

    def _distinct(self, chosen: Mask) -> I64:
        subsample = self.library.subsample
        numbers = np.flatnonzero(chosen & subsample.is_first_copy[self.fragments])
        if subsample.are_long and not self.library.is_assembled:
            _, firsts, counts = np.unique(
                subsample.reads[self.fragments[numbers]], return_index=True, return_counts=True
            )
            return numbers[firsts + np.arange(len(firsts)) % counts]  # not always the first, as reads may start alike
        return numbers

    def _per_read(self, chosen: Mask) -> float:
        return float(chosen.sum()) if self.library.subsample.are_long else 2


def same_locus(depth: float) -> float:
    """Fragments that overlap repeat one genealogy."""
    return min(1 + depth / 2, parameters.MAX_SAME_LOCUS)


def divergence(distances: Distances) -> float:
    """Of the member, or else of the relative: differences a base, net of errors."""
    mean = distances.member_mean if distances.member.any() else distances.relative_mean
    return max(mean - distances.histogram.errors, 0) / distances.histogram.bases
