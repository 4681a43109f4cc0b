"""What a run or a database looks like in a terminal. A line gives one share; the tables have the others."""

import math
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from metashard.errors import MetashardError
from metashard.index.manifest import Manifest
from metashard.model.result import Finding, Profile, dna_share_of
from metashard.report.naming import after_nearest, everyday_name
from metashard.report.numbers import listed, percent, plural, points, upper_bound
from metashard.report.sentences import name_of
from metashard.results import layout, manifest
from metashard.results.database_record import stored_taxonomy
from metashard.results.history import superseded_runs
from metashard.results.reporting import stored_verdicts
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.bounds import is_against_organelles, is_counted, relatives_of, unmatched_share, whole_of
from metashard.verdict.records import NOTED, PASSED, SKIPPED, Line, Note, SampleVerdict
from metashard.verdict.shares import MASS, Share, measured_in

_SHOWN = 15  # lines of one kind, or changed verdicts
_NOT_BOUNDED = ("relative", "rejected")
_CHECKS_OF_LINES = ("Ingredients", "Other species", "Free of", "Targets")  # a line for each taxon says the same
_VERDICTS = {
    "agrees": "the sample agrees with the declaration",
    "differs": "the sample differs from the declaration",
    "open": "the declaration could not be confirmed",
}


def describe_results(results: Path, is_new: bool = True) -> str:
    """`is_new`: this command wrote them."""
    record, lines = manifest.read(results), []
    verdicts, taxonomy = stored_verdicts(results, record).samples, stored_taxonomy(results)
    for name in record["outputs"]:
        if Path(name).name == layout.PROFILE:
            profile = Profile.load(results / name)
            lines += ["", *describe_sample(profile, verdicts.get(profile.sample), taxonomy)]
    for name, error in record["failed"].items():
        lines += ["", f"{name}: failed: {error}"]
    lines.append("")
    if is_new:
        with suppress(MetashardError, OSError):  # damage to earlier results is no fault of these
            lines += _changed_verdicts(results, verdicts)
    return "\n".join([*lines, f"Results are in {results}: see {layout.PAGE} and {layout.WORKBOOK}"])


def _changed_verdicts(results: Path, verdicts: dict[str, SampleVerdict]) -> list[str]:
    """One line, or none."""
    earlier = superseded_runs(results)
    if not earlier:
        return []
    before, changes = stored_verdicts(earlier[-1], manifest.read(earlier[-1])).samples, []
    for name in (name for name in verdicts if name in before):
        was, is_now = before[name].reported.verdict, verdicts[name].reported.verdict
        if was != is_now:
            changes.append(f"{name} from {was or 'no verdict'} to {is_now or 'no verdict'}")
    if not changes:
        return []
    return [
        f"{plural(len(changes), 'verdict')} changed since the last run: {listed(changes, _SHOWN)}. "
        "`metashard compare` says what differs."
    ]


def describe_sample(profile: Profile, verdict: SampleVerdict | None, taxonomy: Taxonomy | None = None) -> list[str]:
    """With the `taxonomy`, a finding also has its everyday name."""
    counts = [plural(profile.reads, "read"), f"{profile.assigned:,} assigned"]
    if profile.host_reads is not None:
        counts.append(f"{profile.host_reads:,} of the host")
    lines = list(_describe_shares(profile, verdict, taxonomy)) if profile.reads else []
    answered = {line.taxid for line in verdict.lines} if verdict else set()
    if not verdict or verdict.role != "blank":
        unfound = (row for row in profile.findings if not is_counted(row) and row.status not in _NOT_BOUNDED)
        lines += _first([_describe_bound(row, profile) for row in unfound if row.taxid not in answered])
    if verdict:
        if verdict.reported is not verdict:
            lines.append(f"with all replicates of {verdict.reported.sample}:")
        lines += _describe_verdict(verdict.reported)
    lines += [f"warning: {warning}" for warning in profile.warnings if not verdict or warning not in verdict.problems]
    return [f"{profile.sample}: {', '.join(counts)}", *(f"  {line}" for line in lines)]


def _first(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _SHOWN else [*lines[:_SHOWN], f"and {len(lines) - _SHOWN} more"]


def _describe_shares(profile: Profile, verdict: SampleVerdict | None, taxonomy: Taxonomy | None) -> Iterator[str]:
    notes = {note.finding: note for note in verdict.notes} if verdict else {}
    unit = _main_unit(profile)
    yield f"share of {unit}:"
    yield from _first(
        [
            _describe_source(row, notes.get(at, Note(at)), _share_of(row, profile, unit), taxonomy)
            for at, row in enumerate(profile.findings)
            if is_counted(row) or row.status == "relative"
        ]
    )
    rest = unmatched_share(profile)
    if unit == whole_of(profile):  # with the rest, the column adds up to the whole sample
        ends = (None, None) if relatives_of(profile) else (profile.unknown_share_low, profile.unknown_share_high)
        yield _share_row(Share(rest, *ends, unit), "unknown: like no reference")
    elif not is_against_organelles(profile):
        yield f"unknown: {percent(rest)} of {whole_of(profile)} is like no reference"


def _main_unit(profile: Profile) -> str:
    """Mass, if all findings have it. Against organelles, nearly all of the DNA is like no reference."""
    counted = list(filter(is_counted, profile.findings))
    if counted and all(row.mass_share is not None for row in counted):
        return MASS
    return measured_in(profile) if counted and is_against_organelles(profile) else whole_of(profile)


def _share_of(row: Finding, profile: Profile, unit: str) -> Share:
    if unit == MASS:
        return Share(row.mass_share, row.mass_share_low, row.mass_share_high, unit)
    if unit == whole_of(profile):
        return Share(dna_share_of(row, profile), row.dna_share_low, row.dna_share_high, unit)
    return Share(row.genome_share, row.genome_share_low, row.genome_share_high, unit)


def _share_row(share: Share, text: str) -> str:
    if share.value is None:
        return f"{'':25} {text}"
    interval = ""
    if share.low is not None and share.high is not None:
        interval = f"({points(share.low, math.floor)} to {points(share.high, math.ceil)})"
    return f"{percent(share.value):>8} {interval:<16} {text}"


def _describe_source(finding: Finding, note: Note, share: Share, taxonomy: Taxonomy | None) -> str:
    if finding.status == "relative" and taxonomy:
        finding = after_nearest(finding, taxonomy)
    remarks = [
        everyday_name(finding, taxonomy) if taxonomy else "",
        "ambiguous" if finding.status == "ambiguous" else "",
        plural(finding.reads, "read") if share.value is None else "",
        "no factor" if note.without_mass else "",
        "trace" if note.trace else "",
        f"carry-over from {note.carry_over_from} could explain it" if note.carry_over_from else "",
        finding.blank_flag,
    ]
    name = f"unknown: a relative of {finding.name}" if finding.status == "relative" else finding.name
    return _share_row(share, f"{name} ({'; '.join(filter(None, remarks))})" if any(remarks) else name)


def _describe_bound(finding: Finding, profile: Profile) -> str:
    of_dna = None if is_against_organelles(profile) else finding.dna_share_high
    bounds = (of_dna, whole_of(profile)), (finding.genome_share_high, measured_in(profile))
    most = next((f", at most {upper_bound(bound)} of {unit}" for bound, unit in bounds if bound is not None), "")
    return f"{'not detected' if finding.status == 'not_detected' else 'not excluded'}: {finding.name}{most}"


def _describe_verdict(verdict: SampleVerdict) -> list[str]:
    """The verdict, the taxa and the checks that did not pass, and every taxon that was asked for."""
    said = [f"not valid: {problem}" for problem in verdict.problems]
    if verdict.verdict in _VERDICTS:
        said.append(f"verdict: {_VERDICTS[verdict.verdict]}")
    asked = [line for line in verdict.lines if _is_asked(line)]
    others = [line for line in verdict.lines if not _is_asked(line) and line.result != PASSED]
    said += _first([_describe_line(line) for line in others])
    for check in verdict.checks:
        has_line = check.result == NOTED or any(line.result == check.result for line in verdict.lines)
        is_said = check.sentence in verdict.problems or (check.name in _CHECKS_OF_LINES and has_line)
        if check.result not in (PASSED, SKIPPED) and not is_said:
            said.append(f"{check.name.lower()}: {check.sentence}")
    return said + [_describe_line(line) for line in asked]


def _is_asked(line: Line) -> bool:
    return line.target or line.declared == "absent"


def _describe_line(line: Line) -> str:
    said = f"{line.outcome.replace('_', ' ')}: {name_of(line) if line.declared_as else line.name}"
    if line.outcome in ("absent", "not_found") and line.found_share_high is not None:
        return f"{said}, at most {upper_bound(line.found_share_high)} of {line.share_of}"
    return f"{said}. {line.reason}"


def describe_database(folder: Path) -> str:
    database = Manifest.of(folder)
    used = [genome for genome in database.genomes if genome.used]
    species = {database.taxonomy.species_of(genome.taxid) for genome in used}
    return (
        f"Database {database.id} is in {folder}: {len(species):,} species, {plural(len(used), 'genome')}, "
        f"{sum(genome.bases for genome in used):,} bases, {plural(len(database.shards), 'shard')}"
    )
