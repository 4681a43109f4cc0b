"""A species that the database lacks scatters its reads over its relatives: those that share reads are one."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from metashard.model.decisions import Decisions
from metashard.model.distances import Distances
from metashard.model.library import Library
from metashard.model.parameters import NEAREST_RELATIVE

NEAREST_SHARE = 0.15  # of its fragments that must fit a species best, for the row to name that species
LINK_SHARE = 0.2  # of its fragments that must match another group, for the two to hold one relative


@dataclass
class Relative:
    nearest: list[int]  # species
    distances: Distances  # on the first
    mismatches: float  # a base, against whichever fits best
    reads: float
    fragments: int
    breadth: float


def gather_relatives(library: Library, decisions: Decisions) -> list[Relative]:
    subsample, ownership = library.subsample, decisions.ownership
    clusters: list[tuple[Relative, set[int], Counter[int]]] = []  # with the species that it matches, and fits best
    for number, group in sorted(enumerate(ownership.groups), key=lambda pair: -pair[1].size):
        if not group.relative:
            continue
        candidate = group.candidate
        owned = (ownership.group[candidate.fragments] == number) * group.strays
        far = owned * candidate.by_count(1 - group.relative.member)
        fragments = candidate.fragments[far >= 0.5]
        if candidate.distinct(far) < min(library.settings.min_fragments, group.size) / 2 or not len(fragments):
            continue  # later members have taken them
        peak = candidate.fragments[owned * candidate.by_count(group.relative.relative) >= 0.5]
        typical = peak if len(peak) else fragments
        matched = np.bincount(subsample.species[subsample.matches_of(fragments)])
        linked = {group.species[0], *np.flatnonzero(matched >= LINK_SHARE * len(fragments)).tolist()}
        species, counts = np.unique(subsample.species[subsample.match_starts[fragments]], return_counts=True)
        best = Counter(dict(zip(species.tolist(), (counts * candidate.total(far) / len(fragments)).tolist())))
        relative = Relative(
            list(group.species),
            group.relative,
            float(subsample.mismatches[subsample.match_starts[typical]].sum() / subsample.counted_bases[typical].sum()),
            candidate.reads(far),
            round(candidate.distinct(far)),
            candidate.breadth(far >= 0.5).ratio,
        )
        if earlier := next(
            (cluster for cluster in clusters if group.species[0] in cluster[1] or cluster[0].nearest[0] in linked), None
        ):
            earlier[0].reads += relative.reads
            earlier[0].fragments += relative.fragments
            earlier[2].update(best)
        else:
            clusters.append((relative, linked, best))
    for relative, _, best in clusters:
        least = NEAREST_SHARE * best.total()
        relative.nearest = [at for at, count in best.most_common() if count >= min(least, max(best.values()))]
    # Fragments that fit a known species as a member's would are no stranger's, although that species was not found.
    limits = (library.clade(relative.nearest[0]).max_divergence + library.errors.deducted for relative, *_ in clusters)
    return [
        relative for (relative, *_), limit in zip(clusters, limits) if relative.mismatches > NEAREST_RELATIVE * limit
    ]
