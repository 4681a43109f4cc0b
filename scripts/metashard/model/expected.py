"""The mismatch counts to expect of a source."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64
from metashard.model.kernels import genealogy
from metashard.model.kernels.bundles import COUNTS
from metashard.model.parameters import CONSERVED_RATE, RATE_SPREAD

_source_table, _joint_table = kernel(genealogy.source_table), kernel(genealogy.joint_table)


class Lengths(NamedTuple):
    """Of a genealogy, as kernels/genealogy.py explains them."""

    lag: float = 0
    diversity: float = 1
    split: float = 0
    ancestral: float = 0
    read: float = 0
    own: float = 0
    sister: float = 0
    read_errors: float = 0
    own_errors: float = 0
    sister_errors: float = 0


class Rates(NamedTuple):
    """How the mutation rate varies among fragments."""

    spread: float  # of its logarithm
    conserved: float  # share
    conserved_rate: float = CONSERVED_RATE.median


@lru_cache(64)  # a fit varies one parameter at a time
def single_counts(lengths: Lengths, rates: Rates, size: int) -> F64:
    """(size,) by the mismatches against its own reference."""
    table = np.empty(size)
    _source_table(np.array(lengths + rates, np.float64), size, 1, table)
    return table


@lru_cache(64)
def joint_counts(lengths: Lengths, rates: Rates, size: int) -> F64:
    """(size + 1, size + 1), own reference first. The last row and column hold all higher counts."""
    table = np.empty((size + 1, size + 1))
    _joint_table(np.array(lengths + rates, np.float64), size, table)
    return table


def member_counts(distance: float, errors: float) -> F64:
    """(COUNTS,) the chance of each mismatch count, for a member so many mismatches from its reference."""
    lengths = Lengths(distance / 4, distance / 2 + 1e-3, genealogy.NEVER, read_errors=errors)
    return single_counts(lengths, Rates(RATE_SPREAD.median, 0), COUNTS)
