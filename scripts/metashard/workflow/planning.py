"""From a configuration to a plan. Whatever can be checked without reading the reads is checked here."""

import json
import math
import os
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

from metashard.errors import MetashardError
from metashard.files import file_digest, key_of, stamp
from metashard.io.entries import Sample
from metashard.io.sheets import read_samples
from metashard.results import layout, manifest
from metashard.settings import PATH_KEYS, Settings, complete, packaged
from metashard.version import __version__
from metashard.workflow import resources
from metashard.workflow.build_planning import changed_parameter, existing_database, plan_build
from metashard.workflow.paths import WORK, WORKFLOW, output_folder
from metashard.workflow.plan import FROZEN, Plan, RunPlan, SamplePlan, frozen_plan

# Raise a stage's version when the same inputs would give other bytes.
SPLIT_VERSION = QUERY_VERSION = PROFILE_VERSION = CONFIRM_VERSION = 1
EXAMPLE = WORKFLOW / "config" / "example"


def workflow_plan(given: Mapping[str, Any], is_cluster_job: bool) -> Plan:
    if is_cluster_job:
        return frozen_plan(_work_folder(stated_config(given)) / FROZEN)
    return make_plan(given)


def make_plan(given: Mapping[str, Any]) -> Plan:
    return _plan(json.dumps(stated_config(given), sort_keys=True, default=str))


def stated_config(given: Mapping[str, Any]) -> dict[str, Any]:
    """The user's settings over those of a run to repeat or of the example, with absolute paths and both folders."""
    complete(given)
    stated = {key: value for key, value in given.items() if value is not None}
    if "manifest" in stated:
        record = manifest.read(Path(stated["manifest"]).expanduser())
        stated = manifest.config_to_repeat(record, stated.get("database")) | stated
    elif not stated.keys() & {"references", "samples", "database"}:
        example = packaged("example/config.yaml")
        stated = example | {key: EXAMPLE / example[key] for key in PATH_KEYS if key in example} | stated
    stated = {key: packaged("config.yaml")[key] for key in ("database", "results")} | stated
    return stated | {key: os.path.abspath(os.path.expanduser(str(stated[key]))) for key in PATH_KEYS if key in stated}


def _work_folder(stated: Mapping[str, Any]) -> Path:
    return output_folder(stated["results" if "samples" in stated else "database"]) / WORK


@cache  # the launcher plans before it starts Snakemake, and a taxonomy should load once
def _plan(stated_json: str) -> Plan:
    stated = json.loads(stated_json)
    record = manifest.read(Path(stated["manifest"])) if "manifest" in stated else {}
    database = output_folder(stated["database"])
    if stated.get("samples") and output_folder(stated["results"]) == database:
        raise MetashardError(f"{database}: given for both the database and the results; choose two folders")
    existing = existing_database(complete(stated))
    config = complete((existing[1].parameters if existing else {}) | stated)
    settings = Settings.from_config(config)
    if record:
        if existing and not config["references"]:
            manifest.require_database(existing[1].id, record["database_id"], config)
        manifest.check_inputs(record, config)
    build = plan_build(config, settings, existing) if config["references"] else None
    if build:
        key, taxonomy, database_id = build.key, build.taxonomy, None
        new_bytes = resources.shard_bytes(build.bases / max(build.shards, 1), settings)
    else:
        assert existing
        if change := changed_parameter(existing[1], settings):
            raise MetashardError(f"{database}: {change}; leave that setting out, or build another database")
        key, taxonomy, database_id, new_bytes = existing[1].build, existing[1].taxonomy, existing[1].id, 0
    reused = existing[1].shards if existing and (not build or build.base) else []
    shard_bytes = [(existing[0] / name).stat().st_size for name in reused if existing]
    shard_bytes += [new_bytes] * (build.shards if build else 0)

    settings.check_taxa(taxonomy)
    run = _plan_run(config, settings, key, shard_bytes) if config["samples"] else None
    required_id = (
        record.get("database_id") or (run and not config["update"] and manifest.database_id(run.results)) or None
    )
    if database_id and required_id:
        manifest.require_database(database_id, required_id, config)
    return Plan(config, settings, _work_folder(stated), database, key, required_id if build else None, build, run)


def _plan_run(config: Mapping[str, Any], settings: Settings, database_key: str, shard_bytes: list[int]) -> RunPlan:
    results = output_folder(config["results"])
    samples = read_samples(Path(config["samples"]))
    declared = {}
    if config["declared"]:
        from metashard.io.declared import read_declared

        declared = read_declared(Path(config["declared"]), samples)
    query_key = key_of(QUERY_VERSION, database_key, settings.method, settings.kept_candidates, config["fan_in"])
    method_key = key_of(PROFILE_VERSION, query_key, asdict(settings))
    plans = [_plan_sample(sample, config, settings, method_key) for sample in samples]
    digests = {
        config[key]: file_digest(Path(config[key])) for key in ("references", "samples", "declared") if config[key]
    }
    rows = [(plan.key, plan.profile_key, plan.sample.blank, plan.sample.extra) for plan in plans]
    confirm_key = _confirm_key(config)
    key = key_of(__version__, rows, digests, config["kraken_reads"], confirm_key)
    outputs = layout.run_files(results, config["confirm"]) + [
        path for plan in plans for path in _missing_files(plan, results, config)
    ]
    by_key = {plan.key: plan for plan in plans}
    return RunPlan(
        results,
        key,
        query_key,
        database_key,
        confirm_key,
        shard_bytes,
        config["fan_in"],
        by_key,
        declared,
        digests,
        outputs,
    )


def _confirm_key(config: Mapping[str, Any]) -> str | None:
    if not config["confirm"]:
        if config["confirm_database"]:
            raise MetashardError("setting confirm_database: has no effect without confirm; set confirm=true")
        return None
    from metashard.blast.database import open_database
    from metashard.blast.programs import find_program

    find_program("blastn")
    find_program("makeblastdb")
    outside = config["confirm_database"] and open_database(Path(config["confirm_database"]), "nucl").stamps()
    return key_of(CONFIRM_VERSION, config["confirm_below"], config["confirm_reads"], outside)


def _missing_files(plan: SamplePlan, results: Path, config: Mapping[str, Any]) -> list[Path]:
    folder = layout.sample_folder(results, plan.sample.name)
    origin, written = layout.read_origin(folder)
    paths = layout.sample_files(results, plan.sample.name, config)
    if origin == plan.origin:  # only then are the depth tracks' names known
        paths += [folder / name for name in written if name.startswith(layout.DEPTH)]
    return [path for path in paths if not path.exists()]


def _plan_sample(sample: Sample, config: Mapping[str, Any], settings: Settings, method_key: str) -> SamplePlan:
    bases = sum(resources.read_bases(path) for lane in sample.lanes for path in (lane.first, lane.second) if path)
    chunks = config["chunks"] or min(max(math.ceil(bases / resources.CHUNK_BASES), 1), resources.MAX_CHUNKS)
    lanes = [[path and stamp(path) for path in (lane.first, lane.second, lane.cram_reference)] for lane in sample.lanes]
    key = key_of(SPLIT_VERSION, lanes, sample.platform, chunks, settings.sketch)
    threads = config["threads"] or resources.threads_for(bases)
    return SamplePlan(sample, key, key_of(method_key, sample.name, sample.library), chunks, bases, threads)
