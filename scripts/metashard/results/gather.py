"""Turns the samples' profiles into a results folder. The manifest comes last."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from metashard.errors import DamagedFileError
from metashard.exports import write_kraken_reads, write_run_formats, write_sample_formats
from metashard.exports.bedgraph import write_bedgraphs
from metashard.files import file_digest, link_or_copy, write_text
from metashard.index.database import OpenDatabase
from metashard.io.store import Store, origin_of
from metashard.io.tables import write_table
from metashard.model.result import BlastCheck, Profile
from metashard.model.tracks import load_tracks
from metashard.report import RunFacts, run_page, sample_page
from metashard.results import layout, manifest, tables
from metashard.workflow.plan import Plan, RunPlan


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
    inputs = dict(run.sheet_digests)
    outputs: dict[str, str] = {}
    for key, sample in done.items():
        profile, folder = profiles[sample.name], layout.sample_folder(run.results, sample.name)
        if not sample.blank:
            tables.compare_with_blanks(profile, blanks)
            profile.warnings += ["A blank of this run failed, so its reads are not shown."] * failed_blanks
        if run.confirm_key:
            checks = Store(run.opinion(key), "opinion", origin_of(run.opinion(key))).notes["checks"]
            profile.blast_checks = [BlastCheck(**check) for check in checks]
        digests = _write_sample(plan, run, key, database, profile, facts)
        inputs |= notes[key]["inputs"]
        outputs |= {str(folder.relative_to(run.results) / name): digest for name, digest in digests.items()}

    write_table(
        run.results / "abundance.tsv",
        list(tables.ABUNDANCE_COLUMNS),
        tables.abundance_rows(samples, profiles, failures),
    )
    write_table(
        run.results / "summary.tsv", list(tables.SUMMARY_COLUMNS), tables.summary_rows(samples, profiles, failures)
    )
    if run.confirm_key:
        write_table(run.results / layout.CONFIRM, tables.CONFIRM_COLUMNS, tables.confirm_rows(profiles.values()))
    write_run_formats(run.results, list(profiles.values()), database.taxonomy)
    write_text(run.results / layout.PAGE, run_page(samples, profiles, dict(failures), facts, run.declared))
    outputs |= _digests(run.results, layout.run_files(run.results, bool(run.confirm_key))[:-1])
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
) -> dict[str, str]:
    """Returns the files' digests. Those that an earlier run left are touched only where they would change."""
    files, folder = run.profile_files(key), layout.sample_folder(run.results, profile.sample)
    tracks = load_tracks(files["tracks"], origin_of(files["tracks"]))
    origin, views = files["profile"].parent.name, (layout.PAGE, layout.PROFILE)  # these depend on other samples
    fixed = [path for path in layout.sample_files(run.results, profile.sample, plan.config) if path.name not in views]

    def fixed_digests() -> dict[str, str]:
        return _digests(folder, [*filter(Path.exists, fixed), *sorted(folder.glob(f"{layout.DEPTH}/[!.]*"))])

    if not all(map(Path.exists, fixed)) or layout.read_origin(folder) != (origin, digests := fixed_digests()):
        (folder / layout.PROFILE).unlink(missing_ok=True)  # written last, so it vouches for the rest
        layout.write_origin(folder, origin, {})
        link_or_copy(files["reads"], folder / layout.READS)
        write_sample_formats(folder, profile, database.taxonomy)
        write_bedgraphs(folder / layout.DEPTH, profile, tracks, database.contigs)
        if plan.config["kraken_reads"]:
            write_kraken_reads(files["reads"], folder / layout.KRAKEN_READS)
        layout.write_origin(folder, origin, digests := fixed_digests())
    page = sample_page(
        run.samples[key].sample, profile, tracks, database.contigs, facts, run.declared.get(profile.sample, [])
    )
    for name, text in ((layout.PAGE, page), (layout.PROFILE, profile.to_json())):
        if not (folder / name).exists() or (folder / name).read_bytes() != text.encode():
            write_text(folder / name, text)
    return digests | _digests(folder, [folder / name for name in views])


def _digests(folder: Path, paths: list[Path]) -> dict[str, str]:
    return {str(path.relative_to(folder)): file_digest(path) for path in paths}
