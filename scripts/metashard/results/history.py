"""The runs that a comparison reads: their folders, their order and dates, and what differs between two of them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from metashard.entries import Sample
from metashard.errors import MetashardError, warn
from metashard.report.numbers import listed
from metashard.report.wording import setting
from metashard.results import layout, manifest
from metashard.results.database_record import reference_digests, stored_taxonomy
from metashard.settings import PATH_KEYS, packaged
from metashard.tables.text import plain

Row = dict[str, Any]

NAMED_SPECIES = 10
_DATE_COLUMNS = ("rundate", "sequencingdate", "date", "reportdate")
_DATE_FORMATS = ("%Y-%m-%d", "%d.%m.%Y", "%d %B %Y", "%d %b %Y")  # 03/04/2026 could be March or April
_FILE_SETTINGS = {
    "samples": "sample sheet",
    "declared": "declared table",
    "calibration": "calibration",
    "ingredients": "ingredient words",
}
# No finding and no verdict depends on these, but through the database's id or a file's digest.
_IDLE_SETTINGS = {
    *PATH_KEYS,
    *("references", "mirror", "update", "shards", "chunks", "fan_in", "memory_mb", "threads", "kraken_reads"),
    *("lab_name", "report_number", "report_date", "report_text", "report_columns", "signatures"),
}


@dataclass(frozen=True, eq=False)
class Run:
    """A results folder, with its manifest and the rows of its tables."""

    folder: Path
    record: dict[str, Any]
    summary: dict[str, Row]  # by sample, as are the next
    abundance: dict[str, list[Row]]
    declarations: dict[str, list[Row]]  # of a replicate: those of its item

    @cached_property
    def samples(self) -> dict[str, Sample]:
        return {sample.name: sample for sample in manifest.samples_of(self.record)}

    @cached_property
    def finished(self) -> datetime:
        return finish_time(self.folder)

    def date_of(self, sample: str) -> date:
        """As the sheet or `report_date` gives it, else the day of the analysis."""
        cells = {plain(column): cell for column, cell in self.samples[sample].extra.items()}
        for typed in filter(None, [*map(cells.get, _DATE_COLUMNS), self.record["config"].get("report_date")]):
            for form in _DATE_FORMATS:
                with suppress(ValueError):
                    return datetime.strptime(str(typed).strip(), form).replace(tzinfo=UTC).date()
        return self.finished.date()


def finish_time(folder: Path) -> datetime:
    """A manifest up to release 1.2 does not say, but it was the last file that its run wrote."""
    stated = manifest.read(folder).get("finished")
    if stated:
        return datetime.fromisoformat(stated)
    return datetime.fromtimestamp((folder / layout.MANIFEST).stat().st_mtime, UTC)


def superseded_runs(results: Path) -> list[Path]:
    """Those that finished, the oldest first."""
    folders = [path.parent for path in (results / layout.SUPERSEDED).glob(f"*/{layout.MANIFEST}")]
    return sorted(folders, key=lambda folder: (finish_time(folder), folder))


def folders_in_order(given: list[Path]) -> list[Path]:
    """As they were given, but superseded results stand before those that replaced them, by their age."""
    if len(given) == 1 and given[0].name != layout.SUPERSEDED:
        given = [*superseded_runs(given[0]), given[0]]
    by_home: dict[Path, dict[Path, Path]] = {}
    for folder in _with_archives_listed(given):
        real = folder.resolve()
        home = real.parents[1] if real.parent.name == layout.SUPERSEDED else real
        by_home.setdefault(home, {}).setdefault(real, folder)
    ordered = []
    for home, folders in by_home.items():
        by_age = sorted(folders, key=lambda real: (real == home, finish_time(folders[real])))
        ordered += [folders[real] for real in by_age]
    if len(ordered) < 2:
        raise MetashardError(f"{given[0]}: nothing to compare it with; give two or more results folders")
    return ordered


def _with_archives_listed(given: Iterable[Path]) -> Iterator[Path]:
    for folder in given:
        if not folder.is_dir():
            raise MetashardError(f"{folder}: no such folder; give the folders that `metashard run` wrote")
        if (folder / layout.MANIFEST).exists():
            yield folder
        elif folder.name == layout.SUPERSEDED:
            yield from superseded_runs(folder.parent)
        elif folder.resolve().parent.name == layout.SUPERSEDED:
            warn(f"{folder}: not the whole results of a run, so it is left out")
        else:
            raise MetashardError(f"{folder}: no finished results here; give the folder that `metashard run` wrote")


def run_differences(before: Run, after: Run) -> list[str]:
    """All that may have changed the result of any sample."""
    old, new, found = before.record, after.record, []
    if old["versions"]["metashard"] != new["versions"]["metashard"]:
        found.append(f"version: {old['versions']['metashard']} to {new['versions']['metashard']}")
    if old["database_id"] != new["database_id"]:
        found.append(f"database: {old['database_id']} to {new['database_id']}")
        found += _reference_differences(before.folder, after.folder)
    defaults = packaged("config.yaml")  # for the settings that an earlier release did not have
    for key in sorted((old["config"].keys() | new["config"].keys()) - _IDLE_SETTINGS):
        was, is_now = (record["config"].get(key, defaults.get(key)) for record in (old, new))
        if was != is_now:
            found.append(f"setting {key}: {setting(was)} to {setting(is_now)}")
    for key, noun in _FILE_SETTINGS.items():
        if old["inputs"].get(old["config"].get(key)) != new["inputs"].get(new["config"].get(key)):
            found.append(noun)
    return found


def has_other_reads(before: Run, after: Run, sample: str) -> bool:
    """By the files' digests, which a sample that failed does not have."""

    def digests(run: Run) -> list[str | None]:
        paths = [path for lane in run.samples[sample].lanes for path in (lane.first, lane.second) if path]
        return [run.record["inputs"].get(str(path)) for path in paths]

    return digests(before) != digests(after)


def _reference_differences(before: Path, after: Path) -> list[str]:
    old, new = _species_of(before), _species_of(after)
    old_digests, new_digests = reference_digests(before), reference_digests(after)
    in_both = old_digests.keys() & new_digests.keys() & new.keys()
    groups = {
        "added": [new[taxid] for taxid in new.keys() - old.keys()],
        "removed": [old[taxid] for taxid in old.keys() - new.keys()],
        "changed": [new[taxid] for taxid in in_both if old_digests[taxid] != new_digests[taxid]],
    }
    return [f"references {how}: {listed(sorted(names), NAMED_SPECIES)}" for how, names in groups.items() if names]


def _species_of(results: Path) -> dict[int, str]:
    taxonomy = stored_taxonomy(results)
    leaves = taxonomy.taxa.keys() - {taxon.parent for taxon in taxonomy.taxa.values()}
    return {taxid: taxonomy[taxid].name for taxid in map(taxonomy.species_of, leaves)}
