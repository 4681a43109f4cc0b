"""What the jobs' logs say. A log that ends in neither success nor an error is that of a job that was killed."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from metashard.errors import DONE, ERROR, WARNING

INTERRUPTED = "interrupted; the same command resumes the run"
_FULL_DISK_BYTES = 1 << 20


def job_name(log: Path) -> str:
    """Such as `query chunk0 shard1 of beef`."""
    job, sample = (re.sub("-[0-9a-f]{16}$", "", part) for part in (log.stem, log.parent.name))
    job = job.replace("-", " ")
    return f"{job} of {sample}" if log.parent.parent.name == "logs" else job


def warnings(logs: Iterable[Path]) -> list[str]:
    return list(dict.fromkeys(line for log in logs for line in _marked(_lines(log), WARNING)))


def errors(logs: Iterable[Path]) -> dict[Path, list[str]]:
    """For each job that started and did not succeed."""
    said = {log: _lines(log) for log in logs}
    unfinished = {log: lines for log, lines in said.items() if not _marked(lines, DONE)}
    return {log: _marked(lines, ERROR) or [_cause(log, lines)] for log, lines in unfinished.items()}


def full_disk(folder: Path) -> str | None:
    """A full disk takes no log either."""
    is_full = shutil.disk_usage(folder).free < _FULL_DISK_BYTES
    return f"{folder}: No space left on device" if is_full else None


def _cause(log: Path, lines: list[str]) -> str:
    if "KeyboardInterrupt" in lines:
        return INTERRUPTED
    crash = _marked(lines, "Fatal Python error: ") or (_marked(lines, "Traceback ") and lines)
    ending = f"crashed ({crash[-1]})" if crash else "was killed, perhaps for lack of memory or time"
    return full_disk(log.parent) or f"the job {job_name(log)} {ending}; its log is {log}"


def _lines(log: Path) -> list[str]:
    return log.read_text(encoding="utf-8", errors="replace").splitlines()


def _marked(lines: list[str], prefix: str) -> list[str]:
    return [line.removeprefix(prefix) for line in lines if line.startswith(prefix)]
