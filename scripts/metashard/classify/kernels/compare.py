"""Base-level comparison of reads with a shard's sequence. An unsure base matches anything."""

from typing import Any

from numba import int64, uint32

from metashard.bits.layout import BAND, I64
from metashard.bits.machine import funnel, inlined, jit, offset, popcount, scratch, shift_right
from metashard.bits.planes import bits_at, words_for
from metashard.bits.vectors import filled, lane_numbers, load, minimum, signed_shift_right, store

LANES = 32
# A task is a mate at a place. HOME is its first word in the reads' planes, and START its first base in the shard.
# `edit_distances` reads the first three words, and writes DISTANCE.
HOME, LENGTH, START, DISTANCE, MISMATCHES, ROW, CAP, IS_LEAD, TASK_WORDS = range(9)


@inlined
def differing_bases(read: I64, word: int, sequence: I64, start: int) -> int:
    near = offset(sequence, 2 * ((start >> 6) + word))
    low = read[3 * word] ^ funnel(near[0], near[2], start)
    high = read[3 * word + 1] ^ funnel(near[1], near[3], start)
    return (low | high) & ~read[3 * word + 2]


@inlined
def mismatches(read: I64, length: int, sequence: I64, start: int) -> int:
    count = 0
    for word in range(words_for(length)):
        count += popcount(differing_bases(read, word, sequence, start))
    return count


@jit
def edit_distances(reads: I64, sequence: I64, count: int, tasks: I64) -> int:
    """The edit distance of each whole read to any stretch of sequence within BAND diagonals of its start.

    Myers' bit vectors on a diagonal band (Hyyrö), one task a lane. Bit i of a lane is diagonal i - BAND / 2.
    """
    inputs, unequal = scratch(uint32, 224), scratch(uint32, 1024)  # 7 and 32 times LANES
    for first in range(0, count, LANES):
        group, lanes = offset(tasks, TASK_WORDS * first), min(LANES, count - first)
        longest = 0
        for lane in range(lanes):
            longest = max(longest, group[TASK_WORDS * lane + LENGTH])
        rising = falling = top = filled(lane_numbers(), 0)
        for block in range(0, longest, 32):
            for lane in range(lanes):
                _gather(reads, sequence, offset(group, TASK_WORDS * lane), block, offset(inputs, lane))
            for lane in range(0, LANES, 16):  # so that AVX2's registers hold them
                _mismatching(offset(inputs, lane), offset(unequal, lane))
            for step in range(32):
                equal = (load(unequal, LANES * step, LANES) ^ -1) | falling
                free = (((equal & rising) + rising) ^ rising) | equal
                not_up = (free | rising) & (falling ^ -1)
                top = top + ((free ^ -1) & 1)
                falling = (free >> 1) & (not_up ^ -1)
                rising = (free & rising) | (not_up & ((free >> 1) ^ -1))
        best = top
        for diagonal in range(BAND - 1):
            top = top + ((rising >> diagonal) & 1) - ((falling >> diagonal) & 1)
            best = minimum(best, top)
        store(inputs, 0, best)
        for lane in range(lanes):
            group[TASK_WORDS * lane + DISTANCE] = int64(inputs[lane])
    return 0


@jit
def _mismatching(inputs: Any, unequal: Any) -> None:
    """For 16 lanes and each of 32 steps, the diagonals on which the read's base is a mismatch."""
    low, next_low = load(inputs, 0, 16), load(inputs, LANES, 16) << 1
    high, next_high = load(inputs, 2 * LANES, 16), load(inputs, 3 * LANES, 16) << 1
    read_low, read_high = load(inputs, 4 * LANES, 16), load(inputs, 5 * LANES, 16)
    sure = load(inputs, 6 * LANES, 16) ^ -1
    for step in range(32):
        lows = ((low >> step) | (next_low << (31 - step))) ^ _spread(read_low, step)
        highs = ((high >> step) | (next_high << (31 - step))) ^ _spread(read_high, step)
        store(unequal, LANES * step, (lows | highs) & _spread(sure, step))


@inlined
def _spread(bits: Any, step: int) -> Any:
    return signed_shift_right(bits << (31 - step), 31)


@inlined
def _gather(reads: I64, sequence: I64, task: I64, block: int, lane: Any) -> None:
    """One lane's inputs for 32 steps. Past its end a read is unsure, which leaves its distance as it is."""
    if block >= task[LENGTH]:
        lane[6 * LANES] = 0xFFFFFFFF
        return
    start = task[START] + block - BAND // 2
    low, high = bits_at(sequence, 2, 0, start), bits_at(sequence, 2, 1, start)
    lane[0], lane[LANES] = low, shift_right(low, 32)
    lane[2 * LANES], lane[3 * LANES] = high, shift_right(high, 32)
    word = 3 * (task[HOME] + (block >> 6))
    for plane in range(3):
        lane[(4 + plane) * LANES] = shift_right(reads[word + plane], block & 32)
