"""`metashard extract`: the reads of one taxon in one sample, or the unassigned ones, as they were sequenced."""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from itertools import compress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xopen import xopen

from metashard.errors import MetashardError
from metashard.files import atomic
from metashard.io.taxonomy_sources import load_taxonomy
from metashard.reads.originals import original_reads
from metashard.reads.split import sample_files
from metashard.results import layout, manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--results", type=Path, default=Path("results"), metavar="FOLDER")
    parser.add_argument("--sample", required=True, metavar="NAME")
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--taxon", "--taxid", metavar="TAXON", help="a taxid or a name; taxa below it count too")
    which.add_argument("--unassigned", action="store_true")
    parser.add_argument("--nearest", action="store_true", help="by best fit: the reads of a rejected or relative row")
    parser.add_argument("--output", type=Path, metavar="FASTQ", help="may end in .gz (default: standard output)")
    parser.add_argument("--output2", type=Path, metavar="FASTQ", help="for second mates (default: interleaved)")


def run(arguments: argparse.Namespace) -> None:
    record = manifest.read(arguments.results)
    samples = {sample.name: sample for sample in manifest.samples_of(record) if sample.name not in record["failed"]}
    if not (sample := samples.get(arguments.sample)):
        raise MetashardError(
            f"{arguments.results}: no results for {arguments.sample!r}; it has {', '.join(list(samples)[:20])}"
        )
    for path in sample_files(sample):
        manifest.check_input(path, record["inputs"][str(path)])
    taken = {path.resolve() for other in manifest.samples_of(record) for path in sample_files(other)}
    for path in filter(None, (arguments.output, arguments.output2)):
        if path.resolve() in taken:
            raise MetashardError(f"{path}: would overwrite a sample's reads or the other output; choose another name")
        taken.add(path.resolve())
    table = layout.sample_folder(arguments.results, sample.name) / layout.READS
    column = "nearest" if arguments.nearest else "taxid"
    wanted = [0] if arguments.unassigned else _clade(arguments.results, arguments.taxon, table, column)
    count = 0
    with ExitStack() as stack:
        first = _open(arguments.output, stack) if arguments.output else sys.stdout.buffer
        second = _open(arguments.output2, stack) if arguments.output2 else first
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        reads = stack.enter_context(closing(original_reads(sample, scratch)))
        for mates in compress(reads, _chosen(table, column, wanted)):
            if len(mates) == 1 and second is not first:
                raise MetashardError(f"{sample.name} has single reads; leave out --output2")
            for file, mate in zip((first, second), mates):
                file.write(mate.fastq())
            count += 1
    print(f"{count:,} reads or pairs", file=sys.stderr)


def _open(path: Path, stack: ExitStack) -> BinaryIO:
    packing = path.suffix[1:] if path.suffix in (".gz", ".bz2", ".xz", ".zst") else None
    return stack.enter_context(xopen(stack.enter_context(atomic(path)), "wb", format=packing, threads=0))


def _taxids(table: Path, column: str) -> Iterator[pa.Array]:
    with pq.ParquetFile(table) as reads:
        yield from (batch[column].fill_null(0) for batch in reads.iter_batches(columns=[column]))


def _chosen(table: Path, column: str, wanted: list[int]) -> Iterator[bool]:
    for taxids in _taxids(table, column):
        yield from pc.is_in(taxids, pa.array(wanted, pa.int32())).to_pylist()


def _clade(results: Path, typed: str, table: Path, column: str) -> list[int]:
    seen = {taxid for taxids in _taxids(table, column) for taxid in taxids.unique().to_pylist() if taxid}
    try:
        taxonomy, taxids = load_taxonomy(results / "taxonomy", [typed, *map(str, seen)])
    except MetashardError:
        raise MetashardError(f"{results}: its database has no taxon {typed!r}; take one from abundance.tsv") from None
    return [taxid for taxid in seen if taxonomy.species_of(taxids[typed]) in taxonomy.lineage(taxid)]
