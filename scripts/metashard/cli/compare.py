"""`metashard compare`: what changed between runs, and the controls and blanks by date."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import pyarrow as pa

from metashard.api.results import load_results
from metashard.errors import MetashardError
from metashard.files import file_digest, write_json, write_text
from metashard.report.comparison import Step, draw_comparison
from metashard.report.numbers import plural
from metashard.results import layout, manifest
from metashard.results.changes import CHANGE_COLUMNS, change_rows, readings_of, steps_of
from metashard.results.history import Row, Run, folders_in_order, superseded_runs
from metashard.tables.text import write_table

CHANGES = "changes.tsv"
_OUTPUTS = (CHANGES, layout.PAGE)
_WRITTEN = ".compare.json"  # the digests of the outputs, which tell them from a user's files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "results",
        nargs="+",
        type=Path,
        metavar="RESULTS",
        help="results folders, the earliest first; a single one is compared with its superseded results",
    )
    parser.add_argument("--output", required=True, type=Path, metavar="FOLDER", help=f"for {' and '.join(_OUTPUTS)}")


def run(arguments: argparse.Namespace) -> None:
    output: Path = arguments.output
    _require_free(output)
    runs = [_load(folder) for folder in folders_in_order(arguments.results)]
    steps = steps_of(runs)
    page = draw_comparison([_facts(one) for one in runs], steps, readings_of(runs))
    write_table(output / CHANGES, CHANGE_COLUMNS, change_rows(steps))
    write_text(output / layout.PAGE, page)
    write_json(output / _WRITTEN, {name: file_digest(output / name) for name in _OUTPUTS})
    _show(runs, steps)
    print(f"The comparison is in {output}: see {layout.PAGE} and {CHANGES}")


def _require_free(output: Path) -> None:
    """Only an earlier comparison that nobody has edited is replaced."""
    if (output / layout.MANIFEST).exists() or output.is_file():
        raise MetashardError(f"{output}: not a folder for a comparison; give a new one with --output")
    written = json.loads((output / _WRITTEN).read_bytes()) if (output / _WRITTEN).exists() else {}
    for name in _OUTPUTS:
        if (output / name).exists() and file_digest(output / name) != written.get(name):
            raise MetashardError(
                f"{output / name}: not written by `metashard compare`, or edited since; "
                "move it, or choose another folder with --output"
            )


def _load(folder: Path) -> Run:
    results, record = load_results(folder), manifest.read(folder)
    summary = {row["sample"]: row for row in results.summary.to_pylist()}
    by_item = _by_sample(results.declarations)
    declarations = {one.name: by_item[one.replicate_of or one.name] for one in manifest.samples_of(record)}
    return Run(folder, record, summary, _by_sample(results.abundance), declarations)


def _by_sample(table: pa.Table) -> dict[str, list[Row]]:
    rows = defaultdict(list)
    for row in table.to_pylist():
        rows[row["sample"]].append(row)
    return rows


def _facts(one: Run) -> Row:
    return {
        "folder": str(one.folder),
        "finished": one.finished,
        "version": one.record["versions"]["metashard"],
        "database_id": one.record["database_id"],
        "samples": len(one.summary),
    }


def _show(runs: list[Run], steps: list[Step]) -> None:
    for step in steps:
        print(f"{step.before} to {step.after}: {plural(len(step.changes), 'change')}", end="")
        print(f" in {plural(len(step.samples), 'sample')} of the same name")
        for change in step.changes:
            if change.change == "verdict":
                print(f"  {change.sample}: from {change.before or 'no verdict'} to {change.after or 'no verdict'}")
    if not steps:
        print("No two runs have a sample of the same name.")
    compared = {one.folder.resolve() for one in runs}
    for one in runs:
        if any(folder.resolve() not in compared for folder in superseded_runs(one.folder)):
            print(f"{one.folder / layout.SUPERSEDED} holds earlier results; name it too, to compare those.")
