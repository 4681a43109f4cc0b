"""A checked, plain copy of a FASTA file, and its splits.

A split is a range of bytes in the copy, so one pass over the input serves any number of splits.
The index has an entry for each record and one for the end: its offset, and the residues before it.
"""

import bisect
import os
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from metashard.blast.fasta import Record, count_residues
from metashard.blast.id_set import id_set
from metashard.errors import MetashardError
from metashard.files import atomic

_ENTRY = struct.Struct("<QQ")
_BLOCK = 1 << 20


def stage(records: Iterable[Record], source: Path, fasta: Path, index: Path) -> None:
    """Write the copy and its index. `source` is the file that messages name."""
    with (
        atomic(index) as partial_index,
        atomic(fasta) as partial_fasta,
        partial_index.open("wb") as entries,
        partial_fasta.open("wb") as copy,
        id_set() as ids,
    ):
        offset = residues = 0
        for record in records:
            entries.write(_ENTRY.pack(offset, residues))
            offset += copy.write(f">{record.header}\n{record.sequence}\n".encode(errors="surrogateescape"))
            residues += count_residues(record.sequence)
            ids.add(record.id.encode(errors="surrogateescape"))
        entries.write(_ENTRY.pack(offset, residues))
        if repeat := ids.find_repeat():
            raise duplicate_id(source, repeat[0].decode(errors="replace"), repeat[1], repeat[2])


def duplicate_id(source: Path, identifier: str, first: int, again: int) -> MetashardError:
    return MetashardError(
        f"{source}: duplicate id {identifier!r} in records {first} and {again}; "
        "make the first word of each header unique"
    )


def count_records(index: Path) -> int:
    return index.stat().st_size // _ENTRY.size - 1


def split_range(index: Path, split: int, splits: int) -> tuple[int, int]:
    """The bytes of split 1 to `splits`. Each cut is the record border nearest to an equal share of residues."""
    records = count_records(index)
    with index.open("rb") as file:

        def entry(number: int) -> tuple[int, ...]:
            return _ENTRY.unpack(os.pread(file.fileno(), _ENTRY.size, number * _ENTRY.size))

        def cut(number: int) -> int:
            goal = entry(records)[1] * number // splits
            after = bisect.bisect_left(range(records + 1), goal, key=lambda record: entry(record)[1])
            return min(entry(max(after - 1, 0)), entry(after), key=lambda border: abs(border[1] - goal))[0]

        return cut(split - 1), cut(split)


def copy_split(fasta: Path, index: Path, split: int, splits: int, output: IO[bytes]) -> None:
    start, end = split_range(index, split, splits)
    with fasta.open("rb") as file:
        file.seek(start)
        for position in range(start, end, _BLOCK):
            output.write(file.read(min(_BLOCK, end - position)))
