"""What an amplicon sample leaves: its stored profile, variants.tsv, and a row for each read."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

from metashard.amplicon.profiler import Outcome, Profiler
from metashard.amplicon.variants import COLUMNS, Variant
from metashard.entries import Sample
from metashard.files import file_digest
from metashard.model.reads_table import SCHEMA, place_of, reads_file, store_profile
from metashard.model.result import Profile
from metashard.reads.batches import ReadBatch
from metashard.reads.split import sample_batches, sample_files
from metashard.store import Block, Store, write_store
from metashard.tables.text import write_table


def store_amplicon_profile(profiler: Profiler, sample: Sample, files: Mapping[str, Path], threads: int) -> None:
    digests = {str(path): file_digest(path) for path in sample_files(sample)}
    files["reads"].parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=files["reads"].parent, prefix=".") as scratch:
        waiting = Path(scratch) / "reads"
        with write_store(waiting, "read names", "") as names:
            outcome = profiler.profile(sample, sample_batches(sample, Path(scratch), threads), names.add)
        blocks = Store(waiting, "read names")
        with reads_file(files["reads"]) as write:
            for rows in _read_rows(profiler, outcome, map(blocks.read, range(len(blocks)))):
                write(rows)
    write_table(files["variants"], COLUMNS, outcome.rows)
    store_profile(files, outcome.profile, [], digests)


def profile_in_memory(
    profiler: Profiler, sample: Sample, batches: Iterable[ReadBatch]
) -> tuple[Profile, list[pa.RecordBatch]]:
    blocks: list[Block] = []
    outcome = profiler.profile(sample, batches, blocks.append)
    return outcome.profile, list(_read_rows(profiler, outcome, blocks))


def _read_rows(profiler: Profiler, outcome: Outcome, blocks: Iterable[Block]) -> Iterator[pa.RecordBatch]:
    """The rows of reads.parquet, from the blocks that the profiler handed out. A read has its variant's evidence."""
    evidence = [*(_evidence(profiler, variant) for variant in outcome.variants), {"taxid": 0}]
    by_variant = pa.RecordBatch.from_pylist(evidence, pa.schema(field.with_nullable(True) for field in SCHEMA))
    for block in blocks:
        rows = by_variant.take(outcome.variant_of_insert[block["inserts"]] % len(evidence))
        names = pa.StringArray.from_buffers(len(rows), pa.py_buffer(block["name_starts"]), pa.py_buffer(block["names"]))
        columns = dict(zip(SCHEMA.names, rows.columns)) | {"read": names, "length": block["lengths"]}
        yield pa.RecordBatch.from_pydict(columns, SCHEMA)


def _evidence(profiler: Profiler, variant: Variant) -> dict[str, Any]:
    row: dict[str, Any] = {"taxid": variant.row_taxid if variant.fate != "relative" else 0}
    species = profiler.database.species
    for best in variant.matches[:1]:
        row |= {"nearest": species[best.species], "differences": best.differences}
        row["sequence"], row["position"] = place_of(profiler.contigs(best.genome), best.contig, best.position)
    for second in variant.matches[1:2]:
        row |= {"runner_up": species[second.species], "runner_up_differences": second.differences}
    return row
