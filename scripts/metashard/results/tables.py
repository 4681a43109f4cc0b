"""The rows of the result tables and of `metashard info`, and what the blanks add to them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from metashard.index.kinds import kinds_of
from metashard.index.manifest import Manifest
from metashard.io.entries import Sample
from metashard.model.result import Finding, Profile

BLANK_FACTOR = 10  # a finding needs this many times a blank's reads to stand clear of it

ABUNDANCE_COLUMNS: dict[str, type] = {
    "sample": str,
    "taxid": int,
    "name": str,
    "rank": str,
    "status": str,
    "reads": int,
    "read_share": float,
    "genome_share": float,
    "genome_share_low": float,
    "genome_share_high": float,
    "identity": float,
    "breadth": float,
    "reason": str,
    "fragments": int,
    "depth": float,
    "assembly": str,
    "blank_reads": int,
    "blank_flag": str,
    "nearest_assembly": str,
    "detection_limit": float,
}
SUMMARY_COLUMNS: dict[str, type] = {
    "sample": str,
    "reads": int,
    "assigned": int,
    "unassigned": int,
    "detection_limit": float,
    "status": str,
    "role": str,
    "bases": int,
    "trimmed_share": float,
    "merged_share": float,
    "error_rate": float,
    "insert_size": float,
    "duplicate_share": float,
    "method": str,
    "database_id": str,
    "message": str,
    "host_share": float,
}
GENOME_COLUMNS: dict[str, type] = {
    "taxid": int,
    "name": str,
    "assembly": str,
    "bases": int,
    "contigs": int,
    "used": bool,
    "kind": str,
}
CONFIRM_COLUMNS = (
    "sample",
    "reads_of",
    "taxid",
    "name",
    "searched",
    "agreed",
    "tied",
    "agreement",
    "identity",
    "verdict",
)


def compare_with_blanks(profile: Profile, blanks: list[Profile]) -> None:
    for finding in profile.findings if blanks else []:
        counts = [_reads_like(finding, blank) for blank in blanks]
        finding.blank_reads = sum(counts)
        if 0 < finding.reads < BLANK_FACTOR * max(counts):
            finding.blank_flag = f"a blank could explain it: one has {max(counts):,} such reads"


def _reads_like(finding: Finding, blank: Profile) -> int:
    counts = [blank.own_reads.get(taxid, 0) for taxid in finding.members]
    if finding.status == "relative":  # a stranger's reads are no species' own, and scatter over its relatives
        strangers = (row for row in blank.findings if row.status in ("relative", "rejected"))
        counts += [row.reads for row in strangers if set(row.members) & set(finding.members)]
    return max(counts, default=0)


def abundance_rows(
    samples: list[Sample], profiles: Mapping[str, Profile], failures: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    for sample in samples:
        if sample.name in failures:
            yield {"sample": sample.name, "status": "failed", "reason": failures[sample.name]}
        else:
            yield from ({"sample": sample.name, **asdict(finding)} for finding in profiles[sample.name].findings)


def summary_rows(
    samples: list[Sample], profiles: Mapping[str, Profile], failures: Mapping[str, str]
) -> Iterator[dict[str, Any]]:
    for sample in samples:
        row = {"sample": sample.name, "role": "blank" if sample.blank else "sample"}
        if sample.name in failures:
            yield row | {"status": "failed", "message": failures[sample.name]}
            continue
        profile = profiles[sample.name]
        yield {
            **row,
            **profile.quality,
            "reads": profile.reads,
            "assigned": profile.assigned,
            "unassigned": profile.reads - profile.assigned - (profile.host_reads or 0),
            "host_share": profile.host_reads and profile.host_reads / profile.reads,
            "detection_limit": profile.detection_limit,
            "status": "ok",
            "method": profile.method,
            "database_id": profile.database_id,
            "message": " ".join(profile.warnings) or None,
        }


def confirm_rows(profiles: Iterable[Profile]) -> Iterator[dict[str, Any]]:
    for profile in profiles:
        for check in profile.blast_checks or []:
            yield {"sample": profile.sample, "agreement": check.agreed / check.searched, **asdict(check)}


def genome_rows(database: Manifest) -> Iterator[dict[str, Any]]:
    for genome, kind in zip(database.genomes, kinds_of(database.genomes, database.taxonomy)):
        species = database.taxonomy.species_of(genome.taxid)
        values = species, database.taxonomy[species].name, genome.label, genome.bases, genome.contigs, genome.used
        yield dict(zip(GENOME_COLUMNS, (*values, kind)))
