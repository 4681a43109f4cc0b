"""A reference table from a folder of downloaded genomes, or from a FASTA file of many taxa."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from metashard.drafts.folders import path_cell, refuse_to_replace
from metashard.drafts.header_names import names_in
from metashard.drafts.header_taxa import stated_taxid, taxids_of
from metashard.drafts.sorted_fasta import group_records, list_records, write_sorted
from metashard.errors import MetashardError, warn
from metashard.files import stem_and_suffix
from metashard.genomes.flatfiles import record_taxids
from metashard.genomes.reading import genome_format
from metashard.sheets.read_folders import files_under
from metashard.tables.text import write_table
from metashard.taxonomy.accessions import (
    Assembly,
    is_accession2taxid,
    read_assembly_summary,
    read_data_report,
)
from metashard.taxonomy.lineage_table import ASSEMBLY_ACCESSION, is_lineage_table
from metashard.unpacking import first_bytes

_FASTA_SUFFIXES = (".fa", ".fna", ".fas", ".fasta", ".fsa")
_FLAT_SUFFIXES = (".gb", ".gbk", ".gbff", ".genbank", ".embl")
_GENES = re.compile(r"(^|_)(cds|rna)(_from_genomic)?$")  # NCBI puts these beside a genome
_NAMES_SHOWN = 10
_TAXIDS_HINT = (
    "--taxids assembly_summary.txt, nucl_gb.accession2taxid.gz or, for draft assemblies, nucl_wgs.accession2taxid.gz"
)


class _Row(NamedTuple):
    path: Path
    taxid: str = ""
    name: str = ""
    assembly: str = ""
    kind: str = ""
    bytes: str = ""


def draft_references(source: Path, taxid_tables: list[Path], table: Path, dump: Path | None = None) -> int:
    refuse_to_replace(table)
    parts_folder = table.parent.resolve() / f"{table.stem}.parts"
    if not source.exists():
        raise MetashardError(f"{source}: no such file or folder; give a FASTA file, or a folder of genomes")
    if source.is_file():
        files = [source.parent.resolve() / source.name]
        assemblies, loose = _find_genomes(files)
        loose = [] if assemblies else files  # whatever its suffix
    else:
        files = [file for file in files_under(source) if not file.is_relative_to(parts_folder)]
        assemblies, loose = _find_genomes(files)
    sequence_tables = [path for path in taxid_tables if is_accession2taxid(path)]
    summaries = [read_assembly_summary(path) for path in taxid_tables if path not in sequence_tables]
    sequence_tables += [path for path in taxid_tables if dump and is_lineage_table(path)]
    packaged = _packaged_assemblies(files, assemblies)
    if not assemblies and not loose:
        raise MetashardError(
            f"{source}: no files ending in {', '.join(_FASTA_SUFFIXES + _FLAT_SUFFIXES)} in or below it"
        )

    stems = {file: stem_and_suffix(file)[0] for file in loose}
    known = _look_up([*assemblies, *stems.values()], itertools.chain(packaged, *summaries))
    rows = [_Row(file, known[stem].taxid if stem in known else "") for file, stem in stems.items()]
    for accession, members in assemblies.items():
        _, taxid, organism = known.get(accession, ("", "", ""))
        rows += [_Row(file, taxid, organism, accession) for file in members]
    rows = list(map(_with_own_taxid, rows))
    unread = {row for row in rows if not row.taxid and (sequence_tables or dump or _states_taxid(row.path))}
    rows = [row for row in rows if row not in unread]
    rows = sorted([*rows, *(_by_headers(sorted(unread), sequence_tables, dump, parts_folder) if unread else [])])

    unknown = [row.path for row in rows if not row.taxid]
    if unknown:
        remedy = f"give --taxonomy for names in the headers, or {_TAXIDS_HINT}"
        if source.is_file():
            raise MetashardError(f"{source}: no taxon found for any of its sequences; {remedy}")
        warn(f"no taxid for {len(unknown)} of {len(rows)} files, such as {unknown[0]}; fill them in, {remedy}")
    cells = {path: path_cell(path, table) for path in {row.path for row in rows}}
    columns = _Row._fields if any(row.bytes for row in rows) else _Row._fields[:4]
    write_table(table, columns, [(cells[row.path], *row[1 : len(columns)]) for row in rows])
    return len({row.assembly or (row.path, row.bytes) for row in rows})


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
        match = ASSEMBLY_ACCESSION.search(stem) or ASSEMBLY_ACCESSION.search(parent.name)
        if match:
            is_fasta = stem_and_suffix(file)[1] in _FASTA_SUFFIXES
            # GenBank's and RefSeq's copies share their digits. Prefer RefSeq, a late version, FASTA, a single file.
            merit = match[0][:3], int(match[2]), is_fasta, stem.endswith("genomic"), parent, match[0]
            copies[match[1]][merit].append(file)
        else:
            loose.append(file)
    doubled = sum(len({merit[-1] for merit in merits}) > 1 for merits in copies.values())
    if doubled:
        warn(f"{doubled} of the assemblies came under several accessions; only the latest is listed, RefSeq's if any")
    return {max(merits)[-1]: merits[max(merits)] for merits in copies.values()}, loose


def _packaged_assemblies(files: list[Path], downloaded: Iterable[str]) -> list[Assembly]:
    present = set(map(_digits, downloaded))
    packaged = []
    for report in (file for file in files if file.name == "assembly_data_report.jsonl"):
        listed = list(read_data_report(report))
        absent = [assembly.accession for assembly in listed if _digits(assembly.accession) not in present]
        if absent:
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
    return match[1] if (match := ASSEMBLY_ACCESSION.fullmatch(accession)) else accession


def _with_own_taxid(row: _Row) -> _Row:
    own = set() if row.taxid or genome_format(row.path) == "FASTA" else set(record_taxids(row.path)) - {""}
    return row._replace(taxid=own.pop()) if len(own) == 1 else row


def _states_taxid(path: Path) -> bool:
    if genome_format(path) != "FASTA":
        return True
    return bool(stated_taxid(first_bytes(path, 4096).lstrip().partition(b"\n")[0].decode(errors="replace")))


def _by_headers(rows: list[_Row], tables: list[Path], dump: Path | None, parts_folder: Path) -> Iterator[_Row]:
    """A file of one taxon keeps its row. Any other is sorted by taxon, and gets rows for ranges of that copy."""
    records_of = [list_records(row.path) for row in rows]
    all_taxids, taxonomy = taxids_of([record.header for records in records_of for record in records], tables, dump)
    remaining = iter(all_taxids)
    for row, records in zip(rows, records_of):
        taxids = list(itertools.islice(remaining, len(records)))
        groups = group_records(records, taxids)
        if not groups:
            yield row
        elif len(groups) == 1 and len(groups[0].records) == len(records) and not groups[0].kind:
            yield row._replace(taxid=str(groups[0].taxid))
        elif len(set(taxids)) == 1 and (row.assembly or len(records) == 1):
            yield row._replace(taxid=str(taxids[0]))
        else:
            copy, ranges = write_sorted(row.path, records, groups, parts_folder)
            _list_unresolved(row.path, [record.header for record, taxid in zip(records, taxids) if not taxid], copy)
            stem = stem_and_suffix(row.path)[0]
            for (taxid, kind, members), (start, end) in zip(groups, ranges):
                name = taxonomy[taxid].name if taxonomy else taxid
                source = stem if kind or len(members) > 1 else records[members[0]].header.partition(" ")[0][:80]
                yield _Row(copy, str(taxid), f"{name} ({source})", "", kind, f"{start}-{end}")


def _list_unresolved(file: Path, headers: list[str], copy: Path) -> None:
    if not headers:
        return
    names = [next(iter(names_in(header)), header.partition(" ")[0]) for header in headers]
    write_table(listing := copy.with_suffix(".unresolved.tsv"), ("name", "header"), sorted(zip(names, headers)))
    examples = ", ".join(repr(name[:80]) for name in list(dict.fromkeys(names))[:_NAMES_SHOWN])
    warn(
        f"{file}: no taxid for {len(headers):,} of its sequences, such as {examples}; they are left out, and "
        f"listed in {listing}. A name that does not fit its lineage, such as a host's, is not used. "
        f"To resolve more, give a newer --taxonomy, or {_TAXIDS_HINT}"
    )
