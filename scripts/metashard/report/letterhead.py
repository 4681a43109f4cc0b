"""What makes a page a lab's own document. Nothing comes from the clock, so the same inputs give the same bytes."""

import base64
import difflib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from metashard.entries import Sample
from metashard.errors import MetashardError, warn
from metashard.tables.text import plain

MAX_LOGO_BYTES = 1_000_000  # every page holds a copy
_SHEET_COLUMNS = {
    plain(key): key for key in ("lab_name", "lab_logo", "report_number", "report_date", "report_text", "signatures")
}
# What ISO/IEC 17025 asks a test report to say of the customer and the item. Any other column may be a private note.
_DEFAULT_COLUMNS = frozenset(
    plain(heading)
    for headings in (
        "customer, client, customer address, client address, address, order, order number",
        "item, product, product name, brand, sample type, condition, lot, lot number, batch, batch number",
        "date, sampled, sampling date, date of sampling, date sampled, sampling place, sampling site",
        "received, receipt date, date of receipt, date received, tested, test date, date of testing, date tested",
        "Kunde, Auftraggeber, Auftrag, Produkt, Charge, Los, Probenahme, Eingang, Eingangsdatum, Prüfdatum",
        "produit, date de prélèvement, date de réception, date d'analyse",
    )
    for heading in headings.split(",")
)


@dataclass(frozen=True)
class Letterhead:
    lab_name: str = ""
    lab_logo: str = ""  # a key of `logos`
    report_number: str = ""
    report_date: str = ""
    signatures: list[str] = field(default_factory=list)
    columns: list[str] | None = None  # the sheet's columns that a client sees; None: _DEFAULT_COLUMNS
    logos: dict[str, str] = field(default_factory=dict)  # data URIs: the setting's under "", the sheet's by their cell
    report_text: str = ""

    def of(self, sample: Sample) -> "Letterhead":
        """A sample's cells in the sheet override the settings."""
        cells: dict[str, Any] = _own_cells(sample)
        if "signatures" in cells:
            cells["signatures"] = [text.strip() for text in cells["signatures"].split(";") if text.strip()]
        return replace(self, **cells)

    def shown_columns(self, sample: Sample) -> dict[str, str]:
        columns = {plain(column): column for column in sample.extra if plain(column) not in _SHEET_COLUMNS}
        if self.columns is None:
            wanted = [key for key in columns if key in _DEFAULT_COLUMNS]
        else:
            wanted = list(map(plain, self.columns))
        return {columns[key]: sample.extra[columns[key]] for key in wanted if key in columns}


def logo_files(config: Mapping[str, Any], samples: list[Sample]) -> dict[str, Path]:
    cells = filter(None, (_own_cells(sample).get("lab_logo") for sample in samples))
    files = {cell: Path(config["samples"]).parent / Path(cell).expanduser() for cell in cells}
    return files | ({"": Path(config["lab_logo"])} if config["lab_logo"] else {})


def read_letterhead(config: Mapping[str, Any], samples: list[Sample]) -> Letterhead:
    in_sheet = {plain(column): column for sample in samples for column in sample.extra}
    for column in config["report_columns"] or []:
        if plain(column) not in in_sheet:
            near = difflib.get_close_matches(plain(column), in_sheet, n=1)
            remedy = f"; did you mean {in_sheet[near[0]]!r}?" if near else ""
            warn(f"setting report_columns: the sample sheet has no further column {column!r}{remedy}")
    return Letterhead(
        lab_name=config["lab_name"] or "",
        report_number=config["report_number"] or "",
        report_date=config["report_date"] or "",
        report_text=config["report_text"] or "",
        signatures=config["signatures"],
        columns=config["report_columns"],
        logos={key: _data_uri(path) for key, path in logo_files(config, samples).items()},
    )


def _own_cells(sample: Sample) -> dict[str, str]:
    cells = {plain(column): cell for column, cell in sample.extra.items() if cell}
    return {setting: cells[column] for column, setting in _SHEET_COLUMNS.items() if column in cells}


def _data_uri(path: Path) -> str:
    """A page shows it as an image, in which an SVG can neither run a script nor load anything."""
    with path.open("rb") as file:
        content = file.read(MAX_LOGO_BYTES + 1)
    if len(content) > MAX_LOGO_BYTES:
        raise MetashardError(f"{path}: a logo may have {MAX_LOGO_BYTES // 10**6} MB at most; save it smaller")
    if content.startswith(b"\x89PNG\r\n\x1a\n"):
        kind = "png"
    elif content.startswith(b"\xff\xd8\xff"):
        kind = "jpeg"
    elif b"<svg" in content and b"http://www.w3.org/2000/svg" in content and not content.startswith(b"%PDF"):
        kind = "svg+xml"
    else:
        raise MetashardError(f"{path}: not a PNG, JPEG or SVG image; save the logo as one of these")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
