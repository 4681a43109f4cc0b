"""The bit layouts, limits and argument bundles that kernels and their callers share.

Sequence is kept as bit planes, 64 bases a word, first base in bit 0. A base is (high, low):
A 00, C 01, T 10, G 11, so the complement flips `high`. Words are interleaved:
    reads and packed genomes   low, high, unsure   (unsure: N, low quality, or past the end)
    shards                     low, high
    feature marks              starts here, is repeated in its genome
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

U8 = NDArray[np.uint8]
I32 = NDArray[np.int32]
I64 = NDArray[np.int64]
F64 = NDArray[np.float64]

# An N reads as these arbitrary bases, which match no genome, where zeros would read as poly-A.
FILLER_LOW = 0x5DEECE66D2B4A91F
FILLER_HIGH = 0x2545F4914F6CDD1D
SLACK = 128  # bytes that a vector load may run past the data in a buffer

MAX_WINDOW_KMERS = 128

# Index entry: key's low 28 bits << 36 | position << 2 | repeated << 1 | strand. The directory has the other bits.
KEY_BITS = 44
REMAINDER_BITS = 28
MIN_DIRECTORY_BITS = KEY_BITS - REMAINDER_BITS
POSITION_BITS = 34
POSITION_MASK = (1 << POSITION_BITS) - 1

FLANK_WORDS = 64  # sequence on both sides of an interval
INDEXED_FLANK_WORDS = 48  # of which indexed: more than MAX_MATE_DISTANCE + 2 * MAX_MATE bases
MAX_MATE = 1024
MAX_MATE_DISTANCE = 1000  # between the mates' leftmost bases
PIECE_BASES = 192  # a long read's piece; its indels must drift less than half the band
FRAGMENT_PIECES = 21  # pieces that count as one fragment: about 4 kb
BAND = 32
BATCH = 32  # pieces that pass through the stages of a query together

# The kinds of end that a library may give foreign bases. A single read is a first mate.
FIRST_START, FIRST_END, SECOND_START, SECOND_END, NO_END = range(5)
END_REACH = 256  # bases from an end that are measured

# A candidate is two words.
#   rank:  hits << 52 | tie-break << 27 | clue << 24 | differences << 12 | span   (span 0: a mate was not found)
#   place: genome << 36 | position << 1 | strand
HITS_SHIFT = 52
TIE_SHIFT = 27
CLUE_SHIFT, CLUE_MASK = 24, 7
DIFFERENCES_SHIFT = 12
FIELD_MASK = 4095
MAX_HITS = 2047
GENOME_SHIFT = 36
MAX_CANDIDATES = 64
# A clue tells sequencing errors from variants. Without a gap, it is the kind of one mismatch that is drawn by lot.
# For a long read's piece with gaps, it says whether two neighbouring stretches of 32 bases lie on different diagonals.
# ONE_END goes before these: a mate matches from one end, and its other end matches nothing, as in a chimera.
NO_CLUE, TRANSVERSION, DEAMINATION, REVERSE_DEAMINATION, SHIFTED, ONE_END, CLUES = range(7)


class Sketch(NamedTuple):
    kmer_length: int
    sketch_size: int
    window_length: int


class Index(NamedTuple):
    bits: int
    directory: (
        I64  # (2**bits + 1,) filter << 32 | the bucket's first entry; the filter has a bit for each 32nd of the bucket
    )
    entries: I64  # sorted by key, then position; 16 spare words at the end


class Intervals(NamedTuple):
    """A shard's stretches of genomes, in bases."""

    size: int
    starts: I64  # in the shard, with the flank
    origins: I64  # shard position of the genome's first base
    owned_starts: I64  # in the shard; the first and last interval of a genome own its overhang too
    owned_ends: I64
    genomes: I64  # -1: not in use


class Reference(NamedTuple):
    """A shard's sequence. Its planes hold an arbitrary base at each IUPAC code."""

    planes: I64
    code_count: int
    codes: I64  # ascending: position << 4 | a bit for each base that the code includes


class Genomes(NamedTuple):
    slots: I32  # a read keeps one candidate a slot
    salts: I64  # from the genome's content


class Pieces(NamedTuple):
    """What is queried: a pair, a merged pair, a short read or a piece of a long one."""

    size: int
    lengths: I32  # (size, 2) bases of each mate, which start at a word
    planes: I64  # one spare word at the end


class Features(NamedTuple):
    """Those of a batch of pieces that may be in the shard."""

    starts: I64  # (BATCH + 1,) each piece's first feature
    words: I64  # (BATCH + 1,) each piece's first word of the planes
    places: I64  # position in the mate << 2 | mate << 1 | strand
    firsts: I64  # the key, and after the look-up the first entry
    counts: I64  # the entries to search (lookup.py), and after the look-up how many hold the key


class Candidates(NamedTuple):
    counts: U8  # for each piece
    rows: I64  # (sum of counts, 2), best first


class Records(NamedTuple):
    """Parsed reads of one file."""

    lengths: I32
    word_starts: I64  # (records + 1,)
    planes: I64
    name_starts: I32  # (records + 1,)
    names: U8


class ParseLimits(NamedTuple):
    marker: int  # the first byte of a header
    records: int
    words: int
    length: int
    min_quality: int  # a base below it is unsure


MAX_NAME = 1024
BATCH_FULL, NEEDS_TEXT, BAD_HEADER, BAD_SEPARATOR, UNEQUAL_LENGTHS, BAD_LETTER, BAD_QUALITY, TOO_LONG = range(8)


class Reads(NamedTuple):
    """What a batch's reads keep besides their pieces."""

    name_starts: I32  # (reads + 1,)
    names: U8
    lengths: I32  # bases as sequenced, both mates
    piece_starts: I32  # (reads + 1,)
    compared: I32  # sure bases of each piece


# Totals of the split
PIECES, WORDS, BASES, TRIMMED_BASES, PAIRS, MERGED_PAIRS, TOTALS = range(7)
