"""What the depth browser draws from: depth at several resolutions, and contig names, within a budget of bytes."""

import base64
import heapq
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from metashard._database.database import Contigs
from metashard._profile.tracks import Track
from metashard._report.rendering import as_json

LEVEL_RATIO = 4  # bins of one level in a bin of the next
COARSEST_BINS = 400
# A depth is 16 bits, little-endian: 0 for none, else CODE_OF_ONE + CODES_PER_DOUBLING * log2(depth).
CODE_OF_ONE = 1 << 15
CODES_PER_DOUBLING = 1 << 10
STRONGEST_BINS = 25

_BYTES_PER_BIN = 2 * 4 / 3 * LEVEL_RATIO / (LEVEL_RATIO - 1)  # in base64, with its part of the coarser levels
_BYTES_PER_TRACK = 200
_BYTES_PER_CONTIG = 24  # beside its name
_MAX_CONTIG_BYTES = 250_000
_MIN_CONTIG_BYTES = 200
_CONTIG_SHARE = 0.3  # of the budget


class Plan(NamedTuple):
    shift: int  # the finest level joins 2**shift bins of the track
    contig_bytes: int


def plan_tracks(tracks: list[Track], budget: int) -> list[Plan]:
    """Halve the resolution of the track with the most bins until all fit."""
    per_track = (budget - _BYTES_PER_TRACK * len(tracks)) / max(len(tracks), 1)
    contig_bytes = int(min(max(_CONTIG_SHARE * per_track, _MIN_CONTIG_BYTES), _MAX_CONTIG_BYTES))
    excess = sum(len(track.depth) for track in tracks) - len(tracks) * (per_track - contig_bytes) / _BYTES_PER_BIN
    largest = sorted((-len(track.depth), at) for at, track in enumerate(tracks))
    shifts = [0] * len(tracks)
    while largest and excess > 0 and -largest[0][0] > COARSEST_BINS:
        negated, at = largest[0]
        heapq.heapreplace(largest, (negated // 2, at))
        excess -= negated // 2 - negated
        shifts[at] += 1
    return [Plan(shift, contig_bytes) for shift in shifts]


def encode_track(track: Track, contigs: Contigs, plan: Plan) -> dict[str, Any]:
    levels: list[tuple[int, NDArray[np.float64]]] = []
    joined = 1 << plan.shift
    while not levels or len(levels[-1][1]) > COARSEST_BINS:
        firsts = np.arange(0, len(track.depth), joined)
        sums = np.add.reduceat(track.depth, firsts, dtype=np.float64)
        levels.append((joined * track.bin_width, sums / np.diff(firsts, append=len(track.depth))))
        joined *= LEVEL_RATIO
    return {
        "length": int(contigs.starts[-1] + contigs.lengths[-1]),
        "contigCount": len(contigs.names),
        "contigs": _named_contigs(contigs, levels, plan.contig_bytes),
        "levels": [(width, _encoded(depth)) for width, depth in levels],
    }


def _encoded(depth: NDArray[np.float64]) -> str:
    codes = np.rint(CODE_OF_ONE + CODES_PER_DOUBLING * np.log2(np.maximum(depth, 1e-30))).clip(1, 65535)
    return base64.b64encode(np.where(depth > 0, codes, 0).astype("<u2").tobytes()).decode()


def _named_contigs(contigs: Contigs, levels: list[tuple[int, NDArray[np.float64]]], budget: int) -> list[list[Any]]:
    """Name, start, length and offset of those that fit: first where the depth is highest, then the longest."""
    most = budget // _BYTES_PER_CONTIG
    wanted = []
    if len(contigs.names) > STRONGEST_BINS:
        for width, depth in levels:
            bins = _largest(depth, STRONGEST_BINS)
            wanted += (np.searchsorted(contigs.starts, (bins[depth[bins] > 0] + 0.5) * width, "right") - 1).tolist()
    wanted = list(dict.fromkeys(wanted))[: most // 3] + _largest(contigs.lengths, most).tolist()
    chosen = np.array(list(dict.fromkeys(wanted)))
    columns = (column[chosen].tolist() for column in (contigs.starts, contigs.lengths, contigs.offsets))
    rows = [[contigs.names[at], *numbers] for at, *numbers in zip(chosen.tolist(), *columns)]
    while (size := len(as_json(rows))) > budget and rows:
        del rows[int(len(rows) * 0.98 * budget / size) :]
    return sorted(rows, key=lambda row: row[1:3])


def _largest(values: np.ndarray, count: int) -> NDArray[np.intp]:
    """Their indices, largest first. Of equal values the earlier wins, on every machine."""
    least = np.partition(values, -count)[-count] if len(values) > count else values.min()
    above = np.flatnonzero(values > least)
    ties = np.flatnonzero(values == least)[: count - len(above)]
    return np.concatenate([above[np.argsort(-values[above], kind="stable")], ties])
