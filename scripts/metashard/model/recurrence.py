"""An organism's differences from a reference recur where its reads overlap. Those of damaged reads do not."""

import math

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.matches import Matches

_NEIGHBOURS = 8  # that are tried for each fragment


def is_one_organism(matches: Matches, chances: F64) -> bool:
    """Whether fragments on the same place have like mismatch counts. True where too few overlap to tell."""
    subsample = matches.library.subsample
    if subsample.are_long:  # their counts are mostly errors
        return True
    own = matches.distinct(matches.is_evidence & (chances >= 0.5))
    own = own[np.argsort(matches.positions[own], kind="stable")]
    starts, bases = matches.positions[own], matches.bases[own]
    ends = starts + subsample.spans[matches.fragments[own]]
    following = np.arange(len(own))[:, None] + np.arange(1, _NEIGHBOURS + 1)
    is_there = following < len(own)
    following = following.clip(max=len(own) - 1)
    shifts = abs(starts[following] - starts[:, None]) + abs(ends[following] - ends[:, None])
    shifts = np.where(is_there, shifts, np.inf)
    overlapping = np.flatnonzero(shifts.min(axis=1) <= parameters.MAX_SHIFT * bases)
    if len(overlapping) < parameters.MIN_OVERLAPS:
        return True
    rates = matches.mismatches[own] / bases
    one, other = rates[overlapping], rates[following[overlapping, shifts[overlapping].argmin(axis=1)]]
    one, other = one - one.mean(), other - other.mean()
    spread = math.sqrt(float((one * one).sum() * (other * other).sum()))
    return float((one * other).sum()) >= parameters.MIN_RECURRENCE * spread
