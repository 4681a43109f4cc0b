"""The page of `metashard compare`: what changed between runs, and the controls and blanks by date."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

from metashard.report import wording
from metashard.report.charts import round_up
from metashard.report.letterhead import Letterhead
from metashard.report.rendering import render_page

MAX_CHARTS = 24  # of one control or blank; its table has all species
DATE_LABELS = 3


@dataclass(frozen=True)
class Change:
    """A row of changes.tsv."""

    sample: str
    change: str  # verdict, analysis, outcome, status, or the column of a share
    taxid: int | None
    name: str
    before: str | float | None
    after: str | float | None
    before_low: float | None = None
    before_high: float | None = None


@dataclass(frozen=True)
class Step:
    """From one run to a later one, for the samples that they share."""

    before: str  # the folders
    after: str
    differences: list[str]
    samples: list[str]
    with_other_reads: list[str]
    changes: list[Change]


@dataclass(frozen=True)
class Reading:
    """A positive control or a blank, in one run."""

    folder: str
    date: date
    summary: dict[str, Any]  # its row of summary.tsv
    found: list[dict[str, Any]]  # and those of abundance.tsv that are sources
    known: list[str]  # what it should hold


@dataclass(frozen=True)
class Dot:
    """Places run from 0 to 100, from the top left as in SVG."""

    x: float
    y: float
    interval: tuple[float, float] | None
    reading: Reading
    value: str


@dataclass(frozen=True)
class Chart:
    name: str
    unit: str
    top: str  # the value of the full height
    dots: list[Dot]


@dataclass(frozen=True)
class Series:
    title: str
    readings: list[Reading]
    dates: list[tuple[float, date]]  # labels, with their places
    charts: list[Chart]


def draw_comparison(runs: list[dict[str, Any]], steps: list[Step], readings: list[Reading]) -> str:
    """`runs` give each run's folder, finish time, version, database id and number of samples."""
    series = [_series(title, own) for title, own in _grouped(readings).items()]
    values = {"runs": runs, "steps": steps, "series": series, "source_name": _source_name}
    return render_page("comparison.html", (), facts=None, letterhead=Letterhead(), **values)


def _grouped(readings: list[Reading]) -> dict[str, list[Reading]]:
    """By name. A lab may name them anew in each run; then those of the same content belong together."""
    runs_by_name = Counter(reading.summary["sample"] for reading in readings)
    groups = defaultdict(list)
    for reading in sorted(readings, key=lambda reading: reading.summary["role"] == "blank"):
        name = reading.summary["sample"]
        kind = "Blank" if reading.summary["role"] == "blank" else "Positive control"
        if runs_by_name[name] > 1:
            groups[f"{kind}: {name}"].append(reading)
        elif reading.known:
            groups[f"{kind}s of {', '.join(reading.known)}"].append(reading)
        else:
            groups[f"{kind}s"].append(reading)
    return groups


def _series(title: str, readings: list[Reading]) -> Series:
    """The readings stand at even steps, as on a control chart, so that those of one day keep apart."""
    places = [round(100 * (at + 0.5) / len(readings), 1) for at in range(len(readings))]
    labelled = sorted({round(at * (len(readings) - 1) / (DATE_LABELS - 1)) for at in range(DATE_LABELS)})
    reads: Counter[str] = Counter()
    for reading in readings:
        for row in reading.found:
            reads[_source_name(row)] += row["reads"]
    charts = [_chart(name, readings, places) for name, _ in reads.most_common(MAX_CHARTS)]
    return Series(title, readings, [(places[at], readings[at].date) for at in labelled], charts)


def _chart(name: str, readings: list[Reading], places: list[float]) -> Chart:
    rows = [_row_of(name, reading) for reading in readings]
    has_shares = all(row["genome_share"] is not None for row in rows if row)
    as_text: Callable[[float], str]
    if readings[0].summary["role"] == "control" and has_shares:
        column, unit, as_text = "genome_share", "share among the taxa found", wording.percent
    else:  # a blank's shares mean nothing
        column, unit, as_text = "reads", "reads", wording.count
    top = round_up(max(row.get(f"{column}_high") or row.get(column, 0) for row in rows) or 1)

    def height(value: float) -> float:
        return round(100 - 100 * min(value / top, 1), 1)

    dots = []
    for reading, row, place in zip(readings, rows, places):
        value, low, high = row.get(column, 0), row.get(f"{column}_low"), row.get(f"{column}_high")
        has_interval = low is not None and high is not None and math.isfinite(low + high)
        if reading.summary["status"] == "ok":
            interval = (height(low or 0), height(high or 0)) if has_interval else None
            dots.append(Dot(place, height(value), interval, reading, as_text(value) if row else "not found"))
    return Chart(name, unit, as_text(top), dots)


def _row_of(name: str, reading: Reading) -> dict[str, Any]:
    """Empty if it was not found. Several relatives may have one name, and their reads add up."""
    rows = [row for row in reading.found if _source_name(row) == name]
    return rows[0] | {"reads": sum(row["reads"] for row in rows)} if rows else {}


def _source_name(row: dict[str, Any]) -> str:
    return f"Relative of {row['name']}" if row["status"] == "relative" else row["name"]
