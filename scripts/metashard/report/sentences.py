"""The sentences of a verdict, from its checks' codes. Tables, pages and the console all show these."""

from collections import defaultdict
from collections.abc import Callable

from metashard.model.result import Profile
from metashard.report.numbers import as_set, listed, lower_bound, percent, plural, upper_bound
from metashard.report.reasons import name_of, reason_of, unit_of
from metashard.verdict.records import DIFFERS, OPEN, PASSED, BatchVerdict, Check, Line, SampleVerdict
from metashard.verdict.shares import MASS

__all__ = ["explained", "name_of"]

FAILED_BLANK = "A blank of this run failed, so its reads are not shown."
FAILED_FACTORS = "The shares of mass rest on factors from a batch that failed."
_FIXED = {
    "no_reads": "The sample has no reads.",
    "clean": "The blank is clean.",
    "all_clean": "All blanks are clean.",
    "no_blank": "The batch has no blank for this assay.",
    "blank_explains_most": "A blank could explain most of its reads.",
    "blank_unreadable": "A blank of this batch could not be analysed.",
    "blank_explains": "A blank could explain the reads of {names}.",
    "blank_explains_nothing": "A blank is not clean, but it could explain no finding of this sample.",
    "no_control": "The batch has no positive control or calibrator for this assay.",
    "as_declared": "The control holds what it should, and nothing else.",
    "recovered": "The calibrator agrees with its recipe.",
    "no_other_calibrator": "Its shares are plausible, but no other calibrator gives a factor to check them with.",
    "only_denials": "The label only says what is absent, so it allows any other species.",
    "one_ingredient": "A share can be checked only against that of another main ingredient.",
    "marker_failed": "Too few reads of {names}. What only that PCR shows may have been missed.",
    "markers_worked": "Enough reads of {names}.",
    "failed_factors": FAILED_FACTORS,
    "factors": "The shares of mass rest on factors that no calibrator has contradicted.",
}
_WITHOUT_MASS = {
    "": "",
    "unlinked": "No calibrator links it to the main species of this sample.",
    "factors_differ": "It may be any of several species, and their factors differ.",
    "other_assay": "The calibration has no factor for this sample's kind of library and primers.",
    "no_factor": "The calibration has no factor for it. Add a calibrator that holds it with another species.",
}


def explained(batch: BatchVerdict) -> BatchVerdict:
    """The batch, with a sentence for each check and a reason for each line."""
    replicates = defaultdict(list)
    for name, verdict in batch.samples.items():
        profile = batch.profiles.get(name)
        _explain(verdict, profile, 1)
        for note in verdict.notes:
            note.without_mass = _WITHOUT_MASS[note.without_mass]
        if profile and any(check.code == "blank_unreadable" for check in verdict.checks):
            profile.warnings.append(FAILED_BLANK)
        if profile and any(note.factor and note.factor.valid == "no" for note in verdict.notes):
            profile.warnings.append(FAILED_FACTORS)
        if verdict.item and verdict.item.valid and verdict.valid:
            replicates[verdict.item.sample].append(profile)
    items = batch.items
    for name, profiles in replicates.items():
        _explain(items[name], profiles[0], len(profiles))
    return batch


def _explain(verdict: SampleVerdict, profile: Profile | None, replicates: int) -> None:
    writer = _Writer(verdict, profile)
    for line in verdict.lines:
        line.reason = reason_of(line, verdict, profile, replicates)
    for check in verdict.checks:
        if check.code in _FIXED:
            check.sentence = _FIXED[check.code].format(names=listed(check.facts.get("names", []), 8))
        else:
            check.sentence = " ".join(_WRITERS[check.code](writer, check))


class _Writer:
    """A method for each code, or for a few alike. It returns the sentences."""

    def __init__(self, verdict: SampleVerdict, profile: Profile | None) -> None:
        self._lines, self._criteria, self._profile = verdict.lines, verdict.criteria, profile

    def unreadable(self, check: Check) -> list[str]:
        return [check.facts["error"]]

    def reads(self, check: Check) -> list[str]:
        reads, assigned, limit, needed = (check.facts[key] for key in ("reads", "assigned", "limit", "needed"))
        if check.code == "no_species":
            return [f"No species of the database was found in its {plural(reads, 'read')}."]
        stated = f"the detection limit is {upper_bound(limit)} of {check.facts['of']}" if limit else ""
        if check.code != "too_few_reads":
            return [f"With {plural(assigned, 'read')} assigned, {stated or 'no detection limit can be given'}."]
        if not needed:
            return ["No detection limit can be given for these reads."]
        sentences = [f"Too few reads: {reads:,}."]
        if 2 * assigned < reads:
            sentences = [f"Too few reads: {reads:,}, of which {assigned:,} are of a known species."]
        sentences.append(f"About {needed:,} are needed.")
        if stated and limit < 1:
            sentences.append(f"Now {stated}, above the required {as_set(self._criteria.required_limit)}.")
        return sentences

    def not_clean(self, check: Check) -> list[str]:
        names = [*check.facts["names"], *(f"a relative of {name}" for name in check.facts["relatives"])]
        return [f"The blank holds DNA of {listed(names, 8)}."]

    def controls(self, check: Check) -> list[str]:
        roles, nouns = check.facts["roles"], {"control": "positive control", "calibrator": "calibrator"}
        which = listed([plural(roles.count(role), noun) for role, noun in nouns.items() if role in roles])
        return [f"{which} of this batch {'passed' if check.result == PASSED else 'failed'}."]

    def not_as_declared(self, check: Check) -> list[str]:
        missed, others = ([self._lines[at] for at in check.facts[key]] for key in ("missed", "others"))
        sentences = self._lists(("Not found in the control:", missed), ("Found, but not part of the control:", others))
        if check.facts["unknown"]:
            sentences += self.unknown(Check("", OPEN, "unknown_dna", check.facts["unknown"]))
        return sentences

    def recovery(self, check: Check) -> list[str]:
        low, high = self._criteria.recovery_range
        sentences = []
        for at, code in check.facts["failures"]:
            line = self._lines[at]
            if code == "missed":
                sentences.append(f"{line.name} was not found, but the recipe has {as_set(line.declared_share or 0)}.")
            elif code == "foreign":
                share = f"{percent(line.found_share or 0)} of {line.share_of}"
                sentences.append(f"{line.name} was found at {share}, but the recipe has none.")
            else:
                allowed = f"{100 * low:g} to {as_set(high)}"
                sentences.append(f"The recovery of {line.name} is {percent(line.recovery or 0)}, outside {allowed}.")
            if code == "implausible":
                sentences.append("So large a factor needs a second calibrator.")
        return sentences

    def ingredients(self, check: Check) -> list[str]:
        lines = [line for line in self._lines if line.declared == "present"]
        found = [line for line in lines if line.outcome == "found"]
        sentences = self._lists(
            ("Declared, but not found:", [line for line in lines if line.outcome == "not_found"]),
            ("Not confirmed:", [line for line in lines if line.result == OPEN]),
            ("Declared and found:", [line for line in found if not line.is_consistent]),
            ("The DNA is consistent with", [line for line in found if line.is_consistent]),
        )
        return sentences or ["The label lists nothing that this test must find."]

    def others(self, check: Check) -> list[str]:
        lines = [line for line in self._lines if line.reads and line.declared in ("", "may_contain")]
        harmless = [line for line in lines if line.result == PASSED and line.outcome != "unidentified"]
        found = [line for line in harmless if line.outcome == "found"]
        objections = self._lists(
            ("Found, but not declared:", [line for line in lines if line.result == DIFFERS]),
            ("Found, and perhaps not declared:", [line for line in lines if line.result == OPEN]),
        )
        nothing = "No other species was found that needs a declaration." if harmless else "No other species was found."
        return (objections or [nothing]) + self._lists(
            ("Traces:", [line for line in harmless if line.outcome in ("trace", "inconclusive")]),
            ("Within “may contain”:", [line for line in found if line.declared]),
            ("Plants and cultures that the label may cover:", [line for line in found if line.code == "no_word"]),
            ("Tolerated:", [line for line in harmless if line.outcome == "tolerated"]),
        )

    def absences(self, check: Check) -> list[str]:
        if check.code == "free_of":
            lead, lines = "Declared absent, but found:", [line for line in self._lines if line.declared == "absent"]
        else:
            lead, lines = "Found:", [line for line in self._lines if line.target and line.declared != "absent"]
        absent = [line for line in lines if line.outcome in ("absent", "not_found")]
        return self._lists(
            (lead, [line for line in lines if line.reads and line.outcome not in ("trace", "inconclusive")]),
            ("Found as a trace:", [line for line in lines if line.outcome == "trace"]),
            ("Found, but in doubt:", [line for line in lines if line.outcome == "inconclusive" and line.reads]),
            ("Not excluded:", [line for line in lines if line.outcome == "inconclusive" and not line.reads]),
            ("Not tested:", [line for line in lines if line.outcome == "not_tested"]),
            (f"Absent, to the limit of {as_set(self._criteria.required_limit)}:", absent),
        )

    def amounts(self, check: Check) -> list[str]:
        """Those that are off, or else the first two that the label gives a share, or else the first."""
        amounts = [(line, line.amount) for line in self._lines if line.amount]
        off = [pair for pair in amounts if pair[1].result != PASSED]
        shown = off or [pair for pair in amounts if pair[0].declared_share][:2] or amounts[:1]
        sentences = []
        for line, amount in shown[:8]:
            unit = MASS if amount.is_by_mass else unit_of(line, self._profile).replace(MASS, check.facts["of"])
            sentences.append(
                f"Among the main ingredients, {name_of(line)} is {percent(amount.found)} of {unit}: the label means "
                f"{share_range(amount.label_low, amount.label_high)} of mass, "
                f"and {share_range(amount.accepted_low, amount.accepted_high)} is accepted."
            )
        sentences[1:] = [f"Of them, {sentence.partition(', ')[2]}" for sentence in sentences[1:]]
        if not all(amount.is_by_mass for _, amount in shown):
            sentences.append(
                "Only a calibration can decide." if off else "Without a calibration, only gross errors show."
            )
        return sentences

    def unknown(self, check: Check) -> list[str]:
        value, low, high, whole = (check.facts[key] for key in ("value", "low", "high", "of"))
        amount = f"{percent(value or 0)} of {whole}"
        if high and low != high:
            amount += f" ({lower_bound(low or 0)} to {upper_bound(high)})"
        if not self._profile or self._profile.has_whole_genomes:
            sentences = [f"{amount} is not explained by the references of any species."]
        else:
            blind = "the primers do not amplify" if self._profile.library == "amplicon" else "is unlike every reference"
            seen = f"Unknown relatives are {amount}." if value else "No unknown relative was seen."
            sentences = [seen, f"An organism that {blind} would not be seen."]
        if check.facts["lacking"]:
            sentences.append(f"It may be the declared {listed(check.facts['lacking'], 3)}, which the database lacks.")
        if check.result == OPEN or check.facts["lacking"]:
            sentences.append(f"The limit is {100 * check.facts['allowed']:.3g} %.")
        return sentences

    def replicates(self, check: Check) -> list[str]:
        count, invalid, names = (check.facts[key] for key in ("count", "invalid", "names"))
        sentences = []
        if names:
            sentences.append(
                f"The replicates disagree about {listed([name_of(Line(0, one, '')) for one in names], 8)}."
            )
        if invalid:
            sentences.append(f"Not valid, and left out: {invalid} of {count} replicates.")
        return sentences or [f"The {count} replicates agree."]

    def _lists(self, *groups: tuple[str, list[Line]]) -> list[str]:
        return [f"{lead} {listed(list(map(self._with_share, lines)), 30)}." for lead, lines in groups if lines]

    def _with_share(self, line: Line) -> str:
        if not line.found_share:
            return name_of(line)
        return f"{name_of(line)} at {percent(line.found_share)} of {unit_of(line, self._profile)}"


def share_range(low: float, high: float) -> str:
    least, most = (f"{100 * end:.0f}" if 0.01 <= end <= 0.99 else f"{100 * end:.3g}" for end in (low, high))
    if least == most:
        return f"{least} %"
    if low == 0 or high == 1:
        return f"at most {most} %" if low == 0 else f"at least {least} %"
    return f"{least} to {most} %"


_WRITERS: dict[str, Callable[[_Writer, Check], list[str]]] = {
    "unreadable": _Writer.unreadable,
    **dict.fromkeys(("no_species", "too_few_reads", "nothing_asked", "enough_reads"), _Writer.reads),
    "not_clean": _Writer.not_clean,
    **dict.fromkeys(("control_failed", "controls_passed"), _Writer.controls),
    "not_as_declared": _Writer.not_as_declared,
    "recovery": _Writer.recovery,
    "ingredients": _Writer.ingredients,
    "others": _Writer.others,
    **dict.fromkeys(("free_of", "targets"), _Writer.absences),
    "amounts": _Writer.amounts,
    "unknown_dna": _Writer.unknown,
    "replicates": _Writer.replicates,
}
