"""`method: hits`: MetaCache's published rule, and shares as reads over assembly size."""

import math
from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any

import numpy as np

from metashard.bits.compiled import kernel
from metashard.bits.layout import Candidates
from metashard.index.database import OpenDatabase
from metashard.model.counting import most_behind
from metashard.model.kernels import hit_rule
from metashard.model.merged import MergedHits
from metashard.model.nodes import Nodes, empty_calls
from metashard.model.reads_table import ReadSink
from metashard.model.result import Finding, Profile
from metashard.model.rows import Bound, complete
from metashard.model.targets import is_shared, target_species
from metashard.settings import Settings
from metashard.taxonomy.tree import ROOT, Taxonomy

RANKS = ("species", "genus", "family", "order", "class", "phylum")

_classify = kernel(hit_rule.classify)


def profile_by_hits(
    profile: Profile, hits: MergedHits, database: OpenDatabase, settings: Settings, sink: ReadSink
) -> None:
    """Fill in `profile`."""
    taxonomy, nodes = database.taxonomy, Nodes(database.taxonomy)
    lowest = [_at_or_above(taxonomy, taxid, settings.lowest_rank) for taxid in database.species]
    node_of_genome = np.array([nodes.number[taxid] for taxid in lowest], np.int32)[database.species_of_genome]
    rule = settings.max_candidates, settings.min_hits, round(settings.hit_diff * 1_000_000)

    def call(block: int) -> tuple[Any, Any]:
        starts = hits.reads(block, ("piece_starts",))["piece_starts"]
        calls, spare = empty_calls(len(starts) - 1), np.zeros((2, len(nodes)), np.int64)
        _classify(
            len(starts) - 1, starts, Candidates(**hits.table(block)), node_of_genome, nodes.tree, *rule, *spare, calls
        )
        return nodes.count(calls), sink.prepare(block, nodes.taxids[calls.nodes], calls)

    reads = np.zeros(len(nodes) + 1, np.int64)
    for counts, rows in hits.each(call):
        reads += counts
        sink.write(rows)
    profile.direct_reads = nodes.by_taxid(reads)
    _fill_in(profile, database, settings)


def _at_or_above(taxonomy: Taxonomy, species: int, rank: str) -> int:
    """A lineage that skips the rank takes its highest taxon below it."""
    ranked = (taxonomy.at_rank(species, lower) for lower in RANKS[RANKS.index(rank) :: -1])
    return next(filter(None, ranked), species)


def hand_down(direct_reads: dict[int, int], taxonomy: Taxonomy, leaves: set[int]) -> dict[int, int]:
    """Move reads to the `leaves`, in proportion to the reads at and below each child. A dead end keeps its own."""
    own: Counter[int] = Counter()
    for taxid, reads in direct_reads.items():
        own[next((above for above in taxonomy.lineage(taxid) if above in leaves), taxid)] += reads
    below: Counter[int] = Counter()
    children = defaultdict(set)
    for taxid, reads in own.items():
        lineage = taxonomy.lineage(taxid)
        below.update(dict.fromkeys(lineage, reads))
        for parent, child in pairwise(lineage):
            children[parent].add(child)
    estimates, pending = {}, [(ROOT, 0)] if own else []
    while pending:
        taxid, inherited = pending.pop()
        reads, heirs = own[taxid] + inherited, sorted(children[taxid])
        if not heirs:
            estimates[taxid] = reads
        total, passed = sum(below[heir] for heir in heirs), 0
        for heir in heirs:
            pending.append((heir, reads * (passed + below[heir]) // total - reads * passed // total))
            passed += below[heir]
    return estimates


def _fill_in(profile: Profile, database: OpenDatabase, settings: Settings) -> None:
    taxonomy = database.taxonomy
    leaves = {_at_or_above(taxonomy, taxid, settings.abundance_rank) for taxid in database.species}
    estimates = hand_down(profile.direct_reads, taxonomy, leaves)
    members = defaultdict(list)
    for species, taxid in enumerate(database.species):
        for above in estimates.keys() & taxonomy.lineage(taxid):
            members[above].append(species)
    sizes = [database.genomes[genome].bases for genome in database.main_genomes]
    copies = {
        taxid: reads * len(members[taxid]) / sum(sizes[species] for species in members[taxid])
        for taxid, reads in estimates.items()
        if is_shared(taxid, taxonomy, settings)
    }
    total, rows = math.fsum(copies.values()), []
    for taxid, reads in estimates.items():
        name, rank, species_taxids = (
            taxonomy[taxid].name,
            taxonomy[taxid].rank,
            [database.species[at] for at in members[taxid]],
        )
        status = "present" if species_taxids == [taxid] else "ambiguous"
        reason = f"{reads:,} read{'s' * (reads != 1)} by the hit rule" + (
            "." if status == "present" else f", for this {rank} as a whole."
        )
        share = copies[taxid] / total if taxid in copies else None
        rows.append(
            Finding(
                taxid, name, rank, status, reads, reads / profile.reads, share, reason=reason, members=species_taxids
            )
        )
    counted = sum(estimates[taxid] for taxid in copies)
    limit = min(3 / counted, 1.0) if counted else None  # one read, in 95 % of samples
    profile.own_reads = {taxid: row.reads for row in rows for taxid in row.members if row.reads}
    bounds = {}
    for at in sorted(target_species(database, settings)):
        most = float(most_behind(0)) / sizes[at]
        bounds[database.species[at]] = Bound(most / (most + total), None, limit)
    complete(profile, rows, bounds, Bound(None, None, limit), database, settings)
