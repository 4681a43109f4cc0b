"""What earlier releases stored, as today's code reads it. Verdicts of version 2 only lack some fields."""

from pathlib import Path
from typing import Any

from metashard.entries import Sample


def upgrade_verdict(stored: dict[str, Any], version: int) -> dict[str, Any]:
    """Version 1 has no checks. These give the verdict that it had."""
    if version > 1:
        return stored
    checks = [("Validity", "invalid", problem) for problem in stored.pop("problems")]
    if stored.pop("is_mostly_unassigned"):
        checks.append(("Unknown DNA", "open", "Most reads are unassigned."))
    for line in stored["lines"]:
        is_slight, is_doubtful_trace = line.pop("is_slight"), line.pop("is_doubtful_trace")
        line["counts"] = is_doubtful_trace if line["outcome"] == "trace" else not is_slight
        if line["outcome"] in ("undeclared", "found_but_declared_absent", "not_found"):
            checks.append((line["name"], "differs", line["reason"]))
        else:
            is_open = line["counts"] and line["outcome"] in ("inconclusive", "not_tested", "unidentified", "trace")
            checks.append((line["name"], "open" if is_open else "passed", line["reason"]))
    return stored | {"checks": [{"name": name, "result": result, "sentence": text} for name, result, text in checks]}


def assay_in_version_1(sample: Sample, primers: str | None) -> str:
    """That version of calibration.tsv names an assay by its primers as they were typed. `primers` is the setting."""
    if sample.library != "amplicon":
        return sample.library
    return f"amplicon {Path(sample.primers or primers or '').name}".strip()
