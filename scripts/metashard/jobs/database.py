"""From genomes to a database."""

from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path

from metashard.entries import Reference
from metashard.files import write_text
from metashard.index.recipe import Recipe
from metashard.settings import BUILTIN, Settings
from metashard.store import Store
from metashard.tasks import Task


@dataclass
class PackTask(Task):
    settings: Settings
    references: list[Reference]
    taxids: list[int]
    bases: list[int]  # estimated from the files' sizes


@dataclass
class BuildTask(Task):
    settings: Settings
    packs: list[str]
    unnamed: Recipe
    locks: dict[str, Path]  # of the built-in sets, by name

    @property
    def recipe(self) -> Recipe:
        """The task's digest names the database's files."""
        return replace(self.unnamed, key=self.id)


def pack(task: PackTask, packed: Path, repeats: Path, annotation: Path) -> None:
    from metashard.index.packing import pack_batch

    pack_batch(task.references, task.settings, task.id, packed, repeats, annotation)


def catalog(task: BuildTask, packed: list[Path], masks: list[Path], catalog: Path, mask: Path) -> None:
    from metashard.index.assembly import write_catalog
    from metashard.index.mask import keys_of, read_mask, united, write_keys

    write_catalog(task.recipe, task.settings, packed, catalog)
    repeats = (keys_of(read_mask(Store(path, "mask"))) for path in masks)
    write_keys(mask, task.id, reduce(lambda *both: united(both), repeats))  # two at a time, to bound the memory


def index(task: BuildTask, number: int, catalog: Path, packed: list[Path], shard: Path) -> None:
    from metashard.index.assembly import shard_intervals
    from metashard.index.shards import build_shard

    intervals = shard_intervals(catalog, number)
    keys = {interval.genome.batch for interval in intervals}
    batches = {path.stem: Store(path, "packed genomes", path.stem) for path in packed if path.stem in keys}
    build_shard(intervals, batches, task.settings.kmer_length, shard, shard.stem)


def publish(task: BuildTask, catalog: Path, shards: list[Path], mask: Path, done: Path) -> None:
    from metashard.index.assembly import publish

    publish(catalog, shards, mask, task.recipe.folder, task.recipe.base, task.recipe.base_key)
    for name in BUILTIN:
        copy = task.recipe.folder / f"{name.replace(':', '-')}.lock"
        if name in task.locks:
            write_text(copy, task.locks[name].read_text(encoding="utf-8"))
        else:  # an update has dropped the set
            copy.unlink(missing_ok=True)
    if not done.exists():
        write_text(done, "")
