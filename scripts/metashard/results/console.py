"""What a run or a database looks like in a terminal."""

from pathlib import Path

from metashard.index.manifest import Manifest
from metashard.model.result import Finding, Profile
from metashard.results import layout, manifest
from metashard.results.reporting import stored_verdicts
from metashard.verdict.records import Line, Note, SampleVerdict
from metashard.verdict.wording import percent, plural, upper_bound

_SHOWN_FINDINGS = 15
_VERDICTS = {
    "agrees": "the species agree with the declaration",
    "differs": "the species differ from the declaration",
    "open": "the declaration could not be checked in full",
}


def describe_results(results: Path) -> str:
    record, lines = manifest.read(results), []
    verdicts = stored_verdicts(results, record).samples
    for name in record["outputs"]:
        if Path(name).name == layout.PROFILE:
            profile = Profile.load(results / name)
            lines += ["", *describe_sample(profile, verdicts.get(profile.sample))]
    for name, error in record["failed"].items():
        lines += ["", f"{name}: failed: {error}"]
    return "\n".join([*lines, "", f"Results are in {results}: see {layout.PAGE} and abundance.tsv"])


def describe_sample(profile: Profile, verdict: SampleVerdict | None) -> list[str]:
    counts = [plural(profile.reads, "read"), f"{profile.assigned:,} assigned"]
    counts += [f"{profile.host_reads:,} of the host"] if profile.host_reads is not None else []
    counts += ["shares of reads"] * (profile.library == "amplicon")
    notes = {note.finding: note for note in verdict.notes} if verdict else {}
    answered = {line.taxid for line in verdict.lines} if verdict else set()
    is_blank = bool(verdict and verdict.role == "blank")
    findings = [
        _describe_finding(finding, notes.get(at, Note(at)))
        for at, finding in enumerate(profile.findings)
        if finding.status != "rejected" and (finding.reads or not (is_blank or finding.taxid in answered))
    ]
    lines = _first(findings)
    if verdict:
        lines += [f"not valid: {problem}" for problem in verdict.problems]
        lines += [f"verdict: {_VERDICTS[verdict.verdict]}"] if verdict.verdict in _VERDICTS else []
        lines += [_describe_line(line) for line in verdict.lines if line.target]
        lines += _first([_describe_line(line) for line in verdict.lines if not line.target and line.outcome != "found"])
    lines += [f"warning: {warning}" for warning in profile.warnings if not verdict or warning not in verdict.problems]
    return [f"{profile.sample}: {', '.join(counts)}", *(f"  {line}" for line in lines)]


def _first(lines: list[str]) -> list[str]:
    return lines[:_SHOWN_FINDINGS] + [f"and {len(lines) - _SHOWN_FINDINGS} more"] * (len(lines) > _SHOWN_FINDINGS)


def _describe_finding(finding: Finding, note: Note) -> str:
    share = "" if finding.genome_share is None else f"{100 * finding.genome_share:.2f} %"
    remarks = [finding.status.replace("_", " ")] * (finding.status != "present")
    if finding.genome_share is None and finding.genome_share_high is not None:
        remarks.append(f"at most {upper_bound(finding.genome_share_high)}")
    if finding.mass_share is not None:
        remarks.append(f"{percent(finding.mass_share)} of mass")
    remarks += ["no factor"] * bool(note.without_mass) + ["trace"] * note.trace
    remarks += [f"carry-over from {note.carry_over_from} could explain it"] * bool(note.carry_over_from)
    remarks += filter(None, [finding.blank_flag])
    return f"{share:>8}  {finding.name}" + (f" ({'; '.join(remarks)})" if remarks else "")


def _describe_line(line: Line) -> str:
    return f"{line.outcome.replace('_', ' ')}: {line.name}. {line.reason}"


def describe_database(folder: Path) -> str:
    database = Manifest.of(folder)
    used = [genome for genome in database.genomes if genome.used]
    species = {database.taxonomy.species_of(genome.taxid) for genome in used}
    return (
        f"Database {database.id} is in {folder}: {len(species):,} species, {plural(len(used), 'genome')}, "
        f"{sum(genome.bases for genome in used):,} bases, {plural(len(database.shards), 'shard')}"
    )
