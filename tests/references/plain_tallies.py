"""What the kernels that read merged hit tables should do, on lists of `plain_query.Candidate`."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from metashard.bits.layout import FRAGMENT_PIECES, MAX_CANDIDATES, PIECE_BASES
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
    """The rows of the fragments that are kept, and those of their matches."""
    kept, rows = [], []
    for number, fragment in enumerate(fragments):
        if not (best := best_by_label(fragment, species_of, worst)):
            continue
        first = min(fragment.candidates, key=lambda one: one.differences)
        level = int(levels[species_of[first.genome]])
        if mix(mix(first.place >> 1) + first.span) % 2**level:
            continue
        kept.append((number, level, len(best), first.span))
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
                    placed.position if placed else -1,
                )
            )
    return kept, rows


class Tallies:
    """Counters by the names of the kernel's arrays, keyed by their indices."""

    def __init__(self, groups, model, are_long, worst):
        self.sums = defaultdict(Counter)
        self._groups, self._model, self._are_long, self._worst = groups, model, are_long, worst

    def assign(self, fragment, species_of, parents):
        groups, model = self._groups, self._model
        by_species = [one for _, one in best_by_label(fragment, species_of, self._worst)]
        if by_species and all(other.differences > by_species[0].differences for other in by_species[1:]):
            group = groups.of_genome[by_species[0].genome]
            if group >= 0 and model.nodes[group] < 0:
                self._cover(group, on_genome(fragment, groups.measured[group], by_species[0]), fragment.bases * ONE)
        found = sorted(
            pair for pair in best_by_label(fragment, groups.of_genome, self._worst) if pair[0] < groups.found
        )
        counts = [(group, mismatch_count(fragment, one, self._are_long)) for group, one in found]
        shares = []
        for at, (group, count) in enumerate(counts):
            chance = self._chance(min(counts[:at], key=lambda pair: pair[1], default=None), group, count, fragment)
            shares = [share * (1 - chance) for share in shares] + [chance]
        nodes, assigned, span = [], 0, 0
        for (group, one), (_, count), share in zip(found, counts, shares):
            weight = int(ONE * share * model.own[group, count] + 0.5)
            if not weight or model.nodes[group] < 0:
                continue
            self._cover(group, placed := on_genome(fragment, groups.measured[group], one), fragment.bases * weight)
            if any(start <= one.place + 1 < end for start, end in zip(model.excluded[1::2], model.excluded[2::2])):
                continue
            self.sums["own"][group,] += weight
            if placed and (at := self._callable_bin(group, placed)):
                boost = model.boosts[min(fragment.compared // 8, 63), mismatch_count(fragment, placed, self._are_long)]
                self.sums["fragments"][at] += weight
                self.sums["bases"][at] += int(weight * fragment.bases * boost)
            if weight >= ONE // 10:
                nodes.append(model.nodes[group])
                assigned, span = assigned + weight, one.span
        call = Call()
        if 2 * assigned >= ONE:
            self.sums["spans"][span // 10,] += 1
            call = Call(common_ancestor(parents, nodes))
        return _with_best_two(call, [(one, one.differences) for one in by_species])

    def _chance(self, rival, group, count, fragment):
        model, (earlier, least) = self._model, rival or (None, COUNTS)
        for own_earlier, shortest, longest, shrink, size, first in model.pairs[
            slice(*model.pair_starts[group : group + 2])
        ]:
            if earlier in (None, own_earlier) and shortest <= fragment.compared < longest:
                cut = min(least, count) - int(min(least, count) * shrink / ONE + 0.5)
                row, column = min(least - cut, size) if rival else size, min(count - cut, size)
                if (row, column) != (size, size):
                    return model.chances[first + row * (size + 1) + column]
        if not rival:
            return 1.0
        own = math.prod([model.odds[group]] * min(count - least, 12), start=model.sizes[group])
        return own / (own + math.prod([model.odds[earlier]] * min(least - count, 12), start=model.sizes[earlier]))

    def _bins(self, group):
        return range(*self._groups.bin_starts[group : group + 2]), 1 << int(self._groups.bin_shifts[group])

    def _callable_bin(self, group, candidate):
        bins, width = self._bins(group)
        anchor = min(candidate.position + 32, len(bins) * width - 1)
        flags = self._groups.callable[self._groups.callable_starts[group] :]
        return (bins[anchor // width],) if flags[anchor // 512] >> (anchor // 64 % 8) & 1 else None

    def _cover(self, group, candidate, bases):
        if not candidate:
            return
        bins, width = self._bins(group)
        span = max(candidate.span, 1)
        touched = Counter((candidate.position + at) // width for at in range(span))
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
