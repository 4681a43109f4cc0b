"""Takes the species in turn, the one that explains most first, and decides which are in the sample."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.candidates import NO_MATCH, Candidate, Group, Ownership
from metashard.model.counting import Count
from metashard.model.cross_mapping import Separation, separate
from metashard.model.distances import Distances, fit_distances
from metashard.model.evenness import Breadth
from metashard.model.library import Library
from metashard.model.relatives import find_relative
from metashard.model.subsample import Mask

KEPT_SHARE = 0.7  # of its fragments: a group that loses more to later ones is judged again after them
NEARER = 0.75  # the mismatches of a relative against a much nearer species, over those against the first
MIN_TWIN_OVERLAP = 0.75  # of a group's fragments that must match its twin
_CLOSENESS = np.append(1 / (1 + np.arange(NO_MATCH)) ** 2, 0)  # by mismatch count


class Outcome(Enum):
    FOUND = auto()
    TWIN = auto()
    DISTANT = auto()  # what fits it best is no member
    EXPLAINED = auto()
    TOO_FEW = auto()
    PATCHY = auto()
    PLASMID = auto()


@dataclass
class Judgement:
    outcome: Outcome
    count: Count  # of its callable fragments
    sister: int | None  # the group that its background comes from
    leading: np.ndarray  # fragments that fit it better than any earlier group, by mismatch count
    reads: float  # that hold those
    near: float  # those of them that are as near as a member's
    callable_words: int = 0
    fragments: float = 0  # distinct ones of its own
    piled: float = 0
    breadth: Breadth | None = None
    relative_error: float = 0  # of its fragments, from what they may be confused with


@dataclass
class Decisions:
    ownership: Ownership
    judgements: dict[int, Judgement]  # by species

    def record(self, judgement: Judgement, candidate: Candidate, group: Group | None) -> None:
        ownership, self.judgements[candidate.species] = self.ownership, judgement
        if group:
            ownership.groups.append(group)
            ownership.share[candidate.fragments] *= 1 - group.chances
            ownership.share[candidate.fragments[candidate.leads]] = group.chances[candidate.leads]
            _take_over(candidate, len(ownership.groups) - 1, ownership)
        elif judgement.outcome is Outcome.TWIN and judgement.sister is not None:
            ownership.groups[judgement.sister].species.append(candidate.species)
            _take_over(candidate, judgement.sister, ownership)

    @cached_property
    def group_of(self) -> dict[int, int]:
        return {species: at for at, group in enumerate(self.ownership.groups) for species in group.species}

    def own_chances(self, number: int) -> F64:
        """For each match of a group's first species: the chance that it is a member's, and that it fits there best."""
        ownership, group = self.ownership, self.ownership.groups[number]
        candidate = group.candidate
        owned = (ownership.group[candidate.fragments] == number) * ownership.share[candidate.fragments]
        return owned * candidate.by_count(group.distances.own(group.relative is not None)) * ~candidate.is_piled


def select_species(library: Library) -> Decisions:
    decisions = _select(library, [])
    groups = decisions.ownership.groups
    sizes = [
        group.candidate.total(decisions.own_chances(at) * group.candidate.is_evidence)
        for at, group in enumerate(groups)
    ]
    # An absent species may have passed on the fragments of a later one, or ahead of a larger sister.
    doubted = {at for at, group in enumerate(groups) if group.is_member and sizes[at] < KEPT_SHARE * group.size}
    for group, size in zip(groups, sizes):
        doubted |= {
            pair.earlier for pair in group.pairs if groups[pair.earlier].is_member and 2 * sizes[pair.earlier] < size
        }
    # And what stood for a relative may be a member, once its sister has taken that relative's fragments.
    for at, group in enumerate(groups):
        led = decisions.ownership.group[group.candidate.fragments[group.candidate.leads]]
        if not group.is_member and (led == at).mean() < KEPT_SHARE:
            doubted.add(at)
    if not doubted:
        return decisions
    return _select(library, [group for at, group in enumerate(groups) if at not in doubted])


def _select(library: Library, earlier: list[Group]) -> Decisions:
    decisions = Decisions(Ownership.empty(len(library.subsample.weights)), {})
    first = [group.species[0] for group in earlier]
    members = {group.species[0] for group in earlier if group.is_member}
    for species in _in_turn(library, decisions, first):
        candidate = Candidate(species, library, decisions.ownership)
        judgement, group = _judge(candidate, decisions.ownership)
        if species in members and judgement.outcome is Outcome.DISTANT:
            # In a thin sample, the fragments of a sister that is still to come blur its peak.
            candidate.is_evidence &= candidate.mismatches == library.subsample.least_mismatches[candidate.fragments]
            judgement, group = _judge(candidate, decisions.ownership)
        if not (group and not group.is_member and _is_found_beside_next(candidate, decisions)):
            decisions.record(judgement, candidate, group)
    return decisions


def _is_found_beside_next(candidate: Candidate, decisions: Decisions) -> bool:
    """A member beneath an unknown relative shows far better in a pair than alone.

    So let the next nearest species stand for the relative, and keep that order if the candidate is then found.
    """
    library = candidate.library
    others = library.subsample.matches_of(candidate.fragments[candidate.leads])
    closeness = np.bincount(library.subsample.species[others], _CLOSENESS[library.subsample.mismatches[others]])
    closeness[[at for at in (candidate.species, *decisions.judgements) if at < len(closeness)]] = 0
    if not closeness.any():
        return False
    trial = Decisions(decisions.ownership.copy(), dict(decisions.judgements))
    for species in (int(closeness.argmax()), candidate.species):
        tried = Candidate(species, library, trial.ownership)
        judgement, group = _judge(tried, trial.ownership)
        if not group:
            return False
        trial.record(judgement, tried, group)
    if judgement.outcome is Outcome.FOUND:
        decisions.ownership, decisions.judgements = trial.ownership, trial.judgements
    return judgement.outcome is Outcome.FOUND


def _in_turn(library: Library, decisions: Decisions, first: list[int]) -> Iterator[int]:
    """After the `first`, greedily, by how much closer a species is to the fragments than their owners."""
    subsample = library.subsample

    def gain(species: int) -> float:
        matches = subsample.matches_by_species[species]
        fragments = subsample.fragment_of[matches]
        closer = _CLOSENESS[subsample.mismatches[matches]] - _CLOSENESS[decisions.ownership.mismatches[fragments]]
        return float((subsample.weights[fragments] * np.maximum(closer, 0)).sum())

    yield from (species for species in first if species not in decisions.judgements)
    queue = [(-math.inf, species, -1) for species in subsample.matches_by_species]
    while queue:
        _, species, groups = heapq.heappop(queue)
        if species in decisions.judgements:
            continue
        if groups == len(decisions.ownership.groups):
            yield species
        else:  # gains only fall, so only the best needs to be brought up to date
            heapq.heappush(queue, (-gain(species), species, len(decisions.ownership.groups)))


def _judge(candidate: Candidate, ownership: Ownership) -> tuple[Judgement, Group | None]:
    """With the group that it would found."""
    library = candidate.library
    leads = candidate.leads
    by_count = np.bincount(candidate.mismatches[leads], candidate.weights[leads], 1)
    leading = by_count, candidate.reads(leads), candidate.reads(leads & candidate.is_near)
    if library.kind(candidate.species) == "plasmid":
        return Judgement(Outcome.PLASMID, Count(0), None, *leading), None
    separation = separate(candidate, ownership)
    usable = candidate.total(candidate.is_evidence) / max(
        candidate.total(candidate.is_callable & ~candidate.is_piled), 1
    )
    count = replace(separation.count, efficiency=separation.count.efficiency * (usable if usable > 0.1 else 1))
    judgement = Judgement(Outcome.TOO_FEW, count, separation.sister, *leading, relative_error=separation.relative_error)
    judgement.callable_words = candidate.callable_bases.words
    judgement.piled = candidate.total(candidate.is_piled & candidate.leads)
    judgement.fragments = candidate.distinct(separation.chances * candidate.is_near * ~candidate.is_piled)
    distances = None
    if separation.sister is not None and not count.is_significant:
        judgement.outcome = Outcome.EXPLAINED
        if count.sigmas >= parameters.SUSPICION_SIGMAS:
            judgement.breadth = candidate.breadth(separation.telling, count.efficiency)
    elif candidate.distinct(candidate.leads) >= candidate.fragments_needed:
        distances = _test_membership(candidate, separation, judgement, ownership.groups)

    if judgement.outcome is not Outcome.FOUND and (twin := _twin_group(candidate, ownership)) is not None:
        return replace(judgement, outcome=Outcome.TWIN, sister=twin), None
    if judgement.outcome is Outcome.FOUND:
        assert distances
        own = separation.chances * candidate.by_count(distances.own(False)) * candidate.is_evidence
        group = Group(
            [candidate.species],
            candidate,
            True,
            candidate.total(own),
            distances,
            separation.pairs,
            candidate.depth(own),
        )
    else:
        strays = separation.strays * _is_unclaimed(candidate, ownership)
        if not (relative := find_relative(candidate, strays, ownership.groups, candidate.fragments_needed)):
            return judgement, None
        judgement.outcome = Outcome.DISTANT
        size = relative.relative_fragments
        group = Group([candidate.species], candidate, False, size, relative, [], candidate.depth(strays))
    group.strays, group.chances = separation.strays, separation.chances if group.is_member else separation.strays
    return judgement, group


def _is_unclaimed(candidate: Candidate, ownership: Ownership) -> Mask:
    """A relative that an earlier group stands for needs no other, unless that lies much nearer to it."""
    is_unclaimed = np.ones(len(candidate.matches), bool)
    for number in np.unique(candidate.rivals[candidate.rivals >= 0]).tolist():
        if (relative := ownership.groups[number].distances.relative).any():
            shared = candidate.rivals == number
            far = shared * relative[np.minimum(candidate.rival_mismatches, len(relative) - 1)]
            if candidate.total(far * candidate.mismatches) >= NEARER * candidate.total(
                far * candidate.rival_mismatches
            ):
                is_unclaimed &= ~shared
    return is_unclaimed


def _test_membership(
    candidate: Candidate, separation: Separation, judgement: Judgement, groups: list[Group]
) -> Distances | None:
    """Write the outcome into `judgement`."""
    needed = candidate.fragments_needed
    chances = separation.chances * candidate.is_evidence
    if candidate.total(chances) < min(needed / 2, 3):
        if judgement.fragments + judgement.piled >= needed:
            judgement.outcome, judgement.breadth = Outcome.PATCHY, Breadth(0, 0)
        return None
    distances = candidate.library.once(fit_distances, candidate.histogram(chances))
    member = separation.chances * candidate.by_count(distances.member)
    judgement.fragments = candidate.distinct(
        separation.chances * candidate.by_count(distances.own(False)) * ~candidate.is_piled
    )
    judgement.relative_error = math.hypot(
        separation.relative_error, distances.error / max(distances.member_fragments, 1)
    )
    telling = candidate.is_evidence & (candidate.by_count(distances.member) >= 0.5)
    telling &= separation.telling | (separation.chances >= 0.5)
    judgement.breadth = candidate.breadth(
        telling, candidate.total(telling) / max(candidate.total(member * candidate.is_evidence), 1)
    )
    # A pair's fit holds the relative already, and what earlier groups may have cross-mapped is none.
    is_settled = separation.pairs or distances.relative_fragments < candidate.total(candidate.cross_mapping(groups))
    is_beneath = distances.relative.any() and not (is_settled and distances.member.any())
    if is_beneath and distances.count.needed() > judgement.count.needed():
        judgement.count = distances.count

    if is_beneath and not distances.count.is_significant:
        judgement.outcome = Outcome.EXPLAINED
    elif round(judgement.fragments) < needed:
        judgement.outcome = Outcome.PATCHY if judgement.piled >= needed else Outcome.TOO_FEW
    elif judgement.breadth.ratio < candidate.library.settings.min_breadth:
        judgement.outcome = Outcome.PATCHY
    else:
        judgement.outcome = Outcome.FOUND
    return distances


def _twin_group(candidate: Candidate, ownership: Ownership) -> int | None:
    """The member that fits its own fragments no better than this species does."""
    own = candidate.weights * ownership.share[candidate.fragments] * candidate.is_evidence
    for number in np.unique(candidate.rivals[(candidate.rivals >= 0) & candidate.is_near]).tolist():
        group, shared = ownership.groups[number], candidate.rivals == number
        if not group.is_member:
            continue
        member = group.distances.member
        counts = np.minimum(candidate.rival_mismatches, len(member) - 1)
        # Only a member's fragments count: a trace also leads on distant repeats, which match every species.
        if (own * shared * group.distances.own(False)[counts]).sum() < MIN_TWIN_OVERLAP * group.size:
            continue
        mass = own * shared * member[counts]
        draws = mass / candidate.weight(shared)
        wins, losses = draws[candidate.mismatches > candidate.rival_mismatches].sum(), draws[candidate.leads].sum()
        margin = parameters.TWIN_SIGMAS * math.sqrt(wins + losses)
        is_rare = wins <= parameters.MIN_TWIN_WINS * draws.sum()
        if is_rare or (wins - parameters.TWIN_ODDS * losses < margin and wins < 0.75 * draws.sum()):
            return int(number)
    return None


def _take_over(candidate: Candidate, number: int, ownership: Ownership) -> None:
    fragments = candidate.fragments[candidate.leads]
    ownership.group[fragments], ownership.mismatches[fragments] = number, candidate.mismatches[candidate.leads]
    # A place on another of its references says nothing against a fragment.
    ownership.is_usable[fragments] = (candidate.is_callable | (candidate.positions < 0))[candidate.leads]
