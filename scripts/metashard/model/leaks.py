"""Reads that fit a species best although they come from another. docs/method.md derives the two kinds."""

import math
from dataclasses import dataclass

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.model.breadth import Breadth
from metashard.model.evidence import GroupEvidence
from metashard.model.kernels.bundles import CLASSES

SIGMAS = 4  # by which reads must exceed what leaks allow
SHAPE_MARGIN = 2.5
# Of the source's reads that match here, the most that may lack their own place. A distant strain lacks more.
MAX_MISSING, MAX_MISSING_SINGLE_COPY, MISSING_PER_DIVERGENCE = 0.06, 0.02, 10
MAX_SHARED_VARIANTS = 0.5
CLEAR_PER_NARROW = 3  # at most, for each private difference, among reads with shared variants
MIN_ERROR_RATE = 0.002  # of an amplicon's polymerase


@dataclass(frozen=True)
class Source:
    """The earlier groups whose reads match this one, averaged."""

    divergence: float  # from their own references, net of sequencing error
    private: float  # differences in a unit that are their references' own, and that a sister may therefore lack
    overlap: float  # the share of their units that match here


def exceeds(observed: F64 | I64, allowed: F64 | I64) -> np.ndarray:
    return 2 * (np.sqrt(observed) - np.sqrt(allowed)) >= SIGMAS


def _shared_variants(evidence: GroupEvidence, source: Source) -> F64:
    """Up to each class: reads whose alleles the sister's reference has and their own lacks.

    With a geometric number of private differences, two or more are `private` times as common as one.
    """
    ratio = source.private / (1 + source.private)
    of_seen = min(2 * ratio * source.private, MAX_SHARED_VARIANTS) * evidence.seen.cumsum()
    return np.minimum(CLEAR_PER_NARROW * source.private * (evidence.narrow.cumsum() + 1), of_seen)


def _missing_places(own: I64, seen: I64, source: Source) -> F64:
    """Up to each class: reads whose own place is a gap or masked. They differ as the source's other reads do here."""
    own_above, seen_above = own.sum() - own.cumsum(), seen.sum() - seen.cumsum()
    # The highest classes may hold mostly another source's reads, so take the rate in the next few as well.
    ends = np.minimum(2 * np.arange(CLASSES) + 6, CLASSES - 1)
    nearby = (own_above - own_above[ends]) / np.maximum(seen_above - seen_above[ends], 1)
    rates = np.maximum((own_above + 1) / np.maximum(seen_above, 1), nearby)
    return np.minimum(SHAPE_MARGIN * rates, MAX_MISSING + MISSING_PER_DIVERGENCE * source.divergence) * seen.cumsum()


def has_own_reads(
    evidence: GroupEvidence, source: Source, last_class: int, amplicon_errors: float | None, breadth: Breadth | None
) -> bool:
    """Only units of the peak vouch for it, up to its `last_class`.

    Piled units do not count, or a contaminated scaffold would vouch for a leak that is spread evenly.
    """
    if not evidence.seen.any():
        return True
    own = evidence.clear + evidence.lone
    allowed = _shared_variants(evidence, source) + _missing_places(own, evidence.seen, source)
    if amplicon_errors is not None:  # one difference may be all that tells two amplicons apart
        one_off = np.append(evidence.seen.cumsum()[1:], evidence.seen.sum())
        allowed += (3 * max(amplicon_errors, MIN_ERROR_RATE)) * one_off + source.private * evidence.seen.cumsum()
        own = evidence.owned
    counted = np.maximum(own.cumsum() - breadth.piled, breadth.outside_piles) if breadth else own.cumsum()
    return bool(exceeds(counted, allowed)[: last_class + 1].any())


def foreign_units(evidence: GroupEvidence, source: Source, first_class: int) -> int:
    """The units on single-copy sequence from `first_class` on, if leaks cannot explain so many."""
    units, variants = evidence.placed[first_class:].sum(), _shared_variants(evidence, source)
    rate = MAX_MISSING_SINGLE_COPY + MISSING_PER_DIVERGENCE * source.divergence
    allowed = (
        rate * evidence.seen[first_class:].sum() + variants[-1] - (variants[first_class - 1] if first_class else 0)
    )
    return int(units) if exceeds(units, allowed) or not (first_class or evidence.seen.any()) else 0


def expected_leak(own: I64, seen: I64) -> F64:
    """By class. The rate is the median over the source's reads, of which few fall where true reads do."""
    if not seen.any():
        return np.zeros(len(seen))
    rates = own / np.maximum(seen, 1)
    order = np.argsort(rates, kind="stable")
    median = rates[order[np.searchsorted(seen[order].cumsum(), math.ceil(seen.sum() / 2))]]
    return min(float(median), MAX_MISSING_SINGLE_COPY) * seen.astype(np.float64)
