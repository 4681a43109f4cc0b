"""Reading a unit's candidates, and joining a long read's pieces into units."""

from numba import int64

from metashard.bits.layout import (
    DIFFERENCES_SHIFT,
    FIELD_MASK,
    GENOME_SHIFT,
    I32,
    I64,
    MAX_CANDIDATES,
    PIECE_BASES,
    UNIT_PIECES,
    Candidates,
)
from metashard.bits.machine import inlined, jit, offset, prefetch, scratch, sort_words
from metashard.model.kernels.bundles import CLASSES, MIN_COMPARED, ONE, Groups, Tree, Units

NONE = FIELD_MASK  # more differences than any candidate has
MISSING_PIECE_PENALTY = 16  # a slot that misses a piece has the best slot's differences and 1 in 16 bases more
AHEAD = 8  # units
_SLOTS = UNIT_PIECES * MAX_CANDIDATES


@inlined
def differences_of(rows: I64, row: int) -> int:
    return (rows[2 * row] >> DIFFERENCES_SHIFT) & FIELD_MASK


@inlined
def genome_of(rows: I64, row: int) -> int:
    return rows[2 * row + 1] >> GENOME_SHIFT


@inlined
def position_of(rows: I64, row: int) -> int:
    return (rows[2 * row + 1] & ((1 << GENOME_SHIFT) - 1)) >> 1


@inlined
def most_differences(units: Units, unit: int) -> int:
    """That a match may have; negative for a unit that is too short to judge."""
    return units.compared[unit] * units.worst // ONE if units.compared[unit] >= MIN_COMPARED else -1


@inlined
def class_factor(units: Units, unit: int) -> int:
    return (units.scale << 16) // max(units.compared[unit], 1)


@inlined
def class_of(differences: int, factor: int) -> int:
    return min((differences * factor + (1 << 15)) >> 16, CLASSES - 1)


@inlined
def best_by_label(rows: I64, count: int, labels: I32, limit: int, best: I64) -> int:
    """One word for each label that matches, fewest differences first: differences << 40 | label << 8 | row."""
    size = 0
    for row in range(count):
        label, differences = int64(labels[genome_of(rows, row)]), differences_of(rows, row)
        if label >= 0 and differences <= limit:
            word = differences << 40 | label << 8 | row
            at = 0
            while at < size and label_in(best[at]) != label:
                at += 1
            best[at] = min(best[at], word) if at < size else word
            size += at == size
    sort_words(best, size)
    return size


@inlined
def label_in(word: int) -> int:
    return (word >> 8) & 0xFFFFFFFF


@inlined
def measured_row(rows: I64, count: int, groups: Groups, group: int, limit: int) -> int:
    """The unit's candidate on the group's measured genome; -1 if it has none within `limit` differences."""
    for row in range(count):
        if genome_of(rows, row) == groups.measured[group] and differences_of(rows, row) <= limit:
            return row
    return -1


@inlined
def anchor_of(groups: Groups, group: int, position: int) -> int:
    """Inside the left mate, and never past the genome's last bin."""
    bins = groups.bin_starts[group + 1] - groups.bin_starts[group]
    return min(position + 32, (bins << groups.bin_shifts[group]) - 1)


@inlined
def is_single_copy(groups: Groups, group: int, anchor: int) -> bool:
    return (int64(groups.single_copy[groups.copy_starts[group] + (anchor >> 9)]) >> ((anchor >> 6) & 7)) & 1 == 1


@inlined
def bin_of(groups: Groups, group: int, anchor: int) -> int:
    return groups.bin_starts[group] + (anchor >> groups.bin_shifts[group])


@inlined
def likely_bin(units: Units, row: int, groups: Groups) -> int:
    """Of the unit that starts at `row`, if its first candidate wins; for prefetching. Fetches its single-copy flag."""
    group = groups.of_genome[genome_of(units.rows, row)]
    if group < 0:
        return 0
    anchor = anchor_of(groups, group, position_of(units.rows, row))
    prefetch(groups.single_copy, groups.copy_starts[group] + (anchor >> 9))
    return bin_of(groups, group, anchor)


@inlined
def common_ancestor(tree: Tree, one: int, other: int) -> int:
    while one != other:
        if tree.depths[one] >= tree.depths[other]:
            one = tree.parents[one]
        else:
            other = tree.parents[other]
    return one


@jit
def join_pieces(
    reads: int, piece_starts: I32, compared: I32, table: Candidates, slots: I32, units: Units, unit_starts: I32
) -> int:
    """Sum each slot's differences over the pieces of a unit that match anything. Returns the rows written."""
    found, places, excess = scratch(int64, _SLOTS), scratch(int64, _SLOTS), scratch(int64, _SLOTS)
    order = scratch(int64, _SLOTS)
    row = unit = written = 0
    for read in range(reads):
        first, pieces = piece_starts[read], piece_starts[read + 1] - piece_starts[read]
        parts = (pieces + UNIT_PIECES - 1) // UNIT_PIECES
        for part in range(parts):
            size = matched = bases = worst_case = span = 0
            for piece in range(first + pieces * part // parts, first + pieces * (part + 1) // parts):
                rows, count = offset(table.rows, 2 * row), int64(table.counts[piece])
                row += count
                bases += compared[piece]
                least = NONE
                for at in range(count):
                    least = min(least, differences_of(rows, at))
                if pieces > 1 and (least * ONE > compared[piece] * units.worst or compared[piece] < MIN_COMPARED):
                    continue
                missing = least + compared[piece] // MISSING_PIECE_PENALTY
                matched += compared[piece]
                worst_case += missing
                for at in range(count):
                    slot, known = slots[genome_of(rows, at)], 0
                    while known < size and found[known] != slot:
                        known += 1
                    if known == size:
                        found[size], places[size], excess[size] = slot, rows[2 * at + 1], 0
                        size += 1
                    leftward = places[known] - rows[2 * at + 1]  # as on the reverse strand; odd on another strand
                    if 0 < leftward < 2 * UNIT_PIECES * PIECE_BASES and leftward & 1 == 0:
                        places[known] -= leftward
                    excess[known] += differences_of(rows, at) - missing
                    span = rows[2 * at] & FIELD_MASK if pieces == 1 else min(bases, UNIT_PIECES * PIECE_BASES)
            for at in range(size):
                order[at] = (worst_case + excess[at]) << 16 | at
            sort_words(order, size)
            size = min(size, MAX_CANDIDATES)
            for at in range(size):
                units.rows[2 * written] = (order[at] >> 16) << DIFFERENCES_SHIFT | span
                units.rows[2 * written + 1] = places[order[at] & 0xFFFF]
                written += 1
            units.counts[unit], units.compared[unit], units.bases[unit] = size, matched, bases
            unit += 1
        unit_starts[read + 1] = unit
    return written
