"""Draws the subsample that the model is fitted to."""

from numba import int64

from metashard.bits.layout import CLUE_MASK, CLUE_SHIFT, FIELD_MASK, I32, I64, MAX_CANDIDATES, ONE_END, U8
from metashard.bits.machine import jit, low_bits, mix, offset, scratch
from metashard.model.kernels.bundles import Drawn, Fragments
from metashard.model.kernels.fragments import (
    best_by_label,
    differences_of,
    genome_of,
    label_in,
    measured_row,
    mismatch_count,
    most_differences,
    position_of,
)


@jit
def count_best(fragments: Fragments, species_of: I32, by_species: I64, by_genome: I64) -> int:
    """Fragments by the species that fits best, and by each of its genomes that they match."""
    row = 0
    for fragment in range(fragments.size):
        rows, count = offset(fragments.rows, 2 * row), int64(fragments.counts[fragment])
        row += count
        first = _first_best(rows, count)
        if count and differences_of(rows, first) <= most_differences(fragments, fragment):
            species = species_of[genome_of(rows, first)]
            by_species[species] += 1
            for at in range(count):
                by_genome[genome_of(rows, at)] += species_of[genome_of(rows, at)] == species
    return 0


@jit
def _first_best(rows: I64, count: int) -> int:
    first = 0
    for at in range(1, count):
        first = at if differences_of(rows, at) < differences_of(rows, first) else first
    return first


@jit
def draw(fragments: Fragments, species_of: I32, measured: I32, levels: U8, totals: I64, drawn: Drawn) -> int:
    """One in 2**level of the fragments that a species fits best; duplicates go together. Returns their number.

    Adds to `totals` all the fragments that each species fits best.
    """
    best = scratch(int64, MAX_CANDIDATES)
    row = kept = written = 0
    for fragment in range(fragments.size):
        rows, count = offset(fragments.rows, 2 * row), int64(fragments.counts[fragment])
        row += count
        first, limit = _first_best(rows, count), most_differences(fragments, fragment)
        if not count or differences_of(rows, first) > limit:
            continue
        stratum, span = species_of[genome_of(rows, first)], rows[2 * first] & FIELD_MASK
        totals[stratum] += 1
        if mix(mix(rows[2 * first + 1] >> 1) + span) & low_bits(int64(levels[stratum])):
            continue
        size = best_by_label(rows, count, species_of, limit, best)
        drawn.numbers[kept], drawn.strata[kept], drawn.counts[kept], drawn.spans[kept] = fragment, stratum, size, span
        kept += 1
        for at in range(size):
            species, own, differences = label_in(best[at]), best[at] & 255, best[at] >> 40
            equal = 0
            for other in range(count):
                equal += species_of[genome_of(rows, other)] == species and differences_of(rows, other) == differences
            placed = measured_row(fragments, fragment, rows, count, measured[species], differences)
            drawn.species[written], drawn.places[written] = species, rows[2 * own + 1]
            drawn.is_tied[written] = equal > 1
            drawn.is_cut[written] = rows[2 * own] >> CLUE_SHIFT & CLUE_MASK == ONE_END
            drawn.mismatches[written] = mismatch_count(fragments, fragment, differences)
            drawn.anchors[written] = position_of(rows, placed) if placed >= 0 else -1
            written += 1
    return kept
