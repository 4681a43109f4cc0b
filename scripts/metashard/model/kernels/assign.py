"""Gives each fragment its taxon, and sums the depth along the genomes that are drawn."""

from numba import int64

from metashard.bits.layout import FIELD_MASK, I32, I64, MAX_CANDIDATES
from metashard.bits.machine import inlined, jit, last_at_most, offset, prefetch, scratch
from metashard.model.kernels.bundles import COUNTS, LEADS, MARGINS, ONE, Calls, Fragments, Labels, Tallies, Tracks, Tree
from metashard.model.kernels.fragments import (
    best_by_label,
    common_ancestor,
    genome_of,
    label_in,
    measured_row,
    mismatch_count,
    most_differences,
    position_of,
)

PLAUSIBLE = ONE // 10  # a member with this much of a fragment pulls its taxon up to their common ancestor
_WAITING = 16  # additions to the depth
_WAITING_WORDS = 2 * _WAITING + 1  # each one's bin and amount, and then whose turn it is


@jit
def assign(
    fragments: Fragments, species_of: I32, labels: Labels, tracks: Tracks, tree: Tree, tallies: Tallies, calls: Calls
) -> int:
    best, row = scratch(int64, MAX_CANDIDATES), 0
    waiting = scratch(int64, _WAITING_WORDS)
    for at in range(_WAITING_WORDS):
        waiting[at] = 0
    for fragment in range(fragments.size):
        rows, count = offset(fragments.rows, 2 * row), int64(fragments.counts[fragment])
        row += count
        size = best_by_label(rows, count, species_of, most_differences(fragments, fragment), best)
        _name_best_two(rows, size, best, calls, fragment)
        calls.nodes[fragment] = first = second = -1  # the matches of the two members that fit best
        for at in range(size - 1, -1, -1):
            if labels.of_species[label_in(best[at])] >= 0:
                first, second = at, first
        if size and first != 0 and (size == 1 or best[1] >> 40 > best[0] >> 40):  # it speaks for another species
            _cover(tracks, fragments, fragment, rows, count, best[0], ONE, tallies.cover, waiting)
        if first < 0:
            continue
        least = mismatch_count(fragments, fragment, best[first] >> 40)
        lead = (
            LEADS - 1 if second < 0 else min(mismatch_count(fragments, fragment, best[second] >> 40) - least, LEADS - 2)
        )
        margin = 0 if first else MARGINS - 1
        if first == 0 and size > 1:
            margin = min(mismatch_count(fragments, fragment, best[1] >> 40) - least, margin)
        cell = ((labels.of_species[label_in(best[first])] * COUNTS + least) * LEADS + lead) * MARGINS + margin
        chances = offset(labels.chances, 2 * cell)
        node = -1
        for turn in range(1 + (second >= 0)):
            match = best[second if turn else first]
            _cover(tracks, fragments, fragment, rows, count, match, chances[turn], tallies.cover, waiting)
            if chances[turn] >= PLAUSIBLE:
                own = labels.nodes[labels.of_species[label_in(match)]]
                node = own if node < 0 else common_ancestor(tree, node, own)
        own_row = 2 * (best[first] & 255)
        is_excluded = last_at_most(labels.excluded, labels.excluded_count, rows[own_row + 1] + 1) & 1
        if 2 * (chances[0] + chances[1]) >= ONE and not is_excluded:
            calls.nodes[fragment] = node
            tallies.spans[(rows[own_row] & FIELD_MASK) // 10] += 1
    for at in range(_WAITING):
        if waiting[2 * at + 1]:
            tallies.cover[waiting[2 * at]] += waiting[2 * at + 1]
    return 0


@inlined
def _name_best_two(rows: I64, size: int, best: I64, calls: Calls, fragment: int) -> None:
    calls.places[fragment] = rows[2 * (best[0] & 255) + 1] if size else -1
    calls.scores[fragment] = best[0] >> 40 if size else 0
    calls.runners_up[fragment] = genome_of(rows, best[1] & 255) if size > 1 else -1
    calls.runner_up_scores[fragment] = best[1] >> 40 if size > 1 else 0


@inlined
def _cover(
    tracks: Tracks,
    fragments: Fragments,
    fragment: int,
    rows: I64,
    count: int,
    match: int,
    weight: int,
    cover: I64,
    waiting: I64,
) -> None:
    """Spread a fragment's bases evenly over the bins that its span touches, if the match's species is drawn."""
    track, bases = tracks.of_species[label_in(match)], fragments.bases[fragment] * weight
    row = measured_row(fragments, fragment, rows, count, tracks.measured[track], match >> 40) if track >= 0 else -1
    if row < 0 or not weight:
        return
    start, span, shift = position_of(rows, row), max(rows[2 * row] & FIELD_MASK, 1), tracks.bin_shifts[track]
    first = tracks.bin_starts[track] + (start >> shift)
    last = min(tracks.bin_starts[track] + ((start + span - 1) >> shift), tracks.bin_starts[track + 1] - 1)
    if first == last:
        _add_later(cover, first, bases, waiting)
        return
    for at in range(first, last + 1):
        left = (at - tracks.bin_starts[track]) << shift
        inside = min(left + (1 << shift), start + span) - max(left, start)
        _add_later(cover, at, bases * inside // span, waiting)


@inlined
def _add_later(cover: I64, at: int, amount: int, waiting: I64) -> None:
    """The bins are too many for the CPU's cache, so each is fetched while its amount waits in a ring."""
    prefetch(cover, at)
    turn = waiting[2 * _WAITING]
    cover[waiting[2 * turn]] += waiting[2 * turn + 1]
    waiting[2 * turn], waiting[2 * turn + 1] = at, amount
    waiting[2 * _WAITING] = (turn + 1) % _WAITING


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
