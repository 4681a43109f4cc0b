"""Argument bundles of the kernels that read merged hit tables."""

from typing import NamedTuple

from metashard.bits.layout import I32, I64, U8

COUNTS = 96  # of mismatches; the last is open-ended
LEADS = 7  # classes of a lead: none to four mismatches, more, and no second match
MARGINS = 4  # likewise: none or less, one, two, and more or no second match
LONG_BASES = 250  # the mismatches of a long read's fragment are counted per so many bases
ONE = 1 << 12  # weights are summed in fixed point, so that sums do not depend on their order
MIN_COMPARED = 30
ANCHOR_BASES = 32  # a fragment lies where this base of it does
LENGTH_STEP, LENGTHS = 8, 64  # of the chances of a seed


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
    strata: I32  # the species that it was drawn for
    counts: U8  # its matches
    spans: I32
    species: I32  # of each match
    mismatches: U8
    places: I64  # of the species' best candidate
    is_tied: U8  # with the candidate on its other assembly
    is_cut: U8  # its differences lie at one end
    anchors: I64  # position on the species' measured genome; -1: none


class Tracks(NamedTuple):
    """The species whose depth is drawn."""

    of_species: I32  # -1: none
    measured: I32  # the genome that each track lies on
    bin_shifts: I32  # position >> shift is the bin
    bin_starts: I64


class Labels(NamedTuple):
    """The species that anchor a member, and what became of the subsample's fragments."""

    of_species: I32  # each one's number here; -1: none
    nodes: I32  # of the tree
    # In ONE, (members, COUNTS, LEADS, MARGINS, 2): the chance that a fragment is of the member that fits it best, and
    # of another. By that member, its mismatches, its lead over the next member, and its margin over any other species.
    chances: I64
    excluded_count: int
    excluded: I64  # ascending places at which piles and plasmids start and end, after a 0


class Tree(NamedTuple):
    parents: I32
    depths: I32


class Tallies(NamedTuple):
    cover: I64  # bases in ONE, by bin
    spans: I64  # assigned fragments by span, in classes of 10


class Calls(NamedTuple):
    """For each fragment or read."""

    nodes: I32  # -1: unassigned
    places: I64  # of the best candidate; -1: none
    scores: I32  # its differences, or its hits
    runners_up: I32  # a genome of the next best species; -1: none
    runner_up_scores: I32
