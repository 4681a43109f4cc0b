"""A FASTA file of many taxa, sorted so that each row of the reference table is a range of its bytes."""

import io
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from metashard.entries import ReferenceFile
from metashard.errors import MetashardError
from metashard.files import atomic, file_digest, key_of, stem_and_suffix
from metashard.genomes.fasta import fasta_records
from metashard.genomes.flatfiles import flatfile_records, record_blocks, record_taxids
from metashard.genomes.reading import Block, fasta_blocks, genome_format, read_genome
from metashard.unpacking import unpacked

MITOGENOME_BASES = range(11_000, 26_000)  # a shorter record is a marker, and a longer one a genome's
MAX_RECORD_BASES = 1 << 31  # as in NCBI's own records
MAX_RECORDS = 10_000_000
_ACCESSION_LIST = re.compile(r"[A-Z_]+\d+(\.\d+)?(;[A-Z_]+\d+(\.\d+)?)+")  # MitoFish
_NEXT_HEADER = re.compile(r"\x01| >(?=[\w.|]*\d[\w.|]* )")  # BLAST's databases
_INOSINE = bytes.maketrans(b"Ii", b"Nn")


class Record(NamedTuple):
    header: str
    bases: int
    number: int  # in the file


class Group(NamedTuple):
    """The records of one row."""

    taxid: int
    kind: str  # marker, or empty
    records: list[int]


def read_range(file: ReferenceFile) -> bytes:
    assert file.byte_range
    start, end = file.byte_range
    with file.path.open("rb") as stream:
        stream.seek(start)
        text, following = stream.read(end - start), stream.read(1)
    if len(text) < end - start or not text.startswith(b">") or following not in (b"", b">"):
        raise MetashardError(
            f"{file.path}: bytes {start}-{end} are not whole FASTA records; "
            "draft the table again with `metashard references`, and do not edit or compress this file"
        )
    return text


def read_reference(file: ReferenceFile, headers: dict[str, str] | None = None) -> Iterator[Block]:
    """As `read_genome`, within the row's byte range if it has one."""
    return fasta_blocks(io.BytesIO(read_range(file)), file.path) if file.byte_range else read_genome(file, headers)


def list_records(path: Path) -> list[Record]:
    """A header that names several records of one sequence gives one for each, as their species may differ."""
    records: list[Record] = []
    for number, (header, parts) in enumerate(_records(path)):
        bases = 0
        for part in parts:
            if (bases := bases + len(part)) > MAX_RECORD_BASES:
                raise MetashardError(
                    f"{path}: sequence {header[:80]!r} has over {MAX_RECORD_BASES:,} bases; "
                    "write its row of the reference table yourself"
                )
        names = header.split(";") if _ACCESSION_LIST.fullmatch(header) else _NEXT_HEADER.split(header)
        records += [Record(name, bases, number) for name in names]
        if len(records) > MAX_RECORDS:
            raise MetashardError(f"{path}: more than {MAX_RECORDS:,} sequences; split the file")
    return records


def group_records(records: list[Record], taxids: list[int]) -> list[Group]:
    """A taxon's markers share a row, and so do the contigs of its genome. Each mitogenome has its own."""
    by_taxon = defaultdict(list)
    for at, taxid in enumerate(taxids):
        if taxid and records[at].bases:
            by_taxon[taxid].append(at)
    groups = []
    for taxid, members in sorted(by_taxon.items()):
        if max(records[at].bases for at in members) >= MITOGENOME_BASES.stop:
            groups.append(Group(taxid, "", members))
            continue
        groups += [Group(taxid, "", [at]) for at in members if records[at].bases in MITOGENOME_BASES]
        markers = [at for at in members if records[at].bases < MITOGENOME_BASES.start]
        if markers:
            groups.append(Group(taxid, "marker", markers))
    return groups


def write_sorted(
    source: Path, records: list[Record], groups: list[Group], folder: Path
) -> tuple[Path, list[tuple[int, int]]]:
    """The copy, and each group's range in it. Its name holds a digest, so that no older table loses its file."""
    places, ranges, size = defaultdict(list), [], 0
    for group in groups:
        first = size
        for at in group.records:
            places[records[at].number].append((size, records[at].header.encode()))
            size += len(records[at].header.encode()) + records[at].bases + 3
        ranges.append((first, size))
    path = folder / f"{stem_and_suffix(source)[0][:100]}.{key_of(file_digest(source), groups)[:8]}.fa"
    with atomic(path) as partial, partial.open("wb") as copy:
        for number, (_, parts) in enumerate(_records(source)):
            own = places.get(number, [])
            kept = list(parts) if len(own) > 1 else parts
            for start, header in own:
                copy.seek(start)
                copy.write(b">%b\n" % header)
                copy.writelines(kept)
                copy.write(b"\n")
    return path, ranges


def _records(path: Path) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Whole headers, and bases in parts, without the gaps that BOLD's alignments leave. BOLD writes a few as I."""
    kind = genome_format(path)
    with unpacked(path) as stream:
        if kind == "FASTA":
            for number, header, texts in fasta_records(stream, path):
                if number:
                    parts = (text.translate(_INOSINE, b"-. \t\r\n") for text in texts)
                    yield header.decode(errors="replace").strip(), parts
            return
        for record, taxid in zip(flatfile_records(stream, path, kind, features=False), record_taxids(path)):
            words = record.id, record.annotations.get("organism"), taxid and f"taxid={taxid}"
            yield " ".join(filter(None, words)), (bases for _, _, bases in record_blocks(record, path))
