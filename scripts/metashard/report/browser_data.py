"""What the depth browser draws from: depth at several resolutions, and contig names, within a budget of bytes."""

import base64
import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import F64
from metashard.index.database import Contigs
from metashard.model.tracks import Track
from metashard.report.rendering import as_json

LEVEL_RATIO = 4  # bins of one level in a bin of the next; a power of two
COARSEST_BINS = 400
# A depth is 16 bits, little-endian: 0 for none, else CODE_OF_ONE + CODES_PER_DOUBLING * log2(depth).
CODE_OF_ONE = 1 << 15
CODES_PER_DOUBLING = 1 << 10
STRONGEST_BINS = 25

_BYTES_PER_BIN = 2 * 4 / 3 * LEVEL_RATIO / (LEVEL_RATIO - 1)  # in base64, with its part of the coarser levels
_BYTES_PER_TRACK = 200
_LEAST_BYTES_PER_CONTIG = 20
_CONTIG_BYTES = 2_000_000  # in a page
_CONTIG_BYTES_PER_TRACK = 250_000


def encode_contigs(track: Track, contigs: Contigs, tracks_in_page: int) -> dict[str, Any]:
    budget = min(_CONTIG_BYTES // tracks_in_page, _CONTIG_BYTES_PER_TRACK)
    return {
        "length": int(contigs.starts[-1] + contigs.lengths[-1]),
        "contigCount": len(contigs.names),
        "contigs": _named_contigs(track, contigs, budget),
    }


def encode_depths(tracks: list[Track], budget: int) -> list[list[tuple[int, str]]]:
    """Each track's levels, finest first, as bin width and base64. The longest track is halved until all fit."""
    excess = sum(len(track.depth) for track in tracks) - (budget - _BYTES_PER_TRACK * len(tracks)) / _BYTES_PER_BIN
    largest = sorted((-len(track.depth), at) for at, track in enumerate(tracks))
    joined = [1] * len(tracks)
    while excess > 0 and -largest[0][0] > COARSEST_BINS:
        negated, at = largest[0]
        heapq.heapreplace(largest, (negated // 2, at))
        excess -= negated // 2 - negated
        joined[at] *= 2
    return [[(width, _encoded(depth)) for width, depth in _levels(*pair)] for pair in zip(tracks, joined)]


def _levels(track: Track, joined: int) -> list[tuple[int, F64]]:
    """Bin width and mean depths, starting with blocks of `joined` bins."""
    levels: list[tuple[int, F64]] = []
    sums, summed = track.depth.astype(np.float64), 1
    while not levels or len(sums) > COARSEST_BINS:
        while summed < joined:  # adding pairs is several times faster than reduceat
            left, right = sums[::2].copy(), sums[1::2]
            left[: len(right)] += right
            sums, summed = left, 2 * summed
        means = sums / joined
        means[-1] = sums[-1] / (len(track.depth) - joined * (len(sums) - 1))
        levels.append((joined * track.bin_width, means))
        joined *= LEVEL_RATIO
    return levels


def _encoded(depth: F64) -> str:
    codes = np.rint(CODE_OF_ONE + CODES_PER_DOUBLING * np.log2(np.maximum(depth, 1e-30))).clip(1, 65535)
    return base64.b64encode(np.where(depth > 0, codes, 0).astype("<u2").tobytes()).decode()


def _named_contigs(track: Track, contigs: Contigs, budget: int) -> list[list[Any]]:
    """Name, start, length and offset of those that fit: first where the depth is highest, then the longest."""
    most = budget // _LEAST_BYTES_PER_CONTIG + 1
    wanted = []
    for width, depth in _levels(track, 1):
        bins = _largest(depth, STRONGEST_BINS)
        wanted += (np.searchsorted(contigs.starts, (bins[depth[bins] > 0] + 0.5) * width, "right") - 1).tolist()
    wanted = list(dict.fromkeys(wanted))[: most // 3] + _largest(contigs.lengths, most).tolist()
    chosen = np.array(list(dict.fromkeys(wanted)))
    columns = (column[chosen].tolist() for column in (contigs.starts, contigs.lengths, contigs.offsets))
    rows = [[contigs.names[at], *numbers] for at, *numbers in zip(chosen.tolist(), *columns)]
    size = len(as_json(rows))
    while size > budget and rows:
        del rows[int(len(rows) * 0.98 * budget / size) :]
        size = len(as_json(rows))
    return sorted(rows, key=lambda row: row[1:3])


def _largest(values: np.ndarray, count: int) -> NDArray[np.intp]:
    """Their indices, largest first. Of equal values the earlier wins, on every machine."""
    least = np.partition(values, -count)[-count] if len(values) > count else values.min()
    above = np.flatnonzero(values > least)
    ties = np.flatnonzero(values == least)[: count - len(above)]
    return np.concatenate([above[np.argsort(-values[above], kind="stable")], ties])
