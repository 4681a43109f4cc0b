"""`metashard clean`: frees the space of intermediates. Results, and a finished database, stay whole."""

import argparse
import json
import shutil
from pathlib import Path

from metashard.cli.options import add_folder_argument, chosen_folder
from metashard.errors import MetashardError
from metashard.files import PARTIAL_SUFFIX
from metashard.index.manifest import MANIFEST, Manifest
from metashard.paths import WORK
from metashard.stamps import STAMPS
from metashard.tasks import TASK
from metashard.workflow import locks

_KEY = "[0-9a-f]" * 16
_KEPT = ("locks", "claim.json", "published", "extracted", "runs", "profiles", STAMPS)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser, "results", "database")


def run(arguments: argparse.Namespace) -> None:
    folder = chosen_folder(arguments) or Path("results")
    work = folder / WORK
    if not work.is_dir():
        raise MetashardError(f"{folder}: no intermediates here; name a results or database folder")
    locks.hold(work)
    doomed = [path for path in work.iterdir() if path.name not in _KEPT]
    # The profiles of the latest runs spare a later one their samples.
    in_use = {id for task in work.glob(f"runs/*/{TASK}") for id in json.loads(task.read_bytes())["profiles"].values()}
    doomed += [path for path in work.glob("profiles/*") if path.name not in in_use]
    if (folder / MANIFEST).exists():
        doomed += Manifest.of(folder).strays(folder)
    doomed += [
        path
        for place in ("", "shards/", "masks/", "annotations/")
        for path in folder.glob(f"{place}.{_KEY}{PARTIAL_SUFFIX}")
    ]
    freed = 0
    for path in doomed:
        freed += sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    print(f"{folder}: removed {freed / 1e6:,.1f} MB of intermediates")
