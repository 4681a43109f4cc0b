"""Runs the command as a user does, and reads what it wrote."""

import csv
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "config" / "example"
COMMAND = [sys.executable, "-m", "metashard"]


def metashard(*words, cwd=None, fails=False, **options):
    done = subprocess.run([*COMMAND, *map(str, words)], cwd=cwd, capture_output=True, text=True, **options)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done


def errors_of(done):
    return [line for line in done.stderr.splitlines() if line.startswith("metashard: error: ")]


def rows_of(path):
    with path.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def result_bytes(results):
    """Every result file but the manifest, which holds paths and the layout."""
    paths = (path for path in results.rglob("*") if path.is_file() and path.name != "manifest.json")
    named = {path.relative_to(results): path for path in paths}
    return {
        str(name): path.read_bytes() for name, path in named.items() if not any(part[0] == "." for part in name.parts)
    }
