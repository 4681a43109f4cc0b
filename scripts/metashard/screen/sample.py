"""The screen of one sample: whether it is screened, how densely, and what is queried whatever the screen finds."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from metashard.index.database import OpenDatabase
from metashard.io.entries import Sample
from metashard.io.store import Block, Store
from metashard.reads.split import ERROR_RATE_WITHOUT_QUALITIES, ReadTotals
from metashard.screen.choice import choose_species
from metashard.screen.kernels.kmers import KMER_LENGTH
from metashard.screen.matching import kmer_set, kmers_by_species, sampled_keys
from metashard.screen.selection import Selection
from metashard.settings import Settings
from metashard.threads import ordered_map

# The sample is as sparse as leaves TRACE_KMERS in `min_fragments` fragments that are DIVERGENCE from their reference.
TRACE_KMERS = 7  # none of them occurs once in a thousand times
DIVERGENCE = 0.02
MIN_TESTS, MAX_TESTS = 3, 7  # one k-mer in 8, and in 128
MAX_KMERS = 1 << 27  # of the reads; a deeper sample is sampled more sparsely
# A smaller reference has under 200 sampled k-mers, of which a relative 15 % away keeps under two.
MIN_BASES = 25_000

Pieces = Callable[[int, tuple[str, ...]], Block]  # a batch's named arrays


def screen_stored(
    database: OpenDatabase,
    sample: Sample,
    ledger: Store,
    chunks: Sequence[Store],
    settings: Settings,
    wanted: Iterable[int],
    threads: int,
    path: Path,
) -> None:
    def pieces(batch: int, names: tuple[str, ...]) -> Block:
        return chunks[batch % len(chunks)].read(batch // len(chunks), names)  # as the split dealt them

    totals = ReadTotals(**ledger.notes["totals"])
    screen(database, sample, totals, len(ledger), pieces, settings, wanted, threads).save(path)


def screen(
    database: OpenDatabase,
    sample: Sample,
    totals: ReadTotals,
    batches: int,
    pieces: Pieces,
    settings: Settings,
    wanted: Iterable[int],
    threads: int,
) -> Selection:
    """`wanted` are taxids that are queried in any case, as targets and hosts are."""
    bases = np.array([genome.bases for genome in database.genomes], np.int64)
    largest = np.zeros(len(database.species), np.int64)
    np.maximum.at(largest, database.species_of_genome, bases)
    chosen, needed, per_fragment = largest < MIN_BASES, np.ones(len(largest)), np.ones(len(largest))
    is_screened = (
        bases.sum() > 1e6 * settings.screen_above_mbp
        and not chosen.all()
        and settings.method == "align"  # under `hits` one read makes a row
        and sample.library != "amplicon"  # all its reads have the same few k-mers
    )
    if is_screened and (density := _density(sample, totals, batches, pieces, settings)):
        tests, kmers_per_fragment = density
        keys = ordered_map(lambda at: sampled_keys(pieces(at, ("lengths", "planes")), tests), range(batches), threads)
        kmers, occurrences = kmer_set(keys)
        chance_matches = len(occurrences) * (2 / 4**KMER_LENGTH) * largest
        choice = choose_species(kmers_by_species(database, kmers, tests, threads), occurrences, chance_matches)
        named = (database.taxonomy.find(typed) for typed in (*settings.targets, *settings.host))
        chosen |= choice.chosen | _members(database, {*wanted, *filter(None, named)})
        needed, per_fragment = choice.kmers_needed, kmers_per_fragment * choice.distinct_share
    else:
        chosen[:] = True
    return Selection(chosen, needed, per_fragment, database.shard_bytes(), database.shard_bytes(chosen))


def _density(
    sample: Sample, totals: ReadTotals, batches: int, pieces: Pieces, settings: Settings
) -> tuple[int, float] | None:
    """The number of tests, and the k-mers that a fragment then shares with its reference. None if too few."""
    lengths = (pieces(at, ("lengths",))["lengths"] for at in range(batches))
    kmers = sum(int(np.maximum(batch - KMER_LENGTH + 1, 0).sum()) for batch in lengths)
    error_rate = max(totals.error_rate, ERROR_RATE_WITHOUT_QUALITIES[sample.platform])  # qualities may flatter
    per_fragment = kmers / max(totals.reads, 1) * max(1 - DIVERGENCE - error_rate, 0) ** KMER_LENGTH
    fragments = 1 if sample.platform == "contigs" else settings.min_fragments
    if fragments * per_fragment < TRACE_KMERS << MIN_TESTS:
        return None
    tests = int(math.log2(fragments * per_fragment / TRACE_KMERS))
    tests = min(max(tests, (kmers // MAX_KMERS).bit_length()), MAX_TESTS)
    return tests, per_fragment / 2**tests


def _members(database: OpenDatabase, taxids: set[int]) -> NDArray[np.bool_]:
    """Of these clades, by species. A strain stands for its species."""
    taxonomy = database.taxonomy
    clades = {taxonomy.species_of(taxid) for taxid in taxids if taxid in taxonomy.taxa}
    if not clades:
        return np.zeros(len(database.species), np.bool_)
    return np.array([not clades.isdisjoint(taxonomy.lineage(taxid)) for taxid in database.species])
