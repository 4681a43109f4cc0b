"""Shares of genome copies among the members, and the limits on the other species in the same unit."""

import math

from metashard.model.depth import Depth, Share, shares_of
from metashard.model.gc_bias import relative_yields
from metashard.model.groups import Group
from metashard.model.library import Library
from metashard.model.limits import Limits
from metashard.model.parameters import GC_MARGIN
from metashard.model.targets import is_shared

NOTABLE_BIAS = 0.01  # by which GC bias must move a share, to be named


class GenomeShares:
    def __init__(self, library: Library, groups: list[Group], limits: Limits) -> None:
        self._library, self._limits, self._unsure = library, limits, [group for group in groups if group.could_be]
        within = [group for group in groups if group.is_member and self._is_shared(group.taxid)]
        # Copies of an organelle or a marker do not compare with those of a genome.
        kinds = {library.kind(group.first.species) for group in within} or set(library.database.kinds)
        self.kind = next((kind for kind in ("genome", "organelle") if kind in kinds), "marker")
        counted = [
            group for group in within if (library.kind(group.first.species) == "genome") == (self.kind == "genome")
        ]
        self._total = math.fsum(group.amount.depth.value for group in counted)
        self.fragments = math.fsum(group.size for group in counted)

        depths, yields = [group.amount.depth for group in counted], relative_yields([group.first for group in counted])
        shares = shares_of(depths)
        unbiased = shares_of([Depth(one.value / rate**GC_MARGIN, one.variance) for one, rate in zip(depths, yields)])
        self.gc_shift = max((abs(one.value - other.value) for one, other in zip(shares, unbiased)), default=0)
        # An interval also reaches down by what may hide in its row, and up by what may hide in the others.
        hidden = [share.value * group.amount.hidden for group, share in zip(counted, shares)]
        everywhere, self.shares = math.fsum(hidden), {}
        for group, (value, low, high), other, down in zip(counted, shares, unbiased, hidden):
            high = max(max(high, other.high) / max(1 - everywhere + down, 1e-9), value * (1 + group.amount.lent))
            self.shares[group] = Share(value, max(min(low, other.low) - down, 0), min(high, 1))

    def _is_shared(self, taxid: int) -> bool:
        return is_shared(taxid, self._library.database.taxonomy, self._library.settings)

    def _depth(self, fragments: float, species: int) -> float:
        return fragments * self._library.fragment_bases / self._library.genome_bases(species)

    def detection_limit(self, species: int) -> float:
        return min(self._depth(self._limits.of(species).detection, species) / self._total, 1.0)

    def limits(self, species: int) -> tuple[float | None, float | None]:
        """The upper bound and the detection limit of a species without a row."""
        if not self._total:
            return 1.0, None
        if not self._is_shared(self._library.database.species[species]) or self._library.kind(species) != self.kind:
            return None, None
        limit = self._limits.of(species)
        own = self._depth(limit.bound, species)
        relatives = math.fsum(group.amount.depth.value for group in self._unsure if species in group.could_be)
        is_in_total = limit.sister and limit.sister.is_counted  # it hides in a member
        total = self._total + relatives + (0 if is_in_total else own)
        return min((relatives + own) / total, 1.0), self.detection_limit(species)
