"""FASTA genomes in blocks, so that neither a long chromosome nor a long line needs much memory."""

import codecs
import re
from collections.abc import Iterator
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


def fasta_blocks(stream: BinaryIO, path: Path) -> Iterator[Block]:
    """The stream must start with a header, after any white space. Sequences without bases give no block."""
    contig, offset, records = "", 0, 0
    text = stream.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
    text += stream.read(BLOCK_BYTES)
    while text:
        start = 0
        unfinished = b""
        while True:
            # A header need not start a line: `cat` joins files that lack a final newline.
            stop = text.find(b">", start)
            if bases := bases_of(text[start:stop] if stop >= 0 else text[start:], path, contig):
                yield contig, offset, bases
                offset += len(bases)
            if stop < 0 or not (header := _HEADER.match(text, stop)):
                break
            start = header.end()
            if start - stop > MAX_HEADER_BYTES:
                raise MetashardError(
                    f"{path}: header {records + 1} is over {MAX_HEADER_BYTES >> 20} MB; is this FASTA?"
                )
            if start == len(text):
                unfinished = text[stop:]
                break
            records += 1
            words = header[1].decode(errors="replace").split(maxsplit=1)
            contig, offset = words[0] if words else f"unnamed_{records}", 0
        more = stream.read(BLOCK_BYTES)
        if unfinished and not more:
            raise MetashardError(f"{path}: cut off in header {records + 1}; download or copy it again")
        text = unfinished + more
