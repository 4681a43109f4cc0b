"""A row's name, evidence and reason under `method: align`. Its shares are added by `findings`."""

import math
from collections import defaultdict

import numpy as np

from metashard.bits.layout import F64, GENOME_SHIFT
from metashard.index.database import OpenDatabase
from metashard.model import reasons
from metashard.model.counting import sum_by
from metashard.model.expected import member_counts
from metashard.model.groups import Group
from metashard.model.library import Library
from metashard.model.limits import Limit
from metashard.model.naming import Call, Named
from metashard.model.result import Finding, group_name
from metashard.model.rows import Kind, new_row
from metashard.model.targets import species_below


def member_row(group: Group, reads: int) -> Finding:
    first, matches, library = group.first, group.first.matches, group.first.matches.library
    row = _source_row(group, "member" if first.call is Call.MEMBER else "border", reads, first.distance)
    row.could_be_relative = bool(first.could_be_either)
    if matches.clade.grouping and len(row.members) > 1:
        row.name = _strain_group_name(row.members, library.database)
    if first.is_partial:
        row.reason = reasons.for_partial(row.fragments or 0, first.distance, first.breadth)
    else:
        piled = matches.total(matches.is_piled & (first.chances >= 0.5))
        row.reason = reasons.for_member(row.fragments or 0, first.distance, piled, library.names(group.nearest))
        if row.could_be_relative:
            row.reason += reasons.FAR_MEMBER
    row.depth, row.assembly_reads = group.amount.depth.value, _reads_by_assembly(first, reads)
    row.nearest_assembly = next(iter(row.assembly_reads))
    return row


def relative_row(group: Group) -> Finding:
    first, library = group.first, group.first.matches.library
    reads = math.fsum(source.fragments for source in group.sources) if library.subsample.are_long else group.size
    row = _source_row(group, "relative", reads, first.matches.clade.diversity)
    row.could_be = [library.database.species[at] for at in sorted(group.could_be)]
    limit = library.max_divergence(first.species)
    row.reason = reasons.for_relative(library.names(first.nearest), first.distance, limit, first.could_be_either)
    return row


def unfound_row(library: Library, species: int, limit: Limit, is_inseparable: bool) -> Finding:
    """Of a species without a source that has a share."""
    kind: Kind = "not_excluded" if is_inseparable else "rejected"
    row = new_row(library.database.taxonomy, kind, [library.database.species[species]], round(limit.reads))
    _show_differences(row, library, species, limit.leading, library.clade(species).diversity)
    if limit.leading.any():
        median = np.searchsorted(limit.leading.cumsum(), limit.leading.sum() / 2).item() / library.hits.scale
        row.identity = 1 - max(median - library.errors.deducted, 0)
    if limit.unnamed:
        row.breadth = limit.unnamed.breadth.ratio
    return row


def _source_row(group: Group, kind: Kind, reads: float, shown_distance: float) -> Finding:
    first, matches, database = group.first, group.first.matches, group.first.matches.library.database
    row = new_row(database.taxonomy, kind, [database.species[at] for at in group.nearest], round(reads), group.taxid)
    counts = sum_by(matches.mismatches, matches.weights * first.chances * ~matches.is_imputed)
    _show_differences(row, matches.library, first.species, counts, shown_distance)
    row.identity, row.breadth = 1 - first.distance, first.breadth.ratio
    row.fragments = min(round(math.fsum(source.fragments for source in group.sources)), row.reads)
    return row


def _show_differences(row: Finding, library: Library, anchor: int, counts: F64, distance: float) -> None:
    """`counts` are its fragments by their mismatches. They are shown beside those of a member at `distance`."""
    scale = library.hits.scale
    expected = counts.sum() * member_counts(distance * scale, library.errors.deducted * scale)
    size = 1 + int(max(np.flatnonzero(values >= 0.5).max(initial=0) for values in (counts, 10 * expected)))
    row.genome = int(library.subsample.measured[anchor])
    row.assembly = library.database.genomes[row.genome].label
    row.differences = np.pad(counts, (0, size))[:size].round().astype(int).tolist()
    row.differences_if_present = expected[:size].round(2).tolist()


def _strain_group_name(taxids: list[int], database: OpenDatabase) -> str:
    """Such as "Escherichia coli or Shigella". Among several genera, a whole one stands for its species."""
    by_genus = defaultdict(list)
    for taxid in sorted(taxids):
        by_genus[database.taxonomy[taxid].parent].append(taxid)
    named = []
    for genus, own in by_genus.items():
        is_whole = 1 < len(own) == len(species_below(genus, database))
        named += [genus] if is_whole and len(by_genus) > 1 else own
    return group_name([database.taxonomy[taxid].name for taxid in named])


def _reads_by_assembly(source: Named, reads: int) -> dict[str, int]:
    """In proportion to the fragments that each fits best, the nearest first."""
    matches, library = source.matches, source.matches.library
    database, subsample = library.database, library.subsample
    genomes = subsample.places[matches.numbers] >> GENOME_SHIFT
    votes = matches.weights * source.chances * np.where(subsample.is_tied[matches.numbers], 1e-6, 1)
    by_label = defaultdict(float, {database.genomes[subsample.measured[source.species]].label: 1e-9})
    for genome in database.genomes_of_species[source.species]:
        if database.kinds[genome] == library.kind(source.species):
            by_label[database.genomes[genome].label] += float(votes[genomes == genome].sum())
    labels, weights = zip(*sorted(by_label.items(), key=lambda pair: -pair[1]))
    parts = np.diff(np.rint(reads * np.cumsum(weights) / sum(weights)), prepend=0).astype(int).tolist()
    return {label: part for label, part in zip(labels, parts) if part or label == labels[0]}
