"""A user's list of what to fetch. Whatever it holds is used, or named in a warning."""

import csv
import re
from pathlib import Path

from metashard.errors import MetashardError, warn
from metashard.tables.text import MAX_TITLE_LINES, plain, read_table
from metashard.unpacking import text_lines

MAX_LINES = 100_000
MAX_LINE_LENGTH = 10_000
ASSEMBLY = re.compile(r"GC[AF]_\d{9}(\.\d+)?", re.IGNORECASE)
SEQUENCE = re.compile(r"[A-Z]{2}_[A-Z]*\d{6,}(\.\d+)?", re.IGNORECASE)
_ACCESSION = re.compile(f"{ASSEMBLY.pattern}|{SEQUENCE.pattern}", re.IGNORECASE)
_TAXID = re.compile(r"[1-9]\d*(\.0)?")
_BINOMIAL = re.compile(r"[A-Z][a-z]+[ _][a-z]+\b.*")
_NAME = re.compile(r"[^#]*\w.*", re.DOTALL)
# The most exact come first, each with what its cells look like.
_HEADINGS = {
    "assemblyaccession": _ACCESSION,
    "accession": _ACCESSION,
    "taxid": _TAXID,
    **dict.fromkeys(("scientificname", "species", "organism", "taxon", "name"), _NAME),
}
_SPREADSHEET_ERROR = re.compile(r"#(N/[AD]|NV|[A-ZÜ/0]+[!?])(?!\w)")  # #N/A, #REF!, #NAME?, and in other languages
_COMMENT = re.compile(f"(?!{_SPREADSHEET_ERROR.pattern})#.*")
_MAX_SHOWN = 10


def read_list(path: Path) -> list[str]:
    """The names, taxids and accessions, as typed."""
    rows = _rows(path)
    headings = _headings(rows)
    if headings:
        rows = _rows_of_table(path, headings)
    wanted, unused = [], []
    for number, cells in rows.items():
        taken = _entries_among(cells)
        wanted += taken
        unused += [f"{cell!r} (line {number})" for cell in cells if cell not in taken]
    if unused:
        more = f", and {len(unused) - _MAX_SHOWN:,} more" if len(unused) > _MAX_SHOWN else ""
        warn(f"{path}: not used: {', '.join(unused[:_MAX_SHOWN])}{more}; give each taxon to fetch a line of its own")
    if not wanted:
        raise MetashardError(f"{path}: names nothing; write a species, a taxid or an accession on each line")
    return list(dict.fromkeys(wanted))


def names_beside_taxids(path: Path) -> list[tuple[str, str]]:
    """Of the rows of a table that have both. A slip in the taxid would lose the species."""
    headings = _headings(_rows(path))
    if "taxid" not in headings:
        return []
    rows = read_table(path, (headings[0],), optional=headings).rows
    names = [heading for heading in headings if _HEADINGS[heading] is _NAME]
    return [(row[name], row["taxid"]) for row in rows for name in names if row[name] and row["taxid"]]


def _rows(path: Path) -> dict[int, list[str]]:
    return {number: _cells(path, number, line) for number, line in text_lines(path, MAX_LINE_LENGTH, MAX_LINES)}


def _headings(rows: dict[int, list[str]]) -> list[str]:
    top = {plain(cell) for number, cells in rows.items() if number <= MAX_TITLE_LINES for cell in cells}
    return [heading for heading in _HEADINGS if heading in top]


def _rows_of_table(path: Path, headings: list[str]) -> dict[int, list[str]]:
    """Of each row, what stands under the most exact heading that it fills properly."""
    rows = {}
    for row in read_table(path, (headings[0],), optional=headings).rows:
        proper = [row[heading] for heading in headings if _HEADINGS[heading].fullmatch(row[heading])]
        filled = [row[heading] for heading in headings if row[heading]]
        if filled:
            rows[row.line] = _cells(path, row.line, (proper or filled)[0])
        else:
            warn(f"{path}, line {row.line}: skipped, as it names no taxon: {', '.join(row.cells.values())[:80]}")
    return rows


def _entries_among(cells: list[str]) -> list[str]:
    """The first cell, and the others that cannot be a note or an amount."""
    cells = [cell for cell in cells if not _SPREADSHEET_ERROR.fullmatch(cell)]
    if all(map(_TAXID.fullmatch, cells)):
        return cells
    return cells[:1] + [cell for cell in cells[1:] if _BINOMIAL.fullmatch(cell) or _ACCESSION.fullmatch(cell)]


def _cells(path: Path, number: int, line: str) -> list[str]:
    text = _COMMENT.sub("", line)
    if "\0" in text or "\ufffd" in text:
        raise MetashardError(f"{path}, line {number}: not UTF-8 text; save the list as plain text or 'CSV UTF-8'")
    cells = next(csv.reader([re.sub(r"[\t;]", ",", text)], skipinitialspace=True))
    return [" ".join(cell.split()) for cell in cells if cell.strip()]
