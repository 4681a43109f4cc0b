"""Maximum a posteriori fits to a table of counts.

MINPACK calls no BLAS, and the kernels round alike on every CPU, so a fit takes the same steps everywhere.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.special import exp2

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64
from metashard.model.kernels import genealogy
from metashard.model.parameters import BULK_ERROR, MAX_CELL_ERROR, Prior

_OFFSET = 40.0  # MINPACK's steps are relative, so no value may be near 0
_STEP = 1e-3
_MAX_ROUNDS = 100
_OUT_OF_ROUNDS = 5  # MINPACK's status
_STRAY_COUNT = 0.01  # expected in any cell
_deviances = kernel(genealogy.deviances)

Values = SimpleNamespace


class Parameter(NamedTuple):
    prior: Prior
    start: float | None = None  # by default the prior's median
    is_share: bool = False

    def scaled(self, value: float) -> float:
        value = max(value, 1e-12)
        return math.log(value / max(1 - value, 1e-6) if self.is_share else value)


class _Scale:
    """From the fit's vector to named values, none more than six standard deviations from its prior's median."""

    def __init__(self, parameters: dict[str, Parameter]) -> None:
        self.centres = np.array([one.scaled(one.prior.median) for one in parameters.values()])
        self.spreads = np.array([one.prior.spread for one in parameters.values()])
        self._low, self._high = self.centres - 6 * self.spreads, self.centres + 6 * self.spreads
        self._names, self._is_share = list(parameters), np.array([one.is_share for one in parameters.values()], float)

    def values(self, scaled: F64) -> Values:
        odds = exp2(np.minimum(np.maximum(scaled, self._low), self._high) / math.log(2))  # numpy's depends on the CPU
        return Values(**dict(zip(self._names, (odds / (1 + odds * self._is_share)).tolist())))


@dataclass(frozen=True)
class Fit:
    values: Values
    deviance: float  # with the priors'
    freedom: int  # cells that hold or expect a count
    has_converged: bool

    @property
    def scatter(self) -> float:
        """By how much more than it should the table scatters, as a variance."""
        return max(self.deviance / self.freedom, 1)

    def beats(self, simpler: "Fit", gain: float) -> bool:
        """Whether its further source is worth having."""
        return simpler.deviance - self.deviance >= gain * self.scatter

    def starts(self, parameters: dict[str, Parameter]) -> dict[str, Parameter]:
        """For another fit, from where this one ended."""
        return {name: one._replace(start=getattr(self.values, name, one.start)) for name, one in parameters.items()}


def cell_errors(counts: F64) -> F64:
    """The relative error of each expected count. A cell that holds much of the genome averages over more of it."""
    errors = BULK_ERROR * np.sqrt(0.1 * counts.sum() / (counts.ravel() + 1e-9))
    return np.clip(errors, BULK_ERROR, MAX_CELL_ERROR)


def fit_counts(
    observed: F64,
    weights: F64 | float,
    model: Callable[[Values], F64],
    parameters: dict[str, Parameter],
    error: F64 | float,
) -> Fit:
    """`weights` say how many of a cell's fragments make one independent draw; infinity leaves the cell out.

    `error` is the relative error of each expected count.
    """
    draws = np.ravel(observed / weights)
    errors = np.zeros(len(draws)) + error
    scale = _Scale(parameters)
    centres, spreads = scale.centres, scale.spreads

    def expected(scaled: F64) -> F64:
        return np.ravel(model(scale.values(scaled)) / weights) + _STRAY_COUNT

    def residuals(shifted: F64) -> F64:
        both = np.empty(len(draws) + len(centres))
        _deviances(len(draws), draws, expected(shifted - _OFFSET), errors, both)
        both[len(draws) :] = (shifted - _OFFSET - centres) / spreads
        return both

    start = np.array([one.scaled(one.start or one.prior.median) for one in parameters.values()]) + _OFFSET
    shifted, _, details, _, status = leastsq(
        residuals,
        start,
        full_output=True,
        ftol=2e-3,
        epsfcn=(_STEP / _OFFSET) ** 2,
        maxfev=_MAX_ROUNDS * (len(start) + 1),
        factor=2 / _OFFSET / math.sqrt(len(start)),  # first steps of about 2
        diag=np.ones(len(start)),
    )
    scaled = shifted - _OFFSET
    freedom = max(int(((draws > 0) | (expected(scaled) > 0.5)).sum()), 1)
    deviance = math.fsum((details["fvec"] ** 2).tolist())
    return Fit(scale.values(scaled), deviance, freedom, status != _OUT_OF_ROUNDS)
