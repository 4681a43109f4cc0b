"""The entry points that rules call: `python -m metashard.workflow.jobs PLAN JOB WILDCARD...`.

Each imports only what it needs. A stored file's origin is its path in the work folder, which holds its digests.
"""

import faulthandler
import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from metashard.errors import DamagedFileError, MetashardError, exit_on_error
from metashard.files import write_text
from metashard.io.store import Store, origin_of, write_store
from metashard.threads import ordered_map
from metashard.workflow.job_logs import DONE
from metashard.workflow.paths import WORK
from metashard.workflow.plan import BuildPlan, Plan, RunPlan, frozen_plan

if TYPE_CHECKING:
    from metashard.index.database import OpenDatabase


def pack(plan: Plan, build: BuildPlan, batch: str) -> None:
    from metashard.index.packing import pack_batch

    files = build.packed(batch), build.repeats(batch), build.annotation(batch)
    pack_batch(build.batches[batch].references, plan.settings, batch, *files)


def catalog(plan: Plan, build: BuildPlan) -> None:
    from metashard.index.assembly import write_catalog

    write_catalog(build, plan.settings)


def index(plan: Plan, build: BuildPlan, shard: str) -> None:
    from metashard.index.assembly import shard_intervals
    from metashard.index.shards import build_shard

    intervals, path = shard_intervals(build, int(shard)), build.shard(shard)
    keys = {interval.genome.batch for interval in intervals}
    batches = {key: Store(build.packed(key), "packed genomes", key) for key in keys}
    build_shard(intervals, batches, plan.settings.kmer_length, path, path.stem)


def unite_masks(plan: Plan, build: BuildPlan, level: str, node: str) -> None:
    from metashard.index.mask import unite_masks

    masks = [Store(path, "mask") for path in build.masks_below(int(level), node)]
    unite_masks(masks, build.mask_node(int(level), node), build.key)


def publish(plan: Plan, build: BuildPlan) -> None:
    from metashard.index.assembly import publish
    from metashard.workflow.lifecycle import admit_database

    admit_database(plan, publish(build).id)
    write_text(build.receipt, "")


def split(plan: Plan, run: RunPlan, sample: str, threads: str) -> None:
    from metashard.reads.split import split_sample

    chunks = [run.chunk(sample, chunk) for chunk in range(run.samples[sample].chunks)]
    split_sample(run.samples[sample].sample, chunks, run.ledger(sample), sample, plan.settings.sketch, int(threads))


def query(plan: Plan, run: RunPlan, sample: str, chunk: str, shard: str, threads: str) -> None:
    from metashard.classify.query import ShardQuery

    pieces = Store(run.chunk(sample, chunk), "chunk", f"{sample}/{chunk}")
    ask = ShardQuery(_database(plan), int(shard), plan.settings.method, plan.settings.kept_candidates, int(threads))
    path = run.hits(sample, chunk, 0, shard)
    with write_store(path, "hit table", origin_of(path)) as table:
        for block in ordered_map(lambda at: ask(pieces[at]), range(len(pieces)), int(threads)):
            table.add(block)


def merge(plan: Plan, run: RunPlan, sample: str, chunk: str, level: str, node: str, threads: str) -> None:
    from metashard.classify.query import merge_blocks

    tables = [Store(path, "hit table", origin_of(path)) for path in run.hits_below(sample, chunk, int(level), node)]
    slots, keep = _database(plan).slots(plan.settings.method).slots, plan.settings.kept_candidates
    path = run.hits(sample, chunk, int(level), node)
    with write_store(path, "hit table", origin_of(path)) as merged:
        for block in ordered_map(
            lambda at: merge_blocks((table[at] for table in tables), slots, keep), range(len(tables[0])), int(threads)
        ):
            merged.add(block)


def profile(plan: Plan, run: RunPlan, sample: str, threads: str) -> None:
    from metashard.model.stored import profile_stored_hits

    ledger = Store(run.ledger(sample), "ledger", sample)
    roots = [Store(path, "hit table", origin_of(path)) for path in run.roots(sample)]
    entry, files = run.samples[sample].sample, run.profile_files(sample)
    profile_stored_hits(_database(plan), entry, ledger, roots, plan.settings, int(threads), files)


def blast_database(plan: Plan, run: RunPlan, shard: str) -> None:
    from metashard.confirm.subjects import index_shard

    index_shard(_database(plan), int(shard), run.blast_database(shard))


def confirm(plan: Plan, run: RunPlan, sample: str, threads: str) -> None:
    from metashard.blast.database import Database, load_database
    from metashard.confirm.opinion import second_opinion
    from metashard.model.result import Profile
    from metashard.results.manifest import check_input

    files, config = run.profile_files(sample), plan.config
    notes = Store(files["profile"], "profile", origin_of(files["profile"])).notes
    for path, digest in notes["inputs"].items():
        check_input(Path(path), digest)
    checks = second_opinion(
        Profile.from_json(notes["profile"]),
        run.samples[sample].sample,
        files["reads"],
        list(map(load_database, run.blast_databases)),
        config["confirm_database"] and Database(Path(config["confirm_database"]), "nucl"),
        config["confirm_below"],
        config["confirm_reads"],
        int(threads),
    )
    with write_store(run.opinion(sample), "opinion", origin_of(run.opinion(sample))) as store:
        store.notes["checks"] = list(map(vars, checks))


def gather(plan: Plan, run: RunPlan) -> None:
    from metashard.results.gather import gather

    gather(plan, run, _database(plan), {})


def _database(plan: Plan) -> "OpenDatabase":
    from metashard.index.database import OpenDatabase

    database = OpenDatabase(plan.database)
    if database.manifest.build != plan.database_key:
        raise MetashardError(f"{plan.database}: changed during the run; run the command again")
    return database


Job = Callable[..., None]
_BUILD_JOBS: list[Job] = [pack, catalog, index, unite_masks, publish]
_RUN_JOBS: list[Job] = [split, query, merge, profile, blast_database, confirm, gather]


def main(plan_file: str, name: str, *wildcards: str) -> None:
    faulthandler.enable()
    sys.setswitchinterval(0.0002)  # a thread back from a kernel would wait 5 ms for the interpreter
    job = next(job for job in _BUILD_JOBS + _RUN_JOBS if job.__name__ == name)
    with exit_on_error():
        plan = frozen_plan(Path(plan_file))
        build = plan.build if job in _BUILD_JOBS else None
        try:
            job(plan, build or plan.run, *wildcards)
        except DamagedFileError as error:
            if not (error.path.is_relative_to(plan.work) or error.path.is_relative_to(plan.database / WORK)):
                raise
            error.path.unlink()
            raise MetashardError(f"{error.path}: {error.cause}; it is deleted, so run the command again") from None
    print(f"{DONE}{time.process_time():.1f} s of CPU time", file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
    gc.freeze()  # the collector would walk every module on exit
