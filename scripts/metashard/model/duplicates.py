"""How often the library holds one molecule."""

import numpy as np
from scipy.special import xlogy

from metashard.model.counting import sum_by
from metashard.model.subsample import Subsample

SPOT_BASES = 256
MAX_OCCUPIED = 0.05  # of a spot's starts and spans; in a deeper one, many fragments are equal by chance
MIN_MOLECULES = 200  # deeper spots are used too, until there are so many


def copies_of_a_molecule(subsample: Subsample) -> float:
    """Measured where the depth is low, as an organelle's fragments coincide without being copies."""
    if not len(subsample.weights):
        return 1.0
    positions = subsample.places[subsample.match_starts[:-1]] >> 1
    _, spots = np.unique(positions // SPOT_BASES, return_inverse=True)
    fragments, distinct = sum_by(spots, subsample.weights), sum_by(spots, subsample.weights * subsample.is_first_copy)
    span_shares = np.bincount(subsample.spans[subsample.is_first_copy]) / subsample.is_first_copy.sum()
    room = SPOT_BASES / float((span_shares * span_shares).sum())
    occupied = np.minimum(distinct / room, 0.99)
    ascending = np.sort(distinct)
    enough = ascending[min(int(np.searchsorted(ascending.cumsum(), MIN_MOLECULES)), len(ascending) - 1)]
    is_used = (occupied <= MAX_OCCUPIED) | (distinct <= enough)
    molecules = -distinct * xlogy(1, 1 - occupied) / occupied  # as for a Poisson process
    return max(float(fragments[is_used].sum() / molecules[is_used].sum()), 1.0)
