"""From a piece's hits to its best place in each slot, for `method: align`.

A run is the hits of one mate on one diagonal, in one word:
    orientation << 47 | the mate's leftmost base in the shard << 12 | mate << 11 | weight
Orientation 1 means that the first mate lies on the reverse strand.
"""

from metashard.bits.layout import (
    GENOME_SHIFT,
    I32,
    I64,
    MAX_MATE_DISTANCE,
    POSITION_MASK,
    Features,
    Genomes,
    Index,
    Intervals,
)
from metashard.bits.machine import either, inlined, jit, leading_zeros, offset, shift_right, sort_words
from metashard.bits.vectors import filled, load, store
from metashard.classify.kernels.ranking import offer, owning_interval, rank_of

WEIGHT_BITS = 11
WEIGHT_MASK = (1 << WEIGHT_BITS) - 1
START_SHIFT, ORIENTATION_SHIFT = 12, 47
UNIQUE_WEIGHT = 3  # of a feature that its genome holds once; the entry's bit of a repeated one takes off 2
MIN_RUN_WEIGHT = 2
MIN_WEIGHT = 3
FEW_RUNS = 32
OVERHANG = 16  # bases by which mates may start past each other


@inlined
def run_start(run: int) -> int:
    return (run >> START_SHIFT) & POSITION_MASK


@inlined
def run_mate(run: int) -> int:
    return (run >> WEIGHT_BITS) & 1


@inlined
def run_reversed(run: int) -> int:
    return (run >> ORIENTATION_SHIFT) ^ run_mate(run)


@jit
def collect_runs(found: Features, piece: int, lengths: I32, k: int, index: Index, cells: I64, runs: I64) -> int:
    """Write the piece's sorted runs and, after them, each one's partner. Returns their number."""
    hits = _hits_as_runs(found, piece, lengths, k, index, runs)
    count = _sum_diagonals(runs, hits, cells)
    if count > FEW_RUNS:
        sort_words(runs, count)
    else:
        _sort_few(runs, count)
    _find_partners(runs, count, offset(runs, count))
    return count


@inlined
def _hits_as_runs(found: Features, piece: int, lengths: I32, k: int, index: Index, runs: I64) -> int:
    """Eight entries at a time, so that most features take no branch. What lies past a feature's end is overwritten."""
    hits = 0
    for feature in range(found.starts[piece], found.starts[piece + 1]):
        place, count = found.places[feature], found.counts[feature]
        mate, ahead = (place >> 1) & 1, place >> 2
        own = mate << WEIGHT_BITS | UNIQUE_WEIGHT
        forward = own + (mate << ORIENTATION_SHIFT) - (ahead << START_SHIFT)
        reverse = own + ((1 - mate) << ORIENTATION_SHIFT) - ((lengths[mate] - k - ahead) << START_SHIFT)
        done = 0
        while True:
            entries = load(index.entries, found.firsts[feature] + done, 8)
            is_forward = ((entries ^ place) & 1) - 1  # all ones
            positions = (entries << (START_SHIFT - 2)) & (POSITION_MASK << START_SHIFT)
            store(runs, hits + done, positions - (entries & 2) + (is_forward & (forward - reverse)) + reverse)
            done += 8
            if done >= count:
                break
        hits += count
    return hits


@inlined
def _sum_diagonals(runs: I64, hits: int, cells: I64) -> int:
    """In a hash table, which is zero before and after."""
    spare_bits = leading_zeros(4 * hits + 511)
    last_cell = shift_right(-1, spare_bits)
    used = 0
    for at in range(hits):
        hit = runs[at]
        cell = shift_right((hit >> WEIGHT_BITS) * 0x2545F4914F6CDD1D, spare_bits)
        while min(cells[cell], cells[cell] ^ hit) > WEIGHT_MASK:  # taken, and by another diagonal
            cell = (cell + 1) & last_cell
        before = cells[cell]
        runs[used] = cell
        used += before == 0
        cells[cell] = min(hit + (before & WEIGHT_MASK), hit | WEIGHT_MASK)
    count = 0
    for at in range(used):
        run = cells[runs[at]]
        cells[runs[at]] = 0
        runs[count] = run
        count += run & WEIGHT_MASK >= MIN_RUN_WEIGHT
    return count


@inlined
def _sort_few(runs: I64, count: int) -> None:
    """Each goes to its rank, which takes no branch."""
    given, ranks = offset(runs, FEW_RUNS), offset(runs, 2 * FEW_RUNS)
    for block in range(0, count, 8):
        few = load(runs, block, 8)
        lesser = filled(few, 0)
        for other in range(count):
            lesser = lesser + ((filled(few, runs[other]) - few) >> 63)
        store(given, block, few)
        store(ranks, block, lesser)
    for at in range(count):
        runs[ranks[at]] = given[at]


@inlined
def _find_partners(runs: I64, count: int, partners: I64) -> None:
    """For each run the other mate's heaviest run that faces it, the leftmost of equals; 0 if there is none."""
    for block in range(0, count, 8):
        store(partners, block, filled(load(runs, 0, 8), 0))
    for left in range(count - 1):
        run, right = runs[left], left + 1
        last = (run >> START_SHIFT) + either(run_reversed(run) == 1, OVERHANG, MAX_MATE_DISTANCE)
        best = partners[left]
        while (right < count) & (runs[right] >> START_SHIFT <= last):
            other, its_best = runs[right], partners[right]
            weights = WEIGHT_MASK * run_mate(run ^ other)  # none for the same mate
            best = either(other & weights > best & WEIGHT_MASK, other, best)
            partners[right] = either(run & weights > its_best & WEIGHT_MASK, run, its_best)
            right += 1
        partners[left] = best


@jit
def choose_places(
    runs: I64, count: int, salt: int, intervals: Intervals, genomes: Genomes, keep: int, rows: I64
) -> int:
    """Write the best candidates. Until they are compared, a row's low rank bits name its leading run."""
    partners, leads = offset(runs, count), offset(runs, 2 * count)
    size = 0
    for at in range(count):
        own, other = runs[at] & WEIGHT_MASK, partners[at] & WEIGHT_MASK
        leads[size] = at
        size += (own + other >= MIN_WEIGHT) & (own + 1 - run_mate(runs[at]) > other)  # the heavier mate leads
    chosen = 0
    for at in range(size):
        lead = leads[at]
        run = runs[lead]
        interval = owning_interval(intervals, run_start(run))
        if interval >= 0:
            genome, position = intervals.genomes[interval], run_start(run) - intervals.origins[interval]
            orientation, weight = run >> ORIENTATION_SHIFT, (run & WEIGHT_MASK) + (partners[lead] & WEIGHT_MASK)
            rank = rank_of(weight, salt, genomes, genome, 4 * position + 2 * run_mate(run) + orientation)
            place = genome << GENOME_SHIFT | max(position, 0) << 1 | orientation
            chosen = offer(rows, chosen, keep, genomes.slots, rank | lead, place)
    return chosen
