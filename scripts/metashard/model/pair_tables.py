"""Counts the table of a candidate beside its sisters, and hands the fit's chances back to the fragments."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import F64, I32, I64
from metashard.model import parameters
from metashard.model.anchors import NO_MATCH, Anchors
from metashard.model.counting import sum_by
from metashard.model.fitting import Fit
from metashard.model.matches import Matches
from metashard.model.pairs import PairTable, fit_pair

MAX_COMMON = 5  # mismatches against both references; more are scaled down, so that the table holds them
TABLE_SIZES = 14, 20, 28

Counts = NDArray[np.int16]


class _Compared(NamedTuple):
    """The fragments that the candidate or a sister matches."""

    fragments: I64
    of_sister: Counts  # mismatches against the sister that fits best
    of_candidate: Counts
    weights: F64  # 0: it is no evidence
    own: I32  # where the candidate's matches are among them


def beside_sisters(anchors: Anchors, candidate: Matches, sisters: list[Matches], free: F64, fits: list[Fit]) -> F64:
    """(2, the candidate's matches): the chance that a fragment is its own, and a stranger's, if it is `free`.

    The sisters count as one reference: the one that fits best.
    """
    library, clade = candidate.library, candidate.clade
    fragments, first, second, weights, own = _compare(anchors, candidate, sisters, free)
    total = max(float(weights.sum()), 1e-9)
    bases = float((weights * library.subsample.counted_bases[fragments]).sum()) / total or library.hits.scale
    errors, common = library.errors.deducted * bases, np.minimum(first, second)
    median = np.searchsorted(sum_by(common, weights).cumsum(), total / 2)
    distance = min(float((weights * common).sum()) / total, median + 0.5) - errors
    distance = min(max(distance, 0), parameters.BORDER * clade.max_divergence * bases)

    shrink = min(MAX_COMMON / max(errors + distance, 1e-9), 1)
    removed = common - np.floor(common * shrink + 0.5).astype(np.int16)
    first, second = (np.where(counts == NO_MATCH, NO_MATCH, counts - removed) for counts in (first, second))
    size = _table_size(np.maximum(first, second), weights)
    cells = np.minimum(first, size) * (size + 1) + np.minimum(second, size)
    counts = sum_by(cells, weights, (size + 1) ** 2).reshape(size + 1, -1)

    # The two sides of the table may be drawn at different rates.
    is_leading, is_counted = (second < first)[own], weights[own] >= 0.5
    leading, trailing = candidate.weight(is_counted & is_leading), candidate.weight(is_counted & ~is_leading)
    per_draw = np.where(np.tri(size + 1, k=-1, dtype=bool), leading, trailing)
    counts[size, size], per_draw[size, size] = 0, np.inf  # what matches neither is mostly not seen
    # Fragments differ in length, so the limit on their differences cuts the counts off gradually.
    within_limit = np.clip(0.5 + 2 * (1 - np.arange(size) / (library.hits.worst * bases)), 1e-3, 1)
    table = PairTable(
        counts=counts,
        weights=per_draw,
        errors=shrink * errors,
        distance=shrink * distance,
        diversity=shrink * (clade.diversity * bases),
        limit=shrink * (clade.max_divergence * bases),
        bases=shrink * bases,
        matching=library.matching(bases)[:size] * within_limit,
        is_sister_found=sisters[0].species in anchors.matches,
    )
    return fit_pair(table, fits).reshape(2, -1)[:, cells[own]]


def _compare(anchors: Anchors, candidate: Matches, sisters: list[Matches], free: F64) -> _Compared:
    subsample = candidate.library.subsample
    numbers = np.zeros(len(subsample.weights), np.int32)
    for matches in (candidate, *sisters):
        numbers[matches.fragments] = 1
    fragments = np.flatnonzero(numbers)
    numbers[fragments] = np.arange(len(fragments))

    of_sister, of_candidate = np.full((2, len(fragments)), NO_MATCH, np.int16)
    weights, is_usable = 1 - anchors.claimed[fragments], np.ones(len(fragments), bool)
    for matches in sisters:
        at = numbers[matches.fragments]
        is_better = matches.mismatches < of_sister[at]
        of_sister[at[is_better]] = matches.mismatches[is_better]
        is_usable[at[is_better]] = matches.is_comparable[is_better]
        weights[at] += anchors.of(matches)
    own = numbers[candidate.fragments]
    of_candidate[own], weights[own] = candidate.mismatches, free
    is_usable[own] &= candidate.is_comparable
    for matches in (candidate, *sisters):  # the like fragments in its gaps match nothing, so none was imputed
        alone = matches.fragments[matches.is_near & (subsample.match_counts[matches.fragments] == 1)]
        weights[numbers[alone]] /= 1 if subsample.are_long else candidate.library.outside_gaps(matches.species)
    behind_the_best = np.minimum(of_sister, of_candidate) - subsample.least_mismatches[fragments]
    is_usable &= behind_the_best < parameters.CLEAR_LEAD  # as in Matches.fits_well
    return _Compared(fragments, of_sister, of_candidate, weights * (subsample.weights[fragments] * is_usable), own)


def _table_size(larger_counts: np.ndarray, weights: F64) -> int:
    """Enough for the tail of the fragments that match both."""
    weights = weights * (larger_counts < NO_MATCH)
    typical = float((weights * larger_counts).sum() / max(weights.sum(), 1))
    return next((size for size in TABLE_SIZES if size > 2.5 * typical + 4), TABLE_SIZES[-1])
