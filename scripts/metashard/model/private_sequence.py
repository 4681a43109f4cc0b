"""Tells two close species apart by sequence that only one has, such as the D genome of bread wheat.

The depth on that sequence is the larger genome's alone. The depth on the rest is that of both.
"""

from typing import NamedTuple

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.anchors import NO_MATCH, Anchors
from metashard.model.counting import most_behind, significance, sum_by
from metashard.model.evidence import Evidence, distance_of
from metashard.model.matches import Matches

_FRAGMENTS_PER_BIN = 20
_MIN_BINS = 12
_MAX_LEAD = 3  # mismatches; a larger one tells no more
_ODDS = 3.0  # by which each mismatch of a lead favours a species


class Portion(NamedTuple):
    """What one of the two species gets."""

    matches: Matches
    chances: F64
    evidence: Evidence


def divide_by_private_depth(anchors: Anchors, larger: Matches, smaller: Matches) -> tuple[Portion, Portion] | None:
    """None unless the larger reference has long stretches that the smaller lacks, and those are clearly thinner."""
    fragments = len(anchors.claimed)
    held, on_smaller = np.zeros(fragments), np.full(fragments, NO_MATCH)
    on_smaller[smaller.fragments] = smaller.mismatches
    for matches in (larger, smaller):
        held[matches.fragments] += anchors.of(matches)
    leads = on_smaller[larger.fragments] - larger.mismatches
    free = (1 - anchors.claimed + held)[larger.fragments] * larger.is_near * larger.fits_well

    counted = larger.is_callable & larger.is_first_copy
    bins = int((counted * held[larger.fragments]).sum()) // _FRAGMENTS_PER_BIN
    if bins < _MIN_BINS:
        return None
    labels = larger.callable_bases.locate(larger.positions.clip(0))[1] * bins // (larger.callable_bases.words + 1)
    both, leading, trailing = (
        sum_by(labels, counted * chances, bins)
        for chances in (held[larger.fragments], free * (leads > 0), held[larger.fragments] * (leads <= 0))
    )
    is_private = trailing < np.quantile(trailing, 0.75) / 4
    if is_private.mean() < parameters.MIN_PRIVATE_SHARE:
        return None
    # An exchanged stretch is as deep as the rest, and says nothing.
    private = leading[is_private & (leading <= 3 * np.median(leading[is_private]) + 3)]
    if not len(private):
        return None
    observed, if_alone = float(private.sum()), float(np.median(both[~is_private])) * len(private)
    if significance(if_alone, float(most_behind(observed))) < parameters.PRESENCE_SIGMAS:
        return None

    # Contamination of the larger assembly is thin too. But then hardly any shared fragment fits the smaller best.
    decided = held[larger.fragments] * ~is_private[labels] * (leads != 0)
    if larger.mean(leads < 0, decided) < (1 - observed / if_alone) / 2:
        return None

    is_own = is_private[labels] & (leads > 0)
    shared = held[larger.fragments] * ~is_own
    of_larger = np.where(is_own, free, shared * _by_lead(leads, larger.weights * shared, observed / if_alone))
    held[larger.fragments] = np.where(is_own, 0, shared - of_larger)
    of_smaller = held[smaller.fragments]
    strays = parameters.STRANGER_EXCHANGE * if_alone
    return _portion(larger, of_larger, observed, strays), _portion(smaller, of_smaller, if_alone, observed)


def _by_lead(leads: np.ndarray, weights: F64, share: float) -> F64:
    """Each fragment's chance to be the larger genome's. Their mean is `share`."""
    classes = np.clip(leads, -_MAX_LEAD, _MAX_LEAD) + _MAX_LEAD
    totals, odds = sum_by(classes, weights, 2 * _MAX_LEAD + 1), np.cumprod(np.full(2 * _MAX_LEAD + 1, _ODDS))
    for _ in range(50):
        odds *= share * totals.sum() / max(float((totals * odds / (1 + odds)).sum()), 1e-300)
    return (odds / (1 + odds))[classes]


def _portion(matches: Matches, chances: F64, observed: float, background: float) -> Portion:
    sigmas = float(significance(observed, background))
    evidence = Evidence(matches.total(chances), distance_of(matches, chances), observed, background, sigmas)
    return Portion(matches, chances, evidence)
