"""The mixture for a candidate beside a species that was found: both, and an unknown relative of either.

Fragments are counted by their mismatches against the two references, the found species' first.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64
from metashard.model import parameters as priors
from metashard.model.counting import Count, telling_cells
from metashard.model.fitting import Fit, Parameter, Values, fit_counts
from metashard.model.kernels import genealogy
from metashard.model.parameters import Clade, Prior
from metashard.model.sources import Rates, Source, joint_counts

# A bound of so much of the found species, from so few of the candidate's fragments, needs the whole table.
_PROFILED_SHARE, _PROFILED_EFFICIENCY = 0.01, 0.12
_SURE_RELATIVE = 0.2

_as_observed = kernel(genealogy.as_observed)


class PairTable(NamedTuple):
    """Square tables, whose last row and column hold all higher counts and the fragments without a match."""

    counts: np.ndarray
    weights: F64  # fragments that make one independent draw
    bases: float  # compared in a fragment
    errors: float  # in a fragment
    distance: float  # of the found species from its reference, as its own fragments show it
    relative_share: float  # of its fragments, likewise
    clade: Clade  # the candidate's
    matching: F64  # by mismatch count: the chance that the query finds such a place


@dataclass(frozen=True)
class PairFit:
    count: Count  # of the fragments that speak for the candidate
    telling: NDArray[np.bool_]  # their cells
    candidate: F64  # by cell: the chance that a fragment is the candidate's
    found: F64  # and the found species'
    fragments: float  # the candidate's
    error: float  # of that number


class _Mixture(NamedTuple):
    """Expected counts."""

    found: F64
    candidate: F64
    relative: F64

    @property
    def total(self) -> F64:
        return self.found + self.candidate + self.relative


def fit_pair(table: PairTable) -> PairFit:
    size = len(table.counts) - 1
    fit = _best_fit(table)
    weight = float(table.weights[size, 0])
    mixture = _mixture(fit.values, table)
    # A nearer candidate than is usual would make the test look more sensitive than it is.
    usual = table.clade.diversity / table.clade.max_divergence
    signal = _mixture(
        Values(**vars(fit.values) | {"candidate_reach": max(fit.values.candidate_reach, usual)}), table
    ).candidate
    signal /= signal.sum()
    leads = np.tri(size + 1, k=-1, dtype=bool)
    exchanged = _exchanged_share(fit.values, table) * float(mixture.found[:, :size].sum()) * signal
    telling = telling_cells(signal * leads, mixture.found + mixture.relative + exchanged, weight) & leads

    def derived(values: Values) -> list[float]:
        found, candidate, relative = _mixture(values, table)
        background = math.log(float((found + relative + exchanged)[telling].sum()) + 1e-9)
        return [background, float((table.counts * candidate / (found + candidate + relative + 1e-12)).sum())]

    (background, fragments), (background_error, error) = derived(fit.values), fit.errors(derived)
    total = mixture.total + 1e-12
    chance = mixture.candidate / total
    confusable = float((table.counts * chance * (1 - chance)).sum())
    error = math.hypot(error, priors.CONFUSION_ERROR * confusable, math.sqrt(weight * confusable), exchanged.sum())
    # Beside an abundant candidate, a little that is far from both references is the candidate's own tail.
    tail = tail_share(float((mixture.relative * leads).sum()), fragments, table.clade)
    chance = chance + tail * leads * mixture.relative / total
    efficiency = max(float(signal[telling].sum()), 1e-6)
    count = Count(float(table.counts[telling].sum()), math.exp(background), background_error, efficiency, weight)
    is_beyond_doubt = replace(count, error=max(count.error, 0.7)).sigmas > 1.5 * priors.PRESENCE_SIGMAS
    if replace(count, error=0).sigmas >= priors.SUSPICION_SIGMAS and not is_beyond_doubt:
        count = count.with_likelihood_ratio(_likelihood_ratio(table, fit), float(exchanged[telling].sum()))
    is_hidden = efficiency < _PROFILED_EFFICIENCY and count.upper_bound() > _PROFILED_SHARE * fit.values.found
    if is_hidden and not count.is_significant:
        count = replace(count, least_bound=_profiled_bound(table, fit, count.upper_bound()))
    return PairFit(count, telling, chance, mixture.found / total, fragments, error)


def tail_share(far: float, near: float, clade: Clade) -> float:
    """The part of the far fragments that is a member's own: all while they are few, and none once they are many."""
    return 1 / (1 + (far / (clade.tail * near + 2)) ** 4)


def _furthest(table: PairTable) -> float:
    """That the found species may lie from its reference. Beyond it a source is the relative."""
    return max(table.clade.max_divergence * table.bases, 1.5 * table.distance)


def _found_distance(values: Values, table: PairTable) -> float:
    return float(values.reach * _furthest(table))


def _candidate_distance(values: Values, table: PairTable) -> float:
    return float(values.candidate_reach * table.clade.max_divergence * table.bases)


def _exchanged_share(values: Values, table: PairTable) -> float:
    """A member carries stretches that came from its sister, the more the less the two species stand apart."""
    between = values.isolation * _found_distance(values, table) + 2 * values.split + values.ancestral
    return (
        table.clade.exchange
        * min((max(_found_distance(values, table), table.distance) + _candidate_distance(values, table)) / between, 1.2)
        ** 4
    )


def _fitted(table: PairTable, parameters: dict[str, Parameter]) -> Fit:
    return fit_counts(table.counts, table.weights, lambda values: _mixture(values, table).total, parameters)


def _best_fit(table: PairTable) -> Fit:
    found, candidate, relative = _parameters(table)
    if table.relative_share > _SURE_RELATIVE:
        return _fitted(table, found | candidate | relative)
    fit = _fitted(table, found | candidate)
    if fit.deviance < 0.6 * fit.freedom + priors.COMPONENT_DEVIANCE:  # too little is left to gain
        return fit
    wider = _fitted(table, found | candidate | relative)
    return wider if wider.deviance + priors.COMPONENT_DEVIANCE < fit.deviance else fit


def _likelihood_ratio(table: PairTable, fit: Fit) -> float:
    """Twice its logarithm, against the best mixture without the candidate."""
    found, _, relative = _parameters(table)
    has_relative = hasattr(fit.values, "relative")
    deviance = _fitted(table, fit.starts(found | relative if has_relative else found)).deviance
    # A relative in the candidate's place is its strongest rival.
    rival = {"relative": fit.values.candidate + getattr(fit.values, "relative", 0), "branch": 0.3, "fork": 0.7}
    beside = fit.starts(found) | {name: relative[name]._replace(start=start) for name, start in rival.items()}
    deviance = min(deviance, _fitted(table, beside).deviance + (0 if has_relative else priors.PEAK_DEVIANCE))
    return max(deviance - fit.deviance, 0) / fit.scatter


def _profiled_bound(table: PairTable, fit: Fit, start: float) -> float:
    """With all else fitted anew. It rests on the model, so it is as wary as a finding."""
    found, candidate, relative = _parameters(table)
    parameters = fit.starts(found | (relative if hasattr(fit.values, "relative") else {}))
    parameters["candidate_reach"] = candidate["candidate_reach"]
    bound, total = 2 * start, float(table.counts.sum())
    while bound < total:
        held = parameters | {"candidate": Parameter(Prior(bound, 0.01))}
        rise = (_fitted(table, held).deviance - fit.deviance) / fit.scatter
        if rise > priors.PRESENCE_SIGMAS**2:
            return bound
        bound *= 2
    return total


def _parameters(table: PairTable) -> tuple[dict[str, Parameter], ...]:
    """Of the three components, with starting values from the table's margins."""
    counts, size = table.counts, len(table.counts) - 1
    first, second = np.meshgrid(np.arange(size + 1), np.arange(size + 1), indexing="ij")
    least, total = np.minimum(first, second), max(float(counts.sum()), 1)
    diversity, limit = table.clade.diversity * table.bases, table.clade.max_divergence * table.bases
    is_near, both = least <= limit + table.errors, np.maximum(first, second) < size

    def mean(values: np.ndarray, cells: np.ndarray, default: float) -> float:
        return float(((counts * values)[cells].sum() + default) / (counts[cells].sum() + 1))

    apart = max(mean(abs(first - second), both, size), 0.1)
    leading = float(counts[is_near & (first > second + 1)].sum())
    far = max(float(counts[~is_near].sum()), table.relative_share * total)
    further = mean(least, ~is_near | (table.relative_share > 0.5), limit)
    candidate = {
        "candidate": Parameter(Prior(total / 100, 5), leading * (1 - table.relative_share) / 2 + 0.002 * leading + 0.1),
        "candidate_reach": Parameter(Prior(diversity / limit, priors.DIVERSITY_SPREAD), is_share=True),
    }
    found = {
        "found": Parameter(Prior(total, 4), max(total - far - leading, 0.02 * total)),
        "reach": Parameter(
            Prior(diversity / limit, 1.2), min(max(table.distance, diversity / 4) / _furthest(table), 0.9), True
        ),
        "isolation": Parameter(priors.ISOLATION, is_share=True),
        "split": Parameter(Prior(apart / 2, 1.5)),
        "ancestral": Parameter(_times(priors.ANCESTRAL_DIVERSITY, diversity)),
        "rate_spread": Parameter(priors.RATE_SPREAD, is_share=True),
        "conserved": Parameter(priors.CONSERVED, is_share=True),
        "errors": Parameter(Prior(table.errors + 0.02, priors.ERROR_SPREAD)),
        "assembly_errors": Parameter(_times(priors.ASSEMBLY_ERRORS, table.bases)),
        "missing": Parameter(priors.MISSING, is_share=True),
        "unshared": Parameter(Prior(priors.MISSING.median, 3), min(counts[:, size].sum() / total + 0.01, 0.9), True),
        "misplaced": Parameter(priors.MISPLACED),
        "candidate_misplaced": Parameter(priors.MISPLACED),
        "seeding": Parameter(Prior(1, 0.7)),
        "misplaced_slope": Parameter(priors.MISPLACED_SLOPE),
    }
    relative = {
        "relative": Parameter(Prior(total / 10, 4), far + 1),
        "branch": Parameter(Prior(limit, 1.5), max(further - table.errors - apart / 2, limit / 4)),
        "fork": Parameter(Prior(0.5, 1.2), is_share=True),
    }
    return found, candidate, relative


def _times(prior: Prior, factor: float) -> Prior:
    return Prior(prior.median * factor, prior.spread)


def _mixture(values: Values, table: PairTable) -> _Mixture:
    size, rates = len(table.counts) - 1, Rates(values.rate_spread, values.conserved)
    distance = _found_distance(values, table)
    lag = values.isolation * distance / 2
    joined = lag + values.split
    shared = {"ancestral": values.ancestral, "read_errors": values.errors}
    to_found = shared | {"own_errors": values.assembly_errors}
    found = Source(lag, distance - 2 * lag, values.split, **to_found)
    tables = [values.found * joint_counts(found, rates, size), None, None]
    if hasattr(values, "candidate"):
        distance = _candidate_distance(values, table)
        lag = min(priors.ISOLATION.median * distance / 2, joined)
        candidate = Source(lag, distance - 2 * lag, joined - lag, sister_errors=values.assembly_errors, **shared)
        tables[1] = values.candidate * joint_counts(candidate, rates, size).T
    if hasattr(values, "relative"):
        path = {"own": 2 * joined * values.fork, "sister": 2 * joined * (1 - values.fork)}
        least = priors.NEAREST_RELATIVE * table.clade.max_divergence * table.bases
        if hasattr(values, "candidate"):
            least = max(least, priors.RELATIVE_CONTRAST * _candidate_distance(values, table))
        branch = values.branch + max(least - path["sister"] - values.ancestral, 0)
        tables[2] = values.relative * joint_counts(Source(read=branch, **path, **to_found), rates, size)

    ratio = values.misplaced_slope ** (2 / size)
    shape = np.cumprod(np.full(size, ratio)) / ratio ** (size / 2)
    matching = [chance**values.seeding for chance in table.matching.tolist()]
    chances = np.concatenate([matching, values.misplaced * shape, values.candidate_misplaced * shape, [0, 0]])
    # An assembly lacks a little of its own species, and more of another.
    own, other = values.missing, values.unshared
    observed = np.zeros((3, size + 1, size + 1))
    for expected, missing, target in zip(tables, ((own, other), (other, own), (other, other)), observed):
        if expected is not None:
            target[:], chances[-2:] = expected, missing
            _as_observed(size, chances, target)
    return _Mixture(*observed)
