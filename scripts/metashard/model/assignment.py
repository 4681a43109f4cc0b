"""The last pass of `method: align`: each read's taxon, and each group's depth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64, FIELD_MASK, GENOME_SHIFT, I64
from metashard.model.candidates import Group, Ownership, divergence
from metashard.model.cross_mapping import odds_of
from metashard.model.kernels.assign import assign, vote
from metashard.model.kernels.bundles import COUNTS, LENGTH_STEP, LENGTHS, ONE, PAIR_WORDS, Depths, Groups, Weights
from metashard.model.library import Library
from metashard.model.merged import PerThread, starts_of
from metashard.model.nodes import Nodes, empty_calls
from metashard.model.reads_table import ReadSink
from metashard.model.targets import is_host
from metashard.model.tracks import Track

MIN_BINS, MAX_BINS = 1 << 10, 1 << 17
MAX_BOOST = 4  # the fragments that one stands for
FOREIGN_PILES = 10  # the reads of a spot so many times deeper than the others are not the species'
_SPOT_SHIFT = 10  # a place >> so much is a spot of 512 bases

_assign = kernel(assign)
_vote = kernel(vote)


@dataclass(frozen=True)
class Coverage:
    """Of one group."""

    own: float  # fragments
    fragments: I64  # in ONE, on callable words, by bin
    bases: I64
    callable_words: F64


@dataclass(frozen=True)
class Assignment:
    coverage: list[Coverage]
    tracks: list[Track]  # of the groups, then of the species that are only drawn
    direct_reads: dict[int, int]
    spans: I64


def taxon_of(species: list[int], library: Library) -> int:
    return library.database.taxonomy.common_ancestor(library.database.species[at] for at in species)


def assign_reads(library: Library, ownership: Ownership, drawn: list[int], sink: ReadSink) -> Assignment:
    """`drawn` are the species that get a depth track although they were not found."""
    hits, database, groups = library.hits, library.database, ownership.groups
    nodes = Nodes(database.taxonomy)
    bundled = _bundle(library, groups, drawn)
    taxa = [nodes.number[taxon_of(group.species, library)] if group.is_member else -1 for group in groups]
    weights = _weights(library, ownership, [*taxa, *[-1] * len(drawn)])
    bins = int(bundled.bin_starts[-1])
    sizes = bins, bins, bins, len(groups), FIELD_MASK // 10 + 1
    sums = PerThread(lambda: Depths(*(np.zeros(size, np.int64) for size in sizes)))

    def call(block: int) -> tuple[Any, Any]:
        fragments, starts = hits.fragments(block)
        calls = empty_calls(fragments.size)
        _assign(fragments, database.species_of_genome, bundled, weights, nodes.tree, sums.mine, calls)
        if starts is not None:
            of_fragments, calls = calls, empty_calls(len(starts) - 1)
            tallies = np.zeros(len(nodes), np.int64)
            _vote(len(calls.nodes), starts, fragments.bases, of_fragments, nodes.tree, tallies, calls)
        return nodes.count(calls), sink.prepare(block, nodes.taxids[calls.nodes], calls)

    reads = np.zeros(len(nodes) + 1, np.int64)
    for counts, rows in hits.each(call):
        reads += counts
        sink.write(rows)
    depths = Depths(*(np.sum(arrays, axis=0) for arrays in zip(*sums.all)))
    coverage, tracks = [], []
    for at, (genome, shift) in enumerate(zip(bundled.measured.tolist(), bundled.bin_shifts.tolist())):
        part = slice(*bundled.bin_starts[at : at + 2])
        tracks.append(Track(genome, 1 << shift, (depths.cover[part] / (ONE << shift)).astype(np.float32)))
        if at < len(groups):
            words = groups[at].candidate.callable_bases.words_by_bin(shift - 6, len(tracks[-1].depth))
            coverage.append(Coverage(int(depths.own[at]) / ONE, depths.fragments[part], depths.bases[part], words))
    return Assignment(coverage, tracks, nodes.by_taxid(reads), depths.spans)


def _bundle(library: Library, groups: list[Group], drawn: list[int]) -> Groups:
    database = library.database
    members = [*(group.species for group in groups), *([species] for species in drawn)]
    measured = library.subsample.measured[[species[0] for species in members]]
    of_genome = np.full(len(database.genomes), -1, np.int32)
    shifts, bins, flags = [], [], []
    for number, species in enumerate(members):
        for one in species:
            of_genome[database.genomes_of_species[one]] = number
        words = database.genomes[measured[number]].words
        size = groups[number].size if number < len(groups) else 0
        shifts.append(word_shift := ((words - 1) // int(np.clip(4 * size, MIN_BINS, MAX_BINS))).bit_length())
        bins.append(((words - 1) >> word_shift) + 1)
        if number < len(groups):  # a fragment may lie in the last bin, past the genome's end
            flags.append(np.append(groups[number].candidate.callable_bases.flags, np.zeros(1 << word_shift, np.uint8)))
    starts = starts_of([*map(len, flags), *[0] * len(drawn)])
    flags.append(np.zeros(1, np.uint8))
    return Groups(
        len(groups), of_genome, measured, np.array(shifts, np.int32) + 6, starts_of(bins), starts, np.concatenate(flags)
    )


def _weights(library: Library, ownership: Ownership, nodes: list[int]) -> Weights:
    groups, own = ownership.groups, np.zeros((len(ownership.groups), COUNTS))
    for at, group in enumerate(groups):
        chances = group.distances.own(group.relative is not None)
        own[at] = chances[np.minimum(np.arange(COUNTS), len(chances) - 1)]
    pairs = [pair for group in groups for pair in group.pairs]
    tables = [pair.fit.candidate for pair in pairs]
    rows = [
        (pair.earlier, *pair.lengths, round(ONE * pair.shrink), len(table) - 1, start)
        for pair, table, start in zip(pairs, tables, starts_of([table.size for table in tables]))
    ]
    excluded = _excluded_places(library, ownership)
    return Weights(
        np.array([max(group.size, 1) for group in groups], np.float64),
        np.array([odds_of(divergence(group.distances), library.errors.deducted) for group in groups], np.float64),
        own,
        starts_of([len(group.pairs) for group in groups]),
        np.array(rows, np.int64).reshape(-1, PAIR_WORDS),
        np.concatenate([np.zeros(0), *map(np.ravel, tables)]),
        np.minimum([1 / library.matching(LENGTH_STEP * at) for at in range(LENGTHS)], MAX_BOOST),
        len(excluded),
        excluded,
        np.array(nodes, np.int32),
    )


def _excluded_places(library: Library, ownership: Ownership) -> I64:
    """Plasmids, and piles: a conserved gene of another species, or contamination of the assembly."""
    database, starts, ends = library.database, [], []
    for number, group in enumerate(ownership.groups):
        if not group.is_member or is_host(taxon_of(group.species, library), database.taxonomy, library.settings):
            continue
        genomes = np.array([genome for species in group.species for genome in database.genomes_of_species[species]])
        kinds = np.array([database.kinds[genome] for genome in genomes])
        starts.append(genomes[kinds == "plasmid"] << GENOME_SHIFT)
        ends.append(genomes[kinds == "plasmid"] + 1 << GENOME_SHIFT)
        if library.settings.min_breadth:
            spots = _piled_spots(group, number, ownership)
            spots = spots[
                np.isin(spots >> GENOME_SHIFT - _SPOT_SHIFT, genomes[kinds == library.kind(group.species[0])])
            ]
            starts.append(spots << _SPOT_SHIFT)
            ends.append(spots + 1 << _SPOT_SHIFT)
    return np.sort(np.concatenate([np.zeros(1, np.int64), *starts, *ends]))


def _piled_spots(group: Group, number: int, ownership: Ownership) -> I64:
    candidate = group.candidate
    subsample = candidate.library.subsample
    owned = (ownership.group[candidate.fragments] == number) & subsample.is_first_copy[candidate.fragments]
    places = subsample.places[candidate.matches] >> _SPOT_SHIFT
    spots, counts = np.unique(places[owned], return_counts=True)
    typical = np.median(counts) if len(counts) else 0
    sparse = places[candidate.piles(owned, FOREIGN_PILES) & owned] if candidate.is_piled.any() else spots[:0]
    return np.union1d(spots[counts > FOREIGN_PILES * typical + 2], sparse)
