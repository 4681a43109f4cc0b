"""NCBI's assembly summaries, row by row."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from metashard.errors import MetashardError
from metashard.fetch.server import Server
from metashard.files import key_of
from metashard.unpacking import text_lines

Row = dict[str, str]

_NEEDED = {"assembly_accession", "refseq_category", "taxid", "species_taxid", "organism_name", "ftp_path"}
_FRESH_SECONDS = 24 * 3600  # NCBI writes them anew every day


def summary_rows(server: Server, path: str) -> Iterator[Row]:
    """A summary is kept until the fetch has finished, so that a dry run or a second try does not download it again."""
    file = server.scratch / f"{key_of(server.address, path)}.summary"
    if not file.exists() or time.time() - file.stat().st_mtime > _FRESH_SECONDS:
        server.get(path).replace(file)
    columns: list[str] = []
    cells: list[str] = []
    for _, line in text_lines(file):
        if line.lstrip("# ").startswith("assembly_accession\t"):
            columns = cells = line.lstrip("# ").split("\t")
        elif line and not line.startswith("#"):
            cells = line.split("\t")
            row = dict(zip(columns, cells))
            if row.keys() >= _NEEDED:
                yield row
    if not _NEEDED.issubset(columns):
        file.unlink()
        raise MetashardError(f"{server.address}/{path}: not an assembly summary; check the mirror, and any proxy")
    if len(cells) < len(columns) or not _ends_a_line(file):  # NCBI lists no MD5 for it
        file.unlink()
        raise MetashardError(
            f"{server.address}/{path}: cut off, so the best assembly may be missing; mend the mirror, or try again"
        )


def _ends_a_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        return stream.read() == b"\n"
