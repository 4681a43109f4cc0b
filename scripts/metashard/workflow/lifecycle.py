"""What happens around the jobs: locks, the withdrawal of outdated results, and the last words of a run."""

import atexit
import shutil
import sys
from dataclasses import dataclass, field

from metashard.errors import MetashardError, describe, exit_on_error, report, warn
from metashard.index.manifest import MANIFEST, Manifest
from metashard.results import console, layout, manifest
from metashard.workflow import job_logs, locks
from metashard.workflow.paths import WORK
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
        locks.hold(plan.database / WORK)


def start(plan: Plan) -> None:
    with exit_on_error():
        hold_folders(plan)
        finished = Manifest.of(plan.database) if (plan.database / MANIFEST).exists() else None
        if (finished and finished.build) != (plan.build.replaces if plan.build else plan.database_key):
            raise MetashardError(f"{plan.database}: changed while the run was planned; run the command again")
        plan.freeze()
        for log in job_logs.errors(plan):  # of an earlier attempt
            log.unlink()
        if finished and not plan.build:
            admit_database(plan, finished.id)
        elif plan.run and not manifest.database_id(plan.run.results):
            _withdraw_outdated(plan.run)


def admit_database(plan: Plan, database_id: str) -> None:
    """Once the database's id is known, make way for its results. Those of another database are kept."""
    if plan.required_id:
        manifest.require_database(database_id, plan.required_id, plan.config)
    if plan.run:
        results, earlier = plan.run.results, manifest.database_id(plan.run.results)
        if earlier and earlier != database_id:
            if not plan.config["update"]:
                manifest.require_database(database_id, earlier, plan.config | {"manifest": None})
            kept = layout.set_aside(results, earlier)
            warn(f"{results} held results of database {earlier}; they are now in {kept}")
        _withdraw_outdated(plan.run)


def _withdraw_outdated(run: RunPlan) -> None:
    """So that a run which fails leaves no older results that look like its own."""
    if not run.receipt.exists():
        shutil.rmtree(run.receipt.parent, ignore_errors=True)
        layout.withdraw(run.results, {plan.sample.name: plan.origin for plan in run.samples.values()})


def succeed(plan: Plan) -> LastWords:
    with exit_on_error():
        if plan.run and not plan.run.receipt.exists():  # Snakemake was asked for less, as with --until
            return LastWords(job_logs.warnings(plan), "")
        if plan.run:
            return LastWords(job_logs.warnings(plan), console.describe_results(plan.run.results))
        is_built = (plan.database / MANIFEST).exists()
        return LastWords(job_logs.warnings(plan), console.describe_database(plan.database) if is_built else "")


def fail(plan: Plan) -> LastWords:
    """Publish the samples that succeeded, and collect the jobs' errors, which so far reached only their logs."""
    errors = job_logs.errors(plan)
    messages, summary = list(errors.values()), ""
    if run := plan.run:
        failures = {
            entry.sample.name: next(
                (error for log, error in errors.items() if log.parent.name == key),
                f"the run ended before every job of {entry.sample.name} had started; run the command again",
            )
            for key, entry in run.samples.items()
            if not all(path.exists() for path in run.gathered(key))
        }
        if 0 < len(failures) < len(run.samples) and all(path.exists() for path in plan.awaited_database):
            from metashard.index.database import OpenDatabase
            from metashard.results.gather import gather

            try:
                gather(plan, run, OpenDatabase(plan.database), failures)
                summary = console.describe_results(run.results)
            except (MetashardError, OSError) as error:
                messages.append(describe(error))
    return LastWords(job_logs.warnings(plan), summary, list(dict.fromkeys(messages)))
