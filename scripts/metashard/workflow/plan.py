"""What a run will do, and where each file goes. A path holds a digest of all that its file depends on.

The plan is frozen to a file when the run starts, so that every job, here or on a cluster, sees the same one.
Path methods also take wildcards such as "{shard}".
"""

import pickle
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from metashard.files import atomic
from metashard.index.manifest import Source
from metashard.io.entries import Reference, Sample
from metashard.io.taxonomy import Taxonomy
from metashard.settings import Settings
from metashard.workflow.paths import WORK

FROZEN = "plan.pickle"
Number = int | str


@dataclass(frozen=True)
class MergeTree:
    leaves: int
    fan_in: int

    @cached_property
    def widths(self) -> list[int]:
        """Nodes at each level, from the leaves to the root."""
        widths = [self.leaves]
        while widths[-1] > 1:
            widths.append(-(-widths[-1] // self.fan_in))
        return widths

    @property
    def height(self) -> int:
        return len(self.widths) - 1

    def children(self, level: int, node: int) -> range:
        below, here = self.widths[level - 1], self.widths[level]
        return range(below * node // here, below * (node + 1) // here)


@dataclass(frozen=True)
class Batch:
    """The genomes of one packing job."""

    references: list[Reference]
    taxids: list[int]
    bases: list[int]  # estimated from the files' sizes


@dataclass(frozen=True)
class BuildPlan:
    """Jobs write to the work folder only: Snakemake deletes outputs, and must not reach a finished database."""

    folder: Path
    key: str
    taxonomy: Taxonomy
    taxonomy_source: Source
    batches: dict[str, Batch]  # by key
    shards: int  # new ones
    fan_in: int
    replaces: str | None  # the key of the finished database in `folder`
    base: Path | None  # the database whose shards are reused
    base_key: str
    base_mask: Path | None
    kept: list[tuple[int, Reference, int]]  # a genome's number in the base, its row of the table, its taxid
    receipt: Path  # of a name that never exists, as the database is not finished

    @property
    def work(self) -> Path:
        return self.folder / WORK / self.key

    @property
    def bases(self) -> int:
        return sum(sum(batch.bases) for batch in self.batches.values())

    @property
    def catalog(self) -> Path:
        return self.work / "catalog"

    @property
    def mask(self) -> Path:
        return self.folder / "masks" / f"{self.key}.mask"

    @cached_property
    def mask_leaves(self) -> list[Path]:
        return [*map(self.repeats, self.batches), *filter(None, [self.base_mask])]

    @cached_property
    def mask_tree(self) -> MergeTree:
        return MergeTree(len(self.mask_leaves), self.fan_in)

    def packed(self, batch: str) -> Path:
        return self.folder / WORK / "packed" / f"{batch}.genomes"

    def repeats(self, batch: str) -> Path:
        return self.folder / WORK / "packed" / f"{batch}.mask"

    def annotation(self, batch: str) -> Path:
        return self.folder / WORK / "annotations" / f"{batch}.annotation"

    def shard(self, shard: Number) -> Path:
        return self.folder / WORK / "shards" / f"{self.key}-{shard}.shard"

    def mask_node(self, level: int, node: Number) -> Path:
        return self.work / f"level{level}-{node}.mask" if level else self.mask_leaves[int(node)]

    def masks_below(self, level: int, node: Number) -> list[Path]:
        return [self.mask_node(level - 1, child) for child in self.mask_tree.children(level, int(node))]

    @property
    def mask_root(self) -> Path:
        return self.mask_node(self.mask_tree.height, 0)

    def log(self, name: str) -> Path:
        return self.work / "logs" / f"{name}.log"


@dataclass(frozen=True)
class SamplePlan:
    sample: Sample
    key: str  # of its chunks
    profile_key: str
    chunks: int
    bases: int  # estimated from the files' sizes
    threads: int

    @property
    def origin(self) -> str:
        """What its results are computed from, and the name of its profile's folder."""
        return f"{self.key}-{self.profile_key}"


@dataclass(frozen=True)
class RunPlan:
    results: Path
    key: str
    query_key: str
    database_key: str
    confirm_key: str | None  # None: `confirm` is off
    shard_bytes: list[int]
    fan_in: int
    samples: dict[str, SamplePlan]  # by key, in the sheet's order
    declared: dict[str, list[Any]]
    sheet_digests: dict[str, str]
    outputs: list[Path]  # of the last job: the run-wide files, and those of a sample that are missing

    @property
    def work(self) -> Path:
        return self.results / WORK

    @property
    def receipt(self) -> Path:
        """Exists while the results are those of this plan."""
        return self.work / "receipts" / self.key

    @cached_property
    def hit_tree(self) -> MergeTree:
        return MergeTree(len(self.shard_bytes), self.fan_in)

    def ledger(self, sample: str) -> Path:
        return self.work / "reads" / sample / "ledger"

    def chunk(self, sample: str, chunk: Number) -> Path:
        return self.work / "reads" / sample / f"{chunk}.chunk"

    def hits(self, sample: str, chunk: Number, level: int, node: Number) -> Path:
        return self.work / "hits" / f"{sample}-{self.query_key}" / f"chunk{chunk}-level{level}-{node}.hits"

    def hits_below(self, sample: str, chunk: Number, level: int, node: Number) -> list[Path]:
        return [self.hits(sample, chunk, level - 1, child) for child in self.hit_tree.children(level, int(node))]

    def roots(self, sample: str) -> list[Path]:
        return [self.hits(sample, chunk, self.hit_tree.height, 0) for chunk in range(self.samples[sample].chunks)]

    def profile_files(self, sample: str, profile: str = "") -> dict[str, Path]:
        folder = self.work / "profiles" / (f"{sample}-{profile}" if profile else self.samples[sample].origin)
        return {"profile": folder / "profile", "tracks": folder / "tracks", "reads": folder / "reads.parquet"}

    def blast_database(self, shard: Number) -> Path:
        return self.work / "blast" / self.database_key / f"shard{shard}" / "database.json"

    @property
    def blast_databases(self) -> list[Path]:
        return list(map(self.blast_database, range(len(self.shard_bytes))))

    def opinion(self, sample: str, profile: str = "") -> Path:
        return self.profile_files(sample, profile)["profile"].with_name(f"opinion-{self.confirm_key}")

    def gathered(self, sample: str) -> list[Path]:
        """Not the reads: they are linked into place, and would then look newer than the other results."""
        files = self.profile_files(sample)
        return [files["profile"], files["tracks"], *[self.opinion(sample)] * bool(self.confirm_key)]

    def log(self, sample: str, name: str) -> Path:
        return self.work / "logs" / sample / f"{name}.log"


@dataclass(frozen=True)
class Plan:
    config: dict[str, Any]  # complete, with absolute paths
    settings: Settings
    work: Path
    database: Path
    database_key: str  # its manifest's `build`
    required_id: str | None  # of a database that is still to be built
    build: BuildPlan | None
    run: RunPlan | None

    @property
    def targets(self) -> list[Path]:
        return [*self.awaited_database, *([self.run.receipt, *self.run.outputs] if self.run else [])]

    @property
    def awaited_database(self) -> list[Path]:
        return [self.build.receipt] if self.build else []

    @property
    def file(self) -> Path:
        return self.work / FROZEN

    def freeze(self) -> None:
        with atomic(self.file) as partial:
            partial.write_bytes(pickle.dumps(self))


def frozen_plan(path: Path) -> Plan:
    return pickle.loads(path.read_bytes())
