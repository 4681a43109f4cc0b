"""The sample sheet and the reference table."""

import difflib
import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from metashard._errors import MetashardError, warn
from metashard._inputs.entries import Lane, Reference, ReferenceFile, Sample
from metashard._inputs.tables import FORMULA_STARTS, Row, Table, one_line, parse_number, read_table
from metashard._pipeline.paths import WORKFLOW

MAX_NAME_BYTES = 200

# What nf-core's sheets call the same things.
_SAMPLE_ALIASES = {"fastq_1": "fq1", "fastq_2": "fq2", "instrument_platform": "platform"}
_CHOICE_ALIASES = {"oxford_nanopore": "nanopore", "pacbio_smrt": "pacbio"}


def read_samples(path: Path) -> list[Sample]:
    schema = _load_schema("samples")
    table = _read_checked(path, schema, ("sample", "fq1"), _SAMPLE_ALIASES)
    files = _Files(table)
    other_columns = [column for column in table.columns if column not in schema["properties"]]
    lanes: dict[str, list[Row]] = defaultdict(list)
    names_by_folder: dict[str, str] = {}
    for row in table.rows:
        name = row["sample"]
        if problem := sample_name_problem(name):
            raise table.error(row, f"the sample name {name[:MAX_NAME_BYTES]!r} {problem}; rename the sample")
        # Results get copied to disks that tell neither case nor Unicode forms apart, and nor do readers.
        twin = names_by_folder.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if twin != name:
            raise table.error(row, f"{name!r} and {twin!r} would share a folder; spell lanes alike, or rename one")
        lanes[name].append(row)

    def setting(rows: list[Row], column: str) -> str:
        return _agreed(table, rows, column, "sample") or schema["properties"][column]["default"]

    return [
        Sample(
            name,
            tuple(
                Lane(files.claim(row, "fq1"), files.claim_if_given(row, "fq2"), files.shared(row, "cram_reference"))
                for row in rows
            ),
            platform=setting(rows, "platform"),
            library=setting(rows, "library"),
            blank=setting(rows, "role") == "blank",
            extra={
                column: "; ".join(dict.fromkeys(row[column] for row in rows if row[column])) for column in other_columns
            },
        )
        for name, rows in lanes.items()
    ]


def read_references(path: Path) -> list[Reference]:
    table = _read_checked(path, _load_schema("references"), ("path", "taxid"), {})
    files = _Files(table)
    assemblies: dict[str | int, list[Row]] = defaultdict(list)
    for row in table.rows:
        assemblies[row["assembly"] or row.line].append(row)
    references = []
    for rows in assemblies.values():
        parts = [ReferenceFile(files.claim(row, "path"), files.shared(row, "intervals")) for row in rows]
        if len(parts) > 1:
            parts.sort(key=lambda part: part.path)  # the order of the rows must not change the database
        divergence = _agreed(table, rows, "max_divergence", "assembly", parse_number)
        references.append(
            Reference(
                tuple(parts),
                taxon=_agreed(table, rows, "taxid", "assembly"),
                label=one_line(rows[0]["assembly"] or rows[0]["name"] or parts[0].path.name),
                max_divergence=parse_number(divergence),
            )
        )
    return references


def sample_name_problem(name: str) -> str | None:
    if "/" in name or "\\" in name or name.startswith("."):
        return "cannot name a folder: it holds a slash or starts with a dot"
    if name.startswith((*FORMULA_STARTS, '"')):
        return f"starts with {name[0]}, which a spreadsheet would not read as text"
    if name.startswith("#"):
        return "starts with #, so its row may be meant as a comment"
    if "{" in name or "}" in name:
        return "holds braces, which Snakemake reads as a wildcard"
    if one_line(name) != name:
        return "holds a tab, a line break or a control character"
    if len(name.encode()) > MAX_NAME_BYTES:
        return f"is longer than {MAX_NAME_BYTES} bytes"
    return None


def _load_schema(name: str) -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW / "config" / f"{name}.schema.yaml").read_bytes())


def _read_checked(path: Path, schema: dict[str, Any], headings: tuple[str, ...], aliases: dict[str, str]) -> Table:
    rules = schema["properties"]
    table = read_table(path, headings, aliases, optional=rules)
    if not table.rows:
        raise MetashardError(f"{path}: a header but no rows; add one for each file")
    for column in schema["required"]:
        if empty := next((row for row in table.rows if column not in row.cells), None):
            raise table.error(empty, f"{column} is empty; fill it in or delete the row")
    absent = [column for column in rules if column not in table.columns]
    for column in table.columns:
        if column in rules:
            _check_column(table, column, rules[column])
        elif near := difflib.get_close_matches(column.lower(), absent, n=1, cutoff=0.8):
            warn(f"{path}: the column {column!r} has no effect; did you mean {near[0]!r}?")
    return table


def _check_column(table: Table, column: str, rule: dict[str, Any]) -> None:
    """Validate each distinct cell once, as jsonschema takes seconds over many whole rows. Respell the choices."""
    if rule.keys() <= {"type", "description"} and rule["type"] == "string":
        return
    validator = jsonschema.Draft202012Validator(rule)
    valid = set()
    for row in table.rows:
        if not (cell := row[column]):
            continue
        if "enum" in rule:
            row.cells[column] = _CHOICE_ALIASES.get(cell.lower(), cell.lower())
        if cell not in valid:
            value = parse_number(cell) if rule.get("type") == "number" else row[column]
            if not validator.is_valid(value):
                raise table.error(row, f"{column} is {cell[:80]!r}; it must be empty or {_describe(rule)}")
            valid.add(cell)


def _describe(rule: dict[str, Any]) -> str:
    if "enum" in rule:
        return f"one of {', '.join(rule['enum'])}"
    return f"a number between {rule['exclusiveMinimum']} and {rule['exclusiveMaximum']}, such as 0.02 or 2%"


def _agreed(table: Table, rows: list[Row], column: str, group: str, meaning: Callable[[str], object] = str) -> str:
    """The one value that the rows of a sample or an assembly give; it need not be repeated in each."""
    agreed = ""
    for row in rows:
        if agreed and row[column] and meaning(row[column]) != meaning(agreed):
            raise table.error(
                row, f"{group} {row[group]!r} has both {agreed!r} and {row[column]!r} as {column}; choose one"
            )
        agreed = agreed or row[column]
    return agreed


class _Files:
    """Turns a table's cells into the absolute paths of files that exist."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._folder = os.path.realpath(table.path.parent)
        self._claimed: dict[tuple[int, int], int] = {}  # the line that has each inode, under whatever name

    def claim(self, row: Row, column: str) -> Path:
        path, status = self._find(row, column)
        inode = status.st_dev, status.st_ino
        if inode in self._claimed:
            raise self._table.error(row, f"{path} is already listed on line {self._claimed[inode]}; list a file once")
        self._claimed[inode] = row.line
        return path

    def claim_if_given(self, row: Row, column: str) -> Path | None:
        return self.claim(row, column) if row[column] else None

    def shared(self, row: Row, column: str) -> Path | None:
        return self._find(row, column)[0] if row[column] else None

    def _find(self, row: Row, column: str) -> tuple[Path, os.stat_result]:
        if one_line(row[column]) != row[column]:
            raise self._table.error(row, f"{column} holds a tab, a line break or a control character; remove it")
        path = os.path.normpath(os.path.join(self._folder, os.path.expanduser(row[column])))
        try:
            status = os.stat(path)
        except OSError as error:
            raise self._table.error(
                row, f"{column} {path}: {error.strerror}; paths are relative to the table's folder"
            ) from None
        if not stat.S_ISREG(status.st_mode):
            raise self._table.error(row, f"{column} {path} is not a regular file; give each file a row")
        return Path(path), status
