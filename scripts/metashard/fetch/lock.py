"""The lock file: what a fetch brought, exactly enough to bring it again."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from metashard.errors import MetashardError
from metashard.faults import check_each
from metashard.tables.text import MAX_TITLE_LINES, Row, parse_number, plain, read_table, write_table
from metashard.unpacking import text_lines

FORMAT_VERSION = 2  # version 1 lacks the column `release`, and reads as if that were empty
DUMP_PATH = "pub/taxonomy/taxdump.tar.gz"
_NEEDED = ("accession", "taxid", "name", "path", "md5", "format_version")
# A lock file comes from elsewhere, and must not name a file outside the output folder or the server's.
_CELLS = {
    "accession": re.compile(r"[A-Z]{2,3}_[A-Z]*\d+\.\d+"),
    "taxid": re.compile(r"\d{1,18}"),
    "path": re.compile(r"(genomes|refseq)(/(?!\.\.(/|$))[^/]+)+"),
    "md5": re.compile(r"[0-9a-f]{32}"),
    "release": re.compile(r"\d{0,6}"),
}


class Entry(NamedTuple):
    accession: str
    taxid: int
    name: str
    path: str  # on the server: an assembly's file, or the folder of RefSeq's mitochondria or plastids
    md5: str = ""  # of that file, or of an organelle's bases
    release: str = ""  # of RefSeq, that an organelle was first taken from

    @property
    def is_organelle(self) -> bool:
        return self.path.startswith("refseq/")

    @property
    def file(self) -> str:
        """In the output folder."""
        return f"sequences/{self.accession}.fna.gz"


class Lock(NamedTuple):
    entries: list[Entry]
    dump_md5: str

    def write(self, path: Path) -> None:
        rows = [*self.entries, (None, None, "NCBI Taxonomy", DUMP_PATH, self.dump_md5, None)]
        write_table(path, (*Entry._fields, "format_version"), [(*row, FORMAT_VERSION) for row in rows])

    @classmethod
    def read(cls, path: Path) -> "Lock":
        table = read_table(path, _NEEDED, optional=["release"])

        def entry(row: Row) -> Entry:
            if (parse_number(row["format_version"]) or 0) > FORMAT_VERSION:
                raise table.error(row, "written by a newer metashard; upgrade to read it")
            for column, pattern in _CELLS.items():
                if not pattern.fullmatch(row[column]):
                    raise table.error(row, f"{column} is {row[column][:80]!r}; use the lock file as it was written")
            return Entry(row["accession"], int(row["taxid"]), row["name"], row["path"], row["md5"], row["release"])

        entries = check_each(entry, (row for row in table.rows if row["path"] != DUMP_PATH))
        dumps = [row["md5"] for row in table.rows if row["path"] == DUMP_PATH]
        if not dumps:  # it is the last row
            raise MetashardError(f"{path}: cut off, as it has no row for the taxonomy; copy it again")
        return cls(list(dict.fromkeys(entries)), dumps[0])


def is_lock(path: Path) -> bool:
    return any("formatversion" in plain(line) for _, line in islice(text_lines(path), MAX_TITLE_LINES))
