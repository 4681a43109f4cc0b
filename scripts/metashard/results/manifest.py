"""manifest.json: what a run read and wrote, from which it can be checked and repeated."""

import json
import os
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from metashard.entries import Sample
from metashard.errors import MetashardError, warn
from metashard.files import file_digest, from_json, to_json
from metashard.index.manifest import MANIFEST as DATABASE_MANIFEST
from metashard.migrations.manifest import FORMAT_VERSION, migrated
from metashard.paths import absolute
from metashard.results.layout import MANIFEST, SUPERSEDED
from metashard.settings import PATH_KEYS
from metashard.version import __version__

_PATHS = (*PATH_KEYS, "references", "primers")
_NOT_REPEATED = ("results", "manifest", "update", "from")


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy", "pyarrow", "snakemake")}
    return {"metashard": __version__, "python": platform.python_version(), **libraries}


def draft(run_key: str, config: Mapping[str, Any], database_id: str, samples: list[Sample]) -> dict[str, Any]:
    """What is known before the results. A finished manifest adds `finished`, `failed`, `inputs` and `outputs`."""
    about = {"format_version": FORMAT_VERSION, "versions": versions(), "run": run_key, "database_id": database_id}
    return about | {"config": config, "samples": json.loads(to_json(samples)), "digest": "xxh3-128"}


def samples_of(record: Mapping[str, Any]) -> list[Sample]:
    return from_json(list[Sample], record["samples"])


def read(path: Path) -> dict[str, Any]:
    if path.is_dir():
        if not (path / MANIFEST).exists():
            raise MetashardError(f"{path}: no finished results here; give the folder that `metashard run` wrote")
        path /= MANIFEST
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise MetashardError(f"{path}: written by a newer metashard; upgrade to read it")
        if record.keys() >= {"versions", "database_id", "config", "inputs", "outputs", "samples", "failed"}:
            return migrated(record, path)
    except (ValueError, KeyError, TypeError):
        pass
    raise MetashardError(f"{path}: not the manifest of a metashard run, or damaged")


def in_folder(results: Path) -> dict[str, Any]:
    """Empty if no run has finished there."""
    return read(results) if (results / MANIFEST).exists() else {}


def is_whole(results: Path, record: Mapping[str, Any]) -> bool:
    return not record["failed"] and all((results / name).exists() for name in record["outputs"])


def moved_with(folder: Path, record: Mapping[str, Any], stored: str) -> Path:
    """Where a file that the manifest names is now, if it was moved together with the results in `folder`."""
    results = absolute(folder)
    if results.parent.name == SUPERSEDED:
        results = results.parents[1]
    return absolute(results / os.path.relpath(stored, record["config"]["results"]))


def find_input(folder: Path, record: Mapping[str, Any], stored: Path) -> Path:
    """The file that the run read, in its old place or moved with the results."""
    places = [path for path in dict.fromkeys([stored, moved_with(folder, record, str(stored))]) if path.exists()]
    if not places:
        raise MetashardError(f"{stored}: the run read this file, and it is gone; put it back")
    for path in places[:-1]:
        if file_digest(path) == record["inputs"][str(stored)]:
            return path
    check_input(places[-1], record["inputs"][str(stored)])
    return places[-1]


def read_to_repeat(path: Path) -> dict[str, Any]:
    """If the project has moved, its files have their new paths."""
    record, folder = read(path), path if path.is_dir() else path.parent
    sheet = record["config"]["samples"]
    if Path(sheet).exists() or not moved_with(folder, record, sheet).exists():
        return record

    def present(stored: Any) -> Any:
        if isinstance(stored, list):
            return list(map(present, stored))
        is_gone = isinstance(stored, str) and os.path.isabs(stored) and not os.path.exists(stored)
        return str(moved_with(folder, record, stored)) if is_gone else stored

    config = {key: present(value) if key in _PATHS else value for key, value in record["config"].items()}
    return record | {"config": config, "inputs": {present(name): digest for name, digest in record["inputs"].items()}}


def config_to_repeat(record: Mapping[str, Any], database: Any) -> dict[str, Any]:
    """A database that is still there is used as it is: its id vouches for the genomes."""
    config = record["config"]
    built = (Path(str(database or config["database"])).expanduser() / DATABASE_MANIFEST).exists()
    dropped = [*_NOT_REPEATED, "references"] if built else [*_NOT_REPEATED]
    if built and not (config["taxonomy"] and Path(config["taxonomy"]).exists()):  # it still resolves declared names
        dropped.append("taxonomy")
    return {key: value for key, value in config.items() if value is not None and key not in dropped}


def check_inputs(record: Mapping[str, Any], config: Mapping[str, Any]) -> None:
    results = Path(config["results"]).resolve()
    if Path(config["manifest"]).resolve() in (results, results / MANIFEST):
        raise MetashardError(f"{results}: holds the run to repeat; give another folder with --results")
    written_by = record["versions"]["metashard"]
    if written_by != __version__:
        warn(f"{config['manifest']}: written by metashard {written_by}, so the results may differ")
    for key in ("samples", "declared", "calibration", "lab_logo"):
        if config[key] != record["config"].get(key):
            raise MetashardError(f"{config['manifest']}: a repeated run reads its own {key}; leave that setting out")
    for name, digest in record["inputs"].items():
        if name not in record["config"]["references"]:  # the database's id vouches for the genomes
            check_input(Path(name), digest)


def check_input(path: Path, digest: str) -> None:
    if file_digest(path) != digest:
        raise MetashardError(
            f"{path}: not the file that the run read (its digest differs); restore it, or start a new run"
        )


def require_database(found: str, required: str, config: Mapping[str, Any]) -> None:
    if found == required:
        return
    if config["manifest"]:
        raise MetashardError(f"{config['database']}: has the id {found}, but this needs {required}; give that database")
    raise MetashardError(
        f"{config['results']}: holds results of database {required}, and {config['database']} is {found}; "
        "choose another results folder, or give --update to move them aside"
    )
