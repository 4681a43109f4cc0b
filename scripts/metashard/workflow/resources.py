"""What each job asks a scheduler for, from the size of its input. docs/performance.md has the unit costs."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from metashard.bits.layout import POSITION_BITS
from metashard.classify.parts import JOINED_ABOVE_BYTES
from metashard.settings import Settings
from metashard.workflow.plan import BuildPlan, RunPlan, SampleBatch, SamplePlan

CHUNK_BASES = 4_000_000_000  # querying so many outweighs loading a shard of the default size
MAX_CHUNKS = 500
MAX_THREADS = 8
MAX_SHARD_BASES = 0.8 * 2**POSITION_BITS  # with a margin for a wrong guess
SMALL_SAMPLE_BASES = 100_000_000  # its work takes about as long as its jobs would take to start
MIN_BATCH_SAMPLES, BATCH_SAMPLES = 4, 16
MAX_GROWTH = 4  # of memory and time, over retries
_BASE_MB = 500  # the interpreter, Snakemake's own process on a cluster node, and the compiler on first use
# Bytes for each base of a genome, and of a read
_MARKS_BYTES, PACKED_BYTES = 0.25, 0.5
CHUNK_BYTES, HIT_BYTES, READ_BYTES = 0.4, 0.2, 0.2  # a chunk's less what is written after it is deleted


class Need(NamedTuple):
    memory_mb: float
    cpu_seconds: float


def in_turn(needs: list[Need]) -> Need:
    return Need(max(need.memory_mb for need in needs), sum(need.cpu_seconds for need in needs))


def memory_mb(need: Need) -> int:
    return math.ceil(_BASE_MB + need.memory_mb)


def requested(need: Need | Callable[[Any], Need]) -> dict[str, Callable[..., int]]:
    """Snakemake's resources. The time allows for a slow core and a busy file system."""

    need_of = need if callable(need) else lambda wildcards: need

    def growth(attempt: int) -> int:
        return min(2 ** (attempt - 1), MAX_GROWTH)

    return {
        "mem_mb": lambda wildcards, attempt: memory_mb(need_of(wildcards)) * growth(attempt),
        "runtime": lambda wildcards, attempt: math.ceil(10 + 5 * need_of(wildcards).cpu_seconds / 60) * growth(attempt),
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


def bases_in(size: float, settings: Settings) -> int:
    return round(size * 1e6 / shard_bytes(1e6, settings))


def part_budget(memory_mb: int, settings: Settings) -> int:
    """The bytes of index that a query job may join."""
    return shard_bytes(min(bases_that_fit(memory_mb, settings), MAX_SHARD_BASES), settings)


def bases_that_fit(memory_mb: int, settings: Settings) -> float:
    """Of one shard, while it is indexed, with a margin for guessing bases from file sizes."""
    return 0.9 * (memory_mb - _BASE_MB) * 1e6 / (shard_bytes(1e6, settings) / 1e6 + _MARKS_BYTES)


def pack(build: BuildPlan, batch: str, settings: Settings) -> Need:
    bases = build.batches[batch].bases
    entries = min(shard_bytes(max(bases), settings), 600e6)
    return Need((0.75 * max(bases) + entries) / 1e6, 10e-9 * sum(bases) + 3e-3 * len(bases))


def index(build: BuildPlan, settings: Settings) -> Need:
    bases = 1.1 * build.bases / max(build.recipe.shards, 1)
    return Need((shard_bytes(bases, settings) + _MARKS_BYTES * bases) / 1e6, 14e-9 * bases)


def split(run: RunPlan, entry: SamplePlan) -> Need:
    """With the screen, which holds up to 2**27 of the reads' k-mers and their matches. Short fragments have most."""
    buffers_mb, seconds = 100 if entry.sample.platform == "illumina" else 500, 7e-9 * entry.bases
    if (size := sum(run.shards.values())) <= JOINED_ABOVE_BYTES:
        return Need(buffers_mb, seconds)
    return Need(buffers_mb + 32e-6 * min(entry.bases / 20, 2**27), seconds + 0.7e-9 * size)


def query(run: RunPlan, entry: SamplePlan) -> Need:
    size = run.part_bytes
    return Need(size / 1e6 + 20 * entry.threads, size / 500e6 + 8e-9 * entry.bases / entry.chunks)


def merge(run: RunPlan, entry: SamplePlan) -> Need:
    return Need(10 * min(run.fan_in, 16) * entry.threads, 1e-9 * run.fan_in * entry.bases / entry.chunks)


def classify_batch(run: RunPlan, batch: SampleBatch) -> Need:
    """Its samples share the screen and the index, as if they were one."""
    whole = replace(batch.members[0], bases=sum(entry.bases for entry in batch.members), threads=batch.threads)
    return in_turn([split(run, whole), *[query(run, whole)] * run.parts])


def amplicon_batch(run: RunPlan, batch: SampleBatch) -> Need:
    size = sum(run.shards.values())
    return Need(200 + max(run.shards.values()) / 2e6, 3 + 5e-9 * size + 30e-9 * sum(one.bases for one in batch.members))


def profile(run: RunPlan, entry: SamplePlan) -> Need:
    return Need(200 + 50 * entry.threads + min(sum(run.shards.values()) / 50e6, 3000), 10e-9 * entry.bases)


def report(run: RunPlan, entry: SamplePlan) -> Need:
    return Need(100 + min(sum(run.shards.values()) / 200e6, 1000), 0.3 + 1e-9 * entry.bases)


def blast_database(shard_bytes: int) -> Need:
    return Need(1.1 * shard_bytes / 1e6 + 200, 20e-9 * shard_bytes)


def confirm(run: RunPlan, entry: SamplePlan) -> Need:
    """BLAST maps its databases into memory, and the user's may be of any size."""
    return Need(4000, 1800 + 20e-9 * entry.bases + 10e-9 * sum(run.shards.values()))


def of_run(run: RunPlan) -> list[Need]:
    """Of each job that does not run on the submit host."""
    needs = [classify_batch(run, batch) for batch in run.classify_batches]
    needs += [in_turn([profile(run, entry) for entry in batch.members]) for batch in run.profile_batches]
    needs += [in_turn([report(run, entry) for entry in batch.members]) for batch in run.report_batches]
    needs += [amplicon_batch(run, batch) for batch in run.amplicon_batches]
    profiled = {id for batch in run.profile_batches + run.amplicon_batches for id in batch.ids}
    reported = {id for batch in run.report_batches for id in batch.ids}
    for id, entry in run.samples.items():
        if id not in profiled and not run.profile(id).exists():
            of_chunk = [query(run, entry)] * run.parts
            of_chunk += [merge(run, entry)] * sum(run.hit_tree.widths[1:])
            needs += [split(run, entry), *of_chunk * entry.chunks, profile(run, entry)]
        needs += [report(run, entry)] * (id not in reported)
    return needs
