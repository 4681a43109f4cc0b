"""Finds a sample's sources: first those that lie near a reference, then strangers in what those leave."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from metashard.model import parameters
from metashard.model.anchors import NO_MATCH, Anchors
from metashard.model.counting import sum_by
from metashard.model.distances import Distances
from metashard.model.distant import free_chances
from metashard.model.evidence import Evidence, weigh_evidence
from metashard.model.fitting import Fit
from metashard.model.kernels.claims import Claims
from metashard.model.library import Library
from metashard.model.matches import Matches
from metashard.model.pair_tables import beside_sisters
from metashard.model.private_sequence import divide_by_private_depth
from metashard.model.source import Source
from metashard.model.strangers import find_strangers
from metashard.model.subsample import Mask

_CLOSENESS = np.append(1 / (1 + np.arange(NO_MATCH)) ** 2, 0)  # by mismatch count


class Sources:
    def __init__(self, library: Library) -> None:
        self.library, self._anchors = library, Anchors(library)
        self.fits: list[Fit] = []
        self.dropped: dict[int, Evidence] = {}  # by species: for a source of its own that the others explain
        self._evidence: dict[int, Evidence] = {}  # by anchor
        for species in self._in_turn():
            self._try(Matches(library, species))
        self._drop_the_explained()
        told_from = self._divide_by_private_depth()
        strangers, self.merged = find_strangers(self._anchors)  # by anchor: a stranger that its source may hold
        self.found: list[Source] = []
        for species, matches in self._anchors.matches.items():
            chances = self._anchors.of(matches)
            evidence = replace(self._evidence[species], size=matches.total(chances))
            self.found.append(Source(matches, chances, evidence, False, told_from.get(species, -1)))
        self.found += strangers

    def _in_turn(self) -> Iterator[int]:
        """Greedily, by how much closer a species is to the fragments than the anchors are."""
        subsample, anchors = self.library.subsample, self._anchors

        def gain(species: int) -> float:
            matches = subsample.matches_by_species[species]
            fragments = subsample.fragment_of[matches]
            closer = _CLOSENESS[subsample.mismatches[matches]] - _CLOSENESS[anchors.mismatches[fragments]]
            if not self.library.is_worth_a_try(species, (closer > 0).sum()):
                return 0
            return float((subsample.weights[fragments] * np.maximum(closer, 0)).sum())

        # (less the gain, species, the number of anchors when the gain was reckoned)
        queue = [(-math.inf, species, -1) for species in subsample.matches_by_species]
        while queue and queue[0][0]:
            _, species, found = heapq.heappop(queue)
            if found == len(anchors.matches):
                yield species
            else:  # gains only fall, so only the best needs to be brought up to date
                heapq.heappush(queue, (-gain(species), species, len(anchors.matches)))

    def _try(self, matches: Matches) -> None:
        """Fit a source of this species beside the others, and keep it if it passes the test."""
        anchors, claims = self._anchors, self._anchors.claims(matches)
        is_leading = matches.mismatches < anchors.mismatches[matches.fragments]
        matches.set_piles_aside(is_leading)
        is_sister = self._are_sisters(matches, claims, is_leading)
        free = free_chances(anchors, matches, claims.only(~is_sister[claims.anchors]))
        is_promising = (free >= 0.5) & matches.is_near & matches.fits_well
        draws = matches.draws(is_promising & is_leading & matches.is_evidence)
        if not self.library.is_worth_a_try(matches.species, draws):
            return

        sisters = [anchors.matches[at] for at in np.flatnonzero(is_sister).tolist()]
        # Beside the reference of a close species that is no anchor, a member shows better beneath a stranger.
        closest = None if sisters else _closest_other(matches, is_promising)
        beside = sisters if closest is None else [Matches(self.library, closest)]
        available = free * matches.fits_well
        if beside:
            chances, of_stranger = available * beside_sisters(anchors, matches, beside, free, self.fits)
        else:
            chances = available * Distances(matches, available, self.fits).near_chances()
        evidence = weigh_evidence(matches, chances, claims, anchors.sizes, parameters.STRANGER_EXCHANGE)
        if evidence.is_significant:
            anchors.add(matches, chances, claims, of_stranger if len(sisters) == 1 else 0)
        else:
            self.dropped[matches.species] = evidence

    def _are_sisters(self, matches: Matches, claims: Claims, is_leading: Mask) -> Mask:
        """For each species: whether it is an anchor with many fragments that fit this one nearly as well."""
        sizes = self._anchors.sizes
        held = matches.weights[claims.on] * claims.chances
        confused = sum_by(claims.anchors, held * (claims.leads > -parameters.CLEAR_LEAD), len(sizes))
        contested = parameters.MIN_CONTESTED * matches.total(is_leading & matches.is_near)
        return confused > np.maximum(parameters.MIN_CONFUSED * sizes, contested)

    def _drop_the_explained(self) -> None:
        """A later source may have taken what spoke for an earlier one."""
        anchors, count = self._anchors, -1
        while count != len(anchors.matches):
            count = len(anchors.matches)
            for matches in list(anchors.matches.values()):
                chances, claims = anchors.of(matches), anchors.claims(matches)
                evidence = weigh_evidence(matches, chances, claims, anchors.sizes, parameters.STRANGER_EXCHANGE)
                self._note(matches.species, evidence)
                if not evidence.is_significant:
                    anchors.remove(matches)

    def _divide_by_private_depth(self) -> dict[int, int]:
        """Between an anchor and a close species of another size. Returns each one's partner."""
        anchors, library, partners = self._anchors, self.library, dict[int, int]()
        for anchor in list(anchors.matches.values()):
            if anchor.species in partners or anchor.clade.has_strains or library.kind(anchor.species) != "genome":
                continue
            other = _closest_other(anchor, anchors.of(anchor) >= 0.5)
            if other is None or other in partners or library.kind(other) != "genome":
                continue
            smaller, larger = sorted((anchor.species, other), key=library.genome_bases)
            if library.genome_bases(smaller) > (1 - parameters.MIN_PRIVATE_SHARE) * library.genome_bases(larger):
                continue
            pair = [anchors.matches.get(species) or Matches(library, species) for species in (larger, smaller)]
            portions = divide_by_private_depth(anchors, *pair)
            if not portions:
                continue
            partners |= {larger: smaller, smaller: larger}
            for matches in pair:
                anchors.release(matches)
            for matches, chances, evidence in portions:
                self._note(matches.species, evidence)
                if evidence.is_significant:
                    anchors.add(matches, chances, anchors.claims(matches), 0)
        return partners

    def _note(self, species: int, evidence: Evidence) -> None:
        noted = self._evidence if evidence.is_significant else self.dropped
        noted[species] = evidence


def _closest_other(matches: Matches, chosen: Mask) -> int | None:
    """The species that fits these fragments nearly as well, if there is one. A better fit counts twice."""
    own, species, gaps = matches.beside_others(chosen)
    confused = sum_by(species, (gaps < parameters.CLEAR_LEAD) + 1.0 * (gaps < 0), matches.species + 1)
    confused[matches.species] = 0
    is_close = confused.max() > parameters.MIN_CONTESTED * len(np.unique(own))
    return int(confused.argmax()) if is_close else None
