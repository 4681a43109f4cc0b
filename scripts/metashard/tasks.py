"""The one mechanism that keeps intermediate files fresh.

A task is all that a job is told, beside the paths in its rule. It is saved in a folder that is named by its digest, and
the job's outputs go there too. So whatever a job can see decides where its outputs are, and none is ever stale.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from metashard.errors import DamagedFileError, MetashardError
from metashard.files import from_json, key_of, stamp, to_json, write_text
from metashard.paths import WORK, analysis_key

TASK = "task.json"


class Task:
    """The base of dataclasses. A task that builds on another's outputs holds the name of that one's folder."""

    folder: Path

    def place(self, parent: Path, label: str = "", stamp_of: Callable[[Path], object] = stamp, code: str = "") -> Self:
        """The digest covers every field, the stamp of every file that a field names, and the code."""
        paths: list[Path] = []
        text = to_json(self, paths.append)
        stamps = [stamp_of(path) for path in dict.fromkeys(paths) if path.is_file()]
        self.folder = parent / (label + key_of(code or analysis_key(), text, list(filter(None, stamps))))
        return self

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def home(self) -> Path:
        """The results folder that holds the task in WORK/KIND/ID. A stored path would be wrong after a move."""
        return self.folder.parents[len(WORK.parts) + 1]

    def save(self) -> None:
        if not (self.folder / TASK).exists():
            write_text(self.folder / TASK, to_json(self))

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            task = from_json(cls, json.loads(file.read_bytes()))
        except (ValueError, TypeError, KeyError):
            raise DamagedFileError(file, "damaged") from None
        task.folder = file.parent
        return task


@contextmanager
def deleting_damaged() -> Iterator[None]:
    """An intermediate that is gone is made again."""
    try:
        yield
    except DamagedFileError as error:
        if f"/{WORK}/" not in str(error.path.absolute()):
            raise
        error.path.unlink()
        raise MetashardError(f"{error.path}: {error.cause}; it is deleted, so run the command again") from None
