"""A set of fragments with a nearest reference, its anchor."""

from dataclasses import dataclass

from metashard.bits.layout import F64
from metashard.model.counting import evenly_spread
from metashard.model.evidence import Evidence
from metashard.model.matches import Matches
from metashard.model.subsample import Mask


@dataclass
class Source:
    matches: Matches  # of its anchor
    chances: F64  # for each of those
    evidence: Evidence
    is_stranger: bool  # no fit showed it to be a member
    told_from: int = -1  # a species that private sequence has told it from

    @property
    def specific(self) -> Mask:
        """The fragments that speak for it, and must be spread over its genome."""
        if self.told_from >= 0:  # no single fragment need be surely its own, so they are drawn by their chances
            return self.matches.is_evidence & (evenly_spread(len(self.chances)) < self.chances)
        return self.matches.is_evidence & (self.chances >= self.evidence.least_chance)
