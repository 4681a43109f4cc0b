"""From the sampled k-mers that each species shares with a sample, to the species that are in question.

A k-mer is the *own* k-mer of one species: species take their k-mers in turn, the one with the most left first.
An absent relative of an abundant species has some too, from sequencing errors and shared alleles, and only the
query can tell those from a trace. So such species are queried, unless there is a crowd of them.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import F64, I32, I64

MAX_WEIGHT = 16  # of a k-mer: its occurrences in the reads, capped so that rRNA genes and satellites do not decide
CLEAR_SHARE = 0.05  # of a species' weight; errors and shared alleles bring about a tenth of that
DOUBTFUL_SPECIES = 16  # are queried in any case,
DOUBTFUL_WEIGHT = 0.25  # and more while they add at most so much to the query's hits
NEAREST = 5  # relatives of a chosen species are queried with it,
NEAR_SHARE = 0.1  # if they hold so many of its own k-mers: up to 8 % apart
TWIN_SHARE = 0.8  # those that hold so many are queried beyond that number: up to 0.8 % apart
MAX_TWINS = 64


class Choice(NamedTuple):
    """By species."""

    chosen: NDArray[np.bool_]
    kmers_needed: F64
    distinct_share: F64  # of its k-mers, that no species of the sample holds


def choose_species(kmers_of: dict[int, I32], occurrences: I64, chance_matches: F64) -> Choice:
    """`kmers_of` holds each species' distinct k-mers, as indices of `occurrences`."""
    size = len(chance_matches)
    owners = _owners(kmers_of, len(occurrences))
    weights = np.minimum(occurrences, MAX_WEIGHT).astype(np.uint8)
    own = np.bincount(owners + 1, minlength=size + 1)[1:]
    own_weight = np.bincount(owners + 1, weights, size + 1)[1:]
    weight = np.zeros(size)
    for species, kmers in kmers_of.items():
        weight[species] = weights[kmers].sum(dtype=np.int64)
    own_share = own_weight / np.maximum(weight, 1)

    needed = 1 + np.floor(chance_matches + 2 * np.sqrt(chance_matches))
    chosen = (own >= needed) & (own_share >= CLEAR_SHARE)
    doubtful = np.flatnonzero((own >= needed) & ~chosen)
    doubtful = doubtful[np.argsort(-own_share[doubtful], kind="stable")]
    affordable = int(np.count_nonzero(weight[doubtful].cumsum() <= DOUBTFUL_WEIGHT * own_weight.sum()))
    admitted = max(affordable, DOUBTFUL_SPECIES)
    chosen[doubtful[:admitted]] = True
    if admitted < len(doubtful):
        needed = np.maximum(needed, np.ceil(own_share[doubtful[admitted - 1]] * weight))

    relative, owner, held = _holdings(kmers_of, owners, chosen)
    held_share = held / own[owner]
    order = np.lexsort((relative, -held, owner))
    place = np.empty(len(order), np.int64)  # among the owner's relatives, the nearest first
    place[order] = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
    is_near = (place < NEAREST) & (held_share >= NEAR_SHARE)
    is_twin = (place < np.minimum(own[owner], MAX_TWINS)) & (held_share >= TWIN_SHARE)
    chosen[relative[is_near | is_twin]] = True

    shared = np.zeros(size)
    np.maximum.at(shared, relative, held / (own[owner] + MAX_TWINS))  # a few k-mers say little of a whole genome
    return Choice(chosen, needed, 1 - shared)


def _owners(kmers_of: dict[int, I32], kmers: int) -> I32:
    """-1 for a k-mer that no species holds."""
    owners = np.full(kmers, -1, np.int32)
    left = dict(kmers_of)
    queue = [(-len(free), species) for species, free in left.items()]
    heapq.heapify(queue)
    while queue:
        stated, species = heapq.heappop(queue)
        free = left[species] = left[species][owners[left[species]] < 0]
        if len(free) == -stated:
            owners[free] = species
        elif len(free):
            heapq.heappush(queue, (-len(free), species))
    return owners


def _holdings(kmers_of: dict[int, I32], owners: I32, chosen: NDArray[np.bool_]) -> I64:
    """Three rows: a species, a chosen one, and how many of the latter's own k-mers the former holds."""
    columns = [np.empty((3, 0), np.int64)]
    for species, kmers in kmers_of.items():
        others, held = np.unique(owners[kmers], return_counts=True)
        columns.append(np.stack([np.full_like(held, species), others, held]))
    table = np.concatenate(columns, axis=1)
    return table[:, chosen[table[1]] & (table[0] != table[1])]
