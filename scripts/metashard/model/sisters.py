"""How well a group's reads can be told from those of its more abundant sisters, and what that leaves in doubt."""

import math
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import F64
from metashard.model.evidence import GroupEvidence
from metashard.model.leaks import CLEAR_PER_NARROW, Source
from metashard.model.peaks import Peak, distribution

MIN_CLEAR_SHARE = 0.01


class Separation(NamedTuple):
    clear_share: float  # of a member's units: those that fit it better by two differences or more
    perhaps_sisters: float  # units that it is given, and that may be a sister's
    perhaps_own: float  # units that are set aside as a leak, and that may be its own


def separation(evidence: GroupEvidence, source: Source, distance: float, peak: Peak, weights: F64) -> Separation:
    """`distance` is the number of differences that the sisters' units have here beyond those at home.

    A member's units lead by as many. Alleles that a sister's individual shares with this reference give mostly a
    lead of one, so a surplus of such narrow units measures them.
    """
    tied, narrow = source.overlap * distribution(max(distance, 0))[:2]
    clear = max(1 - tied - narrow, MIN_CLEAR_SHARE)
    surplus = math.fsum(((evidence.narrow - (evidence.clear + evidence.lone) * narrow / clear) * weights).tolist())
    in_peak = np.arange(len(weights)) <= peak.last_class
    set_aside = math.fsum((evidence.owned * (1 - weights) * in_peak).tolist())
    return Separation(float(clear), max(surplus, 0) * (1 + CLEAR_PER_NARROW * source.private), set_aside)
