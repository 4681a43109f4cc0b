"""A genome's depth from binned reads, and shares of genome copies with their intervals."""

import math
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import I64
from metashard.model.kernels.bundles import ONE
from metashard.model.piles import find_piles

UNITS_PER_BIN = 30
MIN_BINS = 8
OUTLIER_SIGMAS = 3
Z = 1.96


class Estimate(NamedTuple):
    value: float
    variance: float  # of its logarithm


class Share(NamedTuple):
    value: float
    low: float
    high: float

    def widened(self, down: float, up: float) -> "Share":
        return Share(self.value, max(self.low - down, 0), min(self.high + up, 1))


def robust_depth(units: I64, bases: I64, territory: I64) -> Estimate | None:
    """The mean over single-copy sequence, without the bins that are far from the median.

    Those hold satellites, organelles, plasmids or contamination, or what the sampled strain lacks.
    """
    if not units.any():
        return None
    piles = find_piles(units, ONE)
    if not units[~piles].any():
        piles[:] = False
    units, bases, territory = (np.where(piles, 0, values) for values in (units, bases, territory))
    count = max(int(units.sum()) // (UNITS_PER_BIN * ONE), 1)
    labels = (territory.cumsum() - territory) * count // territory.sum()
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    units, bases, territory = (np.add.reduceat(values, starts) for values in (units, bases, territory))
    counts, kept = units / ONE, territory > 0
    dispersion = 1.0
    if kept.sum() >= MIN_BINS:
        rate = np.median(counts[kept] / territory[kept])
        # Square roots of Poisson counts scatter symmetrically, with a standard deviation of a half.
        residuals = 2 * (np.sqrt(counts + 0.375) - np.sqrt(rate * territory + 0.375))
        centre, inside = 0.0, kept
        for _ in range(3):
            spread = max(1.4826 * np.median(np.abs(residuals[inside] - centre)), 1)
            inside = kept & (np.abs(residuals - centre) <= OUTLIER_SIGMAS * spread)
            centre = float(np.median(residuals[inside]))
        if units[inside].any():
            kept = inside
        dispersion = max(math.fsum(((residuals[kept] - centre) ** 2).tolist()) / kept.sum(), 1)
    depth = int(bases[kept].sum()) / ONE / (64 * int(territory[kept].sum()))
    return Estimate(depth, dispersion * ONE / int(units[kept].sum()))


def shares_of(estimates: list[Estimate]) -> list[Share]:
    """The intervals are symmetric in the log odds of one against all the others."""
    total = math.fsum(value for value, _ in estimates)
    spread = math.fsum(value * value * variance for value, variance in estimates)
    shares = []
    for value, variance in estimates:
        rest = total - value
        if len(estimates) == 1 or rest <= 0:
            shares.append(Share(1.0, 1.0, 1.0))
            continue
        factor = math.exp(Z * math.sqrt(variance + max(spread - value * value * variance, 0) / rest**2))
        shares.append(Share(value / total, value / (value + rest * factor), value / (value + rest / factor)))
    return shares


def poisson_upper(count: float) -> float:
    """The upper end of a 95 % interval for the mean (Byar's approximation)."""
    return (count + 1) * (1 - 1 / (9 * (count + 1)) + Z / (3 * math.sqrt(count + 1))) ** 3
