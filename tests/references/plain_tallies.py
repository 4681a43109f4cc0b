"""What the kernels that read merged hit tables should do, on lists of `plain_query.Candidate`."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from metashard.bits.layout import FRAGMENT_PIECES, MAX_CANDIDATES, ONE_END, PIECE_BASES
from metashard.model.kernels.bundles import COUNTS, MIN_COMPARED, ONE
from references.plain_index import mix


class Fragment(NamedTuple):
    candidates: list
    compared: int
    bases: int


class Call(NamedTuple):
    node: int = -1
    place: int = -1
    score: int = 0
    runner_up: int = -1
    runner_up_score: int = 0


def common_ancestor(parents, nodes):
    def lineage(node):
        return [node] if parents[node] == node else [node, *lineage(parents[node])]

    return reduce(lambda one, other: next(node for node in lineage(one) if node in lineage(other)), nodes)


def join_pieces(pieces, slots, worst):
    """A read's fragments, from its pieces as fragments."""
    parts = -(-len(pieces) // FRAGMENT_PIECES)
    bounds = [len(pieces) * part // parts for part in range(parts + 1)]
    return [_joined(pieces[start:end], len(pieces) == 1, slots, worst) for start, end in pairwise(bounds)]


def _joined(pieces, is_whole_read, slots, worst):
    matching = [at for at, piece in enumerate(pieces) if is_whole_read or matches(piece, worst)]
    firsts = {}
    for at in matching:
        for candidate in pieces[at].candidates:
            first = firsts.setdefault(slots[candidate.genome], candidate)
            is_beside = (first.genome, first.strand) == (candidate.genome, candidate.strand)
            if is_beside and 0 < first.position - candidate.position < FRAGMENT_PIECES * PIECE_BASES:
                firsts[slots[candidate.genome]] = candidate

    def differences(piece, slot):
        found = {slots[one.genome]: one.differences for one in piece.candidates}
        return found.get(slot, min(found.values()) + piece.compared // 16)

    candidates = []
    for slot, first in firsts.items():
        reach = min(sum(piece.compared for piece in pieces[: matching[-1] + 1]), FRAGMENT_PIECES * PIECE_BASES)
        span = pieces[0].candidates[-1].span if is_whole_read else reach
        total = sum(differences(pieces[at], slot) for at in matching)
        candidates.append(first._replace(hits=0, tie_break=0, clue=0, differences=total, span=span))
    candidates.sort(key=lambda one: one.differences)
    compared = sum(pieces[at].compared for at in matching)
    return Fragment(candidates[:MAX_CANDIDATES], compared, sum(piece.compared for piece in pieces))


def matches(fragment, worst):
    return [one for one in fragment.candidates if one.differences * ONE <= fragment.compared * worst] * (
        fragment.compared >= MIN_COMPARED
    )


def best_by_label(fragment, labels, worst):
    """(label, its best candidate), fewest differences first."""
    best = {}
    for one in sorted(matches(fragment, worst), key=lambda one: (one.differences, labels[one.genome])):
        if labels[one.genome] >= 0:
            best.setdefault(int(labels[one.genome]), one)
    return list(best.items())


def mismatch_count(fragment, candidate, are_long):
    scaled = math.floor(Fraction(250 * candidate.differences, fragment.compared) + Fraction(1, 2))
    return min(scaled if are_long else candidate.differences, COUNTS - 1)


def on_genome(fragment, genome, best):
    one = next((one for one in fragment.candidates if one.genome == genome), None)
    return one if one and one.differences <= best.differences + fragment.compared // 12 else None


def count_best(fragments, species_of, worst):
    by_species, by_genome = Counter(), Counter()
    for fragment in fragments:
        if matches(fragment, worst):
            species = species_of[min(fragment.candidates, key=lambda one: one.differences).genome]
            by_species[species] += 1
            by_genome.update(one.genome for one in fragment.candidates if species_of[one.genome] == species)
    return by_species, by_genome


def draw(fragments, species_of, measured, levels, worst, are_long):
    """The rows of the fragments that are kept, those of their matches, and all fragments by their best species."""
    kept, rows, totals = [], [], Counter()
    for number, fragment in enumerate(fragments):
        if not (best := best_by_label(fragment, species_of, worst)):
            continue
        first = min(fragment.candidates, key=lambda one: one.differences)
        stratum = species_of[first.genome]
        totals[stratum] += 1
        if mix(mix(first.place >> 1) + first.span) % 2 ** int(levels[stratum]):
            continue
        kept.append((number, stratum, len(best), first.span))
        for species, one in best:
            equal = [(species_of[other.genome], other.differences) for other in fragment.candidates]
            placed = on_genome(fragment, measured[species], one)
            is_tied = equal.count((species, one.differences)) > 1
            rows.append(
                (
                    species,
                    mismatch_count(fragment, one, are_long),
                    one.place,
                    is_tied,
                    one.clue == ONE_END,
                    placed.position if placed else -1,
                )
            )
    return kept, rows, totals


def claims(own, fragments, matches_of_fragments, species, mismatches, chances):
    return [
        (number, at, species[number], int(mismatches[number]) - int(mismatches[mine]), chances[number])
        for at, (mine, fragment) in enumerate(zip(own, fragments))
        for number in matches_of_fragments[fragment]
        if chances[number] and number != mine
    ]


class Tallies:
    """Counters by the names of the kernel's arrays, keyed by their indices."""

    def __init__(self, labels, tracks, are_long, worst):
        self.sums = defaultdict(Counter)
        self._labels, self._tracks, self._are_long, self._worst = labels, tracks, are_long, worst

    def assign(self, fragment, species_of, parents):
        labels, best = self._labels, best_by_label(fragment, species_of, self._worst)
        members = [(species, one) for species, one in best if labels.of_species[species] >= 0][:2]
        if best and best[0] not in members and all(one.differences > best[0][1].differences for _, one in best[1:]):
            self._cover(fragment, *best[0], ONE)
        call = Call()
        if members:
            least, *second = (mismatch_count(fragment, one, self._are_long) for _, one in members)
            others = [mismatch_count(fragment, one, self._are_long) for at, one in best if at != members[0][0]]
            lead = min(second[0] - least, 5) if second else 6
            margin = min([3, *(max(count - least, 0) for count in others)])
            chances = labels.chances[labels.of_species[members[0][0]], least, lead, margin]
            for (species, one), chance in zip(members, chances):
                self._cover(fragment, species, one, chance)
            nodes = [
                labels.nodes[labels.of_species[at]] for (at, _), chance in zip(members, chances) if chance >= ONE // 10
            ]
            edges, first = zip(labels.excluded[1::2], labels.excluded[2::2]), members[0][1]
            if 2 * sum(chances) >= ONE and not any(start <= first.place + 1 < end for start, end in edges):
                call = Call(common_ancestor(parents, nodes) if nodes else -1)
                self.sums["spans"][first.span // 10,] += 1
        return _with_best_two(call, [(one, one.differences) for _, one in best])

    def _cover(self, fragment, species, best, weight):
        tracks, track = self._tracks, self._tracks.of_species[species]
        if track < 0 or not (placed := on_genome(fragment, tracks.measured[track], best)):
            return
        bins, width = range(*tracks.bin_starts[track : track + 2]), 1 << int(tracks.bin_shifts[track])
        span, bases = max(placed.span, 1), fragment.bases * int(weight)
        touched = Counter((placed.position + at) // width for at in range(span))
        inside = {bins[at]: count for at, count in touched.items() if at < len(bins)}
        for at, count in inside.items():
            self.sums["cover"][at,] += bases if len(inside) == 1 else bases * count // span


def _with_best_two(call, scored):
    if scored:
        call = call._replace(place=scored[0][0].place, score=scored[0][1])
    return call._replace(runner_up=scored[1][0].genome, runner_up_score=scored[1][1]) if len(scored) > 1 else call


def vote(calls, bases, parents):
    """A long read's call, from those of its fragments."""
    tallies, shown = Counter(), next((call for call in calls if call.place >= 0), calls[-1])
    for call, size in zip(calls, bases):
        if call.node >= 0:
            if tallies[call.node] + size > max(tallies.values(), default=0):
                shown = call
            tallies[call.node] += size
    if tallies and 2 * tallies[shown.node] <= tallies.total():
        return shown._replace(node=common_ancestor(parents, tallies))
    return shown


def classify(pieces, node_of_genome, parents, max_candidates, min_hits, hit_diff):
    hits, firsts = Counter(), {}
    for candidates in pieces:
        for node in dict.fromkeys(node_of_genome[one.genome] for one in candidates):
            best = next(one for one in candidates if node_of_genome[one.genome] == node)
            hits[node] += best.hits
            firsts.setdefault(node, best)
    ranked, call = hits.most_common(), Call()
    if ranked and (top := ranked[0][1]) >= min_hits:
        close = [node for node, count in ranked[1:max_candidates] if count > hit_diff * (top - min_hits)]
        call = Call(common_ancestor(parents, [ranked[0][0], *close]))
    return _with_best_two(call, [(firsts[node], count) for node, count in ranked])
