"""The step between the profiles and the pages: what it reads before any job, and the run-wide files that it writes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metashard.entries import Sample
from metashard.errors import MetashardError
from metashard.files import file_digest, write_text
from metashard.model.result import Profile
from metashard.report import RunFacts
from metashard.report.letterhead import Letterhead, logo_files, read_letterhead
from metashard.results import layout
from metashard.sheets.declared import Declared, items_of, read_declared
from metashard.tables.text import write_table
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.assays import expected_names
from metashard.verdict.calibration import read_calibration
from metashard.verdict.ingredients import Ingredient
from metashard.verdict.labels import own_words, resolve_declared
from metashard.verdict.records import BatchVerdict, Criteria, Factor
from metashard.verdict.taxa import Taxa

VERDICTS, CALIBRATION = "verdicts.json", "calibration.tsv"
_ALWAYS = ("abundance.tsv", "summary.tsv", "declarations.tsv", VERDICTS, "report.html")
_VALIDATION = ("calibrators.tsv", "validation.tsv", "validation.html")
BATCH_FILES = (*_ALWAYS, CALIBRATION, *_VALIDATION)
_SHEETS = {"summary": "summary", "findings": "abundance", "declarations": "declarations"}  # and their tables


@dataclass(frozen=True)
class Reporting:
    """All that verdicts and pages depend on, and profiles do not."""

    declared: dict[str, list[Declared]]  # by item
    own_words: list[Ingredient]
    calibration: list[Factor]
    criteria: Criteria
    letterhead: Letterhead
    digests: dict[str, str]  # of the files that these came from, by path

    @property
    def has_calibrators(self) -> bool:
        return any(entry.calibrator for entries in self.declared.values() for entry in entries)

    @property
    def files(self) -> tuple[str, ...]:
        """What `write_batch` writes."""
        return BATCH_FILES if self.has_calibrators else (*_ALWAYS, CALIBRATION) if self.calibration else _ALWAYS


def plan_reporting(config: Mapping[str, Any], samples: list[Sample], taxonomy: Taxonomy) -> Reporting:
    criteria = Criteria.from_config(config)
    words = own_words(config)
    taxa, declared, calibration = Taxa(taxonomy, criteria, words), {}, []
    if config["declared"]:
        path, full_taxonomy = Path(config["declared"]), Path(config["taxonomy"]) if config["taxonomy"] else None
        declared = resolve_declared(path, read_declared(path, samples), taxa, full_taxonomy)
    items = items_of(samples)
    for sample in samples:
        if sample.control and not any(entry.claims_presence for entry in declared.get(items[sample.name], [])):
            raise MetashardError(
                f"{config['samples']}: nothing says what the control {sample.name!r} holds; "
                f"list its species in the declared table, under {items[sample.name]!r}"
            )
    if config["calibration"]:
        path = Path(config["calibration"])
        if path.resolve() == (Path(config["results"]) / CALIBRATION).resolve():
            raise MetashardError(
                f"{path}: this run would replace it; copy it out of the results folder, and give the copy"
            )
        calibration = read_calibration(path, taxa, expected_names(samples, config["primers"]))
    letterhead = read_letterhead(config, samples)
    paths = [
        *(Path(config[key]) for key in ("declared", "calibration", "ingredients") if config[key]),
        *logo_files(config, samples).values(),
    ]
    return Reporting(
        declared, words, calibration, criteria, letterhead, {str(path): file_digest(path) for path in paths}
    )


def write_batch(
    results: Path,
    samples: list[Sample],
    profiles: Mapping[str, Profile],
    failures: Mapping[str, str],
    facts: RunFacts,
    reporting: Reporting,
) -> BatchVerdict:
    from metashard.report.run import draw_run
    from metashard.report.sample import draw_failure
    from metashard.report.sentences import explained
    from metashard.report.validation import draw_validation
    from metashard.results.tables import batch_tables
    from metashard.verdict.batch import judge_batch

    criteria, words, letterhead = reporting.criteria, reporting.own_words, reporting.letterhead
    declared, calibration = reporting.declared, reporting.calibration
    batch = explained(judge_batch(samples, profiles, failures, declared, calibration, criteria, facts.taxonomy, words))
    for name, (columns, rows) in batch_tables(samples, failures, batch).items():
        if f"{name}.tsv" in reporting.files:
            write_table(results / f"{name}.tsv", list(columns), rows)
    write_text(results / VERDICTS, batch.to_json())
    write_text(results / "report.html", draw_run(samples, batch, facts, letterhead, words))
    for sample in (sample for sample in samples if sample.name in failures):
        page = draw_failure(sample, batch.samples[sample.name], facts, letterhead)
        write_text(layout.sample_folder(results, sample.name) / layout.PAGE, page)
    if reporting.has_calibrators:
        write_text(results / "validation.html", draw_validation(batch, facts, letterhead))
    return batch


def write_spreadsheet(results: Path, samples: list[Sample], failures: Mapping[str, str], batch: BatchVerdict) -> None:
    from metashard.results.tables import batch_tables
    from metashard.results.workbook import write_workbook

    tables = batch_tables(samples, failures, batch)
    write_workbook(results / layout.WORKBOOK, {sheet: tables[name] for sheet, name in _SHEETS.items()})


def stored_verdicts(results: Path, record: Mapping[str, Any]) -> BatchVerdict:
    """`record` is the folder's manifest. Release 1 gave no verdicts."""
    return BatchVerdict.load(results / VERDICTS) if VERDICTS in record["outputs"] else BatchVerdict({}, [], [])
