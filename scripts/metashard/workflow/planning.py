"""From a configuration to a plan. Whatever can be checked without reading the reads is checked here."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from metashard.amplicon.primers import load_primers, primer_files, with_absolute_paths
from metashard.classify.parts import count_parts
from metashard.entries import Sample
from metashard.errors import MetashardError
from metashard.faults import check_each
from metashard.files import file_digest
from metashard.jobs.batch import BatchTask
from metashard.jobs.claim import ClaimTask
from metashard.jobs.classify import ProfileTask, QueryTask
from metashard.jobs.confirm import ConfirmTask
from metashard.jobs.report import ReportTask
from metashard.paths import WORK, absolute, output_folder, source_key
from metashard.results import layout, manifest, ownership
from metashard.results.reporting import plan_reporting
from metashard.screen.selection import Screening
from metashard.settings import Settings, complete, example_config, packaged, with_absolute_files
from metashard.sheets.samples import read_samples
from metashard.stamps import Stamps
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.labels import with_taxa
from metashard.workflow import reference_sets, resources
from metashard.workflow.build_planning import changed_parameter, existing_database, plan_build, planned_bytes
from metashard.workflow.plan import Batch, Plan, RunPlan, SamplePlan, database_stamp, merge_tree

_FOLDERS = ("database", "results")


class _Database(NamedTuple):
    """What is known of it, also before it is built."""

    build: str
    id: str | None
    taxonomy: Taxonomy
    shard_bytes: list[int]


def make_plan(given: Mapping[str, Any], is_module: bool = False, is_cluster_job: bool = False) -> Plan:
    """In a module, other rules may yet make the reads. A cluster job plans again, and leaves the checks out."""
    stated = stated_config(given)
    typed = {key: str(given.get(key) or packaged("config.yaml")[key]) for key in _FOLDERS}
    folders = {key: typed[key] if str(absolute(typed[key])) == stated[key] else stated[key] for key in _FOLDERS}
    return _plan(json.dumps(stated | folders, sort_keys=True), is_module, is_cluster_job)


def stated_config(given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's settings over those of a run to repeat or of the example, with absolute paths and both folders."""
    stated = {key: value for key, value in complete(given).items() if given.get(key) is not None}
    if "manifest" in stated:
        record = manifest.read_to_repeat(absolute(stated["manifest"]))
        stated = manifest.config_to_repeat(record, stated.get("database")) | stated
    elif not stated.keys() & {"references", "samples", "database"}:
        stated = example_config() | stated
    stated = {key: packaged("config.yaml")[key] for key in _FOLDERS} | stated
    stated |= {"primers": with_absolute_paths(stated["primers"], absolute)} if "primers" in stated else {}
    return with_absolute_files(stated)


@cache  # the launcher plans before it starts Snakemake, and a taxonomy should load once
def _plan(stated_json: str, is_module: bool, is_cluster_job: bool) -> Plan:
    stated = json.loads(stated_json)
    record = manifest.read_to_repeat(Path(stated["manifest"])) if "manifest" in stated and not is_cluster_job else {}
    database = output_folder(stated["database"])
    if stated.get("samples") and absolute(stated["results"]) == absolute(database):
        raise MetashardError(f"{database}: given for both the database and the results; choose two folders")
    seen = database_stamp(database)
    existing = existing_database(complete(stated))
    config = reference_sets.with_taxonomy(complete((existing[1].parameters if existing else {}) | stated))
    if record:
        if existing and not config["references"]:
            manifest.require_database(existing[1].id, record["database_id"], config)
        manifest.check_inputs(record, config)
    is_settled = is_cluster_job and seen and not config["update"]
    build = plan_build(config, existing) if config["references"] and not is_settled else None
    if build:
        known = _Database(build.task.id, None, build.taxonomy, build.task.recipe.planned_bytes)
    else:
        assert existing
        change = changed_parameter(existing[1], Settings.from_config(config))
        if change:
            raise MetashardError(f"{database}: {change}; leave that setting out, or build another database")
        known = _Database(existing[1].build, existing[1].id, existing[1].taxonomy, planned_bytes(*existing))
    config = with_taxa(config, known.taxonomy)
    Settings.from_config(config).check_taxa(known.taxonomy)
    results, required_id = config["samples"] and output_folder(config["results"]), record.get("database_id")
    config |= {key: str(absolute(config[key])) for key in _FOLDERS}
    if results and not (is_cluster_job or required_id or config["update"]):
        required_id = manifest.in_folder(results).get("database_id")
    if known.id and required_id:
        manifest.require_database(known.id, required_id, config)
    stamps = Stamps((results or database) / WORK)
    run = _plan_run(config, results, known, None if known.id else required_id, stamps, is_module) if results else None
    if run and not is_cluster_job:
        ownership.require_free(results, run.claim.names)
    return Plan(config, database, seen, build, run, stamps)


def _plan_run(
    config: dict[str, Any], results: Path, database: _Database, required_id: str | None, stamps: Stamps, is_module: bool
) -> RunPlan:
    build, database_id, taxonomy, sizes = database
    work, settings = results / WORK, Settings.from_config(config)
    samples = read_samples(Path(config["samples"]), must_exist=not is_module, has_primers=bool(settings.primers))
    reporting = plan_reporting(config, samples, taxonomy)
    primers = dict.fromkeys(filter(None, [settings.primers, *(sample.primers for sample in samples)]))
    check_each(load_primers, primers)
    fastas = [path for typed in primers for path in primer_files(typed)]
    sheets = [*reference_sets.tables_in(config), Path(config["samples"])]
    inputs = {str(path): file_digest(path) for path in (*sheets, *fastas)} | reporting.digests
    made_later = {path for sample in samples for path in _files_of(sample)} if is_module else ()

    def stamp_of(path: Path) -> object:
        """A module's reads come and go, so their names alone identify them, and Snakemake watches their times."""
        return None if path in made_later else stamps.of(path)

    is_laid_out = bool(config["chunks"] or config["shards"])
    parts = count_parts(sizes, resources.part_budget(config["memory_mb"], settings), is_laid_out)
    screening = Screening.of(settings, resources.bases_in(sizes, settings))
    outside_files, plans = _outside_database(config), {}
    amplicons = sum(sample.library == "amplicon" for sample in samples)
    amplicon_threads = resources.amplicon_threads(amplicons, sizes, config["memory_mb"])
    for sample in samples:
        bases = sum(map(resources.read_bases, _files_of(sample, "first", "second")))
        chunks = config["chunks"] or (1 if is_module else resources.chunks_for(bases))
        reads = Sample(sample.name, sample.lanes, sample.platform, sample.library)
        query = QueryTask(
            reads, build, settings.method, settings.kept_candidates, screening, chunks, parts, config["fan_in"]
        )
        query.place(work / "samples", f"{_plain(sample.name)}-", stamp_of)
        own_primers = fastas if sample.library == "amplicon" else []
        profile = ProfileTask(query.id, replace(sample, extra={}), build, settings, own_primers)
        profile.place(work / "profiles", f"{query.id}.", stamp_of)
        asked = config["confirm_below"], config["confirm_reads"], config["confirm_database"], outside_files
        confirm = ConfirmTask(profile.id, reads, *asked) if config["confirm"] else None
        confirm = confirm and confirm.place(work / "opinions", f"{query.id}.", stamp_of)
        threads = config["threads"] or (
            amplicon_threads if sample.library == "amplicon" else resources.threads_for(bases)
        )
        plans[query.id] = SamplePlan(query, profile, confirm, _files_of(sample), bases, threads)

    batches = {}
    for group in _groups(list(plans.values()), parts, is_module or bool(config["chunks"])):
        label = _plain(group[0].query.sample.name) + (f"+{len(group) - 1}" if len(group) > 1 else "")
        task = BatchTask([one.profile.id for one in group], not is_module).place(work / "batches", f"{label}-")
        batches[task.id] = Batch(task, group, [one for one in group if is_module or not one.profile.is_done])

    profiles = {one.query.sample.name: one.profile.id for one in plans.values()}
    opinions = {one.query.sample.name: one.confirm.id for one in plans.values() if one.confirm}
    report = ReportTask(samples, profiles, opinions, build, settings, reporting, config["kraken_reads"], inputs)
    report.place(work / "runs", "", stamp_of, source_key())
    names = [*report.files, *(f"samples/{name}/{layout.DEPTH_FILES}" for name in profiles)]
    # In a module, a claim that changed after the build would run again.
    claim = ClaimTask(report.id, config, samples, names, None if is_module else database_id, required_id)
    claim.place(work / "claims", "", stamp_of)
    return RunPlan(results, sizes, parts, merge_tree(parts, config["fan_in"]), plans, batches, claim, report)


def _groups(plans: list[SamplePlan], parts: int, must_scatter: bool) -> list[list[SamplePlan]]:
    """Of the samples that are not scattered. The sheet alone decides them, so every cluster job finds the same."""
    amplicons = [one for one in plans if one.query.sample.library == "amplicon"]
    whole = [one for one in plans if one.query.sample.library != "amplicon" and one.query.chunks == 1]
    small = [one for one in whole if one.bases < resources.SMALL_SAMPLE_BASES and not must_scatter]
    groups = [[one] for one in whole if one.bases >= resources.SMALL_SAMPLE_BASES and parts == 1 and not must_scatter]
    small = small if parts == 1 or len(small) >= resources.MIN_BATCH_SAMPLES else []
    for alike, most in ((small, resources.BATCH_SAMPLES), (amplicons, resources.AMPLICON_BATCH_SAMPLES)):
        count = math.ceil(len(alike) / most)
        groups += [alike[len(alike) * at // count : len(alike) * (at + 1) // count] for at in range(count)]
    return groups


def _files_of(sample: Sample, *kinds: str) -> list[Path]:
    paths = (getattr(lane, kind) for lane in sample.lanes for kind in kinds or vars(lane))
    return [path for path in paths if path]


def _plain(name: str) -> str:
    """Safe as a wildcard, which travels through a cluster job's command line."""
    return re.sub(r"[^\w.-]", "_", name)


def _outside_database(config: Mapping[str, Any]) -> list[Path]:
    """The files of `confirm_database`."""
    if not config["confirm"]:
        if config["confirm_database"]:
            raise MetashardError("setting confirm_database: has no effect without confirm; set confirm=true")
        return []
    from metashard.blast.database import open_database
    from metashard.blast.programs import find_program

    find_program("blastn")
    find_program("makeblastdb")
    return open_database(Path(config["confirm_database"]), "nucl").files() if config["confirm_database"] else []
