"""The last pass of `method: align`: each read's taxon, and the depth along the genomes that have a row."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import FIELD_MASK, I64
from metashard.model.depth import word_shift
from metashard.model.kernels.assign import assign, vote
from metashard.model.kernels.bundles import COUNTS, LEADS, MARGINS, ONE, Labels, Tallies, Tracks
from metashard.model.library import Library
from metashard.model.merged import PerThread, starts_of
from metashard.model.naming import Named
from metashard.model.nodes import Nodes, empty_calls
from metashard.model.reads_table import ReadSink
from metashard.model.subsample import IMPUTED
from metashard.model.tracks import Track

_assign = kernel(assign)
_vote = kernel(vote)


@dataclass(frozen=True)
class Assignment:
    tracks: list[Track]
    direct_reads: dict[int, int]
    spans: I64


def assign_reads(library: Library, members: list[Named], drawn: list[int], excluded: I64, sink: ReadSink) -> Assignment:
    """`drawn` are the species that get a depth track."""
    hits, database, nodes = library.hits, library.database, Nodes(library.database.taxonomy)
    labels, tracks = _labels(library, members, nodes, excluded), _tracks(library, drawn)
    sums = PerThread(
        lambda: Tallies(*(np.zeros(size, np.int64) for size in (tracks.bin_starts[-1], FIELD_MASK // 10 + 1)))
    )

    def call(block: int) -> tuple[Any, Any]:
        fragments, starts = hits.fragments(block)
        calls = empty_calls(fragments.size)
        _assign(fragments, database.species_of_genome, labels, tracks, nodes.tree, sums.mine, calls)
        if starts is not None:
            of_fragments, calls = calls, empty_calls(len(starts) - 1)
            tallies = np.zeros(len(nodes), np.int64)
            _vote(len(calls.nodes), starts, fragments.bases, of_fragments, nodes.tree, tallies, calls)
        return nodes.count(calls), sink.prepare(block, nodes.taxids[calls.nodes], calls)

    reads = np.zeros(len(nodes) + 1, np.int64)
    for counts, rows in hits.each(call):
        reads += counts
        sink.write(rows)
    tallies = Tallies(*(np.sum(arrays, axis=0) for arrays in zip(*sums.all)))
    depths = [
        Track(genome, 1 << shift, (cover / (ONE << shift)).astype(np.float32))
        for genome, shift, cover in zip(
            tracks.measured.tolist(), tracks.bin_shifts.tolist(), np.split(tallies.cover, tracks.bin_starts[1:])
        )
    ]
    return Assignment(depths, nodes.by_taxid(reads), tallies.spans)


def _labels(library: Library, members: list[Named], nodes: Nodes, excluded: I64) -> Labels:
    """Every read gets the mean chances of the subsample's fragments that are like it."""
    subsample = library.subsample
    nearest: dict[int, list[int]] = defaultdict(list)
    chances, of_species = np.zeros(len(subsample.species)), np.full(len(library.database.species), -1, np.int32)
    for source in members:
        nearest[source.species] += source.nearest
        chances[source.matches.numbers] += source.chances
    is_imputed = subsample.anchors == IMPUTED  # the reads have no such match
    subsample, chances = subsample.without(is_imputed), chances[~is_imputed]
    of_species[list(nearest)] = np.arange(len(nearest))
    numbers = np.flatnonzero(of_species[subsample.species] >= 0)
    starts = np.flatnonzero(np.diff(subsample.fragment_of[numbers], prepend=-1))
    firsts, seconds = numbers[starts], np.append(numbers, 0)[starts + 1]
    least = subsample.mismatches[firsts].astype(np.int64)
    leads = np.where(
        np.diff(starts, append=len(numbers)) > 1,
        np.minimum(subsample.mismatches[seconds] - least, LEADS - 2),
        LEADS - 1,
    )
    # Only this tells a member's reads from those of a large relative, which is nearest to a species without a member.
    fragments = subsample.fragment_of[firsts]
    following = subsample.mismatches.take(firsts + 1, mode="clip")
    margins = np.where(subsample.match_counts[fragments] > 1, (following - least).clip(max=MARGINS - 1), MARGINS - 1)
    margins *= firsts == subsample.match_starts[fragments]
    cells = ((of_species[subsample.species[firsts]] * COUNTS + least) * LEADS + leads) * MARGINS + margins
    weights, of_any = subsample.weights[fragments], np.add.reduceat(chances[numbers], starts)
    total, *parts = (
        np.bincount(cells, weights * values, len(nearest) * COUNTS * LEADS * MARGINS)
        for values in (1, chances[firsts], of_any - chances[firsts])
    )
    table = np.rint(ONE * np.stack(parts, axis=1) / total.clip(1)[:, None]).astype(np.int64)
    taxa = np.array([nodes.number[library.taxon_of(species)] for species in nearest.values()], np.int32)
    return Labels(of_species, taxa, table, len(excluded), excluded)


def _tracks(library: Library, drawn: list[int]) -> Tracks:
    database, subsample = library.database, library.subsample
    measured = subsample.measured[drawn]
    of_species = np.full(len(database.species), -1, np.int32)
    of_species[drawn] = np.arange(len(drawn))
    words = [database.genomes[genome].words for genome in measured]
    sizes = np.bincount(subsample.species[subsample.match_starts[:-1]], subsample.weights, len(of_species))[drawn]
    shifts = list(map(word_shift, words, sizes))
    bins = [(count - 1 >> shift) + 1 for count, shift in zip(words, shifts)]
    return Tracks(of_species, measured, np.array(shifts, np.int32) + 6, starts_of(bins))
