"""How many units of one long read a group owns. One species' DNA may be in far longer pieces than another's."""

from typing import NamedTuple

import numpy as np

from metashard.bits.layout import DIFFERENCES_SHIFT, FIELD_MASK, GENOME_SHIFT, I64
from metashard.model.kernels.bundles import Groups
from metashard.model.merged import MergedHits


class UnitsPerRead(NamedTuple):
    mean: float
    weighted: float  # of the read that a random unit lies in


def units_per_read(hits: MergedHits, groups: Groups) -> list[UnitsPerRead]:
    """For each group."""

    def moments(block: int) -> I64:
        """Each group's reads, their units, and the squares of each read's units."""
        units, unit_starts = hits.units(block)
        assert unit_starts is not None
        counts = units.counts[: units.size]
        ranks, places = units.rows[: 2 * int(counts.sum())].reshape(-1, 2).T
        labels = groups.of_genome[places >> GENOME_SHIFT]
        order = (ranks >> DIFFERENCES_SHIFT & FIELD_MASK) * groups.size + labels
        best = np.full(units.size, unowned := np.iinfo(np.int64).max)
        np.minimum.at(best, np.repeat(np.arange(units.size), counts)[labels >= 0], order[labels >= 0])
        reads = np.repeat(np.arange(len(unit_starts) - 1), np.diff(unit_starts))
        owners, sizes = np.unique((reads * groups.size + best % groups.size)[best < unowned], return_counts=True)
        return np.array([np.bincount(owners % groups.size, sizes**power, groups.size) for power in range(3)], np.int64)

    if hits.totals.pieces == hits.totals.reads or not groups.size:
        return [UnitsPerRead(1, 1)] * groups.size
    sums = np.maximum(sum(hits.each(moments)), 1)
    return [UnitsPerRead(units / reads, squares / units) for reads, units, squares in sums.T.tolist()]
