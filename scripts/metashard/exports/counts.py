"""The read counts that the abundance formats share."""

from collections import Counter

from metashard.model.result import COUNTED, Profile


def reads_without_host(profile: Profile) -> int:
    return profile.reads - (profile.host_reads or 0)


def estimated_reads(profile: Profile) -> Counter[int]:
    """Reads by taxid, of the findings that are in the sample. These formats have no status to qualify the others."""
    reads: Counter[int] = Counter()
    for finding in profile.findings:
        if finding.status in COUNTED and finding.reads > 0:
            reads[finding.taxid] += finding.reads
    return reads
