"""The run at a glance."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from metashard.io.declared import Declared
from metashard.io.entries import Sample
from metashard.model.result import COUNTED, Finding, Profile
from metashard.report import RunFacts, wording
from metashard.report.declarations import Comparer, Comparison
from metashard.report.rendering import render, with_data
from metashard.report.statuses import FOUND, STATUSES, as_reported, is_unmet_target

COLOURS = 12  # as many as screen.css defines; the remaining taxa share a grey
MAX_CALIBRATOR_LINES = 30


@dataclass(frozen=True)
class Segment:
    colour: str
    name: str
    share: float


@dataclass(frozen=True)
class Entry:
    """A finished sample."""

    sample: Sample
    profile: Profile
    comparison: Comparison | None

    @property
    def link(self) -> str:
        return f"samples/{quote(self.sample.name, safe='')}/report.html"

    @property
    def counted(self) -> list[Finding]:
        return sorted(self.having(*COUNTED), key=lambda finding: (-(finding.genome_share or 0), finding.taxid))

    @property
    def relatives(self) -> list[Finding]:
        return self.having("relative")

    @property
    def flagged(self) -> list[Finding]:
        return [finding for finding in self.having(*FOUND) if finding.blank_flag]

    @property
    def unassigned(self) -> float | None:
        return 1 - self.profile.assigned / self.profile.reads if self.profile.reads else None

    def having(self, *statuses: str) -> list[Finding]:
        return [finding for finding in self.profile.findings if finding.status in statuses]


def draw_run(
    samples: list[Sample],
    profiles: dict[str, Profile],
    failures: dict[str, str],
    facts: RunFacts,
    declared: dict[str, list[Declared]],
) -> str:
    comparer = Comparer(facts)
    entries = []
    for sample in samples:
        if sample.name in profiles and sample.name not in failures:
            profile = as_reported(profiles[sample.name])
            entries.append(Entry(sample, profile, comparer.compare(profile, declared.get(sample.name, []))))
    finished = {entry.sample.name for entry in entries}
    legend = _most_abundant(entries)
    warnings = defaultdict(list)
    for entry in entries:
        for warning in dict.fromkeys(entry.profile.warnings):
            warnings[warning].append(entry)
    page = render(
        "run.html",
        ("format.js", "matrix.js") if entries else (),
        samples=samples,
        entries=entries,
        failed=[(sample, failures.get(sample.name, "no result")) for sample in samples if sample.name not in finished],
        segments={entry.sample.name: _segments(entry, legend) for entry in entries},
        legend=list(legend.values()),
        has_others=any(finding.genome_share and finding.taxid not in legend for e in entries for finding in e.counted),
        warnings=warnings,
        clade=facts.taxonomy[comparer.clade].name if comparer.clade else "",
        facts=facts,
        most_lines=MAX_CALIBRATOR_LINES,
    )
    return with_data(page, _matrix(entries))


def _most_abundant(entries: list[Entry]) -> dict[int, Finding]:
    """The taxa that get a colour, each with one of its findings."""
    totals: dict[int, float] = defaultdict(float)
    examples = {}
    for entry in entries:
        for finding in entry.counted:
            if finding.genome_share:
                totals[finding.taxid] += finding.genome_share
                examples[finding.taxid] = finding
    return {taxid: examples[taxid] for taxid in sorted(totals, key=lambda taxid: (-totals[taxid], taxid))[:COLOURS]}


def _segments(entry: Entry, legend: dict[int, Finding]) -> list[Segment]:
    shares: dict[int, float] = defaultdict(float)
    for finding in entry.counted:
        shares[finding.taxid] += finding.genome_share or 0
    segments = [Segment(str(at), legend[taxid].name, shares.pop(taxid, 0)) for at, taxid in enumerate(legend)]
    return [segment for segment in (*segments, Segment("other", "Other taxa", sum(shares.values()))) if segment.share]


def _matrix(entries: list[Entry]) -> dict[str, Any]:
    """Sparse: a cell is its column, status, genome share, upper bound, read share, reads and marks."""
    rows: dict[tuple[int, bool], dict[str, Any]] = {}
    statuses = list(STATUSES)
    for column, entry in enumerate(entries):
        undeclared = set(map(id, entry.comparison.undeclared if entry.comparison else ()))
        # The script keeps a sample's first cell of a row, so the stronger status leads.
        for finding in sorted(entry.profile.findings, key=lambda finding: statuses.index(finding.status)):
            relative = finding.status == "relative"  # a row of its own, or it would read as the taxon itself
            row = rows.setdefault(
                (finding.taxid, relative),
                {
                    "taxid": finding.taxid,
                    "name": finding.name,
                    "common": wording.common_name(finding.name),
                    "rank": finding.rank,
                    "relative": relative,
                    "cells": [],
                },
            )
            bound = finding.genome_share_high if is_unmet_target(finding) else None
            shares = map(_short, (finding.genome_share, bound, finding.read_share))
            marks = "U" * (id(finding) in undeclared) + "B" * bool(finding.blank_flag and finding.status in FOUND)
            row["cells"].append([column, statuses.index(finding.status), *shares, finding.reads, marks])
    return {
        "samples": [{"name": entry.sample.name, "link": entry.link, "blank": entry.sample.blank} for entry in entries],
        "statuses": statuses,
        "rows": [rows[key] for key in sorted(rows)],
    }


def _short(share: float | None) -> float | None:
    """The digits of abundance.tsv."""
    return None if share is None or share != share else float(f"{share:.6g}")
