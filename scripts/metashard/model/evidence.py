"""The one test that every source must pass: its specific fragments, against those that the other sources would give."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.counting import most_behind, significance, sum_by
from metashard.model.distant import chance_not_stray
from metashard.model.kernels.claims import Claims
from metashard.model.matches import Matches
from metashard.model.subsample import Mask

_MIN_EXPECTED_OVERLAPS = 3


class Range(NamedTuple):
    low: float = 0
    high: float = 1


_ANY = Range()


@dataclass
class Evidence:
    size: float  # the source's fragments
    distance: float  # its mean, net of errors
    observed: float = 0  # specific fragments
    background: float = 0
    sigmas: float = 0
    least_chance: float = 0.5  # of a specific fragment
    of_second_genome: Range = _ANY  # the share of those that their places show to be another genome's

    @property
    def is_significant(self) -> bool:
        return self.sigmas >= parameters.PRESENCE_SIGMAS


def distance_of(matches: Matches, chances: F64) -> float:
    library = matches.library
    differences = matches.mean(matches.mismatches, chances * matches.is_evidence) / library.hits.scale
    return max(differences - library.errors.deducted, 0)


def weigh_evidence(matches: Matches, chances: F64, claims: Claims, sizes: F64, least_exchange: float) -> Evidence:
    """`sizes` are the anchors'.

    `least_exchange` is the share of a second source at this anchor that may pass for it, even where they overlap.
    """
    usable, distance = matches.is_evidence, distance_of(matches, chances)
    of_stranger, of_sisters = _lookalikes(matches, distance, (1 - chances) * usable, claims, sizes)
    usual_exchange = least_exchange * of_stranger + parameters.SISTER_EXCHANGE * of_sisters
    most_exchange = matches.clade.exchange * (of_stranger + of_sisters)
    best, size = Evidence(matches.total(chances), distance), max(matches.total(chances * usable), 1e-9)
    for least in parameters.SPECIFIC_CHANCES:
        specific = usable & (chances >= least)
        draws = matches.draws(specific)
        if not draws:
            break
        observed, own = matches.total(specific), matches.total(specific * chances)
        usual = observed - own + usual_exchange * own / size
        most = observed - own + most_exchange * own / size
        second = _share_of_second_genome(matches, specific, usable & (chances < parameters.FOREIGN_CHANCE), draws)
        background = max(min(most, (1 - second.low) * observed), usual, (1 - second.high) * observed)
        sigmas = float(significance(draws, background * draws / observed))
        if sigmas >= best.sigmas:
            best = Evidence(best.size, distance, observed, background, sigmas, least, second)
        if sigmas > 2 * parameters.PRESENCE_SIGMAS:
            break
    return best


def _lookalikes(matches: Matches, distance: float, others: F64, claims: Claims, sizes: F64) -> tuple[float, float]:
    """The `others`' fragments that could pass for this source: those of a stranger, and those of sisters."""
    library, chances = matches.library, np.minimum(claims.chances, others[claims.on])
    claimed = sum_by(claims.on, chances, len(others))
    unclaimed = (others - claimed).clip(0)
    # Of the strays from what other anchors' assemblies lack, no more can pass than are as near as this source.
    strays = unclaimed * (1 - chance_not_stray(matches, unclaimed, matches.clade.lacking * claimed))
    is_as_near = matches.mismatches <= (distance + library.errors.deducted) * matches.bases + 1
    passing_strays = min(matches.total(strays), matches.total(strays * is_as_near) / matches.clade.exchange)

    weights = chances * matches.weights[claims.on]
    shared = sum_by(claims.anchors, weights)
    sisters = np.flatnonzero(shared >= 1)

    def mean_rate(mismatches: np.ndarray) -> F64:
        return sum_by(claims.anchors, weights * mismatches)[sisters] / shared[sisters] / library.hits.scale

    # Weight a sister by (source distance / reference distance) to the fourth.
    own_distances = np.maximum(mean_rate(matches.mismatches[claims.on] + claims.leads) - library.errors.deducted, 0)
    ratios = (distance + own_distances) / (mean_rate(abs(claims.leads)) + 1e-9)
    ratios = np.minimum(ratios, parameters.MAX_SISTER_RATIO)
    # A source that shares only a few genes with this species is no sister, however alike those are.
    sister_sizes = np.minimum(sizes[sisters], shared[sisters] / parameters.MIN_SHARED)
    of_sisters = float((sister_sizes * ratios * ratios * ratios * ratios).sum())
    return matches.total(unclaimed - strays) + passing_strays, of_sisters


def _share_of_second_genome(matches: Matches, specific: Mask, others: Mask, draws: float) -> Range:
    """A second genome's fragments lie beside the others' as often as chance has it.

    An odd stretch of the same genome takes their place instead. Overlaps show that for a stretch of any length,
    and at a low depth the nearest neighbours still show it for a long one.
    """
    if matches.total(others) < parameters.MIN_OTHERS * matches.total(specific):
        return _ANY
    places, own = (np.sort(matches.callable_bases.joined(matches.positions[some])) for some in (others, specific))
    length = 64 * matches.callable_bases.words

    def share_within(reach: float) -> Range:
        covered = float(np.minimum(np.diff(places), 2 * reach).sum()) / length
        expected = draws * min(covered, 1)
        if expected < _MIN_EXPECTED_OVERLAPS:
            return _ANY
        has_neighbour = np.searchsorted(places, own + reach, "right") > np.searchsorted(places, own - reach)
        met = draws * float(has_neighbour.mean())
        return Range(min(max(met - 2 * met**0.5, 0) / expected, 1), min(float(most_behind(met)) / expected, 1))

    overlap = max(matches.library.fragment_bases / 4, 1)
    low, high = share_within(overlap)
    spacing = length / max(len(places), 1) / 4
    if spacing > overlap:
        high = min(high, share_within(spacing).high)
    # The others may lie on a few shared genes.
    if high < 1 and matches.breadth(others, bins=parameters.COARSE_BINS).ratio < 0.5:
        return _ANY
    return Range(min(low, high), high)
