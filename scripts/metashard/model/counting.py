"""Counts of fragments against an uncertain background.

The significance is equation 17 of Li and Ma 1983 (The Astrophysical Journal 272: 317), for a control count that gives
the background its error.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, xlogy

from metashard.bits.layout import F64, I64
from metashard.model.parameters import BACKGROUND_ERROR, PRESENCE_SIGMAS

Counts = F64 | float


def sum_by(groups: np.ndarray, values: np.ndarray, least_groups: int = 0) -> F64:
    return np.bincount(groups, values, least_groups).astype(np.float64, copy=False)


def is_within(edges: I64, values: I64) -> NDArray[np.bool_]:
    """`edges` ascend: the start of a range, its end, the next start, and so on."""
    return np.searchsorted(edges, values, "right") % 2 == 1


def overlaps(ranges: I64, starts: I64, ends: I64) -> NDArray[np.bool_]:
    """Whether each start and end meets one of the ascending `ranges` (count, 2)."""
    return np.searchsorted(ranges[:, 0], ends) > np.searchsorted(ranges[:, 1], starts, "right")


def evenly_spread(count: int) -> F64:
    """Numbers between 0 and 1 that stand in for random ones: the multiples of the golden ratio."""
    return np.arange(1, count + 1, dtype=np.float64) * 0.6180339887498949 % 1


def significance(observed: Counts, background: Counts) -> Counts:
    """In standard deviations; 0 where the count is not above the background."""
    background, control = np.maximum(background, 1e-9), 1 / BACKGROUND_ERROR**2
    observed = np.maximum(observed, background)
    scale = (observed + control) / (background + control)
    return np.sqrt(np.maximum(2 * (xlogy(observed, observed / background / scale) - xlogy(control, scale)), 0))


def most_behind(count: Counts, confidence: float = 0.975) -> Counts:
    """An upper bound on a Poisson mean; by default the upper end of a 95 % interval."""
    return gammaincinv(count + 1, confidence)


def mean_reaching(count: Counts) -> Counts:
    """The Poisson mean that gives at least `count` in 95 % of samples."""
    return gammaincinv(np.ceil(count), 0.95)


def excess_needed(background: F64) -> F64:
    """The mean count above the background that would be significant in 95 % of samples."""
    low, high = background, 20 * background + 20
    for _ in range(12):
        middle = (low + high) / 2
        passes = significance(middle, background) >= PRESENCE_SIGMAS
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    return mean_reaching(high) - background
