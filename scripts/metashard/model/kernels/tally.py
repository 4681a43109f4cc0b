"""Integer tallies of merged hit tables, from which presence is judged."""

from numba import int64

from metashard.bits.layout import FIELD_MASK, I32, I64, MAX_CANDIDATES
from metashard.bits.machine import inlined, jit, mix, offset, prefetch, scratch, shift_right
from metashard.model.kernels.bundles import CLASSES, CLEAR, KINDS, LONE, NARROW, Evidence, Groups, Units
from metashard.model.kernels.units import (
    AHEAD,
    NONE,
    anchor_of,
    best_by_label,
    bin_of,
    class_factor,
    class_of,
    genome_of,
    is_single_copy,
    label_in,
    likely_bin,
    measured_row,
    most_differences,
    position_of,
)

OTHER_ASSEMBLY_SLACK = 12  # a place on the measured genome may differ in 1 of 12 bases more than the best one


@jit
def tally_ties(units: Units, species_of: I32, alone: I64, by_genome: I64, cells: I64, bits: int, ties: I64) -> int:
    """Count the units by the set of species that fit them best.

    `alone` counts the sets of one. Each other set is appended to `ties` once, as its units, its size and its
    species; `cells` is a zeroed hash table of 2**bits pairs of words. Returns the length of `ties`.
    """
    best = scratch(int64, MAX_CANDIDATES)
    row = used = 0
    for unit in range(units.size):
        rows, count = offset(units.rows, 2 * row), int64(units.counts[unit])
        row += count
        size = best_by_label(rows, count, species_of, most_differences(units, unit), best)
        tied = signature = 0
        while tied < size and best[tied] >> 40 == best[0] >> 40:
            signature = mix(signature + label_in(best[tied]) + 1)
            tied += 1
        for at in range(count):
            genome = genome_of(rows, at)
            for one in range(tied):
                by_genome[genome] += species_of[genome] == label_in(best[one])
        if tied == 1:
            alone[label_in(best[0])] += 1
        elif tied:
            cell = shift_right(signature, 64 - bits)
            while cells[2 * cell + 1] and cells[2 * cell] != signature:
                cell = (cell + 1) & ((1 << bits) - 1)
            if not cells[2 * cell + 1]:
                cells[2 * cell], cells[2 * cell + 1] = signature, used + 1
                ties[used], ties[used + 1] = 0, tied
                for one in range(tied):
                    ties[used + 2 + one] = label_in(best[one])
                used += 2 + tied
            ties[cells[2 * cell + 1] - 1] += 1
    return used


@jit
def tally_evidence(units: Units, groups: Groups, evidence: Evidence) -> int:
    best = scratch(int64, MAX_CANDIDATES)
    row = coming = coming_row = 0
    for unit in range(units.size):
        while coming < min(unit + AHEAD, units.size):
            if units.counts[coming] and groups.of_genome[genome_of(units.rows, coming_row)] >= 0:
                bin_, group = likely_bin(units, coming_row, groups), groups.of_genome[genome_of(units.rows, coming_row)]
                prefetch(evidence.placed_in_bin, bin_)
                prefetch(evidence.best_in_bin, bin_)
                prefetch(evidence.fragments, _fragment_bit(evidence, group, units.rows, coming_row) >> 3)
            coming_row += int64(units.counts[coming])
            coming += 1
        rows, count = offset(units.rows, 2 * row), int64(units.counts[unit])
        row += count
        size = best_by_label(rows, count, groups.of_genome, most_differences(units, unit), best)
        if not size:
            continue
        factor = class_factor(units, unit)
        owner, least, rival = label_in(best[0]), best[0] >> 40, NONE
        for at in range(1, size):
            group = label_in(best[at])
            if group < owner:
                rival = min(rival, best[at] >> 40)
            else:
                evidence.seen[group * CLASSES + class_of(best[at] >> 40, factor)] += 1
                evidence.sources[group * groups.size + owner] += 1
        kind = LONE if rival == NONE else CLEAR if rival - least > 1 else NARROW
        own_class = class_of(least, factor)
        evidence.owned[(owner * KINDS + kind) * CLASSES + own_class] += 1

        bit = _fragment_bit(evidence, owner, rows, best[0] & 255)
        evidence.fragments[bit >> 3] |= 1 << (bit & 7)

        placed = measured_row(rows, count, groups, owner, least + units.compared[unit] // OTHER_ASSEMBLY_SLACK)
        if kind != NARROW and placed >= 0:
            anchor = anchor_of(groups, owner, position_of(rows, placed))
            if is_single_copy(groups, owner, anchor):
                evidence.placed[owner * CLASSES + own_class] += 1
                at = bin_of(groups, owner, anchor)
                evidence.placed_in_bin[at] += 1
                evidence.best_in_bin[at] = max(int64(evidence.best_in_bin[at]), CLASSES - own_class)
    return 0


@inlined
def _fragment_bit(evidence: Evidence, group: int, rows: I64, row: int) -> int:
    """Duplicates share their place and span, on either strand."""
    bits = evidence.fragment_starts[group + 1] - evidence.fragment_starts[group]
    return evidence.fragment_starts[group] + (
        mix(mix(rows[2 * row + 1] >> 1) + (rows[2 * row] & FIELD_MASK)) & (bits - 1)
    )
