"""Results as Arrow tables, with the columns of the files of the same names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from metashard.api.misuse import file_errors
from metashard.api.reads import PathLike
from metashard.errors import MetashardError
from metashard.model.result import Profile
from metashard.results import layout, manifest, tables

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


@dataclass(frozen=True)
class Result:
    """Of one sample."""

    abundance: pa.Table
    summary: pa.Table
    reads: pa.Table


@dataclass(frozen=True)
class Results:
    """Of a run."""

    folder: Path
    abundance: pa.Table
    summary: pa.Table

    def reads(self, sample: str) -> pa.Table:
        path = layout.sample_folder(self.folder, sample) / layout.READS
        if sample not in self.summary["sample"].to_pylist() or not path.exists():
            raise MetashardError(f"{self.folder}: no results for the sample {sample!r}; see the summary")
        with pq.ParquetFile(path) as file:
            return file.read()


@file_errors()
def load_results(folder: PathLike) -> Results:
    """The values are at full precision, where the TSV files round them to six digits."""
    folder = Path(folder)
    record = manifest.read(folder)
    samples, failures = manifest.samples_of(record), record["failed"]
    names = [sample.name for sample in samples if sample.name not in failures]
    profiles = {name: Profile.load(layout.sample_folder(folder, name) / layout.PROFILE) for name in names}
    return Results(
        folder,
        arrow_table(tables.ABUNDANCE_COLUMNS, tables.abundance_rows(samples, profiles, failures)),
        arrow_table(tables.SUMMARY_COLUMNS, tables.summary_rows(samples, profiles, failures)),
    )


def arrow_table(columns: Mapping[str, type], rows: Iterable[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), pa.schema({name: _ARROW_TYPES[kind] for name, kind in columns.items()}))
