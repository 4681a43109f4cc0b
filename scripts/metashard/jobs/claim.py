"""The first job in a results folder. Snakemake deletes a job's outputs before it starts, so this one has no result."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metashard.entries import Sample
from metashard.errors import WARNING
from metashard.files import write_json
from metashard.index.manifest import Manifest
from metashard.results import manifest, ownership
from metashard.tasks import Task


@dataclass
class ClaimTask(Task):
    run: str  # the id of the report's task
    config: dict[str, Any]
    samples: list[Sample]
    names: list[str]  # that the run may write
    database_id: str | None  # if it is known beforehand
    required_id: str | None


def claim(task: ClaimTask, draft: Path) -> None:
    """Move earlier results aside, and draft the manifest."""
    database_id = task.database_id or Manifest.of(Path(task.config["database"])).id
    if task.required_id:
        manifest.require_database(database_id, task.required_id, task.config)
    for earlier in set(draft.parents[1].glob("*")) - {draft.parent}:
        shutil.rmtree(earlier, ignore_errors=True)  # without its draft, no job of an earlier run publishes any more
    message = ownership.claim(task.home, task.run, task.names)
    if message:
        print(WARNING + message, flush=True)  # past the job's log, as a module shows none
    write_json(draft, manifest.draft(task.run, task.config, database_id, task.samples))
