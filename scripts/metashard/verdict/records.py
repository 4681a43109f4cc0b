"""What is concluded from a batch. Tables, pages, the console and the library are views of these records."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from metashard.errors import MetashardError
from metashard.model.result import Profile

FORMAT_VERSION = 1
CONFLICTS = ("undeclared", "found_but_declared_absent", "not_found")
DOUBTS = ("inconclusive", "not_tested", "unidentified")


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
class Line:
    """A row of declarations.tsv: a declared taxon, a target, or a finding that no declaration covers."""

    taxid: int | None
    name: str
    rank: str
    outcome: str = ""
    reason: str = ""
    declared: str = ""  # present, absent, or empty if the table does not mention it
    declared_as: str = ""  # the table's own word for it
    declared_share: float | None = None
    target: bool = False
    found_share: float | None = None
    found_share_low: float | None = None
    found_share_high: float | None = None  # of a taxon without a finding: its upper bound
    detection_limit: float | None = None
    share_of: str = ""  # what those four are shares of: mass, genome copies or reads
    reads: int | None = None
    expected_share: float | None = None  # in a calibrator: the known share among the ingredients that are tested
    recovery: float | None = None
    is_unresolved: bool = False  # it may be the species behind an ambiguous finding
    is_slight: bool = False  # unidentified, but with fewer reads than the reporting threshold
    is_doubtful_trace: bool = False  # a trace where the declaration promises none, or more
    findings: list[int] = field(default_factory=list)  # those that are this taxon, as indices of Profile.findings

    @property
    def is_doubt(self) -> bool:
        return (self.outcome in DOUBTS and not self.is_slight) or self.is_doubtful_trace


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
    valid: str = ""  # no: a calibrator of the batch that it was fitted on failed


@dataclass
class Note:
    """What the batch adds to one finding."""

    finding: int  # an index of Profile.findings
    trace: bool = False
    carry_over_from: str = ""  # a sample; the page that goes to a client must not name it
    factor: Factor | None = None  # that its mass share rests on
    without_mass: str = ""  # why a calibrated sample's finding has no mass share


@dataclass
class SampleVerdict:
    sample: str
    role: str  # sample, blank, calibrator
    criteria: Criteria
    problems: list[str] = field(default_factory=list)  # why it is not valid; they name no other sample
    lines: list[Line] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    is_mostly_unassigned: bool = False  # an ingredient that the database lacks may be the greater part

    @property
    def valid(self) -> bool:
        return not self.problems

    @property
    def is_declared(self) -> bool:
        return any(line.declared for line in self.lines)

    @property
    def verdict(self) -> str:
        """invalid, differs, open or agrees; empty for a valid sample without a declaration."""
        if not self.valid:
            return "invalid"
        if not self.is_declared:
            return ""
        if self.having(*CONFLICTS):
            return "differs"
        return "open" if self.has_doubtful_lines or self.is_mostly_unassigned else "agrees"

    @property
    def has_doubtful_lines(self) -> bool:
        return any(line.is_doubt for line in self.lines)

    def having(self, *outcomes: str) -> list[Line]:
        return [line for line in self.lines if line.outcome in outcomes]

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "SampleVerdict":
        def note(values: dict[str, Any]) -> Note:
            return replace(Note(**values), factor=values["factor"] and Factor(**values["factor"]))

        lines, notes = [Line(**line) for line in stored["lines"]], list(map(note, stored["notes"]))
        return replace(cls(**stored), criteria=Criteria(**stored["criteria"]), lines=lines, notes=notes)


@dataclass(frozen=True)
class Measurement:
    """A species in one calibrator."""

    sample: str
    known: float
    found: float  # 0 if it was missed


@dataclass
class Performance:
    """A row of validation.tsv. docs/validation.md defines the figures."""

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
    measurements: list[Measurement] = field(default_factory=list)


@dataclass
class BatchVerdict:
    samples: dict[str, SampleVerdict]  # failed ones too, in the order of the sheet
    calibration: list[Factor]
    validation: list[Performance]
    is_fitted: bool = False  # the calibration comes from this batch
    profiles: dict[str, Profile] = field(default_factory=dict)  # with blank reads and mass shares; stored apart

    def to_json(self) -> str:
        stored = {
            "format_version": FORMAT_VERSION,
            "samples": list(map(asdict, self.samples.values())),
            "calibration": list(map(asdict, self.calibration)),
            "validation": list(map(asdict, self.validation)),
            "is_fitted": self.is_fitted,
        }
        return json.dumps(stored, ensure_ascii=False) + "\n"

    @classmethod
    def load(cls, path: Path) -> "BatchVerdict":
        def performance(row: dict[str, Any]) -> Performance:
            row["measurements"] = [Measurement(**point) for point in row["measurements"]]
            return Performance(**row)

        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise MetashardError(f"{path}: written by a newer metashard; upgrade to read it")
            return cls(
                {verdict["sample"]: SampleVerdict.from_json(verdict) for verdict in stored["samples"]},
                [Factor(**row) for row in stored["calibration"]],
                list(map(performance, stored["validation"])),
                stored["is_fitted"],
            )
        except (ValueError, KeyError, TypeError):
            raise MetashardError(f"{path}: damaged; delete it and run again") from None
