"""Sequence ids, kept on disk so that memory does not grow with their number."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from metashard.errors import MetashardError


class IdSet:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # No index: one external sort at the end is much faster than a random write for each id.
        connection.execute("CREATE TABLE ids (id BLOB)")

    def add(self, identifier: bytes) -> None:
        self._connection.execute("INSERT INTO ids VALUES (?)", (identifier,))

    def count_distinct(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM (SELECT 1 FROM ids GROUP BY id)").fetchone()[0])

    def find_repeat(self) -> tuple[bytes, int, int] | None:
        """An id that was added more than once, with its first and last positions, counted from 1."""
        query = "SELECT id, min(rowid), max(rowid) FROM ids GROUP BY id HAVING count(*) > 1 LIMIT 1"
        return self._connection.execute(query).fetchone()


@contextmanager
def id_set() -> Iterator[IdSet]:
    try:
        with closing(sqlite3.connect("")) as connection:  # an empty name is a temporary file
            yield IdSet(connection)
    except sqlite3.OperationalError as error:
        raise MetashardError(f"cannot sort sequence ids ({error}); set TMPDIR to a folder with free space") from None
