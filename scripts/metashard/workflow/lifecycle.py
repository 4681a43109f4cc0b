"""What happens around the jobs: the lock, the results of a run that failed in part, and the last words."""

import atexit
import errno
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

from metashard.errors import MetashardError, describe, exit_on_error, report, warn
from metashard.index.manifest import MANIFEST, Manifest
from metashard.jobs.common import stored
from metashard.paths import WORK
from metashard.results import console, layout, manifest
from metashard.workflow import job_logs, locks, slurm, wiring
from metashard.workflow.plan import Plan, RunPlan


@dataclass(frozen=True)
class LastWords:
    warnings: list[str]
    summary: str
    errors: list[str] = field(default_factory=list)

    def say(self) -> None:
        for warning in self.warnings:
            warn(warning)
        if self.summary:
            print(self.summary)
            sys.stdout.flush()  # so that the errors come last
        for error in self.errors:
            report(error)

    def say_at_exit(self) -> None:
        """Snakemake goes on talking after its hooks."""
        atexit.register(self.say)


def hold_folders(plan: Plan) -> None:
    locks.hold(plan.work)
    if plan.build:
        locks.hold(plan.database.folder / WORK)


def is_finished(plan: Plan) -> bool:
    if plan.build or not plan.run:
        return not plan.build
    record = manifest.in_folder(plan.run.results)
    return record.get("run") == plan.run.key and manifest.is_whole(plan.run.results, record)


def start(plan: Plan) -> None:
    with exit_on_error():
        hold_folders(plan)
        folder = plan.database.folder
        finished = Manifest.of(folder).build if (folder / MANIFEST).exists() else None
        if finished != (plan.build.replaces if plan.build else plan.database.build):
            raise MetashardError(f"{folder}: changed while the run was planned; run the command again")
        slurm.wrap_commands(plan.work, wiring.python_command(plan.work))
        shutil.rmtree(plan.work / "logs", ignore_errors=True)
        for log in job_logs.errors(_logs(plan)):  # of an earlier attempt at the build
            log.unlink()


def succeed(plan: Plan) -> LastWords:
    with exit_on_error():
        summary = ""  # if Snakemake was asked for less, as with --until
        if plan.run and manifest.in_folder(plan.run.results).get("run") == plan.run.key:
            summary = console.describe_results(plan.run.results)
        elif not plan.run and plan.database_done.exists():
            summary = console.describe_database(plan.database.folder)
        return LastWords(job_logs.warnings(_logs(plan)), summary)


def fail(plan: Plan) -> LastWords:
    """Collect the jobs' errors, which so far reached only their logs, and publish the samples that succeeded."""
    errors = job_logs.errors(_logs(plan))
    messages, summary = [line for lines in errors.values() for line in lines], ""
    if (run := plan.run) and run.draft.exists() and job_logs.INTERRUPTED not in messages:
        try:
            if failures := _failures(run, errors):
                write_results(plan, run, failures)
                run.draft.unlink()  # the next run starts with its claim
                summary = console.describe_results(run.results)
        except (MetashardError, OSError) as error:
            if not (messages and getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)):  # a job has said so
                messages.append(describe(error))
    return LastWords(job_logs.warnings(_logs(plan)), summary, list(dict.fromkeys(messages)))


def write_results(plan: Plan, run: RunPlan, failures: dict[str, str]) -> None:
    """The last three rules, in this process: Snakemake does not run them once a sample has failed."""
    from metashard.jobs import report, results

    ids = [id for name, id in run.id_of.items() if name not in failures]
    profiles, listings = list(map(run.profile, ids)), list(map(run.listing_of, ids))
    opinions = run.opinions(*ids)
    report.summarise(plan.database, run.reporting, failures, run.draft, profiles, opinions, run.verdicts, run.listing())
    report.samples(plan.database, run.draft, run.verdicts, profiles, listings)
    results.finish(run.input_digests, run.draft, [run.listing(), *listings], run.results / layout.MANIFEST)


def _failures(run: RunPlan, errors: dict[Path, list[str]]) -> dict[str, str]:
    """By the sample's name. A stored failure is deleted, so that the next run tries that sample again."""
    logged = {log.parent.name: " ".join(lines) for log, lines in errors.items()}
    batches = *run.classify_batches, *run.profile_batches, *run.amplicon_batches
    logged |= {id: logged[batch.label] for batch in batches if batch.label in logged for id in batch.ids}
    failures = {}
    for name, id in run.id_of.items():
        try:
            for path in (run.profile(id), *run.opinions(id)):
                stored(path)
        except FileNotFoundError:
            failures[name] = logged.get(id, f"the run ended before the jobs of {name}; run the command again")
        except MetashardError as error:
            failures[name] = describe(error)
            for path in (run.profile(id), run.names(id)):
                path.unlink(missing_ok=True)
    return failures


def _logs(plan: Plan) -> list[Path]:
    folders = (plan.build.work, plan.work) if plan.build else (plan.work,)
    return [log for folder in folders for log in sorted((folder / "logs").rglob("*.log"))]
