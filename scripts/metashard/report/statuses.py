"""The statuses and outcomes as the pages use them."""

from dataclasses import replace

from metashard.model.result import Finding, Profile
from metashard.verdict.records import CONFLICTS, Line

# A label and its meaning, strongest evidence first.
STATUSES = {
    "present": ("Present", "The species is in the sample."),
    "ambiguous": ("Ambiguous", "One of several species that these reads cannot separate."),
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
    "not_found": ("Not found", "Not found", "Declared, and not found, although that much would have been."),
    "inconclusive": ("Inconclusive", "Inconclusive", "This analysis neither confirms nor excludes it."),
    "not_tested": ("Not tested", "Not tested", ""),
    "unidentified": ("Unidentified", "Unidentified", ""),
    "trace": ("Trace", "Trace", "Found below the reporting threshold."),
    "found": ("Found", "Found", ""),
    "absent": ("Absent", "Absent", "Not found, where the required limit would have been. Less may be there."),
}


def tone_of(line: Line) -> str:
    if line.outcome in CONFLICTS:
        return "alert"
    if line.is_doubt:
        return "doubt"
    return "good" if line.outcome == "absent" or (line.outcome == "found" and line.declared) else "plain"


def as_reported(profile: Profile) -> Profile:
    """A target inside an ambiguous finding has an `ambiguous` row without reads, which must not read as found."""

    def reported(finding: Finding) -> Finding:
        is_pointer = finding.status == "ambiguous" and not finding.reads and finding.genome_share is None
        return replace(finding, status="not_excluded") if is_pointer else finding

    return replace(profile, findings=list(map(reported, profile.findings)))


def is_bounded(finding: Finding) -> bool:
    """Not found, but reported with an upper bound. Of the rejected findings, only targets have one."""
    return finding.status not in FOUND and (finding.status != "rejected" or finding.genome_share_high is not None)
