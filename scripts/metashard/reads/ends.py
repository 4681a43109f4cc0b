"""The ends of a library's reads, where it may have put barcodes, UMIs, adapters or tails."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metashard.bits import layout
from metashard.bits.compiled import kernel
from metashard.bits.layout import U8, Pieces, Reads
from metashard.entries import Sample
from metashard.reads.batches import ReadBatch, lane_batches
from metashard.reads.kernels import ends
from metashard.store import Block

MAX_LANES = 16  # that give windows
MAX_PIECES = 1 << 20  # that are read for a lane's windows: 200 Mbp of long reads

_end_windows = kernel(ends.end_windows)
_cut_ends = kernel(ends.cut_ends)


class Cuts(NamedTuple):
    """Bases to cut from every read, in the order of the kinds of end in bits/layout.py."""

    first_start: int
    first_end: int
    second_start: int
    second_end: int


NO_CUTS = Cuts(0, 0, 0, 0)


class Windows(NamedTuple):
    """Mates, and the ends of long reads, each as a piece of its own."""

    pieces: Block
    ends: U8  # (windows, 2): the kinds of end at a window's start and at its end
    reads: int


def first_windows(sample: Sample, scratch: Path, reads: int) -> list[Windows]:
    """Of about so many reads, an equal number from the start of each lane."""
    lanes = sample.lanes[:: -(-len(sample.lanes) // MAX_LANES)]
    windows = []
    for lane in lanes:
        with closing(lane_batches(lane, sample.platform, scratch, 1, is_shotgun=True)) as batches:
            windows += windows_of(batches, -(-reads // len(lanes)))
    return windows


def windows_of(batches: Iterable[ReadBatch], reads: int) -> list[Windows]:
    """Of the first reads."""
    windows, pieces = [], 0
    for batch in batches:
        count = min(len(batch.reads["lengths"]), reads)
        room, totals = _room(batch, 2 * count), np.zeros(layout.TOTALS, np.int64)
        kinds = np.empty((2 * count, 2), np.uint8)
        _end_windows(_pieces_of(batch), batch.reads["piece_starts"], count, _are_pairs(batch), room, kinds, totals)
        block = {name: array.copy() for name, array in _filled(room, totals).items()}
        windows.append(Windows(block, kinds[: totals[layout.PIECES]], count))
        reads -= count
        pieces += batch.totals[layout.PIECES]
        if not reads or pieces >= MAX_PIECES:
            break
    return windows


def without_ends(batch: ReadBatch, cuts: Cuts) -> ReadBatch:
    if not any(cuts):
        return batch
    old = Reads(**batch.reads)
    reads = old._replace(piece_starts=np.zeros(len(old.piece_starts), np.int32), compared=np.empty_like(old.compared))
    room, totals = _room(batch, len(old.compared)), batch.totals.copy()
    totals[[layout.PIECES, layout.WORDS]] = 0
    given = _pieces_of(batch), old.piece_starts, len(old.lengths), _are_pairs(batch)
    _cut_ends(*given, np.array(cuts, np.int64), room, reads, totals)
    reads = reads._replace(compared=reads.compared[: totals[layout.PIECES]])
    return replace(batch, pieces=_filled(room, totals), reads=reads._asdict(), totals=totals)


def describe_cuts(cuts: Sequence[int], are_pairs: bool) -> list[str]:
    """The message for a profile, if anything was cut."""
    first = "the first mate" if are_pairs else "each read"
    places = f"start of {first}", f"end of {first}", "start of the second mate", "end of the second mate"
    parts = [f"{bases} at the {place}" for bases, place in zip(cuts, places) if bases]
    if not parts:
        return []
    return [f"Bases that do not match, such as a barcode, UMI or adapter, were cut off: {', '.join(parts)}."]


def _are_pairs(batch: ReadBatch) -> bool:
    return bool(batch.totals[layout.PAIRS])


def _pieces_of(batch: ReadBatch) -> Pieces:
    return Pieces(len(batch.reads["compared"]), batch.pieces["lengths"], batch.pieces["planes"])


def _room(batch: ReadBatch, pieces: int) -> Pieces:
    return Pieces(pieces, np.empty(2 * pieces, np.int32), np.empty_like(batch.pieces["planes"]))


def _filled(room: Pieces, totals: layout.I64) -> Block:
    words = totals[layout.WORDS]
    room.planes[3 * words : 3 * words + 3] = 0
    return {"lengths": room.lengths[: 2 * totals[layout.PIECES]], "planes": room.planes[: 3 * words + 3]}
