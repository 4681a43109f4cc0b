"""A line for each job that ends. A terminal shows only the latest, and those of failures."""

import logging
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TextIO

_ERASE_LINE = "\r\033[K"


class Progress(logging.Filter):
    """Listens to Snakemake's logger. It is a filter because Snakemake removes handlers that are not its own."""

    def __init__(self, stream: TextIO, name_of_log: Callable[[Path], str]) -> None:
        super().__init__()
        self._stream, self._name_of_log = stream, name_of_log
        self._names: dict[int, str] = {}
        self._done = self._total = 0

    def filter(self, record: logging.LogRecord) -> bool:
        fields = vars(record)
        event = getattr(fields.get("event"), "value", None)
        if event == "run_info":
            self._total = fields["stats"]["total"] - 1  # `all` does nothing
        elif event == "job_info" and fields["log"]:
            self._names[fields["jobid"]] = self._name_of_log(Path(fields["log"][0]))
        elif event == "job_finished" and fields["job_id"] in self._names:
            self._done += 1
            self._show(f"[{self._done}/{self._total}] {self._names[fields['job_id']]}", stays=False)
        elif event == "job_error":
            # Only a cluster's executor gives a cause: the job's state, or why it was not submitted.
            cause = (fields["rule_msg"] or "").strip().splitlines()[:1]
            name = self._names.get(fields["jobid"], fields["rule_name"])
            self._show(": ".join([f"[failed] {name}", *cause]), stays=True)
        return True

    def close(self) -> None:
        if self._stream.isatty():
            self._show("", stays=False)

    def _show(self, line: str, stays: bool) -> None:
        if not self._stream.isatty():
            line += "\n"
        else:
            line = _ERASE_LINE + (f"{line}\n" if stays else line[: shutil.get_terminal_size().columns - 1])
        with suppress(OSError):  # a closed terminal is no reason to stop the jobs
            self._stream.write(line)
            self._stream.flush()
