"""The expected table of a source's fragments, by their mismatch counts against two references.

A fragment, its own reference and the sister's are three lineages of a coalescent (Lohse, Harrison and Barton 2011,
Genetics 189: 977). Mutations on the fragment's branch add to both counts, those on a reference's branch to one.
Lengths are in mutations a fragment. A table is (rows, columns), own reference first. With one column it is the
distribution of the first count alone.
"""

import math

from numba import float64

from metashard.bits.layout import F64
from metashard.bits.machine import inlined, jit, scratch

MAX_CELLS = 1024
# The words of `lengths`.
#   LAG: before the fragment can meet its own reference. DIVERSITY: twice the mean wait from then on.
#   SPLIT: from LAG until the species join. ANCESTRAL: the diversity there.
#   READ, OWN, SISTER: further lengths of the three branches. The errors do not follow the mutation rate.
LAG, DIVERSITY, SPLIT, ANCESTRAL, READ, OWN, SISTER, READ_ERRORS, OWN_ERRORS, SISTER_ERRORS, LENGTHS = range(11)
_WAITS = 10  # mean waits within which the fragment meets its reference, if ever
_NODES = (0.0337652429, 0.1693953068, 0.3806904070, 0.6193095930, 0.8306046932, 0.9662347571)  # Gauss-Legendre
_WEIGHTS = (0.0856622462, 0.1803807865, 0.2339569673, 0.2339569673, 0.1803807865, 0.0856622462)


@jit
def add_source(lengths: F64, classes: int, rates: F64, shares: F64, rows: int, columns: int, table: F64) -> int:
    """Sum over classes of mutation rate."""
    part, spare = scratch(float64, MAX_CELLS), scratch(float64, MAX_CELLS)
    cells, lag, split, wait = rows * columns, lengths[LAG], lengths[SPLIT], lengths[DIVERSITY] / 2
    apart, reach = math.exp(-split / wait), min(split, _WAITS * wait)
    total = 0.0
    for node in range(len(_NODES)):
        total += _WEIGHTS[node] * math.exp(-_NODES[node] * reach / wait)
    for at in range(classes):
        rate, ancestral = rates[at], rates[at] * lengths[ANCESTRAL]
        read = rate * lengths[READ] + lengths[READ_ERRORS]
        own = rate * lengths[OWN] + lengths[OWN_ERRORS]
        sister = rate * lengths[SISTER] + lengths[SISTER_ERRORS]
        if apart < 1:  # the fragment meets its own reference first
            for cell in range(cells):
                part[cell] = 0
            for node in range(len(_NODES)):
                time = _NODES[node] * reach
                near, far = rate * (lag + time), rate * (lag + 2 * split - time)
                _poisson(read + near, own + near, sister + far, rows, columns, spare)
                _add(spare, _WEIGHTS[node] * math.exp(-time / wait) / total, cells, part)
            _wait(part, 0.0, 0.0, ancestral, rows, columns, part)
            _add(part, shares[at] * (1 - apart), cells, table)
        if apart > 1e-9:  # all three reach the ancestor, where any two may meet first
            joined = rate * (lag + split)
            _poisson(read + joined, own + joined, sister + joined, rows, columns, part)
            _wait(part, ancestral / 6, ancestral / 6, ancestral / 6, rows, columns, part)
            for last in range(3):
                _wait(
                    part,
                    ancestral * (last == 0),
                    ancestral * (last == 1),
                    ancestral * (last == 2),
                    rows,
                    columns,
                    spare,
                )
                _add(spare, shares[at] * apart / 3, cells, table)
    return 0


@inlined
def _add(source: F64, factor: float, cells: int, target: F64) -> None:
    for cell in range(cells):
        target[cell] += factor * source[cell]


@jit
def _poisson(both: float, first: float, second: float, rows: int, columns: int, table: F64) -> None:
    """Two Poisson counts with a common part."""
    if columns == 1:
        both, first, second = 0.0, first + both, 0.0
    table[0] = math.exp(-both - first - second)
    for column in range(1, columns):
        table[column] = table[column - 1] * second / column
    for row in range(1, rows):
        at, down, across = row * columns, first / row, both / row
        table[at] = down * table[at - columns]
        for cell in range(at + 1, at + columns):
            table[cell] = down * table[cell - columns] + across * table[cell - columns - 1]


@jit
def _wait(source: F64, both: float, first: float, second: float, rows: int, columns: int, table: F64) -> None:
    """Add the mutations of one exponential wait, whose mean lengthens the branches by so much."""
    if columns == 1:
        both, first, second = 0.0, first + both, 0.0
    none = 1 / (1 + both + first + second)
    for row in range(rows):
        at = row * columns
        for cell in range(at, at + columns):
            table[cell] = none * source[cell]
        if row:
            table[at] += none * first * table[at - columns]
            for cell in range(at + 1, at + columns):
                table[cell] += none * (first * table[cell - columns] + both * table[cell - columns - 1])
        if second:
            for cell in range(at + 1, at + columns):
                table[cell] += none * second * table[cell - 1]


@jit
def as_observed(size: int, expected: F64, matching: F64, missing: F64, misplaced: F64, table: F64) -> int:
    """What the query makes of a (size + 1, size + 1) table, whose last row and column stand for no match.

    A place is found with the chance `matching` of its count, unless it is `missing` from that assembly. Besides,
    a fragment lands on another place with the rates `misplaced`, (2, size).
    """
    side = size + 1
    for cell in range(side * side):
        table[cell] = expected[cell]
    for axis in range(2):
        along, across = (side, 1) if axis == 0 else (1, side)
        for line in range(side):
            first, total, kept = line * across, table[line * across + size * along], 0.0
            for count in range(size):
                total += table[first + count * along]
            for count in range(size):
                found = table[first + count * along] * matching[count] * (1 - missing[axis])
                table[first + count * along] = found + total * misplaced[axis * size + count]
                kept += found
            table[first + size * along] = total - kept
    table[side * side - 1] = 0  # such fragments are mostly not seen
    return 0


@jit
def deviances(cells: int, observed: F64, expected: F64, errors: F64, residuals: F64) -> int:
    """Signed roots of the negative binomial deviance, for a relative error of each expected count."""
    for cell in range(cells):
        count, mean, size = observed[cell], expected[cell], 1 / (errors[cell] * errors[cell])
        half = (count + size) * math.log((mean + size) / (count + size))
        if count > 0:
            half += count * math.log(count / mean)
        residuals[cell] = math.copysign(math.sqrt(max(2 * half, 0.0)), count - mean)
    return 0
