"""Batches of reads as the query takes them: paired up, trimmed and cut into pieces."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import BinaryIO

import numpy as np

from metashard.bits import layout
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64, MAX_MATE, PIECE_BASES, SLACK, Pieces, Reads
from metashard.entries import Lane
from metashard.errors import MetashardError
from metashard.reads.alignments import fastq_of, is_alignment_file
from metashard.reads.kernels import prepare
from metashard.reads.records import HEAD_BYTES, SURE_QUALITY, RecordBatch, RecordReader, has_placeholder_qualities
from metashard.store import Block
from metashard.threads import read_ahead
from metashard.unpacking import first_bytes, unpacked, unpacked_ahead

_count_mates = kernel(prepare.count_mates)
_prepare_pairs = kernel(prepare.prepare_pairs)
_prepare_singles = kernel(prepare.prepare_singles)


@dataclass(frozen=True)
class ReadBatch:
    pieces: Block  # lengths, planes
    reads: Block  # the fields of layout.Reads
    totals: I64
    qualities: I64


def min_quality(platform: str) -> int:
    return SURE_QUALITY if platform == "illumina" else 0


def lane_batches(
    lane: Lane, platform: str, scratch: Path, threads: int, is_shotgun: bool = False
) -> Generator[ReadBatch, None, None]:
    """Shotgun reads also lose the runs of one base at their ends, which in an amplicon may be its primer."""
    if is_alignment_file(lane.first):
        with fastq_of(lane, scratch) as (pairs, singles):
            yield from stream_batches(pairs, lane.first, platform, threads, True, is_shotgun)
            yield from stream_batches(singles, lane.first, platform, threads, False, is_shotgun)
    elif lane.second:
        yield from _two_files(lane.first, lane.second, platform, threads, is_shotgun)
    else:
        with unpacked_ahead(lane.first, threads) as stream:
            yield from stream_batches(stream, lane.first, platform, threads, None, is_shotgun)


def stream_batches(
    stream: BinaryIO, path: Path, platform: str, threads: int, interleaved: bool | None = None, is_shotgun: bool = False
) -> Iterator[ReadBatch]:
    with closing(read_ahead(iter(RecordReader(stream, path, min_quality(platform), False)), threads)) as batches:
        for batch in batches:
            if interleaved is None:
                interleaved = platform == "illumina" and _starts_with_pairs(batch)
            if interleaved:
                yield _pairs(batch, batch, path, path, is_shotgun)
            else:
                yield _singles(batch, platform == "illumina", is_shotgun)


def is_interleaved(path: Path, platform: str) -> bool:
    with unpacked(path) as stream:
        return any(batch.totals[layout.PAIRS] for batch in islice(stream_batches(stream, path, platform, 1), 1))


def check_start(lane: Lane, platform: str) -> None:
    if not is_alignment_file(lane.first):
        next(lane_batches(lane, platform, Path(), 1), None)


def _starts_with_pairs(batch: RecordBatch) -> bool:
    pairs = min(batch.count // 2, 2)
    if not pairs or _count_mates(batch.records, pairs) < pairs or batch.records.lengths[:2].max() > MAX_MATE:
        return False
    if batch.count == 2:
        return True
    # Single reads may all have one name, or an archive's: SRR1.1, SRR1.2, SRR1.3.
    first, second, third = map(batch.name, range(3))
    return third != first if first == second else not third.startswith(first[:-1])


def _two_files(first: Path, second: Path, platform: str, threads: int, is_shotgun: bool) -> Iterator[ReadBatch]:
    # Where only one of the files has them, its read failed.
    placeholders = all(has_placeholder_qualities(first_bytes(path, HEAD_BYTES)) for path in (first, second))

    def records(path: Path) -> Iterator[RecordBatch]:
        with unpacked_ahead(path, threads) as stream:
            yield from RecordReader(stream, path, min_quality(platform), True, placeholders)

    with closing(read_ahead(records(first), threads)) as lefts, closing(read_ahead(records(second), threads)) as rights:
        for left, right in zip_longest(lefts, rights):
            batch = _pairs(left, right, first, second, is_shotgun) if left and right else None
            counts = [side.count if side else 0 for side in (left, right)]
            if not batch or counts[0] != counts[1]:
                shorter, longer = (first, second) if counts[0] < counts[1] else (second, first)
                raise MetashardError(
                    f"{shorter}: ends after record {(left or right).before + min(counts):,}, but its mates in "
                    f"{longer} go on; give the two whole files of one run"
                )
            yield batch


def _pairs(left: RecordBatch, right: RecordBatch, first: Path, second: Path, is_shotgun: bool) -> ReadBatch:
    interleaved = left is right
    count = left.count // 2 if interleaved else min(left.count, right.count)
    lengths = left.records.lengths[: left.count]
    if interleaved and lengths.max() > MAX_MATE:
        number = left.before + int(lengths.argmax()) + 1
        raise MetashardError(
            f"{first}: record {number:,} is a mate of over {MAX_MATE:,} bases; set the sample's platform"
        )
    words = left.records.word_starts[left.count] + right.records.word_starts[right.count]
    pieces, reads, totals = _room(left, count, count, words)
    done = _prepare_pairs(left.records, right.records, interleaved, count, is_shotgun, pieces, reads, totals)
    if done < count:
        one = done << interleaved
        raise MetashardError(
            f"{first}: record {left.before + one + 1:,} ({left.name(one)}) does not pair up with "
            f"{right.name(one + interleaved)} in {second}; the mates are out of step: use the files as sequenced"
        )
    if interleaved and left.count % 2:
        raise MetashardError(
            f"{first}: the last record, {left.before + left.count:,}, has no mate; copy the file again"
        )
    return _filled(pieces, reads, count, totals, (left,) if interleaved else (left, right))


def _singles(batch: RecordBatch, short_reads: bool, is_shotgun: bool) -> ReadBatch:
    words = batch.records.word_starts[batch.count]
    pieces, reads, totals = _room(batch, batch.count, batch.count + 64 * words // PIECE_BASES, words)
    _prepare_singles(batch.records, batch.count, short_reads, is_shotgun, pieces, reads, totals)
    reads = reads._replace(name_starts=batch.records.name_starts[: batch.count + 1], names=batch.records.names)
    return _filled(pieces, reads, batch.count, totals, (batch,))


def _room(batch: RecordBatch, reads: int, pieces: int, words: int) -> tuple[Pieces, Reads, I64]:
    return (
        Pieces(pieces, np.empty(2 * pieces, np.int32), np.empty(3 * words + SLACK, np.int64)),
        Reads(
            np.zeros(reads + 1, np.int32),
            np.empty(batch.records.name_starts[batch.count] + SLACK, np.uint8),
            np.empty(reads, np.int32),
            np.zeros(reads + 1, np.int32),
            np.empty(pieces, np.int32),
        ),
        np.zeros(layout.TOTALS, np.int64),
    )


def _filled(pieces: Pieces, reads: Reads, count: int, totals: I64, sources: tuple[RecordBatch, ...]) -> ReadBatch:
    size, words = totals[layout.PIECES], totals[layout.WORDS]
    pieces.planes[3 * words : 3 * words + 3] = 0
    reads = reads._replace(names=reads.names[: reads.name_starts[count]], compared=reads.compared[:size])
    block: Block = {"lengths": pieces.lengths[: 2 * size], "planes": pieces.planes[: 3 * words + 3]}
    return ReadBatch(block, reads._asdict(), totals, np.sum([source.qualities for source in sources], axis=0))
