"""The expected table of a source's fragments, by their mismatch counts against two references.

A fragment, its own reference and the sister's are three lineages of a coalescent (Lohse, Harrison and Barton 2011,
Genetics 189: 977). Mutations on the fragment's branch add to both counts, those on a reference's branch to one.
Lengths are in mutations a fragment. A table is (rows, columns), own reference first. With one column it is the
distribution of the first count alone.
"""

import math

from numba import float64

from metashard.bits.layout import F64
from metashard.bits.machine import inlined, jit, offset, scratch

MAX_CELLS = 1024
# The words of `lengths`.
#   LAG: before the fragment can meet its own reference. DIVERSITY: twice the mean wait from then on.
#   SPLIT: from LAG until the species join. ANCESTRAL: the diversity there.
#   READ, OWN, SISTER: further lengths of the three branches. The errors do not follow the mutation rate.
LAG, DIVERSITY, SPLIT, ANCESTRAL, READ, OWN, SISTER, READ_ERRORS, OWN_ERRORS, SISTER_ERRORS = range(10)
# Then how the mutation rate varies: the spread of its logarithm, the conserved share, and that share's rate.
RATE_SPREAD, CONSERVED, CONSERVED_RATE, WORDS = range(10, 14)
NEVER = 1e9  # a split that no lineage reaches
_CLASSES = 5
_WAITS = 10  # mean waits within which the fragment meets its reference, if ever
_NODES = (0.0337652429, 0.1693953068, 0.3806904070, 0.6193095930, 0.8306046932, 0.9662347571)  # Gauss-Legendre
_WEIGHTS = (0.0856622462, 0.1803807865, 0.2339569673, 0.2339569673, 0.1803807865, 0.0856622462)


@jit
def joint_table(lengths: F64, size: int, table: F64) -> int:
    """(size + 1, size + 1). The last row and column hold all higher counts."""
    inner, own, sister = scratch(float64, MAX_CELLS), scratch(float64, 32), scratch(float64, 32)
    source_table(lengths, size, size, inner)
    source_table(lengths, size, 1, own)
    # A fragment meets the sister's reference only in the ancestor, whatever it met before.
    across = scratch(float64, WORDS)
    for word in range(WORDS):
        across[word] = lengths[word] if word >= RATE_SPREAD else 0.0
    across[DIVERSITY], across[SPLIT] = max(lengths[ANCESTRAL], 1e-9), NEVER
    across[READ] = 2 * (lengths[LAG] + lengths[SPLIT]) + lengths[READ] + lengths[SISTER]
    across[READ_ERRORS] = lengths[READ_ERRORS] + lengths[SISTER_ERRORS]
    source_table(across, size, 1, sister)
    rest = 1.0
    for row in range(size):
        rest -= own[row]
        for column in range(size):
            table[row * (size + 1) + column] = cell = inner[row * size + column]
            own[row] -= cell
            sister[column] -= cell
    for count in range(size):
        table[count * (size + 1) + size], table[size * (size + 1) + count] = (
            max(own[count], 0.0),
            max(sister[count], 0.0),
        )
        rest -= sister[count]
    table[size * (size + 2)] = max(rest, 0.0)
    return 0


@inlined
def _rate_classes(lengths: F64, rates: F64, shares: F64) -> None:
    """Gauss-Hermite's three points, conserved sequence, and fragments that are partly conserved. The mean is 1."""
    step, conserved = math.exp(math.sqrt(3) * lengths[RATE_SPREAD]), lengths[CONSERVED] / (1 + lengths[CONSERVED])
    free = 1 - 2 * conserved
    rates[0], rates[1], rates[2] = 1 / step, 1.0, step
    rates[3], rates[4] = lengths[CONSERVED_RATE], math.sqrt(lengths[CONSERVED_RATE])
    shares[0], shares[1], shares[2], shares[3], shares[4] = free / 6, 2 * free / 3, free / 6, conserved, conserved
    mean = 0.0
    for at in range(_CLASSES):
        mean += rates[at] * shares[at]
    for at in range(_CLASSES):
        rates[at] /= mean


@jit
def source_table(lengths: F64, rows: int, columns: int, table: F64) -> int:
    rates, shares = scratch(float64, _CLASSES), scratch(float64, _CLASSES)
    _rate_classes(lengths, rates, shares)
    for cell in range(rows * columns):
        table[cell] = 0
    part, spare = scratch(float64, MAX_CELLS), scratch(float64, MAX_CELLS)
    cells, lag, split, wait = rows * columns, lengths[LAG], lengths[SPLIT], lengths[DIVERSITY] / 2
    apart, reach = math.exp(-split / wait), min(split, _WAITS * wait)
    total = 0.0
    for node in range(len(_NODES)):
        total += _WEIGHTS[node] * math.exp(-_NODES[node] * reach / wait)
    for at in range(_CLASSES):
        rate, ancestral = rates[at], rates[at] * lengths[ANCESTRAL]
        read = rate * lengths[READ] + lengths[READ_ERRORS]
        own = rate * lengths[OWN] + lengths[OWN_ERRORS]
        sister = rate * lengths[SISTER] + lengths[SISTER_ERRORS]
        if columns == 1 and split >= NEVER:  # one exponential wait, which needs no quadrature
            _poisson(0.0, read + own + 2 * rate * lag, 0.0, rows, 1, part)
            _wait(part, 0.0, 2 * rate * wait, 0.0, rows, 1, part)
            _add(part, shares[at], cells, table)
        elif apart < 1:  # the fragment meets its own reference first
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
def as_observed(size: int, chances: F64, table: F64) -> int:
    """Turn a joint table into what the query makes of it, where the last row and column stand for no match.

    `chances` are, for each count, that its place is found; for each reference and count, that a fragment lands on
    another place; and for each reference, that it lacks the place.
    """
    side, matching, misplaced, missing = size + 1, chances, offset(chances, size), offset(chances, 3 * size)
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
