"""Species that the database lacks, which show as a second, further peak of mismatches on their relatives."""

import numpy as np

from metashard.bits.layout import F64
from metashard.model.candidates import EVIDENCE_PILES, Candidate, Group, Ownership
from metashard.model.counting import Count
from metashard.model.distances import Distances, fit_distances

TAIL_IN_PEAK = 0.7  # of a member's tail: the part that a fit may take for a second peak


def find_relative(candidate: Candidate, strays: F64, others: list[Group], needed: float) -> Distances | None:
    """Among the fragments that fit `candidate` best, each weighed by the chance that no other member made it."""
    if candidate.distinct(strays) < needed:
        return None
    strays = strays * candidate.is_callable * ~candidate.piles(strays >= 0.5, EVIDENCE_PILES)
    background, weight = candidate.cross_mapping(others), candidate.weight(strays > 0.01)
    if candidate.distinct(strays) < needed / 2 or not _stands_out(candidate, strays, background, weight):
        return None
    distances = candidate.library.once(fit_distances, candidate.histogram(strays))
    tail = TAIL_IN_PEAK * candidate.clade.tail * strays * candidate.by_count(distances.member)
    if not _stands_out(candidate, strays * candidate.by_count(distances.relative), background + tail, weight):
        return None
    far = strays * candidate.by_count(distances.relative)
    telling_share = candidate.total(far >= 0.5) / candidate.total(far)
    is_even = candidate.breadth(far >= 0.5, telling_share).ratio >= candidate.library.settings.min_breadth
    return distances if is_even and candidate.distinct(far) >= needed / 2 else None


def _stands_out(candidate: Candidate, fragments: F64, background: F64, weight: float) -> bool:
    """Up to some mismatch count: a relative may lie nearer than cross-mapped fragments do."""
    observed, expected = (
        np.bincount(candidate.mismatches, candidate.weights * one).cumsum() for one in (fragments, background)
    )
    cuts = np.searchsorted(observed, np.array([0.3, 0.6, 0.95]) * observed[-1]).tolist()
    return any(Count(observed[cut], expected[cut], weight=weight).is_significant for cut in cuts)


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
