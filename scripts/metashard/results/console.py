"""What a run or a database looks like in a terminal."""

from pathlib import Path

from metashard.index.manifest import Manifest
from metashard.model.result import Finding, Profile
from metashard.results import layout, manifest

_SHOWN_FINDINGS = 15


def describe_results(results: Path) -> str:
    record, lines = manifest.read(results), []
    for name in record["outputs"]:
        if Path(name).name == layout.PROFILE:
            profile = Profile.load(results / name)
            lines += ["", f"{profile.sample}: {profile.reads:,} reads, {profile.assigned:,} assigned"]
            shown = [finding for finding in profile.findings if finding.status != "rejected"]
            lines += map(_describe_finding, shown[:_SHOWN_FINDINGS])
            lines += [f"  and {len(shown) - _SHOWN_FINDINGS} more"] * (len(shown) > _SHOWN_FINDINGS)
            lines += [f"  warning: {warning}" for warning in profile.warnings]
    for name, error in record["failed"].items():
        lines += ["", f"{name}: failed: {error}"]
    return "\n".join([*lines, "", f"Results are in {results}: see {layout.PAGE} and abundance.tsv"])


def _describe_finding(finding: Finding) -> str:
    share = "" if finding.genome_share is None else f"{100 * finding.genome_share:.2f} %"
    remarks = [finding.status.replace("_", " ")] * (finding.status != "present")
    remarks += filter(None, [finding.blank_flag])
    return f"  {share:>8}  {finding.name}" + (f" ({'; '.join(remarks)})" if remarks else "")


def describe_database(folder: Path) -> str:
    database = Manifest.of(folder)
    used = [genome for genome in database.genomes if genome.used]
    species = {database.taxonomy.species_of(genome.taxid) for genome in used}
    return (
        f"Database {database.id} is in {folder}: {len(species):,} species, {len(used):,} genomes, "
        f"{sum(genome.bases for genome in used):,} bases, {len(database.shards)} shard(s)"
    )
