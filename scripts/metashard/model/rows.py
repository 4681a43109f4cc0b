"""From the evidence for each taxon to a profile's rows, bounds, targets and host. Every method ends here."""

from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple

from metashard.index.database import OpenDatabase
from metashard.model.farmed import farmed, naming_taxon
from metashard.model.result import COUNTED, Finding, Profile, group_name, in_table_order
from metashard.model.targets import is_host, is_shared, shared_clade, species_below, target_taxa
from metashard.settings import Settings
from metashard.taxonomy.tree import Taxonomy

Kind = Literal["member", "border", "relative", "not_excluded", "rejected"]  # border: a member or a close relative


class Bound(NamedTuple):
    """The most that a species without a source may have. None: nothing could have shown it."""

    genome_share: float | None
    dna_share: float | None  # without the rows that could be the species, which `Profile.dna_bound` adds
    detection_limit: float | None


def new_row(taxonomy: Taxonomy, kind: Kind, species: list[int], reads: int, taxid: int | None = None) -> Finding:
    """`species` fit the reads equally well, the nearest first. `taxid` replaces the taxon that they give."""
    taxid = taxid or naming_taxon(species, taxonomy)
    row = Finding(taxid, taxonomy[taxid].name, taxonomy[taxid].rank, kind, reads, read_share=0.0, members=species)
    if kind in ("member", "border"):
        is_one_species = species == [taxid] and taxonomy.at_rank(taxid, "species") is not None
        row.status = "present" if kind == "member" and is_one_species else "ambiguous"
        row.could_be_relative = kind == "border"
        if len(species) > 1 and taxid not in species:
            named = farmed(species, taxonomy)
            # The species that people know have the oldest taxids, so they come first.
            row.name = group_name([taxonomy[one].name for one in sorted(named if len(named) > 1 else species)])
    return row


def complete(
    profile: Profile,
    rows: list[Finding],
    bounds: Mapping[int, Bound],
    default: Bound,
    database: OpenDatabase,
    settings: Settings,
) -> None:
    """`bounds` are by taxid, and `default` holds for all others. `profile` has its `direct_reads` and `own_reads`."""
    taxonomy = database.taxonomy
    profile.shared_clade = shared_clade(taxonomy, settings)
    profile.limits = {taxid: [bound.genome_share, bound.detection_limit] for taxid, bound in bounds.items()}
    profile.own_bounds = {taxid: bound.dna_share for taxid, bound in bounds.items()}
    profile.default_share_bound, profile.default_bound, profile.detection_limit = default

    hosts = [row for row in rows if is_host(row.taxid, taxonomy, settings)]
    profile.findings = [row for row in rows if row not in hosts]
    if settings.host:
        _set_host_reads_aside(profile, hosts, taxonomy, settings)
    profile.assigned = sum(profile.direct_reads.values())

    targets = [taxid for taxid in target_taxa(taxonomy, settings) if not is_host(taxid, taxonomy, settings)]
    added = [_target_row(target, profile, hosts, database) for target in targets]
    rows = [*profile.findings, *filter(None, added)]
    for row in rows:
        row.reads = min(row.reads, profile.reads)
        if row.read_share is not None and profile.reads:
            row.read_share = row.reads / profile.reads
        if row.dna_share is None and default.dna_share is not None:
            row.dna_share_high = profile.dna_bound(row.members)
        if row.status not in (*COUNTED, "relative") and is_shared(row.taxid, taxonomy, settings):
            shared = [taxid for taxid in row.members if is_shared(taxid, taxonomy, settings)]
            row.genome_share_high, row.detection_limit = profile.limits_of(shared)
    profile.findings = in_table_order(rows)


def _set_host_reads_aside(profile: Profile, hosts: list[Finding], taxonomy: Taxonomy, settings: Settings) -> None:
    """They move to `host_reads`, with the host's part of those at a common ancestor."""
    direct = Counter(profile.direct_reads)
    for taxid in profile.direct_reads:
        if is_host(taxid, taxonomy, settings):
            del direct[taxid]
    for row in (row for row in hosts if row.status in COUNTED):
        own = sum(reads for taxid, reads in profile.direct_reads.items() if row.taxid in taxonomy.lineage(taxid))
        inherited = max(row.reads - own, 0)
        for above in reversed(taxonomy.lineage(row.taxid)):
            moved = min(inherited, direct[above])
            direct[above] -= moved
            inherited -= moved
    profile.host_reads = sum(profile.direct_reads.values()) - direct.total()
    profile.direct_reads = dict(+direct)


def _target_row(target: int, profile: Profile, hosts: list[Finding], database: OpenDatabase) -> Finding | None:
    """None if another row answers for the target."""
    taxonomy, rows = database.taxonomy, profile.findings
    name, rank = taxonomy[target].name, taxonomy[target].rank
    species = [database.species[at] for at in species_below(target, database)]

    def holding(rows: list[Finding], *statuses: str) -> list[Finding]:
        return [row for row in rows if row.status in statuses and not set(row.members).isdisjoint(species)]

    counted = holding(rows, *COUNTED)
    if any(target in taxonomy.lineage(row.taxid) for row in counted):
        return None
    if counted:
        reason = f"Cannot be told from its sisters; it is counted in the row of {counted[0].name}."
        high = counted[0].genome_share_high
        return Finding(target, name, rank, "ambiguous", 0, genome_share_high=high, reason=reason, members=species)
    if any(row.taxid == target and row.status != "relative" for row in rows):
        return None
    if rank != "species" and any(row.status == "relative" and target in taxonomy.lineage(row.taxid) for row in rows):
        return None  # nothing bounds a species without a reference

    row = Finding(target, name, rank, "not_excluded", 0, 0.0, members=species)
    hidden = holding(rows, "not_excluded")
    if hidden:
        row.reason = f"{hidden[0].name} is not excluded; see its row."
    elif any(target not in taxonomy.lineage(host.taxid)[:-1] for host in holding(hosts, *COUNTED)):
        row.reason = "It cannot be told from the host, whose reads were set aside."
    else:
        row.status, row.reason = "not_detected", "No read fits it better than another species."
        reads = max(profile.own_reads.get(taxid, 0) for taxid in species)
        if reads:
            row.reason = f"No finding, though {reads:,} {'reads fit' if reads > 1 else 'read fits'} it."
    return row
