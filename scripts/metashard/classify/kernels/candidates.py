"""Compares a batch's pieces with the sequence at their candidates.

The CPU cannot predict which step a mate needs. So the mates are sorted into lists, and each step has its own loop.
"""

from numba import int64

from metashard.bits.layout import (
    BAND,
    BATCH,
    CLUE_MASK,
    CLUE_SHIFT,
    DIFFERENCES_SHIFT,
    FIELD_MASK,
    GENOME_SHIFT,
    I64,
    MAX_CANDIDATES,
    MAX_MATE,
    ONE_END,
    PIECE_BASES,
    U8,
    Pieces,
    Reference,
)
from metashard.bits.machine import either, inlined, jit, low_bits, offset, popcount, prefetch, scratch
from metashard.bits.planes import reverse_complement, words_for
from metashard.classify.kernels.compare import (
    CAP,
    DISTANCE,
    HOME,
    IS_LEAD,
    LENGTH,
    MISMATCHES,
    ROW,
    START,
    TASK_WORDS,
    edit_distances,
    mismatches,
)
from metashard.classify.kernels.differences import (
    as_events,
    differs_at_one_end,
    included_bases,
    mismatch_clue,
    shift_clue,
)
from metashard.classify.kernels.rescue import PROBE_BASES, first_start, prefetch_stretch, rescue
from metashard.classify.kernels.seeds import START_SHIFT, run_mate, run_reversed, run_start

TRUSTED_MISMATCHES = 2  # so few need no gapped alignment
_AHEAD = 6  # searches, by which their prefetch leads
_ROWS = BATCH * MAX_CANDIDATES
_TASKS = 2 * _ROWS + 1
_TASK_ROOM = _TASKS * TASK_WORDS
_ORIENTED_WORDS = BATCH * 4 * (2 * MAX_MATE // 64 + 1) * 3
_MATES, _HOMES = 2 * BATCH, 4 * BATCH


@jit
def compare_candidates(
    pieces: Pieces, reference: Reference, coded: U8, total: int, paired_runs: I64, counts: U8, rows: I64
) -> None:
    """Fill in each row's differences, clue and span, and move its position to the fragment's leftmost base."""
    oriented, homes, caps = scratch(int64, _ORIENTED_WORDS), scratch(int64, _HOMES), scratch(int64, _MATES)
    leads, tasks = scratch(int64, _ROWS), scratch(int64, _TASK_ROOM)
    for row in range(total):
        lead, partner = paired_runs[2 * row], paired_runs[2 * row + 1]
        _prefetch_mate(reference.planes, lead)
        _prefetch_mate(reference.planes, either(partner != 0, partner, lead))
    _orient(pieces, counts, oriented, homes, caps)
    _rescue_mates(pieces, counts, oriented, homes, reference.planes, paired_runs, leads)
    # Mates that need an alignment fill `tasks` from the front, and those that need only a clue from the back.
    aligned, trusted = 0, _TASKS - 1
    for row in range(total):
        lead, partner = paired_runs[2 * row], paired_runs[2 * row + 1]
        left = run_start(lead)
        right, differences = left, 0
        for turn in range(2):
            mate = leads[row] ^ turn
            is_placed = (turn == 0) | (partner != 0)
            home, length = homes[2 * mate + (run_reversed(lead) ^ turn)], int64(pieces.lengths[mate])
            start = run_start(either(is_placed & (turn == 1), partner, lead))
            count = mismatches(offset(oriented, 3 * home), length, reference.planes, start) * is_placed
            is_trusted = count <= TRUSTED_MISMATCHES
            task = offset(tasks, TASK_WORDS * either(is_trusted, trusted, aligned))
            task[HOME], task[LENGTH], task[START], task[MISMATCHES] = home, length, start, count
            task[ROW], task[CAP], task[IS_LEAD] = row, caps[mate], turn == 0
            aligned += not is_trusted
            trusted -= is_trusted & (count > 0) & ((turn == 0) | (reference.code_count > 0))
            differences += either(is_placed, count * is_trusted, caps[mate] * (length >= PROBE_BASES))
            left, right = min(left, start), max(right, start + length * is_placed)
        is_whole = (partner != 0) | (pieces.lengths[leads[row] ^ 1] == 0)
        rows[2 * row] |= differences << DIFFERENCES_SHIFT | min(right - left, FIELD_MASK) * is_whole
        position = (rows[2 * row + 1] & low_bits(GENOME_SHIFT)) >> 1
        rows[2 * row + 1] -= min(run_start(lead) - left, position) << 1
    _finish_trusted(oriented, reference, coded, _TASKS - 1 - trusted, offset(tasks, TASK_WORDS * (trusted + 1)), rows)
    edit_distances(oriented, reference.planes, aligned, tasks)
    _finish_aligned(oriented, reference, coded, aligned, tasks, rows)


@inlined
def _prefetch_mate(sequence: I64, run: int) -> None:
    prefetch(sequence, 2 * ((run_start(run) - BAND // 2) >> 6))
    prefetch(sequence, 2 * (run_start(run) >> 6) + 7)


@inlined
def _orient(pieces: Pieces, counts: U8, oriented: I64, homes: I64, caps: I64) -> None:
    """Each mate's home in `oriented`, forward and reversed, and the most differences that it counts for."""
    words = 0
    for mate in range(2 * pieces.size):
        homes[2 * mate] = words
        words += words_for(pieces.lengths[mate])
    for at in range(3 * words):
        oriented[at] = pieces.planes[at]
    for mate in range(2 * pieces.size):
        homes[2 * mate + 1] = homes[2 * mate] + words
        if counts[mate >> 1]:
            read, length = offset(pieces.planes, 3 * homes[2 * mate]), pieces.lengths[mate]
            reverse_complement(read, length, offset(oriented, 3 * homes[2 * mate + 1]))
            sure = 0
            for at in range(words_for(length)):
                sure += popcount(~read[3 * at + 2])
            caps[mate] = (3 * sure) >> 3  # unrelated sequence differs in about half its bases


@inlined
def _rescue_mates(
    pieces: Pieces, counts: U8, oriented: I64, homes: I64, sequence: I64, paired_runs: I64, leads: I64
) -> None:
    """Gives rows a partner where one is found, and `leads` the batch's mate that leads."""
    lonely = scratch(int64, _ROWS)
    total = size = 0
    for piece in range(pieces.size):
        for row in range(total, total + int64(counts[piece])):
            leads[row] = 2 * piece + run_mate(paired_runs[2 * row])
            lonely[size] = row
            size += (paired_runs[2 * row + 1] == 0) & (pieces.lengths[leads[row] ^ 1] >= PROBE_BASES)
        total += int64(counts[piece])
    for at in range(-_AHEAD, size if size else -_AHEAD):
        coming = paired_runs[2 * lonely[min(at + _AHEAD, size - 1)]]
        prefetch_stretch(sequence, first_start(run_start(coming), run_reversed(coming)))
        if at < 0:
            continue
        row = lonely[at]
        lead, mate = paired_runs[2 * row], leads[row] ^ 1
        read = offset(oriented, 3 * homes[2 * mate + 1 - run_reversed(lead)])
        start = rescue(read, int64(pieces.lengths[mate]), sequence, first_start(run_start(lead), run_reversed(lead)))
        paired_runs[2 * row + 1] = start << START_SHIFT


@inlined
def _finish_trusted(oriented: I64, reference: Reference, coded: U8, count: int, tasks: I64, rows: I64) -> None:
    for at in range(count):
        task = offset(tasks, TASK_WORDS * at)
        read, length, start = offset(oriented, 3 * task[HOME]), task[LENGTH], task[START]
        clue = mismatch_clue(read, length, reference.planes, start, task[MISMATCHES]) * task[IS_LEAD]
        included = included_bases(read, length, reference, coded, start)
        rows[2 * task[ROW]] += (clue << CLUE_SHIFT) - (included << DIFFERENCES_SHIFT)


@inlined
def _finish_aligned(oriented: I64, reference: Reference, coded: U8, count: int, tasks: I64, rows: I64) -> None:
    sequence, gapped, gapless = reference.planes, scratch(int64, _TASKS), scratch(int64, _TASKS)
    gapped_count = gapless_count = 0
    for at in range(count):
        task = offset(tasks, TASK_WORDS * at)
        gapped[gapped_count] = gapless[gapless_count] = at
        gapped_count += task[DISTANCE] < task[MISMATCHES]
        gapless_count += (task[DISTANCE] >= task[MISMATCHES]) & task[IS_LEAD]
    for at in range(gapless_count):
        task = offset(tasks, TASK_WORDS * gapless[at])
        read = offset(oriented, 3 * task[HOME])
        rows[2 * task[ROW]] |= mismatch_clue(read, task[LENGTH], sequence, task[START], task[MISMATCHES]) << CLUE_SHIFT
    for at in range(gapped_count):
        task = offset(tasks, TASK_WORDS * gapped[at])
        read = offset(oriented, 3 * task[HOME])
        task[DISTANCE] = as_events(read, task[LENGTH], sequence, task[START], task[DISTANCE])
        if task[LENGTH] == PIECE_BASES and task[IS_LEAD]:
            rows[2 * task[ROW]] |= shift_clue(read, sequence, task[START]) << CLUE_SHIFT
    for at in range(count):
        task = offset(tasks, TASK_WORDS * at)
        read, length, start, row = offset(oriented, 3 * task[HOME]), task[LENGTH], task[START], task[ROW]
        distance = max(task[DISTANCE] - included_bases(read, length, reference, coded, start), 0)
        rows[2 * row] += min(distance, task[CAP]) << DIFFERENCES_SHIFT
        if differs_at_one_end(read, length, sequence, start, distance) & (length != PIECE_BASES):
            rows[2 * row] = rows[2 * row] & ~(CLUE_MASK << CLUE_SHIFT) | ONE_END << CLUE_SHIFT
