"""The screen: whether a sample is screened, how densely, and what is queried whatever the screen finds."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import I64
from metashard.entries import Sample
from metashard.index.database import OpenDatabase
from metashard.reads.split import ERROR_RATE_WITHOUT_QUALITIES, ReadTotals
from metashard.screen.choice import choose_species
from metashard.screen.kernels.kmers import KMER_LENGTH
from metashard.screen.matching import counted, kmers_by_species, sampled_keys
from metashard.screen.selection import Screening, Selection
from metashard.store import Block
from metashard.threads import ordered_map

# The sample is as sparse as leaves TRACE_KMERS in `min_fragments` fragments that are DIVERGENCE from their reference.
TRACE_KMERS = 7  # none of them occurs once in a thousand times
DIVERGENCE = 0.02
MIN_TESTS, MAX_TESTS = 3, 7  # one k-mer in 8, and in 128
MAX_KMERS = 1 << 27  # of the reads; a deeper sample is sampled more sparsely
# A smaller reference has under 200 sampled k-mers, of which a relative 15 % away keeps under two.
MIN_BASES = 25_000


class ScreenedReads(NamedTuple):
    sample: Sample
    totals: ReadTotals
    batches: int
    pieces: Callable[[int, tuple[str, ...]], Block]  # a batch's named arrays


class _Sampled(NamedTuple):
    tests: int
    kmers_per_fragment: float  # that it shares with its reference
    keys: I64  # ascending
    occurrences: I64


def is_screened(database: OpenDatabase, settings: Screening | None) -> bool:
    bases = [genome.bases for genome in database.genomes]
    return settings is not None and sum(bases) > 1e6 * settings.above_mbp and max(bases) >= MIN_BASES


def everything(database: OpenDatabase) -> Selection:
    sizes, ones = database.shard_bytes(), np.ones(len(database.species))
    return Selection(ones == 1, ones, ones, sizes, sizes)


def screen(
    database: OpenDatabase, samples: Sequence[ScreenedReads], settings: Screening | None, threads: int
) -> list[Selection]:
    """The samples share one scan of the database. Each gets what it would get alone."""
    selections = [everything(database)] * len(samples)
    if not settings or not is_screened(database, settings):
        return selections
    largest = np.zeros(len(database.species), np.int64)
    np.maximum.at(largest, database.species_of_genome, [genome.bases for genome in database.genomes])
    is_small, sizes = largest < MIN_BASES, database.shard_bytes()
    of_samples = (_sampled(reads, settings, threads) for reads in samples)
    sampled = {at: kmers for at, kmers in enumerate(of_samples) if kmers}
    if not sampled:
        return selections
    is_named = _members(database, settings.always)
    tests = min(kmers.tests for kmers in sampled.values())
    matches = kmers_by_species(database, [kmers.keys for kmers in sampled.values()], tests, threads)
    for (at, kmers), kmers_of in zip(sampled.items(), matches):
        choice = choose_species(kmers_of, kmers.occurrences, len(kmers.keys) * (2 / 4**KMER_LENGTH) * largest)
        chosen = choice.chosen | is_small | is_named
        per_fragment = kmers.kmers_per_fragment * choice.distinct_share
        selections[at] = Selection(chosen, choice.kmers_needed, per_fragment, sizes, database.shard_bytes(chosen))
    return selections


def _sampled(reads: ScreenedReads, settings: Screening, threads: int) -> _Sampled | None:
    """None if a trace would have too few k-mers: those of amplicons are all the same, and short reads have few."""
    sample, totals, batches, pieces = reads
    if not totals.reads:  # a blank
        return _Sampled(MAX_TESTS, TRACE_KMERS / settings.min_fragments, *counted([]))
    lengths = (pieces(at, ("lengths",))["lengths"] for at in range(batches))
    kmers = sum(int(np.maximum(batch - KMER_LENGTH + 1, 0).sum()) for batch in lengths)
    error_rate = max(totals.error_rate, ERROR_RATE_WITHOUT_QUALITIES[sample.platform])  # qualities may flatter
    per_fragment = kmers / totals.reads * max(1 - DIVERGENCE - error_rate, 0) ** KMER_LENGTH
    fragments = 1 if sample.platform == "contigs" else settings.min_fragments
    if sample.library == "amplicon" or fragments * per_fragment < TRACE_KMERS << MIN_TESTS:
        return None
    tests = int(math.log2(fragments * per_fragment / TRACE_KMERS))
    tests = min(max(tests, (kmers // MAX_KMERS).bit_length()), MAX_TESTS)
    keys = ordered_map(lambda at: sampled_keys(pieces(at, ("lengths", "planes")), tests), range(batches), threads)
    return _Sampled(tests, per_fragment / 2**tests, *counted(keys))


def _members(database: OpenDatabase, taxa: list[str]) -> NDArray[np.bool_]:
    """Of these clades, by species. A strain stands for its species."""
    taxonomy = database.taxonomy
    clades = {taxonomy.species_of(taxid) for taxid in map(taxonomy.find, taxa) if taxid}
    if not clades:
        return np.zeros(len(database.species), np.bool_)
    return np.array([not clades.isdisjoint(taxonomy.lineage(taxid)) for taxid in database.species])
