"""BAM and CRAM files as FASTQ streams."""

import gzip
import io
import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

from metashard.entries import Lane
from metashard.errors import MetashardError
from metashard.reads.cram_reference import stage_reference
from metashard.unpacking import ChunkStream

_CHUNK_BYTES = 1 << 20
# pysam's samtools writes to files only and takes over the process's own streams, so each command gets a process.
_SAMTOOLS = """
import sys, pysam
command = getattr(pysam, sys.argv[1])
try:
    command(*sys.argv[2:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2] or "samtools failed")
sys.stderr.write("".join(command.get_messages() or ""))
"""
_FASTQ = ("fastq", "-n", "-v", "40")  # names as they are; a missing quality is no poor one
_SINGLES = "!flag.secondary && !flag.supplementary && ((flag.read1 && flag.read2) || (!flag.read1 && !flag.read2))"
_SINGLES += " && (![dx] || [dx] != -1)"  # Dorado lists a duplex read's two parents too
_REVERSE = 16  # SAM's flag
_COMPLEMENT = bytes.maketrans(b"ACGTRYKMBVDH", b"TGCAYRMKVBHD")


def is_alignment_file(path: Path) -> bool:
    if _is_cram(path):
        return True
    try:
        with gzip.open(path) as file:
            return file.read(4) == b"BAM\1"
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return False


@contextmanager
def fastq_of(lane: Lane, scratch: Path) -> Iterator[list[BinaryIO]]:
    """Two streams, to be read in turn: the pairs, interleaved, then the single reads and those that lost their mate.

    Secondary and supplementary records are left out, and so are the parents of duplex reads.
    A stream raises MetashardError rather than end early.
    """
    if lane.second:
        raise MetashardError(f"{lane.first}: a BAM or CRAM file holds both mates; give {lane.second} a row of its own")
    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        conversion = _Conversion(lane, Path(folder).absolute())
        with closing(conversion.pairs()) as pairs, closing(conversion.singles()) as singles:
            yield [io.BufferedReader(ChunkStream(pairs)), io.BufferedReader(ChunkStream(singles))]


def _is_cram(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"CRAM"


class _Conversion:
    def __init__(self, lane: Lane, folder: Path) -> None:
        self._lane = lane
        self._folder = folder
        self._log = ""
        self._orphans = folder / "orphans.fastq"
        self._input = [str(lane.first.absolute())]
        sequences = _checked_header(lane.first)
        if sequences:
            self._input[:0] = ["--reference", str(stage_reference(lane, sequences, folder))]

    def pairs(self) -> Generator[bytes, None, None]:
        # Fast mode keeps neighbouring mates in their order and drops all but primary mates. The others are spilled
        # to files, each of which must later fit in memory.
        spill_files = min(max(self._lane.first.stat().st_size >> 25, 4), 512)
        spill = ["-n", str(spill_files), "-T", str(self._folder / "spill")]
        lines = 0
        for chunk in self._run(
            ["collate", "-f", "-u", "--no-PG", *spill, "-o", "/dev/stdout", *self._input],
            [*_FASTQ, "-o", "/dev/stdout", "-s", str(self._orphans), "-0", os.devnull, "-"],
        ):
            lines += chunk.count(b"\n")
            yield chunk
        with self._orphans.open("rb") as orphans:
            lines += sum(chunk.count(b"\n") for chunk in _chunks(orphans))
        # Of neighbouring records with one name, samtools fastq keeps a single pair.
        lost = int(re.findall(r"processed (\d+) reads", self._log)[-1]) - lines // 4
        if lost:
            raise MetashardError(
                f"{self._lane.first}: {lost:,} mates share their name with another pair's, so they cannot be paired; "
                "give each pair a name of its own, or give the reads as FASTQ"
            )

    def singles(self) -> Generator[bytes, None, None]:
        """Not by samtools fastq, as these need no names: archives may replace them all by *."""
        with closing(self._run(["view", "-e", _SINGLES, "-o", "/dev/stdout", *self._input])) as chunks:
            sam = io.BufferedReader(ChunkStream(chunks), _CHUNK_BYTES)
            for lines in iter(lambda: sam.readlines(_CHUNK_BYTES), []):
                yield b"".join(map(_fastq_record, lines))
        with self._orphans.open("rb") as orphans:
            yield from _chunks(orphans)

    def _run(self, *commands: list[str]) -> Generator[bytes, None, None]:
        """The output of a pipe of samtools commands."""
        nowhere = str(self._folder / "none")  # unset, older htslib would ask a server
        environment = os.environ | {"REF_PATH": nowhere, "REF_CACHE": nowhere}
        with ExitStack() as stack:
            log = stack.enter_context(tempfile.TemporaryFile(dir=self._folder))
            processes = []
            output: Any = None
            for command in commands:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _SAMTOOLS, *command],
                    stdin=output or subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    env=environment,
                )
                stack.enter_context(process)
                stack.callback(process.kill)
                if output:
                    output.close()  # or the writer would wait for ever on a reader that has failed
                output = process.stdout
                processes.append(process)
            yield from _chunks(output)
            statuses = [process.wait() for process in processes]
            log.seek(0)
            self._log = log.read().decode(errors="replace")
            if any(statuses):
                raise self._failure(self._log)

    def _failure(self, log: str) -> MetashardError:
        path, reference = self._lane.first, self._lane.cram_reference
        if "Unable to fetch reference" in log or "on reference file" in log:
            if reference:
                return MetashardError(
                    f"{path}: needs a sequence that {reference} lacks; give the genome it was made with"
                )
            return MetashardError(f"{path}: needs the genome it was made with; name that in a cram_reference column")
        cause = next(iter(log.strip().splitlines()), "samtools was killed")[:200]
        return MetashardError(f"{path}: could not be converted ({cause}); if it is damaged, copy it again")


def _fastq_record(sam_line: bytes) -> bytes:
    fields = sam_line.rstrip(b"\n").split(b"\t", 11)
    bases = fields[9].strip(b"*")
    qualities = b"I" * len(bases) if fields[10] == b"*" else fields[10]
    if int(fields[1]) & _REVERSE:
        bases, qualities = bases.translate(_COMPLEMENT)[::-1], qualities[::-1]
    return b"@%b\n%b\n+\n%b\n" % (fields[0], bases, qualities)


def _checked_header(path: Path) -> list[dict[str, Any]]:
    """Check that the file is whole, as reading misses a cut between two blocks, and give a CRAM's @SQ lines."""
    import pysam

    verbosity = pysam.set_verbosity(0)
    try:
        pysam.quickcheck("-u", str(path.absolute()))
        with pysam.AlignmentFile(str(path.absolute()), check_sq=False) as file:
            return file.header.to_dict().get("SQ", []) if file.is_cram else []
    except (pysam.SamtoolsError, OSError, ValueError):
        raise MetashardError(f"{path}: cut off or damaged; download or copy it again") from None
    finally:
        pysam.set_verbosity(verbosity)


def _chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(_CHUNK_BYTES), b"")
