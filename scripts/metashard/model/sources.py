"""The mismatch counts to expect of a member of a species, and of an unknown relative."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64
from metashard.model.kernels import genealogy
from metashard.model.parameters import CONSERVED_RATE

NEVER = 1e9  # a split that no lineage reaches

_add_source = kernel(genealogy.add_source)


class Source(NamedTuple):
    """kernels/genealogy.py explains the lengths."""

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


@lru_cache(8)
def _classes(rates: Rates) -> tuple[F64, F64]:
    """Gauss-Hermite's three points, conserved sequence, and fragments that are half conserved. The mean is 1."""
    step, conserved = math.exp(math.sqrt(3) * rates.spread), rates.conserved / (1 + rates.conserved)
    free = 1 - 2 * conserved
    factors = 1 / step, 1, step, rates.conserved_rate, math.sqrt(rates.conserved_rate)
    shares = free / 6, 2 * free / 3, free / 6, conserved, conserved
    return np.array(factors) / math.fsum(map(math.prod, zip(factors, shares))), np.array(shares)


def _table(source: Source, rates: Rates, rows: int, columns: int) -> F64:
    table = np.zeros((rows, columns))
    factors, shares = _classes(rates)
    _add_source(np.array(source, np.float64), len(factors), factors, shares, rows, columns, table)
    return table


@lru_cache(64)  # a fit varies one parameter at a time
def single_counts(source: Source, rates: Rates, size: int) -> F64:
    """(size,) by the mismatches against its own reference."""
    return _table(source, rates, size, 1)[:, 0]


@lru_cache(64)
def joint_counts(source: Source, rates: Rates, size: int) -> F64:
    """(size + 1, size + 1), own reference first. The last row and column hold all higher counts."""
    table = np.zeros((size + 1, size + 1))
    table[:size, :size] = inner = _table(source, rates, size, size)
    table[:size, size] = single_counts(source, rates, size) - inner.sum(axis=1)
    # A fragment meets the sister's reference only in the ancestor, whatever it met before.
    joined = 2 * (source.lag + source.split) + source.read + source.sister
    errors = source.read_errors + source.sister_errors
    sister = Source(diversity=max(source.ancestral, 1e-9), split=NEVER, read=joined, read_errors=errors)
    table[size, :size] = single_counts(sister, rates, size) - inner.sum(axis=0)
    table[size, size] = 1 - table.sum()
    return np.maximum(table, 0)
