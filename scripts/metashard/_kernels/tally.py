"""Integer tallies of merged hit tables, from which presence is judged."""

from numba import int64

from metashard._kernels.bundles import CLASSES, CLEAR, KINDS, LONE, NARROW, Evidence, Groups, Units
from metashard._kernels.layout import FIELD_MASK, I32, I64, MAX_CANDIDATES
from metashard._kernels.machine import jit, mix, offset, scratch, shift_right
from metashard._kernels.units import (
    NONE,
    anchor_of,
    best_by_label,
    class_factor,
    class_of,
    genome_of,
    is_single_copy,
    label_in,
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
    row = 0
    for unit in range(units.size):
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

        own_row = best[0] & 255
        first_bit = evidence.fragment_starts[owner]
        bits = evidence.fragment_starts[owner + 1] - first_bit
        bit = first_bit + (mix(mix(rows[2 * own_row + 1] >> 1) + (rows[2 * own_row] & FIELD_MASK)) & (bits - 1))
        evidence.fragments[bit >> 3] |= 1 << (bit & 7)

        placed = measured_row(rows, count, groups, owner, least + units.compared[unit] // OTHER_ASSEMBLY_SLACK)
        if kind != NARROW and placed >= 0:
            anchor = anchor_of(groups, owner, position_of(rows, placed))
            if is_single_copy(groups, owner, anchor):
                evidence.placed[owner * CLASSES + own_class] += 1
                at = groups.bin_starts[owner] + (anchor >> groups.bin_shifts[owner])
                evidence.placed_in_bin[at] += 1
                evidence.best_in_bin[at] = max(int64(evidence.best_in_bin[at]), CLASSES - own_class)
    return 0
