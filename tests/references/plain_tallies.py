"""What the kernels that read merged hit tables should do, on lists of `plain_query.Candidate`."""

from collections import Counter, defaultdict
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from metashard.bits.layout import MAX_CANDIDATES, PIECE_BASES, UNIT_PIECES
from metashard.model.kernels.bundles import CLASSES, CLEAR, LONE, MIN_COMPARED, NARROW, ONE
from references.plain_index import mix


class Unit(NamedTuple):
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
    """A read's units, from its pieces as units."""
    parts = -(-len(pieces) // UNIT_PIECES)
    bounds = [len(pieces) * part // parts for part in range(parts + 1)]
    return [_joined(pieces[start:end], len(pieces) == 1, slots, worst) for start, end in pairwise(bounds)]


def _joined(pieces, is_whole_read, slots, worst):
    matching = [at for at, piece in enumerate(pieces) if is_whole_read or matches(piece, worst)]
    firsts = {}
    for at in matching:
        for candidate in pieces[at].candidates:
            first = firsts.setdefault(slots[candidate.genome], candidate)
            is_beside = (first.genome, first.strand) == (candidate.genome, candidate.strand)
            if is_beside and 0 < first.position - candidate.position < UNIT_PIECES * PIECE_BASES:
                firsts[slots[candidate.genome]] = candidate

    def differences(piece, slot):
        found = {slots[one.genome]: one.differences for one in piece.candidates}
        return found.get(slot, min(found.values()) + piece.compared // 16)

    candidates = []
    for slot, first in firsts.items():
        reach = min(sum(piece.compared for piece in pieces[: matching[-1] + 1]), UNIT_PIECES * PIECE_BASES)
        span = pieces[0].candidates[-1].span if is_whole_read else reach
        total = sum(differences(pieces[at], slot) for at in matching)
        candidates.append(first._replace(hits=0, tie_break=0, differences=total, span=span))
    candidates.sort(key=lambda one: one.differences)
    compared = sum(pieces[at].compared for at in matching)
    return Unit(candidates[:MAX_CANDIDATES], compared, sum(piece.compared for piece in pieces))


def matches(unit, worst):
    return [one for one in unit.candidates if one.differences * ONE <= unit.compared * worst] * (
        unit.compared >= MIN_COMPARED
    )


def best_by_label(unit, labels, worst):
    """(label, its best candidate), fewest differences first."""
    best = {}
    for one in sorted(matches(unit, worst), key=lambda one: (one.differences, labels[one.genome])):
        if labels[one.genome] >= 0:
            best.setdefault(int(labels[one.genome]), one)
    return list(best.items())


def tally_ties(units, species_of, worst):
    sets, by_genome = Counter(), Counter()
    for unit in units:
        if best := best_by_label(unit, species_of, worst):
            tied = tuple(species for species, one in best if one.differences == best[0][1].differences)
            sets[tied] += 1
            by_genome.update(one.genome for one in unit.candidates if species_of[one.genome] in tied)
    return sets, by_genome


class Tallies:
    """Counters by the names of the kernels' arrays, keyed by their indices."""

    def __init__(self, groups, scale, worst):
        self.sums = defaultdict(Counter)
        self._groups, self._scale, self._worst = groups, scale, worst

    def add_evidence(self, unit, fragment_starts):
        if not (best := best_by_label(unit, self._groups.of_genome, self._worst)):
            return
        (owner, own), *others = best
        for group, one in others:
            if group > owner:
                self.sums["seen"][group, self._class_of(unit, one)] += 1
                self.sums["sources"][group, owner] += 1
        leads = [one.differences - own.differences for group, one in others if group < owner]
        kind, own_class = LONE if not leads else CLEAR if min(leads) > 1 else NARROW, self._class_of(unit, own)
        self.sums["owned"][owner, kind, own_class] += 1
        first, end = map(int, fragment_starts[owner : owner + 2])
        bit = first + mix(mix(own.place >> 1) + own.span) % (end - first)
        self.sums["fragments"][bit >> 3,] |= 1 << bit % 8
        placed = self._placed(unit, owner, own)
        if kind != NARROW and placed and (at := self._single_copy_bin(owner, placed)):
            self.sums["placed"][owner, own_class] += 1
            self.sums["placed_in_bin"][at] += 1
            self.sums["best_in_bin"][at] = max(self.sums["best_in_bin"][at], CLASSES - own_class)

    def assign(self, unit, species_of, model, parents):
        best = best_by_label(unit, self._groups.of_genome, self._worst)
        if best and not model.priors[best[0][0]]:
            (group, one), *others = best
            is_alone = all(other.differences > one.differences for _, other in others)
            if is_alone and (placed := self._placed(unit, group, one)):
                self._cover(group, placed, unit.bases * ONE)
        found, likelihoods = [(group, one) for group, one in best if model.priors[group]], []
        for group, one in found:
            likelihoods.append(int(model.priors[group]))
            for _ in range(min(one.differences - found[0][1].differences, 24)):
                likelihoods[-1] = likelihoods[-1] * int(model.odds[group]) // ONE
        nodes, assigned = [], 0
        for (group, one), likelihood in zip(found, likelihoods):
            weight = likelihood * ONE // sum(likelihoods) * int(model.weights[group, self._class_of(unit, one)]) // ONE
            self.sums["own"][group,] += weight
            if placed := self._placed(unit, group, one):
                self._cover(group, placed, unit.bases * weight)
                if at := self._single_copy_bin(group, placed):
                    self.sums["units"][at] += weight
                    self.sums["bases"][at] += (
                        weight * unit.bases * int(model.boosts[self._class_of(unit, placed)]) // ONE
                    )
            if model.nodes[group] >= 0 and weight >= ONE // 10:
                nodes.append(model.nodes[group])
                assigned += weight
        call = Call()
        if 2 * assigned >= ONE:
            self.sums["spans"][found[0][1].span // 10,] += 1
            call = Call(common_ancestor(parents, nodes))
        return _with_best_two(call, [(one, one.differences) for _, one in best_by_label(unit, species_of, self._worst)])

    def _class_of(self, unit, candidate):
        return min((candidate.differences * ((self._scale << 16) // unit.compared) + (1 << 15)) >> 16, CLASSES - 1)

    def _placed(self, unit, group, best):
        most = best.differences + unit.compared // 12
        fitting = (one for one in unit.candidates if one.genome == self._groups.measured[group])
        return next((one for one in fitting if one.differences <= most), None)

    def _bins(self, group):
        return range(*self._groups.bin_starts[group : group + 2]), 1 << int(self._groups.bin_shifts[group])

    def _single_copy_bin(self, group, candidate):
        bins, width = self._bins(group)
        anchor = min(candidate.position + 32, len(bins) * width - 1)
        flags = self._groups.single_copy[self._groups.copy_starts[group] :]
        return (bins[anchor // width],) if flags[anchor // 512] >> (anchor // 64 % 8) & 1 else None

    def _cover(self, group, candidate, bases):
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
    """A long read's call, from those of its units."""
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
