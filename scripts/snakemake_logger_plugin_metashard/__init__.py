"""`snakemake --logger metashard`: a line for each job that ends. A terminal shows only the latest, and failures.

Snakemake finds a plugin by the name of its package, which is why this one stands beside `metashard`.
"""

import logging
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent

_STDERR = 2
_ERASE_LINE = "\r\033[K"


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False

    def __post_init__(self) -> None:
        self._names: dict[int, str] = {}
        self._done = self._total = 0

    def emit(self, record: logging.LogRecord) -> None:
        # Snakemake imports every plugin at its start, before a clone's Snakefile can choose its own package.
        from metashard.workflow.job_logs import job_name

        fields = vars(record)
        event = fields.get("event")
        if event == LogEvent.RUN_INFO:
            self._total = fields["stats"]["total"] - 1  # `all` does nothing
        elif event == LogEvent.JOB_INFO and fields["log"]:
            self._names[fields["jobid"]] = job_name(Path(fields["log"][0]))
        elif event == LogEvent.JOB_FINISHED and fields["job_id"] in self._names:
            self._done += 1
            _show(f"[{self._done}/{self._total}] {self._names[fields['job_id']]}", stays=False)
        elif event == LogEvent.JOB_ERROR:
            # Only a cluster's executor gives a cause: the job's state, or why it was not submitted.
            cause = (fields["rule_msg"] or "").strip().splitlines()[:1]
            name = self._names.get(fields["jobid"], fields["rule_name"])
            _show(": ".join([f"[failed] {name}", *cause]), stays=True)
        elif record.levelno >= logging.WARNING:
            print(record.getMessage(), file=sys.stderr)  # the launcher shows these if no job explains a failure

    def close(self) -> None:
        if os.isatty(_STDERR):
            _show("", stays=False)
        super().close()


def _show(line: str, stays: bool) -> None:
    if not os.isatty(_STDERR):
        line += "\n"
    else:
        line = _ERASE_LINE + (f"{line}\n" if stays else line[: shutil.get_terminal_size().columns - 1])
    with suppress(OSError):  # a closed terminal is no reason to stop the jobs
        os.write(_STDERR, line.encode(errors="replace"))
