"""Argument bundles of the kernels that read merged hit tables."""

from typing import NamedTuple

from metashard.bits.layout import F64, I32, I64, U8

COUNTS = 96  # of mismatches; the last is open-ended
LONG_BASES = 250  # the mismatches of a long read's fragment are counted per so many bases
ONE = 1 << 12  # weights are summed in fixed point, so that sums do not depend on their order
MIN_COMPARED = 30
ANCHOR_BASES = 32  # a fragment lies where this base of it does
LENGTH_STEP, LENGTHS = 8, 64  # of the table of boosts


class Fragments(NamedTuple):
    """Short reads or pairs, or stretches of up to FRAGMENT_PIECES pieces of long reads."""

    size: int
    counts: U8
    rows: I64  # candidates, as in a hit table
    compared: I32  # sure bases that the differences were counted on
    bases: I32  # with those of the pieces that matched nothing
    are_long: bool
    worst: int  # differences in ONE bases beyond which a candidate is no match


class Drawn(NamedTuple):
    """Fragments of the subsample, and their best match in each species."""

    numbers: I32  # of each fragment, in its block
    levels: U8  # it stands for 2**level fragments
    counts: U8  # its matches
    spans: I32
    species: I32  # of each match
    mismatches: U8
    places: I64  # of the species' best candidate
    is_tied: U8  # with the candidate on its other assembly
    anchors: I64  # position on the species' measured genome; -1: none


class Groups(NamedTuple):
    """The species that reads are compared with: those that were found, in that order, then those only drawn."""

    found: int
    of_genome: I32  # -1: in none
    measured: I32  # the genome that each group's bins lie on
    bin_shifts: I32  # position >> shift is the bin
    bin_starts: I64
    callable_starts: I64  # of each group's bytes in `callable`
    callable: U8  # a bit for each word of the genome


class Weights(NamedTuple):
    """The fitted model as tables of the chance that a fragment is a group's."""

    sizes: F64  # each group's fragments
    odds: F64  # without a fitted pair: the factor for each further mismatch
    own: F64  # (groups, COUNTS) against its relatives
    pair_starts: I64  # (groups + 1,) each group's fitted pairs, the main one first
    pairs: I64  # (pairs, PAIR_WORDS)
    chances: F64  # the pairs' tables
    boosts: F64  # (LENGTHS, COUNTS) how many fragments one stands for, as the sketch misses some like it
    excluded_count: int
    excluded: I64  # ascending places at which piles and plasmids start and end, after a 0
    nodes: I32  # each group's node of the tree; -1 for one that takes no reads


# A pair: the earlier group, the lengths that it holds for, and its table. `shrink` in ONE scales the common mismatches.
EARLIER, SHORTEST, LONGEST, SHRINK, SIZE, FIRST_CELL, PAIR_WORDS = range(7)


class Tree(NamedTuple):
    parents: I32
    depths: I32


class Depths(NamedTuple):
    fragments: I64  # in ONE, on callable words, by bin
    bases: I64  # likewise
    cover: I64  # bases, wherever they lie, by bin
    own: I64  # in ONE: each group's fragments
    spans: I64  # assigned fragments by span, in classes of 10


class Calls(NamedTuple):
    """For each fragment or read."""

    nodes: I32  # -1: unassigned
    places: I64  # of the best candidate; -1: none
    scores: I32  # its differences, or its hits
    runners_up: I32  # a genome of the next best species; -1: none
    runner_up_scores: I32
