"""Declared against found."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache

from metashard.io.declared import Declared
from metashard.model.result import COUNTED, Finding, Profile
from metashard.report import RunFacts

# The outcomes that contradict a declaration, and those that leave it open.
CONFLICTS = ("undeclared", "excluded", "missing")
DOUBTS = ("possible", "unknown", "unmatched", "stranger")


@dataclass(frozen=True)
class Line:
    """A declared taxon, or a finding that no declaration covers.

    outcome    found: declared and found        missing: declared, not found
               absent: declared as 0, not found excluded: declared as 0, found
               possible: only as one species of an ambiguous finding
               unknown: not in the database
               undeclared: found, not declared  unmatched: the same, beside an unknown that may be meant for it
               stranger: a relative, which nothing can match
    """

    name: str
    rank: str
    outcome: str
    declared: Declared | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def share(self) -> float | None:
        shares = [finding.genome_share for finding in self.findings]
        if self.outcome == "possible" or not shares or None in shares:
            return None
        return sum(filter(None, shares))

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """Intervals do not add up, so a clade with several findings has none."""
        if len(self.findings) != 1 or self.outcome == "possible":
            return None, None
        return self.findings[0].genome_share_low, self.findings[0].genome_share_high

    @property
    def recovery(self) -> float | None:
        if not (self.declared and self.declared.calibrator and self.declared.share):
            return None
        found = 0.0 if self.outcome == "missing" else self.share
        return None if found is None else found / self.declared.share

    @property
    def tone(self) -> str:
        return "alert" if self.outcome in CONFLICTS else "doubt" if self.outcome in DOUBTS else "good"


@dataclass(frozen=True)
class Comparison:
    calibrator: bool
    lines: list[Line]

    def having(self, *outcomes: str) -> list[Line]:
        return [line for line in self.lines if line.outcome in outcomes]

    @property
    def agrees(self) -> bool:
        return all(line.tone == "good" for line in self.lines)

    @property
    def conflicts(self) -> list[Line]:
        return self.having(*CONFLICTS)

    @property
    def undeclared(self) -> list[Finding]:
        return [finding for line in self.having("undeclared", "excluded") for finding in line.findings]


class Comparer:
    def __init__(self, facts: RunFacts) -> None:
        self._taxonomy = facts.taxonomy
        self._resolve = cache(facts.taxonomy.find)
        within = self._resolve(str(facts.settings.get("share_within") or ""))
        self.clade = within and facts.taxonomy.species_of(within)

    def compare(self, profile: Profile, declared: list[Declared]) -> Comparison | None:
        if not declared or not profile.reads:
            return None
        within: dict[int, list[Finding]] = defaultdict(list)
        for finding in profile.findings:
            for above in self._lineage(finding.taxid):
                within[above].append(finding)
        ambiguous = [finding for finding in profile.findings if finding.status == "ambiguous"]
        lines = []
        covered: set[int] = set()
        for entry in declared:
            taxid = self._resolve(entry.taxon) or self._resolve(entry.name)
            if taxid is None:
                lines.append(Line(f"{entry.name} ({entry.taxon})" if entry.name else entry.taxon, "", "unknown", entry))
                continue
            taxid = self._taxonomy.species_of(taxid)  # findings go no deeper
            found = [finding for finding in within[taxid] if finding.status in COUNTED]
            possible = [finding for finding in ambiguous if self._may_be(finding, taxid)]
            lines.append(self._line(entry, taxid, found, possible))
            # "Horse" accounts for a finding that is horse or donkey; "no horse" does not.
            covered |= set(map(id, found + possible if _claims_presence(entry) else found))
        # A typing error must not turn into an accusation.
        unsure = any(line.outcome == "unknown" and _claims_presence(line.declared) for line in lines)
        for finding in profile.findings:
            if id(finding) in covered or (self.clade and self.clade not in self._lineage(finding.taxid)):
                continue
            if finding.status in COUNTED:
                lines.append(Line(finding.name, finding.rank, "unmatched" if unsure else "undeclared", None, [finding]))
            elif finding.status == "relative":
                lines.append(Line(finding.name, finding.rank, "stranger", None, [finding]))
        return Comparison(any(entry.calibrator for entry in declared), lines)

    def _line(self, entry: Declared, taxid: int, found: list[Finding], possible: list[Finding]) -> Line:
        _, rank, name = self._taxonomy[taxid]
        if found:
            return Line(name, rank, "found" if _claims_presence(entry) else "excluded", entry, found)
        if possible:
            return Line(name, rank, "possible", entry, possible)
        return Line(name, rank, "missing" if _claims_presence(entry) else "absent", entry)

    def _may_be(self, finding: Finding, taxid: int) -> bool:
        if finding.members:
            return any(taxid in self._lineage(member) for member in finding.members)
        return finding.taxid in self._lineage(taxid)

    def _lineage(self, taxid: int) -> list[int]:
        return self._taxonomy.lineage(taxid) if taxid in self._taxonomy.taxa else [taxid]


def _claims_presence(entry: Declared | None) -> bool:
    return entry is not None and entry.share != 0
