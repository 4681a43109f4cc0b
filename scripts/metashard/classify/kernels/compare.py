"""Base-level comparison of reads with a shard's sequence. An unsure base matches anything."""

from typing import Any

from numba import int64, uint32

from metashard.bits.layout import BAND, I64
from metashard.bits.machine import inlined, jit, offset, popcount, scratch, shift_right
from metashard.bits.planes import bits_at, words_for
from metashard.bits.vectors import filled, lane_numbers, load, minimum, signed_shift_right, store

LANES = 32
TASK_WORDS = 4  # a task: the read's first word in its planes, its length, its start in the shard, the result


@inlined
def mismatches(read: I64, length: int, sequence: I64, start: int) -> int:
    count = 0
    for word in range(words_for(length)):
        low = read[3 * word] ^ bits_at(sequence, 2, 0, start + 64 * word)
        high = read[3 * word + 1] ^ bits_at(sequence, 2, 1, start + 64 * word)
        count += popcount((low | high) & ~read[3 * word + 2])
    return count


@jit
def edit_distances(reads: I64, sequence: I64, count: int, tasks: I64) -> int:
    """The edit distance of each whole read to any stretch of sequence within BAND diagonals of its start.

    Myers' bit vectors on a diagonal band (Hyyrö), one task a lane. Bit i of a lane is diagonal i - BAND / 2.
    """
    inputs = scratch(uint32, 224)  # 7 x LANES
    for first in range(0, count, LANES):
        group, lanes = offset(tasks, TASK_WORDS * first), min(LANES, count - first)
        longest = 0
        for lane in range(lanes):
            longest = max(longest, group[TASK_WORDS * lane + 1])
        rising = falling = top = filled(lane_numbers(), 0)
        for block in range(0, longest, 32):
            for lane in range(lanes):
                _gather(reads, sequence, offset(group, TASK_WORDS * lane), block, offset(inputs, lane))
            low, next_low = load(inputs, 0, LANES), load(inputs, LANES, LANES)
            high, next_high = load(inputs, 2 * LANES, LANES), load(inputs, 3 * LANES, LANES)
            read_low, read_high = load(inputs, 4 * LANES, LANES), load(inputs, 5 * LANES, LANES)
            unsure = load(inputs, 6 * LANES, LANES)
            for step in range(32):
                lows = ((low >> step) | ((next_low << 1) << (31 - step))) ^ _spread(read_low, step)
                highs = ((high >> step) | ((next_high << 1) << (31 - step))) ^ _spread(read_high, step)
                equal = ((lows | highs) ^ -1) | _spread(unsure, step)
                free = (((equal & rising) + rising) ^ rising) | equal | falling
                across_up, across_down = falling | ((free | rising) ^ -1), free & rising
                top = top + ((free & 1) ^ 1)
                falling = (free >> 1) & across_up
                rising = across_down | (((free >> 1) | across_up) ^ -1)
        best = top
        for diagonal in range(BAND - 1):
            top = top + ((rising >> diagonal) & 1) - ((falling >> diagonal) & 1)
            best = minimum(best, top)
        store(inputs, 0, best)
        for lane in range(lanes):
            group[TASK_WORDS * lane + 3] = int64(inputs[lane])
    return 0


@inlined
def _spread(bits: Any, step: int) -> Any:
    return signed_shift_right(bits << (31 - step), 31)


@inlined
def _gather(reads: I64, sequence: I64, task: I64, block: int, lane: Any) -> None:
    """One lane's inputs for 32 steps. Past its end a read is unsure, which leaves its distance as it is."""
    if block >= task[1]:
        lane[6 * LANES] = 0xFFFFFFFF
        return
    start = task[2] + block - BAND // 2
    low, high = bits_at(sequence, 2, 0, start), bits_at(sequence, 2, 1, start)
    lane[0], lane[LANES] = low, shift_right(low, 32)
    lane[2 * LANES], lane[3 * LANES] = high, shift_right(high, 32)
    word = 3 * (task[0] + (block >> 6))
    for plane in range(3):
        lane[(4 + plane) * LANES] = shift_right(reads[word + plane], block & 32)
