"""One species' matches in the subsample."""

import math
from functools import cached_property

import numpy as np

from metashard.bits.layout import F64, I64, PIECE_BASES
from metashard.model import parameters
from metashard.model.counting import is_within, overlaps
from metashard.model.evenness import MAX_BINS, MIN_BIN_WORDS, Breadth, in_piles, measure_breadth
from metashard.model.library import Library
from metashard.model.subsample import IMPUTED, Mask

_BESIDE_A_GAP = 128  # bases; within two words of a gap no base is callable
_COMPARED_FRAGMENTS = 20_000


class Matches:
    """Its arrays have a value for each match."""

    def __init__(self, library: Library, species: int) -> None:
        subsample = library.subsample
        self.library, self.species, self.clade = library, species, library.clade(species)
        self.callable_bases, self.numbers = library.callable_bases(species), subsample.matches_by_species[species]
        self.fragments = subsample.fragment_of[self.numbers]
        self.weights, self.bases = subsample.weights[self.fragments], subsample.counted_bases[self.fragments]
        self.mismatches = subsample.mismatches[self.numbers].astype(np.int64)
        self.positions, self.is_callable = subsample.anchors[self.numbers], library.is_callable[self.numbers]
        self.is_first_copy = subsample.is_first_copy[self.fragments]
        self.is_imputed = self.positions == IMPUTED
        self.is_piled = np.zeros(len(self.numbers), bool)
        tolerance = library.errors.excused - library.errors.deducted  # long reads may have more errors than it seems
        self.limit = self.clade.max_divergence + tolerance  # the fits look for a member so far
        self.member_limit = library.max_divergence(species) + tolerance  # a name goes so far
        self.is_near = self.mismatches <= (parameters.BORDER * self.limit + library.errors.deducted) * self.bases + 1
        # The others are of a species that fits them clearly better, and would pass for a stranger here.
        self.fits_well = self.mismatches - subsample.least_mismatches[self.fragments] < parameters.CLEAR_LEAD
        # A chimera has all its differences at one end. An organism's lie all along its reads.
        self._is_whole = self._holds_its_read() if subsample.are_long else subsample.is_cut[self.numbers] == 0
        self.is_evidence = self.is_callable & self._is_whole

    def _holds_its_read(self) -> Mask:
        """A long read that matches in a small part only has mobile DNA there, and is of another species."""
        subsample, sketch = self.library.subsample, self.library.database.sketch
        _, of_read = np.unique(subsample.reads[self.fragments], return_inverse=True)
        matched = np.bincount(of_read, subsample.compared[self.fragments] * self.fits_well)[of_read]
        features = PIECE_BASES * sketch.sketch_size / sketch.window_length
        unspoilt = features * (1 - self.library.errors.total - self.limit / 2) ** sketch.kmer_length
        expected = -math.expm1(-unspoilt) * self.library.least_outside_gaps * subsample.read_bases[self.fragments]
        # Of an abundant species only some fragments are drawn, so their reads are not whole.
        return (2 * matched >= expected) | (self.weights > 1)

    def set_piles_aside(self, counted: Mask) -> None:
        """A contaminated scaffold must neither hide a true trace nor vouch for another source's fragments."""
        self.is_piled = self.piles(counted, parameters.EVIDENCE_PILES)
        self.is_evidence = self.is_evidence & ~self.is_piled

    @property
    def is_comparable(self) -> Mask:
        """With a sister's match. Those that only a gap nearby keeps from being callable count too."""
        if self.library.subsample.are_long or not self.library.has_many_gaps(self.species):
            return self.is_evidence
        return self.is_evidence | self.is_imputed | (self._is_beside_a_gap & self._is_whole & ~self.is_piled)

    @cached_property
    def _is_beside_a_gap(self) -> Mask:
        library = self.library
        gaps = library.database.gaps(int(library.subsample.measured[self.species]))
        starts, ends = self.positions - _BESIDE_A_GAP, self.positions + int(library.spans[-1]) + _BESIDE_A_GAP
        return (self.positions >= 0) & overlaps(gaps, starts, ends)

    @cached_property
    def is_organelle(self) -> Mask:
        """On an organelle of a species whose nuclear genome is measured."""
        places = self.library.subsample.places[self.numbers]
        return is_within(self.library.organelle_places(self.species), places) & ~self.is_imputed

    def beside_others(self, chosen: Mask) -> tuple[I64, np.ndarray, I64]:
        """For each match that some of these fragments have with any species: theirs here, that species, and its gap."""
        subsample, some = self.library.subsample, np.flatnonzero(chosen)
        some = some[:: len(some) // _COMPARED_FRAGMENTS + 1]
        numbers, some = (
            subsample.matches_of(self.fragments[some]),
            np.repeat(some, subsample.match_counts[self.fragments[some]]),
        )
        return some, subsample.species[numbers], subsample.mismatches[numbers] - self.mismatches[some]

    def total(self, chosen: Mask | F64) -> float:
        return float((self.weights * chosen).sum())

    def mean(self, values: np.ndarray, chosen: Mask | F64) -> float:
        return self.total(values * chosen) / max(self.total(chosen), 1e-9)

    def distinct(self, chosen: Mask) -> I64:
        """Duplicates count once, and so does a long read."""
        subsample, numbers = self.library.subsample, np.flatnonzero(chosen & self.is_first_copy)
        if subsample.are_long and not self.library.is_assembled:
            reads = subsample.reads[self.fragments[numbers]]
            order = np.argsort(reads, kind="stable")
            _, firsts, counts = np.unique(reads[order], return_index=True, return_counts=True)
            return numbers[order[firsts + np.arange(len(firsts)) % counts]]  # reads may start alike
        return numbers

    def draws(self, chosen: Mask) -> int:
        return len(self.distinct(chosen))

    def weight(self, chosen: Mask) -> float:
        """How many of these fragments make one draw."""
        return max(self.total(chosen) / max(self.draws(chosen), 1), 1.0)

    def piles(self, counted: Mask, factor: float) -> Mask:
        piled, on = np.zeros(len(counted), bool), self.is_callable
        if self.library.settings.min_breadth and counted.any():
            piled[on] = in_piles(self.callable_bases, self.positions[on], (counted & self.is_first_copy)[on], factor)
        return piled

    def breadth(self, chosen: Mask, telling_share: float = 1, bins: int = MAX_BINS) -> Breadth:
        library, positions = self.library, self.positions[self.distinct(chosen & self.is_callable)]
        # A contig's own fragments are no measure of how many come together: one alone would pass as evenly spread.
        draws = len(positions) / (library.hits.fragments_per_read if library.is_assembled else 1)
        # A bin must be wide enough to hold a fragment, and a locus that tells the source from the others.
        words = (
            max(MIN_BIN_WORDS, library.fragment_bases / 32 * library.subsample.are_long) / max(telling_share, 0.1) ** 2
        )
        return measure_breadth(self.callable_bases, positions, draws, max(words, self.callable_bases.words / bins))
