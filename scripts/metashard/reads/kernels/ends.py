"""The ends of prepared reads: copying them out to be measured, and cutting them off."""

from numba import int64

from metashard.bits.layout import (
    END_REACH,
    FIRST_END,
    FIRST_START,
    I32,
    I64,
    NO_END,
    PIECE_BASES,
    PIECES,
    SECOND_END,
    SECOND_START,
    TRIMMED_BASES,
    U8,
    WORDS,
    Pieces,
    Reads,
)
from metashard.bits.machine import inlined, jit, offset
from metashard.bits.planes import copy_bases, words_for
from metashard.reads.kernels.prepare import add_piece


@inlined
def _lengths_of(pieces: Pieces, piece_starts: I32, read: int) -> tuple[int, int]:
    """Of both mates. A long read's pieces fill whole words, so together they are one first mate."""
    first, last = int64(piece_starts[read]), int64(piece_starts[read + 1]) - 1
    return PIECE_BASES * (last - first) + pieces.lengths[2 * last], int64(pieces.lengths[2 * last + 1])


@inlined
def _add_window(
    source: I64, start: int, length: int, kinds: tuple[int, int], windows: Pieces, ends: U8, totals: I64
) -> None:
    window = totals[PIECES]
    copy_bases(source, start, length, offset(windows.planes, 3 * totals[WORDS]))
    windows.lengths[2 * window], windows.lengths[2 * window + 1] = length, 0
    ends[2 * window], ends[2 * window + 1] = kinds
    totals[PIECES] += 1
    totals[WORDS] += words_for(length)


@jit
def end_windows(
    pieces: Pieces, piece_starts: I32, reads: int, are_pairs: bool, windows: Pieces, ends: U8, totals: I64
) -> int:
    """A window is a mate, or one end of a long read. `ends` says which kinds of end its start and its end are."""
    word = 0
    for read in range(reads):
        first, second = _lengths_of(pieces, piece_starts, read)
        source = offset(pieces.planes, 3 * word)
        if second:
            _add_window(source, 0, first, (FIRST_START, FIRST_END), windows, ends, totals)
            _add_window(source, 64 * words_for(first), second, (SECOND_START, SECOND_END), windows, ends, totals)
        elif are_pairs:
            _add_window(source, 0, first, (FIRST_START, SECOND_START), windows, ends, totals)
        elif first < 2 * END_REACH:
            _add_window(source, 0, first, (FIRST_START, FIRST_END), windows, ends, totals)
        else:
            _add_window(source, 0, END_REACH, (FIRST_START, NO_END), windows, ends, totals)
            _add_window(source, first - END_REACH, END_REACH, (NO_END, FIRST_END), windows, ends, totals)
        word += words_for(first) + words_for(second)
    return 0


@jit
def cut_ends(
    pieces: Pieces, piece_starts: I32, count: int, are_pairs: bool, cuts: I64, kept: Pieces, reads: Reads, totals: I64
) -> int:
    """`cuts` has the bases to cut from each kind of end. Fills in the `piece_starts` and `compared` of `reads`."""
    word = 0
    for read in range(count):
        first, second = _lengths_of(pieces, piece_starts, read)
        source = offset(pieces.planes, 3 * word)
        far_end = SECOND_START if are_pairs and not second else FIRST_END  # merged mates end in the second's start
        first_kept = max(first - cuts[FIRST_START] - cuts[far_end], 0)
        second_kept = max(second - cuts[SECOND_START] - cuts[SECOND_END], 0)
        if piece_starts[read + 1] - piece_starts[read] == 1:
            target = offset(kept.planes, 3 * totals[WORDS])
            copy_bases(source, cuts[FIRST_START], first_kept, target)
            second_start = 64 * words_for(first) + cuts[SECOND_START]
            copy_bases(source, second_start, second_kept, offset(target, 3 * words_for(first_kept)))
            add_piece(kept, reads, totals, first_kept, second_kept)
        else:
            for start in range(0, max(first_kept, 1), PIECE_BASES):
                bases = min(PIECE_BASES, first_kept - start)
                copy_bases(source, cuts[FIRST_START] + start, bases, offset(kept.planes, 3 * totals[WORDS]))
                add_piece(kept, reads, totals, bases, 0)
        reads.piece_starts[read + 1] = totals[PIECES]
        totals[TRIMMED_BASES] += first + second - first_kept - second_kept
        word += words_for(first) + words_for(second)
    return 0
