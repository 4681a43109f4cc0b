"""The table of what samples are said, or known, to hold."""

import difflib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from metashard.errors import MetashardError, warn
from metashard.io.entries import Sample
from metashard.io.tables import Row, Table, one_line, parse_number, read_table

KINDS = ("label", "calibrator")
MAX_TOTAL = 1.02  # rounded shares may add up to a little over 1
MAX_NAME_LENGTH = 300

_OPTIONAL = ("taxid", "name", "share", "kind")


@dataclass(frozen=True)
class Declared:
    taxon: str  # a taxid or a scientific name, as typed
    share: float | None = None  # 0 declares the sample free of the taxon
    calibrator: bool = False  # the share is known, not merely claimed
    name: str = ""  # as typed beside a taxid


def read_declared(path: Path, samples: list[Sample]) -> dict[str, list[Declared]]:
    """By sample name, for the samples that the table mentions."""
    table = read_table(path, ("sample",), optional=_OPTIONAL)
    if "taxid" not in table.columns and "name" not in table.columns:
        raise MetashardError(f"{path}: no column 'taxid' or 'name'; add one that says which taxon a row declares")
    absent = [column for column in _OPTIONAL if column not in table.columns]
    for column in table.columns:
        if column not in _OPTIONAL and (near := difflib.get_close_matches(column.lower(), absent, n=1, cutoff=0.8)):
            warn(f"{path}: the column {column!r} has no effect; did you mean {near[0]!r}?")
    names = {sample.name for sample in samples}
    rows_by_sample: dict[str, list[Row]] = defaultdict(list)
    for row in table.rows:
        if not row["sample"]:
            raise table.error(row, "sample is empty; fill it in or delete the row")
        if row["sample"] not in names:
            near = difflib.get_close_matches(row["sample"][:200], sorted(names), n=1)
            remedy = f"did you mean {near[0]!r}?" if near else "correct the name or delete the row"
            raise table.error(row, f"the sample sheet has no sample {row['sample'][:80]!r}; {remedy}")
        rows_by_sample[row["sample"]].append(row)
    return {name: _composition(table, rows) for name, rows in rows_by_sample.items()}


def _composition(table: Table, rows: list[Row]) -> list[Declared]:
    calibrator = _is_calibrator(table, rows)
    composition = []
    lines: dict[str, int] = {}
    total = 0.0
    for row in rows:
        taxon, share = one_line(row["taxid"] or row["name"]), _share(table, row)
        if not taxon or len(taxon) > MAX_NAME_LENGTH:
            raise table.error(row, "no taxon; give a taxid or a scientific name")
        if (first := lines.setdefault(taxon.casefold(), row.line)) != row.line:
            raise table.error(row, f"{taxon[:80]!r} is already declared on line {first}; give it one row a sample")
        if calibrator and share is None:
            raise table.error(row, f"{row['sample']!r} is a calibrator, but share is empty; give the known share")
        total += share or 0
        if total > MAX_TOTAL:
            raise table.error(row, f"the shares of {row['sample']!r} add up to more than 100 %; correct them")
        composition.append(Declared(taxon, share, calibrator, one_line(row["name"]) if row["taxid"] else ""))
    return composition


def _is_calibrator(table: Table, rows: list[Row]) -> bool:
    """One row may say it for the whole sample."""
    agreed = ""
    for row in rows:
        kind = row["kind"].lower()
        if kind and kind not in KINDS:
            raise table.error(row, f"kind is {row['kind'][:80]!r}; it must be empty or one of {', '.join(KINDS)}")
        if kind and agreed and kind != agreed:
            raise table.error(row, f"sample {row['sample']!r} has both {agreed!r} and {kind!r} as kind; choose one")
        agreed = agreed or kind
    return agreed == "calibrator"


def _share(table: Table, row: Row) -> float | None:
    if not row["share"]:
        return None
    share = parse_number(row["share"])
    if share is None or not 0 <= share <= 1:
        raise table.error(
            row, f"share is {row['share'][:80]!r}; it must be empty or a number from 0 to 1, such as 0.35 or 35%"
        )
    return share
