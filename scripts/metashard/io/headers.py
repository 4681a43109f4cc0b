"""What a genome file says of each of its sequences."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from metashard.io.unpacking import unpacked

_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?(?:>|DEFINITION  |DE   )([^\r\n]*)")
_LINE_BYTES = 1 << 16


def read_headers(path: Path) -> Iterator[str]:
    with unpacked(path) as stream:
        for line in iter(partial(stream.readline, _LINE_BYTES), b""):
            if header := _HEADER.match(line):
                yield header[1].decode(errors="replace")
