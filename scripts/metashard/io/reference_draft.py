"""A reference table from a folder of downloaded genomes."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from metashard.errors import MetashardError, warn
from metashard.files import key_of
from metashard.io.accessions import (
    ASSEMBLY_ACCESSION,
    Assembly,
    is_accession2taxid,
    read_accession2taxid,
    read_assembly_summary,
    read_data_report,
    sequence_accession,
)
from metashard.io.drafts import files_under, path_cell, refuse_to_replace, stem_and_suffix
from metashard.io.entries import ReferenceFile
from metashard.io.fasta import Block
from metashard.io.flatfiles import record_taxids
from metashard.io.genomes import genome_format, read_genome
from metashard.io.tables import write_table

_FASTA_SUFFIXES = (".fa", ".fna", ".fas", ".fasta", ".fsa")
_FLAT_SUFFIXES = (".gb", ".gbk", ".gbff", ".genbank", ".embl")
_GENES = re.compile(r"(^|_)(cds|rna)(_from_genomic)?$")  # NCBI puts these beside a genome


class _Row(NamedTuple):
    path: Path
    taxid: str = ""
    name: str = ""
    assembly: str = ""


def draft_references(folder: Path, taxid_tables: list[Path], table: Path) -> int:
    refuse_to_replace(table)
    parts_folder = table.parent.resolve() / f"{table.stem}.parts"
    files = [file for file in files_under(folder) if not file.is_relative_to(parts_folder)]
    assemblies, loose = _find_genomes(files)
    sequence_tables = [path for path in taxid_tables if is_accession2taxid(path)]
    summaries = [read_assembly_summary(path) for path in taxid_tables if path not in sequence_tables]
    packaged = _packaged_assemblies(files, assemblies)
    if not assemblies and not loose:
        raise MetashardError(
            f"{folder}: no files ending in {', '.join(_FASTA_SUFFIXES + _FLAT_SUFFIXES)} in or below it"
        )

    known = _look_up(assemblies, itertools.chain(packaged, *summaries))
    rows = [_Row(file) for file in loose]
    for accession, members in assemblies.items():
        _, taxid, organism = known.get(accession, ("", "", ""))
        rows += [_Row(file, taxid, organism, accession) for file in members]
    rows = sorted(_with_taxids_of_sequences(rows, sequence_tables, parts_folder))

    if unknown := [row.path for row in rows if not row.taxid]:
        warn(f"no taxid for {len(unknown)} of {len(rows)} files, such as {unknown[0]}; fill them in, or use --taxids")
    write_table(table, _Row._fields, [(path_cell(row.path, table), *row[1:]) for row in rows])
    return len({row.assembly or row.path for row in rows})


def _find_genomes(files: list[Path]) -> tuple[dict[str, list[Path]], list[Path]]:
    """The files of each NCBI assembly, and the others. A genome that is there in several forms counts once."""
    forms: dict[tuple[Path, str], Path] = {}
    for suffixes in (_FASTA_SUFFIXES, _FLAT_SUFFIXES):
        for file in files:
            stem, suffix = stem_and_suffix(file)
            if suffix in suffixes and not _GENES.search(stem):
                forms.setdefault((file.parent, stem), file)
    loose = []
    copies: dict[str, dict[tuple, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for (parent, stem), file in forms.items():
        if match := ASSEMBLY_ACCESSION.search(stem) or ASSEMBLY_ACCESSION.search(parent.name):
            is_fasta = stem_and_suffix(file)[1] in _FASTA_SUFFIXES
            # GenBank's and RefSeq's copies share their digits. Prefer RefSeq, a late version, FASTA, a single file.
            merit = match[0][:3], int(match[2]), is_fasta, stem.endswith("genomic"), parent, match[0]
            copies[match[1]][merit].append(file)
        else:
            loose.append(file)
    if doubled := sum(len({merit[-1] for merit in merits}) > 1 for merits in copies.values()):
        warn(f"{doubled} of the assemblies came under several accessions; only the latest is listed, RefSeq's if any")
    return {max(merits)[-1]: merits[max(merits)] for merits in copies.values()}, loose


def _packaged_assemblies(files: list[Path], downloaded: Iterable[str]) -> list[Assembly]:
    present = set(map(_digits, downloaded))
    packaged = []
    for report in (file for file in files if file.name == "assembly_data_report.jsonl"):
        listed = list(read_data_report(report))
        if absent := [assembly.accession for assembly in listed if _digits(assembly.accession) not in present]:
            raise MetashardError(
                f"{report}: no genome file for {len(absent)} of its assemblies, such as {absent[0]}; "
                "run `datasets rehydrate`, or download with `--include genome`"
            )
        packaged += listed
    return packaged


def _look_up(accessions: Iterable[str], listed: Iterable[Assembly]) -> dict[str, Assembly]:
    """Another version of an assembly stands in for one that is no longer listed."""
    by_digits = {_digits(accession): accession for accession in accessions}
    known: dict[str, Assembly] = {}
    for assembly in listed:
        accession = by_digits.get(_digits(assembly.accession))
        if accession and (accession not in known or accession == assembly.accession):
            known[accession] = assembly
    return known


def _digits(accession: str) -> str:
    return accession[4:13]


def _with_taxids_of_sequences(rows: list[_Row], tables: list[Path], parts_folder: Path) -> Iterator[_Row]:
    """Fill in missing taxids from the records themselves or their accessions."""
    accessions: dict[_Row, set[str]] = {}
    for row in rows:
        if row.taxid:
            yield row
        elif genome_format(row.path) != "FASTA" and len(own := record_taxids(row.path)) == 1:
            yield row._replace(taxid=own.pop())
        elif tables:
            contigs = (contig for contig, offset, _ in read_genome(ReferenceFile(row.path)) if offset == 0)
            accessions[row] = set(map(sequence_accession, contigs))
        else:
            yield row
    wanted = set().union(*accessions.values()) - {""}
    taxids: dict[str, str] = {}
    for table in tables:
        taxids |= read_accession2taxid(table, wanted - taxids.keys())
    for row, own_accessions in accessions.items():
        found = {taxids.get(accession, "") for accession in own_accessions}
        if len(found) == 1:
            yield row._replace(taxid=found.pop())
        else:
            yield from _split(row.path, taxids, parts_folder)


def _split(file: Path, taxids: dict[str, str], parts_folder: Path) -> Iterator[_Row]:
    """Copy each taxon's sequences to a file of its own. With BED files, each taxon would read the whole file again."""

    def taxid_of(block: Block) -> str:
        return taxids.get(sequence_accession(block[0]), "")

    stem = stem_and_suffix(file)[0]
    folder = parts_folder / f"{stem}.{key_of(file)[:6]}"
    folder.mkdir(parents=True, exist_ok=True)
    parts: dict[str, Path] = {}
    unknown = []
    for taxid, blocks in itertools.groupby(read_genome(ReferenceFile(file)), taxid_of):
        if not taxid:
            unknown += [contig for contig, offset, _ in blocks if offset == 0]
            continue
        mode = "ab" if taxid in parts else "wb"
        with parts.setdefault(taxid, folder / f"{taxid}.fa").open(mode) as part:
            for contig, offset, bases in blocks:
                part.write(b"%s%s\n" % (b"" if offset else f">{contig}\n".encode(), bases))
    if unknown:
        warn(f"{file}: no taxid for {len(unknown)} of its sequences, such as {unknown[0]!r}; they are left out")
    return (_Row(part, taxid, f"{stem} {taxid}") for taxid, part in parts.items())
