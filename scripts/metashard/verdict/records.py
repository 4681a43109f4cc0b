"""What is concluded from a batch. Tables, pages, the console and the library are views of these records."""

import json
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from metashard.errors import MetashardError
from metashard.files import from_json, to_json
from metashard.migrations.verdicts import upgrade_verdict
from metashard.model.result import Profile
from metashard.sheets.declared import Declared

FORMAT_VERSION = 3
# Of a check, from the best to the worst. A sample's verdict is the worst result of its checks; a note leaves it.
RESULTS = SKIPPED, PASSED, NOTED, OPEN, DIFFERS, INVALID = "skipped", "passed", "noted", "open", "differs", "invalid"
CONFLICTS = ("undeclared", "found_but_declared_absent", "not_found")
DOUBTS = ("inconclusive", "not_tested", "unidentified", "trace")


@dataclass(frozen=True)
class Criteria:
    """The settings that a verdict depends on; config/config.yaml explains them."""

    required_limit: float
    reporting_threshold: float
    recovery_range: list[float]
    targets: list[str]
    share_within: str | None
    host: list[str]
    primers: str | None  # without its folder, which is no part of a result
    # Version 1 has none of these, and gave no limit to unknown DNA or to shares.
    max_unknown: float = 1.0
    share_tolerance: float = float("inf")
    tolerated: list[str] = field(default_factory=list)

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Criteria":
        low, high = config["recovery_range"]
        if not low <= 1 <= high:
            raise MetashardError(f"setting recovery_range: {low:g} to {high:g} leaves out 1; write it as 0.7,1.3")
        values = {setting.name: config[setting.name] for setting in fields(cls)}
        values["primers"] = config["primers"] and Path(config["primers"]).name
        return cls(**values)

    def accepts(self, recovery: float) -> bool:
        return self.recovery_range[0] <= recovery <= self.recovery_range[1]


@dataclass
class Check:
    name: str
    result: str  # one of RESULTS
    code: str = ""  # of its reason; none before version 3
    facts: dict[str, Any] = field(default_factory=dict)  # what the reason names; never another sample
    sentence: str = ""  # from report/. It is stored, so that a verdict keeps the words that were signed


@dataclass(frozen=True)
class Amount:
    """An ingredient's share among the main ones: as found, the range that the label allows, and the one accepted."""

    found: float
    label_low: float
    label_high: float
    accepted_low: float
    accepted_high: float
    is_by_mass: bool
    result: str


@dataclass
class Line:
    """A row of declarations.tsv: a declared ingredient, a target, or a finding that no declaration covers."""

    taxid: int | None
    name: str
    rank: str
    outcome: str = ""
    reason: str = ""  # from report/, as a check's sentence
    declared: str = ""  # present, absent, may_contain, or empty if the table does not mention it
    declared_as: str = ""  # the table's own word for it
    declared_share: float | None = None
    target: bool = False
    found_share: float | None = None
    found_share_low: float | None = None
    found_share_high: float | None = None  # of a taxon without a finding: its upper bound
    detection_limit: float | None = None
    share_of: str = ""  # what those four are shares of: mass, genome copies or reads
    dna_share_high: float | None = None  # of a taxon without a finding: its bound as a share of all DNA
    reads: int | None = None
    expected_share: float | None = None  # in a calibrator: the known share among the ingredients that are tested
    recovery: float | None = None
    taxa: list[int] = field(default_factory=list)  # all in the database that its word may mean
    lacking: list[str] = field(default_factory=list)  # the others that it may mean, if the database lacks their genus
    kind: str = ""  # of ingredient
    is_main: bool = False  # an ingredient that must be found
    counts: bool = True  # a doubt about it keeps the verdict open; one about pepper or an undeclared trace does not
    is_unresolved: bool = False  # it may be the species behind an ambiguous finding
    is_consistent: bool = False  # found, but the reads also fit a harmless sister, or one that the database lacks
    measured_share: float | None = None  # `found_share` before any calibration
    markers: list[str] = field(default_factory=list)  # of amplicons: those that its share is a share within
    findings: list[int] = field(default_factory=list)  # those that are this taxon, as indices of Profile.findings
    replicate_shares: list[float] = field(default_factory=list)  # of an item; 0 where it was not found
    is_unshared: bool = False  # its replicates disagree
    found_in: int = 0  # of an item: so many replicates
    code: str = ""  # of its reason
    names: list[str] = field(default_factory=list)  # the taxa or words that its reason speaks of
    also_fit: list[str] = field(default_factory=list)  # the other species that its findings may be
    entries: list[Declared] = field(default_factory=list)  # the label's words for it
    amount: Amount | None = None

    def conclude(self, outcome: str, code: str, names: Sequence[str] = ()) -> None:
        self.outcome, self.code, self.names = outcome, code, list(names)

    @property
    def spread(self) -> float | None:
        """The standard deviation of its share among replicates."""
        return statistics.stdev(self.replicate_shares) if len(self.replicate_shares) > 1 else None

    @property
    def result(self) -> str:
        return DIFFERS if self.outcome in CONFLICTS else OPEN if self.outcome in DOUBTS and self.counts else PASSED


@dataclass(frozen=True)
class Factor:
    """A row of calibration.tsv: the genomes, or amplicon reads, that a gram yields, over those of `relative_to`."""

    taxid: int
    name: str
    factor: float
    factor_low: float
    factor_high: float
    relative_to: str = ""  # only factors with the same one compare
    scatter: float = 0.0  # of one preparation's yield: the half-width of its 95 % range, as a natural logarithm
    assay: str = ""  # empty: any
    calibrators: int | None = None
    valid: str = ""  # no: a calibrator or a control of the batch that it was fitted on failed


@dataclass
class Note:
    """What the batch adds to one finding."""

    finding: int  # an index of Profile.findings
    trace: bool = False
    carry_over_from: str = ""  # a sample; the page that goes to a client must not name it
    factor: Factor | None = None  # that its mass share rests on
    without_mass: str = ""  # why a calibrated sample's finding has no mass share: a code, then its sentence


@dataclass
class SampleVerdict:
    sample: str
    role: str  # sample, blank, control, calibrator
    criteria: Criteria
    checks: list[Check] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    item: "SampleVerdict | None" = None  # of a replicate: the one verdict of all that are of its item
    label: list[Declared] = field(default_factory=list)  # each text that was searched, then the words that were used

    @property
    def problems(self) -> list[str]:
        """Why it is not valid."""
        return [check.sentence for check in self.checks if check.result == INVALID]

    @property
    def causes(self) -> list[str]:
        """The same, as codes."""
        return [check.code for check in self.checks if check.result == INVALID]

    @property
    def valid(self) -> bool:
        return not self.causes

    @property
    def is_declared(self) -> bool:
        return any(line.declared for line in self.lines)

    @property
    def verdict(self) -> str:
        """invalid, differs, open or agrees; empty for a valid sample without a declaration."""
        result = worst([check.result for check in self.checks])
        if result != INVALID and not self.is_declared:
            return ""
        return result if result in (OPEN, DIFFERS, INVALID) else "agrees"

    @property
    def reported(self) -> "SampleVerdict":
        """What a page says of the sample: a valid replicate has no verdict but that of its item."""
        return self.item if self.item and self.valid else self

    def having(self, *outcomes: str) -> list[Line]:
        return [line for line in self.lines if line.outcome in outcomes]


def worst(results: list[str]) -> str:
    return max(results, key=RESULTS.index, default=SKIPPED)


@dataclass(frozen=True)
class Measurement:
    """A species in one calibrator."""

    sample: str
    known: float
    found: float  # 0 if it was missed


@dataclass
class Performance:
    """A row of validation.tsv. docs/calibration.md defines the figures."""

    taxid: int
    name: str
    rank: str
    assay: str
    share_of: str = ""
    calibrators: int = 0
    levels: int = 0
    recovery: float | None = None
    recovery_min: float | None = None
    recovery_max: float | None = None
    recovery_ok: str = ""
    bias: float | None = None
    repeatability: float | None = None
    slope: float | None = None
    intercept: float | None = None
    r_squared: float | None = None
    lowest_level: float | None = None
    false_negatives: int = 0
    false_positives: int = 0
    negatives: int = 0
    detection_limit: float | None = None
    passed: str = ""
    measurements: list[Measurement] = field(default_factory=list)


@dataclass
class BatchVerdict:
    samples: dict[str, SampleVerdict]  # failed ones too, in the order of the sheet
    calibration: list[Factor]
    validation: list[Performance]
    is_fitted: bool = False  # the calibration comes from this batch
    profiles: dict[str, Profile] = field(default_factory=dict)  # with blank reads and mass shares; stored apart

    @property
    def items(self) -> dict[str, SampleVerdict]:
        """One verdict for all replicates of an item, and one for each other sample."""
        verdicts = (verdict.item or verdict for verdict in self.samples.values())
        return {verdict.sample: verdict for verdict in verdicts}

    def to_json(self) -> str:
        stored = vars(self) | {"samples": list(self.samples.values())}
        del stored["profiles"]
        return to_json({"format_version": FORMAT_VERSION, **stored}) + "\n"

    @classmethod
    def load(cls, path: Path) -> "BatchVerdict":
        try:
            stored = json.loads(path.read_bytes())
            version = stored.pop("format_version")
            if version > FORMAT_VERSION:
                raise MetashardError(f"{path}: written by a newer metashard; upgrade to read it")
            verdicts = [from_json(SampleVerdict, upgrade_verdict(one, version)) for one in stored.pop("samples")]
            return replace(from_json(cls, stored | {"samples": {}}), samples={one.sample: one for one in verdicts})
        except (ValueError, KeyError, TypeError, AttributeError):
            raise MetashardError(f"{path}: damaged; delete it and run again") from None
