"""GenBank and EMBL files, through Biopython."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from metashard.errors import MetashardError
from metashard.genomes.fasta import BLOCK_BYTES, Block, bases_of
from metashard.unpacking import MAX_LINE_LENGTH, text_lines

MAX_RECORD_BYTES = 1 << 30  # Biopython holds a whole record
_TAXON = re.compile(r'(?:FT)?\s+/db_xref="taxon:(\d+)"')
# Biopython only warns of these, and carries on with part of the sequence.
_INCOMPLETE = re.compile("Premature end|Expected sequence length")


def flatfile_records(stream: BinaryIO, path: Path, kind: str, features: bool) -> Iterator[Any]:
    from Bio.GenBank.Scanner import EmblScanner, GenBankScanner

    lines = _Lines(stream, path)
    records = (GenBankScanner() if kind == "GenBank" else EmblScanner()).parse_records(lines, do_features=features)
    number = 1
    while (record := _next_record(records, f"{path}, {kind} record {number}")) is not None:
        yield record
        number += 1
    if not lines.last.startswith("//"):
        raise MetashardError(f"{path}: cut off, as it does not end with //; download or copy it again")


def flatfile_blocks(stream: BinaryIO, path: Path, kind: str, headers: dict[str, str] | None = None) -> Iterator[Block]:
    for record in flatfile_records(stream, path, kind, features=False):
        if headers is not None:
            headers[record.id] = record.description
        yield from record_blocks(record, path)


def record_blocks(record: Any, path: Path) -> Iterator[Block]:
    if record.annotations.get("molecule_type") == "protein":
        raise MetashardError(f"{path}: record {record.id} is a protein; give the genome's DNA")
    if not record.seq.defined:
        raise MetashardError(f"{path}: record {record.id} holds no sequence; download it with one, or as FASTA")
    offset = 0
    for start in range(0, len(record), BLOCK_BYTES):
        bases = bases_of(bytes(record.seq[start : start + BLOCK_BYTES]), path, record.id)
        yield record.id, offset, bases
        offset += len(bases)


def record_taxids(path: Path) -> list[str]:
    """The taxid of each record's first source feature, or "". Later ones describe inserts such as prophages."""
    taxids = [""]
    for _, line in text_lines(path):
        if line.startswith("//"):
            taxids.append("")
        elif not taxids[-1] and (match := _TAXON.match(line)):
            taxids[-1] = match[1]
    return taxids


class _Lines:
    """What Biopython reads from. It would take a line of any length, and pass over a cut in a record's first line."""

    def __init__(self, stream: BinaryIO, path: Path) -> None:
        self._text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
        self._path = path
        self.last = ""  # that is not blank
        self._record_size = 0

    def readline(self) -> str:
        line = self._text.readline(MAX_LINE_LENGTH + 1)
        if len(line) > MAX_LINE_LENGTH:
            raise MetashardError(f"{self._path}: a line of over {MAX_LINE_LENGTH:,} characters; is the file damaged?")
        self._record_size = 0 if line.startswith("//") else self._record_size + len(line)
        if self._record_size > MAX_RECORD_BYTES:
            raise MetashardError(f"{self._path}: a record of over {MAX_RECORD_BYTES >> 30} GB; give it as FASTA")
        if line.strip():
            self.last = line
        return line


def _next_record(records: Iterator[Any], where: str) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            record = next(records, None)
            problems = [str(warning.message) for warning in caught if _INCOMPLETE.match(str(warning.message))]
        except (ValueError, AssertionError, LookupError, AttributeError, TypeError, RuntimeError) as error:
            problems = [str(error)]  # Biopython's scanner has no one exception for bad input
    if problems:
        cause = " ".join(problems[0][:120].split())
        raise MetashardError(f"{where}: cut off or damaged ({cause}); download or copy it again")
    return record
