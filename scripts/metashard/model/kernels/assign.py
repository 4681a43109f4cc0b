"""Gives each fragment to the species that were found, and sums their depth."""

from numba import float64, int64

from metashard.bits.layout import F64, FIELD_MASK, I32, I64, MAX_CANDIDATES
from metashard.bits.machine import inlined, jit, last_at_most, offset, prefetch, scratch, sort_words
from metashard.model.kernels.bundles import (
    COUNTS,
    EARLIER,
    FIRST_CELL,
    LENGTH_STEP,
    LENGTHS,
    LONGEST,
    ONE,
    PAIR_WORDS,
    SHORTEST,
    SHRINK,
    SIZE,
    Calls,
    Depths,
    Fragments,
    Groups,
    Tree,
    Weights,
)
from metashard.model.kernels.fragments import (
    AHEAD,
    anchor_of,
    best_by_label,
    bin_of,
    common_ancestor,
    differences_of,
    genome_of,
    is_callable,
    label_in,
    likely_bin,
    measured_row,
    mismatch_count,
    most_differences,
    position_of,
)

PLAUSIBLE = ONE // 10  # a group with this much of a fragment pulls its taxon up to their common ancestor
MAX_LEAD = 12  # mismatches; a larger one tells no more


@jit
def assign(
    fragments: Fragments, species_of: I32, groups: Groups, model: Weights, tree: Tree, depths: Depths, calls: Calls
) -> int:
    best, shares = scratch(int64, MAX_CANDIDATES), scratch(float64, MAX_CANDIDATES)
    row = coming = coming_row = 0
    for fragment in range(fragments.size):
        while coming < min(fragment + AHEAD, fragments.size):
            if fragments.counts[coming]:
                bin_ = likely_bin(fragments, coming_row, groups)
                prefetch(depths.cover, bin_)
                prefetch(depths.fragments, bin_)
                prefetch(depths.bases, bin_)
            coming_row += int64(fragments.counts[coming])
            coming += 1
        rows, count = offset(fragments.rows, 2 * row), int64(fragments.counts[fragment])
        row += count
        limit = most_differences(fragments, fragment)
        size = best_by_label(rows, count, species_of, limit, best)
        _name_best_two(rows, size, best, calls, fragment)
        if size and (size == 1 or best[1] >> 40 > best[0] >> 40):  # what speaks for a species that was not found
            group = groups.of_genome[genome_of(rows, best[0] & 255)]
            if group >= 0 and model.nodes[group] < 0:
                placed = measured_row(fragments, fragment, rows, count, groups.measured[group], best[0] >> 40)
                if placed >= 0:
                    _cover(groups, group, rows, placed, fragments.bases[fragment] * ONE, depths.cover)

        found = 0
        for at in range(best_by_label(rows, count, groups.of_genome, limit, best)):
            if label_in(best[at]) < groups.found:  # now: group << 40 | differences << 8 | row
                best[found] = label_in(best[at]) << 40 | best[at] >> 40 << 8 | best[at] & 255
                found += 1
        sort_words(best, found)
        _share_out(fragments, fragment, best, found, model, shares)

        node, assigned, span = -1, 0, 0
        for at in range(found):
            group, differences, own = best[at] >> 40, label_in(best[at]), best[at] & 255
            weight = int64(
                ONE * shares[at] * model.own[group * COUNTS + mismatch_count(fragments, fragment, differences)] + 0.5
            )
            if not weight or model.nodes[group] < 0:
                continue
            placed = measured_row(fragments, fragment, rows, count, groups.measured[group], differences)
            if placed >= 0:
                _cover(groups, group, rows, placed, fragments.bases[fragment] * weight, depths.cover)
            if last_at_most(model.excluded, model.excluded_count, rows[2 * own + 1] + 1) & 1:
                continue
            depths.own[group] += weight
            if placed >= 0:
                anchor = anchor_of(groups, group, position_of(rows, placed))
                if is_callable(groups, group, anchor):
                    length = min(fragments.compared[fragment] // LENGTH_STEP, LENGTHS - 1)
                    boost = model.boosts[
                        length * COUNTS + mismatch_count(fragments, fragment, differences_of(rows, placed))
                    ]
                    depths.fragments[bin_of(groups, group, anchor)] += weight
                    depths.bases[bin_of(groups, group, anchor)] += int64(weight * fragments.bases[fragment] * boost)
            if weight >= PLAUSIBLE:
                node = model.nodes[group] if node < 0 else common_ancestor(tree, node, model.nodes[group])
                assigned, span = assigned + weight, rows[2 * own] & FIELD_MASK
        calls.nodes[fragment] = node if 2 * assigned >= ONE else -1
        depths.spans[span // 10] += 2 * assigned >= ONE
    return 0


@inlined
def _share_out(fragments: Fragments, fragment: int, matches: I64, size: int, model: Weights, shares: F64) -> None:
    """Each group in turn takes its chance from the earlier ones, as against the earlier one that fits best."""
    earlier, least = -1, COUNTS
    for at in range(size):
        group, count = matches[at] >> 40, mismatch_count(fragments, fragment, label_in(matches[at]))
        chance = _chance(model, earlier, least, group, count, fragments.compared[fragment])
        for before in range(at):
            shares[before] *= 1 - chance
        shares[at] = chance
        if count < least:
            earlier, least = group, count


@inlined
def _chance(model: Weights, earlier: int, least: int, group: int, count: int, compared: int) -> float:
    for number in range(model.pair_starts[group], model.pair_starts[group + 1]):
        pair = offset(model.pairs, PAIR_WORDS * number)
        if (earlier < 0 or earlier == pair[EARLIER]) and pair[SHORTEST] <= compared < pair[LONGEST]:
            common, size = min(least, count), pair[SIZE]
            cut = common - (common * pair[SHRINK] + ONE // 2) // ONE
            row = size if earlier < 0 else min(least - cut, size)
            if min(row, count - cut) < size:
                return model.chances[pair[FIRST_CELL] + row * (size + 1) + min(count - cut, size)]
    if earlier < 0:
        return 1.0
    own, other = model.sizes[group], model.sizes[earlier]
    for _ in range(min(count - least, MAX_LEAD)):
        own *= model.odds[group]
    for _ in range(min(least - count, MAX_LEAD)):
        other *= model.odds[earlier]
    return own / (own + other)


@inlined
def _name_best_two(rows: I64, size: int, best: I64, calls: Calls, fragment: int) -> None:
    calls.places[fragment] = rows[2 * (best[0] & 255) + 1] if size else -1
    calls.scores[fragment] = best[0] >> 40 if size else 0
    calls.runners_up[fragment] = genome_of(rows, best[1] & 255) if size > 1 else -1
    calls.runner_up_scores[fragment] = best[1] >> 40 if size > 1 else 0


@inlined
def _cover(groups: Groups, group: int, rows: I64, row: int, bases: int, cover: I64) -> None:
    """Spread a fragment's bases evenly over the bins that its span touches."""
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
def vote(reads: int, fragment_starts: I32, bases: I32, fragments: Calls, tree: Tree, tallies: I64, calls: Calls) -> int:
    """A long read takes the taxon with most of its assigned bases, or else their common ancestor.

    `tallies` has a word for each node, and is zero before and after.
    """
    for read in range(reads):
        shown, ancestor, assigned, most = fragment_starts[read], -1, 0, 0
        for fragment in range(fragment_starts[read], fragment_starts[read + 1]):
            node = fragments.nodes[fragment]
            if node >= 0:
                tallies[node] += bases[fragment]
                assigned += bases[fragment]
                ancestor = node if ancestor < 0 else common_ancestor(tree, ancestor, node)
                if tallies[node] > most:
                    shown, most = fragment, tallies[node]
            elif not most and fragments.places[shown] < 0:
                shown = fragment
        for fragment in range(fragment_starts[read], fragment_starts[read + 1]):
            tallies[max(fragments.nodes[fragment], 0)] = 0
        calls.nodes[read] = fragments.nodes[shown] if 2 * most > assigned else ancestor
        calls.places[read], calls.scores[read] = fragments.places[shown], fragments.scores[shown]
        calls.runners_up[read], calls.runner_up_scores[read] = (
            fragments.runners_up[shown],
            fragments.runner_up_scores[shown],
        )
    return 0
