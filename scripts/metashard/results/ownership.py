"""Which files of a results folder are ours. They are moved aside and never deleted; no other file is touched.

A finished run lists its files in its manifest. Before that, its claim lists the names that it is going to write.
"""

import itertools
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from metashard.errors import MetashardError
from metashard.files import file_digest, write_json
from metashard.paths import WORK
from metashard.results import manifest
from metashard.results.layout import DEPTH_FILES, MANIFEST, SUPERSEDED

DRAFT = "draft.json"  # of the manifest
_CLAIM = WORK / "claim.json"


def require_free(results: Path, names: Iterable[str]) -> None:
    ours = set(_our_files(results))
    refuse_taken(results, [name for name in _existing(results, names) if name not in ours])


def refuse_taken(results: Path, taken: list[str]) -> None:
    if taken:
        raise MetashardError(
            f"{_first_of(results, taken)}: not written by metashard, and a result would replace it; "
            "move it, or choose another results folder"
        )


def claim(results: Path, run_key: str, names: list[str]) -> str | None:
    """Make way for a run. Returns a sentence that says where files were moved to.

    Only what this very run wrote, with a sample failed or a file missing, may stay to be written again.
    """
    require_free(results, names)
    record, files, message = manifest.in_folder(results), _our_files(results), None
    if record.get("run") == run_key and not manifest.is_whole(results, record):
        edited = [
            name for name in files if name != MANIFEST and not _is_as_written(results / name, record["outputs"][name])
        ]
        if edited:
            kept = set_aside(results, edited, "edited")
            message = f"{_first_of(results, edited)}: changed since the run wrote it; the changed file is now in {kept}"
    elif files:
        kept = set_aside(results, files, record.get("database_id", "unfinished"))
        message = f"{results} held earlier results; they are now in {kept}"
    write_json(results / _CLAIM, {"names": [*names, *_our_files(results)]})
    (results / MANIFEST).unlink(missing_ok=True)
    return message


def publish(results: Path, staged: Path, names: list[str]) -> None:
    """Move finished files into place. The claim need not have foreseen their names.

    `staged` lies beside the run's draft. A job that has outlived its run finds that draft gone.
    """
    if not staged.with_name(DRAFT).exists():
        raise MetashardError(f"{results}: a later run has taken this folder over")
    require_free(results, names)
    outdated = sorted(set(_our_files(results)) - set(names))  # of an earlier try, in which a sample did not fail
    if outdated:
        set_aside(results, outdated, "unfinished")
    write_json(results / _CLAIM, {"names": list(dict.fromkeys([*_claimed(results), *names]))})
    for name in names:
        (results / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staged / name, results / name)


def set_aside(results: Path, files: list[str], label: str) -> Path:
    """A move that was cut short goes on in the same folder."""
    folders = (results / SUPERSEDED / (f"{label}-{number}" if number > 1 else label) for number in itertools.count(1))
    kept = next(folder for folder in folders if not any(_existing(folder, [*files, MANIFEST])))
    for name in files:
        (kept / name).parent.mkdir(parents=True, exist_ok=True)
        (results / name).rename(kept / name)
    # Only an empty folder goes. A sample without findings has an empty one for its depth.
    emptied = {folder for name in files for folder in Path(name).parents[:-1]}
    emptied |= {folder / Path(DEPTH_FILES).parent for folder in emptied if folder.parent.name == "samples"}
    for folder in sorted(emptied, reverse=True):
        with suppress(OSError):
            (results / folder).rmdir()
    return kept


def _is_as_written(path: Path, digest: str) -> bool:
    return path.is_file() and not path.is_symlink() and file_digest(path) == digest


def _first_of(results: Path, names: list[str]) -> str:
    return f"{results / names[0]} (and {len(names) - 1} more)" if len(names) > 1 else str(results / names[0])


def _our_files(results: Path) -> list[str]:
    """The manifest comes last: while it stays, it vouches for the others."""
    record = manifest.in_folder(results)
    if not record:
        return list(dict.fromkeys(_existing(results, _claimed(results))))
    names = [name for name in record["outputs"] if not os.path.isabs(name) and ".." not in name.split("/")]
    return list(_existing(results, [*names, MANIFEST]))


def _claimed(results: Path) -> list[str]:
    return json.loads((results / _CLAIM).read_bytes())["names"] if (results / _CLAIM).exists() else []


def _existing(results: Path, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        if name.endswith(DEPTH_FILES):
            found = (results / name.removesuffix(DEPTH_FILES)).glob(DEPTH_FILES)
            yield from sorted(str(path.relative_to(results)) for path in found)
        elif os.path.lexists(results / name):
            yield name
