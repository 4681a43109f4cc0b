"""The run at a glance."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from metashard.entries import Sample
from metashard.model.result import Finding, Profile, dna_share_of
from metashard.report import RunFacts
from metashard.report.composition import COLOURS, Part, by_share, host_share, named, parts_of
from metashard.report.letterhead import Letterhead
from metashard.report.matrix import matrix_data
from metashard.report.rendering import clade_name, render, with_data
from metashard.report.statuses import FOUND, as_reported
from metashard.verdict.bounds import is_against_organelles, relatives_of, testable_share, testable_whole, whole_of
from metashard.verdict.ingredients import Ingredient
from metashard.verdict.records import BatchVerdict, SampleVerdict
from metashard.verdict.shares import measured_in
from metashard.verdict.taxa import Taxa


@dataclass(frozen=True)
class Entry:
    """A finished sample."""

    sample: Sample
    profile: Profile
    verdict: SampleVerdict

    @property
    def host_share(self) -> float | None:
        return host_share(self.profile)

    @property
    def relatives(self) -> list[Finding]:
        return relatives_of(self.profile)

    @property
    def flagged(self) -> list[Finding]:
        return [finding for finding in self.profile.findings if finding.status in FOUND and finding.blank_flag]

    @property
    def carried_over(self) -> list[tuple[Finding, str]]:
        """Findings, each with the sample that it may have come from."""
        notes = (note for note in self.verdict.notes if note.carry_over_from)
        return [(self.profile.findings[note.finding], note.carry_over_from) for note in notes]

    def bar(self, colours: dict[int, int]) -> tuple[list[Part], float, str]:
        """Its parts, their sum, and what that is. Against organelles, nearly all of a sample is like no reference."""
        parts = parts_of(self.profile, colours)
        if is_against_organelles(self.profile):
            return parts[:-1], testable_share(self.profile), testable_whole(self.profile)
        return parts, 1.0, whole_of(self.profile)


def draw_run(
    samples: list[Sample],
    batch: BatchVerdict,
    facts: RunFacts,
    letterhead: Letterhead,
    own_words: Iterable[Ingredient] = (),
) -> str:
    """The page links to samples/NAME/report.html and validation.html."""
    entries = [
        Entry(sample, as_reported(batch.profiles[sample.name], facts.taxonomy), batch.samples[sample.name])
        for sample in samples
        if sample.name in batch.profiles
    ]
    criteria, legend = next(iter(batch.samples.values())).criteria, _most_abundant(entries)
    warnings, replicates = defaultdict(list), defaultdict(list)
    for entry in entries:
        for warning in dict.fromkeys(entry.profile.warnings):
            warnings[warning].append(entry.verdict)
    for verdict in batch.samples.values():
        replicates[(verdict.item or verdict).sample].append(verdict)
    items = [item for item in batch.items.values() if item.role == "sample"]
    discordant = [item for item in items if _has_discordant_replicates(item)]
    unread = [name for name in batch.samples if name not in batch.profiles]
    page = render(
        "run.html",
        ("format.js", "taxon_search.js", "matrix.js") if entries else (),
        entries=entries,
        verdicts=batch.samples,
        judged=[item for item in items if item.lines or item in discordant],
        discordant=discordant,
        replicates=replicates,
        unread=unread,
        calibration=batch.calibration,
        is_fitted=batch.is_fitted,
        criteria=criteria,
        letterhead=letterhead,
        measured=" or of ".join(sorted({_measured(entry.profile) for entry in entries})),
        whole=" or of ".join(sorted({whole_of(entry.profile) for entry in entries})),
        legend=list(legend.values()),
        colours={taxid: at for at, taxid in enumerate(legend)},
        named=named,
        warnings=warnings,
        clade=clade_name(facts),
        facts=facts,
        libraries={sample.library for sample in samples},
    )
    finished = [(entry.profile, entry.verdict) for entry in entries]
    return with_data(page, matrix_data(finished, unread, Taxa(facts.taxonomy, criteria, own_words)))


def _measured(profile: Profile) -> str:
    return "the marker's reads" if len(profile.markers) > 1 else measured_in(profile)


def _has_discordant_replicates(item: SampleVerdict) -> bool:
    return any(check.name == "Replicates" and check.result == "open" for check in item.checks)


def _most_abundant(entries: list[Entry]) -> dict[int, Finding]:
    """The taxa that get a colour, each with one of its findings."""
    totals: dict[int, float] = defaultdict(float)
    examples = {}
    for profile in (entry.profile for entry in entries if entry.verdict.valid):
        whole = testable_share(profile)
        for finding in by_share(profile):
            totals[finding.taxid] += dna_share_of(finding, profile) / whole
            examples[finding.taxid] = finding
    return {taxid: examples[taxid] for taxid in sorted(totals, key=lambda taxid: (-totals[taxid], taxid))[:COLOURS]}
