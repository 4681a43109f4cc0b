"""What the batch's other samples could have put into a sample. Nothing is subtracted."""

from collections.abc import Iterable

from metashard.model.result import COUNTED, Finding, Profile

BLANK_FACTOR = 10  # a finding needs this many times a blank's reads to stand clear of it
CARRY_OVER = 0.01  # the part of one sample's reads of a taxon that may turn up in another


def compare_with_blanks(profile: Profile, blanks: list[Profile]) -> None:
    for finding in profile.findings if blanks else []:
        counts = [_reads_like(finding, blank) for blank in blanks]
        finding.blank_reads = sum(counts)
        if 0 < finding.reads < BLANK_FACTOR * max(counts):
            plural = "s" if max(counts) > 1 else ""
            finding.blank_flag = f"a blank could explain it: one has {max(counts):,} such read{plural}"


def _reads_like(finding: Finding, blank: Profile) -> int:
    counts = [blank.own_reads.get(taxid, 0) for taxid in finding.members or [finding.taxid]]
    if finding.status == "relative":  # an unknown species' reads are no species' own, and scatter over its relatives
        unknown = (row for row in blank.findings if row.status in ("relative", "rejected"))
        counts += [row.reads for row in unknown if set(row.members) & set(finding.members)]
    return max(counts, default=0)


class Sources:
    """The two samples with the most reads of each species, so that one of them is another sample."""

    def __init__(self, profiles: Iterable[Profile]) -> None:
        self._strongest: dict[int, list[tuple[int, str]]] = {}
        for profile in profiles:
            reads = {
                taxid: finding.reads
                for finding in sorted(profile.findings, key=lambda finding: finding.reads)
                if finding.status in COUNTED
                for taxid in finding.members or [finding.taxid]
            }
            for taxid, count in reads.items():
                self._strongest[taxid] = sorted([*self._strongest.get(taxid, []), (count, profile.sample)])[-2:]

    def of(self, finding: Finding, sample: str) -> str:
        """The sample whose carry-over could explain a finding, if there is one."""
        candidates = (pair for taxid in finding.members or [finding.taxid] for pair in self._strongest.get(taxid, []))
        reads, source = max((pair for pair in candidates if pair[1] != sample), default=(0, ""))
        return source if finding.reads <= CARRY_OVER * reads else ""
