"""A sample's profile from its merged hit tables, by either method."""

from collections.abc import Callable

import pyarrow as pa

from metashard.entries import Sample
from metashard.index.database import OpenDatabase
from metashard.model.causes import likely_causes
from metashard.model.merged import MergedHits
from metashard.model.reads_table import ReadSink
from metashard.model.result import Profile
from metashard.model.tracks import Track
from metashard.reads.ends import describe_cuts
from metashard.settings import Settings

FEW_ASSIGNED, HARDLY_ASSIGNED = 0.5, 0.05


def estimate(
    hits: MergedHits,
    database: OpenDatabase,
    sample: Sample,
    settings: Settings,
    write_reads: Callable[[pa.RecordBatch], object],
) -> tuple[Profile, list[Track]]:
    totals = hits.totals
    profile = Profile(sample.name, settings.method, database.manifest.id, totals.reads, 0, {}, [])
    profile.quality = {
        "bases": totals.bases,
        "trimmed_share": totals.trimmed_bases / totals.bases if totals.bases else None,
        "merged_share": totals.merged_pairs / totals.pairs if totals.pairs else None,
        "error_rate": totals.error_rate if totals.bases else None,
        "insert_size": None,
        "duplicate_share": None,
    }
    profile.warnings += describe_cuts(totals.cuts, totals.pairs > 0)
    sink, tracks = ReadSink(hits, database, settings.method, write_reads), []
    if settings.method == "align":
        from metashard.model.align import profile_by_alignment

        tracks = profile_by_alignment(profile, hits, database, sample, settings, sink)
    else:
        from metashard.model.hits_rule import profile_by_hits

        profile_by_hits(profile, hits, database, settings, sink)
    assigned = profile.assigned + (profile.host_reads or 0)
    if not totals.reads:
        profile.warnings.append("The sample has no reads.")
    elif assigned < FEW_ASSIGNED * totals.reads and not sample.blank:
        if profile.has_whole_genomes or not assigned:  # against organelles it is as it should be
            profile.warnings.append("Most reads are unassigned; shares of genome copies describe only the rest.")
        if assigned < HARDLY_ASSIGNED * totals.reads:
            profile.warnings += likely_causes(profile, hits, database, sample)
    if sample.platform == "illumina" and totals.pieces > 2 * totals.reads:
        profile.warnings.append("These are long reads; set the sample's platform.")
    return profile, tracks
