"""The coalescent of a fragment and two references, by drawing genealogies, and the rest of the likelihood by scipy."""

import numpy as np
from scipy import stats


def mismatch_counts(rng, source, rates, draws):
    """Against its own reference, and against the sister's."""
    step, conserved = np.exp(np.sqrt(3) * rates.spread), rates.conserved / (1 + rates.conserved)
    factors = np.array([1 / step, 1, step, rates.conserved_rate, np.sqrt(rates.conserved_rate)])
    shares = np.array([*np.array([1, 4, 1]) / 6 * (1 - 2 * conserved), conserved, conserved])
    rate = rng.choice(factors / (factors * shares).sum(), draws, p=shares)

    wait, joined = rng.exponential(source.diversity / 2, draws), source.lag + source.split
    is_within = wait < source.split
    first = np.where(is_within, source.lag + wait, joined + rng.exponential(source.ancestral / 6, draws))
    root = np.maximum(first, joined) + rng.exponential(source.ancestral / 2, draws)
    last = np.where(is_within, 2, rng.integers(3, size=draws))  # the lineage that joins the other two at the root
    further = (source.read, source.read_errors), (source.own, source.own_errors), (source.sister, source.sister_errors)
    read, own, sister = (
        rng.poisson(rate * (np.where(last == lineage, 2 * root - first, first) + length) + errors)
        for lineage, (length, errors) in enumerate(further)
    )
    return read + own, read + sister


def as_observed(table, matching, misplaced, missing):
    for rates, lost in zip(misplaced, missing):
        found = np.append(matching * (1 - lost), 0)
        moves = np.diag(found) + np.append(rates, 0)[:, None]  # to each count, from each count
        moves[-1] = 1 - found
        table = (moves @ table).T
    table[-1, -1] = 0
    return table


def deviances(observed, expected, errors):
    def likelihood(mean):
        return stats.nbinom.logpmf(observed, errors**-2, 1 / (1 + mean * errors**2))

    return np.sign(observed - expected) * np.sqrt(2 * (likelihood(observed) - likelihood(expected)))
