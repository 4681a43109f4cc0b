"""The geometry of the small charts, which are SVG so that they print. Each is HEIGHT high and a unit a bar wide."""

import math
from dataclasses import dataclass

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.index.database import Contigs
from metashard.model.tracks import Track

HEIGHT = 99
STRIP_BARS = 240
SPOT_BARS = 3
MIN_CLASSES = 12
INSERT_CLASS = 10


@dataclass(frozen=True)
class Histogram:
    bars: int
    observed: str  # SVG paths
    expected: str
    top: float  # the share that the full height stands for
    ticks: list[tuple[float, str]]  # percent of the width, label


@dataclass(frozen=True)
class Spot:
    """A short stretch that holds most of the depth."""

    share: float
    contig: str
    place: float  # percent of the width
    peak: str  # an SVG line up its highest bar, which alone may be too thin to see
    start: int  # in the genome's positions
    end: int


@dataclass(frozen=True)
class Strip:
    bars: int
    outline: str
    clipped: str  # marks over the bars that are higher than `top`
    top: float
    bases: int
    spot: Spot | None


def difference_histogram(observed: list[int], expected: list[float]) -> Histogram | None:
    """Both as shares of their own total. The last class takes the tail."""
    if not sum(observed):
        return None
    series = [np.array(counts) / sum(counts) for counts in (observed, expected) if sum(counts) > 0]
    needed = max(int(np.searchsorted(np.cumsum(shares), 0.99)) + 2 for shares in series)
    bars = max(min(needed, len(observed)), MIN_CLASSES)
    folded = [np.bincount(np.minimum(np.arange(len(shares)), bars - 1), shares, bars) for shares in series]
    top = min(round_up(max(shares.max() for shares in folded)), 1.0)
    step = round_up(bars / 6, (1, 2, 5))
    ticks = [(at, str(at)) for at in range(0, math.ceil(bars - 1 - 0.7 * step), max(int(step), 1))]
    ticks.append((bars - 1, f"{bars - 1}+"))
    return Histogram(
        bars,
        _columns(folded[0] / top),
        f"M0 {_levels(folded[1] / top)[0]}{_steps(folded[1] / top)}" if len(folded) > 1 else "",
        top,
        [(round(100 * (at + 0.5) / bars, 1), label) for at, label in ticks],
    )


def insert_histogram(pairs: list[int]) -> Histogram | None:
    if not sum(pairs):
        return None
    shares = np.array(pairs) / sum(pairs)
    bars = max(int(np.searchsorted(np.cumsum(shares), 0.999)) + 3, 20)
    shares = np.pad(shares, (0, bars))[:bars]
    top = min(round_up(shares.max()), 1.0)
    step = int(round_up(bars / 7, (1, 2, 5)))
    ticks = [(round(100 * at / bars, 1), str(at * INSERT_CLASS)) for at in range(0, bars, step)]
    return Histogram(bars, _columns(shares / top), "", top, ticks)


def depth_strip(track: Track, contigs: Contigs) -> Strip:
    depth = track.depth
    bars = min(STRIP_BARS, len(depth))
    edges = np.arange(bars + 1) * len(depth) // bars
    sums = np.add.reduceat(depth, edges[:-1], dtype=np.float64)
    means = sums / np.diff(edges)
    top = _ceiling(means)
    heights = np.minimum(means / top, 1)
    return Strip(
        bars,
        f"M0 {HEIGHT}{_steps(heights)}V{HEIGHT}z",
        "".join(f"M{at} 0h1v8h-1z" for at in np.flatnonzero(means > top * 1.001).tolist()),
        top,
        int(contigs.lengths.sum()),
        _spot(track, contigs, sums, edges, heights),
    )


def _ceiling(depths: F64) -> float:
    """A few times the depth at which the typical read lies.

    A satellite then does not flatten an even cover, while a lone peak that holds most reads sets the scale itself.
    """
    ordered = np.sort(depths)
    totals = np.cumsum(ordered)
    typical = ordered[np.searchsorted(totals, totals[-1] / 2)]
    return round_up(min(ordered[-1], 2 * typical)) if typical > 0 else 1.0


def _spot(track: Track, contigs: Contigs, sums: F64, edges: I64, heights: F64) -> Spot | None:
    if len(sums) < 10 * SPOT_BARS:
        return None
    windows = np.convolve(sums, np.ones(SPOT_BARS), "valid")
    first = int(windows.argmax())
    if windows[first] <= sums.sum() / 2:
        return None
    start, end = int(edges[first]), int(edges[first + SPOT_BARS])
    totals = np.cumsum(track.depth[start:end], dtype=np.float64)
    middle = (start + int(np.searchsorted(totals, totals[-1] / 2)) + 0.5) * track.bin_width
    contig = contigs.names[int(np.searchsorted(contigs.starts, middle, "right")) - 1]
    place = round(100 * middle / (len(track.depth) * track.bin_width), 1)
    highest = first + int(sums[first : first + SPOT_BARS].argmax())
    peak = f"M{highest}.5 {HEIGHT}V{_levels(heights)[highest]}"
    return Spot(float(windows[first] / sums.sum()), contig, place, peak, start * track.bin_width, end * track.bin_width)


def round_up(value: float, steps: tuple[float, ...] = (1, 1.5, 2, 3, 4, 5, 6, 8)) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (*steps, 10) if step * power >= value * (1 - 1e-6))


def _levels(heights: F64) -> list[int]:
    return (HEIGHT - np.rint(heights * HEIGHT)).astype(int).tolist()


def _steps(heights: F64) -> str:
    return "".join([f"V{level}h1" for level in _levels(heights)])


def _columns(heights: F64) -> str:
    levels = enumerate(_levels(heights))
    return "".join([f"M{at}.1 {HEIGHT}V{level}h.8V{HEIGHT}z" for at, level in levels if level < HEIGHT])
