"""Results as Arrow tables, with the columns of the files of the same names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from metashard.api.misuse import file_errors
from metashard.api.reads import PathLike
from metashard.entries import Sample
from metashard.errors import MetashardError
from metashard.model.result import Profile
from metashard.report.sentences import explained
from metashard.results import layout, manifest, tables
from metashard.results.reporting import stored_verdicts
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.batch import judge_batch
from metashard.verdict.records import BatchVerdict, Criteria

_ARROW_TYPES = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


@dataclass(frozen=True)
class Result:
    """Of one sample."""

    abundance: pa.Table
    summary: pa.Table
    reads: pa.Table
    declarations: pa.Table = field(default_factory=lambda: arrow_table(tables.DECLARATION_COLUMNS, []))


@dataclass(frozen=True)
class Results:
    """Of a run."""

    folder: Path
    abundance: pa.Table
    summary: pa.Table
    declarations: pa.Table
    calibration: pa.Table
    validation: pa.Table
    calibrators: pa.Table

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
    return Results(folder, **_tables(samples, failures, replace(stored_verdicts(folder, record), profiles=profiles)))


def result_of(sample: Sample, profile: Profile, reads: pa.Table, criteria: Criteria, taxonomy: Taxonomy) -> Result:
    """A sample that is judged as a batch of one."""
    batch = explained(judge_batch([sample], {sample.name: profile}, {}, {}, [], criteria, taxonomy))
    made = _tables([sample], {}, batch)
    return Result(made["abundance"], made["summary"], reads, made["declarations"])


def _tables(samples: list[Sample], failures: Mapping[str, str], batch: BatchVerdict) -> dict[str, pa.Table]:
    return {name: arrow_table(*table) for name, table in tables.batch_tables(samples, failures, batch).items()}


def arrow_table(columns: Mapping[str, type], rows: Iterable[dict[str, Any]]) -> pa.Table:
    return pa.Table.from_pylist(list(rows), pa.schema({name: _ARROW_TYPES[kind] for name, kind in columns.items()}))
