"""What a run knows about one sample. Tables, exports and reports are views of this."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from metashard.errors import MetashardError
from metashard.taxonomy.tree import ROOT

FORMAT_VERSION = 4
COUNTED = ("present", "ambiguous")  # the statuses that `genome_share` is shared among
_NAMES_IN_GROUP = 4


@dataclass
class Finding:
    """A row of abundance.tsv. Shares run from 0 to 1; None is undefined."""

    taxid: int
    name: str
    rank: str
    status: str  # present, ambiguous, relative, not_excluded, rejected, not_detected
    reads: int  # of a rejected row: the reads that fit it best, which are not assigned to it
    read_share: float | None = None
    genome_share: float | None = None
    genome_share_low: float | None = None
    genome_share_high: float | None = None
    identity: float | None = None  # net of sequencing error
    breadth: float | None = None  # bins with reads, over the bins that so many reads should reach
    reason: str = ""
    fragments: int | None = None  # distinct ones
    depth: float | None = None
    assembly: str = ""  # the one that depth and breadth were measured on
    blank_reads: int | None = None
    blank_flag: str = ""
    nearest_assembly: str = ""  # the species' assembly that the reads fit best
    detection_limit: float | None = None  # the share that would be found in 95 % of samples like this one
    mass_share: float | None = None
    mass_share_low: float | None = None
    mass_share_high: float | None = None
    # Of all the sample's usable bases; for amplicons, of its reads. A row that is no source has only the bound.
    dna_share: float | None = None
    dna_share_low: float | None = None
    dna_share_high: float | None = None
    # The rest is evidence for the report and stays out of the table.
    members: list[int] = field(default_factory=list)  # the species behind the row
    could_be: list[int] = field(default_factory=list)  # of a relative: the species that it may yet be a member of
    could_be_in: list[int] = field(default_factory=list)  # of an amplicon's relative: the lowest taxa that may hold it
    could_be_relative: bool = False  # of a member: it is so far from its reference that it may be none
    markers: list[str] = field(default_factory=list)  # of amplicons: the one that `genome_share` is a share within
    assembly_reads: dict[str, int] = field(default_factory=dict)  # by the assembly that fits them best
    genome: int | None = None  # the assembly's index in the database
    # Reads by their differences per `Profile.compared_bases` bases; the last class is open-ended.
    differences: list[int] = field(default_factory=list)
    differences_if_present: list[float] = field(default_factory=list)


@dataclass
class BlastCheck:
    """A row of confirm.tsv."""

    reads_of: str  # finding, unassigned
    taxid: int | None
    name: str  # the finding, or what unassigned reads match
    searched: int
    agreed: int  # reads whose best match is this alone
    tied: int  # reads that match something else as well
    identity: float | None
    verdict: str = ""


@dataclass
class MarkerFinding:
    """A row of markers.tsv."""

    taxid: int
    name: str
    status: str  # present, ambiguous, relative
    reads: int
    read_share: float  # of the marker's usable reads


@dataclass
class Marker:
    """One PCR of an amplicon sample."""

    name: str
    primers: list[str]  # their sequences, however they were named or found
    reads: int
    worked: bool  # it gave enough reads to show that a taxon is absent
    findings: list[MarkerFinding] = field(default_factory=list)
    is_stray: bool = False  # nobody stated it, and its few reads lie beside a marker that worked: no PCR has failed


def group_name(names: list[str]) -> str:
    """Of a row that may be any of these taxa."""
    if len(names) > _NAMES_IN_GROUP:
        names = [*names[: _NAMES_IN_GROUP - 1], f"{len(names) - _NAMES_IN_GROUP + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} or {names[-1]}"


def in_table_order(findings: list[Finding]) -> list[Finding]:
    later = {"relative": 1, "not_excluded": 2, "not_detected": 3, "rejected": 4}
    return sorted(findings, key=lambda row: (later.get(row.status, 0), -(row.genome_share or 0), -row.reads, row.taxid))


@dataclass
class Profile:
    sample: str
    method: str
    database_id: str
    reads: int  # a pair counts once
    assigned: int
    # Reads by the taxid that reads.parquet gives them. Unassigned reads (taxid 0) are left out.
    direct_reads: dict[int, int]
    findings: list[Finding]
    detection_limit: float | None = None
    compared_bases: int = 0
    # Read QC: bases, trimmed_share, merged_share, error_rate, insert_size, duplicate_share. None is undefined.
    quality: dict[str, float | None] = field(default_factory=dict)
    insert_sizes: list[int] = field(default_factory=list)  # pairs by insert size, in classes of 10 bases
    warnings: list[str] = field(default_factory=list)
    # Reads that look like each species' own, however few: what a blank contributes to other samples' rows.
    own_reads: dict[int, int] = field(default_factory=dict)
    # [upper bound, detection limit] as genome shares, for each species without a counted row; None is undefined.
    # Species that it lacks have no evidence and no sister in the sample: `detection_limit` holds for them.
    limits: dict[int, list[float | None]] = field(default_factory=dict)
    host_reads: int | None = None  # they are in neither `assigned` nor `direct_reads`; None: no host is set
    library: str = "shotgun"
    variants: list[dict[str, Any]] = field(default_factory=list)  # of amplicons: the first rows of variants.tsv
    blast_checks: list[BlastCheck] | None = None  # None: `confirm` is off
    # As `dna_share`, for all that is of no species in the database, relatives included. None before version 3.
    unknown_share: float | None = None
    unknown_share_low: float | None = None
    unknown_share_high: float | None = None
    # The `dna_share` that each species may have outside all rows; None: nothing could have shown it.
    own_bounds: dict[int, float | None] = field(default_factory=dict)
    default_bound: float | None = None  # for the species that `own_bounds` lacks
    # False against organelles and markers, where DNA that matches nothing is no sign of an unknown organism.
    has_whole_genomes: bool = True
    markers: list[Marker] = field(default_factory=list)
    read_fates: dict[str, int] = field(default_factory=dict)  # of amplicons; they add up to `reads`
    variant_reads: list[list[Any]] = field(default_factory=list)  # id, reads, taxid or 0, sequence
    # The rest is new in version 4.
    shared_clade: int = ROOT  # the taxid of `share_within`
    default_share_bound: float | None = None  # as `genome_share`, for the species that `limits` lacks
    untested: list[int] = field(default_factory=list)  # the species that no marker could have shown

    def dna_bound(self, species: Iterable[int]) -> float | None:
        """The most `dna_share` that these species may have together: their own, and every row that could be them."""
        taxids = set(species)
        rows = [row for row in self.findings if taxids & {*(row.members if row.status in COUNTED else row.could_be)}]
        found = {taxid for row in rows if row.status in COUNTED for taxid in row.members}
        if not self._untested.isdisjoint(taxids - found):
            return None
        bounds = [self.own_bounds[taxid] for taxid in taxids - found if taxid in self.own_bounds]
        bounds += self._defaults(self.default_bound, len(taxids - found) - len(bounds))
        return _total(bounds + [row.dna_share_high for row in rows if row.dna_share is not None])

    def limits_of(self, species: Iterable[int]) -> tuple[float | None, float | None]:
        """Of species without a source: the most `genome_share` that they have together, and their worst limit."""
        taxids = set(species)
        if not taxids or not self._untested.isdisjoint(taxids):
            return None, None
        pairs = [self.limits[taxid] for taxid in taxids if taxid in self.limits]
        others = len(taxids) - len(pairs)
        bounds = [bound for bound, _ in pairs] + self._defaults(self.default_share_bound, others)
        limits = [limit for _, limit in pairs] + self._defaults(self.detection_limit, others)
        return _total(bounds), None if None in limits else max(filter(None, limits))

    def _defaults(self, bound: float | None, species: int) -> list[float | None]:
        """An amplicon is compared with every reference, so the species without a read share one bound."""
        return [bound] * (min(species, 1) if self.library == "amplicon" else species)

    @cached_property
    def _untested(self) -> frozenset[int]:
        return frozenset(self.untested)

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}, ensure_ascii=False) + "\n"

    @classmethod
    def load(cls, path: Path) -> "Profile":
        try:
            fields = json.loads(path.read_bytes())
            if fields.pop("format_version") > FORMAT_VERSION:
                raise MetashardError(f"{path}: written by a newer metashard; upgrade to read it")
            return cls.from_json(fields)
        except (ValueError, KeyError, TypeError):
            raise MetashardError(f"{path}: damaged; delete it and run again") from None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Profile":
        fields = fields | {"findings": [Finding(**finding) for finding in fields["findings"]]}
        for name in ("direct_reads", "own_reads", "limits", "own_bounds"):
            fields[name] = {int(taxid): value for taxid, value in fields.get(name, {}).items()}
        fields["markers"] = [
            Marker(**marker | {"findings": [MarkerFinding(**row) for row in marker.get("findings", [])]})
            for marker in fields.get("markers", [])
        ]
        checks = fields.get("blast_checks")
        if checks:
            fields["blast_checks"] = [BlastCheck(**check) for check in checks]
        return cls(**fields)


def _total(bounds: list[float | None]) -> float | None:
    return None if None in bounds else min(math.fsum(filter(None, bounds)), 1.0)


def dna_share_of(finding: Finding, profile: Profile) -> float:
    """The `hits` method measures no `dna_share`, so its reads stand in."""
    if finding.dna_share is not None:
        return finding.dna_share
    return finding.reads / max(profile.reads - (profile.host_reads or 0), 1)
