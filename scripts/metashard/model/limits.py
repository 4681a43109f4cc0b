"""For any species: the most of it that the sample may hold, and the least that would have been found."""

import math
from typing import NamedTuple

import numpy as np

from metashard.model.counting import Count, mean_reaching
from metashard.model.decisions import Decisions
from metashard.model.kernels.bundles import LENGTH_STEP, LENGTHS
from metashard.model.library import Library
from metashard.model.parameters import LIMIT_MARGIN

SCREEN_CONFIDENCE = 0.99  # which leaves most of the 5 % of misses to the model


class Limit(NamedTuple):
    """As depths."""

    estimate: float
    upper_bound: float
    detection: float


class Limits:
    def __init__(self, library: Library, decisions: Decisions) -> None:
        self._library, self._decisions = library, decisions
        self.least_fragments = LIMIT_MARGIN * mean_reaching(library.settings.min_fragments) * library.copies
        if library.subsample.are_long and not library.is_assembled:
            reads = len(np.unique(library.subsample.reads))
            self.least_fragments *= len(library.subsample.reads) / max(reads, 1)

    def of(self, species: int) -> Limit:
        judgement = self._decisions.judgements.get(species)
        count = judgement.count if judgement else Count(0, weight=self._library.copies)
        bound, needed = count.upper_bound(), max(count.needed(), self.least_fragments)
        if screen := self._library.hits.screen:  # a species that it left out was not queried
            bound = max(bound, screen.fragments_needed(0.975, species))
            needed = max(needed, screen.fragments_needed(SCREEN_CONFIDENCE, species))
        per_fragment = self._depth_per_fragment(species)
        return Limit(*(per_fragment * fragments for fragments in (count.excess / count.efficiency, bound, needed)))

    def typical_fragments(self) -> float:
        """That a species needs if it has no sister in the sample."""
        screen = self._library.hits.screen
        return max(self.least_fragments, screen.fragments_needed(SCREEN_CONFIDENCE) if screen else 0)

    def of_clade(self, species: list[int]) -> Limit:
        """What each species' fragments amount to, and the uncertainty of the worst."""
        limits = list(map(self.of, species))
        estimate = math.fsum(limit.estimate for limit in limits)
        margin = max(limit.upper_bound - limit.estimate for limit in limits)
        return Limit(estimate, estimate + margin, max(limit.detection for limit in limits))

    def _depth_per_fragment(self, species: int) -> float:
        """Of one that lies on callable bases, as long as those of this sample."""
        library = self._library
        words = self._decisions.judgements[species].callable_words if species in self._decisions.judgements else 0
        words = words or int(
            np.bitwise_count(library.database.single_copy(int(library.subsample.measured[species]))).sum()
        )
        mismatches = round((library.clade(species).diversity + library.errors.deducted) * library.hits.scale)
        chances = library.seed_chances[min(library.hits.scale // LENGTH_STEP, LENGTHS - 1)]
        return library.fragment_bases / chances[min(mismatches, len(chances) - 1)].item() / (64 * max(words, 1))
