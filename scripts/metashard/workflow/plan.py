"""What a run will do: its tasks, and how they are dealt to jobs. The rules say which files pass between them."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from metashard.files import key_of, stamp
from metashard.index.manifest import MANIFEST
from metashard.jobs.batch import BatchTask
from metashard.jobs.claim import ClaimTask
from metashard.jobs.classify import ProfileTask, QueryTask
from metashard.jobs.confirm import ConfirmTask
from metashard.jobs.database import BuildTask, PackTask
from metashard.jobs.report import ReportTask
from metashard.paths import WORK
from metashard.results.ownership import DRAFT
from metashard.stamps import Stamps
from metashard.taxonomy.tree import Taxonomy


def database_stamp(folder: Path) -> object:
    return (folder / MANIFEST).exists() and stamp(folder / MANIFEST)


def merge_tree(leaves: int, fan_in: int) -> list[list[range]]:
    """For each level above the leaves, the children of each of its nodes."""
    if leaves == 1:
        return []
    nodes = -(-leaves // fan_in)
    level = [range(leaves * node // nodes, leaves * (node + 1) // nodes) for node in range(nodes)]
    return [level, *merge_tree(nodes, fan_in)]


@dataclass(frozen=True)
class BuildPlan:
    task: BuildTask
    packs: dict[str, PackTask]  # by id
    taxonomy: Taxonomy
    replaces: str | None  # the key of the finished database in the folder
    base_mask: Path | None

    @cached_property
    def done(self) -> Path:
        """Snakemake deletes a job's outputs, so an update ends with a file that no finished database has."""
        folder = self.task.recipe.folder
        return self.task.folder / f"updated-{os.urandom(4).hex()}" if self.replaces else folder / MANIFEST

    @property
    def bases(self) -> int:
        return sum(sum(pack.bases) for pack in self.packs.values())


@dataclass(frozen=True)
class SamplePlan:
    query: QueryTask
    profile: ProfileTask
    confirm: ConfirmTask | None
    reads: list[Path]
    bases: int  # estimated from the files' sizes
    threads: int


@dataclass(frozen=True)
class Batch:
    """Samples that pass all stages in one job, and so share the time that a job takes to start."""

    task: BatchTask
    members: list[SamplePlan]
    waiting: list[SamplePlan]  # that have no profile yet

    @property
    def threads(self) -> int:
        return max(member.threads for member in self.members)


@dataclass(frozen=True)
class RunPlan:
    results: Path
    shard_bytes: list[int]
    parts: int  # query jobs for each chunk: a part is as many shards as fit in one job
    hit_tree: list[list[range]]
    samples: dict[str, SamplePlan]  # by the id of the query task, which is the wildcard `sample`
    batches: dict[str, Batch]  # by id
    claim: ClaimTask
    report: ReportTask

    @property
    def draft(self) -> Path:
        """Of the manifest, while the results folder is this run's. It holds paths, so after a move it is made anew."""
        folders = self.claim.config["results"], self.claim.config["database"]
        return self.results / WORK / "drafts" / key_of(self.report.id, folders) / DRAFT

    @cached_property
    def batch_of(self) -> dict[str, Batch]:
        return {member.query.id: batch for batch in self.batches.values() for member in batch.members}


@dataclass(frozen=True)
class Plan:
    config: dict[str, Any]  # complete, with absolute paths
    database: Path
    database_stamp: object  # when the plan was made
    build: BuildPlan | None
    run: RunPlan | None
    stamps: Stamps

    @property
    def work(self) -> Path:
        return (self.run.results if self.run else self.database) / WORK

    def save_tasks(self) -> None:
        for task in (self.build.task, *self.build.packs.values()) if self.build else ():
            task.save()
        self.stamps.save()
        run = self.run
        if run:
            own = (task for one in run.samples.values() for task in (one.query, one.profile, one.confirm) if task)
            for task in (*own, *(batch.task for batch in run.batches.values()), run.claim, run.report):
                task.save()
            for batch in run.batches.values():
                if batch.waiting and batch.task.may_reuse:  # a damaged profile may have been deleted since
                    (batch.task.folder / "done").unlink(missing_ok=True)
