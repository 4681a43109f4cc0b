"""For any species: the most of it that the sample may hold, and the least that would have been found.

A bound counts every fragment that could be the species'. Nothing is taken off for a background, so it holds whatever
the fits made of those fragments.
"""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.model import parameters
from metashard.model.anchors import NO_MATCH
from metashard.model.counting import excess_needed, mean_reaching, most_behind, sum_by
from metashard.model.expected import member_counts
from metashard.model.kernels.bundles import COUNTS
from metashard.model.library import Library
from metashard.model.matches import Matches
from metashard.model.naming import Call, Named
from metashard.model.subsample import Mask

LEADS = np.array([1, 2, 3, 4, 6, 9])  # the least leads over the sources' anchors that are tried, after any lead
_CLASSES = len(LEADS) + 1


@dataclass
class Limit:
    # In fragments of the whole genome, whether they would match or not
    bound: float
    detection: float
    unnamed: Named | None  # its source that got no share
    sister: Named | None = None  # the source that it would hide in
    # The fragments that fit it better than any anchor
    leading: F64 = field(default_factory=lambda: np.zeros(1))  # by their mismatches
    reads: float = 0  # that hold them
    best: float = 0  # those that fit no other species better, each counted for one
    near: float = 0  # those that are as near as a member's
    distinct: int = 0  # of those
    is_piled: bool = False  # most of those lie on a few spots or on repeats


class _Rivals(NamedTuple):
    """For each of a species' matches: the other anchor that fits the fragment best."""

    anchors: np.ndarray  # -1: none
    leads: I64  # of the species over that anchor, in mismatches
    held: F64  # the fragments that it stands for in that anchor's sources


class _Count(NamedTuple):
    """One way to count a species' fragments."""

    counted: Mask
    shares: F64  # by least lead: the share of a member's fragments that would be counted


class Limits:
    def __init__(self, library: Library, named: list[Named]) -> None:
        self._library, subsample = library, library.subsample
        needed = float(mean_reaching(library.settings.min_fragments))
        self.least_fragments = parameters.LIMIT_MARGIN * needed * library.copies
        if subsample.are_long and not library.is_assembled:
            self.least_fragments *= len(subsample.reads) / max(len(np.unique(subsample.reads)), 1)
        by_size = sorted(named, key=lambda source: source.evidence.size)  # of two sources the larger stays
        self._sources = {source.species: source for source in by_size if source.has_share}
        self._members = {source.species: source for source in by_size if source.is_counted}
        unnamed = (source for source in by_size if source.could_be_either or source.call is Call.ORGANELLE)
        self._unnamed = {source.species: source for source in unnamed if not source.has_share}
        self._note_best_anchors(named)
        self.of = cache(self._of)

    def _note_best_anchors(self, named: list[Named]) -> None:
        """For each fragment: its two best anchors, its mismatches there, and its weight in their sources."""
        subsample = self._library.subsample
        self._anchors = np.full((2, len(subsample.weights)), -1, np.int32)
        self._mismatches = np.full(self._anchors.shape, NO_MATCH, np.int16)
        self._held = np.zeros(self._anchors.shape)
        weights = np.zeros(len(subsample.species))
        for source in named:
            if source.has_share:
                weights[source.matches.numbers] += source.chances * source.matches.weights
        of_anchors = np.flatnonzero(np.isin(subsample.species, list(self._sources)))
        for rank, matches in enumerate(subsample.best_two(of_anchors)):
            fragments = subsample.fragment_of[matches]
            self._anchors[rank, fragments] = subsample.species[matches]
            self._mismatches[rank, fragments] = subsample.mismatches[matches]
            self._held[rank, fragments] = weights[matches]
        self._sizes = sum_by(self._anchors[0] + 1, self._held[0], len(subsample.measured) + 1)[1:]

    def typical_fragments(self) -> float:
        """That a species needs if it has no sister in the sample."""
        screen = self._library.hits.screen
        return max(self.least_fragments, screen.fragments_needed(parameters.SCREEN_CONFIDENCE) if screen else 0)

    def _of(self, species: int) -> Limit:
        library = self._library
        typical, far = self._share_found(species, 1), self._share_found(species, parameters.FAR_MEMBER)
        unnamed = self._unnamed.get(species)
        limit = Limit(library.copies * float(most_behind(0) / far[-1]), self.least_fragments / typical[-1], unnamed)
        if species in library.subsample.matches_by_species:
            source = self._sources.get(species) or unnamed
            self._count(source.matches if source else Matches(library, species), limit, typical, far)
        if unnamed:
            draws = unnamed.evidence.size / library.copies
            limit.bound = max(limit.bound, library.copies * float(most_behind(draws) / far[-1]))
        limit.bound *= 1 + library.clade(species).lacking
        screen = library.hits.screen
        if screen:  # a species that it left out was not queried
            limit.bound = max(limit.bound, screen.fragments_needed(0.975, species))
            limit.detection = max(limit.detection, screen.fragments_needed(parameters.SCREEN_CONFIDENCE, species))
        return limit

    def _share_found(self, species: int, times_typical: float) -> F64:
        """Of the fragments of a member so far from the reference: those that count, by the most mismatches allowed."""
        library, scale = self._library, self._library.hits.scale
        distance = times_typical * (library.clade(species).diversity * scale)
        on_callable = np.clip(64 * library.callable_words(species) / library.genome_bases(species), 1e-3, 1)
        found = library.matching(scale) * (np.arange(COUNTS) <= library.hits.worst * scale) * on_callable
        return (member_counts(distance, library.errors.deducted * scale) * found).cumsum()

    def _count(self, matches: Matches, limit: Limit, typical: F64, far: F64) -> None:
        """Tries each least lead with each most mismatches, and keeps the tightest."""
        library, member = self._library, self._members.get(matches.species)
        rivals = self._rivals(matches)
        _describe_leading(matches, rivals.leads > 0, limit)
        limit.sister, ways = self._ways_to_count(matches, rivals)
        cells = _lead_class(rivals.leads) * COUNTS + matches.mismatches
        size = np.searchsorted(far, 0.99 * far[-1]) + 1

        def draws(chances: np.ndarray) -> F64:
            """(least lead, most mismatches)"""
            counts = sum_by(cells, matches.weights * chances, _CLASSES * COUNTS).reshape(-1, COUNTS)[:, :size]
            return counts[::-1].cumsum(axis=0)[::-1].cumsum(axis=1) / library.copies

        bounds, needs = [], []
        for counted, shares in ways:
            # A rare large lead may come from errors in the sister's reference, which a member would not mirror.
            is_bulk = shares >= min(parameters.MIN_BULK, shares[1])
            shares = shares.clip(1e-6)[:, None]
            # A member's bound is not stated. It only widens its interval.
            most = most_behind(draws(counted), 0.975 if member else parameters.TIGHTEST_CONFIDENCE)
            # A long fragment's count is a mean, so a member gives far fewer low ones than short reads would.
            fewest = size - 1 if library.subsample.are_long else 0
            bounds.append((most / (shares * far[:size]))[is_bulk, fewest:].min())
            background = draws(counted * (1 - member.chances).clip(0) if member else counted)
            needed = np.maximum(excess_needed(background), mean_reaching(library.settings.min_fragments))
            needs.append((needed / (shares * typical[:size])).min())
        limit.bound = library.copies * float(min(bounds))
        if not member or matches.species not in member.nearest:  # beneath another's source on its own reference
            limit.sister = self._sources.get(matches.species, limit.sister)
        margin = parameters.SISTER_LIMIT_MARGIN if limit.sister else parameters.LIMIT_MARGIN
        limit.detection = max(limit.detection, margin * library.copies * float(min(needs)))

    def _rivals(self, matches: Matches) -> _Rivals:
        is_best_anchor = self._anchors[0, matches.fragments] == matches.species
        at = is_best_anchor.astype(np.intp), matches.fragments
        return _Rivals(self._anchors[at], self._mismatches[at] - matches.mismatches, self._held[at])

    def _ways_to_count(self, matches: Matches, rivals: _Rivals) -> tuple[Named | None, list[_Count]]:
        """With its sister, if it has one.

        Its fragments would lead a source's anchor as often as that source's fragments tell the two references apart.
        """
        library, has_rival = self._library, rivals.anchors >= 0
        anchors, of_anchor = np.unique(rivals.anchors[has_rival], return_inverse=True)
        cells = of_anchor * _CLASSES + _lead_class(abs(rivals.leads[has_rival]))
        # (anchors, classes): the anchor's fragments that match this species, and fall short of the next class's lead
        shared = sum_by(cells, rivals.held[has_rival], len(anchors) * _CLASSES).reshape(-1, _CLASSES).cumsum(axis=1)
        confused = shared / np.maximum(self._sizes[anchors, None], shared[:, -1:]).clip(1e-9)
        shares = np.append(1, (1 - confused[:, :-1]).prod(axis=0))
        is_sister = confused[:, -1] >= parameters.MIN_SHARED
        if not is_sister.any():
            return None, [_Count(matches.is_callable, shares)]

        nearest = int(((shared[:, 2] + 1) * is_sister).argmax())
        sister = self._sources[int(anchors[nearest])]
        shares[1:] *= parameters.MIRROR
        beside_the_rest = shares / (1 - np.append(0, confused[nearest, :-1])).clip(1e-9)
        unmatched = 1 - confused[nearest, -1]
        # Some of the sister's fragments have no match here because this reference has gaps. That is not mirrored.
        smaller = 1 - library.genome_bases(matches.species) / library.genome_bases(sister.species)
        in_gaps = np.append(0, beside_the_rest[1:]) * min(unmatched, max(matches.clade.lacking, smaller))
        # What no anchor matches may be what the sister's reference lacks, so it is also tried without that.
        return sister, [
            _Count(matches.is_callable, shares - in_gaps),
            _Count(matches.is_callable & has_rival, shares - beside_the_rest * unmatched),
        ]


def _lead_class(leads: I64) -> I64:
    return np.searchsorted(LEADS, leads, "right")


def _describe_leading(matches: Matches, is_leading: Mask, limit: Limit) -> None:
    library = matches.library
    is_leading = is_leading & ~matches.is_imputed
    is_near = is_leading & matches.is_near
    limit.leading = sum_by(matches.mismatches, matches.weights * is_leading)
    limit.best = matches.total(is_leading & (matches.numbers == library.subsample.match_starts[matches.fragments]))
    limit.near, limit.distinct = matches.total(is_near), matches.draws(is_near)
    if limit.distinct >= library.settings.min_fragments:
        is_spread = is_near & matches.is_evidence & ~matches.piles(is_near, parameters.EVIDENCE_PILES)
        limit.is_piled = 2 * matches.total(is_spread) < limit.near
    is_long = library.subsample.are_long and not library.is_assembled
    limit.reads = matches.draws(is_leading) if is_long else float(limit.leading.sum())
