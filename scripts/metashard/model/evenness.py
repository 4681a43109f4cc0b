"""Whether fragments are spread over a genome as so many should be. Shared genes and contamination are not."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expm1

from metashard.bits.layout import I64
from metashard.model.callable_bases import CallableBases
from metashard.model.counting import most_behind
from metashard.model.deep_bins import find_piles
from metashard.model.parameters import UNEVEN_QUARTILES
from metashard.model.subsample import Mask

# Finer bins would count what a strain lacks, or shares with a sister, against it.
MAX_BINS = 2000
MIN_BIN_WORDS = 4
FRAGMENTS_PER_BIN = 1.5
MIN_DEPTH = 0.05  # of the mean: in a deep sample, stray fragments reach every bin
MIN_CONTIGS = 20  # expected to be reached, for their number to count
_MIN_MEDIAN, _MIN_QUARTILE_BINS = 20, 8  # fragments a bin, and bins
_PILE_BINS = 1 << 10, 1 << 17


class Breadth(NamedTuple):
    reached: int  # parts of the genome
    expected: float

    @property
    def ratio(self) -> float:
        return min(self.reached / self.expected, 1.0) if self.reached else 0.0


def in_piles(callable_bases: CallableBases, positions: I64, counted: Mask, factor: float) -> Mask:
    """The fragments in spots where the `counted` ones lie `factor` times as deep as elsewhere."""
    _, words = callable_bases.locate(positions)
    bins = int(min(np.clip(4 * counted.sum(), *_PILE_BINS), max(callable_bases.words, 1)))
    labels = words * bins // max(callable_bases.words, 1)
    return find_piles(np.bincount(labels[counted], minlength=bins), factor=factor)[labels]


def is_uneven(callable_bases: CallableBases, positions: I64) -> bool:
    """Whether the depth varies all over the genome, as after amplification. A few deep spots do not count."""
    _, words = callable_bases.locate(positions)
    bins = min(len(positions) // _MIN_MEDIAN, callable_bases.words // MIN_BIN_WORDS, MAX_BINS)
    while bins >= _MIN_QUARTILE_BINS:
        counts = np.bincount(words * bins // callable_bases.words, minlength=bins)
        low, median, high = np.quantile(counts, [0.25, 0.5, 0.75]).tolist()
        if median >= _MIN_MEDIAN:
            return high > UNEVEN_QUARTILES * float(most_behind(low))
        bins //= 2
    return False


def measure_breadth(callable_bases: CallableBases, positions: I64, draws: float, narrowest: float) -> Breadth:
    """The lesser of that in contigs, and that in equal bins of at least `narrowest` words."""
    if not len(positions):
        return Breadth(0, 0)
    contigs, words = callable_bases.locate(positions)
    total = callable_bases.words
    bins = int(max(min(draws / FRAGMENTS_PER_BIN, MAX_BINS, total / narrowest), 1))
    counts = np.bincount(words * bins // total)
    breadth = Breadth(int((counts > MIN_DEPTH * len(positions) / bins).sum()), bins * -math.expm1(-draws / bins))
    # With few fragments, so that a contig that the strain lacks counts no more than its length.
    sizes = callable_bases.contig_words / total
    if draws <= FRAGMENTS_PER_BIN * MAX_BINS and draws >= len(positions) and narrowest < 2 * MIN_BIN_WORDS:
        expected = float(-expm1(-draws * sizes).sum())
        by_contig = Breadth(len(np.unique(contigs)), expected)
        if expected >= max(MIN_CONTIGS, breadth.expected) and by_contig.ratio < breadth.ratio:
            return by_contig
    return breadth
