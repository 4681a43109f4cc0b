"""What happens around the jobs: locks, the withdrawal of outdated results, and the last words of a run."""

import shutil
from pathlib import Path

from metashard._database.manifest import Manifest
from metashard._errors import ERROR, WARNING, MetashardError, describe, exit_on_error, report, warn
from metashard._pipeline import locks
from metashard._pipeline.paths import WORK
from metashard._pipeline.plan import Plan, RunPlan
from metashard._results import layout, manifest


def hold_folders(plan: Plan) -> None:
    locks.hold(plan.work)
    if plan.build:
        locks.hold(plan.database / WORK)


def start(plan: Plan) -> None:
    with exit_on_error():
        hold_folders(plan)
        plan.freeze()
        for log in _logs(plan):
            if _lines(log, ERROR):  # of an earlier attempt
                log.unlink()
        if not plan.build:
            admit_database(plan, Manifest.of(plan.database).id)
        elif plan.run and not manifest.database_id(plan.run.results):
            _withdraw_outdated(plan.run)


def admit_database(plan: Plan, database_id: str) -> None:
    """Once the database's id is known, make way for its results. Those of another database are kept."""
    if plan.required_id:
        manifest.require_database(database_id, plan.required_id, plan.config)
    if plan.run:
        results, earlier = plan.run.results, manifest.database_id(plan.run.results)
        if earlier and earlier != database_id:
            kept = layout.set_aside(results, earlier)
            warn(f"{results} held results of database {earlier}; they are now in {kept}")
        _withdraw_outdated(plan.run)


def _withdraw_outdated(run: RunPlan) -> None:
    """So that a run which fails leaves no older results that look like its own."""
    if not run.receipt.exists():
        shutil.rmtree(run.receipt.parent, ignore_errors=True)
        layout.withdraw(
            run.results, {plan.sample.name: f"{key}-{plan.profile_key}" for key, plan in run.samples.items()}
        )


def finish(plan: Plan) -> None:
    from metashard._results.console import describe_database, describe_results

    with exit_on_error():
        for warning in dict.fromkeys(line for log in _logs(plan) for line in _lines(log, WARNING)):
            warn(warning)
        print(describe_results(plan.run.results) if plan.run else describe_database(plan.database))


def fail(plan: Plan) -> list[str]:
    """Publish the samples that succeeded. Returns the jobs' errors, which so far reached only their logs."""
    errors = {log: lines[-1] for log in _logs(plan) if (lines := _lines(log, ERROR))}
    messages = list(dict.fromkeys(errors.values()))
    if run := plan.run:
        failures = {
            sample.sample.name: next(
                (error for log, error in errors.items() if log.parent.name == key),
                f"a job ended without a result; its log is in {run.work / 'logs' / key}",
            )
            for key, sample in run.samples.items()
            if not all(path.exists() for path in run.profile_files(key).values())
        }
        if 0 < len(failures) < len(run.samples) and all(path.exists() for path in plan.awaited_database):
            from metashard._database.database import OpenDatabase
            from metashard._results.console import describe_results
            from metashard._results.gather import gather

            try:
                gather(plan, run, OpenDatabase(plan.database), failures)
                print(describe_results(run.results))
            except (MetashardError, OSError) as error:
                messages.append(describe(error))
    return messages


def report_failure(plan: Plan) -> None:
    for message in fail(plan):
        report(message)


def _logs(plan: Plan) -> list[Path]:
    folders = [plan.build.work / "logs"] if plan.build else []
    if plan.run:
        folders += [plan.run.work / "logs" / name for name in (*plan.run.samples, "run")]
    return [log for folder in folders for log in sorted(folder.glob("*.log"))]


def _lines(log: Path, prefix: str) -> list[str]:
    lines = log.read_text(encoding="utf-8", errors="replace").splitlines()
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
