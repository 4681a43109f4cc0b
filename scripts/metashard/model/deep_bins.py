"""Bins far deeper than the others: satellites, organelles, plasmids, or contamination of the assembly."""

import numpy as np
from numpy.typing import NDArray

MIN_COARSE_BINS = 64


def find_piles(counts: np.ndarray, factor: float = 3) -> NDArray[np.bool_]:
    """A scaffold's reads may stand out only in bins of about its own length, so ever wider ones are tried too."""
    piles, width = np.zeros(len(counts), bool), 1
    while width == 1 or len(counts) >= MIN_COARSE_BINS * width:
        sums = np.add.reduceat(counts, np.arange(0, len(counts), width))
        if sums.any():
            piles |= np.repeat(sums > factor * np.median(sums[sums > 0]) + 8, width)[: len(counts)]
        width *= 4
    return piles
