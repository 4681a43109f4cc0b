"""The query of `method: hits`: for each species, the range of windows with the most hits."""

from metashard.bits.layout import (
    BATCH,
    GENOME_SHIFT,
    I64,
    MAX_MATE,
    POSITION_MASK,
    Candidates,
    Features,
    Genomes,
    Index,
    Intervals,
    Pieces,
    Sketch,
)
from metashard.bits.machine import jit, offset, sort_words
from metashard.classify.kernels.lookup import filter_features, find_entries, piece_salt
from metashard.classify.kernels.ranking import offer, owning_interval, rank_of


@jit
def query(
    pieces: Pieces,
    marks: I64,
    sketch: Sketch,
    index: Index,
    mask: Index,
    intervals: Intervals,
    genomes: Genomes,
    keep: int,
    found: Features,
    positions: I64,
    table: Candidates,
) -> int:
    """`positions` has room for a piece's hits."""
    found.words[0] = written = 0
    stride = sketch.window_length - sketch.kmer_length + 1
    for first in range(0, pieces.size, BATCH):
        size = min(BATCH, pieces.size - first)
        filter_features(pieces, marks, first, size, sketch.kmer_length, index, mask, found)
        for piece in range(size):
            find_entries(found, piece, size, index, mask)
            hits = 0
            for feature in range(found.starts[piece], found.starts[piece + 1]):
                for entry in range(found.firsts[feature], found.firsts[feature] + found.counts[feature]):
                    positions[hits] = (index.entries[entry] >> 2) & POSITION_MASK
                    hits += 1
            sort_words(positions, hits)
            bases = pieces.lengths[2 * (first + piece)] + pieces.lengths[2 * (first + piece) + 1]
            reach = min((2 + bases // stride) * stride, 2 * MAX_MATE)
            salt = piece_salt(pieces, found, piece)
            rows = offset(table.rows, 2 * written)
            count = end = 0
            for start in range(hits):
                while end < hits and positions[end] < positions[start] + reach:
                    end += 1
                interval = owning_interval(intervals, positions[start])
                if interval >= 0:
                    genome, position = intervals.genomes[interval], positions[start] - intervals.origins[interval]
                    rank = rank_of(end - start, salt, genomes, genome, position)
                    count = offer(rows, count, keep, genomes.slots, rank, genome << GENOME_SHIFT | position << 1)
            table.counts[first + piece] = count
            written += count
        found.words[0] = found.words[size]
    return written
