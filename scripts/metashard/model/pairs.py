"""The fit of a candidate beside a sister. Fragments are counted by their mismatches against both references.

The table is a mixture of a member of the sister, a member of the candidate, and a stranger that is neither.
"""

from typing import NamedTuple

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64
from metashard.model import parameters as priors
from metashard.model.expected import Lengths, Rates, joint_counts
from metashard.model.fitting import Fit, Parameter, Values, cell_errors, fit_counts
from metashard.model.kernels import genealogy
from metashard.model.parameters import Prior

Parameters = dict[str, Parameter]
_FEWEST_FRAGMENTS = 3  # fewer are not worth the rival fits, as they fail the test anyway
_as_observed = kernel(genealogy.as_observed)


class PairTable(NamedTuple):
    """Square tables, the sister's mismatches first. The last row and column hold all higher counts, and no match.

    Distances and errors are in mismatches a fragment.
    """

    counts: np.ndarray
    weights: F64  # fragments that make one independent draw
    errors: float
    distance: float  # of a typical fragment from the reference that fits it best
    diversity: float
    limit: float  # max_divergence
    bases: float
    matching: F64  # by mismatch count: the chance that the query finds such a place
    is_sister_found: bool


def fit_pair(table: PairTable, fits: list[Fit]) -> F64:
    """(2, rows, columns): the chance that a fragment is the candidate's, and a stranger's. Appends to `fits`.

    Each of the two stays only if the fit is clearly worse without it.
    """

    def expected_counts(values: Values) -> F64:
        return _mixture(values, table).sum(axis=0)

    def fitted(parameters: Parameters) -> Fit:
        fits.append(fit_counts(table.counts, table.weights, expected_counts, parameters, cell_errors(table.counts)))
        return fits[-1]

    shared, sister, candidate, stranger = _parameters(table)
    fit = fitted(shared | sister | candidate)
    if fit.deviance > priors.GOOD_FIT * fit.freedom + priors.STRANGER_DEVIANCE:  # else too little is left
        wider = fitted(shared | sister | candidate | stranger)
        fit = wider if wider.beats(fit, priors.STRANGER_DEVIANCE) else fit
    expected, has_stranger = _mixture(fit.values, table), hasattr(fit.values, "stranger")
    of_sister, own, of_stranger = expected / (expected.sum(axis=0) + 1e-12)
    # A member of the sister has yet to pass its own test. Until then its part counts as the candidate's.
    is_alone = not table.is_sister_found and fit.values.reach < priors.NEAR_REACH
    if is_alone:
        own, sister = own + of_sister, {}
    is_plainly_a_member = is_alone and not has_stranger and table.distance < priors.PLAIN_REACH * table.limit
    if is_plainly_a_member or (table.counts * (own >= 0.5)).sum() < _FEWEST_FRAGMENTS:
        return np.stack([own, of_stranger])

    # The candidate must do better than a stranger in its place, and than the others without it.
    others = fit.starts(shared | sister)
    starts = {"stranger": float((table.counts * (own + of_stranger)).sum()), "branch": 0.3, "fork": 0.7}
    rivals = [others | {name: stranger[name]._replace(start=start) for name, start in starts.items()}]
    if sister:
        rivals.append(others | fit.starts(stranger) if has_stranger else others)
    is_needed = all(fit.beats(fitted(rival), priors.SOURCE_DEVIANCE) for rival in rivals)
    return np.stack([own * is_needed, of_stranger])


class _Starts(NamedTuple):
    """Rough values from the table's margins, in fragments and in mismatches a fragment."""

    total: float
    sister: float
    candidate: float
    stranger: float
    apart: float  # the two references
    distance: float  # of a member
    further: float  # of a stranger


def _starts(table: PairTable) -> _Starts:
    counts, size = table.counts, len(table.counts) - 1
    first, second = np.indices(counts.shape)
    least, total = np.minimum(first, second), max(float(counts.sum()), 1)
    is_near, is_mostly_far = least <= table.limit + table.errors, table.distance >= table.limit / 2
    surely_far = 0.7 if is_mostly_far else 0

    def mean(values: np.ndarray, cells: np.ndarray, default: float) -> float:
        return float(((counts * values)[cells].sum() + default) / (counts[cells].sum() + 1))

    leading, clearly_leading, trailing = (
        float(counts[is_near & cells].sum()) for cells in (first > second, first > second + 1, first < second)
    )
    decided, far = max(leading + trailing, 1), max(float(counts[~is_near].sum()), surely_far * total)
    return _Starts(
        total=total,
        sister=max((total - far) * trailing / decided, total / 50),
        candidate=max(clearly_leading / 2, (leading - trailing) / decided * total) * (1 - surely_far) + 0.1,
        stranger=far + 1,
        apart=max(mean(np.abs(first - second), np.maximum(first, second) < size, size), 0.1),
        distance=table.diversity if is_mostly_far else max(table.distance, table.diversity / 4),
        further=mean(least, ~is_near | is_mostly_far, table.limit),
    )


def _parameters(table: PairTable) -> tuple[Parameters, ...]:
    """Those that all three sources share, and those of each. A reach is a distance over max_divergence."""
    start, limit = _starts(table), table.limit
    usual_reach = min(table.diversity / limit, priors.NEAR_REACH)
    unmatched = min(table.counts[:, -1].sum() / start.total + 0.01, 0.9)
    unsure_errors = (1 - priors.SURE_ERRORS) * table.errors + priors.UNSTATED_MISMATCHES
    shared = {
        "reach": Parameter(
            Prior(usual_reach, priors.REACH_SPREAD), min(start.distance / limit, priors.NEAR_REACH), is_share=True
        ),
        "isolation": Parameter(priors.ISOLATION, is_share=True),
        "split": Parameter(Prior(start.apart / 2, priors.LOOSE)),
        "ancestral": Parameter(_times(priors.ANCESTRAL_DIVERSITY, table.diversity)),
        "rate_spread": Parameter(priors.RATE_SPREAD, is_share=True),
        "conserved": Parameter(priors.CONSERVED, is_share=True),
        "errors": Parameter(Prior(unsure_errors, priors.LOOSE)),
        "assembly_errors": Parameter(_times(priors.ASSEMBLY_ERRORS, table.bases)),
        "missing": Parameter(priors.MISSING, is_share=True),
        "unshared": Parameter(priors.UNSHARED, unmatched, is_share=True),
        "misplaced": Parameter(priors.MISPLACED),
        "candidate_misplaced": Parameter(priors.MISPLACED),
        "misplaced_slope": Parameter(priors.MISPLACED_SLOPE),
        "seeding": Parameter(priors.SEEDING),
    }
    sister = {"sister": Parameter(Prior(start.total, priors.VAGUE), start.sister)}
    candidate = {
        "candidate": Parameter(_times(priors.CANDIDATE_SHARE, start.total), start.candidate),
        "candidate_reach": Parameter(Prior(usual_reach, priors.DIVERSITY_SPREAD), is_share=True),
    }
    stranger = {
        "stranger": Parameter(_times(priors.STRANGER_SHARE, start.total), start.stranger),
        "branch": Parameter(Prior(limit, priors.LOOSE), max(start.further - table.errors - start.apart / 2, limit / 4)),
        "fork": Parameter(priors.FORK, is_share=True),
    }
    return shared, sister, candidate, stranger


def _times(prior: Prior, factor: float) -> Prior:
    return Prior(prior.median * factor, prior.spread)


def _mixture(values: Values, table: PairTable) -> F64:
    """(3, rows, columns): the expected counts of the sister, the candidate and the stranger."""
    size, rates = len(table.counts) - 1, Rates(values.rate_spread, values.conserved)
    distance, own_distance = values.reach * table.limit, getattr(values, "candidate_reach", 0) * table.limit
    lag = values.isolation * distance / 2
    joined = lag + values.split
    shared = {"ancestral": values.ancestral, "read_errors": values.errors + priors.SURE_ERRORS * table.errors}
    expected = np.zeros((3, size + 1, size + 1))
    if hasattr(values, "sister"):
        lengths = Lengths(lag, distance - 2 * lag, values.split, own_errors=values.assembly_errors, **shared)
        expected[0] = values.sister * joint_counts(lengths, rates, size)
    if hasattr(values, "candidate"):
        lag = min(priors.ISOLATION.median * own_distance / 2, joined)
        lengths = Lengths(lag, own_distance - 2 * lag, joined - lag, sister_errors=values.assembly_errors, **shared)
        expected[1] = values.candidate * joint_counts(lengths, rates, size).T
    if hasattr(values, "stranger"):
        path = {"own": 2 * joined * values.fork, "sister": 2 * joined * (1 - values.fork)}
        least = max(priors.NEAREST_STRANGER * table.limit, priors.STRANGER_CONTRAST * own_distance)
        branch = values.branch + max(least - path["sister"] - values.ancestral, 0)
        lengths = Lengths(read=branch, own_errors=values.assembly_errors, **path, **shared)
        expected[2] = values.stranger * joint_counts(lengths, rates, size)

    ratio = values.misplaced_slope ** (2 / size)
    shape = np.cumprod(np.full(size, ratio)) / ratio ** (size / 2)
    matching = [chance**values.seeding for chance in table.matching.tolist()]
    chances = np.concatenate([matching, values.misplaced * shape, values.candidate_misplaced * shape, [0, 0]])
    # An assembly lacks a little of its own species, and more of another.
    own, other = values.missing, values.unshared
    for counts, missing in zip(expected, ((own, other), (other, own), (other, other))):
        if counts.any():
            chances[-2:] = missing
            _as_observed(size, chances, counts)
    return expected
