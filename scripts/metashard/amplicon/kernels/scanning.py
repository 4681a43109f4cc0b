"""Walks along the references, for the seeds of variants and for the sites of primers."""

from typing import NamedTuple

from metashard.amplicon.kernels.edits import align, trace
from metashard.amplicon.sequences import ANY, Sequences
from metashard.bits.layout import I32, I64, U8
from metashard.bits.machine import inlined, jit, offset, popcount

SEED_BASES = 12
SEED_STEP = 3  # along a variant, so a difference costs up to 4 seeds
DIRECTORY_BITS = 20
SEED_SHIFT = 39
MIN_SEEDS = 2
MIN_COVERED_PERCENT = 75  # of a variant, that a record must hold
KEPT_EDITS = 8
# Columns of a locus: a query's place in a contig.
QUERY, CONTIG, DIAGONAL, SCORE, DIFFERENCES, COVERED, FIRST_EDIT = range(7)
LOCUS_COLUMNS = FIRST_EDIT + KEPT_EDITS


class Contigs(NamedTuple):
    size: int
    starts: I64  # in the planes
    lengths: I64
    planes: I64  # (words, 2) low and high bits
    unknown: I64  # (words,) a bit for each IUPAC code, which counts as N


class Seeds(NamedTuple):
    directory: I32  # (2**DIRECTORY_BITS + 1,) by a seed's high bits
    entries: I64  # sorted: seed << SEED_SHIFT | query << 16 | position in the query


class Chains(NamedTuple):
    """For each query, the seeds that are being counted on one diagonal."""

    diagonals: I64
    counts: I64
    best: I64  # the highest score so far
    open: I64  # the queries that have a chain in this contig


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


@inlined
def lowest_score(best: int, length: int) -> int:
    """That is worth an alignment: within three differences of the best, and more where even the best is far."""
    possible = (length - SEED_BASES) // SEED_STEP + 1
    return max(best - max(3 * SEED_BASES // SEED_STEP, (possible - best) // 2), best // 3, MIN_SEEDS)


@jit
def _close(chains: Chains, query: int, length: int, contig: int, contig_length: int, locus: I64) -> int:
    """1 if the chain is a locus. What lies past the record's end scores as if it matched."""
    diagonal = chains.diagonals[query]
    covered = min(diagonal + length, contig_length) - max(diagonal, 0)
    score = chains.counts[query] + (length - covered) // SEED_STEP
    if 100 * covered < MIN_COVERED_PERCENT * length or score < lowest_score(chains.best[query], length):
        return 0
    chains.best[query] = max(chains.best[query], score)
    locus[QUERY], locus[CONTIG], locus[DIAGONAL], locus[SCORE] = query, contig, diagonal, score
    return 1


@jit
def find_loci(contigs: Contigs, seeds: Seeds, lengths: I64, chains: Chains, longest: I64, room: int, loci: I64) -> int:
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
                if not count:
                    chains.open[opened] = query
                    opened += 1
                elif abs(diagonal - chains.diagonals[query]) <= band_of(lengths[query]):
                    chains.counts[query] = count + 1
                    most = max(most, count + 1)
                    continue
                elif count >= MIN_SEEDS:
                    if at < chains.diagonals[query] + lengths[query] and count > MIN_SEEDS:
                        continue  # a chance match within the chain
                    locus = offset(loci, LOCUS_COLUMNS * min(found, room))
                    found += _close(chains, query, lengths[query], contig, size, locus)
                chains.diagonals[query], chains.counts[query] = diagonal, 1
        for number in range(opened):
            query = chains.open[number]
            if chains.counts[query] >= MIN_SEEDS:
                locus = offset(loci, LOCUS_COLUMNS * min(found, room))
                found += _close(chains, query, lengths[query], contig, size, locus)
            chains.counts[query] = 0
        longest[contig] = most
    return found


@jit
def align_loci(contigs: Contigs, queries: Sequences, size: int, loci: I64, window: U8, front: I32, edits: I32) -> int:
    """Fill in each locus. DIFFERENCES is -1 beyond a quarter of the query; the edits are given up to KEPT_EDITS."""
    for number in range(size):
        locus = offset(loci, LOCUS_COLUMNS * number)
        start = queries.starts[locus[QUERY]]
        length = queries.starts[locus[QUERY] + 1] - start
        band, covered = band_of(length), 0
        for at in range(-band, length + band):
            window[band + at] = code = _code(contigs, locus[CONTIG], locus[DIAGONAL] + at)
            covered += 0 <= at < length and code != ANY
        aligned = align(offset(queries.bases, start), length, window, length + 2 * band, length // 4, 2 * band, front)
        locus[DIFFERENCES], locus[COVERED] = aligned >> 32, covered
        if 0 < aligned >> 32 <= KEPT_EDITS:
            trace(window, length + 2 * band, aligned, length // 4, 2 * band, front, edits)
            for edit in range(aligned >> 32):
                locus[FIRST_EDIT + edit] = edits[edit] >> 1
    return 0


@jit
def find_sites(contigs: Contigs, patterns: Sequences, size: int, ends: I64, limits: I64, room: int, sites: I64) -> int:
    """Returns the number of places where a pattern fits without gaps; `sites` (room + 1, 4) holds the first `room`.

    A site is contig, start, pattern, and a bit for each mismatch. `ends` has each pattern's last 16 codes, 4 bits each.
    """
    found = 0
    for contig in range(contigs.size):
        window = 0
        for at in range(contigs.lengths[contig]):
            window = window << 4 | 1 << _base(contigs, contigs.starts[contig] + at)
            for pattern in range(size):
                if 16 - popcount(window & ends[pattern]) > limits[pattern]:
                    continue
                first = patterns.starts[pattern]
                length = patterns.starts[pattern + 1] - first
                start, mismatches = at + 1 - length, 0
                for base in range(length):
                    mismatches |= (patterns.bases[first + base] & _code(contigs, contig, start + base) == 0) << base
                if start >= 0 and popcount(mismatches) <= limits[pattern]:
                    site = offset(sites, 4 * min(found, room))
                    site[0], site[1], site[2], site[3] = contig, start, pattern, mismatches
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
