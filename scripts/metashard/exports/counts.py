"""The sources of a sample, under the rows that all tables and formats share."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from metashard.model.result import COUNTED, Finding, Profile, group_name
from metashard.taxonomy.tree import ROOT, Taxonomy

NO_REFERENCE = "like no reference"


class Row(NamedTuple):
    """An organism has the same one in every sample, whatever its status there."""

    taxid: int
    name: str


def row_of(finding: Finding, taxonomy: Taxonomy) -> Row:
    """A relative is named after its nearest species, and stands above the rank of a species."""
    if finding.status != "relative":
        return Row(finding.taxid, finding.name)
    if finding.taxid == ROOT and not finding.members:
        return Row(ROOT, NO_REFERENCE)
    nearest = finding.members[0] if finding.members else finding.taxid
    taxid = finding.taxid
    if taxid == nearest:
        taxid = taxonomy.at_rank(nearest, "genus") or taxonomy[nearest].parent
    return Row(taxid, f"relative of {taxonomy[nearest].name}")


def genus_row_of(finding: Finding, taxonomy: Taxonomy) -> Row:
    """A group that spans genera is named after them. Any other finding above the genus keeps its taxon."""
    taxid = row_of(finding, taxonomy).taxid
    genus = taxonomy.at_rank(taxid, "genus")
    if genus:
        return Row(genus, taxonomy[genus].name)
    if finding.status in COUNTED and finding.name != taxonomy[taxid].name and finding.members:
        genera = {taxonomy.at_rank(member, "genus") or member for member in finding.members}
        return Row(taxid, group_name(sorted(taxonomy[one].name for one in genera)))
    return Row(taxid, NO_REFERENCE if taxid == ROOT and not finding.members else taxonomy[taxid].name)


def sources_of(profile: Profile) -> list[Finding]:
    """A target inside a group has an `ambiguous` row without reads, which is no source."""
    return [row for row in profile.findings if row.status in (*COUNTED, "relative") and row.reads > 0]


def estimated_reads(
    profile: Profile, taxonomy: Taxonomy, place: Callable[[Finding, Taxonomy], Row] = row_of
) -> Counter[Row]:
    reads: Counter[Row] = Counter()
    for finding in sources_of(profile):
        reads[place(finding, taxonomy)] += finding.reads
    return reads


def shares_by_row(profile: Profile, taxonomy: Taxonomy, share_of: Callable[[Finding], float]) -> dict[Row, float]:
    parts = defaultdict(list)
    for finding in sources_of(profile):
        parts[row_of(finding, taxonomy)].append(share_of(finding))
    return {row: math.fsum(shares) for row, shares in parts.items()}


def reads_without_host(profile: Profile) -> int:
    return profile.reads - (profile.host_reads or 0)


def reads_of_relatives(profile: Profile, taxonomy: Taxonomy) -> Counter[Row]:
    """They are among the unassigned reads. Being estimates, they are scaled down if they exceed those."""
    reads: Counter[Row] = Counter()
    for finding in sources_of(profile):
        if finding.status == "relative" and finding.members:
            reads[row_of(finding, taxonomy)] += finding.reads
    unassigned, total = reads_without_host(profile) - sum(profile.direct_reads.values()), reads.total()
    return +Counter({row: count * min(unassigned, total) // total for row, count in reads.items()})
