"""`metashard extract`: a sample's reads of one taxon, of none, or of all but some, as they were sequenced."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xopen import xopen

from metashard.entries import Lane, Sample
from metashard.errors import MetashardError
from metashard.files import atomic, file_digest, key_of, stem_and_suffix, write_text
from metashard.paths import WORK
from metashard.reads.originals import Record, original_reads
from metashard.reads.split import sample_files
from metashard.results import layout, manifest
from metashard.taxonomy.sources import load_taxonomy

_FASTA_SUFFIXES = (".fa", ".fas", ".fasta", ".fna", ".fsa")
_PACKINGS: dict[str, Any] = {".gz": "gz", ".bz2": "bz2", ".xz": "xz", ".zst": "zst"}
_OTHER_FORMATS = {".bam", ".bgz", ".cram", ".sam", ".zip"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results", type=Path, default=Path("results"), metavar="FOLDER")
    parser.add_argument("--sample", required=True, metavar="NAME")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--taxon", "--taxid", metavar="TAXON", help="a taxid or a name; taxa below it count too")
    which.add_argument("--unassigned", action="store_true")
    which.add_argument("--without", action="append", metavar="TAXON", help="all other reads; may be repeated")
    parser.add_argument("--nearest", action="store_true", help="by best fit: the reads of a rejected or relative row")
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="FASTQ or FASTA, and compressed, by its suffix (default: FASTQ on standard output)",
    )
    parser.add_argument("--output2", type=Path, metavar="FILE", help="for second mates (default: interleaved)")
    parser.add_argument("--force", action="store_true", help="replace an output file that `extract` did not write")


def run(arguments: argparse.Namespace) -> None:
    record = manifest.read(arguments.results)
    samples = {sample.name: sample for sample in manifest.samples_of(record) if sample.name not in record["failed"]}
    if arguments.sample not in samples:
        raise MetashardError(
            f"{arguments.results}: no results for {arguments.sample!r}; it has {', '.join(list(samples)[:20])}"
        )
    sample = _with_present_files(arguments.results, record, samples[arguments.sample])
    stored = [path for other in manifest.samples_of(record) for path in sample_files(other)]
    moved = [manifest.moved_with(arguments.results, record, str(path)) for path in stored]
    taken = {path.resolve() for path in (*stored, *moved)}
    outputs = list(filter(None, (arguments.output, arguments.output2)))
    for path in outputs:
        if path.resolve() in taken:
            raise MetashardError(f"{path}: would overwrite a sample's reads or the other output; choose another name")
        taken.add(path.resolve())
        if (
            path.is_file()
            and path.stat().st_size
            and not (arguments.force or _receipt(arguments.results, path).exists())
        ):
            raise MetashardError(f"{path}: would overwrite a file of yours; choose another name, or give --force")
    table = layout.sample_folder(arguments.results, sample.name) / layout.READS
    column = "nearest" if arguments.nearest else "taxid"
    typed = arguments.without or [arguments.taxon]
    taxids = [0] if arguments.unassigned else _clades(arguments.results, typed, table, column)
    count = 0
    with ExitStack() as stack:
        first = _writer(arguments.output, stack)
        second = _writer(arguments.output2, stack) if arguments.output2 else first
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        reads = stack.enter_context(closing(original_reads(sample, scratch)))
        for mates in compress(reads, _chosen(table, column, taxids, invert=bool(arguments.without))):
            if len(mates) == 1 and second is not first:
                raise MetashardError(f"{sample.name} has single reads; leave out --output2")
            for write, mate in zip((first, second), mates):
                write(mate)
            count += 1
    with suppress(OSError):  # the results may be read-only
        for path in filter(Path.is_file, outputs):
            write_text(_receipt(arguments.results, path), "")
    print(f"{count:,} reads or pairs", file=sys.stderr)


def _with_present_files(results: Path, record: dict[str, Any], sample: Sample) -> Sample:
    def found(lane: Lane) -> Lane:
        return Lane(**{kind: path and manifest.find_input(results, record, path) for kind, path in vars(lane).items()})

    return replace(sample, lanes=tuple(map(found, sample.lanes)))


def _receipt(results: Path, output: Path) -> Path:
    """It exists if this command wrote these very bytes to this path, which may have moved with the results."""
    place = os.path.relpath(output.resolve(), results.resolve())
    return results / WORK / "extracted" / key_of(place, file_digest(output))


def _writer(path: Path | None, stack: ExitStack) -> Callable[[Record], object]:
    if not path:
        return lambda record: sys.stdout.buffer.write(record.fastq())
    suffix, last = stem_and_suffix(path)[1], path.suffix.lower()
    if {suffix, last} & _OTHER_FORMATS:
        raise MetashardError(f"{path}: extract writes FASTQ or FASTA; end the name in .fastq, .fasta or .fastq.gz")
    text_of = Record.fasta if suffix in _FASTA_SUFFIXES else Record.fastq
    if path.exists() and not path.is_file():  # a pipe, which a rename would replace
        target: Any = stack.enter_context(path.open("wb"))
    else:
        target = stack.enter_context(atomic(path.resolve()))
    file = stack.enter_context(xopen(target, "wb", format=_PACKINGS.get(last), threads=0))
    return lambda record: file.write(text_of(record))


def _taxids(table: Path, column: str) -> Iterator[pa.Array]:
    with pq.ParquetFile(table) as reads:
        yield from (batch[column].fill_null(0) for batch in reads.iter_batches(columns=[column]))


def _chosen(table: Path, column: str, taxids: list[int], invert: bool) -> Iterator[bool]:
    for batch in _taxids(table, column):
        is_listed = pc.is_in(batch, pa.array(taxids, batch.type))
        yield from (pc.invert(is_listed) if invert else is_listed).to_pylist()


def _clades(results: Path, typed: list[str], table: Path, column: str) -> list[int]:
    """The taxids in the column that belong to any of the typed taxa."""
    occurring = {taxid for batch in _taxids(table, column) for taxid in batch.unique().to_pylist() if taxid}
    members = []
    for text in typed:
        try:
            taxonomy, taxids = load_taxonomy(results / "taxonomy", [text, *map(str, occurring)])
        except MetashardError:
            raise MetashardError(
                f"{results}: its database has no taxon {text!r}; take one from abundance.tsv"
            ) from None
        members += [taxid for taxid in occurring if taxonomy.species_of(taxids[text]) in taxonomy.lineage(taxid)]
    return members
