"""A table checked against its schema, and the files that its cells name."""

import difflib
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jsonschema
import yaml

from metashard.errors import MetashardError, warn
from metashard.io.tables import Row, Table, one_line, parse_number, read_table
from metashard.workflow.paths import WORKFLOW

_CHOICE_ALIASES = {"oxford_nanopore": "nanopore", "pacbio_smrt": "pacbio"}


def load_schema(name: str) -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW / "config" / f"{name}.schema.yaml").read_bytes())


def read_checked(path: Path, schema: dict[str, Any], headings: tuple[str, ...], aliases: dict[str, str]) -> Table:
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


def agreed(table: Table, rows: list[Row], column: str, group: str, meaning: Callable[[str], object] = str) -> str:
    """The one value that the rows of a sample or an assembly give; it need not be repeated in each."""
    value = ""
    for row in rows:
        if value and row[column] and meaning(row[column]) != meaning(value):
            raise table.error(
                row, f"{group} {row[group]!r} has both {value!r} and {row[column]!r} as {column}; choose one"
            )
        value = value or row[column]
    return value


class Files:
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
