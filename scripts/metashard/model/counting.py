"""The likelihood that every decision comes from: fragments that speak for a source, over an uncertain background.

The count is Poisson, and the background log-normal. The profile likelihood ratio gives the significance, the upper
bound and the count that would be found (Cowan et al. 2011, European Physical Journal C 71: 1554).
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq
from scipy.special import gammaincinv, xlogy

from metashard.bits.layout import F64
from metashard.model.parameters import BACKGROUND_ERROR, LIMIT_MARGIN, PRESENCE_SIGMAS, TRACE_ERROR

Z_INTERVAL = 1.96
Z_POWER = 1.645
_MAX_ERROR = 3.0


@dataclass(frozen=True)
class Count:
    observed: float
    background: float = 0  # expected of other sources
    error: float = 0  # of the background's logarithm, from its fit
    efficiency: float = 1  # the share of the source's fragments that would be counted
    weight: float = 1  # fragments that make one independent draw
    least_bound: float = 0  # on the source's fragments, from a whole fit

    @classmethod
    def of_all(cls, counts: Iterable["Count"]) -> "Count":
        """Against several sources. A fragment must stand out from each."""
        counts = list(counts)
        background = math.fsum(count.background for count in counts)
        return cls(
            math.fsum(count.observed for count in counts),
            background,
            math.hypot(*(count.background * count.error for count in counts)) / (background or 1),
            min((count.efficiency for count in counts), default=1),
            max((count.weight for count in counts), default=1),
            max((count.least_bound for count in counts), default=0),
        )

    @property
    def excess(self) -> float:
        return max(self.observed - self.background, 0)

    @cached_property
    def sigmas(self) -> float:
        """The root of twice the log likelihood ratio for the source's presence."""
        if not self.excess:
            return 0
        return math.sqrt(self._deviance(0)) if self.background else math.inf

    @property
    def is_significant(self) -> bool:
        return self.sigmas >= PRESENCE_SIGMAS

    def with_likelihood_ratio(self, deviance: float, unfitted: float = 0) -> "Count":
        """With the error of the background at which this count is as significant as a whole fit says.

        The delta method fails far from the estimate. `unfitted` is the part of the background that the fit lacked.
        """
        fitted = replace(self, background=max(self.background - unfitted, 1e-9))
        if fitted._deviance(0, _MAX_ERROR) >= deviance:
            error = _MAX_ERROR
        elif fitted._deviance(0, 0.01) <= deviance:
            error = 0
        else:
            error = brentq(lambda error: fitted._deviance(0, error) - deviance, 0.01, _MAX_ERROR, rtol=1e-3)
        return replace(self, error=error * fitted.background / self.background)

    def upper_bound(self) -> float:
        """On the source's fragments. A count below the background bounds no tighter than one at it."""
        even = replace(self, observed=max(self.observed, self.background))
        most = _root_above(lambda signal: even._deviance(signal) - Z_INTERVAL**2, even.excess, self.weight)
        least = 3 * self.weight  # the ratio is too short for a count of none
        return max(max(most, least) / self.efficiency, self.least_bound)

    def needed(self) -> float:
        """The source's fragments that would be significant in 95 % of samples."""
        if not self.background:
            return 3 * self.weight / self.efficiency
        error = max(self.error, TRACE_ERROR)
        least = _root_above(
            lambda count: replace(self, observed=count, error=error).sigmas - PRESENCE_SIGMAS,
            self.background,
            self.weight,
        )
        mean = self.weight * mean_reaching(least / self.weight)
        margin = math.hypot(mean - least, Z_POWER * min(self.error, 1) * self.background)
        return max(LIMIT_MARGIN * (least + margin - self.background) / self.efficiency, 2 * self.least_bound)

    def _deviance(self, signal: float, error: float = 0) -> float:
        count, signal, background = (value / self.weight for value in (self.observed, signal, self.background))
        spread = error or min(math.hypot(self.error, BACKGROUND_ERROR), _MAX_ERROR)

        def slope(sigmas: float) -> float:
            shifted = background * math.exp(spread * sigmas)
            return spread * shifted * (1 - count / (signal + shifted)) + sigmas

        sigmas = brentq(slope, -60, 60) if background and slope(-60) < 0 < slope(60) else 0
        mean = signal + background * math.exp(spread * sigmas)
        return max(2 * (mean - count + float(xlogy(count, count / mean)) if mean else 0) + sigmas**2, 0)


def _root_above(rising: Callable[[float], float], low: float, step: float) -> float:
    high = 2 * low + step
    while rising(high) < 0:
        high *= 4
    return float(brentq(rising, low, high, rtol=1e-4))


def mean_reaching(count: float) -> float:
    """The Poisson mean that gives at least `count` in 95 % of samples."""
    return float(gammaincinv(math.ceil(count), 0.95))


def telling_cells(signal: F64, background: F64, weight: float) -> NDArray[np.bool_]:
    """The cells in which the least of a source would be significant. Only expected counts choose them."""
    order = np.argsort(np.ravel(-signal / (background + 1e-9)), kind="stable")
    own, other = signal.ravel()[order].cumsum(), background.ravel()[order].cumsum() / weight
    # About Count.needed: the background's uncertainty, its scatter, and the fragments that any finding needs.
    needed = (1.5 * other + (PRESENCE_SIGMAS + Z_POWER) * np.sqrt(other) + 12) / (own + 1e-12)
    cells = np.zeros(signal.size, bool)
    cells[order[: int(needed.argmin()) + 1]] = True
    return cells.reshape(signal.shape)
