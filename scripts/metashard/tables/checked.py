"""A table checked against its schema, and the files that its cells name."""

import difflib
import functools
import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from metashard.errors import MetashardError, warn
from metashard.faults import Faults
from metashard.paths import WORKFLOW
from metashard.tables.text import Row, Table, one_line, parse_number, plain

# Other words for a schema's choices, among them ENA's for platforms and libraries.
_SYNONYMS = {
    "illumina": "abi_solid aviti bgi bgiseq capillary complete_genomics dnbseq element genapsys genemind helicos "
    "ion_torrent iseq hiseq ls454 mgi miniseq miseq nextseq novaseq tapestri ultima vela_diagnostics",
    "nanopore": "gridion minion ont oxford_nanopore promethion",
    "pacbio": "hifi pacbio_hifi pacbio_smrt",
    "shotgun": "wgs",
    "amplicon": "amplicons metabarcoding",
    "blank": "negative_control ntc",
    "control": "positive_control",
}
_CHOICES = {plain(word): choice for choice, words in _SYNONYMS.items() for word in (choice, *words.split())}


def load_schema(name: str) -> dict[str, Any]:
    return yaml.safe_load((WORKFLOW / "config" / f"{name}.schema.yaml").read_bytes())


def checked(table: Table, schema: dict[str, Any], faults: Faults) -> Table:
    """The rows that fit the schema, with their choices respelt. The others go to `faults`."""
    import jsonschema  # it takes long to import, and jobs check no table

    rules = schema["properties"]
    if not table.rows:
        raise MetashardError(f"{table.path}: a header but no rows; add one for each file")
    _point_out_idle_columns(table, rules)
    limited = [column for column in table.columns if rules.get(column, {}).keys() & {"enum", "exclusiveMinimum"}]

    @functools.cache  # jsonschema takes seconds over many rows
    def valid(column: str, cell: str) -> str | None:
        rule = rules[column]
        text = _choice(cell) if "enum" in rule else cell
        value = parse_number(cell) if rule.get("type") == "number" else text
        return text if jsonschema.Draft202012Validator(rule).is_valid(value) else None

    rows = []
    for row in table.rows:
        problems = [f"{key} is empty; fill it in or delete the row" for key in schema["required"] if not row[key]]
        for column in filter(row.cells.get, limited):
            if text := valid(column, row[column]):
                row.cells[column] = text
            else:
                problems.append(f"{column} is {row[column][:80]!r}; it must be empty or {_describe(rules[column])}")
        for problem in problems:
            faults.add(table.error(row, problem))
        if not problems:
            rows.append(row)
    return Table(table.path, table.columns, rows)


def _choice(cell: str) -> str:
    return _CHOICES.get(plain(cell), cell.lower())


def _point_out_idle_columns(table: Table, rules: dict[str, Any]) -> None:
    """Those whose heading, or whose cells, look like those of a column that the table lacks."""
    absent = [column for column in rules if column not in table.columns]
    owners = {
        choice: column
        for column in absent
        for choice in rules[column].get("enum", ())
        if rules[column].get("default", choice) != choice
    }
    for column in (column for column in table.columns if column not in rules):
        cells = {row[column].lower() for row in table.rows} - {"control"} if owners else ()  # mostly a study's group
        choices = sorted(set(map(_choice, cells)) & owners.keys())
        near = difflib.get_close_matches(column.lower(), absent, n=1, cutoff=0.8)
        if near := near or [owners[choice] for choice in choices]:
            warn(f"{table.path}: the column {column!r} has no effect; did you mean {near[0]!r}?")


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

    def __init__(self, table: Table, must_exist: bool = True) -> None:
        self._table, self._must_exist = table, must_exist
        self._folder = os.path.realpath(table.path.parent)
        self._claimed: dict[object, int] = {}  # the line that has each file, under whatever name

    def claim(self, row: Row, column: str) -> Path:
        path, identity = self._find(row, column)
        if identity in self._claimed:
            raise self._table.error(
                row, f"{path} is already listed on line {self._claimed[identity]}; list a file once"
            )
        self._claimed[identity] = row.line
        return path

    def claim_if_given(self, row: Row, column: str) -> Path | None:
        return self.claim(row, column) if row[column] else None

    def shared(self, row: Row, column: str) -> Path | None:
        return self._find(row, column)[0] if row[column] else None

    def exists(self, cell: str) -> bool:
        return os.path.isfile(self._path(cell))

    def folder(self, cell: str) -> Path | None:
        return Path(self._path(cell)) if cell and os.path.isdir(self._path(cell)) else None

    def _path(self, cell: str) -> str:
        return os.path.normpath(os.path.join(self._folder, os.path.expanduser(one_line(cell))))

    def _find(self, row: Row, column: str) -> tuple[Path, object]:
        if one_line(row[column]) != row[column]:
            raise self._table.error(row, f"{column} holds a tab, a line break or a control character; remove it")
        path = self._path(row[column])
        if not self._must_exist:
            return Path(path), path
        try:
            status = os.stat(path)
        except OSError as error:
            raise self._table.error(
                row, f"{column} {path}: {error.strerror}; paths are relative to the table's folder"
            ) from None
        if not stat.S_ISREG(status.st_mode):
            raise self._table.error(row, f"{column} {path} is not a regular file; give each file a row")
        return Path(path), (status.st_dev, status.st_ino)
