"""The last pass of `method: align`: each read's taxon, and each group's depth."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import F64, FIELD_MASK, Sketch
from metashard.index.database import OpenDatabase
from metashard.model.groups import Group, Ties
from metashard.model.kernels import assign
from metashard.model.kernels.bundles import CLASSES, ONE, Depths, Groups, Model
from metashard.model.merged import MergedHits, PerThread
from metashard.model.nodes import Nodes, empty_calls
from metashard.model.presence import Library, Outcome, Verdict
from metashard.model.reads_table import ReadSink

EM_ROUNDS = 30
INDEPENDENT_FEATURES = 0.6  # features overlap, and windows are offset; from simulated reads of 60 to 300 bases
MAX_BOOST = 3
STRANGER_PRIOR = 0.01  # of its units: a stranger takes the reads that prefer it, and few of the ties

_assign = kernel(assign.assign)
_vote = kernel(assign.vote)


@dataclass(frozen=True)
class Assignment:
    depths: Depths
    direct_reads: dict[int, int]


def taxon_of(group: Group, database: OpenDatabase) -> int:
    return database.taxonomy.common_ancestor(database.species[species] for species in group.species)


def assign_reads(
    hits: MergedHits,
    database: OpenDatabase,
    ties: Ties,
    groups: list[Group],
    bundled: Groups,
    verdicts: list[Verdict],
    library: Library,
    sink: ReadSink,
) -> Assignment:
    nodes = Nodes(database.taxonomy)
    found = [verdict.outcome is Outcome.FOUND for verdict in verdicts]
    model = Model(
        np.array([round(256 * prior) for prior in _priors(ties, groups, verdicts)], np.int64),
        np.array(
            [round(ONE * min(max(verdict.peak.mean / library.scale, 0.002), 0.3)) for verdict in verdicts], np.int64
        ),
        np.array([np.rint(ONE * verdict.weights) for verdict in verdicts], np.int32),
        np.rint(ONE * _boosts(hits, database.sketch)).astype(np.int32),
        np.array([nodes.number[taxon_of(group, database)] if ok else -1 for group, ok in zip(groups, found)], np.int32),
    )
    bins = int(bundled.bin_starts[-1])
    sizes = bins, bins, bins, len(groups), FIELD_MASK // 10 + 1
    sums = PerThread(lambda: Depths(*(np.zeros(size, np.int64) for size in sizes)))

    def call(block: int) -> tuple[Any, Any]:
        units, unit_starts = hits.units(block)
        calls = empty_calls(units.size)
        _assign(units, database.species_of_genome, bundled, model, nodes.tree, sums.mine, calls)
        if unit_starts is not None:
            of_units, calls = calls, empty_calls(len(unit_starts) - 1)
            tallies = np.zeros(len(nodes), np.int64)
            _vote(len(calls.nodes), unit_starts, units.bases, of_units, nodes.tree, tallies, calls)
        return nodes.count(calls), sink.prepare(block, nodes.taxids[calls.nodes], calls)

    reads = np.zeros(len(nodes) + 1, np.int64)
    for counts, rows in hits.each(call):
        reads += counts
        sink.write(rows)
    return Assignment(Depths(*(np.sum(arrays, axis=0) for arrays in zip(*sums.all))), nodes.by_taxid(reads))


def _boosts(hits: MergedHits, sketch: Sketch) -> F64:
    """One over the chance that a read with so many differences keeps a feature of its place."""
    totals, k = hits.totals, sketch.kmer_length
    if totals.pieces > totals.reads or not totals.reads:  # a long read's pieces count whether they match or not
        return np.ones(CLASSES)
    kmers = (totals.compared_bases - (totals.reads + totals.pairs - totals.merged_pairs) * (k - 1)) / totals.reads
    tries = max(INDEPENDENT_FEATURES * kmers * sketch.sketch_size / (sketch.window_length - k + 1), 1)
    intact = [max(1 - differences / hits.scale, 0) ** k for differences in range(CLASSES)]
    return np.array([1 / max(1 - (1 - chance) ** tries, 1 / MAX_BOOST) for chance in intact])


def _priors(ties: Ties, groups: list[Group], verdicts: list[Verdict]) -> list[float]:
    """Each group's units once the ties among those that were found are shared out, by expectation maximisation."""
    found = {
        species: at
        for at, group in enumerate(groups)
        if verdicts[at].outcome is Outcome.FOUND
        for species in group.species
    }
    contested: Counter[tuple[int, ...]] = Counter()
    for members, units in ties.sets.items():
        if len(rivals := {found[species] for species in members if species in found}) > 1:
            contested[tuple(sorted(rivals))] += units
    sure = [verdict.own_units for verdict in verdicts]
    for rivals_, units in sorted(contested.items()):
        sure[rivals_[0]] = max(sure[rivals_[0]] - units, 1)  # the earliest group has counted them
    priors = sure
    if contested:
        sets, counts = zip(*sorted(contested.items()))
        members_, owners = np.concatenate(sets), np.repeat(np.arange(len(sets)), list(map(len, sets)))
        for _ in range(EM_ROUNDS):
            weights = np.array(priors)[members_]
            taken = weights * (np.array(counts) / np.bincount(owners, weights))[owners]
            priors = (sure + np.bincount(members_, taken, len(sure))).tolist()
    factors = {Outcome.FOUND: 1, Outcome.DISTANT: STRANGER_PRIOR}
    return [prior * factors.get(verdict.outcome, 0) for prior, verdict in zip(priors, verdicts)]
