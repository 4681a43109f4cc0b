"""The table of what samples are said, or known, to hold."""

import difflib
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from metashard.entries import Sample
from metashard.errors import MetashardError, warn
from metashard.faults import Faults, check_each
from metashard.sheets.samples import sample_key
from metashard.tables.text import Row, Table, one_line, parse_number, read_table

KINDS = ("label", "calibrator", "control")
ROUNDING = 0.02  # rounded shares may miss 100 % by this much
MAX_LABEL_LENGTH = 20_000  # a cell may hold the whole list of ingredients
TEXT, TYPO = "text", "typo"  # kinds of entry that claim nothing: a label's whole text, and a word near an animal's

_OPTIONAL = ("taxid", "name", "kind")
_ALIASES = {"taxon_id": "taxid", "ncbi_taxid": "taxid"}
_FALLBACKS = {"item": "sample"} | dict.fromkeys(("ingredient", "ingredients", "species", "taxon"), "name")
_TRACES = re.compile(r"may contain|traces?|spuren|kann enthalten|peut contenir", re.IGNORECASE)
_PERCENT_WORDS = re.compile(r"%|\b(?:per ?cent(?:age)?s?|pct|prozent|g 100 ?g)\b")
_SHARE_WORDS = {"share", "shares", "fraction", "proportion", "anteil"}
_FILLER_WORDS = {"declared", "known", "mass", "weight", "wt", "w", "m", "by", "in", "of", "amount", "content"}
_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "<NA>")  # an empty cell, as R, pandas and spreadsheets write it
_WHOLE_NUMBER = re.compile(r"(\d{1,18})(?:[.,]00?)?", re.ASCII)  # pandas writes a column with gaps as 9913.0
_GROUPED_DIGITS = re.compile(r"\d{1,3}(?:[\s,.']\d{3})+")


@dataclass(frozen=True)
class Declared:
    taxon: str  # a taxid, a scientific name, or the words of a label
    share: float | None = None  # 0 declares the sample free of the taxon
    calibrator: bool = False  # the share is known, not merely claimed
    name: str = ""  # as typed beside a taxid
    may_contain: bool = False
    # The rest is filled in once the database is known. A label's text is then followed by an entry for each word.
    taxa: tuple[str, ...] = ()  # the taxids or scientific names that it may mean
    kind: str = ""  # of ingredient
    span: tuple[int, int] | None = None  # of its words in the text
    place: tuple[int, ...] = ()  # its row, its sentence, its place in that, and its place in each bracket
    most: float = 1.0  # its share, or else what the label's numbers leave for it
    is_optional: bool = False  # too little of it, or of its DNA, may be there to be found

    @property
    def claims_presence(self) -> bool:
        return self.share != 0 and not self.may_contain and self.kind not in (TEXT, TYPO)


def read_declared(path: Path, samples: list[Sample]) -> dict[str, list[Declared]]:
    """By `items_of`, for the items that the table mentions."""
    table = read_table(path, ("sample",), _ALIASES, _OPTIONAL, _FALLBACKS)
    if "taxid" not in table.columns and "name" not in table.columns:
        raise MetashardError(f"{path}: no column 'taxid' or 'name'; add one that says which taxon a row declares")
    if not table.rows:
        warn(f"{path}: has no rows, so no sample is compared")
    shares = _ShareColumns(table)
    absent = [column for column in _OPTIONAL if column not in table.columns] + ["share"] * (not shares.in_percent)
    for column in table.columns:
        is_used = column in ("sample", *_OPTIONAL, *shares.in_percent)
        if not is_used and (near := difflib.get_close_matches(column.lower(), absent, n=1, cutoff=0.8)):
            warn(f"{path}: the column {column!r} has no effect; did you mean {near[0]!r}?")
    rows, items = _rows_by_sample(table, samples), items_of(samples)
    for item in sorted(rows.keys() - {items[sample.name] for sample in samples if sample.control}):
        if row := next((row for row in rows[item] if row["kind"].lower() == "control"), None):
            raise table.error(row, f"{item!r} is no control in the sample sheet; set its role there")
    return dict(zip(rows, check_each(lambda of_sample: _composition(table, of_sample, shares), rows.values())))


def items_of(samples: list[Sample]) -> dict[str, str]:
    """For each sample, the name that it is declared and judged under: its `replicate_of`, or its own."""
    spellings = {sample_key(name): name for sample in reversed(samples) if (name := sample.replicate_of)}
    return {
        sample.name: spellings.get(sample_key(sample.replicate_of or sample.name), sample.name) for sample in samples
    }


def cell(row: Row, column: str) -> str:
    return "" if row[column] in _MISSING else row[column]


def taxon_of(table: Table, row: Row) -> str:
    """A row's taxid, or else its name."""
    text = one_line(cell(row, "taxid") or cell(row, "name"))
    if not text:
        raise table.error(row, "no taxon; give a taxid, a scientific name or an ingredient")
    if len(text) > MAX_LABEL_LENGTH:
        raise table.error(row, f"the label has over {MAX_LABEL_LENGTH:,} characters; give only its ingredients")
    if _GROUPED_DIGITS.fullmatch(text):
        raise table.error(row, f"taxid is {text!r}; write it without separators")
    return whole_number(text)


def whole_number(text: str) -> str:
    return str(int(match[1])) if (match := _WHOLE_NUMBER.fullmatch(text)) else text


def _rows_by_sample(table: Table, samples: list[Sample]) -> dict[str, list[Row]]:
    """A lab may keep one table for all its batches, so rows of other samples are passed over."""
    items = items_of(samples)
    names = {sample_key(item): item for item in items.values()}
    replicates = {sample_key(name): item for name, item in items.items()}
    rows: dict[str, list[Row]] = defaultdict(list)
    others: dict[str, int] = {}
    for row in table.rows:
        if not (typed := row["sample"]):
            raise table.error(row, "sample is empty; fill it in or delete the row")
        if name := names.get(sample_key(typed)) or names.get(sample_key(typed).removesuffix(".0")):
            rows[name].append(row)
        elif item := replicates.get(sample_key(typed)):
            raise table.error(row, f"{typed!r} is a replicate of {item!r}; declare it once, under that name")
        else:
            others.setdefault(typed[:80], row.line)
    if others:
        listed = ", ".join(f"{name!r} (line {line})" for name, line in list(others.items())[:3])
        more = f" and {len(others) - 3:,} more" if len(others) > 3 else ""
        undeclared = [items[one.name] for one in samples if items[one.name] not in rows and not one.blank]
        hint = _misspelling(others, names) or (f"; {undeclared[0]!r} has no row" if undeclared else "")
        warn(f"{table.path}: not in the sample sheet, and left out: {listed}{more}{hint}")
    return rows


def _misspelling(others: dict[str, int], names: dict[str, str]) -> str:
    """Names that differ in their digits alone are a lab's serial numbers."""
    stems = {re.sub(r"\d", "", name) for name in names}
    suspects = [typed for typed in others if re.sub(r"\d", "", sample_key(typed)) not in stems]
    for typed in suspects[-100:]:
        if near := difflib.get_close_matches(sample_key(typed), names, n=1, cutoff=0.8):
            return f"; for {typed!r}, did you mean {names[near[0]]!r}?"
    return ""


class _ShareColumns:
    """The columns that hold shares, under whichever heading."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.in_percent: dict[str, bool] = {}
        for column in table.columns:
            heading = re.sub(r"[^\w%]+|_", " ", column.casefold())
            words = set(_PERCENT_WORDS.sub(" ", heading).split())
            is_percent = bool(_PERCENT_WORDS.search(heading))
            if words <= _SHARE_WORDS | _FILLER_WORDS and (is_percent or words & _SHARE_WORDS):
                self.in_percent[column] = is_percent
        self._with_percentages = {column for column in self.in_percent if any("%" in row[column] for row in table.rows)}
        if not self.in_percent:
            self._refuse_unread_shares()

    def _refuse_unread_shares(self) -> None:
        """Without its 0, a row that says "no horse" would declare horse."""
        for column in self._table.columns:
            cells = [text for row in self._table.rows if (text := cell(row, column))]
            numbers = list(map(parse_number, cells))
            if column in ("sample", *_OPTIONAL) or not cells:
                continue
            problem = (
                f"{self._table.path}: the column {column!r} seems to hold shares, but is not read; head it 'share' "
                "(0 to 1) or 'percent', or else add an empty column 'share'"
            )
            if 0 in numbers or any(number and "%" in text for number, text in zip(numbers, cells)):
                raise MetashardError(problem)
            if all(number is not None and 0 < number <= 100 for number in numbers):
                warn(problem)

    def of_sample(self, rows: list[Row]) -> list[float | None]:
        for column in self.in_percent:
            self._check_scale(rows, column)
        return check_each(self._share, rows)

    def says_traces(self, row: Row) -> bool:
        return any(_TRACES.fullmatch(row[column]) for column in self.in_percent)

    def _check_scale(self, rows: list[Row], column: str) -> None:
        numbers = [parse_number(row[column]) or 0 for row in rows]
        bare = [row for row, number in zip(rows, numbers) if number and "%" not in row[column]]
        if not bare:
            return
        whole_as_fractions = abs(sum(numbers) - 1) < 0.001
        where, text = f"{self._table.path}, line {bare[0].line}", bare[0][column][:80]
        if self.in_percent[column]:
            if whole_as_fractions and len(bare) > 1:
                warn(f"{where}: {text!r} under {column!r} is read as {text} %; head fractions of 1 with 'share'")
        elif any("%" in row[column] for row in rows) and not whole_as_fractions:
            raise MetashardError(f"{where}: share {text!r} among percentages is ambiguous; write % after it")
        elif column in self._with_percentages:
            warn(f"{where}: share {text!r} among percentages is read as a fraction of 1; write % if you mean percent")

    def _share(self, row: Row) -> float | None:
        shares = set()
        for column, in_percent in self.in_percent.items():
            if not (text := cell(row, column)) or _TRACES.fullmatch(text):
                continue
            share = parse_number(f"{text}%" if in_percent and "%" not in text else text)
            if share is None or not 0 <= share <= 1:
                allowed = "0 to 100" if in_percent else "0 to 1, such as 0.35 or 35%"
                raise self._table.error(row, f"{column} is {text[:80]!r}; it must be empty or a number from {allowed}")
            shares.add(round(share, 12))
        if len(shares) > 1:
            raise self._table.error(row, f"{' and '.join(map(repr, self.in_percent))} disagree; keep one of them")
        return shares.pop() if shares else None


def _composition(table: Table, rows: list[Row], shares: _ShareColumns) -> list[Declared]:
    calibrator = _is_calibrator(table, rows)
    composition = []
    lines: dict[tuple[str, str], int] = {}
    total = 0.0
    with Faults() as faults:
        for row, share in zip(rows, shares.of_sample(rows)):
            before, total = total, total + (share or 0)
            with faults.noted():
                taxon = taxon_of(table, row)
                name = one_line(cell(row, "name")) if cell(row, "taxid") else ""
                if (first := lines.setdefault((taxon.casefold(), name.casefold()), row.line)) != row.line:
                    raise table.error(
                        row, f"{taxon[:80]!r} is already declared on line {first}; give it one row a sample"
                    )
                if calibrator and share is None:
                    raise table.error(
                        row, f"{row['sample']!r} is a calibrator, but share is empty; give the known share"
                    )
                if before <= 1 + ROUNDING < total:
                    raise table.error(row, f"the shares of {row['sample']!r} add up to more than 100 %; correct them")
                composition.append(Declared(taxon, share, calibrator, name, shares.says_traces(row)))
    if calibrator and 0 < total < 1 - ROUNDING:
        warn(
            f"{table.path}, line {rows[0].line}: the recipe of the calibrator {rows[0]['sample']!r} adds up to "
            f"{100 * total:g} %; list every ingredient, or its recoveries may be wrong"
        )
    return composition


def _is_calibrator(table: Table, rows: list[Row]) -> bool:
    """One row may say it for the whole sample."""
    agreed = ""
    for row in rows:
        kind = cell(row, "kind").lower()
        if kind and kind not in KINDS:
            raise table.error(row, f"kind is {row['kind'][:80]!r}; it must be empty or one of {', '.join(KINDS)}")
        if kind and agreed and kind != agreed:
            raise table.error(row, f"sample {row['sample']!r} has both {agreed!r} and {kind!r} as kind; choose one")
        agreed = agreed or kind
    return agreed == "calibrator"
