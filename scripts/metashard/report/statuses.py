"""The statuses and outcomes as the pages use them."""

from dataclasses import replace

from metashard.model.result import Finding, Profile
from metashard.report.naming import after_nearest
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.bounds import is_counted
from metashard.verdict.records import Line, SampleVerdict

# A label and its meaning, strongest evidence first.
STATUSES = {
    "present": ("Present", "The species is in the sample."),
    "ambiguous": ("Ambiguous", "One of several close species that these reads cannot separate."),
    "relative": ("Relative", "Something near this taxon that the database lacks; not the taxon itself."),
    "not_excluded": ("Not excluded", "It cannot be separated from a close relative in the sample, and may be there."),
    "not_detected": ("Not detected", "A target without evidence of presence."),
    "rejected": ("Rejected", "Reads match, but another species or one spot of the reference explains them."),
}
FOUND = ("present", "ambiguous", "relative")

# The label under a declaration, the label in a calibrator, and the meaning.
OUTCOMES = {
    "undeclared": ("Undeclared", "Unexpected", "Found, and covered by no declared taxon."),
    "found_but_declared_absent": ("Found, but declared absent", "Found, but known to be absent", ""),
    "not_found": ("Not found", "Not found", "Declared, but not found. That much would have been found."),
    "inconclusive": ("Inconclusive", "Inconclusive", "This analysis neither confirms nor excludes it."),
    "not_tested": ("Not tested", "Not tested", ""),
    "unidentified": ("Unidentified", "Unidentified", ""),
    "trace": ("Trace", "Trace", "Found below the reporting threshold."),
    "tolerated": ("Tolerated", "Tolerated", "Found, but the laboratory does not count it as an ingredient."),
    "found": ("Found", "Found", ""),
    "absent": ("Absent", "Absent", "Not found, and shown to be below the required limit. Less than that may be there."),
}
# A tone, a label and a headline.
VERDICTS = {
    "agrees": ("good", "Agrees with the label", "The sample agrees with its label."),
    "open": ("doubt", "Label not confirmed", "The label could not be confirmed."),
    "differs": ("alert", "Differs from the label", "The sample differs from its label."),
    "invalid": ("alert", "Not valid", ""),
}
ROLES = {"sample": "species in a sample", "blank": "blank", "control": "positive control", "calibrator": "calibrator"}
NOT_VALID = {"sample": "Not valid", "blank": "Not clean", "control": "Failed", "calibrator": "Failed"}
RESULTS = {
    "invalid": "Failed",
    "differs": "Differs",
    "open": "Open",
    "noted": "Note",
    "passed": "Passed",
    "skipped": "Not done",
}


def result_tone(result: str, is_valid: bool) -> str:
    """A result that is not valid shows no green."""
    if result == "passed" and is_valid:
        return "good"
    return {"invalid": "alert", "differs": "alert", "open": "doubt", "noted": "doubt"}.get(result, "plain")


def tone_of(line: Line, is_valid: bool) -> str:
    is_confirmed = line.outcome == "absent" or (line.outcome == "found" and line.declared)
    return result_tone(line.result, is_valid and bool(is_confirmed))


def outcome_label(line: Line, is_known: bool) -> str:
    return "Consistent" if line.is_consistent and line.outcome == "found" else OUTCOMES[line.outcome][is_known]


def conflicting(verdict: SampleVerdict) -> set[int]:
    """The findings that contradict the declaration. Of a replicate: only where its item does."""
    outcomes = "undeclared", "found_but_declared_absent"
    taxids = {line.taxid for line in verdict.reported.having(*outcomes)}
    return {at for line in verdict.having(*outcomes) if line.taxid in taxids for at in line.findings}


def as_reported(profile: Profile, taxonomy: Taxonomy) -> Profile:
    """A target inside an ambiguous finding has an `ambiguous` row without reads, which must not read as found."""

    def reported(finding: Finding) -> Finding:
        if finding.status == "relative":
            return after_nearest(finding, taxonomy)
        is_pointer = finding.status == "ambiguous" and not is_counted(finding)
        return replace(finding, status="not_excluded") if is_pointer else finding

    return replace(profile, findings=list(map(reported, profile.findings)))


def is_bounded(finding: Finding) -> bool:
    """Not found, but reported with an upper bound. Of the rejected findings, only targets have one."""
    return finding.status not in FOUND and (finding.status != "rejected" or finding.genome_share_high is not None)
