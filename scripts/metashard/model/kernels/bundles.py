"""Argument bundles of the kernels that read merged hit tables."""

from typing import NamedTuple

from metashard.bits.layout import I32, I64, U8

CLASSES = 96  # of differences per `Units.scale` bases; the last is open-ended
CLEAR, LONE, NARROW, KINDS = range(4)  # beats the more abundant species by two differences; meets none; by one
ONE = 1 << 12  # weights are in fixed point, so that sums do not depend on their order
MIN_COMPARED = 30


class Units(NamedTuple):
    """What counts as one fragment: a short read or pair, or up to UNIT_PIECES pieces of a long read."""

    size: int
    counts: U8
    rows: I64  # candidates, as in a hit table
    compared: I32  # sure bases that the differences were counted on
    bases: I32  # with those of the pieces that matched nothing
    scale: int
    worst: int  # differences in ONE bases beyond which a candidate is no match


class Groups(NamedTuple):
    """The species in question, most abundant first. Species that the reads cannot tell apart share a group."""

    size: int
    of_genome: I32  # -1: in none
    measured: I32  # the genome that each group's bins lie on
    bin_shifts: I32  # position >> shift is the bin
    bin_starts: I64
    copy_starts: I64  # of each group's bytes in `single_copy`
    single_copy: U8


class Evidence(NamedTuple):
    owned: I64  # (groups, KINDS, CLASSES) units that no earlier group fits as well, and no later one better
    seen: I64  # (groups, CLASSES) units that an earlier group owns
    sources: I32  # (groups, groups) the same, by owner
    placed: I64  # (groups, CLASSES) clear or lone units on the measured genome's single-copy words
    placed_in_bin: I32  # the same, by bin
    best_in_bin: U8  # CLASSES minus the lowest class among those; 0: none
    fragment_starts: I64  # of each group's bits in `fragments`: a power of two of them
    fragments: U8  # hashes of the owned units' places


class Model(NamedTuple):
    priors: I64  # of each group; 0 for one that is rejected
    odds: I64  # in ONE: the factor for each difference more than the best group has
    weights: I32  # (groups, CLASSES) in ONE: that a unit is the group's own
    boosts: I32  # (CLASSES,) in ONE: how many units one stands for, as the sketch misses some that differ so much
    nodes: I32  # each group's node of the tree; -1 for one that takes no reads


class Tree(NamedTuple):
    parents: I32
    depths: I32


class Depths(NamedTuple):
    units: I64  # in ONE, on single-copy words, by bin
    bases: I64  # likewise
    cover: I64  # bases, wherever they lie, by bin
    own: I64  # in ONE: each group's units
    spans: I64  # assigned units by span, in classes of 10


class Calls(NamedTuple):
    """For each unit or read."""

    nodes: I32  # -1: unassigned
    places: I64  # of the best candidate; -1: none
    scores: I32  # its differences, or its hits
    runners_up: I32  # a genome of the next best species; -1: none
    runner_up_scores: I32
