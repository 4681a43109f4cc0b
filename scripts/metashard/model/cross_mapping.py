"""Tells a candidate's own fragments from those of the species that were found before it."""

from dataclasses import dataclass, field, replace

import numpy as np

from metashard.bits.layout import F64, I32
from metashard.model.candidates import NO_MATCH, Candidate, FittedPair, Group, Ownership, divergence, same_locus
from metashard.model.counting import Count
from metashard.model.kernels.assign import MAX_LEAD
from metashard.model.kernels.bundles import LENGTH_STEP, LENGTHS
from metashard.model.pairs import PairTable, fit_pair
from metashard.model.parameters import PRESENCE_SIGMAS, SUSPICION_SIGMAS
from metashard.model.subsample import Mask

MIN_OVERLAP = 0.1  # of a candidate's fragments: a group with fewer secondary alignments there cannot explain them
MIN_CONTESTED = 0.2  # of a candidate's fragments: the fewest that are worth a fit against a group besides the nearest
MAX_COMMON = 5  # mismatches against both references; more are scaled down, so that the table holds them
TABLE_SIZES = 14, 20, 28
CLEAR_LEAD, DISTANT_LEAD = 2, 3  # mismatches
MAX_CONFUSED = 0.25  # of a sister's fragments: those that a distant candidate could take for its own
MAX_NARROW = 0.1  # narrow leads for each clear one, beyond the clade's `tail`, for its share to need no fit
MAX_IDLE = 10  # telling fragments; more may hide a trace that a fit would find
CLOSE_SHARE = 0.5  # of a member's fragments, at least: those with no more mismatches than is usual


@dataclass
class Separation:
    """Its arrays have a value for each of the candidate's matches."""

    count: Count
    chances: F64  # that the fragment is the candidate's
    strays: F64  # that no earlier member made it
    telling: Mask  # it speaks for the candidate
    sister: int | None  # the nearest earlier group that shares many fragments with it
    relative_error: float = 0  # of the candidate's fragments
    pairs: list[FittedPair] = field(default_factory=list)


def separate(candidate: Candidate, ownership: Ownership) -> Separation:
    groups, near = ownership.groups, candidate.is_near & candidate.is_evidence
    leading = near & candidate.leads

    def by_group(chosen: Mask) -> np.ndarray:
        """With the fragments of no group first."""
        return np.bincount(candidate.rivals[chosen] + 1, candidate.weights[chosen], len(groups) + 1)

    contested, secondary, total = by_group(leading), by_group(near & ~candidate.leads)[1:], candidate.total(leading)
    overlapping = np.flatnonzero(secondary > MIN_OVERLAP * total).tolist()
    overlapping.sort(key=lambda at: -secondary[at] / groups[at].size)
    sister = overlapping[0] if overlapping else None
    result = Separation(
        Count(0), _by_abundance(candidate, groups, total), candidate.leads.astype(float), leading, sister
    )
    if candidate.distinct(leading) < candidate.fragments_needed / 2:
        return replace(result, count=_unfitted_count(candidate, groups, sister))

    if sister is not None and (plain := _plain_count(candidate, groups, sister)):
        result.count, result.telling, result.relative_error = plain
        return result

    # Against the other groups that overlap, a fragment is no evidence.
    fitted = [at for at in overlapping if at == sister or contested[at + 1] >= MIN_CONTESTED * total]
    is_clear = leading & ~np.isin(candidate.rivals, [*overlapping, -1] if fitted else [])
    background = candidate.total(near & ~candidate.leads & ~np.isin(candidate.rivals, overlapping)) / 4
    counts = [Count(candidate.total(is_clear), background, weight=candidate.weight(is_clear))] * (not fitted)
    result.telling = is_clear & (not fitted)
    for lengths in candidate.library.length_bands if fitted else []:
        for at in fitted:
            counts += _fit(candidate, ownership, at, at == sister, lengths, result)
    result.count = Count.of_all(counts)
    own = max(sum(pair.fit.fragments for pair in result.pairs), 1)
    result.relative_error = sum(pair.fit.error**2 for pair in result.pairs) ** 0.5 / own
    return result


def odds_of(group_divergence: float, errors: float) -> float:
    """The factor by which each further mismatch makes a source less likely."""
    return min(max(3 * (group_divergence + errors), 0.01), 0.3)


def _by_abundance(candidate: Candidate, groups: list[Group], size: float) -> F64:
    """Where no pair is fitted. The kernel `assign` has the same rule."""
    errors = candidate.library.errors.deducted
    lead = np.clip(candidate.rival_mismatches - candidate.mismatches, -MAX_LEAD, MAX_LEAD)
    rivals, rival_of = np.unique(candidate.rivals, return_inverse=True)
    sizes = np.array([groups[at].size if at >= 0 else 0 for at in rivals.tolist()])
    odds = [odds_of(divergence(groups[at].distances), errors) if at >= 0 else 0 for at in rivals.tolist()]
    powers = np.array([[factor**steps for steps in range(MAX_LEAD + 1)] for factor in (*odds, odds_of(0, errors))])
    own = max(size, 1) * powers[-1, np.maximum(-lead, 0)]
    return own / (own + sizes[rival_of] * powers[rival_of, np.maximum(lead, 0)])


def _unfitted_count(candidate: Candidate, groups: list[Group], sister: int | None) -> Count:
    """With too few fragments for a finding. All may be its own, and all may be background."""
    near, lead = candidate.is_near & candidate.is_evidence, candidate.rival_mismatches - candidate.mismatches
    if sister is None:
        return Count(candidate.total(near & candidate.leads), weight=candidate.library.copies)
    # Its fragments would be told from the sister's as often as the sister's are from it.
    confused = candidate.total(near & (candidate.rivals == sister) & (lead > -CLEAR_LEAD))
    efficiency = max(1 - confused / groups[sister].size, 0.01)
    observed = candidate.total(near & (lead >= CLEAR_LEAD))
    return Count(observed, min(observed + 1, confused / 10), 1, efficiency, candidate.library.copies)


def _plain_count(candidate: Candidate, groups: list[Group], sister: int) -> tuple[Count, Mask, float] | None:
    """For a distant candidate, where no fit could change the answer. With the relative error of its fragments.

    Its background is then fragments that their own assembly lacks, which fit here as the secondary alignments do.
    """
    library, evidence = candidate.library, candidate.is_evidence
    lead, bases = (
        candidate.rival_mismatches - candidate.mismatches,
        library.subsample.counted_bases[candidate.fragments],
    )
    usual = (candidate.clade.diversity + library.errors.deducted) * bases
    close, clear, secondary = evidence & (candidate.mismatches <= usual + 0.5), lead >= DISTANT_LEAD, lead <= 0
    confused = candidate.total(close & (candidate.rivals == sister) & (lead > -DISTANT_LEAD)) / groups[sister].size
    if confused > MAX_CONFUSED:
        return None
    near, weight = evidence & candidate.is_near, candidate.weight(evidence & clear)
    ceiling = candidate.total(candidate.cross_mapping(groups)) / max(
        candidate.total(evidence & (candidate.rivals >= 0)), 1
    )

    def count(chosen: Mask, rate: float, error: float) -> Count:
        background = rate * candidate.total(chosen & secondary)
        return Count(candidate.total(chosen & clear), background, error, (1 - confused) * CLOSE_SHARE, weight)

    narrow = candidate.total(near & candidate.leads & ~clear) / max(candidate.total(near & clear), 1)
    if narrow < MAX_NARROW + candidate.clade.tail and count(close, 2 * ceiling, 0).sigmas > 2 * PRESENCE_SIGMAS:
        return count(close, ceiling / 4, 0), near & clear, narrow / 2
    rate = min(
        candidate.total(evidence & ~close & clear) / max(candidate.total(evidence & ~close & secondary), 1), ceiling
    )
    counts = [count(chosen, rate + 1e-4, 0.3) for chosen in (close, near)]
    is_idle = all(one.sigmas < SUSPICION_SIGMAS or one.excess < candidate.fragments_needed / 2 for one in counts)
    return (
        (counts[0], close & clear, 0)
        if is_idle and counts[0].observed < MAX_IDLE and not counts[0].is_significant
        else None
    )


def _fit(
    candidate: Candidate,
    ownership: Ownership,
    earlier: int,
    takes_lone: bool,
    lengths: tuple[int, int],
    result: Separation,
) -> list[Count]:
    """Fit one pair, and write what it says into `result`."""
    library, group = candidate.library, ownership.groups[earlier]
    subsample = library.subsample

    def in_band(fragments: I32) -> Mask:
        return (subsample.compared[fragments] >= lengths[0]) & (subsample.compared[fragments] < lengths[1])

    inside = ((candidate.rivals == earlier) | (candidate.rivals < 0) & takes_lone) & in_band(candidate.fragments)
    counted = inside & candidate.is_evidence
    if not (counted & candidate.leads).any():
        return []
    # The earlier group's fragments that do not match here fill the last column.
    unmatched = ownership.is_usable & (ownership.group == earlier)
    unmatched[candidate.fragments] = False
    alone = np.flatnonzero(unmatched).astype(np.int32)
    alone = alone[in_band(alone)]

    bases = candidate.total(counted * subsample.counted_bases[candidate.fragments]) / candidate.total(counted)
    errors = library.errors.deducted * bases
    distance = divergence(group.distances) * bases if group.is_member else 0
    relative_share = group.distances.relative_fragments / max(group.distances.histogram.counts.sum(), 1)
    shrink = min(MAX_COMMON / max(errors + distance, 1e-9), 1)
    cut = np.minimum(candidate.rival_mismatches, candidate.mismatches)
    cut -= np.floor(cut * shrink + 0.5).astype(np.int32)
    rows = np.where(candidate.rival_mismatches == NO_MATCH, NO_MATCH, candidate.rival_mismatches - cut)
    columns, both = candidate.mismatches - cut, counted & (rows < NO_MATCH)
    typical = candidate.total(both * np.maximum(rows, columns)) / max(candidate.total(both), 1)
    size = next((size for size in TABLE_SIZES if size > 2.5 * typical + 4), TABLE_SIZES[-1])
    cells = np.minimum(rows, size) * (size + 1) + np.minimum(columns, size)

    counts = np.bincount(cells[counted], candidate.weights[counted], (size + 1) ** 2).reshape(size + 1, size + 1)
    alone_rows = np.minimum(np.floor(ownership.mismatches[alone] * shrink + 0.5).astype(np.int64), size)
    counts[:, size] += np.bincount(alone_rows, subsample.weights[alone], size + 1)
    # Were the leading fragments the earlier group's, they would come in clusters as deep as that lies.
    clusters = min(same_locus(group.depth), 1 + candidate.neighbours(counted & candidate.leads))
    leading, other = (candidate.weight(counted & side) for side in (candidate.leads, ~candidate.leads))
    weights = np.where(np.tri(size + 1, k=-1, dtype=bool), leading * clusters, other * same_locus(group.depth))
    counts[size, size], weights[size, size] = 0, np.inf
    matching = library.seed_chances[min(int(bases) // LENGTH_STEP, LENGTHS - 1), :size]
    matching = matching * np.clip(0.5 + 2 * (1 - np.arange(size) / (library.hits.worst * bases)), 1e-3, 1)
    fit = library.once(
        fit_pair,
        PairTable(
            counts, weights, bases * shrink, errors * shrink, distance, relative_share, candidate.clade, matching
        ),
    )

    inside &= cells < counts.size - 1
    result.chances[inside] = fit.candidate.ravel()[cells[inside]]
    result.strays[inside] *= 1 - fit.found.ravel()[cells[inside]]
    result.telling |= counted & fit.telling.ravel()[cells]
    result.pairs.append(FittedPair(earlier, lengths, shrink, fit))
    return [fit.count]
