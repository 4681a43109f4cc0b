"""Reference genomes, in whichever format and compression they come."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from metashard.entries import ReferenceFile
from metashard.errors import MetashardError
from metashard.genomes.fasta import Block, fasta_blocks
from metashard.genomes.flatfiles import flatfile_blocks, record_taxids
from metashard.genomes.intervals import within_intervals
from metashard.unpacking import ZSTD_START, first_bytes, unpacked

# Bases per byte by magic number: DNA compresses to a little over two bits a base.
_BASES_PER_BYTE = {b"\x1f\x8b": 3.3, b"BZh": 3.5, b"\xfd7zXZ": 3.7, b"LOCUS": 0.5, b"ID  ": 0.5}


def read_genome(file: ReferenceFile, headers: dict[str, str] | None = None) -> Iterator[Block]:
    """Yield (contig, offset in it, IUPAC letters of either case). U becomes T, and an alignment's gap N."""
    blocks = _whole_genome(file.path, headers)
    return within_intervals(blocks, file.intervals, file.path) if file.intervals else blocks


def own_taxid(path: Path) -> str:
    taxids = set() if genome_format(path) == "FASTA" else set(record_taxids(path)) - {""}
    if not taxids:
        raise MetashardError(f"{path}: names no taxon of its own; give a taxid or a species in the reference table")
    if len(taxids) > 1:
        listed = ", ".join(sorted(taxids, key=int)[:5])
        raise MetashardError(f"{path}: records of several taxa ({listed}); draft its rows with `metashard references`")
    return taxids.pop()


def estimate_bases(path: Path) -> int:
    with path.open("rb") as file:
        start = file.read(8)
    ratio = next((ratio for magic, ratio in _BASES_PER_BYTE.items() if start.startswith(magic)), 1)
    return round(path.stat().st_size * (3.2 if ZSTD_START.match(start) else ratio))


def flatfile_format(path: Path) -> str | None:
    start = _start(path)
    if not start.startswith(b">") and re.search(rb"^LOCUS ", start, re.MULTILINE):  # release files have a preamble
        return "GenBank"
    return "EMBL" if start.startswith(b"ID   ") else None


def genome_format(path: Path) -> str:
    start = _start(path)
    kind = "FASTA" if start.startswith(b">") else flatfile_format(path)
    if kind:
        return kind
    if not start:
        raise MetashardError(f"{path}: empty; download it again, or remove its row")
    if start.startswith(b"PK\x03\x04"):
        raise MetashardError(f"{path}: a zip archive; unpack it and list the genomes inside")
    raise MetashardError(f"{path}: not FASTA, GenBank or EMBL in plain text; it starts with {repr(start[:20])[1:]}")


def _start(path: Path) -> bytes:
    return first_bytes(path, 4096).removeprefix(codecs.BOM_UTF8).lstrip()


def _whole_genome(path: Path, headers: dict[str, str] | None) -> Iterator[Block]:
    kind = genome_format(path)
    with unpacked(path) as stream:
        blocks = (
            fasta_blocks(stream, path, headers) if kind == "FASTA" else flatfile_blocks(stream, path, kind, headers)
        )
        if (first := next(blocks, None)) is None:
            raise MetashardError(f"{path}: holds no bases; download it again, or remove its row")
        yield first
        yield from blocks
