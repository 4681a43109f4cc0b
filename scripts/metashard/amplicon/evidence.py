"""The evidence for each taxon in an amplicon sample, from which `model.rows` completes the profile."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from metashard.amplicon import reasons
from metashard.amplicon.bounds import MarkerBounds, bounds_of_species, unplaced_reads
from metashard.amplicon.groups import Group, gather
from metashard.amplicon.identity import at_least
from metashard.amplicon.reactions import Reaction
from metashard.amplicon.shares import share_out
from metashard.amplicon.variants import Variant
from metashard.index.database import OpenDatabase
from metashard.model.result import Finding, Marker, MarkerFinding, Profile
from metashard.model.rows import Kind, complete, new_row
from metashard.model.targets import is_shared
from metashard.settings import Settings


def fill_in(
    profile: Profile,
    variants: list[Variant],
    loose: dict[Variant, float],
    reactions: list[Reaction],
    database: OpenDatabase,
    settings: Settings,
) -> None:
    """Also sets the variants' fates. `loose` is that of the Gathering."""
    groups = gather(variants, reactions, database.taxonomy, settings)
    members = [group for group in groups if group.role == "member"]
    found = {taxid for group in members for taxid in group.species}
    taken = found | {group.taxid for group in members}
    groups = [group for group in groups if group.role != "chimera" or taken.isdisjoint([group.taxid, *group.species])]
    rows = _rows(groups, variants, found, database, settings)
    direct: Counter[int] = Counter()
    for group, row in rows.items():
        _settle(group, row)
        if group.role in ("member", "host"):
            direct[group.taxid] += group.reads
    profile.direct_reads = dict(direct)

    known = (one for one in variants if one.fate in ("assigned", "ambiguous", "too_few") and not one.is_lonely)
    seen = {species for one in known if one.call and one.call.is_member for species in one.best_species}
    for variant in variants:
        variant.hidden = {database.species[at]: reads for at, reads in variant.hidden_reads(seen).items()}
    sources = {group: row for group, row in rows.items() if group.role in ("member", "relative")}
    shared = [group for group in sources if is_shared(group.taxid, database.taxonomy, settings)]
    share_out(profile, sources, shared, reactions)

    markers = [MarkerBounds(reaction, shared, settings.min_fragments) for reaction in reactions]
    profile.own_reads = dict(sorted(sum((marker.own_reads for marker in markers), Counter[int]()).items()))
    unplaced = unplaced_reads(loose, seen, reactions, database)
    bounds, default, profile.untested = bounds_of_species(markers, unplaced, found, database)
    complete(profile, list(rows.values()), bounds, default, database, settings)
    for row in profile.findings:
        if row.genome_share is not None:
            row.detection_limit = profile.limits_of(row.members)[1]
        elif row.status == "not_detected":
            untested = sorted(set(row.members).intersection(profile.untested))
            row.reason = reasons.for_untested(untested, reactions, database) if untested else row.reason
    profile.markers = list(_markers(reactions, sources))


def _rows(
    groups: list[Group], variants: list[Variant], found: set[int], database: OpenDatabase, settings: Settings
) -> dict[Group, Finding]:
    rows, copies = {}, defaultdict(list)
    for variant in (variant for variant in variants if variant.fate == "by_product"):
        copies[variant.origin].append(variant)
    for group in groups:
        row = rows[group] = _measured_row(group, _kind(group), database)
        if group.role == "member":
            row.could_be_relative |= group.may_hold_a_relative
            own_copies = [copy for variant in group.variants for copy in copies[variant]]
            row.reason = reasons.for_member(group, row, own_copies, database)
            if settings.method == "hits" and settings.abundance_rank != "species":
                row.name = database.taxonomy[group.taxid].name
        elif group.role == "relative":
            calls = [variant.call for variant in group.variants if variant.call]
            clades = {at_least(database.taxonomy, one, call.lowest_rank) for call in calls for one in call.members}
            row.could_be_in = sorted(clades)
            row.reason = reasons.for_relative(group, found, database.taxonomy)
        elif group.role == "chimera":
            row.reason = reasons.for_chimera(group)
    return rows


def _kind(group: Group) -> Kind:
    if group.role == "relative":
        return "relative"
    if group.role == "chimera":
        return "rejected"
    return "member" if group.is_sure else "border"


def _measured_row(group: Group, kind: Kind, database: OpenDatabase) -> Finding:
    row = new_row(database.taxonomy, kind, group.species, group.reads, group.taxid)
    if group.role != "chimera":
        row.markers = [group.marker]
    matched = [(variant.matches[0], variant.reads) for variant in group.variants if variant.matches]
    if matched:
        by_assembly: Counter[str] = Counter()
        for match, reads in matched:
            by_assembly[database.genomes[match.genome].label] += reads
        row.identity = math.fsum(match.identity * reads for match, reads in matched) / by_assembly.total()
        row.assembly = row.nearest_assembly = by_assembly.most_common(1)[0][0]
        row.assembly_reads = dict(by_assembly)
    return row


def _settle(group: Group, row: Finding) -> None:
    """Its variants take the fate and the taxon of its row."""
    for variant in (variant for variant in group.variants if variant.call and group.role != "chimera"):
        variant.row_taxid = group.taxid
        if group.role != "host":
            variant.fate = "assigned" if row.status == "present" else row.status


def _markers(reactions: list[Reaction], sources: dict[Group, Finding]) -> Iterator[Marker]:
    any_worked = any(reaction.worked for reaction in reactions)
    for reaction in reactions:
        name, usable = reaction.name, reaction.usable_reads
        findings = [
            MarkerFinding(row.taxid, row.name, row.status, group.by_marker[name], group.by_marker[name] / usable)
            for group, row in sources.items()
            if group.by_marker[name]
        ]
        findings.sort(key=lambda row: -row.reads)
        is_stray = any_worked and not reaction.worked and not reaction.is_stated
        if findings or reaction.is_stated or (reaction.variants and not is_stray):
            primers = reaction.pair.sequences if reaction.pair else []
            yield Marker(name, primers, reaction.reads, reaction.worked, findings, is_stray)
