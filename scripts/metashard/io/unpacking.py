"""Opening genomes and taxonomies, however they are compressed."""

import io
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from metashard.errors import MetashardError

MAX_LINE_LENGTH = 1 << 20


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
            with xopen(raw, "rb", threads=0) as stream:
                yield stream
        except damage as error:
            if getattr(error, "errno", None):  # the system's complaint, not the decompressor's
                raise
            raise MetashardError(f"{path}: cut off or damaged ({error}); download or copy it again") from None


def first_bytes(path: Path, count: int) -> bytes:
    with unpacked(path) as stream:
        return stream.read(count)


def text_lines(path: Path, max_length: int = MAX_LINE_LENGTH) -> Iterator[tuple[int, str]]:
    """Numbered lines without their ends. The limit keeps a wrong file from filling the memory."""
    with unpacked(path) as stream:
        text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(iter(lambda: text.readline(max_length + 1), ""), 1):
            if len(line) > max_length:
                raise MetashardError(f"{path}, line {number}: over {max_length:,} characters; is this the right file?")
            yield number, line.rstrip("\n")
