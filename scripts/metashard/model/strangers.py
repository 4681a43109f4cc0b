"""The sources in what the near ones leave: those that lie further from every reference."""

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.anchors import NO_MATCH, Anchors
from metashard.model.counting import sum_by
from metashard.model.distant import chance_not_stray, strays_expected
from metashard.model.evidence import Evidence, weigh_evidence
from metashard.model.matches import Matches
from metashard.model.source import Source
from metashard.model.subsample import Mask


def find_strangers(anchors: Anchors) -> tuple[list[Source], dict[int, Evidence]]:
    """Tries what is left at each species, the largest part first. If that fails the test, it goes to a near source.

    Also returns, by anchor, a far part that went there, as it may be a stranger all the same.
    """
    library, strangers, merged = anchors.library, [], dict[int, Evidence]()
    of_strangers = np.zeros(len(anchors.claimed))
    is_crowded_out = _crowded_out(anchors)
    for species in _by_what_is_left(anchors):
        is_anchor = species in anchors.matches
        matches = anchors.matches[species] if is_anchor else Matches(library, species)
        claims = anchors.claims(matches)
        of_near, of_far = anchors.claimed[matches.fragments], of_strangers[matches.fragments]
        left = (1 - of_near - of_far).clip(0) * ~is_crowded_out[matches.fragments]
        if not is_anchor:
            matches.set_piles_aside(left >= 0.5)
        # A fragment that no other anchor fits may have strayed here from what an assembly lacks.
        lead = anchors.mismatches[matches.fragments] - matches.mismatches
        is_lone = lead >= (0 if is_anchor else parameters.CLEAR_LEAD)
        strays = strays_expected(anchors, matches, claims) + parameters.STRANGER_STRAYS * of_far
        left *= np.where(is_lone, chance_not_stray(matches, left * is_lone, strays), 1)

        evidence = weigh_evidence(matches, left, claims, anchors.sizes, parameters.SISTER_EXCHANGE)
        is_far = evidence.distance > matches.limit / parameters.BORDER
        if evidence.is_significant and (is_far or not of_near[left >= 0.5].any()):
            of_strangers[matches.fragments] += left
            strangers.append(Source(matches, left, evidence, is_stranger=True))
        elif not (is_far and is_anchor and evidence.size > anchors.sizes[species]):  # too much for its odd stretches
            taker = anchors.hand_over(matches, left * _share_of_near(matches, of_near, of_far), claims)
            if is_far and taker is not None:
                merged.setdefault(taker, evidence)
    return strangers, merged


def _crowded_out(anchors: Anchors) -> Mask:
    """The fragments of conserved genes, whose anchor may have lost its place to the many species that fit as well."""
    subsample = anchors.library.subsample
    is_full = subsample.match_counts >= anchors.library.settings.kept_candidates - 1  # a species may take two places
    is_conserved = subsample.least_mismatches < parameters.CLEAR_LEAD
    return is_full & is_conserved & (anchors.mismatches == NO_MATCH) & bool(anchors.matches)


def _by_what_is_left(anchors: Anchors) -> list[int]:
    """The species that enough unclaimed fragments fit best."""
    library, subsample = anchors.library, anchors.library.subsample
    left = (1 - anchors.claimed) * subsample.weights
    is_best = subsample.mismatches == subsample.least_mismatches[subsample.fragment_of]
    sizes = sum_by(subsample.species, is_best * left[subsample.fragment_of], len(anchors.sizes))
    in_order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= 1)].tolist()
    return [at for at in in_order if at in anchors.matches or library.is_worth_a_try(at, sizes[at])]


def _share_of_near(matches: Matches, of_near: F64, of_far: F64) -> F64:
    """For each match: the near sources' part of the claimed fragments with as many mismatches."""
    near, far = (sum_by(matches.mismatches, matches.weights * chances) for chances in (of_near, of_far))
    return (1 - far / (near + far + 1e-9))[matches.mismatches]
