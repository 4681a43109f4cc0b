"""The rule of `method: hits`, and the naming of places."""

from numba import int64

from metashard.bits.layout import GENOME_SHIFT, HITS_SHIFT, I32, I64, U8, Candidates
from metashard.bits.machine import jit, last_at_most, offset, sort_words
from metashard.bits.vectors import load, store
from metashard.model.kernels.bundles import Calls, Tree
from metashard.model.kernels.fragments import common_ancestor, genome_of


@jit
def classify(
    reads: int,
    piece_starts: I32,
    table: Candidates,
    node_of_genome: I32,
    tree: Tree,
    max_candidates: int,
    min_hits: int,
    hit_diff: int,
    sums: I64,
    order: I64,
    calls: Calls,
) -> int:
    """`hit_diff` is in millionths. `sums` and `order` have a word for each node; `sums` is zero before and after."""
    row = 0
    for read in range(reads):
        first_row, size = row, 0
        for piece in range(piece_starts[read], piece_starts[read + 1]):
            for at in range(row, row + int64(table.counts[piece])):
                node, outranked = node_of_genome[genome_of(table.rows, at)], False
                for earlier in range(row, at):  # with a `lowest_rank` above species, a piece may meet a node twice
                    outranked |= node_of_genome[genome_of(table.rows, earlier)] == node
                if not outranked:
                    if not sums[node]:
                        order[size] = at - first_row
                        size += 1
                    sums[node] += table.rows[2 * at] >> HITS_SHIFT
            row += int64(table.counts[piece])
        for at in range(size):
            node = node_of_genome[genome_of(table.rows, first_row + order[at])]
            order[at] -= sums[node] << 32  # most hits first, then the table's order
            sums[node] = 0
        sort_words(order, size)
        top = -(order[0] >> 32) if size else 0
        node = -1
        for at in range(min(size, max_candidates) if top >= min_hits else 0):
            if at == 0 or -(order[at] >> 32) * 1_000_000 > hit_diff * (top - min_hits):
                other = node_of_genome[genome_of(table.rows, first_row + (order[at] & 0xFFFFFFFF))]
                node = other if node < 0 else common_ancestor(tree, node, other)
        calls.nodes[read], calls.scores[read] = node, top
        calls.places[read] = table.rows[2 * (first_row + (order[0] & 0xFFFFFFFF)) + 1] if size else -1
        calls.runners_up[read] = genome_of(table.rows, first_row + (order[1] & 0xFFFFFFFF)) if size > 1 else -1
        calls.runner_up_scores[read] = -(order[1] >> 32) if size > 1 else 0
    return 0


@jit
def locate(
    size: int, places: I64, genome_starts: I64, contig_places: I64, offsets: I64, contigs: I32, positions: I64
) -> int:
    """Each place's contig, and its position there from 1. `genome_starts` gives each genome's first contig."""
    for at in range(size):
        contigs[at], positions[at] = -1, 0
        if places[at] >= 0:
            genome = places[at] >> GENOME_SHIFT
            first = genome_starts[genome]
            contig = first + last_at_most(offset(contig_places, first), genome_starts[genome + 1] - first, places[at])
            contigs[at] = contig
            positions[at] = ((places[at] - contig_places[contig]) >> 1) + offsets[contig] + 1
    return 0


@jit
def gather_names(size: int, contigs: I32, name_starts: I64, names: U8, starts: I32, gathered: U8) -> int:
    """Both texts have 64 spare bytes."""
    for at in range(size):
        first, length = 0, 0
        if contigs[at] >= 0:
            first, length = name_starts[contigs[at]], name_starts[contigs[at] + 1] - name_starts[contigs[at]]
        for done in range(0, length, 32):
            store(gathered, starts[at] + done, load(names, first + done, 32))
        starts[at + 1] = starts[at] + length
    return 0
