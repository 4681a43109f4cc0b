"""Tells a read file that has changed from one that was only touched, as by `chmod` or a backup.

A task's digest holds the stamp of each read file, because a digest of all reads would delay every run. A file whose
stamp has changed is read once. If its bytes are those that the jobs read, it keeps its earlier stamp.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from metashard.files import file_digest, stamp, write_json

STAMPS = "stamps.json"


@dataclass
class _Seen:
    first: list  # the stamp that the tasks go by
    last: list
    digest: str | None = None  # once a job has read the file


class Stamps:
    def __init__(self, work: Path) -> None:
        self._file = work / STAMPS
        self._seen: dict[str, _Seen] = {}
        try:
            self._earlier = {name: _Seen(**seen) for name, seen in json.loads(self._file.read_bytes()).items()}
        except (FileNotFoundError, ValueError):  # without it, a touched file is only computed again
            self._earlier = {}

    def of(self, path: Path) -> list:
        name = str(path)
        if name not in self._seen:
            now, earlier = list(stamp(path)), self._earlier.get(name)
            if earlier and (now == earlier.last or _has_same_bytes(path, earlier)):
                self._seen[name] = _Seen(earlier.first, now, earlier.digest)
            else:
                self._seen[name] = _Seen(now, now)
        return self._seen[name].first

    def learn(self, digests: Mapping[str, str]) -> None:
        """From the jobs of this run. A file that has changed meanwhile may have been read in either state."""
        for name, seen in self._seen.items():
            is_unchanged = Path(name).exists() and list(stamp(Path(name))) == seen.last
            seen.digest = digests.get(name, seen.digest) if is_unchanged else None

    def save(self) -> None:
        if self._seen != self._earlier:
            write_json(self._file, {name: asdict(seen) for name, seen in self._seen.items()})


def _has_same_bytes(path: Path, earlier: _Seen) -> bool:
    _, size, *_ = earlier.last
    return earlier.digest is not None and path.stat().st_size == size and file_digest(path) == earlier.digest
