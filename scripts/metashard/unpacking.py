"""Opening reads, genomes and taxonomies, however they are compressed."""

import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from metashard.errors import MetashardError
from metashard.threads import MANY_THREADS, read_ahead

MAX_LINE_LENGTH = 1 << 20
_BLOCK_BYTES = 1 << 20
_LINE_BYTES = 512  # on average, in a file whose lines are limited
ZSTD_START = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # xopen misses pzstd's skippable frame

_BGZF_HEADER = re.compile(rb"\x1f\x8b\x08\x04.{6}\x06\x00BC\x02\x00(..)", re.DOTALL)  # ends in its block's size - 1
_FULL_BGZF_BLOCKS = (0xFF00, 65_494, 0x10000)  # unpacked bytes: of htslib, of bcl2fastq, and the most that fit
_ILLUMINA_HEADER = re.compile(rb"@[^:\s]+:\d+:[^:\s]+(:\d+){4}\S* \d:[YN]:")


@contextmanager
def unpacked(path: Path) -> Iterator[BinaryIO]:
    from isal import isal_zlib
    from xopen import xopen

    if sys.version_info >= (3, 14):
        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError

    damage: tuple[Any, ...] = (EOFError, OSError, zlib.error, isal_zlib.error, lzma.LZMAError, ZstdError)
    if path.is_dir():
        raise MetashardError(f"{path}: a folder, where a file is needed")
    # A file opened by its descriptor has no name, so xopen goes by the content and not by a suffix that may lie.
    with open(os.open(path, os.O_RDONLY), "rb") as raw:
        try:
            start = os.pread(raw.fileno(), 4, 0) if raw.seekable() else b""
            if start.startswith(b"\x1f\x8b") and _lacks_bgzf_end(path):
                raise EOFError("BGZF's end marker is missing")
            with xopen(raw, "rb", threads=0, format="zst" if ZSTD_START.match(start) else None) as stream:
                yield stream
        except damage as error:
            if getattr(error, "errno", None):  # the system's complaint, not the decompressor's
                raise
            raise MetashardError(f"{path}: cut off or damaged ({error}); download or copy it again") from None


class ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count] = self._rest[:count]
        self._rest = self._rest[count:]
        return count


@contextmanager
def unpacked_ahead(path: Path, threads: int) -> Iterator[BinaryIO]:
    """With many threads, one of them only unpacks."""
    with unpacked(path) as stream:
        if threads < MANY_THREADS:
            yield stream
            return
        with closing(read_ahead(_blocks(stream), threads)) as chunks:
            yield io.BufferedReader(ChunkStream(chunks))


def _blocks(stream: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: stream.read(_BLOCK_BYTES), b"")


def _lacks_bgzf_end(path: Path) -> bool:
    """A BGZF file cut between two blocks is valid gzip. Only its last, empty block tells that it is whole."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 0x10000, 0))
        tail = file.read()
    ends = (header.start() + int.from_bytes(header[1], "little") + 1 for header in _BGZF_HEADER.finditer(tail))
    last_size = int.from_bytes(tail[-4:], "little")
    if not last_size or len(tail) not in ends:
        return False
    with gzip.open(path) as stream:  # bcl2fastq writes no such block
        return last_size in _FULL_BGZF_BLOCKS or not _ILLUMINA_HEADER.match(stream.read(256))


def refuse_oversized(path: Path, max_bytes: int, max_lines: int | None = None) -> None:
    """Unpacking alone is quick and needs no memory, unlike parsing up to the limit."""
    size, lines = 0, 0
    with unpacked(path) as stream:
        for block in _blocks(stream):
            size += len(block)
            if max(size, path.stat().st_size) > max_bytes:
                raise MetashardError(f"{path}: larger than {max_bytes >> 30} GB unpacked; is it the right file?")
            if max_lines:
                lines += block.count(b"\n") or block.count(b"\r")
            if max_lines and lines > max_lines:
                raise MetashardError(f"{path}: more than {max_lines:,} lines; is it the right file?")


def skip(stream: BinaryIO, limit: int) -> int:
    """Read to the end, or a little past `limit`; the number of bytes."""
    size = 0
    for block in _blocks(stream):
        size += len(block)
        if size > limit:
            break
    return size


def first_bytes(path: Path, count: int) -> bytes:
    with unpacked(path) as stream:
        return stream.read(count)


def text_lines(
    path: Path, max_length: int = MAX_LINE_LENGTH, max_lines: int | None = None
) -> Iterator[tuple[int, str]]:
    """Numbered lines without their ends. The limits keep a wrong file from filling the memory or the day."""
    if max_lines:
        refuse_oversized(path, max(_LINE_BYTES * max_lines, 1 << 30), max_lines)
    with unpacked(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(max_length + 1), ""), 1):
            if len(line) > max_length:
                raise MetashardError(f"{path}, line {number}: over {max_length:,} characters; is this the right file?")
            yield number, line.rstrip("\n")
