"""The row of each read: its taxon and the evidence for it, as Arrow, and the files that a profile job leaves."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from metashard.bits.compiled import kernel
from metashard.bits.layout import GENOME_SHIFT, I64, U8
from metashard.files import atomic, file_digest
from metashard.index.database import Contigs, OpenDatabase
from metashard.model.kernels import hit_rule
from metashard.model.kernels.bundles import Calls
from metashard.model.merged import MergedHits, starts_of
from metashard.model.result import Profile
from metashard.model.tracks import Track, save_tracks
from metashard.store import provenance_of, write_store

FORMAT_VERSION = 2
SCHEMA = pa.schema(
    [
        ("read", pa.string()),
        ("taxid", pa.int64()),  # 0: unassigned
        ("length", pa.int32()),
        ("nearest", pa.int64()),  # the species that fits best, whether or not it is present
        ("sequence", pa.string()),
        ("position", pa.int64()),
        ("differences", pa.int32()),
        ("hits", pa.int32()),
        ("runner_up", pa.int64()),
        ("runner_up_differences", pa.int32()),
        ("runner_up_hits", pa.int32()),
    ],
    {"metashard_format_version": str(FORMAT_VERSION)},
)

ROW_GROUP_READS = 1 << 17

_locate = kernel(hit_rule.locate)
_gather_names = kernel(hit_rule.gather_names)


@contextmanager
def reads_file(path: Path) -> Iterator[Callable[[pa.RecordBatch], None]]:
    """Gives the function that adds rows to reads.parquet."""
    waiting: list[pa.RecordBatch] = []
    options = {
        "use_dictionary": [name for name in SCHEMA.names if name not in ("read", "position")],
        "column_encoding": {"position": "DELTA_BINARY_PACKED"},
        "write_statistics": False,
    }
    with atomic(path) as partial, partial.open("wb") as file, pq.ParquetWriter(file, SCHEMA, **options) as writer:

        def write(batch: pa.RecordBatch) -> None:
            waiting.append(batch)
            if sum(map(len, waiting)) >= ROW_GROUP_READS:
                writer.write_table(pa.Table.from_batches(waiting))
                waiting.clear()

        yield write
        if any(map(len, waiting)):
            writer.write_table(pa.Table.from_batches(waiting))


def store_profile(files: Mapping[str, Path], profile: Profile, tracks: list[Track], inputs: dict[str, str]) -> None:
    """Last of a sample's files, as it holds the digests of the tables. `inputs` are those of the reads' files."""
    save_tracks(files["tracks"], provenance_of(files["tracks"]), tracks)
    tables = ("reads", "variants") if profile.library == "amplicon" else ("reads",)
    with write_store(files["profile"], "profile", provenance_of(files["profile"])) as store:
        store.notes = {"profile": asdict(profile), "inputs": inputs}
        store.notes |= {f"{name}_digest": file_digest(files[name]) for name in tables}


def place_of(contigs: Contigs, contig: int, start: int) -> tuple[str, int]:
    """`sequence` and `position`, which counts from 1, as `hit_rule.locate` gives them. `start` counts from 0."""
    return contigs.names[contig], int(contigs.offsets[contig]) + max(start, 0) + 1


class ReadSink:
    """Turns calls into rows in any thread, and hands them to `write` in input order."""

    def __init__(
        self, hits: MergedHits, database: OpenDatabase, method: str, write: Callable[[pa.RecordBatch], object]
    ) -> None:
        self.write = write
        self._hits, self._database, self._method = hits, database, method
        self._species = np.array([*(database.species[at] for at in database.species_of_genome), 0], np.int64)
        self._contigs = _ContigTable(database, np.zeros(len(database.genomes), bool))
        self._growing = threading.Lock()

    def prepare(self, block: int, taxids: I64, calls: Calls) -> pa.RecordBatch:
        size = len(taxids)
        reads = self._hits.reads(block, ("name_starts", "names", "lengths"))
        genomes = calls.places >> GENOME_SHIFT
        table = self._table_with(genomes)
        contigs, positions = np.empty(size, np.int32), np.empty(size, np.int64)
        _locate(size, calls.places, table.firsts, table.places, table.offsets, contigs, positions)
        name_starts, names = np.zeros(size + 1, np.int32), np.empty(size * table.longest_name + 64, np.uint8)
        _gather_names(size, contigs, table.name_starts, table.names, name_starts, names)
        placed, contested = _bitmap(genomes >= 0), _bitmap(calls.runners_up >= 0)
        score = "differences" if self._method == "align" else "hits"
        buffers = {
            "read": (None, reads["name_starts"], reads["names"]),
            "taxid": (None, taxids),
            "length": (None, reads["lengths"]),
            "nearest": (placed, self._species[genomes]),
            "sequence": (placed, name_starts, names[: name_starts[-1]]),
            "position": (placed, positions),
            score: (placed, calls.scores),
            "runner_up": (contested, self._species[calls.runners_up]),
            f"runner_up_{score}": (contested, calls.runner_up_scores),
        }
        columns = [
            pa.Array.from_buffers(
                field.type, size, [part if part is None else pa.py_buffer(part) for part in buffers[field.name]]
            )
            if field.name in buffers
            else pa.nulls(size, field.type)
            for field in SCHEMA
        ]
        return pa.RecordBatch.from_arrays(columns, schema=SCHEMA)

    def _table_with(self, genomes: np.ndarray) -> "_ContigTable":
        wanted = np.zeros(len(self._database.genomes) + 1, bool)
        wanted[genomes] = True
        with self._growing:
            if (wanted[:-1] & ~self._contigs.held).any():
                self._contigs = _ContigTable(self._database, wanted[:-1] | self._contigs.held, self._contigs)
            return self._contigs


class _ContigTable:
    """The contigs of the genomes that reads have met so far, end to end."""

    def __init__(self, database: OpenDatabase, held: np.ndarray, earlier: "_ContigTable | None" = None) -> None:
        self.held = held
        self._parts: dict[int, tuple[np.ndarray, ...]] = dict(earlier._parts) if earlier else {}
        for genome in np.flatnonzero(held).tolist():
            if genome not in self._parts:
                contigs = database.contigs(genome)
                names = [name.encode() for name in contigs.names]
                text = np.frombuffer(b"".join(names), np.uint8)
                lengths = np.array(list(map(len, names)), np.int64)
                self._parts[genome] = genome << GENOME_SHIFT | contigs.starts << 1, contigs.offsets, lengths, text
        sizes = np.zeros(len(held), np.int64)
        sizes[list(self._parts)] = [len(part[0]) for part in self._parts.values()]
        parts = [self._parts[genome] for genome in sorted(self._parts)]
        padding = *[np.zeros(1, np.int64)] * 3, np.zeros(64, np.uint8)
        self.places, self.offsets, lengths, self.names = map(np.concatenate, zip(*parts, padding))
        self.firsts, self.name_starts = starts_of(sizes), starts_of(lengths)
        self.longest_name = int(lengths.max())


def _bitmap(flags: np.ndarray) -> U8:
    return np.packbits(flags, bitorder="little")
