"""Reads a sample once: its pieces go on to the query, and its names and lengths to a file of their own."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from metashard.bits import layout
from metashard.entries import Sample
from metashard.files import file_digest
from metashard.reads.batches import ReadBatch, lane_batches, min_quality
from metashard.reads.ends import NO_CUTS, Cuts, without_ends
from metashard.reads.records import PHRED_SCORES
from metashard.store import Block, provenance_of, write_store
from metashard.threads import MANY_THREADS, read_ahead

ERROR_RATE_WITHOUT_QUALITIES = {"illumina": 0.002, "nanopore": 0.05, "pacbio": 0.05, "contigs": 0.0}
LONG_READ_PIECES = 1.1  # a read, on average


@dataclass
class ReadTotals:
    reads: int
    bases: int
    trimmed_bases: int
    pairs: int
    merged_pairs: int
    pieces: int
    compared_bases: int
    error_rate: float  # of the compared bases, as their qualities state it
    has_qualities: bool = False  # not if they are absent, or one placeholder
    cuts: Sequence[int] = NO_CUTS  # the fields of Cuts

    @property
    def are_long(self) -> bool:
        """A few long reads among short ones do not make a sample of long reads."""
        return self.pieces > LONG_READ_PIECES * self.reads


class ReadCounter:
    def __init__(self, platform: str, cuts: Cuts = NO_CUTS) -> None:
        self._platform, self._cuts = platform, cuts
        self._reads = self._compared = 0
        self._totals = np.zeros(layout.TOTALS, np.int64)
        self._qualities = np.zeros(PHRED_SCORES, np.int64)

    def add(self, batch: ReadBatch) -> None:
        self._reads += len(batch.reads["lengths"])
        self._compared += int(batch.reads["compared"].sum())
        self._totals += batch.totals
        self._qualities += batch.qualities

    def totals(self) -> ReadTotals:
        counts = list(enumerate(self._qualities.tolist()))[max(min_quality(self._platform), 1) :]
        sampled = sum(count for _, count in counts)
        errors = sum(count * 10 ** (-score / 10) for score, count in counts)
        rate = round(errors / sampled, 6) if sampled else ERROR_RATE_WITHOUT_QUALITIES[self._platform]
        fields = layout.BASES, layout.TRIMMED_BASES, layout.PAIRS, layout.MERGED_PAIRS, layout.PIECES
        bases, trimmed, pairs, merged, pieces = (int(self._totals[field]) for field in fields)
        return ReadTotals(
            self._reads,
            bases,
            trimmed,
            pairs,
            merged,
            pieces,
            self._compared,
            rate,
            bool(np.count_nonzero(self._qualities) > 1),
            self._cuts,
        )


def sample_files(sample: Sample) -> list[Path]:
    return [path for lane in sample.lanes for path in (lane.first, lane.second, lane.cram_reference) if path]


def sample_batches(sample: Sample, scratch: Path, threads: int) -> Generator[ReadBatch, None, None]:
    for lane in sample.lanes:
        yield from lane_batches(lane, sample.platform, scratch, threads, sample.library == "shotgun")


def split_sample(sample: Sample, names: Path, threads: int, cuts: Cuts = NO_CUTS) -> Generator[Block, None, None]:
    """Yields the pieces, batch by batch. After the last, the file `names` appears."""
    counter = ReadCounter(sample.platform, cuts)
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(1))
        digests = {str(path): pool.submit(file_digest, path) for path in sample_files(sample)}
        stack.callback(pool.shutdown, cancel_futures=True)
        names_file = stack.enter_context(write_store(names, "read names", provenance_of(names)))
        whole = stack.enter_context(closing(sample_batches(sample, names.parent, threads)))
        cut = (without_ends(batch, cuts) for batch in whole)
        for batch in stack.enter_context(closing(read_ahead(cut, threads if threads >= MANY_THREADS else 1))):
            names_file.add(batch.reads)
            counter.add(batch)
            yield batch.pieces
        names_file.notes = {
            "totals": asdict(counter.totals()),
            "digests": {path: digest.result() for path, digest in digests.items()},
        }
