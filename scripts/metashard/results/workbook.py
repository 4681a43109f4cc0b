"""results.xlsx: result tables for a spreadsheet, with numbers as numbers and text as text."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.worksheet import Worksheet

from metashard.files import atomic

MAX_ROWS = 1_048_575  # of a sheet in Excel, below the heading
MAX_CHARACTERS = 32_767  # of a cell
MAX_INTEGER = 10**15  # Excel keeps 15 digits
_CREATED = datetime(2000, 1, 1, tzinfo=UTC)  # not the clock's, so that the same results give the same bytes
_WIDTHS = {"sample": 24, "name": 28, "reason": 60, "message": 60}

Row = Mapping[str, Any]


def write_workbook(path: Path, tables: Mapping[str, tuple[Iterable[str], Iterable[Row]]]) -> None:
    """`tables` are columns and rows, by the name of their sheet. One that is too long goes on in "NAME 2"."""
    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as workbook:
        workbook.set_properties({"created": _CREATED})
        for name, (columns, every_row) in tables.items():
            rows = list(every_row)
            for number, first in enumerate(range(0, max(len(rows), 1), MAX_ROWS), 1):
                title = name if number == 1 else f"{name} {number}"
                _add_sheet(workbook, title, list(columns), rows[first : first + MAX_ROWS])
    with atomic(path) as partial:
        partial.write_bytes(content.getvalue())


def _add_sheet(workbook: Workbook, title: str, columns: Sequence[str], rows: Sequence[Row]) -> None:
    sheet = workbook.add_worksheet(title)
    sheet.write_row(0, 0, columns, workbook.add_format({"bold": True}))
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(rows), len(columns) - 1)
    for across, column in enumerate(columns):
        sheet.set_column(across, across, _WIDTHS.get(column, max(len(column) + 4, 12)))
    for down, row in enumerate(rows, 1):
        for across, column in enumerate(columns):
            _write_cell(sheet, down, across, row.get(column))


def _write_cell(sheet: Worksheet, down: int, across: int, value: object) -> None:
    if value is None or value == "":
        return
    if isinstance(value, float):
        if math.isfinite(value):
            sheet.write_number(down, across, value)
        return
    if isinstance(value, int) and value < MAX_INTEGER:
        sheet.write_number(down, across, value)
        return
    text = str(value)
    if len(text) > MAX_CHARACTERS:
        text = text[: MAX_CHARACTERS - 1] + "\N{HORIZONTAL ELLIPSIS}"
    if text.startswith("<r>") and text.endswith("</r>"):  # write_string would take this for Excel's own markup
        sheet.write_rich_string(down, across, text[0], text[1], text[2:])
    else:
        sheet.write_string(down, across, text)
