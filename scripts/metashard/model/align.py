"""`method: align`: presence first, quantity second."""

import numpy as np

from metashard.bits.layout import PIECE_BASES, UNIT_PIECES
from metashard.index.database import OpenDatabase
from metashard.io.entries import Sample
from metashard.model import clades
from metashard.model.assignment import assign_reads
from metashard.model.evidence import GroupEvidence, gather_evidence
from metashard.model.findings import Case, Findings
from metashard.model.groups import MAX_GROUPS, MIN_UNITS, Group, bundle, count_ties, form_groups
from metashard.model.kernels.bundles import ONE, Groups
from metashard.model.merged import MergedHits
from metashard.model.presence import Library, Outcome, Verdict, judge_all
from metashard.model.reads_table import ReadSink
from metashard.model.result import Profile
from metashard.model.tracks import Track
from metashard.settings import Settings

NOISY_ERROR_RATE = 0.01
_SISTER_SHARE = 0.05  # of a group's reads that another's must amount to there, for their order to matter


def profile_by_alignment(
    profile: Profile, hits: MergedHits, database: OpenDatabase, sample: Sample, settings: Settings, sink: ReadSink
) -> list[Track]:
    """Fill in `profile`."""
    totals = hits.totals
    library = Library(
        hits.scale,
        min(totals.compared_bases / max(totals.reads, 1), UNIT_PIECES * PIECE_BASES),
        hits.units_per_read,
        totals.error_rate,
        is_noisy=sample.platform in ("nanopore", "pacbio"),
        is_amplicon=sample.library == "amplicon",
        is_assembled=sample.platform == "contigs",
    )

    def weigh(groups: list[Group]) -> tuple[Groups, list[GroupEvidence], list[Verdict]]:
        bundled, territories = bundle(groups, database)
        evidence = gather_evidence(hits, groups, bundled, territories)
        limits = [clades.max_divergence(database, group.genome, settings) for group in groups]
        return bundled, evidence, judge_all(evidence, limits, library, settings)

    ties = count_ties(hits, database)
    groups, stray_units = form_groups(
        ties, database, 1 if library.is_assembled else min(MIN_UNITS, settings.min_fragments)
    )
    bundled, evidence, verdicts = weigh(groups)
    if order := _better_order(evidence, verdicts):
        groups = [groups[at] for at in order]
        bundled, evidence, verdicts = weigh(groups)
    assignment = assign_reads(hits, database, ties, groups, bundled, verdicts, library, sink)

    cases = []
    for at, parts in enumerate(zip(groups, evidence, verdicts)):
        bins = slice(bundled.bin_starts[at], bundled.bin_starts[at + 1])
        depths = assignment.depths
        width = 1 << int(bundled.bin_shifts[at])
        track = Track(groups[at].genome, width, (depths.cover[bins] / (ONE * width)).astype(np.float32))
        cases.append(Case(*parts, depths.units[bins], depths.bases[bins], int(depths.own[at]) / ONE, track))
    findings = Findings(cases, stray_units, assignment.direct_reads, database, library, settings, totals.reads)
    profile.direct_reads, profile.findings = assignment.direct_reads, findings.rows()
    profile.own_reads, profile.detection_limit = findings.own_reads(), findings.detection_limit()
    profile.compared_bases = hits.scale
    if totals.pairs:
        spans = np.trim_zeros(assignment.depths.spans, "b")
        spans[:1] = 0  # a mate was not found
        profile.insert_sizes = spans.tolist()
        if spans.any():
            profile.quality["insert_size"] = 10 * int(np.searchsorted(spans.cumsum(), spans.sum() / 2)) + 5
    found = [case.evidence for case in cases if case.verdict.outcome is Outcome.FOUND]
    if found and not library.is_amplicon:
        distinct = sum(group.fragments for group in found) / sum(int(group.owned.sum()) for group in found)
        profile.quality["duplicate_share"] = round(1 - distinct, 3)
    if len(groups) == MAX_GROUPS:
        profile.warnings.append(f"Only the {MAX_GROUPS:,} species with the most reads were judged.")
    if library.is_noisy and library.error_rate > NOISY_ERROR_RATE and found:
        profile.warnings.append(
            f"With {100 * library.error_rate:.1f} % of errors, a close relative that the database lacks may pass as "
            "its sister, and identities are understated."
        )
    shown = {finding.genome for finding in profile.findings}
    return [case.track for case in cases if case.group.genome in shown]


def _better_order(evidence: list[GroupEvidence], verdicts: list[Verdict]) -> list[int] | None:
    """Stray reads may put an absent species ahead of a trace of its sister, whose ties it then owns."""
    sizes = [verdict.own_units * (verdict.outcome is Outcome.FOUND) for verdict in verdicts]
    for later, group in enumerate(evidence):
        for earlier in np.flatnonzero(group.sources).tolist():
            if 0 < sizes[earlier] < sizes[later] and group.sources[earlier] >= _SISTER_SHARE * sizes[earlier]:
                weights = [size or verdict.foreign_units for size, verdict in zip(sizes, verdicts)]
                return sorted(range(len(sizes)), key=lambda at: -weights[at])
    return None
