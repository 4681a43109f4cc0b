"""The query of `method: align`: seed each piece, then count its differences at every candidate."""

from numba import int64

from metashard.bits.layout import (
    BATCH,
    I64,
    MAX_CANDIDATES,
    TIE_SHIFT,
    U8,
    Candidates,
    Features,
    Genomes,
    Index,
    Intervals,
    Pieces,
    Reference,
    Sketch,
)
from metashard.bits.machine import inlined, jit, low_bits, offset, scratch
from metashard.classify.kernels.bounds import MAX_FEATURES, Crowds
from metashard.classify.kernels.candidates import compare_candidates
from metashard.classify.kernels.crowds import crowd_runs
from metashard.classify.kernels.lookup import filter_features, find_entries, piece_salt
from metashard.classify.kernels.seeds import choose_places, collect_runs

_PAIRS = BATCH * MAX_CANDIDATES * 2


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
    runs: I64,
    cells: I64,
    crowds: Crowds | None,
    reference: Reference,
    coded: U8,
    table: Candidates,
) -> int:
    """`runs` has room for 3 times a piece's hits, `cells` for 8 times. `coded` is from `coded_cells`."""
    paired_runs = scratch(int64, _PAIRS)  # each row's leading run and its partner
    found.words[0] = written = 0
    k, own_starts = sketch.kmer_length, scratch(int64, 2)
    for first in range(0, pieces.size, BATCH):
        size = min(BATCH, pieces.size - first)
        filter_features(pieces, marks, first, size, k, index, mask, found)
        rows = offset(table.rows, 2 * written)
        total = 0
        for piece in range(size):
            lengths = offset(pieces.lengths, 2 * (first + piece))
            hits, count = find_entries(found, piece, size, index, mask), -1
            salt = piece_salt(pieces, found, piece) if hits else 0
            features = found.starts[piece + 1] - found.starts[piece]
            if crowds is not None and hits > crowds.min_hits and features <= MAX_FEATURES:
                own = _features_of(found, piece, own_starts)
                count = crowd_runs(own, hits, lengths, k, salt, index, intervals, genomes, keep, crowds, cells, runs)
            if count < 0:
                count = collect_runs(found, piece, lengths, k, index, cells, runs)
            chosen = choose_places(runs, count, salt, intervals, genomes, keep, offset(rows, 2 * total))
            for row in range(total, total + chosen):
                lead = rows[2 * row] & low_bits(TIE_SHIFT)
                rows[2 * row] -= lead
                paired_runs[2 * row], paired_runs[2 * row + 1] = runs[lead], runs[count + lead]
            table.counts[first + piece] = chosen
            total += chosen
        counts = offset(table.counts, first)
        planes, lengths = offset(pieces.planes, 3 * found.words[0]), offset(pieces.lengths, 2 * first)
        compare_candidates(Pieces(size, lengths, planes), reference, coded, total, paired_runs, counts, rows)
        written += total
        found.words[0] = found.words[size]
    return written


@inlined
def _features_of(found: Features, piece: int, starts: I64) -> Features:
    """As if it were the batch's only piece."""
    first = found.starts[piece]
    starts[0], starts[1] = 0, found.starts[piece + 1] - first
    firsts, counts = offset(found.firsts, first), offset(found.counts, first)
    return Features(starts, found.words, offset(found.places, first), firsts, counts)
