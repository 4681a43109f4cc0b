"""The run's amplicon samples: their markers, the fates of their reads, and their variants."""

from collections import Counter, defaultdict
from pathlib import Path

from metashard.exports.ranks import prefixed_lineage
from metashard.model.result import Profile
from metashard.tables.text import write_table
from metashard.taxonomy.tree import Taxonomy


def write_markers(path: Path, profiles: list[Profile]) -> None:
    """A marker that failed has a row that says so, before any findings."""
    rows: list[tuple[object, ...]] = []
    for profile in profiles:
        for marker in profile.markers:
            if not marker.worked and not marker.is_stray:
                rows.append((profile.sample, marker.name, None, None, "failed", marker.reads, None))
            rows += [(profile.sample, marker.name, *vars(row).values()) for row in marker.findings]
    write_table(path, ("sample", "marker", "taxid", "name", "status", "reads", "read_share"), rows)


def write_read_fates(path: Path, profiles: list[Profile]) -> None:
    rows = (
        (profile.sample, fate, reads, reads / profile.reads)
        for profile in profiles
        for fate, reads in profile.read_fates.items()
        if reads
    )
    write_table(path, ("sample", "fate", "reads", "read_share"), rows)


def write_variant_matrix(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    """Most frequent first. A variant's taxon is the one that all samples agree on."""
    profiles = [profile for profile in profiles if profile.library == "amplicon"]
    reads: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    taxids: dict[str, set[int]] = defaultdict(set)
    for profile in profiles:
        for name, count, taxid, sequence in profile.variant_reads:
            reads[name, sequence][profile.sample] += count
            taxids[name].update(filter(None, [taxid]))

    def taxon(name: str) -> str:
        lineage = prefixed_lineage(taxonomy.common_ancestor(taxids[name]), taxonomy) if taxids[name] else []
        while lineage and lineage[-1].endswith("__"):
            lineage.pop()
        return ";".join(lineage) or "Unassigned"

    rows = (
        [name, *(own[profile.sample] for profile in profiles), taxon(name), sequence]
        for (name, sequence), own in sorted(reads.items(), key=lambda item: (-item[1].total(), item[0]))
    )
    write_table(path, ["id", *(profile.sample for profile in profiles), "taxon", "sequence"], rows)
