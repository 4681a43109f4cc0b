"""`metashard clean`: frees the space of intermediates. Results, and a finished database, stay whole."""

import argparse
import shutil
from pathlib import Path

from metashard.cli.options import add_folder_argument, chosen_folder
from metashard.errors import MetashardError
from metashard.files import PARTIAL_SUFFIX
from metashard.index.manifest import MANIFEST, Manifest
from metashard.results import layout
from metashard.workflow import locks
from metashard.workflow.paths import WORK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser, "results", "database")


def run(arguments: argparse.Namespace) -> None:
    folder = chosen_folder(arguments) or Path("results")
    work = folder / WORK
    if not work.is_dir():
        raise MetashardError(f"{folder}: no intermediates here; name a results or database folder")
    locks.hold(work)
    # The published profiles are small, and spare a later run their samples.
    published = {layout.read_origin(marker.parent)[0] for marker in folder.glob(f"samples/*/{layout.ORIGIN}")}
    doomed = [path for path in work.iterdir() if path.name not in ("lock", "profiles", "receipts")]
    doomed += [path for path in work.glob("profiles/*") if path.name not in published]
    if (folder / MANIFEST).exists():
        doomed += Manifest.of(folder).strays(folder)
    freed = 0
    for path in doomed:
        freed += sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    for path in list(folder.rglob(f".{'[0-9a-f]' * 16}{PARTIAL_SUFFIX}")):  # of killed jobs
        freed += path.stat().st_size
        path.unlink()
    print(f"{folder}: removed {freed / 1e6:,.1f} MB of intermediates")
