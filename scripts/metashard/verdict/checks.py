"""The checks. A verdict is the worst of their results, so `agrees` needs all of them.

A check is a function of the evidence. It returns a result, the code of its reason and the facts that the reason names,
or None where it does not apply. report/sentences.py has the sentence for each code.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from metashard.model.result import Profile
from metashard.verdict.bounds import is_against_organelles, is_counted, relatives_of, unknown_dna
from metashard.verdict.calibrators import failures_of
from metashard.verdict.proportions import widened
from metashard.verdict.records import INVALID, NOTED, OPEN, PASSED, SKIPPED, Check, Criteria, Line, SampleVerdict, worst
from metashard.verdict.shares import MASS, Shares
from metashard.verdict.taxa import Taxa

Answer = tuple[str, str, dict[str, Any]] | None
READS_FOR_A_FINDING = 16  # expected ones: with the default `min_fragments`, 95 % of such samples show the species
UNSTATED_SHARE = 0.05  # a choice: the share taken for a cereal or a culture whose label gives none


@dataclass(frozen=True)
class Evidence:
    role: str
    is_control: bool  # a calibrator may be one too
    profile: Profile
    lines: list[Line]
    shares: Shares
    criteria: Criteria
    taxa: Taxa
    blanks: list[Profile | None]  # of its assay. None: it could not be read
    standards: list[SampleVerdict] = field(default_factory=list)  # the controls and calibrators of its assay

    @property
    def has_failed_factors(self) -> bool:
        return any(factor.valid == "no" for factor in self.shares.factors_used.values())


def run_checks(evidence: Evidence) -> list[Check]:
    """A result that is not valid is compared with no label."""
    checks = run(VALIDITY, evidence)
    is_valid = all(check.result != INVALID for check in checks)
    return checks + run(LABEL, evidence) if is_valid and evidence.role != "blank" else checks


def run(checks: Mapping[str, Callable[[Evidence], Answer]], evidence: Evidence) -> list[Check]:
    answers = {name: check(evidence) for name, check in checks.items()}
    return [Check(name, *answer) for name, answer in answers.items() if answer]


def is_measurable(evidence: Evidence) -> bool:
    return all(not answer or answer[0] != INVALID for answer in (enough_reads(evidence), blanks(evidence)))


def reads_needed(profile: Profile, criteria: Criteria) -> int | None:
    """How many reads like these would reach `required_limit`, to two digits. None if they do, or if none could."""
    limit = profile.detection_limit
    if profile.assigned and (limit is None or limit >= 1):  # a share ends at 1, so it no longer falls with the reads
        limit = max(READS_FOR_A_FINDING / profile.assigned, limit or 0)
    if not limit or limit <= criteria.required_limit:
        return None
    needed = profile.reads * limit / criteria.required_limit
    step = 10 ** max(int(math.log10(needed)) - 1, 0)
    return int(math.ceil(round(needed / step, 6)) * step)


def enough_reads(evidence: Evidence) -> Answer:
    profile, limit = evidence.profile, evidence.profile.detection_limit
    if evidence.role == "blank":
        return None
    facts = {"reads": profile.reads, "assigned": profile.assigned, "limit": limit, "of": evidence.shares.measured}
    facts["needed"] = reads_needed(profile, evidence.criteria)
    if not profile.reads:
        return INVALID, "no_reads", facts
    if not any(map(is_counted, profile.findings)) and not (limit and relatives_of(profile)):
        return INVALID, "too_few_reads" if facts["needed"] and profile.assigned else "no_species", facts
    if not evidence.lines:
        return PASSED, "nothing_asked", facts
    if limit is None or limit > evidence.criteria.required_limit:
        return INVALID, "too_few_reads", facts
    return PASSED, "enough_reads", facts


def clean_blank(evidence: Evidence) -> Answer:
    if evidence.role != "blank":
        return None
    held = _held_by_blank(evidence.profile, evidence.taxa)
    return (INVALID, "not_clean", held) if any(held.values()) else (PASSED, "clean", {})


def blanks(evidence: Evidence) -> Answer:
    if evidence.role == "blank":
        return None
    if not evidence.blanks:
        return SKIPPED, "no_blank", {}
    found = [row for row in evidence.profile.findings if is_counted(row)]
    flagged = [row for row in found if row.blank_flag]
    if 2 * sum(row.reads for row in flagged) > sum(row.reads for row in found):
        return INVALID, "blank_explains_most", {}
    if None in evidence.blanks:
        return OPEN, "blank_unreadable", {}
    if flagged:
        matters = any(line.counts and line.code == "blank" for line in evidence.lines)
        return OPEN if matters else NOTED, "blank_explains", {"names": [row.name for row in flagged]}
    if any(blank and any(_held_by_blank(blank, evidence.taxa).values()) for blank in evidence.blanks):
        return NOTED, "blank_explains_nothing", {}
    return PASSED, "clean" if len(evidence.blanks) == 1 else "all_clean", {}


def controls(evidence: Evidence) -> Answer:
    if evidence.role != "sample":
        return None
    if not evidence.standards:
        return SKIPPED, "no_control", {}
    failed = [verdict.role for verdict in evidence.standards if not verdict.valid]
    if failed:
        return INVALID, "control_failed", {"roles": failed}
    return PASSED, "controls_passed", {"roles": [verdict.role for verdict in evidence.standards]}


def positive_control(evidence: Evidence) -> Answer:
    """All that is declared must be found, and nothing else."""
    if not evidence.is_control:
        return None
    missed, others = [], []
    for at, line in enumerate(evidence.lines):
        if line.declared == "present":
            is_missed = line.outcome == "inconclusive" if line.findings else line.is_main or line.detection_limit
            missed += [at] if is_missed else []
        elif line.reads and line.result != PASSED and line.outcome != "trace":
            others.append(at)
    result, _, unknown = unknown_share(evidence)
    if missed or others or result == OPEN:
        return INVALID, "not_as_declared", {"missed": missed, "others": others, "unknown": result == OPEN and unknown}
    return PASSED, "as_declared", {}


def recoveries(evidence: Evidence) -> Answer:
    if evidence.role != "calibrator":
        return None
    failures = failures_of(evidence.lines, evidence.shares.uncalibrated, evidence.criteria)
    if failures:
        return INVALID, "recovery", {"failures": failures}
    if all(line.share_of == MASS for line in evidence.lines if line.recovery):
        return PASSED, "recovered", {}
    return SKIPPED, "no_other_calibrator", {}


def ingredients(evidence: Evidence) -> Answer:
    """Was each main ingredient found?"""
    return _of_lines("ingredients", (line for line in evidence.lines if line.declared == "present"))


def nothing_else(evidence: Evidence) -> Answer:
    """Does the label cover each species that was found?"""
    claims = {line.declared for line in evidence.lines} - {""}
    if claims == {"absent"} and evidence.role == "sample":
        return SKIPPED, "only_denials", {}
    lines = [line for line in evidence.lines if line.reads and line.declared in ("", "may_contain")]
    return (worst([PASSED, *(line.result for line in lines)]), "others", {}) if claims else None


def free_of(evidence: Evidence) -> Answer:
    return _of_lines("free_of", (line for line in evidence.lines if line.declared == "absent"))


def targets(evidence: Evidence) -> Answer:
    """A target that is found is never simply passed, unless the label lists it."""
    lines = [line for line in evidence.lines if line.target and line.declared != "absent"]
    notes = [NOTED for line in lines if line.reads and not (line.declared and line.outcome == "found")]
    return (worst([line.result for line in lines] + notes), "targets", {}) if lines else None


def declared_shares(evidence: Evidence) -> Answer:
    """Are the amounts grossly off?"""
    results = [line.amount.result for line in evidence.lines if line.amount]
    if results:
        return worst(results), "amounts", {"of": evidence.shares.measured}
    is_stated = evidence.role == "sample" and any(line.declared_share and line.is_main for line in evidence.lines)
    return (SKIPPED, "one_ingredient", {}) if is_stated else None


def unknown_share(evidence: Evidence) -> tuple[str, str, dict[str, Any]]:
    profile, criteria = evidence.profile, evidence.criteria
    excused = {line.taxid for line in evidence.lines if line.outcome == "unidentified" and line.code == "no_word"}
    ignored = [row for row in relatives_of(profile) if row.taxid in excused or evidence.taxa.is_tolerated(row)]
    unknown = unknown_dna(profile, ignored)
    # Rusk, or a starter culture, leaves DNA that is unknown if the database has no genome of it.
    lacking = [line for line in evidence.lines if line.declared == "present" and line.code == "no_genome"]
    lacking = [line for line in lacking if line.kind in ("plant", "culture") and profile.has_whole_genomes]
    stated = math.fsum(line.declared_share or 0 for line in lacking) or (UNSTATED_SHARE if lacking else 0)
    allowed = criteria.max_unknown + widened(min(stated, 1.0), criteria.share_tolerance)
    facts = unknown._asdict() | {"allowed": allowed, "lacking": [line.name for line in lacking]}
    if (unknown.low or 0) > allowed:
        return OPEN, "unknown_dna", facts
    return SKIPPED if is_against_organelles(profile) else PASSED, "unknown_dna", facts


def markers(evidence: Evidence) -> Answer:
    every = [marker for marker in evidence.profile.markers if not marker.is_stray]
    failed = [marker.name for marker in every if not marker.worked]
    if failed:
        return OPEN, "marker_failed", {"names": failed}
    return (PASSED, "markers_worked", {"names": [marker.name for marker in every]}) if every else None


def calibration(evidence: Evidence) -> Answer:
    if not evidence.shares.factors_used or evidence.role != "sample":
        return None
    return (OPEN, "failed_factors", {}) if evidence.has_failed_factors else (PASSED, "factors", {})


def _of_lines(code: str, asked: Iterable[Line]) -> Answer:
    """The worst of their results. What could not be tested is not done."""
    results = [SKIPPED if line.outcome == "not_tested" and not line.counts else line.result for line in asked]
    return (worst(results), code, {}) if results else None


def _held_by_blank(blank: Profile, taxa: Taxa) -> dict[str, list[str]]:
    rows = {"names": filter(is_counted, blank.findings), "relatives": relatives_of(blank)}
    return {key: [row.name for row in some if not taxa.is_tolerated(row)] for key, some in rows.items()}


VALIDITY = {
    "Reads": enough_reads,
    "Blank": clean_blank,
    "Blanks": blanks,
    "Controls": controls,
    "Positive control": positive_control,
    "Recovery": recoveries,
}
LABEL = {
    "Ingredients": ingredients,
    "Other species": nothing_else,
    "Free of": free_of,
    "Targets": targets,
    "Shares": declared_shares,
    "Unknown DNA": unknown_share,
    "Markers": markers,
    "Calibration": calibration,
}
