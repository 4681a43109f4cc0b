"""What each job asks a scheduler for, from the size of its input. docs/performance.md has the unit costs."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from metashard.settings import Settings
from metashard.workflow.plan import BuildPlan, RunPlan

CHUNK_BASES = 4_000_000_000  # querying so many outweighs loading a shard of the default size
MAX_CHUNKS = 500
MAX_THREADS = 8
MAX_GROWTH = 4  # of memory and time, over retries
_BASE_MB = 500  # the interpreter, Snakemake's own process on a cluster node, and the compiler on first use
# Bytes for each base of a genome, and of a read
_MARKS_BYTES, PACKED_BYTES = 0.25, 0.5
CHUNK_BYTES, HIT_BYTES, READ_BYTES = 0.55, 0.25, 0.25


class Need(NamedTuple):
    memory_mb: float
    cpu_seconds: float


def memory_mb(need: Need) -> int:
    return math.ceil(_BASE_MB + need.memory_mb)


def requested(need: Callable[[Any], Need]) -> dict[str, Callable[..., int]]:
    """Snakemake's resources. The time allows for a slow core and a busy file system."""

    def growth(attempt: int) -> int:
        return min(2 ** (attempt - 1), MAX_GROWTH)

    return {
        "mem_mb": lambda wildcards, attempt: memory_mb(need(wildcards)) * growth(attempt),
        "runtime": lambda wildcards, attempt: math.ceil(10 + 5 * need(wildcards).cpu_seconds / 60) * growth(attempt),
    }


def read_bases(path: Path) -> int:
    """A rough guess: half the bytes of plain FASTQ, or twice those of anything compressed."""
    with path.open("rb") as file:
        return int(path.stat().st_size * (0.45 if file.read(1) in b"@>" else 2))


def threads_for(bases: int) -> int:
    return min(1 + bases // 20_000_000, MAX_THREADS)


def shard_bytes(bases: float, settings: Settings) -> int:
    """Two bits a base, and for each feature its entry and its part of the directory."""
    features = settings.sketch_size / (settings.window_length - settings.kmer_length + 1)
    return round(bases * (0.25 + 10 * features))


def bases_that_fit(memory_mb: int, settings: Settings) -> float:
    """Of one shard, while it is indexed, with a margin for guessing bases from file sizes."""
    return 0.9 * (memory_mb - _BASE_MB) * 1e6 / (shard_bytes(1e6, settings) / 1e6 + _MARKS_BYTES)


def pack(build: BuildPlan, batch: str, settings: Settings) -> Need:
    bases = build.batches[batch].bases
    entries = min(shard_bytes(max(bases), settings), 600e6)
    return Need((0.75 * max(bases) + entries) / 1e6, 10e-9 * sum(bases))


def index(build: BuildPlan, settings: Settings) -> Need:
    bases = 1.1 * build.bases / max(build.shards, 1)
    return Need((shard_bytes(bases, settings) + _MARKS_BYTES * bases) / 1e6, 14e-9 * bases)


def split(run: RunPlan, sample: str) -> Need:
    return Need(100 if run.samples[sample].sample.platform == "illumina" else 500, 10e-9 * run.samples[sample].bases)


def query(run: RunPlan, sample: str, shard: int) -> Need:
    plan, size = run.samples[sample], run.shard_bytes[shard]
    return Need(1.1 * size / 1e6 + 30 * plan.threads, size / 500e6 + 8e-9 * plan.bases / plan.chunks)


def merge(run: RunPlan, sample: str) -> Need:
    plan = run.samples[sample]
    return Need(10 * min(run.fan_in, 16) * plan.threads, 1e-9 * run.fan_in * plan.bases / plan.chunks)


def blast_database(run: RunPlan, shard: int) -> Need:
    return Need(1.1 * run.shard_bytes[shard] / 1e6 + 200, 20e-9 * run.shard_bytes[shard])


def confirm(run: RunPlan, sample: str) -> Need:
    """BLAST maps its databases into memory, and the user's may be of any size."""
    return Need(4000, 1800 + 20e-9 * run.samples[sample].bases + 10e-9 * sum(run.shard_bytes))


def profile(run: RunPlan, sample: str) -> Need:
    plan = run.samples[sample]
    return Need(200 + 50 * plan.threads + min(sum(run.shard_bytes) / 50e6, 3000), 5e-9 * plan.bases)
