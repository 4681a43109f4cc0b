"""How often sequencing and PCR make each edit in a sample, and how many reads of a variant that explains."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from metashard.amplicon.kernels.edits import DELETION, EDIT_KINDS, INSERTION
from metashard.bits.layout import F64, I64

HOT_SPOT = 8  # errors at the worst position, over the mean of their class
MIN_RATE = 0.005  # a polymerase's error in an early cycle
POOR_RATE = 0.05  # in reads that share a miscalled base of low quality
UNSURE_RATE = 0.25  # an edit that errors may make so often can get into a consensus
NEIGHBOUR_RATE = 0.3  # that an error brings another beside it
TRANSITION, TRANSVERSION, INDEL, INDEL_IN_RUN, INDEL_IN_LONG_RUN, INDEL_AT_END, NO_EDIT, CLASSES = range(8)


class Platform(NamedTuple):
    radius: float  # the share of its bases in which a read may differ from its variant
    neighbourhood: int  # bases within which errors come together
    min_run_rate: float  # of gaining or losing a base in a run of three or more


SHORT_READS = Platform(0.03, 1, MIN_RATE)
LONG_READS = Platform(0.15, 4, UNSURE_RATE)


@lru_cache(maxsize=1024)
def edit_classes(variant: bytes) -> I64:
    """By edit, as the kernels number them."""
    bases = np.log2(np.frombuffer(variant, np.uint8)).astype(np.int64)
    classes = np.full((len(bases) + 1, EDIT_KINDS), INDEL)
    classes[:-1, :4] = np.array([NO_EDIT, TRANSVERSION, TRANSITION, TRANSVERSION])[bases[:, None] ^ np.arange(4)]
    ends = np.flatnonzero(np.diff(bases, append=-1))
    runs = np.array([INDEL, INDEL_IN_RUN, INDEL_IN_LONG_RUN])[np.digitize(np.diff(ends, prepend=-1), (3, 5))]
    classes[ends, DELETION] = classes[ends + 1, INSERTION + bases[ends]] = runs
    classes[[0, -2, -1], DELETION:] = classes[ends[0], DELETION] = INDEL_AT_END  # where the primer was cut
    classes[-1, :INSERTION] = NO_EDIT
    return classes.reshape(-1).astype(np.uint8)


def needed_reads(expected: F64 | float) -> F64:
    """To stand clear of so many reads with errors."""
    return expected + 3 * np.sqrt(expected) + 3


class ErrorRates:
    def __init__(self, platform: Platform, edits: F64, chances: F64) -> None:
        """`edits` and `chances` are summed over the reads, by class."""
        self.platform = platform
        self.by_class = np.clip(HOT_SPOT * edits / np.maximum(chances, 1), MIN_RATE, 1)
        runs = [INDEL_IN_RUN, INDEL_IN_LONG_RUN]
        self.by_class[runs] = self.by_class[runs].clip(platform.min_run_rate)

    def of_edits(self, variant: bytes, edits: I64) -> F64:
        return self.by_class[edit_classes(variant)[edits]]

    def of_pairs(self, variant: bytes, firsts: I64, seconds: I64) -> F64:
        ones, others = self.of_edits(variant, firsts), self.of_edits(variant, seconds)
        together = abs(firsts // EDIT_KINDS - seconds // EDIT_KINDS) <= self.platform.neighbourhood
        return np.where(together, np.maximum(ones, others) * NEIGHBOUR_RATE, ones * others)

    def count_unsure(self, variant: bytes, edits: Sequence[int]) -> int:
        """The edits that a consensus may hold by error. A run that has lost one base may as well have lost two."""
        listed = np.array(edits, np.int64)
        unsure = listed[self.of_edits(variant, listed) >= UNSURE_RATE]
        return int(np.isin(listed, np.append(unsure, unsure[unsure % EDIT_KINDS == DELETION] - EDIT_KINDS)).sum())

    def straying(self, variant: bytes, edits: Sequence[int], are_poor: bool = False) -> float:
        """The most of a variant's reads that errors bring nearer to the sequence with these edits, as a share."""
        rates = self.of_edits(variant, np.array(edits, np.int64)).clip(POOR_RATE * are_poor)
        events: list[float] = []
        last = -math.inf
        for edit, rate in zip(edits, rates.tolist()):
            if edit // EDIT_KINDS - last <= self.platform.neighbourhood:
                events[-1] = max(events[-1], rate) * NEIGHBOUR_RATE
            else:
                events.append(rate)
            last = edit // EDIT_KINDS
        chances = [1.0]  # of each number of events
        for rate in events:
            chances = [same * (1 - rate) + fewer * rate for same, fewer in zip([*chances, 0], [0, *chances])]
        return math.fsum(chances[len(events) // 2 + 1 :]) if events else 1.0
