"""Finds a sample's sources: first those that lie near a reference, then strangers in what those leave."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.anchors import NO_MATCH, Anchors
from metashard.model.counting import evenly_spread, sum_by
from metashard.model.distances import Distances
from metashard.model.distant import chance_not_stray, free_chances, strays_expected
from metashard.model.evidence import Evidence, weigh_evidence
from metashard.model.fitting import Fit
from metashard.model.library import Library
from metashard.model.matches import Matches
from metashard.model.pair_tables import beside_sisters
from metashard.model.parameters import CLEAR_LEAD
from metashard.model.private_sequence import divide_by_private_depth
from metashard.model.subsample import Mask

_CLOSENESS = np.append(1 / (1 + np.arange(NO_MATCH)) ** 2, 0)  # by mismatch count


@dataclass
class Source:
    matches: Matches  # of its anchor
    chances: F64  # for each of those
    evidence: Evidence
    is_stranger: bool
    told_from: int = -1  # a species that private sequence has told it from

    @property
    def specific(self) -> Mask:
        """The fragments that speak for it, and must be spread over its genome."""
        if self.told_from >= 0:  # no single fragment need be surely its own, so they are drawn by their chances
            return self.matches.is_evidence & (evenly_spread(len(self.chances)) < self.chances)
        return self.matches.is_evidence & (self.chances >= self.evidence.least_chance)


class Sources:
    def __init__(self, library: Library) -> None:
        self.library, self._anchors = library, Anchors(library)
        self.fits: list[Fit] = []
        self.dropped: dict[int, Evidence] = {}  # by species: for a source of its own that the others explain
        self.merged: dict[int, Evidence] = {}  # by anchor: for a stranger that its source may hold
        self._evidence: dict[int, Evidence] = {}
        for species in self._in_turn():
            self._try(Matches(library, species))
        anchors = self._anchors.matches.values()
        while sum(map(self._drop_if_explained, list(anchors))):  # a later source may have taken what spoke for one
            pass
        told_from = self._divide_by_private_depth()
        strangers, self.found = self._strangers(), []
        for matches in anchors:
            chances = self._anchors.of(matches)
            evidence = replace(self._evidence[matches.species], size=matches.total(chances))
            self.found.append(Source(matches, chances, evidence, False, told_from.get(matches.species, -1)))
        self.found += strangers

    def _in_turn(self) -> Iterator[int]:
        """Greedily, by how much closer a species is to the fragments than the anchors are."""
        subsample, anchors = self.library.subsample, self._anchors

        def gain(species: int) -> float:
            matches = subsample.matches_by_species[species]
            fragments = subsample.fragment_of[matches]
            closer = _CLOSENESS[subsample.mismatches[matches]] - _CLOSENESS[anchors.mismatches[fragments]]
            is_worth_a_try = 2 * (closer > 0).sum() >= self.library.fragments_needed(species)
            return float((subsample.weights[fragments] * np.maximum(closer, 0)).sum()) * is_worth_a_try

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
        leads = matches.mismatches < anchors.mismatches[matches.fragments]
        matches.set_piles_aside(leads)
        held = matches.weights[claims.on] * claims.chances
        confused = sum_by(claims.anchors, held * (claims.leads > -CLEAR_LEAD), len(anchors.sizes))
        contested = parameters.MIN_CONTESTED * matches.total(leads & matches.is_near)
        is_sister = confused > np.maximum(parameters.MIN_CONFUSED * anchors.sizes, contested)
        free = free_chances(anchors, matches, claims.only(~is_sister[claims.anchors]))
        promising = (free >= 0.5) & matches.is_near & matches.fits_well
        if 2 * len(matches.distinct(promising & leads & matches.is_evidence)) < self.library.fragments_needed(
            matches.species
        ):
            return
        sisters = [anchors.matches[at] for at in np.flatnonzero(is_sister).tolist()]
        # Beside the reference of a close species that is no anchor, a member shows better beneath a stranger.
        closest = None if sisters else _closest_other(matches, promising)
        beside = sisters if closest is None else [Matches(self.library, closest)]
        if beside:
            chances, of_stranger = free * matches.fits_well * beside_sisters(anchors, matches, beside, free, self.fits)
        else:
            chances = free * matches.fits_well * Distances(matches, free * matches.fits_well, self.fits).near_chances()
        evidence = weigh_evidence(matches, chances, claims, anchors.sizes, parameters.STRANGER_EXCHANGE)
        if evidence.is_significant:
            anchors.add(matches, chances, claims, of_stranger if len(sisters) == 1 else 0)
        else:
            self.dropped[matches.species] = evidence

    def _drop_if_explained(self, matches: Matches) -> bool:
        anchors, exchange = self._anchors, parameters.STRANGER_EXCHANGE
        evidence = weigh_evidence(matches, anchors.of(matches), anchors.claims(matches), anchors.sizes, exchange)
        (self._evidence if evidence.is_significant else self.dropped)[matches.species] = evidence
        if not evidence.is_significant:
            anchors.remove(matches)
        return not evidence.is_significant

    def _divide_by_private_depth(self) -> dict[int, int]:
        """Between an anchor and a close species of another size. Returns each one's partner."""
        anchors, library, partners = self._anchors, self.library, dict[int, int]()
        for anchor in list(anchors.matches.values()):
            if anchor.species in partners or anchor.clade.has_strains:
                continue
            other = _closest_other(anchor, anchors.of(anchor) >= 0.5)
            if other is None or other in partners or {library.kind(other), library.kind(anchor.species)} != {"genome"}:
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
                (self._evidence if evidence.is_significant else self.dropped)[matches.species] = evidence
                if evidence.is_significant:
                    anchors.add(matches, chances, anchors.claims(matches), 0)
        return partners

    def _strangers(self) -> list[Source]:
        """What is left at each species, the largest part first. If it fails the test, it goes to a near source."""
        anchors, subsample, strangers = self._anchors, self.library.subsample, []
        left = (1 - anchors.claimed) * subsample.weights
        is_best = subsample.mismatches == subsample.least_mismatches[subsample.fragment_of]
        sizes = sum_by(subsample.species, is_best * left[subsample.fragment_of], len(anchors.sizes))
        of_strangers = np.zeros(len(left))
        for species in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= 1)].tolist():
            if species not in anchors.matches and 2 * sizes[species] < self.library.fragments_needed(species):
                continue
            matches = anchors.matches.get(species) or Matches(self.library, species)
            claims, far = anchors.claims(matches), of_strangers[matches.fragments]
            near, is_anchor = anchors.claimed[matches.fragments], species in anchors.matches
            left = (1 - near - far).clip(0)
            if not is_anchor:
                matches.set_piles_aside(left >= 0.5)
            is_lone = anchors.mismatches[matches.fragments] >= matches.mismatches + CLEAR_LEAD * (not is_anchor)
            most = strays_expected(anchors, matches, claims) + parameters.STRANGER_STRAYS * far
            left *= np.where(is_lone, chance_not_stray(matches, left * is_lone, most), 1)
            evidence = weigh_evidence(matches, left, claims, anchors.sizes, parameters.SISTER_EXCHANGE)
            is_far = evidence.distance > matches.limit / parameters.BORDER
            if evidence.is_significant and (is_far or not near[left >= 0.5].any()):
                of_strangers[matches.fragments] += left
                strangers.append(Source(matches, left, evidence, True))
                continue
            if is_far and is_anchor and evidence.size > anchors.sizes[species]:  # too much to be its odd stretches
                continue
            by_near, by_far = (sum_by(matches.mismatches, matches.weights * some) for some in (near, far))
            heir = anchors.hand_over(
                matches, left * (1 - by_far / (by_near + by_far + 1e-9))[matches.mismatches], claims
            )
            if is_far and heir is not None:
                self.merged.setdefault(heir, evidence)
        return strangers


def _closest_other(matches: Matches, chosen: Mask) -> int | None:
    """The species that fits these fragments nearly as well, if there is one."""
    own, species, gaps = matches.beside_others(chosen)
    confused = sum_by(species, (gaps < CLEAR_LEAD) + 1.0 * (gaps < 0), matches.species + 1)
    confused[matches.species] = 0
    is_close = confused.max() > parameters.MIN_CONTESTED * len(np.unique(own))
    return int(confused.argmax()) if is_close else None
