"""`metashard verify`: reads every byte of a database or a results folder, and compares it with its checksum."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from metashard.cli.options import add_folder_argument, chosen_folder
from metashard.errors import MetashardError, describe, report
from metashard.files import file_digest
from metashard.index.manifest import MANIFEST, Manifest
from metashard.results import layout, manifest
from metashard.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folder_argument(parser, "database", "results")


def run(arguments: argparse.Namespace) -> None:
    folder = chosen_folder(arguments)
    checks: list[Callable[[], None]]
    if folder and (folder / MANIFEST).exists():
        checks = [
            partial(_check_store, folder / name, checksum) for name, checksum in Manifest.of(folder).files.items()
        ]
    elif folder and (folder / layout.MANIFEST).exists():
        record = manifest.read(folder)
        checks = [partial(_check_output, folder / name, digest) for name, digest in record["outputs"].items()]
        checks += [partial(_report_failure, folder, *failure) for failure in record["failed"].items()]
    else:
        raise MetashardError(f"{folder or 'no folder given'}: name a finished database or results folder")
    faults = 0
    for check in checks:
        try:
            check()
        except (MetashardError, OSError) as error:
            report(describe(error))
            faults += 1
    if faults:
        raise SystemExit(1)
    print(f"{folder}: all {len(checks):,} files are as they were written")


def _check_store(path: Path, checksum: str) -> None:
    Store(path, None, checksum=checksum).verify()


def _check_output(path: Path, digest: str) -> None:
    if file_digest(path) != digest:
        raise MetashardError(f"{path}: not what the run wrote; to have it written again, move it away and run again")


def _report_failure(folder: Path, sample: str, error: str) -> None:
    raise MetashardError(f"{folder}: the sample {sample!r} failed: {error}")
