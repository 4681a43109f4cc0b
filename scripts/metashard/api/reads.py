"""A sample's reads in memory."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from itertools import count, zip_longest
from pathlib import Path

import xxhash

from metashard.api.misuse import file_errors
from metashard.entries import Lane, Sample
from metashard.errors import MetashardError
from metashard.reads.batches import ReadBatch, lane_batches, stream_batches
from metashard.reads.ends import NO_CUTS, Cuts
from metashard.reads.split import ERROR_RATE_WITHOUT_QUALITIES, ReadCounter

PathLike = str | os.PathLike[str]


class Reads:
    """Trimmed and packed reads: about 170 bytes a pair. Make them with `from_files` or `from_sequences`."""

    def __init__(self, sample: Sample, batches: Iterable[ReadBatch], cuts: Cuts = NO_CUTS) -> None:
        choices = {"platform": ERROR_RATE_WITHOUT_QUALITIES, "library": ("shotgun", "amplicon")}
        for key, allowed in choices.items():
            if getattr(sample, key) not in allowed:
                raise MetashardError(f"{key} is {getattr(sample, key)!r}; it must be one of {', '.join(allowed)}")
        self._sample, self._batches = sample, list(batches)
        counter, digest = ReadCounter(sample.platform, cuts), xxhash.xxh3_64()
        for batch in self._batches:
            counter.add(batch)
            for array in batch.pieces.values():
                digest.update(array.data)
        self._totals, self._digest = counter.totals(), digest.hexdigest()

    def __len__(self) -> int:
        """A pair counts once."""
        return self._totals.reads

    @classmethod
    def from_files(
        cls,
        fq1: PathLike,
        fq2: PathLike | None = None,
        *,
        sample: str = "sample",
        platform: str = "illumina",
        library: str | None = None,
        cram_reference: PathLike | None = None,
        primers: PathLike | None = None,
    ) -> "Reads":
        """The arguments are the sample sheet's columns."""
        lane = Lane(Path(fq1), *(Path(path) if path else None for path in (fq2, cram_reference)))
        with file_errors(), tempfile.TemporaryDirectory() as scratch:
            about = _sample(sample, platform, library, primers)
            return cls(about, lane_batches(lane, platform, Path(scratch), 2, about.library == "shotgun"))

    @classmethod
    def from_sequences(
        cls,
        sequences: Iterable[str],
        mates: Iterable[str] | None = None,
        *,
        sample: str = "sample",
        platform: str = "illumina",
        library: str | None = None,
        primers: PathLike | None = None,
    ) -> "Reads":
        """The reads are named by their number, from 0."""
        if isinstance(sequences, str) or isinstance(mates, str):
            raise MetashardError("sequences and mates are lists; put a single sequence in one")
        text = io.BytesIO(b"".join(_fasta([sequences] if mates is None else [sequences, mates])))
        about = _sample(sample, platform, library, primers)
        batches = stream_batches(text, Path("sequences"), platform, 1, mates is not None, about.library == "shotgun")
        return cls(about, batches)


def _sample(name: str, platform: str, library: str | None, primers: PathLike | None) -> Sample:
    library = library or ("amplicon" if primers else "shotgun")
    return Sample(name, (), platform, library, primers=os.fspath(primers) if primers else None)


def _fasta(sides: list[Iterable[str]]) -> Iterator[bytes]:
    for number, read in zip(count(), zip_longest(*sides)):
        for bases in read:
            if bases is None:
                raise MetashardError(f"sequences and mates differ in number: one ends after {number:,}")
            yield b">%d\n%b\n" % (number, str(bases).replace(">", "?").encode())
