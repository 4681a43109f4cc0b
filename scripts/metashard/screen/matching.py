"""Samples the k-mers of a sample's reads, and finds them in the sequence that the shards hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from metashard.bits.compiled import kernel
from metashard.bits.layout import I32, I64
from metashard.index.database import OpenDatabase
from metashard.screen.kernels import kmers as kernels
from metashard.screen.kernels.kmers import KEY_BITS, KmerSet
from metashard.store import Block
from metashard.threads import ordered_map

SCANNED_WORDS = 1 << 17  # at a time

_sample_reads = kernel(kernels.sample_reads)
_fill_directory = kernel(kernels.fill_directory)
_match_sequence = kernel(kernels.match_sequence)


def sampled_keys(pieces: Block, tests: int) -> I64:
    words = len(pieces["planes"]) // 3 - 1
    keys = np.empty(64 * words, np.int64)
    count = _sample_reads(
        len(pieces["lengths"]), pieces["lengths"], pieces["planes"], words, tests, np.empty(words, np.int64), keys
    )
    return keys[:count].copy()


def counted(batches: Iterable[I64]) -> tuple[I64, I64]:
    """The distinct keys in order, and how often each occurs. `np.unique` would hold another copy."""
    keys = np.concatenate([np.empty(0, np.int64), *batches])
    keys.sort()
    starts = np.flatnonzero(_differs_from_last(keys))
    return keys[starts], np.diff(starts, append=len(keys))


def kmers_by_species(database: OpenDatabase, samples: list[I64], tests: int, threads: int) -> Iterator[dict[int, I32]]:
    """For each sample's distinct keys, the indices of those that each species holds."""
    united = samples[0] if len(samples) == 1 else counted(samples)[0]
    held = _scan(database, united, tests, threads)
    if len(samples) == 1:
        yield held
        return
    for keys in samples:
        places = np.full(len(united), -1, np.int32)
        places[np.searchsorted(united, keys)] = np.arange(len(keys))
        own = {species: places[kmers] for species, kmers in held.items()}
        found = {species: kmers[kmers >= 0] for species, kmers in own.items()}
        yield {species: kmers for species, kmers in found.items() if len(kmers)}


def _scan(database: OpenDatabase, keys: I64, tests: int, threads: int) -> dict[int, I32]:
    bits = (len(keys) // 4).bit_length()
    kmers = KmerSet(bits, np.zeros(1 << bits, np.int64), np.append(keys, 1 << KEY_BITS))
    _fill_directory(kmers, len(keys))

    def match(stretch: tuple[I64, I64, I64, I32]) -> list[tuple[int, I32]]:
        sequence, firsts, ends, species = stretch
        found = np.empty(32 * len(sequence), np.int32)
        _match_sequence(sequence, len(firsts), firsts, ends, tests, kmers, found)
        starts = np.concatenate([[0], ends[:-1]])
        return [(int(species[at]), found[starts[at] : ends[at]].copy()) for at in np.flatnonzero(ends > starts)]

    parts = defaultdict(list)
    for matches in ordered_map(match, _stretches(database), threads):
        for species, found in matches:
            parts[species].append(found)
    distinct = {}
    for species in sorted(parts):
        found = np.concatenate(parts.pop(species))
        found.sort()
        distinct[species] = found[_differs_from_last(found)]
    return distinct


def _stretches(database: OpenDatabase) -> Iterator[tuple[I64, I64, I64, I32]]:
    """Sequence with one word to spare, the first and end words that intervals own there, and their species."""
    for shard in range(len(database.manifest.shards)):
        store, intervals = database.shard_file(shard)
        sequence, used = store.array(0, "sequence"), intervals.genomes >= 0
        firsts, ends = intervals.owned_starts[used] >> 6, intervals.owned_ends[used] >> 6
        species = database.species_of_genome[intervals.genomes[used]]
        planes = sequence.read(0, 2)
        for start in range(0, len(sequence) // 2 - 1, SCANNED_WORDS):
            last, planes = planes[-2:], np.empty(min(2 * SCANNED_WORDS + 2, len(sequence) - 2 * start), np.int64)
            planes[:2] = last
            sequence.read_into(planes[2:], 2 * start + 2)
            words = len(planes) // 2 - 1
            here = slice(np.searchsorted(ends, start, "right"), np.searchsorted(firsts, start + words))
            yield planes, np.maximum(firsts[here] - start, 0), np.minimum(ends[here] - start, words), species[here]


def _differs_from_last(ascending: I64 | I32) -> NDArray[np.bool_]:
    return np.concatenate([[True], ascending[1:] != ascending[:-1]])[: len(ascending)]
