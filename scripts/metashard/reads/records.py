"""Reads FASTQ or FASTA text in batches of packed records."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NoReturn

import numpy as np

from metashard.bits import layout
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64, MAX_NAME, SLACK, ParseLimits, Records
from metashard.errors import MetashardError
from metashard.reads.kernels import fastx

MAX_READ_BASES = 100_000_000
PHRED_SCORES = 94
SURE_QUALITY = 20  # a short read's bases below this Phred score are not compared
HEAD_BYTES = 1 << 19  # of a file, by which its qualities are judged
DUPLEX_PARENT = re.compile(rb"\sdx:i:-1")  # in the header of a FASTQ record that the reader skips
_TEXT_BYTES = 1 << 21  # so that calling the kernel costs little beside its work
_HEADER_BYTES = 1 << 20
_BATCH_WORDS = 1 << 18
_parse = kernel(fastx.parse)
_FAULTS = {
    layout.BAD_HEADER: "does not start with {marker}",
    layout.BAD_SEPARATOR: "has no + on its third line",
    layout.UNEQUAL_LENGTHS: "has not as many qualities as bases",
    layout.BAD_LETTER: "has a character in its sequence that is no base",
    layout.BAD_QUALITY: "has a character in its qualities that is no Phred score",
}


@dataclass(frozen=True)
class RecordBatch:
    before: int  # records of the file
    count: int
    records: Records
    qualities: I64  # sampled bases by Phred score

    def name(self, record: int) -> str:
        return (
            self.records.names[self.records.name_starts[record] : self.records.name_starts[record + 1]]
            .tobytes()
            .decode()
        )


def batch_sizes() -> Iterator[int]:
    """Small at first, so that a small sample still reaches every chunk. No layout changes them."""
    for doubling in range(7):
        yield from (256 << doubling,) * 2
    while True:
        yield 1 << 15


def _header_marker(head: bytes, path: Path) -> int:
    if head.startswith((b"@HD\tVN:", b"@SQ\tSN:")):
        raise MetashardError(f"{path}: SAM; convert it to BAM with `samtools view -b`")
    if head[:1] not in (b"", b"@", b">"):
        raise MetashardError(f"{path}: not FASTQ, FASTA, BAM or CRAM; check the sample sheet's path")
    if b"\r" in head.partition(b"\n")[0].rstrip():  # FASTA would pass as one header without bases
        raise MetashardError(f"{path}: its lines end in carriage returns alone; convert it with `mac2unix`")
    return (head or b"@")[0]


def has_placeholder_qualities(head: bytes) -> bool:
    """Whether FASTQ text gives all its bases one poor score, as converters do for reads without qualities."""
    lines = head[:HEAD_BYTES].removeprefix(codecs.BOM_UTF8).lstrip().splitlines()
    scores = set(b"".join(lines[3::4]).replace(b" ", b""))
    is_called = any(line.upper().strip(b"N. ") for line in lines[1::4])
    return len(scores) == 1 and scores.pop() - 33 < SURE_QUALITY and is_called and lines[0].startswith(b"@")


class RecordReader:
    def __init__(
        self, stream: BinaryIO, path: Path, min_quality: int, is_mate: bool, ignores_qualities: bool | None = None
    ) -> None:
        """By default, qualities are ignored if they are placeholders."""
        self._ignores_qualities = ignores_qualities
        self._stream, self._path, self._min_quality, self._is_mate = stream, path, min_quality, is_mate
        self._text = np.zeros(_TEXT_BYTES + SLACK, np.uint8)
        self._start = self._end = self._records = self._room_records = 0
        self._ended = False

    def __iter__(self) -> Iterator[RecordBatch]:
        self._refill()
        head = self._text[: self._end].tobytes()
        self._start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
        marker = _header_marker(head[self._start :].lstrip(), self._path)
        if self._ignores_qualities is None:
            self._ignores_qualities = has_placeholder_qualities(head)
        min_quality = 0 if self._ignores_qualities else self._min_quality
        longest = layout.MAX_MATE if self._is_mate else MAX_READ_BASES
        for size in batch_sizes():
            # Mates' batches must hold equal numbers of records, so only their length bounds the words.
            words = size * layout.MAX_MATE // 64 + 1 if self._is_mate else _BATCH_WORDS
            batch = self._take(ParseLimits(marker, size, words, longest, min_quality))
            if not batch.count:
                return
            if self._ignores_qualities:
                batch.qualities[:] = 0
            yield batch

    def _take(self, limits: ParseLimits) -> RecordBatch:
        if limits.records > self._room_records:  # for the worst case; memory is only taken where it is written
            self._planes = np.empty(3 * (limits.words + limits.length // 32 + 4), np.int64)
            self._names, self._room_records = np.empty(limits.records * MAX_NAME + SLACK, np.uint8), limits.records
        starts = np.zeros(limits.records + 1, np.int64), np.zeros(limits.records + 1, np.int32)
        records = Records(np.empty(limits.records, np.int32), starts[0], self._planes, starts[1], self._names)
        qualities = np.zeros(PHRED_SCORES, np.int64)
        state = np.zeros(2, np.int64)
        while True:
            state[0] = self._start
            outcome = _parse(self._text, self._end, self._ended, limits, state, records, qualities)
            self._start, count = state.tolist()
            if outcome == layout.BATCH_FULL or (self._ended and self._start == self._end):
                self._records += count
                planes = records.planes[: 3 * records.word_starts[count] + 3].copy()  # with a spare word
                names = records.names[: records.name_starts[count] + SLACK].copy()
                return RecordBatch(
                    self._records - count, count, records._replace(planes=planes, names=names), qualities
                )
            if (
                outcome != layout.NEEDS_TEXT
                or self._ended
                or self._end - self._start > 2 * limits.length + _HEADER_BYTES
            ):
                self._refuse(outcome, limits, self._records + count + 1)
            self._refill()

    def _refill(self) -> None:
        rest = self._text[self._start : self._end]
        if 2 * len(rest) > len(self._text) - SLACK:
            self._text = np.empty(2 * len(self._text), np.uint8)
        self._text[: len(rest)] = rest
        self._start, self._end = 0, len(rest)
        count = self._stream.readinto(self._text[self._end : -SLACK].data)  # type: ignore[attr-defined]
        if not count:
            self._text[self._end : self._end + 2] = ord("\n")  # an empty last read may lack two line ends
            count, self._ended = 2, True
        self._end += count

    def _refuse(self, outcome: int, limits: ParseLimits, number: int) -> NoReturn:
        where = f"{self._path}: record {number:,}"
        if self._ended and outcome in (layout.NEEDS_TEXT, layout.BAD_SEPARATOR, layout.UNEQUAL_LENGTHS):
            raise MetashardError(f"{where} is cut off; download or copy the file again")
        if outcome in _FAULTS:
            fault = _FAULTS[outcome].format(marker=chr(limits.marker))
            raise MetashardError(f"{where} {fault}; copy the file again, or repair it (FASTQ has four lines a record)")
        remedy = "give long reads without fq2" if self._is_mate else "shorten it"
        raise MetashardError(
            f"{where} is over {limits.length:,} bases, or its name over {MAX_NAME - 1:,} bytes; {remedy}"
        )
