"""The sources that are in the sample so far, and the chance that each fragment is of each."""

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64
from metashard.model.counting import sum_by
from metashard.model.kernels.claims import Claims, list_claims
from metashard.model.library import Library
from metashard.model.matches import Matches

NO_MATCH = 255  # as a mismatch count

_list_claims = kernel(list_claims)


class Anchors:
    """A source's anchor is the species whose reference it is measured on. A fragment's chances sum to 1 at most."""

    def __init__(self, library: Library) -> None:
        self.library, subsample = library, library.subsample
        self.matches: dict[int, Matches] = {}  # of each anchor
        self.sizes = np.zeros(len(subsample.measured))  # the fragments of each species' source, when it was found
        self.chances = np.zeros(len(subsample.species))  # for each match: that it is of that species' source
        self.claimed = np.zeros(len(subsample.weights))  # for each fragment: that it is of any source
        self.mismatches = np.full(len(subsample.weights), NO_MATCH, np.int16)  # against the anchor that fits best

    def of(self, matches: Matches) -> F64:
        return self.chances[matches.numbers]

    def claims(self, matches: Matches) -> Claims:
        """Those of the other anchors."""
        subsample = self.library.subsample
        room = int(subsample.match_counts[matches.fragments].sum()) - len(matches.numbers)
        claims = Claims._make([*np.empty((4, room), np.int64), np.empty(room)])
        of_subsample = subsample.match_starts, subsample.species, subsample.mismatches, self.chances
        count = _list_claims(len(matches.numbers), matches.numbers, matches.fragments, *of_subsample, claims)
        return claims.only(slice(count))

    def add(self, matches: Matches, chances: F64, claims: Claims, unclaimed: F64 | float) -> None:
        """It takes what is free first, and then from the others, who also give up what must stay `unclaimed`.

        They keep a little of every fragment, in case this source is removed.
        """
        chances, claimed = chances.clip(1e-12, 1 - 1e-9), self.claimed[matches.fragments]
        left = np.minimum(claimed, (1 - chances - unclaimed).clip(1e-9))
        self.chances[claims.numbers] *= (left / claimed.clip(1e-300))[claims.on]
        self.chances[matches.numbers], self.claimed[matches.fragments] = chances, left + chances
        self.matches[matches.species], self.sizes[matches.species] = matches, matches.total(chances)
        self.mismatches[matches.fragments] = np.minimum(self.mismatches[matches.fragments], matches.mismatches)

    def release(self, matches: Matches) -> None:
        """The species is no anchor any more, and what it held is unclaimed."""
        claims = self.claims(matches)
        self.matches.pop(matches.species, None)
        self.chances[matches.numbers], self.sizes[matches.species] = 0, 0
        self.claimed[matches.fragments] = sum_by(claims.on, claims.chances, len(matches.numbers))

    def remove(self, matches: Matches) -> None:
        """Its fragments go to the other sources that may have made them, or to none."""
        chances = self.of(matches)
        self.release(matches)
        self.hand_over(matches, chances, self.claims(matches))

    def hand_over(self, matches: Matches, chances: F64, claims: Claims) -> int | None:
        """Give unclaimed fragments to the source that holds most of these matches, where its anchor matches too."""
        held = sum_by(claims.anchors, claims.chances * matches.weights[claims.on], len(self.sizes))
        held[matches.species] = matches.total(self.of(matches))
        if not held.any():
            return None
        taker = int(held.argmax())
        numbers, on = matches.numbers, np.arange(len(chances))
        if taker != matches.species:
            numbers, on = claims.numbers[claims.anchors == taker], claims.on[claims.anchors == taker]
        self.chances[numbers] += chances[on]
        self.claimed[matches.fragments[on]] += chances[on]
        return taker
