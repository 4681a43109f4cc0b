"""The validation page."""

import math
from dataclasses import dataclass
from itertools import groupby

from metashard.model.result import Profile
from metashard.report import RunFacts
from metashard.report.letterhead import Letterhead
from metashard.report.rendering import render
from metashard.verdict.assays import Assay
from metashard.verdict.records import BatchVerdict, Criteria, Measurement, Performance

LOG_SPAN = 30  # levels that span more than so many fold are drawn on logarithmic axes
_CURVE_POINTS = 60
_LABEL_GAP = 5  # dots that lie closer share a label


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    point: Measurement
    is_accepted: bool


@dataclass(frozen=True)
class Plot:
    """Found against known. Places run from 0 to 100, from the top left as in SVG."""

    is_logarithmic: bool
    ticks: list[tuple[float, str]]  # from the origin
    dots: list[Dot]
    labels: list[tuple[float, float, str]]  # x, y, and the numbers of the calibrators whose dots lie there
    band: str  # SVG points: recovery_range
    fit: str


def draw_validation(batch: BatchVerdict, facts: RunFacts, letterhead: Letterhead) -> str:
    verdicts = list(batch.samples.values())
    criteria = verdicts[0].criteria
    calibrators = [verdict for verdict in verdicts if verdict.role == "calibrator"]
    numbers = {verdict.sample: number for number, verdict in enumerate(calibrators, 1)}
    alongside = [verdict for verdict in verdicts if _shares_an_assay(verdict.sample, list(numbers), batch.profiles)]
    return render(
        "validation.html",
        (),
        facts=facts,
        libraries={profile.library for profile in batch.profiles.values()},
        letterhead=letterhead,
        criteria=criteria,
        assays=[(assay, list(rows)) for assay, rows in groupby(batch.validation, lambda row: row.assay)],
        plots=[(row, linearity_plot(row, criteria, numbers)) for row in batch.validation if row.measurements],
        calibrators=calibrators,
        blanks=[verdict for verdict in alongside if verdict.role == "blank"],
        controls=[verdict for verdict in alongside if verdict.role == "control"],
        unread=[name for name in batch.samples if name not in batch.profiles],
        calibration=batch.calibration,
        is_fitted=batch.is_fitted,
    )


def _shares_an_assay(sample: str, calibrators: list[str], profiles: dict[str, Profile]) -> bool:
    """A sample that could not be read may be of any assay."""

    def assay(name: str) -> Assay:
        primers = (primer for marker in profiles[name].markers for primer in marker.primers)
        return Assay(profiles[name].library, frozenset(primers))

    if sample not in profiles:
        return True
    return any(name not in profiles or assay(name).overlaps(assay(sample)) for name in calibrators)


def linearity_plot(row: Performance, criteria: Criteria, numbers: dict[str, int]) -> Plot:
    least_recovery, most_recovery = criteria.recovery_range
    known = [point.known for point in row.measurements]
    values = known + [point.found for point in row.measurements if point.found]
    is_logarithmic = max(known) > LOG_SPAN * min(known)
    if is_logarithmic:
        powers = range(math.floor(math.log10(min(values) / 1.2)), math.ceil(math.log10(max(values))) + 1)
        ticks = [10.0**power for power in powers]
        curve = [ticks[0] * (ticks[-1] / ticks[0]) ** (at / _CURVE_POINTS) for at in range(_CURVE_POINTS + 1)]
    else:
        top = min(1.05 * max(values), 1)
        step = next(
            size * 10.0**power for power in range(-14, 1) for size in (1, 2, 5) if 5 * size * 10.0**power >= top
        )
        ticks = [step * at for at in range(math.ceil(round(top / step, 6)) + 1)]
        curve = [ticks[-1] * at / _CURVE_POINTS for at in range(_CURVE_POINTS + 1)]

    def place(share: float) -> float:
        share = min(max(share, ticks[0]), ticks[-1])
        return 100 * (math.log(share / ticks[0], ticks[-1] / ticks[0]) if is_logarithmic else share / ticks[-1])

    def path(pairs: list[tuple[float, float]]) -> str:
        return " ".join(f"{place(x):.1f},{100 - place(y):.1f}" for x, y in pairs)

    fitted = [(x, row.slope * x + (row.intercept or 0)) for x in curve] if row.slope is not None else []
    dots = [
        Dot(round(place(one.known), 1), round(100 - place(one.found), 1), one, criteria.accepts(one.found / one.known))
        for one in row.measurements
    ]
    return Plot(
        is_logarithmic,
        [(round(place(tick), 1), f"{100 * tick:g}") for tick in ticks],
        dots,
        _labels(dots, numbers),
        path([(x, x * least_recovery) for x in curve] + [(x, x * most_recovery) for x in reversed(curve)]),
        # A small intercept would bend the line out of shape on logarithmic axes.
        "" if is_logarithmic else path([(x, y) for x, y in fitted if ticks[0] <= y <= ticks[-1]]),
    )


def _labels(dots: list[Dot], numbers: dict[str, int]) -> list[tuple[float, float, str]]:
    crowds: list[list[Dot]] = []
    for dot in dots:
        near = (crowd for crowd in crowds if math.dist((dot.x, dot.y), (crowd[0].x, crowd[0].y)) < _LABEL_GAP)
        crowd = next(near, None)
        if crowd:
            crowd.append(dot)
        else:
            crowds.append([dot])
    return [(crowd[0].x, crowd[0].y, _ranges([numbers[dot.point.sample] for dot in crowd])) for crowd in crowds]


def _ranges(numbers: list[int]) -> str:
    """1-3, 7."""
    runs = ([number for _, number in run] for _, run in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]}\N{EN DASH}{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
