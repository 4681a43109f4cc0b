"""What a plan will cost in all, and the refusal of a build that cannot finish."""

import shutil
from collections.abc import Iterator
from typing import NamedTuple

from metashard.errors import MetashardError, warn
from metashard.settings import Settings
from metashard.workflow import resources
from metashard.workflow.machine import usable_memory_mb
from metashard.workflow.plan import BuildPlan, Plan, RunPlan

SURELY_NEEDED = 0.85  # of an estimate; bases are guessed from files' sizes, and repeats are not indexed


class Estimate(NamedTuple):
    jobs: int
    needs: list[resources.Need]  # of the jobs that a cluster would get
    kept_bytes: float
    passing_bytes: float  # at most, beside the kept ones

    @property
    def cpu_seconds(self) -> float:
        return sum(need.cpu_seconds for need in self.needs)

    @property
    def memory_mb(self) -> int:
        return max(map(resources.memory_mb, self.needs), default=0)


def of_build(build: BuildPlan, settings: Settings) -> Estimate:
    needs = [resources.pack(build, batch, settings) for batch in build.batches]
    needs += [resources.index(build, settings)] * build.recipe.shards
    jobs = len(needs) + sum(build.mask_tree.widths[1:]) + 2
    return Estimate(jobs, needs, resources.shard_bytes(build.bases, settings), resources.PACKED_BYTES * build.bases)


def of_run(run: RunPlan) -> Estimate:
    needs, bases = resources.of_run(run), sum(entry.bases for entry in run.samples.values())
    passing = resources.CHUNK_BYTES + (run.parts > 1) * (0.05 + run.parts / 250)  # the parts' tables
    return Estimate(len(needs) + 3, needs, bases * (resources.HIT_BYTES + resources.READ_BYTES), bases * passing)


def require_room(plan: Plan, is_local: bool) -> None:
    """Only a local run is held to this machine's memory."""
    if not (build := plan.build):
        return
    folder, estimate = build.recipe.folder, of_build(build, plan.settings)
    resumed = (*map(build.packed, build.batches), *build.shards)
    needed = (
        estimate.kept_bytes + estimate.passing_bytes - sum(path.stat().st_size for path in resumed if path.exists())
    )
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if SURELY_NEEDED * needed > free:
        raise MetashardError(
            f"{folder}: the build needs about {needed / 1e9:,.1f} GB of disk, and {free / 1e9:,.1f} GB are free; "
            "make room, or choose another folder with --database"
        )
    budget, machine = plan.config["memory_mb"], usable_memory_mb()
    for need, job, remedy in _largest_jobs(build, plan, machine):
        if is_local and SURELY_NEEDED * need > machine:
            raise MetashardError(f"{job} needs about {need:,.0f} MB, and this machine has {machine:,}; {remedy}")
        if need > budget:
            warn(f"{job} needs about {need:,.0f} MB, more than memory_mb")


def _largest_jobs(build: BuildPlan, plan: Plan, machine_mb: int) -> Iterator[tuple[float, str, str]]:
    """Of each kind: its memory, what it does, and how to make it smaller."""
    if not build.batches:
        return
    key, batch = max(build.batches.items(), key=lambda item: max(item[1].bases))
    largest = batch.references[batch.bases.index(max(batch.bases))].files[0].path
    remedy = "use a larger machine, or limit the genome with a BED file"
    yield resources.pack(build, key, plan.settings).memory_mb, f"{largest}: packing it", remedy
    remedy = "set more shards" if plan.config["shards"] else f"set memory_mb={machine_mb}"
    yield resources.index(build, plan.settings).memory_mb, f"{build.recipe.folder}: indexing a shard", remedy
