"""Removes the intermediates of earlier tasks, so that a work folder does not grow with every run. Never a result.

A job that has outlived its run may still be writing there. It then fails or leaves a folder that the next run removes.
"""

import shutil
from collections.abc import Container, Iterable
from pathlib import Path

from metashard.files import PARTIAL_SUFFIX
from metashard.paths import WORK
from metashard.workflow.plan import BuildPlan, RunPlan


def prune_run(work: Path, run: RunPlan) -> None:
    samples = run.samples.values()
    in_use = {
        "samples": {one.query.id for one in samples},
        "profiles": {one.profile.id for one in samples},
        "opinions": {one.confirm.id for one in samples if one.confirm},
        "batches": set(run.batches),
        "claims": {run.claim.id},
        "runs": {run.report.id},
    }
    for kind, ids in in_use.items():
        remove_others(work.glob(f"{kind}/*"), ids)
        for left in list(work.glob(f"{kind}/*/*")):  # by jobs that were killed
            if left.is_dir():
                shutil.rmtree(left, ignore_errors=True)
            elif left.suffix == PARTIAL_SUFFIX:
                left.unlink(missing_ok=True)
    remove_others(work.glob("subjects/*"), [run.report.build])
    shutil.rmtree(work / "drafts", ignore_errors=True)  # so the report never runs again without a claim


def prune_build(database: Path, build: BuildPlan) -> None:
    """Of a finished build only the logs are worth keeping."""
    work = database / WORK
    remove_others(work.glob("[0-9a-f]" * 16), [build.task.id])
    remove_others([work / "packs", work / "packed", work / "annotations"], [])


def remove_others(folders: Iterable[Path], in_use: Container[str]) -> None:
    for folder in list(folders):
        if folder.name not in in_use:
            shutil.rmtree(folder, ignore_errors=True)
