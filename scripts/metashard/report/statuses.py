"""The statuses as the pages use them."""

from dataclasses import replace

from metashard.model.result import Finding, Profile

# A label and its meaning, strongest evidence first.
STATUSES = {
    "present": ("Present", "The species is in the sample."),
    "ambiguous": ("Ambiguous", "One of several species that these reads cannot separate."),
    "relative": ("Relative", "Something near this taxon that the database lacks; not the taxon itself."),
    "not_excluded": ("Not excluded", "A target that may be the species behind an ambiguous finding."),
    "not_detected": ("Not detected", "A target without evidence of presence."),
    "rejected": ("Rejected", "Reads match, but another species or one spot of the reference explains them."),
}
FOUND = ("present", "ambiguous", "relative")


def as_reported(profile: Profile) -> Profile:
    """A target inside an ambiguous finding has an `ambiguous` row without reads, which must not read as found."""

    def reported(finding: Finding) -> Finding:
        is_pointer = finding.status == "ambiguous" and not finding.reads and finding.genome_share is None
        return replace(finding, status="not_excluded") if is_pointer else finding

    return replace(profile, findings=list(map(reported, profile.findings)))


def is_unmet_target(finding: Finding) -> bool:
    """Of the rejected findings, only targets have an upper bound."""
    return finding.status not in FOUND and (finding.status != "rejected" or finding.genome_share_high is not None)
