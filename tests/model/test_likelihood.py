"""The expected tables against `plain_genealogy`, the fit, and the counting experiment against its own promises."""

import numpy as np
import pytest
from fenced_memory import fenced, fenced_zeros
from metashard.bits.compiled import kernel
from metashard.model.counting import Count
from metashard.model.fitting import Parameter, fit_counts
from metashard.model.kernels import genealogy
from metashard.model.parameters import Prior
from metashard.model.sources import Rates, Source, joint_counts, single_counts
from references import plain_genealogy as plain

DRAWS = 400_000


@pytest.mark.parametrize("seed", range(8))
def test_expected_tables(seed):
    rng, size = np.random.default_rng(seed), (6, 14, 28)[seed % 3]
    source = Source(*rng.exponential([0.3, 1, 2, 1, 0.3, 0.3, 0.3, 0.3, 0.1, 0.1]))
    source = source._replace(split=(0, genealogy.NEVER, source.split)[min(seed, 2)])
    rates = Rates(rng.uniform(0, 0.7), rng.uniform(0, 0.2), rng.uniform(0.05, 0.4))
    own, sister = (np.minimum(counts, size) for counts in plain.mismatch_counts(rng, source, rates, DRAWS))
    drawn = np.bincount(own * (size + 1) + sister, minlength=(size + 1) ** 2).reshape(size + 1, -1)
    for counts, chances in (
        (drawn, joint_counts(source, rates, size)),
        (drawn.sum(axis=1)[:-1], single_counts(source, rates, size)),
    ):
        assert (abs(counts - DRAWS * chances) < 5 * np.sqrt(DRAWS * chances + 2) + 0.03 * counts).all()  # quadrature


def test_what_the_query_makes_of_a_table():
    rng, size = np.random.default_rng(0), 5
    table, chances = rng.random((size + 1, size + 1)), rng.random(3 * size + 2)
    expected = plain.as_observed(table, chances[:size], chances[size:-2].reshape(2, -1), chances[-2:])
    kernel(genealogy.as_observed)(size, fenced(chances, float), table := fenced(table, float))
    assert table == pytest.approx(expected)


def test_deviances():
    rng = np.random.default_rng(0)
    observed, expected, errors = rng.poisson(rng.exponential(5, 50)), rng.exponential(5, 50), rng.uniform(0.05, 0.5, 50)
    residuals = fenced_zeros(50)
    kernel(genealogy.deviances)(50, *(fenced(values, float) for values in (observed, expected, errors)), residuals)
    assert residuals == pytest.approx(plain.deviances(observed, expected, errors), abs=1e-6)


def test_a_fit_finds_the_parameters_with_their_errors():
    def model(values):
        return values.size * values.ratio ** np.arange(12)

    rng, misses = np.random.default_rng(0), []
    parameters = {"size": Parameter(Prior(10, 5)), "ratio": Parameter(Prior(0.2, 3), is_share=True)}
    for _ in range(60):
        fit = fit_counts(rng.poisson(200 * 0.7 ** np.arange(12)).astype(float), 1, model, parameters, 0.001)
        misses.append((fit.values.ratio - 0.7) / fit.errors(lambda values: [values.ratio])[0])
    assert abs(np.mean(misses)) < 0.4 and 0.7 < np.std(misses) < 1.2


@pytest.mark.parametrize(("background", "error"), [(0.3, 1), (5, 0.3), (400, 0.35)])
def test_significance_bound_and_limit_agree(background, error):
    rng, empty = np.random.default_rng(0), Count(background, background, error, 0.5)

    def counts(fragments):
        means = 0.5 * fragments + background * rng.lognormal(0, error / 2, 200)
        return [Count(observed, background, error, 0.5) for observed in rng.poisson(means).tolist()]

    assert not any(count.is_significant for count in counts(0))
    assert sum(count.is_significant for count in counts(empty.needed())) >= 190
    assert sum(count.is_significant for count in counts(empty.needed() / 3)) < 100
    assert sum(count.upper_bound() >= empty.needed() / 2 for count in counts(empty.needed() / 2)) >= 190
