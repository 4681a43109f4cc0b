"""The files of a results folder."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from metashard.exports import RUN_FILES, SAMPLE_FILES
from metashard.files import write_text

MANIFEST = "manifest.json"
PROFILE = "profile.json"
READS = "reads.parquet"
KRAKEN_READS = "kraken.reads.txt"
PAGE = "report.html"
CONFIRM = "confirm.tsv"
DEPTH = "depth"
ORIGIN = ".origin"  # in a sample's folder: a line that names what its files were computed from, then their digests


def run_files(results: Path, confirm: bool = True) -> list[Path]:
    names = "abundance.tsv", "summary.tsv", *[CONFIRM] * confirm, PAGE, *RUN_FILES, MANIFEST
    return [results / name for name in names]


def sample_folder(results: Path, sample: str) -> Path:
    return results / "samples" / sample


def sample_files(results: Path, sample: str, config: Mapping[str, Any]) -> list[Path]:
    names = [READS, *SAMPLE_FILES, PAGE, PROFILE, *[KRAKEN_READS] * config["kraken_reads"]]
    return [sample_folder(results, sample) / name for name in names]


def write_origin(folder: Path, origin: str, digests: Mapping[str, str]) -> None:
    write_text(folder / ORIGIN, f"{origin}\n{json.dumps(digests)}\n")


def read_origin(folder: Path) -> tuple[str, dict[str, str]]:
    try:
        origin, digests = (folder / ORIGIN).read_text().splitlines()
        return origin, json.loads(digests)
    except (FileNotFoundError, ValueError):
        return "", {}


def withdraw(results: Path, origins: Mapping[str, str]) -> None:
    """Remove the run-wide files, and those of each sample that `origins` lacks or computes from something else."""
    for path in reversed(run_files(results)):
        path.unlink(missing_ok=True)
    for marker in results.glob(f"samples/*/{ORIGIN}"):
        folder = marker.parent
        if read_origin(folder)[0] != origins.get(folder.name):
            for path in sample_files(results, folder.name, {"kraken_reads": True}):
                path.unlink(missing_ok=True)
            shutil.rmtree(folder / DEPTH, ignore_errors=True)
            marker.unlink()
            if not any(folder.iterdir()):
                folder.rmdir()


def set_aside(results: Path, database_id: str) -> Path:
    kept = results / "superseded" / database_id
    # A move that was cut short is continued.
    while (kept / MANIFEST).exists() or ((kept / "samples").exists() and (results / "samples").exists()):
        kept = kept.with_name(f"{kept.name}+")
    for path in (results / "samples", *run_files(results)):
        if path.exists():
            os.renames(path, kept / path.relative_to(results))
    return kept
