"""The verdicts of a batch, as a pure function of its profiles, its declarations and the criteria."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import replace

from metashard.entries import Sample
from metashard.migrations.verdicts import assay_in_version_1
from metashard.model.result import Profile
from metashard.sheets.declared import TEXT, Declared, items_of
from metashard.tables.text import plain
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict import calibrators
from metashard.verdict.absence import withhold_negatives
from metashard.verdict.assays import Assay, assays_of, marker_assays
from metashard.verdict.bounds import is_counted
from metashard.verdict.checks import LABEL, Evidence, is_measurable, run, run_checks
from metashard.verdict.comparison import Comparison
from metashard.verdict.contamination import Sources, compare_with_blanks
from metashard.verdict.ingredients import Ingredient
from metashard.verdict.proportions import compare_amounts
from metashard.verdict.questions import questions
from metashard.verdict.records import (
    INVALID,
    OPEN,
    PASSED,
    RESULTS,
    BatchVerdict,
    Check,
    Criteria,
    Factor,
    Note,
    SampleVerdict,
)
from metashard.verdict.replicates import disputed, merge_lines
from metashard.verdict.shares import Shares
from metashard.verdict.taxa import Taxa
from metashard.verdict.validation import Calibrator, validate

STANDARDS = ("control", "calibrator")


def judge_batch(
    samples: list[Sample],
    profiles: Mapping[str, Profile],
    failures: Mapping[str, str],
    declared: Mapping[str, list[Declared]],
    calibration: list[Factor],
    criteria: Criteria,
    taxonomy: Taxonomy,
    own_words: Iterable[Ingredient] = (),
) -> BatchVerdict:
    """`failures` holds each failed sample's error line. Without a `calibration`, the calibrators give one."""
    finished = {sample.name: _copy(profiles[sample.name]) for sample in samples if sample.name not in failures}
    judge = _Judge(samples, finished, failures, declared, criteria, Taxa(taxonomy, criteria, own_words))
    return judge.batch(calibration)


def _copy(profile: Profile) -> Profile:
    findings = list(map(copy, profile.findings))
    for row in findings:  # the pieces of one long read must not show as more fragments than reads
        row.fragments = row.fragments and min(row.fragments, row.reads)
    return replace(profile, findings=findings, warnings=list(profile.warnings))


class _Judge:
    def __init__(
        self,
        samples: list[Sample],
        profiles: dict[str, Profile],
        failures: Mapping[str, str],
        declared: Mapping[str, list[Declared]],
        criteria: Criteria,
        taxa: Taxa,
    ) -> None:
        self._samples = {sample.name: sample for sample in samples}
        self._profiles, self._failures, self._criteria, self._taxa = profiles, failures, criteria, taxa
        self._items, self._assays = items_of(samples), assays_of(samples, profiles)
        self._declared = {name: declared.get(item, []) for name, item in self._items.items()}
        self._roles = {sample.name: _role(sample, self._declared[sample.name]) for sample in samples}
        self._sources = {
            assay: Sources(profile for name, profile in profiles.items() if self._assays[name].overlaps(assay))
            for assay in set(self._assays.values())
        }
        self._blanks = {
            assay: [profiles.get(name) for name in self._named("blank") if self._assays[name].overlaps(assay)]
            for assay in self._sources
        }
        for name in profiles.keys() - self._named("blank"):
            compare_with_blanks(profiles[name], list(filter(None, self._blanks[self._assays[name]])))

    def batch(self, given: list[Factor]) -> BatchVerdict:
        """Factors first, then the controls and calibrators, then the samples that depend on them, then the items."""
        usable = {name: self._evidence(name, []) for name in self._named("calibrator") if name in self._profiles}
        usable = {name: evidence for name, evidence in usable.items() if is_measurable(evidence)}
        members: dict[Assay, dict[str, Evidence]] = defaultdict(dict)
        for name, own in usable.items():
            leading = (marker_assays(own.profile).get(marker) for marker in calibrators.leading_marker(own.lines))
            members[next(leading, None) or self._assays[name]][name] = own
        assays = sorted(members, key=lambda assay: assay.name)
        fits = {} if given else {assay: self._fit(assay, members[assay]) for assay in assays}
        independent = {name: factors for fit in fits.values() for name, factors in fit.independent.items()}
        factors = given or [factor for fit in fits.values() for factor in fit.factors]
        evidence = {name: self._evidence(name, independent[name]) for name in independent}

        def judged(names: list[str], standards: list[SampleVerdict]) -> dict[str, SampleVerdict]:
            for name in (name for name in names if name in self._profiles and name not in evidence):
                of_assay = [one for one in standards if self._assays[one.sample].overlaps(self._assays[name])]
                own = self._evidence(name, self._factors_of(name, factors))
                evidence[name] = replace(own, standards=of_assay)
            return {name: self._verdict(name, evidence.get(name)) for name in names}

        verdicts = judged(self._named(*STANDARDS), [])
        failed = [self._assays[name] for name, verdict in verdicts.items() if not verdict.valid]
        factors = given or [
            replace(factor, valid="no" if any(map(assay.overlaps, failed)) else "yes")
            for assay, fit in fits.items()
            for factor in fit.factors
        ]
        verdicts |= judged(self._named("sample", "blank"), list(verdicts.values()))
        shares = {name: self._add_notes(verdicts[name], factors, bool(given)) for name in self._profiles}
        self._judge_items(verdicts, evidence)

        batch = BatchVerdict({name: verdicts[name] for name in self._samples}, factors, [], profiles=self._profiles)
        batch.is_fitted = bool(factors and not given)
        for assay in assays:
            measured = [Calibrator(self._profiles[name], verdicts[name].lines, shares[name]) for name in members[assay]]
            blanks = [self._profiles[name] for name in self._named("blank") if name in self._profiles]
            blanks = [blank for blank in blanks if self._assays[blank.sample].overlaps(assay)]
            batch.validation += validate(measured, blanks, assay.name, self._taxa, self._criteria)
        return batch

    def _named(self, *roles: str) -> list[str]:
        return [name for name, role in self._roles.items() if role in roles]

    def _fit(self, assay: Assay, uncalibrated: dict[str, Evidence]) -> calibrators.Fit:
        def passes(name: str, factors: list[Factor]) -> bool:
            evidence = self._evidence(name, factors)
            return not calibrators.failures_of(evidence.lines, evidence.shares.uncalibrated, self._criteria)

        yields = {
            name: calibrators.yields_of(evidence.profile, evidence.lines) for name, evidence in uncalibrated.items()
        }
        return calibrators.robust_fit(yields, passes, assay.name, self._criteria)

    def _factors_of(self, name: str, factors: list[Factor]) -> list[Factor]:
        """Factors of one assay say nothing of another: each primer pair has its own bias. The last of a taxon holds."""
        assays = self._assays[name], *marker_assays(self._profiles[name]).values()
        names = "", assay_in_version_1(self._samples[name], self._criteria.primers), *(assay.name for assay in assays)
        return [factor for wanted in map(plain, names) for factor in factors if plain(factor.assay) == wanted]

    def _evidence(self, name: str, factors: list[Factor]) -> Evidence:
        profile, role, taxa, criteria = self._profiles[name], self._roles[name], self._taxa, self._criteria
        shares = Shares(profile, factors, taxa, criteria.reporting_threshold)
        declared, targets, lines = self._declared[name], self._targets(name), []
        if declared or targets:
            lines = Comparison(profile, declared, role in STANDARDS, shares, taxa, criteria, targets).lines
        blanks = self._blanks[self._assays[name]]
        evidence = Evidence(role, self._samples[name].control, profile, lines, shares, criteria, taxa, blanks)
        if role == "calibrator":
            calibrators.add_recoveries(lines, taxa)
        elif role == "sample":
            compare_amounts(lines, not evidence.has_failed_factors, criteria)
        return evidence

    def _verdict(self, name: str, evidence: Evidence | None) -> SampleVerdict:
        verdict = SampleVerdict(name, self._roles[name], self._criteria)
        if any(entry.kind == TEXT for entry in self._declared[name]):
            verdict.label = self._declared[name]
        if evidence is None:
            verdict.checks = [Check("Reads", INVALID, "unreadable", {"error": self._failures[name]})]
            verdict.lines = questions(self._declared[name], self._targets(name), self._taxa)
            for line in (line for line in verdict.lines if not line.outcome):
                line.conclude("inconclusive", "unreadable")
            return verdict
        verdict.checks, verdict.lines = run_checks(evidence), evidence.lines
        if not verdict.valid and not (verdict.role in STANDARDS and is_measurable(evidence)):
            withhold_negatives(verdict.lines)  # but a control fails by what it misses, and must show that
        return verdict

    def _add_notes(self, verdict: SampleVerdict, factors: list[Factor], is_given: bool) -> Shares:
        """And shares of mass: under all the factors of its assay, also for a calibrator."""
        profile, own = self._profiles[verdict.sample], self._factors_of(verdict.sample, factors)
        shares = Shares(profile, own, self._taxa, self._criteria.reporting_threshold)
        declared = {at for line in verdict.having("found") if line.declared == "present" for at in line.findings}
        for at, finding in enumerate(profile.findings):
            if is_counted(finding):
                note = Note(at, shares.is_trace([at]), factor=shares.factors_used.get(at))
                note.without_mass = shares.why_no_mass(at) if is_given or own else ""
                if at not in declared:
                    note.carry_over_from = self._sources[self._assays[verdict.sample]].of(finding, verdict.sample)
                verdict.notes += [note] if note != Note(at) else []
        for at, (share, low, high, _) in shares.mass.items():
            finding = profile.findings[at]
            finding.mass_share, finding.mass_share_low, finding.mass_share_high = share, low, high
        return shares

    def _judge_items(self, verdicts: dict[str, SampleVerdict], evidence: dict[str, Evidence]) -> None:
        """An item has the merged lines of its valid replicates, and of each check the worst result."""
        groups: dict[str, list[SampleVerdict]] = defaultdict(list)
        for name in self._named("sample", *STANDARDS):
            groups[self._items[name]].append(verdicts[name])
        for item, replicates in groups.items():
            if [verdict.sample for verdict in replicates] == [item]:
                continue
            valid = [verdict for verdict in replicates if verdict.valid]
            if valid and (replicates[0].role == "sample" or valid == replicates):
                merged = self._merged(item, valid, evidence, len(replicates))
            else:
                merged = replace(next(one for one in replicates if not one.valid), sample=item, notes=[])
            for verdict in replicates:
                verdict.item = merged

    def _merged(
        self, item: str, valid: list[SampleVerdict], evidence: dict[str, Evidence], count: int
    ) -> SampleVerdict:
        wells = [evidence[verdict.sample] for verdict in valid]
        disputes = disputed([well.profile for well in wells], valid[0].lines, self._taxa, self._criteria)
        lines = merge_lines([verdict.lines for verdict in valid], disputes, self._taxa)
        checks = [check for verdict in valid for check in verdict.checks]
        if valid[0].role == "sample":
            compare_amounts(lines, not any(well.has_failed_factors for well in wells), self._criteria)
            checks = [check for check in checks if check.name not in LABEL]
            checks += [check for well in wells for check in run(LABEL, replace(well, lines=lines))]
        if valid[0].role == "sample" and count > 1:
            names = [*disputes.values(), *(line.name for line in lines if line.is_unshared and line.counts)]
            facts = {"count": count, "invalid": count - len(valid), "names": list(dict.fromkeys(names))}
            checks.append(Check("Replicates", OPEN if names or facts["invalid"] else PASSED, "replicates", facts))
        return replace(valid[0], sample=item, lines=lines, checks=_worst_of(checks), notes=[])

    def _targets(self, name: str) -> list[int]:
        """A blank has no shares to bound."""
        return [] if self._roles[name] == "blank" else self._taxa.targets


def _role(sample: Sample, declared: list[Declared]) -> str:
    return "calibrator" if not sample.blank and any(entry.calibrator for entry in declared) else sample.role


def _worst_of(checks: list[Check]) -> list[Check]:
    by_name: dict[str, list[Check]] = defaultdict(list)
    for check in checks:
        by_name[check.name].append(check)
    return [copy(max(same, key=lambda check: RESULTS.index(check.result))) for same in by_name.values()]
