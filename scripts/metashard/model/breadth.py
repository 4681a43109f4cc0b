"""Whether reads are spread over a genome as widely as so many should be."""

import math
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import I64
from metashard.model.evidence import GroupEvidence
from metashard.model.kernels.bundles import CLASSES
from metashard.model.piles import find_piles

# Finer bins would count what a strain lacks, or shares with a sister, against it.
MAX_BINS = 2000
MIN_BIN_WORDS = 4


class Breadth(NamedTuple):
    ratio: float
    reached: int  # bins
    expected: float
    piled: int  # units that were left out, in bins far deeper than the others
    outside_piles: I64  # up to each class: bins with such a unit, and so at least as many units


def measure_breadth(evidence: GroupEvidence, last_class: int, units_per_read: float) -> Breadth:
    reached = evidence.best_in_bin >= CLASSES - last_class
    # A contaminated scaffold must not hide a true trace that lies evenly beside it.
    piles = find_piles(np.where(reached, evidence.placed_in_bin, 0))
    piled = int(evidence.placed_in_bin[piles].sum())
    outside = np.bincount(CLASSES - evidence.best_in_bin[~piles], minlength=CLASSES + 1)[:CLASSES].cumsum()
    reached &= ~piles
    if not reached.any():
        return Breadth(0.0, 0, 0.0, piled, outside)
    distinct = evidence.fragments / evidence.owned.sum()
    units = max((evidence.placed[: last_class + 1].sum() - piled) * distinct, reached.sum()) / units_per_read
    territory = np.where(piles, 0, evidence.territory)
    bins = max(min(units / 1.5, MAX_BINS, territory.sum() / MIN_BIN_WORDS), 1)
    # Bins of about equal territory.
    labels = ((territory.cumsum() - territory) * int(bins)) // territory.sum()
    sizes = np.bincount(labels, territory)
    expected = math.fsum(-math.expm1(-units * size / territory.sum()) for size in sizes.tolist())
    found = len(np.unique(labels[reached]))
    return Breadth(min(found / expected, 1.0), found, expected, piled, outside)
