"""Species that the database lacks, which show as a second, further peak of mismatches on their relatives."""

from dataclasses import replace

import numpy as np

from metashard.bits.layout import F64
from metashard.model.candidates import EVIDENCE_PILES, Candidate, Group, Ownership
from metashard.model.distances import Distances, fit_distances


def find_relative(candidate: Candidate, strays: F64, others: list[Group], needed: float) -> Distances | None:
    """Among the fragments that fit `candidate` best, each weighed by the chance that no other member made it."""
    if candidate.distinct(strays) < needed:
        return None
    strays = strays * candidate.is_callable * ~candidate.piles(strays >= 0.5, EVIDENCE_PILES)
    count = candidate.cross_mapping(others)
    count = replace(count, observed=candidate.total(strays), weight=candidate.weight(strays > 0.01))
    if not count.is_significant or candidate.distinct(strays) < needed / 2:
        return None
    distances = candidate.library.once(fit_distances, candidate.histogram(strays))
    background = count.background + candidate.clade.tail * distances.member_fragments
    if not replace(count, observed=distances.relative_fragments, background=background).is_significant:
        return None
    far = strays * candidate.by_count(distances.relative)
    telling_share = candidate.total(far >= 0.5) / candidate.total(far)
    is_even = candidate.breadth(far >= 0.5, telling_share).ratio >= candidate.library.settings.min_breadth
    return distances if is_even and candidate.distinct(far) >= needed / 2 else None


def settle_distances(ownership: Ownership) -> None:
    """Fit each group again, now that later groups have taken their fragments."""
    for number, group in enumerate(ownership.groups):
        candidate = group.candidate
        owned = ownership.group[candidate.fragments] == number
        if not group.is_member:
            group.relative = group.distances
            continue
        own = ownership.share[candidate.fragments] * owned * candidate.is_evidence
        if candidate.total(candidate.leads & ~owned) > 0.01 * group.size:
            distances = candidate.library.once(fit_distances, candidate.histogram(own, group.depth))
            group.distances = distances if distances.member.any() else group.distances
        if group.distances.relative.any() or group.pairs:
            needed = 2 * candidate.library.settings.min_fragments
            group.relative = find_relative(
                candidate, group.strays * owned * ~_is_others(number, ownership), ownership.groups, needed
            )


def _is_others(number: int, ownership: Ownership) -> np.ndarray:
    """The group's fragments that a later member probably made."""
    candidate = ownership.groups[number].candidate
    return (candidate.rivals < 0) & (not ownership.groups[number].pairs) & (ownership.share[candidate.fragments] < 0.5)
