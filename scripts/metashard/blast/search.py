"""One BLAST search with tabular output."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO

from metashard.blast.database import Database
from metashard.blast.programs import run_program
from metashard.files import atomic


def search(
    program: str, query: IO[bytes], database: Database, columns: Sequence[str], options: Sequence[str], output: Path
) -> None:
    """Search an open plain FASTA file, and write BLAST's format 6 to `output`. An empty query has no hits."""
    name, folder = database.address()
    arguments = ["-db", name, "-outfmt", " ".join(["6", *columns]), *options]
    with atomic(output) as partial, partial.open("wb") as hits:
        run_program(program, arguments, hits, query, folder)
