"""The query of `method: align`: seed each piece, then count its differences at every candidate."""

from numba import int64

from metashard.bits.layout import (
    BATCH,
    CLUE_MASK,
    CLUE_SHIFT,
    DIFFERENCES_SHIFT,
    FIELD_MASK,
    GENOME_SHIFT,
    I64,
    MAX_CANDIDATES,
    MAX_MATE,
    MAX_MATE_DISTANCE,
    NO_CLUE,
    ONE_END,
    PIECE_BASES,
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
from metashard.bits.machine import (
    as_bytes,
    inlined,
    jit,
    last_at_most,
    low_bits,
    offset,
    popcount,
    prefetch,
    scratch,
    trailing_zeros,
)
from metashard.bits.planes import bits_at, copy_prefix, reverse_complement, words_for
from metashard.bits.vectors import equal_lanes, load
from metashard.classify.kernels.bounds import MAX_FEATURES, Crowds
from metashard.classify.kernels.compare import TASK_WORDS, edit_distances, mismatches
from metashard.classify.kernels.crowds import crowd_runs
from metashard.classify.kernels.differences import (
    as_events,
    differs_at_one_end,
    included_bases,
    mismatch_clue,
    shift_clue,
)
from metashard.classify.kernels.lookup import look_up, piece_salt
from metashard.classify.kernels.seeds import (
    OVERHANG,
    choose_places,
    collect_runs,
    count_hits,
    partner_of,
    run_mate,
    run_reversed,
    run_start,
)

TRUSTED_MISMATCHES = 2  # so few need no gapped alignment
PROBE_BASES = 32  # a shorter mate is not searched for, and does not count against its pair
PROBE_MISMATCHES = 8  # by chance at one position in 300 million
RESCUE_SEEDS = 4
MATE_WORDS = 2 * MAX_MATE // 64 + 1
_ORIENTED_WORDS = BATCH * 4 * MATE_WORDS * 3
_PAIRS = BATCH * MAX_CANDIDATES * 2
_RESCUE_WORDS = MAX_MATE // 64 + 18  # 128 bytes hold MAX_MATE_DISTANCE + OVERHANG starts
_TASK_ROOM = _PAIRS * TASK_WORDS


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
    """`runs` has room for a piece's hits, `cells` for 8 times those. `coded` is from `coded_cells`."""
    paired_runs = scratch(int64, _PAIRS)  # each row's leading run and its partner
    found.words[0] = written = 0
    k, own_starts = sketch.kmer_length, scratch(int64, 2)
    for first in range(0, pieces.size, BATCH):
        size = min(BATCH, pieces.size - first)
        look_up(pieces, marks, first, size, k, index, mask, found)
        rows = offset(table.rows, 2 * written)
        total = 0
        for piece in range(size):
            lengths = offset(pieces.lengths, 2 * (first + piece))
            hits, count = count_hits(found, piece), -1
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
                paired_runs[2 * row], paired_runs[2 * row + 1] = runs[lead], partner_of(runs, count, lead)
                _prefetch_around(reference.planes, runs[lead], paired_runs[2 * row + 1])
            table.counts[first + piece] = chosen
            total += chosen
        counts = offset(table.counts, first)
        _compare_batch(pieces, first, size, found, intervals, reference, coded, paired_runs, counts, rows)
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


@inlined
def _prefetch_around(sequence: I64, run: int, partner: int) -> None:
    """The cache lines of both mates, or of where the missing one is searched for."""
    word = 2 * (run_start(run) >> 6)
    if partner:
        for start in (word, 2 * (run_start(partner) >> 6)):
            prefetch(sequence, start)
            prefetch(sequence, start + 7)
    else:
        for line in range(6):
            prefetch(sequence, word + 8 * line - (32 if run_reversed(run) else 1))


@jit
def _compare_batch(
    pieces: Pieces,
    first: int,
    size: int,
    found: Features,
    intervals: Intervals,
    reference: Reference,
    coded: U8,
    paired_runs: I64,
    counts: U8,
    rows: I64,
) -> None:
    """Fill in each row's differences and span, and move its position to the fragment's leftmost base."""
    oriented = scratch(int64, _ORIENTED_WORDS)  # for each piece and mate: forward, then reverse
    tasks, task_rows = scratch(int64, _TASK_ROOM), scratch(int64, _PAIRS)
    homes, caps = scratch(int64, 4), scratch(int64, 2)
    task_caps, task_mismatches = scratch(int64, _PAIRS), scratch(int64, _PAIRS)  # the latter << 1 | is the second mate
    sequence = reference.planes
    row = queued = free = 0
    for piece in range(size):
        if counts[piece] == 0:
            continue
        lengths = offset(pieces.lengths, 2 * (first + piece))
        word = found.words[piece]
        for mate in range(2):
            words = words_for(lengths[mate])
            homes[2 * mate], homes[2 * mate + 1] = free, free + words
            read = offset(pieces.planes, 3 * word)
            copy_prefix(read, lengths[mate], offset(oriented, 3 * free))
            reverse_complement(read, lengths[mate], offset(oriented, 3 * (free + words)))
            sure = 0
            for at in range(words):
                sure += popcount(~read[3 * at + 2])
            caps[mate] = (3 * sure) >> 3  # unrelated sequence differs in about half its bases
            word += words
            free += 2 * words
        for _ in range(int64(counts[piece])):
            lead, partner = paired_runs[2 * row], paired_runs[2 * row + 1]
            mate, reverse, start = run_mate(lead), run_reversed(lead), run_start(lead)
            left, right = start, start + lengths[mate]
            differences = 0
            whole = True
            for turn in range(2):
                home, length = homes[2 * mate + reverse], lengths[mate]
                if turn:
                    if length == 0:
                        break
                    start = run_start(partner) or _rescue(offset(oriented, 3 * home), length, sequence, start, reverse)
                    if start == 0:
                        differences += caps[mate] if length >= PROBE_BASES else 0
                        whole = False
                        break
                    left, right = min(left, start), max(right, start + length)
                read = offset(oriented, 3 * home)
                count = mismatches(read, length, sequence, start)
                if count <= TRUSTED_MISMATCHES:
                    if count:
                        differences += count - included_bases(read, length, reference, coded, start)
                        if not turn:
                            rows[2 * row] |= mismatch_clue(read, length, sequence, start, count) << CLUE_SHIFT
                else:
                    task = offset(tasks, TASK_WORDS * queued)
                    task[0], task[1], task[2] = home, length, start
                    task_rows[queued], task_caps[queued], task_mismatches[queued] = row, caps[mate], count << 1 | turn
                    queued += 1
                mate, reverse = 1 - mate, 1 - reverse
            origin = intervals.origins[last_at_most(intervals.starts, intervals.size, run_start(lead))]
            place = rows[2 * row + 1]
            rows[2 * row] |= differences << DIFFERENCES_SHIFT | (min(right - left, FIELD_MASK) if whole else 0)
            rows[2 * row + 1] = place >> GENOME_SHIFT << GENOME_SHIFT | max(left - origin, 0) << 1 | (place & 1)
            row += 1
    edit_distances(oriented, sequence, queued, tasks)
    for at in range(queued):
        task, count = offset(tasks, TASK_WORDS * at), task_mismatches[at] >> 1
        read, length, start, distance = offset(oriented, 3 * task[0]), task[1], task[2], task[3]
        clue, leads = NO_CLUE, not task_mismatches[at] & 1
        if distance < count:
            distance = as_events(read, length, sequence, start, distance)
            clue = shift_clue(read, sequence, start) if leads and length == PIECE_BASES else NO_CLUE
        elif leads:
            clue = mismatch_clue(read, length, sequence, start, count)
        distance = max(distance - included_bases(read, length, reference, coded, start), 0)
        if length != PIECE_BASES and differs_at_one_end(read, length, sequence, start, distance):
            rows[2 * task_rows[at]] &= ~(CLUE_MASK << CLUE_SHIFT)
            clue = ONE_END
        rows[2 * task_rows[at]] += (min(distance, task_caps[at]) << DIFFERENCES_SHIFT) + (clue << CLUE_SHIFT)


@jit
def _rescue(read: I64, length: int, sequence: I64, lead_start: int, reverse: int) -> int:
    """Where a mate without hits lies, facing the leading one; 0 if nowhere.

    Without this, a sketch that misses one mate in the true species would hand the pair to its sister.
    A seed is 8 bases that equal a byte of each plane, so 8 neighbouring seeds try every start once.
    """
    if length < PROBE_BASES:
        return 0
    first = lead_start - (OVERHANG if reverse else MAX_MATE_DISTANCE)
    # Each plane's bytes in a row, from the word that holds `first`.
    lows, highs = scratch(int64, _RESCUE_WORDS), scratch(int64, _RESCUE_WORDS)
    for word in range(words_for(length) + 18):
        lows[word], highs[word] = sequence[2 * ((first >> 6) + word)], sequence[2 * ((first >> 6) + word) + 1]
    for turn in range(RESCUE_SEEDS):
        at = (length - PROBE_BASES) * turn // (RESCUE_SEEDS - 1)
        low, high = bits_at(read, 3, 0, at), bits_at(read, 3, 1, at)
        skipped = ((first & 63) + at + 15) >> 3
        for byte in range(skipped, skipped + 128, 64):
            low_bytes, high_bytes = load(as_bytes(lows), byte, 64), load(as_bytes(highs), byte, 64)
            for shift in range(8):
                equal = equal_lanes((low_bytes ^ (low >> (15 - shift))) | (high_bytes ^ (high >> (15 - shift))), 0)
                while equal:
                    start = (first & -64) + 8 * (byte + trailing_zeros(equal)) - (at + 15 - shift)
                    differing = (low ^ bits_at(sequence, 2, 0, start + at)) | (
                        high ^ bits_at(sequence, 2, 1, start + at)
                    )
                    if popcount(differing & 0xFFFFFFFF) <= PROBE_MISMATCHES:
                        return start
                    equal &= equal - 1
    return 0
