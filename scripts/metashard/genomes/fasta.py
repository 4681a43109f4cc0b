"""The FASTA reader for genomes, proteomes and BLAST's queries.

It works in blocks, as the libraries' readers hold a whole chromosome. Biopython's takes 5 bytes and 6 ns a base against
1.5 ns here, which would add over a tenth to a build.
"""

import codecs
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import BinaryIO

from metashard.errors import MetashardError

Block = tuple[str, int, bytes]  # contig, offset in it, letters

BLOCK_BYTES = 1 << 18  # stays in the processor's cache between passes
MAX_HEADER_BYTES = 1 << 20

_WHITE_SPACE = b" \t\n\r\v\f"
_NUCLEOTIDES = b"ACGTRYKMSWBDHVNX"
_MEANINGS = {letter: letter for letter in _NUCLEOTIDES + _NUCLEOTIDES.lower()} | dict(zip(b"Uu-.", b"TtNN"))
_TRANSLATION = bytes(_MEANINGS.get(byte, 0) for byte in range(256))  # 0 marks what is no base
_HEADER = re.compile(rb">([^\r\n]*)")


def bases_of(text: bytes, path: Path, contig: str) -> bytes:
    bases = text.translate(_TRANSLATION, _WHITE_SPACE)
    if (position := bases.find(0)) >= 0:
        found = text.translate(None, _WHITE_SPACE)[position : position + 1]
        hint = "is this protein? Give the genome's DNA" if found.isalpha() or found == b"*" else "is the file damaged?"
        raise MetashardError(f"{path}: sequence {contig[:80]!r} holds {repr(found)[1:]}, which is no base; {hint}")
    return bases


def fasta_blocks(stream: BinaryIO, path: Path, headers: dict[str, str] | None = None) -> Iterator[Block]:
    """Sequences without bases give no block. `headers` gets each contig's whole header."""
    for number, line, texts in fasta_records(stream, path):
        header = line.decode(errors="replace")
        contig, offset = next(iter(header.split(maxsplit=1)), f"unnamed_{number}"), 0
        if headers is not None:
            headers[contig] = header
        for text in texts:
            bases = bases_of(text, path, contig)
            if bases:
                yield contig, offset, bases
                offset += len(bases)


def fasta_records(stream: BinaryIO, path: Path) -> Iterator[tuple[int, bytes, Iterator[bytes]]]:
    """Each record's number, its header, and its text in parts. Number 0 is what precedes the first header."""
    for (number, header), parts in groupby(_parts(stream, path), itemgetter(0, 1)):
        yield number, header, map(itemgetter(2), parts)


def _parts(stream: BinaryIO, path: Path) -> Iterator[tuple[int, bytes, bytes]]:
    number, header = 0, b""
    text = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8) + stream.read(BLOCK_BYTES)
    while text:
        start, unfinished = 0, b""
        # A header need not start a line: `cat` joins files that lack a final newline.
        while (stop := text.find(b">", start)) >= 0 and (match := _HEADER.match(text, stop)):
            yield number, header, text[start:stop]
            start = match.end()
            if start - stop > MAX_HEADER_BYTES:
                raise MetashardError(f"{path}: header {number + 1} is over {MAX_HEADER_BYTES >> 20} MB; is this FASTA?")
            if start == len(text):
                unfinished = text[stop:]
            else:
                number, header = number + 1, match[1]
        yield number, header, text[start:]
        more = stream.read(BLOCK_BYTES)
        if unfinished and not more:
            raise MetashardError(f"{path}: cut off in header {number + 1}; download or copy it again")
        text = unfinished + more
