"""Reading FASTA for BLAST, refusing what BLAST would search without complaint and get wrong."""

import io
import re
import string
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from metashard.blast.programs import Alphabet
from metashard.errors import MetashardError
from metashard.io.unpacking import unpacked

# Digits, gaps and stops are left for BLAST to treat in its own way.
_NOT_RESIDUES = string.digits + "-.*"
_FOREIGN = re.compile(f"[^A-Za-z{re.escape(_NOT_RESIDUES)}]")
_AMINO_ONLY = re.compile("[EFIJLOPQZ]")
_LETTERS_ONLY = str.maketrans("", "", _NOT_RESIDUES)
_WITHOUT_BASES = str.maketrans("", "", "ACGTUN")
_LONGEST_PEPTIDE_OF_BASES = 50  # GATTACA is a fine peptide
_REMEDY = "give another file, or use the BLAST program that fits it"


class Record(NamedTuple):
    header: str
    sequence: str

    @property
    def id(self) -> str:
        return self.header.split(maxsplit=1)[0]


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    # Bytes that are not UTF-8 survive, so that BLAST sees each header as it was written.
    with unpacked(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig", errors="surrogateescape") as text:
        yield text


def read_fasta(path: Path) -> Iterator[Record]:
    header, lines = "", list[str]()
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            line = line.strip().lstrip("\ufeff")  # joined files keep their byte order marks
            if line.startswith(">"):
                if header:
                    yield Record(header, "".join(lines))
                header, lines = line[1:].lstrip(), []
                if not header:
                    raise MetashardError(f"{path}, line {number}: a header without an id; name the sequence")
            elif line and line[0] not in ";#":
                if not header:
                    raise MetashardError(f"{path}, line {number}: {_not_fasta(line)}")
                lines.append("".join(line.split()))
    if header:
        yield Record(header, "".join(lines))


def _not_fasta(line: str) -> str:
    if line.startswith("@"):
        return "FASTQ, but BLAST reads FASTA; convert it, for example with `seqtk seq -A`"
    return "not FASTA, which starts with '>'; give plain or compressed FASTA, or a database's path less its extension"


def checked(records: Iterable[Record], alphabet: Alphabet, path: Path) -> Iterator[Record]:
    """Pass the records on, and raise at the first one that is empty or of the other alphabet."""
    letters = bases = 0
    for number, record in enumerate(records, 1):
        residues = record.sequence.translate(_LETTERS_ONLY).upper()
        others = len(residues.translate(_WITHOUT_BASES))
        problem = ""
        if foreign := _FOREIGN.search(record.sequence):
            problem = f"{foreign[0]!r} in the sequence; remove it, or start a new line if it begins a header"
        elif not residues:
            problem = "no sequence; remove the record"
        elif alphabet == "nucl" and others and (amino := _AMINO_ONLY.search(residues)):
            problem = f"protein ({amino[0]!r} is no base), but this search needs nucleotides; {_REMEDY}"
        elif alphabet == "prot" and not others and _too_long_for_a_peptide(residues):
            problem = f"nucleotides, but this search needs proteins; {_REMEDY}"
        if problem:
            raise MetashardError(f"{path}, record {number} ({record.id}): {problem}")
        letters += len(residues)
        bases += len(residues) - others
        yield record
    if not letters:
        raise MetashardError(f"{path}: empty; give a file with at least one sequence")
    if alphabet == "prot" and bases > 0.9 * letters:  # short reads, or ambiguity codes in every record
        raise MetashardError(f"{path}: nucleotides, but this search needs proteins; {_REMEDY}")


def _too_long_for_a_peptide(residues: str) -> bool:
    return len(residues) > _LONGEST_PEPTIDE_OF_BASES and len(set(residues)) >= 4


def count_residues(sequence: str) -> int:
    return len(sequence.translate(_LETTERS_ONLY))
