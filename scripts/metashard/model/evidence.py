"""The second pass: what speaks for and against each group."""

import math
from dataclasses import dataclass

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import I32, I64, U8
from metashard.model.groups import Group, starts_of
from metashard.model.kernels import tally
from metashard.model.kernels.bundles import CLASSES, CLEAR, KINDS, LONE, NARROW, Evidence, Groups
from metashard.model.merged import MergedHits, PerThread
from metashard.model.molecules import UnitsPerRead, units_per_read

_MAX_FRAGMENT_BITS = 1 << 27

_tally_evidence = kernel(tally.tally_evidence)


@dataclass(frozen=True)
class GroupEvidence:
    """Units by their class of differences. An earlier group is one with more units."""

    clear: I64  # fit it better than any earlier group, by two differences or more
    lone: I64  # fit no earlier group
    narrow: I64  # fit it better by one difference
    seen: I64  # belong to an earlier group, yet match here too
    sources: I32  # the same, by that group
    placed: I64  # clear or lone, on single-copy sequence
    placed_in_bin: I32
    best_in_bin: U8  # CLASSES minus the lowest class among those; 0: none
    territory: I64  # single-copy words by bin
    fragments: int  # distinct places of the clear, lone and narrow units
    units_per_read: UnitsPerRead

    @property
    def owned(self) -> I64:
        return self.clear + self.lone + self.narrow


def gather_evidence(
    hits: MergedHits, groups: list[Group], bundled: Groups, territories: list[I64]
) -> list[GroupEvidence]:
    size = len(groups)
    bits = starts_of([min(1 << (8 * group.units + 4096).bit_length(), _MAX_FRAGMENT_BITS) for group in groups])
    sums = PerThread(
        lambda: Evidence(
            np.zeros((size, KINDS, CLASSES), np.int64),
            np.zeros((size, CLASSES), np.int64),
            np.zeros((size, size), np.int32),
            np.zeros((size, CLASSES), np.int64),
            np.zeros(bundled.bin_starts[-1], np.int32),
            np.zeros(bundled.bin_starts[-1], np.uint8),
            bits,
            np.zeros(bits[-1] // 8, np.uint8),
        )
    )
    for _ in hits.each(lambda block: _tally_evidence(hits.units(block)[0], bundled, sums.mine)):
        pass
    total, *others = sums.all
    for other in others:
        for name in ("owned", "seen", "sources", "placed", "placed_in_bin"):
            getattr(total, name).__iadd__(getattr(other, name))
        np.maximum(total.best_in_bin, other.best_in_bin, out=total.best_in_bin)
        np.bitwise_or(total.fragments, other.fragments, out=total.fragments)
    return [
        GroupEvidence(
            total.owned[at, CLEAR],
            total.owned[at, LONE],
            total.owned[at, NARROW],
            total.seen[at],
            total.sources[at],
            total.placed[at],
            total.placed_in_bin[bundled.bin_starts[at] : bundled.bin_starts[at + 1]],
            total.best_in_bin[bundled.bin_starts[at] : bundled.bin_starts[at + 1]],
            territories[at],
            min(_distinct(total.fragments[bits[at] // 8 : bits[at + 1] // 8]), int(total.owned[at].sum())),
            per_read,
        )
        for at, per_read in enumerate(units_per_read(hits, bundled))
    ]


def _distinct(hashed: U8) -> int:
    """Linear counting: the number of values that set so many bits."""
    bits = 8 * len(hashed)
    empty = max(bits - int(np.bitwise_count(hashed.view(np.uint64)).sum()), 1)
    return round(bits * math.log(bits / empty))
