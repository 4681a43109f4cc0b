"""Counts the table of a candidate beside its sisters, and hands the fit's chances back to the fragments."""

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.anchors import NO_MATCH, Anchors
from metashard.model.counting import sum_by
from metashard.model.fitting import Fit
from metashard.model.matches import Matches
from metashard.model.pairs import PairTable, fit_pair

MAX_COMMON = 5  # mismatches against both references; more are scaled down, so that the table holds them
TABLE_SIZES = 14, 20, 28


def beside_sisters(anchors: Anchors, candidate: Matches, sisters: list[Matches], free: F64, fits: list[Fit]) -> F64:
    """(2, the candidate's matches): the chance that a fragment is its own, and a stranger's, if it is `free`.

    The sisters count as one reference: the one that fits best.
    """
    library, subsample, clade = candidate.library, candidate.library.subsample, candidate.clade
    places = np.zeros(len(subsample.weights), np.int32)  # of each fragment, among those that any of them matches
    for matches in (candidate, *sisters):
        places[matches.fragments] = 1
    fragments = np.flatnonzero(places)
    places[fragments] = np.arange(len(fragments))
    first, second = np.full((2, len(fragments)), NO_MATCH, np.int16)
    weights, is_usable, own = 1 - anchors.claimed[fragments], np.ones(len(fragments), bool), places[candidate.fragments]
    for matches in sisters:
        at = places[matches.fragments]
        leads = matches.mismatches < first[at]
        first[at[leads]], is_usable[at[leads]] = (
            matches.mismatches[leads],
            (matches.is_evidence | matches.is_imputed)[leads],
        )
        weights[at] += anchors.of(matches)
    second[own], weights[own], is_usable[own] = (
        candidate.mismatches,
        free,
        is_usable[own] & (candidate.is_evidence | candidate.is_imputed),
    )
    common = np.minimum(first, second)
    is_usable &= common - subsample.least_mismatches[fragments] < parameters.CLEAR_LEAD  # as in Matches.fits_well
    weights *= subsample.weights[fragments] * is_usable

    total = max(float(weights.sum()), 1e-9)
    bases = float((weights * subsample.counted_bases[fragments]).sum()) / total or library.hits.scale
    errors, median = library.errors.deducted * bases, np.searchsorted(sum_by(common, weights).cumsum(), total / 2)
    distance = min(float((weights * common).sum()) / total, median + 0.5) - errors
    distance = min(max(distance, 0), parameters.BORDER * clade.max_divergence * bases)
    shrink = min(MAX_COMMON / max(errors + distance, 1e-9), 1)
    cut = common - np.floor(common * shrink + 0.5).astype(np.int16)
    first, second = (np.where(counts == NO_MATCH, NO_MATCH, counts - cut) for counts in (first, second))
    both = weights * (np.maximum(first, second) < NO_MATCH)
    typical = float((both * np.maximum(first, second)).sum() / max(both.sum(), 1))
    size = next((size for size in TABLE_SIZES if size > 2.5 * typical + 4), TABLE_SIZES[-1])
    cells = np.minimum(first, size) * (size + 1) + np.minimum(second, size)
    counts = sum_by(cells, weights, (size + 1) ** 2).reshape(size + 1, -1)

    leads, counted = (second < first)[own], weights[own] >= 0.5
    sides = candidate.weight(counted & leads), candidate.weight(counted & ~leads)
    draws = np.where(np.tri(size + 1, k=-1, dtype=bool), *sides)
    counts[size, size], draws[size, size] = 0, np.inf
    within = np.clip(0.5 + 2 * (1 - np.arange(size) / (library.hits.worst * bases)), 1e-3, 1)
    diversity, limit = shrink * (clade.diversity * bases), shrink * (clade.max_divergence * bases)
    matching, is_found = library.matching(bases)[:size] * within, sisters[0].species in anchors.matches
    table = PairTable(
        counts, draws, shrink * errors, shrink * distance, diversity, limit, shrink * bases, matching, is_found
    )
    return fit_pair(table, fits).reshape(2, -1)[:, cells[own]]
