"""`method: align`: first the sources, then their names."""

from dataclasses import replace

import numpy as np

from metashard.entries import Sample
from metashard.index.database import OpenDatabase
from metashard.model.assignment import assign_reads
from metashard.model.error_rate import estimate_error_rate
from metashard.model.findings import ShotgunFindings
from metashard.model.gaps import long_reads_outside_gaps, with_gaps_filled
from metashard.model.library import Library
from metashard.model.merged import MergedHits
from metashard.model.naming import name_sources
from metashard.model.parameters import GAP_SHARES
from metashard.model.reads_table import ReadSink
from metashard.model.result import Profile
from metashard.model.sources import Sources
from metashard.model.subsample import draw_subsample
from metashard.model.tracks import Track
from metashard.settings import Settings

NOISY_ERROR_RATE = 0.01


def profile_by_alignment(
    profile: Profile, hits: MergedHits, database: OpenDatabase, sample: Sample, settings: Settings, sink: ReadSink
) -> list[Track]:
    """Fill in `profile`."""
    hits = long_reads_outside_gaps(hits, database)
    errors = estimate_error_rate(hits, sample.platform)
    hits = replace(hits, totals=replace(hits.totals, error_rate=max(errors.total, errors.stated)))
    subsample = with_gaps_filled(draw_subsample(hits, database), database)
    library = Library(hits, subsample, errors, sample.platform, database, settings)
    sources = Sources(library)
    named = name_sources(sources.found, sources.fits)
    members = [source for source in named if source.is_counted]
    findings = ShotgunFindings(sources, named)
    drawn = sorted({source.species for source in named if source.has_share} | {*findings.rejected})
    assignment = assign_reads(library, members, drawn, findings.excluded, sink)
    profile.direct_reads = assignment.direct_reads
    findings.fill_in(profile)
    if not all(fit.has_converged for fit in sources.fits):
        profile.warnings.append("A fit did not converge, so close species may be less well separated than stated.")

    profile.compared_bases = hits.scale
    if hits.totals.pairs:
        spans = np.trim_zeros(assignment.spans, "b")
        spans[:1] = 0  # a mate was not found
        profile.insert_sizes = spans.tolist()
        if spans.any():
            profile.quality["insert_size"] = 10 * int(np.searchsorted(spans.cumsum(), spans.sum() / 2)) + 5
    if len(library.subsample.weights):
        profile.quality["duplicate_share"] = round(1 - 1 / library.copies, 3)
    if any(source.has_share for source in named):
        profile.quality["error_rate"] = round(errors.total, 6)
        profile.warnings += errors.messages(hits.totals.has_qualities)
        if sample.platform in GAP_SHARES and errors.total > NOISY_ERROR_RATE:
            profile.warnings.append(
                f"With {100 * errors.total:.1f} % of errors, a close relative that the database lacks may pass as "
                "its sister, and identities are uncertain."
            )
    shown = {finding.genome for finding in profile.findings}
    return [track for track in assignment.tracks if track.genome in shown]
