"""Taxids by accession, from the tables that NCBI and GTDB publish."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from metashard.errors import MetashardError
from metashard.taxonomy.lineage_table import ASSEMBLY_ACCESSION, is_lineage_table, labels_of, read_lineages
from metashard.unpacking import first_bytes, text_lines, unpacked

_SEQUENCE_ACCESSION = re.compile(r"([A-Z]{2}_[A-Z]{0,6}\d{5,}|[A-Z]{1,6}\d{5,})(?:\.\d+)?(?:$|:)", re.ASCII)
_BLOCK_BYTES = 32 << 20
MAX_ASSEMBLIES = 20_000_000


class Assembly(NamedTuple):
    accession: str  # or a genome's name in GTDB-Tk's summary
    taxid: str
    organism: str


def sequence_accession(contig: str) -> str:
    """Without its version; also out of gi|5835862|ref|NC_000845.1| and ENA|V00654|V00654.1."""
    return next((match[1] for part in contig.split("|") if (match := _SEQUENCE_ACCESSION.match(part))), "")


def is_accession2taxid(path: Path) -> bool:
    return first_bytes(path, 64).startswith(b"accession\taccession.version\ttaxid")


def read_assembly_summary(path: Path) -> Iterator[Assembly]:
    """NCBI's assembly_summary.txt or GTDB's taxonomy table, whose taxa go by their names."""
    return _gtdb_assemblies(path) if is_lineage_table(path) else _ncbi_assemblies(path)


def _gtdb_assemblies(path: Path) -> Iterator[Assembly]:
    for _, genome, lineage in read_lineages(path):
        labels = labels_of(lineage)
        if labels:
            accession = ASSEMBLY_ACCESSION.search(genome)
            yield Assembly(accession[0] if accession else genome, labels[-1], labels[-1][3:])


def _ncbi_assemblies(path: Path) -> Iterator[Assembly]:
    for number, line in text_lines(path, max_lines=MAX_ASSEMBLIES):
        if line.strip() and not line.startswith(("#", "assembly_accession")):
            fields = line.split("\t", 8)
            if len(fields) < 8 or not ASSEMBLY_ACCESSION.fullmatch(fields[0]) or not fields[5].isdigit():
                raise MetashardError(
                    f"{path}, line {number}: not a row of assembly_summary.txt; give that, or an accession2taxid file "
                    "with its header, as NCBI publishes them"
                )
            yield Assembly(fields[0], fields[5], fields[7])


def read_data_report(path: Path) -> Iterator[Assembly]:
    """The assembly_data_report.jsonl of an NCBI Datasets package."""
    for number, line in text_lines(path, max_length=64 << 20, max_lines=MAX_ASSEMBLIES):
        if line.strip():
            try:
                report = json.loads(line)
                organism = report["organism"]
                yield Assembly(str(report["accession"]), str(organism["taxId"]), organism.get("organismName", ""))
            except (ValueError, KeyError, TypeError, RecursionError):
                raise MetashardError(
                    f"{path}, line {number}: no accession and organism.taxId; download the package with a current "
                    "`datasets`"
                ) from None


def read_accession2taxid(path: Path, wanted: Collection[str]) -> dict[str, str]:
    """NCBI's files have hundreds of millions of rows, so Arrow sifts them block by block."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    accessions = pa.array(wanted, pa.string())
    types = {"accession": pa.string(), "taxid": pa.string()}  # text, as joined files repeat their header
    taxids: dict[str, str] = {}
    with unpacked(path) as stream:
        header = stream.readline(1 << 10)
        while len(taxids) < len(wanted) and (block := stream.read(_BLOCK_BYTES)):
            try:
                table = pyarrow.csv.read_csv(
                    pa.BufferReader(header + block + stream.readline(1 << 10)),
                    pyarrow.csv.ReadOptions(use_threads=False),
                    pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
                    pyarrow.csv.ConvertOptions(column_types=types, include_columns=list(types)),
                )
            except pa.ArrowException as error:
                raise MetashardError(f"{path}: cut off or damaged ({str(error)[:120]!a}); download it again") from None
            found = table.filter(pc.is_in(table["accession"], accessions)).to_pydict().values()
            taxids |= {accession: taxid for accession, taxid in zip(*found) if taxid.isdigit() and taxid != "0"}
    return taxids
