"""The columns and rows of the result tables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import Any

from metashard.entries import Sample
from metashard.model.result import Profile
from metashard.verdict import calibration
from metashard.verdict.checks import reads_needed
from metashard.verdict.records import INVALID, OPEN, BatchVerdict, SampleVerdict

Rows = Iterable[dict[str, Any]]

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
    "mass_share": float,
    "mass_share_low": float,
    "mass_share_high": float,
    "carry_over_from": str,
    "dna_share": float,
    "dna_share_low": float,
    "dna_share_high": float,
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
    "valid": str,
    "primerless_share": float,
    "chimera_share": float,
    "variants": int,
    "unknown_share": float,
    "unknown_share_low": float,
    "unknown_share_high": float,
    "verdict": str,
    "reads_needed": int,
}
DECLARATION_COLUMNS: dict[str, type] = {
    "sample": str,
    "taxid": int,
    "name": str,
    "declared_share": float,
    "found_share": float,
    "outcome": str,
    "reason": str,
    "found_share_low": float,
    "found_share_high": float,
    "detection_limit": float,
    "share_of": str,
    "reads": int,
    "rank": str,
    "declared": str,
    "declared_as": str,
    "target": str,
    "kind": str,
    "recovery": float,
    "carry_over_from": str,
    "verdict": str,
    "dna_share_high": float,
    "replicates": int,
    "found_share_sd": float,
}
CALIBRATOR_COLUMNS: dict[str, type] = {"sample": str, "passed": str, "reason": str}
CALIBRATION_COLUMNS: dict[str, type] = {
    "taxid": int,
    "name": str,
    "factor": float,
    "factor_low": float,
    "factor_high": float,
    "relative_to": str,
    "scatter": float,
    "assay": str,
    "calibrators": int,
    "valid": str,
    "format_version": int,
}
VALIDATION_COLUMNS: dict[str, type] = {
    "taxid": int,
    "name": str,
    "assay": str,
    "share_of": str,
    "calibrators": int,
    "levels": int,
    "recovery": float,
    "recovery_min": float,
    "recovery_max": float,
    "recovery_ok": str,
    "bias": float,
    "repeatability": float,
    "slope": float,
    "intercept": float,
    "r_squared": float,
    "lowest_level": float,
    "false_negatives": int,
    "false_positives": int,
    "negatives": int,
    "detection_limit": float,
    "passed": str,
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


def batch_tables(
    samples: list[Sample], failures: Mapping[str, str], batch: BatchVerdict
) -> dict[str, tuple[dict[str, type], Rows]]:
    """By the name of their file. Each table's rows can be read once."""
    factors = (asdict(factor) | {"format_version": calibration.FORMAT_VERSION} for factor in batch.calibration)
    return {
        "abundance": (ABUNDANCE_COLUMNS, _abundance_rows(samples, failures, batch)),
        "summary": (SUMMARY_COLUMNS, _summary_rows(samples, failures, batch)),
        "declarations": (DECLARATION_COLUMNS, declaration_rows(batch)),
        "calibration": (CALIBRATION_COLUMNS, factors),
        "calibrators": (CALIBRATOR_COLUMNS, calibrator_rows(batch)),
        "validation": (VALIDATION_COLUMNS, map(asdict, batch.validation)),
    }


def calibrator_rows(batch: BatchVerdict) -> Rows:
    for name, verdict in batch.samples.items():
        if verdict.role == "calibrator":
            reasons = verdict.problems or [check.sentence for check in verdict.checks if check.name == "Recovery"]
            yield {"sample": name, "passed": _yes_or_no(verdict.valid), "reason": " ".join(reasons)}


def _abundance_rows(samples: list[Sample], failures: Mapping[str, str], batch: BatchVerdict) -> Rows:
    for sample in samples:
        if sample.name in failures:
            yield {"sample": sample.name, "status": "failed", "reason": failures[sample.name]}
            continue
        sources = _carry_over(batch.samples[sample.name]) if sample.name in batch.samples else {}
        for at, finding in enumerate(batch.profiles[sample.name].findings):
            yield {"sample": sample.name, **vars(finding), "carry_over_from": sources.get(at)}


def _summary_rows(samples: list[Sample], failures: Mapping[str, str], batch: BatchVerdict) -> Rows:
    """Results of release 1 have no verdicts, and so no `valid`."""
    for sample in samples:
        row = {"sample": sample.name, "role": sample.role}
        if sample.name in failures:
            yield row | {"status": "failed", "message": failures[sample.name], "valid": "no", "verdict": INVALID}
            continue
        profile, verdict = batch.profiles[sample.name], batch.samples.get(sample.name)
        yield {
            **row,
            **profile.quality,
            "reads": profile.reads,
            "assigned": profile.assigned,
            "unassigned": profile.reads - profile.assigned - (profile.host_reads or 0),
            "host_share": profile.host_reads and profile.host_reads / profile.reads,
            "detection_limit": profile.detection_limit,
            "unknown_share": profile.unknown_share,
            "unknown_share_low": profile.unknown_share_low,
            "unknown_share_high": profile.unknown_share_high,
            "status": "ok",
            "method": profile.method,
            "database_id": profile.database_id,
            "valid": _yes_or_no(verdict.valid) if verdict else None,
            "verdict": (verdict and verdict.reported.verdict) or None,
            "message": " ".join(dict.fromkeys([*(_objections(verdict) if verdict else []), *profile.warnings])) or None,
            "reads_needed": reads_needed(profile, verdict.criteria) if verdict and verdict.role != "blank" else None,
        }


def _objections(verdict: SampleVerdict) -> list[str]:
    """Replicates that disagree have no verdict to show it, unless they have a label."""
    checks = verdict.item.checks if verdict.item else []
    return verdict.problems + [check.sentence for check in checks if (check.code, check.result) == ("replicates", OPEN)]


def declaration_rows(batch: BatchVerdict) -> Iterator[dict[str, Any]]:
    sizes = Counter(verdict.item.sample for verdict in batch.samples.values() if verdict.item)
    for item, verdict in batch.items.items():
        kind = verdict.role if verdict.role in ("calibrator", "control") else "label" if verdict.is_declared else ""
        of_item = {"sample": item, "kind": kind, "verdict": verdict.verdict, "replicates": sizes.get(item)}
        sources = _carry_over(verdict)
        for line in verdict.lines:
            source = next((sources[at] for at in line.findings if at in sources), None)
            more = {"target": _yes_or_no(line.target), "carry_over_from": source, "found_share_sd": line.spread}
            yield vars(line) | of_item | more


def _carry_over(verdict: SampleVerdict) -> dict[int, str]:
    return {note.finding: note.carry_over_from for note in verdict.notes if note.carry_over_from}


def _yes_or_no(holds: bool) -> str:
    return "yes" if holds else "no"


def confirm_rows(profiles: Iterable[Profile]) -> Iterator[dict[str, Any]]:
    for profile in profiles:
        for check in profile.blast_checks or []:
            yield {"sample": profile.sample, "agreement": check.agreed / check.searched, **asdict(check)}
