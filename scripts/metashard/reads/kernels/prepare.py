"""From parsed records to pieces: mates are checked, merged or trimmed, and long reads are cut."""

from numba import int64

from metashard.bits.layout import (
    BASES,
    I64,
    MAX_MATE,
    MERGED_PAIRS,
    PAIRS,
    PIECE_BASES,
    PIECES,
    TRIMMED_BASES,
    WORDS,
    Pieces,
    Reads,
    Records,
)
from metashard.bits.machine import inlined, jit, offset, popcount, trailing_zeros
from metashard.bits.planes import copy_prefix, words_for
from metashard.bits.vectors import equal_lanes, load, store
from metashard.reads.kernels.trim import before_adapter, before_dark_tail, cut_runs, merge_mates, trimmed_length


@inlined
def _shared_name(first: Records, one: int, second: Records, other: int) -> int:
    """The length of two mates' name without an ending such as /1 and /2; -1 if they are not mates."""
    left, right = offset(first.names, first.name_starts[one]), offset(second.names, second.name_starts[other])
    length = int64(first.name_starts[one + 1]) - first.name_starts[one]
    if length != second.name_starts[other + 1] - second.name_starts[other]:
        return -1
    same = 0
    while same < length:
        run = trailing_zeros(~equal_lanes(load(left, same, 64), load(right, same, 64)))
        same += run
        if run < 64:
            break
    if same >= length:
        return length
    if same == length - 1 and length > 2 and left[same] ^ right[same] == 3 and 49 <= left[same] <= 50:  # 1 and 2
        separator = left[same - 1]
        if separator == 47 or separator == 46 or separator == 95:  # / . _
            return length - 2
    return -1


@jit
def count_mates(records: Records, pairs: int) -> int:
    """How many of the first records, taken two by two, are mates."""
    for pair in range(pairs):
        if _shared_name(records, 2 * pair, records, 2 * pair + 1) < 0:
            return pair
    return pairs


@inlined
def add_piece(pieces: Pieces, reads: Reads, totals: I64, first_length: int, second_length: int) -> None:
    """Record the piece whose planes were just written."""
    piece, words = totals[PIECES], words_for(first_length) + words_for(second_length)
    sure = 0
    for word in range(totals[WORDS], totals[WORDS] + words):
        sure += popcount(~pieces.planes[3 * word + 2])
    pieces.lengths[2 * piece], pieces.lengths[2 * piece + 1] = first_length, second_length
    reads.compared[piece] = sure
    totals[PIECES] += 1
    totals[WORDS] += words


@jit
def prepare_pairs(
    first: Records,
    second: Records,
    interleaved: bool,
    pairs: int,
    is_shotgun: bool,
    pieces: Pieces,
    reads: Reads,
    totals: I64,
) -> int:
    """Returns the number of pairs before the first whose names differ."""
    for pair in range(pairs):
        one = pair << interleaved
        other = one + interleaved
        name_length = _shared_name(first, one, second, other)
        if name_length < 0:
            return pair
        for done in range(0, name_length, 64):
            store(reads.names, reads.name_starts[pair] + done, load(first.names, first.name_starts[one] + done, 64))
        reads.name_starts[pair + 1] = reads.name_starts[pair] + name_length
        left, right = (
            offset(first.planes, 3 * first.word_starts[one]),
            offset(second.planes, 3 * second.word_starts[other]),
        )
        left_length, right_length = int64(first.lengths[one]), int64(second.lengths[other])
        sequenced = left_length + right_length
        if is_shotgun:
            left_length, right_length = cut_runs(left, left_length), cut_runs(right, right_length)
        target = offset(pieces.planes, 3 * totals[WORDS])
        insert = merge_mates(left, left_length, right, right_length, target)
        if insert:
            kept = min(insert, left_length) + min(insert, right_length)
            totals[MERGED_PAIRS] += 1
            add_piece(pieces, reads, totals, insert, 0)
        else:
            left_kept, right_kept = trimmed_length(left, left_length), trimmed_length(right, right_length)
            kept = left_kept + right_kept
            copy_prefix(left, left_kept, target)
            copy_prefix(right, right_kept, offset(target, 3 * words_for(left_kept)))
            add_piece(pieces, reads, totals, left_kept, right_kept)
        reads.lengths[pair] = sequenced
        reads.piece_starts[pair + 1] = pair + 1
        totals[PAIRS] += 1
        totals[BASES] += sequenced
        totals[TRIMMED_BASES] += sequenced - kept
    return pairs


@jit
def prepare_singles(
    records: Records, count: int, short_reads: bool, is_shotgun: bool, pieces: Pieces, reads: Reads, totals: I64
) -> int:
    for read in range(count):
        source, length = offset(records.planes, 3 * records.word_starts[read]), int64(records.lengths[read])
        if short_reads and length <= MAX_MATE:
            kept = before_adapter(source, length)
            kept = before_dark_tail(source, cut_runs(source, kept) if is_shotgun else kept)
            copy_prefix(source, kept, offset(pieces.planes, 3 * totals[WORDS]))
            add_piece(pieces, reads, totals, kept, 0)
            totals[TRIMMED_BASES] += length - kept
        else:
            for start in range(0, max(length, 1), PIECE_BASES):
                bases = min(PIECE_BASES, length - start)
                copy_prefix(offset(source, 3 * (start >> 6)), bases, offset(pieces.planes, 3 * totals[WORDS]))
                add_piece(pieces, reads, totals, bases, 0)
        reads.lengths[read] = length
        reads.piece_starts[read + 1] = totals[PIECES]
        totals[BASES] += length
    return count
