"""Reading tables as spreadsheets save them, and writing tables that any TSV reader takes."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from metashard.errors import MetashardError
from metashard.files import atomic
from metashard.io.unpacking import MAX_LINE_LENGTH

MAX_BYTES = 64 << 20
MAX_ROWS = 500_000
MAX_COLUMNS = 1_000
MAX_TITLE_LINES = 50
FORMULA_STARTS = ("=", "+", "-", "@")

_DELIMITERS = "\t,;"
_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NUMBER = re.compile(r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?)\s*(%?)", re.ASCII)
_BREAKS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # without the empty ones

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


@dataclass(frozen=True)
class Table:
    path: Path
    columns: tuple[str, ...]
    rows: list[Row]

    def error(self, row: Row, problem: str) -> MetashardError:
        return MetashardError(f"{self.path}, line {row.line}: {problem}")


def read_table(
    path: Path, required: tuple[str, ...], aliases: Mapping[str, str] | None = None, optional: Iterable[str] = ()
) -> Table:
    """Read TSV or CSV. The header is the first line that names all `required` columns.

    Required and optional columns are recognised whatever their case and punctuation, and under their `aliases`
    (alias -> column). Other columns keep their heading as typed. Cells are text, stripped of outer spaces.
    """
    known = {_plain(column): column for column in (*required, *optional)}
    known |= {_plain(alias): column for alias, column in (aliases or {}).items()}
    lines = _lines(path)
    titles, delimiter, header_line = _find_header(path, lines, required, known)
    records = _records(path, itertools.chain([header_line], lines), delimiter, titles)
    _, headings = next(records)
    columns = [known.get(_plain(heading), heading) for heading in headings]
    named = tuple(filter(None, columns))
    if len(named) > MAX_COLUMNS:
        raise MetashardError(f"{path}: more than {MAX_COLUMNS:,} columns; remove those that are not needed")
    if len(set(named)) < len(named):
        twice = next(column for column in named if named.count(column) > 1)
        raise MetashardError(f"{path}, line {titles + 1}: two columns mean {twice!r}; remove or rename one")
    table = Table(path, named, [])
    for line, cells in records:
        is_comment = cells[0].startswith("#") and not any(cells[1:])
        if is_comment or cells == headings:  # joined sheets repeat their header
            continue
        row = Row(line, {column: cell for column, cell in zip(columns, cells) if column and cell})
        if any(cells[len(columns) :]):
            raise table.error(row, f"more cells than headings; put a cell that holds {delimiter!r} in double quotes")
        if len(table.rows) == MAX_ROWS:
            raise MetashardError(f"{path}: more than {MAX_ROWS:,} rows; split the table")
        table.rows.append(row)
    return table


def parse_number(cell: str) -> float | None:
    """Read 0.02, 0,02 or 2 %; None if it is no number. Not for counts, where a comma may group thousands."""
    match = _NUMBER.fullmatch(cell)
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else None


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write one line a row, never quoted. A row is its values in the order of `columns`, or a mapping by column."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines(table_lines(columns, rows))


def table_lines(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for row in itertools.chain([columns], rows):
        values = map(row.get, columns) if isinstance(row, Mapping) else row
        yield "\t".join(map(_format_cell, values)) + "\n"


def one_line(text: str) -> str:
    return _BREAKS.sub(" ", text).strip()


def _format_cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    text = one_line(str(value))
    # A leading quote would make CSV readers swallow the cells that follow.
    is_risky = text.startswith((*FORMULA_STARTS, '"')) and len(text) > 1 and parse_number(text) is None
    return f"'{text}" if is_risky or text == '"' else text


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading).casefold()


def _lines(path: Path) -> Iterator[str]:
    for number, line in enumerate(io.StringIO(_read_text(path), newline=None), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise MetashardError(f"{path}, line {number}: over {MAX_LINE_LENGTH:,} characters; is it the right file?")
        yield line


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if content.startswith(_WORKBOOK_MAGIC):
        raise MetashardError(f"{path}: a workbook, not a text table; save it as 'CSV UTF-8'")
    if len(content) > MAX_BYTES:
        raise MetashardError(
            f"{path}: larger than the {MAX_BYTES >> 20} MB that a table may have; is it the right file?"
        )
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise MetashardError(f"{path}, line {line}: not UTF-8 text; save the table as 'CSV UTF-8'") from None


def _find_header(
    path: Path, lines: Iterator[str], required: tuple[str, ...], known: dict[str, str]
) -> tuple[int, str, str]:
    """Consume `lines` up to the header; give the number of lines above it, the delimiter and the header."""
    fewest_missing = list(required)
    for titles, line in enumerate(itertools.islice(lines, MAX_TITLE_LINES + 1)):
        for delimiter in sorted(_DELIMITERS, key=line.count, reverse=True):
            headings = {known.get(_plain(heading)) for heading in line.split(delimiter, MAX_COLUMNS)}
            missing = [column for column in required if column not in headings]
            if not missing:
                return titles, delimiter, line
            fewest_missing = min(fewest_missing, missing, key=len)
    raise MetashardError(
        f"{path}: no column {' or '.join(map(repr, fewest_missing))}; the table needs a header line with "
        f"{', '.join(required)}, separated by tabs, commas or semicolons"
    )


def _records(path: Path, lines: Iterable[str], delimiter: str, titles: int) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a stray quote would silently swallow the rows below it.
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = titles + 1
    try:
        for record in reader:
            if any(cells := [cell.strip() for cell in record]):
                yield line, cells
            line = titles + reader.line_num + 1
    except csv.Error as error:
        raise MetashardError(
            f"{path}, line {line}: unbalanced quotes or an overlong cell ({error}); "
            "put the whole cell in double quotes and double those inside it"
        ) from None
