"""Gives each unit to the species that were found, and sums their depth."""

from numba import int64

from metashard.bits.layout import FIELD_MASK, I32, I64, MAX_CANDIDATES
from metashard.bits.machine import inlined, jit, offset, prefetch, scratch
from metashard.model.kernels.bundles import CLASSES, ONE, Calls, Depths, Groups, Model, Tree, Units
from metashard.model.kernels.tally import OTHER_ASSEMBLY_SLACK
from metashard.model.kernels.units import (
    AHEAD,
    anchor_of,
    best_by_label,
    bin_of,
    class_factor,
    class_of,
    common_ancestor,
    differences_of,
    genome_of,
    is_single_copy,
    label_in,
    likely_bin,
    measured_row,
    most_differences,
    position_of,
)

PLAUSIBLE = ONE // 10  # a group with this much of a unit pulls its taxon up to their common ancestor


@jit
def assign(
    units: Units, species_of: I32, groups: Groups, model: Model, tree: Tree, depths: Depths, calls: Calls
) -> int:
    best, likelihoods = scratch(int64, MAX_CANDIDATES), scratch(int64, MAX_CANDIDATES)
    row = coming = coming_row = 0
    for unit in range(units.size):
        while coming < min(unit + AHEAD, units.size):
            if units.counts[coming]:
                bin_ = likely_bin(units, coming_row, groups)
                prefetch(depths.cover, bin_)
                prefetch(depths.units, bin_)
                prefetch(depths.bases, bin_)
            coming_row += int64(units.counts[coming])
            coming += 1
        rows, count = offset(units.rows, 2 * row), int64(units.counts[unit])
        row += count
        limit = most_differences(units, unit)
        _name_best_two(rows, best_by_label(rows, count, species_of, limit, best), best, calls, unit)
        size = best_by_label(rows, count, groups.of_genome, limit, best)
        slack = units.compared[unit] // OTHER_ASSEMBLY_SLACK
        factor = class_factor(units, unit)

        found = total = 0
        for at in range(size):
            group = label_in(best[at])
            if model.priors[group]:
                best[found] = best[at]
                likelihood = model.priors[group]
                for _ in range(min((best[at] >> 40) - (best[0] >> 40), 24)):
                    likelihood = likelihood * model.odds[group] >> 12
                    if not likelihood:
                        break
                likelihoods[found] = likelihood
                total += likelihood
                found += 1
            elif at == 0 and (size == 1 or best[1] >> 40 > best[0] >> 40):  # what speaks for a rejected group
                placed = measured_row(rows, count, groups, group, (best[0] >> 40) + slack)
                if placed >= 0:
                    _cover(groups, group, rows, placed, units.bases[unit] * ONE, depths.cover)

        node, assigned = -1, 0
        for at in range(found):
            if likelihoods[at] * ONE < total:
                continue
            group, differences = label_in(best[at]), best[at] >> 40
            own_class = class_of(differences, factor)
            share = ONE if likelihoods[at] == total else likelihoods[at] * ONE // total
            weight = share * model.weights[group * CLASSES + own_class] >> 12
            depths.own[group] += weight
            placed = measured_row(rows, count, groups, group, differences + slack)
            if placed >= 0 and weight:
                _cover(groups, group, rows, placed, units.bases[unit] * weight, depths.cover)
                anchor = anchor_of(groups, group, position_of(rows, placed))
                if is_single_copy(groups, group, anchor):
                    bin_ = bin_of(groups, group, anchor)
                    depths.units[bin_] += weight
                    boost = model.boosts[class_of(differences_of(rows, placed), factor)]
                    depths.bases[bin_] += weight * units.bases[unit] * boost >> 12
            if model.nodes[group] >= 0 and weight >= PLAUSIBLE:
                node = model.nodes[group] if node < 0 else common_ancestor(tree, node, model.nodes[group])
                assigned += weight
        calls.nodes[unit] = node if 2 * assigned >= ONE else -1
        if 2 * assigned >= ONE:
            depths.spans[(rows[2 * (best[0] & 255)] & FIELD_MASK) // 10] += 1
    return 0


@inlined
def _name_best_two(rows: I64, size: int, best: I64, calls: Calls, unit: int) -> None:
    calls.places[unit] = rows[2 * (best[0] & 255) + 1] if size else -1
    calls.scores[unit] = best[0] >> 40 if size else 0
    calls.runners_up[unit] = genome_of(rows, best[1] & 255) if size > 1 else -1
    calls.runner_up_scores[unit] = best[1] >> 40 if size > 1 else 0


@inlined
def _cover(groups: Groups, group: int, rows: I64, row: int, bases: int, cover: I64) -> None:
    """Spread a unit's bases evenly over the bins that its span touches."""
    start, span, shift = position_of(rows, row), max(rows[2 * row] & FIELD_MASK, 1), groups.bin_shifts[group]
    first = groups.bin_starts[group] + (start >> shift)
    last = min(groups.bin_starts[group] + ((start + span - 1) >> shift), groups.bin_starts[group + 1] - 1)
    if first == last:
        cover[first] += bases
        return
    for at in range(first, last + 1):
        left = (at - groups.bin_starts[group]) << shift
        cover[at] += bases * (min(left + (1 << shift), start + span) - max(left, start)) // span


@jit
def vote(reads: int, unit_starts: I32, bases: I32, units: Calls, tree: Tree, tallies: I64, calls: Calls) -> int:
    """A long read takes the taxon with most of its assigned bases, or else their common ancestor.

    `tallies` has a word for each node, and is zero before and after.
    """
    for read in range(reads):
        shown, ancestor, assigned, most = unit_starts[read], -1, 0, 0
        for unit in range(unit_starts[read], unit_starts[read + 1]):
            node = units.nodes[unit]
            if node >= 0:
                tallies[node] += bases[unit]
                assigned += bases[unit]
                ancestor = node if ancestor < 0 else common_ancestor(tree, ancestor, node)
                if tallies[node] > most:
                    shown, most = unit, tallies[node]
            elif not most and units.places[shown] < 0:
                shown = unit
        for unit in range(unit_starts[read], unit_starts[read + 1]):
            tallies[max(units.nodes[unit], 0)] = 0
        calls.nodes[read] = units.nodes[shown] if 2 * most > assigned else ancestor
        calls.places[read], calls.scores[read] = units.places[shown], units.scores[shown]
        calls.runners_up[read], calls.runner_up_scores[read] = units.runners_up[shown], units.runner_up_scores[shown]
    return 0
