"""A genome's depth from binned reads, and shares of genome copies with their intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import F64
from metashard.model.deep_bins import find_piles

FRAGMENTS_PER_BIN = 30
MAX_EMPTY_FRAGMENTS = 7  # expected in a stretch without one; by chance, under 1 % of a genome lies in such
MIN_BINS = 8
OUTLIER_SIGMAS = 3
Z = 1.96
_FINE_BINS = 1 << 10, 1 << 17  # the fewest and the most


class Depth(NamedTuple):
    value: float
    variance: float  # of its logarithm


class Share(NamedTuple):
    value: float
    low: float
    high: float


def word_shift(words: int, fragments: float) -> int:
    """A word >> so much is its bin, of which there are about four for each fragment."""
    return ((words - 1) // int(np.clip(4 * fragments, *_FINE_BINS))).bit_length()


def robust_depth(fragments: F64, bases: F64, words: F64) -> Depth | None:
    """The mean over callable sequence, without the bins that are far from the median.

    Those hold satellites, organelles, plasmids or contamination, or what the sampled strain lacks.
    """
    if not fragments[words > 0].any():
        return None
    piles = find_piles(fragments)
    if not fragments[~piles].any():
        piles[:] = False
    fragments, bases, words = (np.where(piles, 0, values) for values in (fragments, bases, words))
    fragments, bases, words = _in_equal_bins(fragments, bases, words)
    kept, dispersion = words > 0, 1.0
    if kept.sum() >= MIN_BINS:
        rate = np.median(fragments[kept] / words[kept])
        # Square roots of Poisson counts scatter symmetrically, with a standard deviation of a half.
        residuals = 2 * (np.sqrt(fragments + 0.375) - np.sqrt(rate * words + 0.375))
        centre, inside = 0.0, kept
        for _ in range(3):
            spread = max(1.4826 * np.median(np.abs(residuals[inside] - centre)), 1)
            inside = kept & (np.abs(residuals - centre) <= OUTLIER_SIGMAS * spread)
            centre = float(np.median(residuals[inside]))
        if fragments[inside].any():
            kept = inside
        dispersion = max(math.fsum(((residuals[kept] - centre) ** 2).tolist()) / kept.sum(), 1)
    depth = float(bases[kept].sum()) / (64 * float(words[kept].sum()))
    return Depth(depth, dispersion / float(fragments[kept].sum()))


def mean_depth(fragments: F64, bases: F64, words: F64) -> Depth | None:
    """For a depth that varies so much all over that no bin is an outlier."""
    if not fragments[words > 0].any():
        return None
    fragments, bases, words = _in_equal_bins(fragments, bases, words)
    rates = fragments[words > 0] / words[words > 0]
    return Depth(float(bases.sum()) / (64 * float(words.sum())), float(rates.var() / rates.mean() ** 2) / len(rates))


def _in_equal_bins(fragments: F64, bases: F64, words: F64) -> list[F64]:
    count = max(int(fragments.sum()) // FRAGMENTS_PER_BIN, 1)
    labels = (words.cumsum() - words) * count // words.sum()
    starts = np.flatnonzero(np.diff(labels, prepend=-1))
    return [np.add.reduceat(values, starts) for values in (fragments, bases, words)]


def lacking_bins(fragments: F64, words: F64) -> NDArray[np.bool_]:
    """Stretches that are too long to be empty by chance: genes that the sampled strain lacks."""
    lacking, is_empty = np.zeros(len(words), bool), fragments < 0.01
    starts = np.flatnonzero(np.diff(is_empty, prepend=~is_empty[0]))
    runs = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(words)))
    fragments = np.where(find_piles(fragments), 0, fragments)
    for _ in range(2):
        rate = fragments.sum() / max(words[~lacking].sum(), 1)
        lacking = is_empty & (rate * np.add.reduceat(words, starts)[runs] > MAX_EMPTY_FRAGMENTS)
    return lacking


def shares_of(estimates: list[Depth]) -> list[Share]:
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
