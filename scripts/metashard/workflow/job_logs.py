"""What the jobs' logs say. A log that ends in neither success nor an error is that of a job that was killed."""

import re
import shutil
from pathlib import Path

from metashard.errors import ERROR, WARNING
from metashard.workflow.plan import Plan

DONE = "metashard: done: "
_FULL_DISK_BYTES = 1 << 20


def job_name(plan: Plan, log: Path) -> str:
    """Such as `query chunk0 shard1 of beef`."""
    name = re.sub("-[0-9a-f]{16}$", "", log.stem).replace("-", " ")
    entry = plan.run.samples.get(log.parent.name) if plan.run else None
    return f"{name} of {entry.sample.name}" if entry else name


def warnings(plan: Plan) -> list[str]:
    return list(dict.fromkeys(line for log in _logs(plan) for line in _marked(_lines(log), WARNING)))


def errors(plan: Plan) -> dict[Path, str]:
    """One line for each job that started and did not succeed."""
    return {log: _cause(plan, log, lines) for log in _logs(plan) if not _marked(lines := _lines(log), DONE)}


def full_disk(folder: Path) -> str | None:
    """A full disk takes no log either."""
    is_full = shutil.disk_usage(folder).free < _FULL_DISK_BYTES
    return f"{folder}: No space left on device" if is_full else None


def _cause(plan: Plan, log: Path, lines: list[str]) -> str:
    if reported := _marked(lines, ERROR):
        return reported[-1]
    if "KeyboardInterrupt" in lines:
        return "interrupted; the same command resumes the run"
    if crash := _marked(lines, "Fatal Python error: ") or (_marked(lines, "Traceback ") and lines):
        ending = f"crashed ({crash[-1]})"
    else:
        ending = "was killed, perhaps for lack of memory or time"
    return full_disk(log.parent) or f"the job {job_name(plan, log)} {ending}; its log is {log}"


def _logs(plan: Plan) -> list[Path]:
    folders = [plan.build.work / "logs"] if plan.build else []
    if plan.run:
        folders += [plan.run.work / "logs" / name for name in (*plan.run.samples, "run")]
    return [log for folder in folders for log in sorted(folder.glob("*.log"))]


def _lines(log: Path) -> list[str]:
    return log.read_text(encoding="utf-8", errors="replace").splitlines()


def _marked(lines: list[str], prefix: str) -> list[str]:
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
