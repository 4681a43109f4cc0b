"""The differences between a species' own reads and its reference: a negative binomial peak."""

import math
from dataclasses import dataclass

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.model.kernels.bundles import CLASSES

SHAPE = 5  # the variance is mean + mean**2 / SHAPE, as some sequence changes faster than other
_CLASSES = np.arange(CLASSES)


@dataclass(frozen=True)
class Peak:
    mean: float  # differences
    units: float

    @property
    def last_class(self) -> int:
        return last_class(self.mean)

    def expected(self) -> F64:
        return self.units * distribution(self.mean)


def last_class(mean: float) -> int:
    return min(int(mean + 2.5 * math.sqrt(mean + mean * mean / SHAPE) + 1), CLASSES - 1)


def distribution(mean: float) -> F64:
    ratio = mean / (mean + SHAPE)
    terms = np.cumprod([1.0, *((SHAPE + _CLASSES[:-1]) / _CLASSES[1:] * ratio)])
    return terms / math.fsum(terms)


def mean_of(counts: F64 | I64) -> float:
    return math.fsum((counts * _CLASSES).tolist()) / (math.fsum(counts.tolist()) or 1)


def lowest_peak(counts: F64 | I64) -> Peak:
    """Shift a window upward from the best tenth of the units until it rests, so that a stranger's are left out."""
    totals, moments = counts.cumsum(), (counts * _CLASSES).cumsum()
    if totals[-1] <= 0:
        return Peak(0.0, 0.0)
    end, tried = last_class(float(np.searchsorted(totals, 0.1 * totals[-1]))), set()
    while end not in tried:
        tried.add(end)
        mean, units = float(moments[end] / totals[end]), float(totals[end])
        end = last_class(mean)
    return Peak(mean, units)
