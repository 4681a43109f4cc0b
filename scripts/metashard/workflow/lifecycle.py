"""What happens around the jobs: the locks, the results of a run that failed in part, and the closing message."""

import errno
import shutil
from pathlib import Path
from typing import NamedTuple

from metashard.errors import MetashardError, describe, exit_on_error, report, warn
from metashard.index.manifest import MANIFEST
from metashard.jobs.report import write_results
from metashard.paths import WORK
from metashard.results import console, layout, manifest
from metashard.workflow import job_logs, locks, pruning, slurm
from metashard.workflow.plan import Plan, RunPlan, database_stamp


class ClosingMessage(NamedTuple):
    warnings: list[str]
    summary: str
    errors: list[str]

    def show(self) -> None:
        for warning in self.warnings:
            warn(warning)
        if self.summary:
            print(self.summary, flush=True)  # so that the errors come last
        for error in self.errors:
            report(error)


def hold_folders(plan: Plan) -> None:
    locks.hold(plan.work)
    if plan.build:
        locks.hold(plan.database / WORK)


def is_finished(plan: Plan) -> bool:
    if plan.build or not plan.run:
        return not plan.build
    record = manifest.in_folder(plan.run.results)
    return record.get("run") == plan.run.report.id and manifest.is_whole(plan.run.results, record)


def prepare(plan: Plan) -> None:
    """Before Snakemake looks at the files, also for a dry run."""
    plan.save_tasks()
    if plan.run and (plan.run.results / layout.MANIFEST).exists():
        plan.run.draft.unlink(missing_ok=True)  # it has been used, by a run that had no hook to delete it


def start(plan: Plan) -> None:
    with exit_on_error():
        hold_folders(plan)
        if database_stamp(plan.database) != plan.database_stamp:
            raise MetashardError(f"{plan.database}: changed while the run was planned; run the command again")
        slurm.wrap_commands(plan.work)
        shutil.rmtree(plan.work / "logs", ignore_errors=True)
        for log in job_logs.errors(_logs(plan)):  # of an earlier attempt at the build
            log.unlink()


def succeed(plan: Plan, is_new: bool = True) -> ClosingMessage:
    with exit_on_error():
        summary = ""  # if Snakemake was asked for less, as with --until
        if plan.run and manifest.in_folder(plan.run.results).get("run") == plan.run.report.id:
            summary = console.describe_results(plan.run.results, is_new)
            _tidy(plan, plan.run)
        elif not plan.run and (not plan.build or plan.build.done.exists()):
            summary = console.describe_database(plan.database)
        if plan.build and plan.build.done.exists():
            pruning.prune_build(plan.database, plan.build)
        return ClosingMessage(job_logs.warnings(_logs(plan)), summary, [])


def fail(plan: Plan) -> ClosingMessage:
    """Publish the samples that succeeded, and collect the jobs' errors, which so far reached only their logs."""
    errors = job_logs.errors(_logs(plan))
    messages, summary = [line for lines in errors.values() for line in lines], ""
    run = plan.run
    if run and run.draft.exists() and job_logs.INTERRUPTED not in messages:
        try:
            failures = _failures(run, errors)
            if failures:  # Snakemake does not run the report then
                write_results(run.report, plan.database / MANIFEST, run.draft, 1, failures)
                summary = console.describe_results(run.results)
                _tidy(plan, run)
        except (MetashardError, OSError) as error:
            if not (messages and getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)):  # a job has said so
                messages.append(describe(error))
    return ClosingMessage(job_logs.warnings(_logs(plan)), summary, list(dict.fromkeys(messages)))


def _tidy(plan: Plan, run: RunPlan) -> None:
    """Only once the results are out: a mistaken command that is stopped costs no earlier work."""
    plan.stamps.learn(manifest.read(run.results)["inputs"])
    plan.stamps.save()
    pruning.prune_run(plan.work, run)


def _failures(run: RunPlan, errors: dict[Path, list[str]]) -> dict[str, str]:
    """By the sample's name."""
    logged, failures = {log.parent.name: " ".join(lines) for log, lines in errors.items()}, {}
    for id, one in run.samples.items():
        name = one.query.sample.name
        if not all(map(Path.exists, run.report.stored(name))):
            of_batch = logged.get(run.batch_of[id].task.id) if id in run.batch_of else None
            failures[name] = (
                logged.get(id) or of_batch or f"the run ended before {name} was done; run the command again"
            )
    return failures


def _logs(plan: Plan) -> list[Path]:
    folders = (plan.build.task.folder, plan.work) if plan.build else (plan.work,)
    return [log for folder in folders for log in sorted((folder / "logs").rglob("*.log"))]
