"""What a plan will cost in all, and the refusal of a build that cannot finish."""

import shutil
from typing import NamedTuple

from metashard.errors import MetashardError, warn
from metashard.paths import WORK
from metashard.workflow import resources
from metashard.workflow.machine import usable_memory_mb
from metashard.workflow.plan import BuildPlan, Plan, RunPlan

SURELY_NEEDED = 0.85  # of an estimate; bases are guessed from files' sizes, and repeats are not indexed


class Estimate(NamedTuple):
    jobs: int
    needs: list[resources.Need]  # of the jobs that a cluster would get
    kept_bytes: float
    passing_bytes: float  # at most, beside the kept ones


def of_build(build: BuildPlan) -> Estimate:
    needs = [*map(resources.pack, build.packs.values()), *[resources.index(build)] * build.task.recipe.shards]
    kept = resources.shard_bytes(build.bases, build.task.settings)
    return Estimate(len(needs) + 2, needs, kept, resources.PACKED_BYTES * build.bases)


def of_run(run: RunPlan) -> Estimate:
    needs = [resources.report(run), *(resources.all_stages(run, one) for one in run.batches.values() if one.waiting)]
    for id, one in run.samples.items():
        if id not in run.batch_of and not one.profile.is_done:
            of_chunk = [resources.query(run, one)] * run.parts + [resources.merge(one)] * sum(map(len, run.hit_tree))
            needs += [resources.split(run, one), *of_chunk * one.query.chunks, resources.profile(run, one)]
    bases = sum(one.bases for one in run.samples.values())
    passing = resources.PIECE_BYTES
    if run.parts > 1:
        passing += 0.05 + run.parts / 250  # the parts' tables
    kept = resources.HIT_BYTES + 2 * resources.READ_BYTES  # reads.parquet is in the results and in the work folder
    return Estimate(len(needs) + 1, needs, bases * kept, bases * passing)


def require_room(plan: Plan, is_local: bool) -> None:
    """Only a local run is held to this machine's memory."""
    build = plan.build
    if not build or not build.packs:
        return
    folder, estimate, machine = plan.database, of_build(build), usable_memory_mb()
    resumed = [folder / WORK / f"packed/{id}.genomes" for id in build.packs] + [*folder.glob(f"*/{build.task.id}-*")]
    needed = estimate.kept_bytes + estimate.passing_bytes - sum(p.stat().st_size for p in resumed if p.exists())
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if SURELY_NEEDED * needed > free:
        raise MetashardError(
            f"{folder}: the build needs about {needed / 1e9:,.1f} GB of disk, and {free / 1e9:,.1f} GB are free; "
            "make room, or choose another folder with --database"
        )
    pack = max(build.packs.values(), key=lambda pack: max(pack.bases))
    largest = pack.references[pack.bases.index(max(pack.bases))].files[0].path
    smaller_shards = "set more shards" if plan.config["shards"] else f"set memory_mb={machine}"
    for (need, _), job, remedy in (
        (resources.pack(pack), f"{largest}: packing it", "use a larger machine, or limit the genome with a BED file"),
        (resources.index(build), f"{folder}: indexing a shard", smaller_shards),
    ):
        if is_local and SURELY_NEEDED * need > machine:
            raise MetashardError(f"{job} needs about {need:,.0f} MB, and this machine has {machine:,}; {remedy}")
        if need > plan.config["memory_mb"]:
            warn(f"{job} needs about {need:,.0f} MB, more than memory_mb")
