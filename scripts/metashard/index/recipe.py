"""What the planner tells the catalog."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metashard.index.manifest import Source


@dataclass(frozen=True)
class Recipe:
    """What a new database holds, beside the packed genomes."""

    folder: Path
    key: str
    taxa: list[tuple[int, int, str, str]]
    taxonomy_source: Source
    taxids: list[list[int]]  # of the new genomes, for each packed file
    shards: int  # new ones
    planned_bytes: list[int]  # of every shard
    base: Path | None  # the database whose shards are reused
    base_key: str
    kept: list[tuple[int, dict[str, Any]]]  # a genome's number in the base, and its fields as the table now has them
