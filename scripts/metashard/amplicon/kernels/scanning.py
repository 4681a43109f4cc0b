"""Walks along the references, for the seeds of variants and for the sites of primers."""

from typing import NamedTuple

import numpy as np
from numba import int64
from numpy.typing import NDArray

from metashard.amplicon.kernels.edits import align, sequence_of, trace
from metashard.amplicon.kernels.errors import CLASSES, count_unsure, straying
from metashard.amplicon.parameters import MIN_COVERED_PERCENT, MIN_SEEDS, RIVAL_SLOTS, SEED_BASES, SEED_MARGIN
from metashard.amplicon.sequences import ANY, A, C, G, Sequences, T
from metashard.bits.layout import F64, I32, I64, U8
from metashard.bits.machine import funnel, inlined, jit, offset, popcount, scratch, trailing_zeros

U16 = NDArray[np.uint16]
DIRECTORY_BITS = 20
SEED_SHIFT = 39
MAX_SEED_COUNT = 0xFFFF
FILTER_BASES = 18  # of a primer, that are compared at every position
_BLOCK_WORDS = 64
_BLOCK_ROOM = _BLOCK_WORDS + 1
QUERY, CONTIG, DIAGONAL, SCORE, LOCUS_COLUMNS = range(5)  # a locus is a query's place in a contig
DIFFERENCES, UNSURE_DIFFERENCES, COVERED, FIT_COLUMNS = range(4)


class Contigs(NamedTuple):
    size: int
    starts: I64  # in the planes
    lengths: I64
    planes: I64  # (words, 2) low and high bits
    unknown: I64  # (words,) a bit for each IUPAC code, which counts as N


class Seeds(NamedTuple):
    """Queries are each variant, and then its other strand."""

    directory: I32  # (2**DIRECTORY_BITS + 1,) by a seed's high bits
    entries: I64  # sorted: seed << SEED_SHIFT | query << 16 | position in the query
    starts: I64  # (queries + 1,) into `before`
    before: I32  # the seeds before each base, counted through all queries


class Chains(NamedTuple):
    """For each query, the seeds that are being counted on one diagonal."""

    diagonals: I64
    counts: I64
    open: I64  # the queries that have a chain in this contig
    rivals: I64  # (variants, RIVAL_SLOTS): the best score so far among the species that share a slot
    lowest: I64  # by variant: the score that is worth an alignment


@inlined
def _base(contigs: Contigs, position: int) -> int:
    """0 to 3 for A, C, G and T."""
    word, bit = position >> 6, position & 63
    high = contigs.planes[2 * word + 1] >> bit & 1
    return 2 * high + ((contigs.planes[2 * word] >> bit & 1) ^ high)


@inlined
def _code(contigs: Contigs, contig: int, at: int) -> int:
    position = contigs.starts[contig] + at
    if not 0 <= at < contigs.lengths[contig] or contigs.unknown[position >> 6] >> (position & 63) & 1:
        return ANY
    return 1 << _base(contigs, position)


@inlined
def band_of(length: int) -> int:
    return 8 + length // 12


@jit
def count_seeds(contigs: Contigs, counts: U16) -> int:
    for contig in range(contigs.size):
        seed = 0
        for at in range(contigs.lengths[contig]):
            seed = (seed << 2 | _base(contigs, contigs.starts[contig] + at)) & (1 << 2 * SEED_BASES) - 1
            counts[seed] += at >= SEED_BASES - 1 and counts[seed] < MAX_SEED_COUNT
    return 0


@jit
def _close(seeds: Seeds, chains: Chains, query: int, contig: int, contig_length: int, species: int, locus: I64) -> int:
    """1 if the chain is a locus: it is near the best, or among those of the nearest species.

    The seeds that lie past the record's ends score as if they matched.
    """
    before, length = offset(seeds.before, seeds.starts[query]), seeds.starts[query + 1] - seeds.starts[query]
    diagonal, total = chains.diagonals[query], before[length] - before[0]
    first, end = max(-diagonal, 0), min(contig_length - diagonal, length)
    if 100 * (end - first) < MIN_COVERED_PERCENT * length:
        return 0
    score = chains.counts[query] + total - before[max(end - SEED_BASES + 1, first)] + before[first]
    rivals = offset(chains.rivals, RIVAL_SLOTS * (query >> 1))
    if score > rivals[species % RIVAL_SLOTS]:
        rivals[species % RIVAL_SLOTS] = best = worst = score
        for slot in range(RIVAL_SLOTS):
            best, worst = max(best, rivals[slot]), min(worst, rivals[slot])
        chains.lowest[query >> 1] = max(best // 3, min(worst, max(best - SEED_MARGIN, total // 2)))
    locus[QUERY], locus[CONTIG], locus[DIAGONAL], locus[SCORE] = query, contig, diagonal, score
    return score >= chains.lowest[query >> 1]


@jit
def find_loci(contigs: Contigs, species: I32, seeds: Seeds, chains: Chains, longest: I64, room: int, loci: I64) -> int:
    """Returns the number of loci, of which `loci` (room + 1, LOCUS_COLUMNS) holds the first `room`.

    `longest` gets the most seeds of any chain in each contig.
    """
    found = 0
    for contig in range(contigs.size):
        start, size = contigs.starts[contig], contigs.lengths[contig]
        seed = opened = most = 0
        for at in range(size):
            seed = (seed << 2 | _base(contigs, start + at)) & (1 << 2 * SEED_BASES) - 1
            bucket = seed >> 2 * SEED_BASES - DIRECTORY_BITS
            for entry in range(seeds.directory[bucket], seeds.directory[bucket + 1]):
                if seeds.entries[entry] >> SEED_SHIFT != seed or at < SEED_BASES - 1:
                    continue
                query = seeds.entries[entry] >> 16 & 0x7FFFFF
                diagonal, count = at + 1 - SEED_BASES - (seeds.entries[entry] & 0xFFFF), chains.counts[query]
                length = seeds.starts[query + 1] - seeds.starts[query]
                if not count:
                    chains.open[opened] = query
                    opened += 1
                elif abs(diagonal - chains.diagonals[query]) <= band_of(length):
                    chains.counts[query] = count + 1
                    most = max(most, count + 1)
                    continue
                elif count >= MIN_SEEDS:
                    if at < chains.diagonals[query] + length and count > MIN_SEEDS:
                        continue  # a chance match within the chain
                    locus = offset(loci, LOCUS_COLUMNS * min(found, room))
                    found += _close(seeds, chains, query, contig, size, species[contig], locus)
                chains.diagonals[query], chains.counts[query] = diagonal, 1
        for number in range(opened):
            query = chains.open[number]
            if chains.counts[query] >= MIN_SEEDS:
                locus = offset(loci, LOCUS_COLUMNS * min(found, room))
                found += _close(seeds, chains, query, contig, size, species[contig], locus)
            chains.counts[query] = 0
        longest[contig] = most
    return found


class Fits(NamedTuple):
    """What the alignment of each locus gives, and room for one."""

    rates: F64  # (variants, CLASSES) of errors
    neighbourhood: int
    counts: I64  # (loci, FIT_COLUMNS); DIFFERENCES is -1 beyond a quarter of the query
    straying: F64
    window: U8
    front: I32
    edits: I32


@jit
def align_loci(contigs: Contigs, queries: Sequences, size: int, loci: I64, fits: Fits) -> int:
    for number in range(size):
        locus, counts = offset(loci, LOCUS_COLUMNS * number), offset(fits.counts, FIT_COLUMNS * number)
        query, length = sequence_of(queries, locus[QUERY])
        band, covered, limit = band_of(length), 0, length // 4
        for at in range(-band, length + band):
            fits.window[band + at] = code = _code(contigs, locus[CONTIG], locus[DIAGONAL] + at)
            covered += 0 <= at < length and code != ANY
        aligned = align(query, length, fits.window, length + 2 * band, limit, 2 * band, fits.front)
        counts[DIFFERENCES], counts[COVERED] = aligned >> 32, covered
        if aligned >> 32 > 0:
            trace(fits.window, length + 2 * band, aligned, limit, 2 * band, fits.front, fits.edits)
            rates = offset(fits.rates, CLASSES * (locus[QUERY] >> 1))
            counts[UNSURE_DIFFERENCES] = count_unsure(query, length, fits.edits, aligned >> 32, rates)
            fits.straying[number] = straying(query, length, fits.edits, aligned >> 32, rates, fits.neighbourhood, 0.0)
    return 0


@jit
def _mark_starts(planes: I64, words: int, pattern: U8, length: int, limit: int, marks: I64) -> int:
    """A bit for each position at which the pattern has at most `limit` mismatches.

    All 64 positions of a word are counted at once, in four bit planes that overflow just past the limit.
    """
    lows, highs = scratch(int64, _BLOCK_ROOM), scratch(int64, _BLOCK_ROOM)
    ones, twos = scratch(int64, _BLOCK_WORDS), scratch(int64, _BLOCK_WORDS)
    fours, eights, over = scratch(int64, _BLOCK_WORDS), scratch(int64, _BLOCK_WORDS), scratch(int64, _BLOCK_WORDS)
    start = 15 - limit
    for first in range(0, words, _BLOCK_WORDS):
        for word in range(_BLOCK_ROOM):
            source = offset(planes, 2 * min(first + word, words - 1))
            lows[word], highs[word] = source[0], source[1]
        for word in range(_BLOCK_WORDS):
            ones[word], twos[word] = _all_if(start, 1), _all_if(start, 2)
            fours[word], eights[word], over[word] = _all_if(start, 4), _all_if(start, 8), 0
        for at in range(length):
            code = pattern[at]
            is_a, is_c, is_g, is_t = _all_if(code, A), _all_if(code, C), _all_if(code, G), _all_if(code, T)
            for word in range(_BLOCK_WORDS):  # the compiler turns this loop into vector instructions
                low, high = funnel(lows[word], lows[word + 1], at), funnel(highs[word], highs[word + 1], at)
                carry = ~((is_a & ~low | is_c & low) & ~high | (is_g & low | is_t & ~low) & high)
                ones[word], carry = ones[word] ^ carry, ones[word] & carry
                twos[word], carry = twos[word] ^ carry, twos[word] & carry
                fours[word], carry = fours[word] ^ carry, fours[word] & carry
                eights[word], carry = eights[word] ^ carry, eights[word] & carry
                over[word] |= carry
        for word in range(min(_BLOCK_WORDS, words - first)):
            marks[first + word] = ~over[word]
    return 0


@inlined
def _all_if(value: int, bit: int) -> int:
    return -1 if value & bit else 0


@jit
def find_sites(
    contigs: Contigs, words: int, pattern: U8, length: int, limit: int, marks: I64, room: int, sites: I64
) -> int:
    """Returns the number of places where the pattern fits without gaps; `sites` (room + 1, 3) holds the first `room`.

    A site is contig, start, and a bit for each mismatch. `marks` has room for the `words` of the planes.
    """
    _mark_starts(contigs.planes, words, pattern, min(length, FILTER_BASES), limit, marks)
    found = 0
    for contig in range(contigs.size):
        origin = contigs.starts[contig]
        for word in range(origin >> 6, origin + contigs.lengths[contig] + 63 >> 6):
            starts = marks[word]
            while starts:
                start, mismatches = 64 * word + trailing_zeros(starts) - origin, 0
                starts &= starts - 1
                for base in range(length):
                    mismatches |= (pattern[base] & _code(contigs, contig, start + base) == 0) << base
                if 0 <= start <= contigs.lengths[contig] - length and popcount(mismatches) <= limit:
                    site = offset(sites, 3 * min(found, room))
                    site[0], site[1], site[2] = contig, start, mismatches
                    found += 1
    return found


@jit
def copy_stretches(contigs: Contigs, size: int, stretches: I64, out: U8) -> int:
    """`stretches` (size, 3) are contig, start and end."""
    filled = 0
    for number in range(size):
        for at in range(stretches[3 * number + 1], stretches[3 * number + 2]):
            out[filled] = _code(contigs, stretches[3 * number], at)
            filled += 1
    return filled
