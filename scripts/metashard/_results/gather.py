"""Turns the samples' profiles into a results folder. The manifest comes last."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from metashard._database.database import OpenDatabase
from metashard._errors import DamagedFileError
from metashard._exports import write_kraken_reads, write_run_formats, write_sample_formats
from metashard._exports.bedgraph import write_bedgraphs
from metashard._files import file_digest, link_or_copy, write_text
from metashard._inputs.tables import write_table
from metashard._pipeline.plan import Plan, RunPlan
from metashard._profile.result import Profile
from metashard._profile.tracks import load_tracks
from metashard._report import RunFacts, run_page, sample_page
from metashard._results import layout, manifest, tables
from metashard._store import Store, origin_of


def gather(plan: Plan, run: RunPlan, database: OpenDatabase, failures: Mapping[str, str]) -> None:
    # This job may have outlived its run, and be overwriting the results of a later one.
    for receipt in run.receipt.parent.glob("*"):
        receipt.unlink(missing_ok=True)
    samples = [entry.sample for entry in run.samples.values()]
    done = {key: entry.sample for key, entry in run.samples.items() if entry.sample.name not in failures}
    notes = {key: _stored_notes(run.profile_files(key)) for key in done}
    profiles = {sample.name: Profile.from_json(notes[key]["profile"]) for key, sample in done.items()}
    blanks = [profiles[sample.name] for sample in done.values() if sample.blank]
    failed_blanks = any(sample.blank and sample.name in failures for sample in samples)

    facts = RunFacts(database.manifest.id, manifest.versions(), asdict(plan.settings), database.taxonomy)
    inputs, written = dict(run.sheet_digests), []
    for key, sample in done.items():
        profile, folder = profiles[sample.name], layout.sample_folder(run.results, sample.name)
        if not sample.blank:
            tables.compare_with_blanks(profile, blanks)
            profile.warnings += ["A blank of this run failed, so its reads are not shown."] * failed_blanks
        _write_sample(plan, run, key, database, profile, facts)
        inputs |= notes[key]["inputs"]
        written += [*layout.sample_files(run.results, sample.name, plan.config), *sorted(folder.glob("depth/[!.]*"))]

    write_table(
        run.results / "abundance.tsv",
        list(tables.ABUNDANCE_COLUMNS),
        tables.abundance_rows(samples, profiles, failures),
    )
    write_table(
        run.results / "summary.tsv", list(tables.SUMMARY_COLUMNS), tables.summary_rows(samples, profiles, failures)
    )
    write_run_formats(run.results, list(profiles.values()), database.taxonomy)
    write_text(run.results / layout.PAGE, run_page(samples, profiles, dict(failures), facts, run.declared))
    written += layout.run_files(run.results)[:-1]
    outputs = {str(path.relative_to(run.results)): file_digest(path) for path in written}
    manifest.write(run.results, plan.config, database.manifest.id, samples, inputs, outputs, failures)
    if not failures:
        write_text(run.receipt, "")


def _stored_notes(files: Mapping[str, Path]) -> dict[str, Any]:
    notes = Store(files["profile"], "profile", origin_of(files["profile"])).notes
    if not files["reads"].exists() or file_digest(files["reads"]) != notes["reads_digest"]:
        raise DamagedFileError(files["profile"], f"its {layout.READS} is missing or damaged")
    return notes


def _write_sample(
    plan: Plan, run: RunPlan, key: str, database: OpenDatabase, profile: Profile, facts: RunFacts
) -> None:
    """Files that an earlier run left are touched only where they would change."""
    files, folder = run.profile_files(key), layout.sample_folder(run.results, profile.sample)
    contigs_of = cache(database.contigs)
    tracks = load_tracks(files["tracks"], origin_of(files["tracks"]))
    if not all(path.exists() for path in layout.sample_files(run.results, profile.sample, plan.config)):
        (folder / layout.PROFILE).unlink(missing_ok=True)  # written last, so it vouches for the rest
        write_text(folder / layout.ORIGIN, files["profile"].parent.name)
        link_or_copy(files["reads"], folder / layout.READS)
        write_sample_formats(folder, profile, database.taxonomy)
        write_bedgraphs(folder / layout.DEPTH, profile, tracks, contigs_of)
        if plan.config["kraken_reads"]:
            write_kraken_reads(files["reads"], folder / layout.KRAKEN_READS)
    page = sample_page(
        run.samples[key].sample, profile, tracks, contigs_of, facts, run.declared.get(profile.sample, [])
    )
    for name, text in ((layout.PAGE, page), (layout.PROFILE, profile.to_json())):
        if not (folder / name).exists() or (folder / name).read_bytes() != text.encode():
            write_text(folder / name, text)
