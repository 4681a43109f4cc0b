"""What each job asks a scheduler for, from the size of its input. docs/performance.md has the unit costs."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from metashard.bits.layout import POSITION_BITS
from metashard.classify.parts import JOINED_ABOVE_BYTES, capacity
from metashard.jobs.batch import AMPLICONS_A_PROCESS
from metashard.jobs.database import PackTask
from metashard.settings import Settings
from metashard.workflow.plan import Batch, BuildPlan, RunPlan, SamplePlan

CHUNK_BASES = 4_000_000_000  # querying so many outweighs loading a shard of the default size
MAX_CHUNKS, MAX_THREADS = 500, 16
MAX_SHARD_BASES = 0.8 * 2**POSITION_BITS  # with a margin for a wrong guess
SMALL_SAMPLE_BASES = 100_000_000  # its work takes about as long as its jobs would take to start
MIN_BATCH_SAMPLES, BATCH_SAMPLES = 4, 16  # fewer are scattered, if the database has several parts
AMPLICON_BATCH_SAMPLES = 128
_PROCESS_MB = 200  # one more interpreter, with its libraries
_BASE_MB = 500  # the interpreter, Snakemake's own process on a cluster node, and the compiler on first use
# Bytes for each base of a genome, and of a read
_MARKS_BYTES, PACKED_BYTES = 0.25, 0.5
PIECE_BYTES, HIT_BYTES, READ_BYTES = 0.4, 0.2, 0.2  # the pieces' less what is written after they are deleted


class Need(NamedTuple):
    memory_mb: float
    cpu_seconds: float

    @property
    def total_mb(self) -> int:
        return math.ceil(_BASE_MB + self.memory_mb)


def requested(need_of: Callable[[Any], Need]) -> dict[str, Callable[..., int]]:
    """Snakemake's resources, which two retries double. The time allows for a slow core and a busy file system."""
    return {
        "mem_mb": lambda wildcards, attempt: need_of(wildcards).total_mb << min(attempt - 1, 2),
        "runtime": lambda wildcards, attempt: (
            math.ceil(10 + need_of(wildcards).cpu_seconds / 12) << min(attempt - 1, 2)
        ),
    }


def read_bases(path: Path) -> int:
    """A rough guess: half the bytes of plain FASTQ, or twice those of anything compressed."""
    if not path.exists():  # in a module
        return CHUNK_BASES
    with path.open("rb") as file:
        return int(path.stat().st_size * (0.45 if file.read(1) in b"@>" else 2))


def chunks_for(bases: int) -> int:
    return min(max(math.ceil(bases / CHUNK_BASES), 1), MAX_CHUNKS)


def amplicon_threads(samples: int, shard_bytes: list[int], memory_mb: int) -> int:
    """Each is a process of its own. Snakemake gives a job no more than there are cores."""
    that_fit = int((memory_mb - _BASE_MB) / (_PROCESS_MB + _amplicon_mb(shard_bytes)))
    return max(min(samples // AMPLICONS_A_PROCESS, that_fit, MAX_THREADS), 1)


def _amplicon_mb(shard_bytes: list[int]) -> float:
    return 200 + max(shard_bytes) / 2e6


def threads_for(bases: int) -> int:
    return min(1 + bases // 20_000_000, MAX_THREADS)


def shard_bytes(bases: float, settings: Settings) -> int:
    """Two bits a base, and for each feature its entry and its part of the directory."""
    features = settings.sketch_size / (settings.window_length - settings.kmer_length + 1)
    return round(bases * (0.25 + 10 * features))


def bases_in(sizes: list[int], settings: Settings) -> int:
    return round(sum(sizes) * 1e6 / shard_bytes(1e6, settings))


def part_budget(memory_mb: int, settings: Settings) -> int:
    """The bytes of index that a query job may join."""
    return shard_bytes(bases_that_fit(memory_mb, settings), settings)


def bases_that_fit(memory_mb: int, settings: Settings) -> float:
    """Of one shard, while it is indexed, with a margin for guessing bases from file sizes."""
    return min(0.9 * (memory_mb - _BASE_MB) * 1e6 / (shard_bytes(1e6, settings) / 1e6 + _MARKS_BYTES), MAX_SHARD_BASES)


def pack(task: PackTask) -> Need:
    entries = min(shard_bytes(max(task.bases), task.settings), 600e6)
    return Need((0.75 * max(task.bases) + entries) / 1e6, 10e-9 * sum(task.bases) + 3e-3 * len(task.bases))


def index(build: BuildPlan) -> Need:
    bases = 1.1 * build.bases / max(build.task.unnamed.shards, 1)
    return Need((shard_bytes(bases, build.task.settings) + _MARKS_BYTES * bases) / 1e6, 14e-9 * bases)


def split(run: RunPlan, one: SamplePlan) -> Need:
    """With the screen, which holds up to 2**27 of the reads' k-mers and their matches. Short fragments have most."""
    buffers_mb, seconds = 100 if one.query.sample.platform == "illumina" else 500, 7e-9 * one.bases
    size, shard_mb = sum(run.shard_bytes), max(run.shard_bytes) / 1e6  # the first reads meet each shard in turn
    if size <= JOINED_ABOVE_BYTES:
        return Need(buffers_mb + shard_mb, seconds)
    return Need(buffers_mb + max(shard_mb, 32e-6 * min(one.bases / 20, 2**27)), seconds + 0.9e-9 * size)


def query(run: RunPlan, one: SamplePlan) -> Need:
    size = capacity(tuple(run.shard_bytes), run.parts)
    return Need(size / 1e6 + 20 * one.threads, size / 500e6 + 8e-9 * one.bases / one.query.chunks)


def merge(one: SamplePlan) -> Need:
    return Need(10 * min(one.query.fan_in, 16) * one.threads, 1e-9 * one.query.fan_in * one.bases / one.query.chunks)


def profile(run: RunPlan, one: SamplePlan) -> Need:
    return Need(200 + 50 * one.threads + min(sum(run.shard_bytes) / 50e6, 3000), 10e-9 * one.bases)


def all_stages(run: RunPlan, batch: Batch) -> Need:
    """Its samples share the screen and the index, as if they were one."""
    whole = replace(batch.members[0], bases=sum(one.bases for one in batch.members), threads=batch.threads)
    if whole.query.sample.library == "amplicon":
        processes = max(min(batch.threads, len(batch.members) // AMPLICONS_A_PROCESS), 1)
        memory_mb = processes * _amplicon_mb(run.shard_bytes) + (processes - 1) * _PROCESS_MB
        return Need(memory_mb, processes * (3 + 5e-9 * sum(run.shard_bytes)) + 30e-9 * whole.bases)
    stages = split(run, whole), *[query(run, whole)] * run.parts, profile(run, whole)
    return Need(max(need.memory_mb for need in stages), sum(need.cpu_seconds for need in stages))


def report_threads(run: RunPlan) -> int:
    return min(1 + len(run.samples) // BATCH_SAMPLES, MAX_THREADS)


def report(run: RunPlan) -> Need:
    each_mb, bases = 100 + min(sum(run.shard_bytes) / 200e6, 1000), sum(one.bases for one in run.samples.values())
    return Need(each_mb * report_threads(run) + len(run.samples), 0.3 * len(run.samples) + 1e-9 * bases)


def blast_database(shard_bytes: int) -> Need:
    return Need(1.1 * shard_bytes / 1e6 + 200, 20e-9 * shard_bytes)


def confirm(run: RunPlan, one: SamplePlan) -> Need:
    """BLAST maps its databases into memory, and the user's may be of any size."""
    return Need(4000, 1800 + 20e-9 * one.bases + 10e-9 * sum(run.shard_bytes))
