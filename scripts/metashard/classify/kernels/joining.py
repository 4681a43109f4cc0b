"""Moves the index entries of chosen intervals to their places in a joined shard."""

from metashard.bits.layout import FLANK_WORDS, I32, I64, INDEXED_FLANK_WORDS, POSITION_MASK
from metashard.bits.machine import jit

# No entry lies so near an interval's end, so a cell of twice as many bases has entries of one interval at most.
MARGIN = 64 * (FLANK_WORDS - INDEXED_FLANK_WORDS)
CELL_BITS = MARGIN.bit_length()
LEFT_OUT = -(1 << 31)


@jit
def keep_entries(entries: I64, partitions: int, ends: I64, moves: I32) -> int:
    """In place, `ends` too. `moves` has for each cell the words by which its interval moves, or LEFT_OUT."""
    start = kept = 0
    for partition in range(partitions):
        for at in range(start, ends[partition]):
            move = moves[((entries[at] >> 2) & POSITION_MASK) >> CELL_BITS]
            entries[kept] = entries[at] + (move * 64 << 2)
            kept += move != LEFT_OUT
        start, ends[partition] = ends[partition], kept
    return kept


@jit
def append_entries(entries: I64, partitions: int, ends: I64, cursors: I64, joined: I64) -> int:
    start = 0
    for partition in range(partitions):
        for at in range(ends[partition] - start):
            joined[cursors[partition] + at] = entries[start + at]
        cursors[partition] += ends[partition] - start
        start = ends[partition]
    return 0
