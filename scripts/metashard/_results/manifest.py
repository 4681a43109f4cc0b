"""manifest.json: what a run read and wrote, from which it can be checked and repeated."""

import json
import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from metashard._database.manifest import MANIFEST as DATABASE_MANIFEST
from metashard._errors import MetashardError
from metashard._files import file_digest, write_json
from metashard._results.layout import MANIFEST
from metashard._version import __version__

FORMAT_VERSION = 1
_NOT_REPEATED = ("results", "manifest", "update", "from")


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy", "pyarrow", "snakemake")}
    return {"metashard": __version__, "python": platform.python_version(), **libraries}


def write(
    results: Path,
    config: Mapping[str, Any],
    database_id: str,
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
    failures: Mapping[str, str],
) -> None:
    about = {"format_version": FORMAT_VERSION, "versions": versions(), "database_id": database_id, "config": config}
    write_json(
        results / MANIFEST, about | {"failed": failures, "digest": "xxh3-128", "inputs": inputs, "outputs": outputs}
    )


def read(path: Path) -> dict[str, Any]:
    path = path / MANIFEST if path.is_dir() else path
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise MetashardError(f"{path}: written by a newer metashard; upgrade to read it")
        if record.keys() >= {"database_id", "config", "inputs", "outputs", "failed"}:
            return record
    except (ValueError, KeyError, TypeError):
        pass
    raise MetashardError(f"{path}: not the manifest of a metashard run, or damaged")


def database_id(results: Path) -> str | None:
    return read(results)["database_id"] if (results / MANIFEST).exists() else None


def config_to_repeat(record: Mapping[str, Any]) -> dict[str, Any]:
    """A database that is still there is used as it is: its id vouches for the genomes."""
    config = record["config"]
    built = (Path(config["database"]) / DATABASE_MANIFEST).exists()
    dropped = (*_NOT_REPEATED, "references", "taxonomy") if built else _NOT_REPEATED
    return {key: value for key, value in config.items() if value is not None and key not in dropped}


def check_inputs(record: Mapping[str, Any], config: Mapping[str, Any]) -> None:
    for key in ("samples", "declared"):
        if config[key] != record["config"].get(key):
            raise MetashardError(f"{config['manifest']}: a repeated run reads its own {key}; leave that setting out")
    for name, digest in record["inputs"].items():
        if name != record["config"]["references"] and file_digest(Path(name)) != digest:
            raise MetashardError(f"{name}: not the file that the run read; restore it, or start a new run")


def require_database(found: str, required: str, config: Mapping[str, Any]) -> None:
    if found == required:
        return
    if config["manifest"]:
        raise MetashardError(f"{config['database']}: has the id {found}, but this needs {required}; give that database")
    raise MetashardError(
        f"{config['results']}: holds results of database {required}, and {config['database']} is {found}; "
        "choose another results folder, or give --update to move them aside"
    )
