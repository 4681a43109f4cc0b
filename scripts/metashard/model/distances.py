"""How far the fragments that fit a species best lie from its reference: a member, an unknown relative, or both."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters as priors
from metashard.model.counting import Count, telling_cells
from metashard.model.fitting import Parameter, Values, fit_counts
from metashard.model.kernels.genealogy import NEVER
from metashard.model.pairs import tail_share
from metashard.model.parameters import Clade, Prior
from metashard.model.sources import Rates, Source, single_counts

_LEAST_MATCHING = 0.05
_TAIL = Prior(0.01, 1.5)  # the share that is spread over all counts


class Histogram(NamedTuple):
    counts: np.ndarray  # fragments by their mismatch count
    weight: float  # fragments that make one independent draw
    bases: float  # compared in a fragment
    errors: float  # in a fragment
    steady_errors: float  # the part that all reads share; the rest varies as the distance does
    limit: float  # the mean count beyond which a source is a relative
    clade: Clade
    matching: F64  # by mismatch count: the chance that the sketch finds the fragment


@dataclass(frozen=True)
class Distances:
    member: F64  # by mismatch count: the chance that a fragment is a member's
    relative: F64  # and a relative's
    tail: F64  # and in neither peak
    member_mean: float  # mismatches; NaN without a member
    relative_mean: float
    count: Count  # of the member's fragments, over the relative's conserved ones
    error: float  # of the member's fragments
    histogram: Histogram

    @property
    def member_fragments(self) -> float:
        return float((self.histogram.counts * self.member).sum())

    @property
    def relative_fragments(self) -> float:
        return float((self.histogram.counts * self.relative).sum())

    def own(self, has_relative: bool) -> F64:
        """By mismatch count: the chance that a fragment is the member's, with its tail."""
        if has_relative:
            return self.member
        far = 1 - self.member
        return self.member + far * tail_share(
            float((self.histogram.counts * far).sum()), self.member_fragments, self.histogram.clade
        )


def fit_distances(histogram: Histogram) -> Distances:
    counts, steps = histogram.counts, np.arange(len(histogram.counts))
    total = max(float(counts.sum()), 1e-9)

    def mean(weights: np.ndarray) -> float:
        """As sequenced: of short fragments, the sketch finds mostly those that differ little."""
        sequenced = counts * weights / np.maximum(histogram.matching, _LEAST_MATCHING)
        return float((sequenced * steps).sum() / max(sequenced.sum(), 1e-9))

    def peaks(values: Values) -> tuple[F64, F64, F64]:
        near, far, tail = _peaks(values, histogram)
        return near * histogram.matching, far * histogram.matching, tail * histogram.matching

    def expected_counts(values: Values) -> F64:
        near, far, tail = peaks(values)
        return near + far + tail

    low, median, high = (float(np.searchsorted(counts.cumsum(), part * total)) for part in (0.05, 0.5, 0.9))
    diversity = histogram.clade.diversity * histogram.bases + histogram.errors - histogram.steady_errors
    one = {
        "near": Parameter(Prior(total, 4)),
        "distance": Parameter(Prior(diversity, 2), max(median - histogram.steady_errors, diversity / 2)),
        "isolation": Parameter(Prior(0.5, 2), is_share=True),
        "rate_spread": Parameter(priors.RATE_SPREAD, is_share=True),
        "conserved": Parameter(priors.CONSERVED, is_share=True),
        "conserved_rate": Parameter(priors.CONSERVED_RATE, is_share=True),
        "tail": Parameter(Prior(_TAIL.median * total, _TAIL.spread)),
    }
    # A cell that holds much of the genome averages over more of it.
    error = np.clip(
        priors.BULK_ERROR * np.sqrt(0.1 * total / (counts + 1e-9)), priors.BULK_ERROR, 2 * priors.CELL_ERROR
    )
    single = fit = fit_counts(counts, histogram.weight, expected_counts, one, error)
    if fit.deviance > priors.PEAK_DEVIANCE:
        is_near = steps <= histogram.limit
        two = one | {
            "near": Parameter(Prior(total, 4), float(counts[is_near].sum()) / 2 + 0.1),
            "distance": Parameter(
                Prior(diversity, priors.DIVERSITY_SPREAD), max(low - histogram.steady_errors, diversity)
            ),
            "isolation": Parameter(priors.ISOLATION, is_share=True),
            "far": Parameter(Prior(total, 4), float(counts[~is_near].sum()) + 0.1),
            "further": Parameter(
                Prior(histogram.limit, 2), max(max(mean(1.0 - is_near), high / 2) - histogram.limit, 0.5)
            ),
        }
        wider = fit_counts(counts, histogram.weight, expected_counts, two, error)
        fit = wider if wider.deviance + priors.PEAK_DEVIANCE * wider.scatter < fit.deviance else fit

    near, far, tail = peaks(fit.values)
    expected = near + far + tail + 1e-12
    member, relative, none = near / expected, far / expected, np.zeros(len(counts))
    if mean(member) > histogram.limit:
        both = member + relative
        return Distances(none, both, 1 - both, math.nan, mean(both), _hidden_member(histogram), 0, histogram)
    if not far.any() or mean(relative) <= histogram.limit:
        both = member + relative
        return Distances(both, none, 1 - both, mean(both), math.nan, Count(total), 0, histogram)
    telling = telling_cells(near / near.sum(), far + tail, histogram.weight)

    def derived(values: Values) -> list[float]:
        near, far, tail = peaks(values)
        background = math.log(float((far + tail)[telling].sum()) + 1e-9)
        return [background, float((counts * near / (near + far + tail + 1e-12)).sum())]

    (background, _), (background_error, own_error) = derived(fit.values), fit.errors(derived)
    efficiency = float(near[telling].sum() / near.sum())
    count = Count(float(counts[telling].sum()), math.exp(background), background_error, efficiency, histogram.weight)
    if single.values.distance + histogram.steady_errors <= histogram.limit:  # a member either way
        count = replace(count, error=0)
    elif count.excess:
        count = count.with_likelihood_ratio((single.deviance - fit.deviance) / fit.scatter)
    hidden_tail = histogram.clade.tail * min(float(far.sum()), float(near.sum()))
    confusable = float((counts * member * (1 - member)).sum())
    own_error = math.hypot(own_error, priors.CONFUSION_ERROR * confusable, hidden_tail)
    return Distances(member, relative, tail / expected, mean(member), mean(relative), count, own_error, histogram)


def _peaks(values: Values, histogram: Histogram) -> tuple[F64, F64, F64]:
    """Expected counts of the nearer source, of the further one, and of the tail."""
    size, rates = len(histogram.counts), Rates(values.rate_spread, values.conserved, values.conserved_rate)
    lag = values.isolation * values.distance
    near = Source(lag / 2, values.distance - lag, NEVER, read_errors=histogram.steady_errors)
    far = np.zeros(size)
    if hasattr(values, "far"):
        ancestral = priors.ANCESTRAL_DIVERSITY.median * histogram.clade.diversity * histogram.bases
        least = max(
            priors.RELATIVE_CONTRAST * (values.distance + histogram.steady_errors) - histogram.steady_errors,
            2 * ancestral,
        )
        source = near._replace(lag=(least + values.further - ancestral) / 2, diversity=ancestral)
        far = values.far * single_counts(source, rates, size)
    return (
        values.near * single_counts(near, rates, size),
        far,
        values.tail / size * np.minimum(np.arange(size) / (2 * values.distance + 4), 1),
    )


def _hidden_member(histogram: Histogram) -> Count:
    """A typical member beneath a relative, whose nearest fragments the fit cannot tell from a member's."""
    member = Source(0, histogram.clade.diversity * histogram.bases, NEVER, read_errors=histogram.errors)
    signal = single_counts(member, Rates(priors.RATE_SPREAD.median, 0), len(histogram.counts))
    telling = np.arange(len(signal)) <= np.searchsorted(signal.cumsum(), 0.5)
    observed = float(histogram.counts[telling].sum())
    return Count(observed, observed, priors.CONSERVED.spread / 2, float(signal[telling].sum()), histogram.weight)
