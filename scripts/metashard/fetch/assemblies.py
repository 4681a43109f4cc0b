"""Chooses assemblies from NCBI's assembly summaries."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from metashard.errors import MetashardError, warn
from metashard.fetch.lock import Entry
from metashard.fetch.members import why_left_out
from metashard.fetch.server import NotOnServerError, Server
from metashard.fetch.summaries import Row, summary_rows
from metashard.taxonomy.lineage_table import ASSEMBLY_ACCESSION
from metashard.taxonomy.ncbi_dump import NcbiDump
from metashard.taxonomy.tree import Taxonomy

Key = TypeVar("Key")

BYTES_A_BASE = 0.3  # of gzipped FASTA
_LEVELS = {"Contig": 1, "Scaffold": 2, "Chromosome": 3, "Complete Genome": 4}
_UNTRUSTED = re.compile("contaminated|unverified source|mixed culture|chimeric|hybrid")  # in excluded_from_refseq
# Each group has a summary of its own. The whole of GenBank's has millions of rows, nearly all of bacteria.
_GROUPS = {
    "Mammalia": "vertebrate_mammalian",
    "Vertebrata": "vertebrate_other",
    "Metazoa": "invertebrate",
    "Viridiplantae": "plant",
    "Fungi": "fungi",
    "Bacteria": "bacteria",
    "Archaea": "archaea",
    "Viruses": "viral",
}
_SMALL_GROUPS = ("vertebrate_mammalian", "vertebrate_other", "invertebrate", "plant", "fungi")


def for_taxa(server: Server, tree: NcbiDump, taxids: set[int], left_out: dict[str, str]) -> dict[int, list[Row]]:
    """For each taxon, one assembly of each of its species: RefSeq's reference genome, or else the best of all.

    `left_out` gets the names of the members that are not taken, and why.
    """
    found: dict[int, dict[str, Row]] = {taxid: {} for taxid in taxids}  # and by species
    wanted = Taxonomy(tree.with_ancestors(taxids))

    def is_settled(taxid: int) -> bool:
        return bool(wanted.at_rank(taxid, "species")) and any(map(_is_reference, found[taxid].values()))

    for section in ("refseq", "genbank"):
        open_taxa = {taxid for taxid in taxids if not is_settled(taxid)}
        if not open_taxa:
            break
        members = tree.with_descendants(open_taxa)
        best: dict[tuple[int, int], Row] = {}
        for row in _rows_of_groups(server, section, {_group(wanted, taxid) for taxid in open_taxa}):
            if not members.isdisjoint(_taxids(row)) and _is_usable(row):
                _keep_better(best, _taxids(row), row)
        rows = _with_current_taxids(tree, best)
        taxonomy = Taxonomy(tree.with_ancestors({int(row["taxid"]) for row in rows.values()}))
        for row in rows.values():
            taxid = int(row["taxid"])
            for asked_for in open_taxa.intersection(taxonomy.lineage(taxid)):
                reason = why_left_out(taxonomy, taxid, asked_for)
                if reason:
                    left_out[taxonomy[taxid].name] = reason
                else:
                    _keep_better(found[asked_for], row["species_taxid"], row)
    return {taxid: list(rows.values()) for taxid, rows in found.items()}


def for_accessions(server: Server, tree: NcbiDump, accessions: set[str]) -> dict[str, list[Row]]:
    """An accession without a version means the latest."""
    found: dict[str, Row] = {}
    for prefix, section in (("GCF", "refseq"), ("GCA", "genbank")):
        whole = _whole_summary(section)
        small = [_group_summary(section, group) for group in _SMALL_GROUPS]
        for path in (*small, whole, whole.replace(".txt", "_historical.txt")):
            missing = {typed for typed in accessions - found.keys() if typed.startswith(prefix)}
            try:
                for row in summary_rows(server, path) if missing else ():
                    typed = missing & {row["assembly_accession"], row["assembly_accession"].partition(".")[0]}
                    if typed and _has_file(row):
                        found |= dict.fromkeys(typed, row)
            except NotOnServerError as error:
                if path == whole:
                    warn(str(error))
    known = _with_current_taxids(tree, found)
    return {typed: [known[typed]] if typed in known else [] for typed in sorted(accessions)}


def entry_of(row: Row) -> Entry:
    """Only the path of `ftp_path` is used, so that a mirror's rows never lead to another server."""
    folder = "genomes/" + row["ftp_path"].partition("/genomes/")[2].strip("/")
    path = f"{folder}/{folder.rpartition('/')[2]}_genomic.fna.gz"
    return Entry(row["assembly_accession"], int(row["taxid"]), row["organism_name"], path)


def estimated_bytes(row: Row) -> int:
    return round(_number(row, "genome_size") * BYTES_A_BASE)


def listed_md5(server: Server, path: str) -> str:
    folder, _, name = path.rpartition("/")
    listing = server.text(f"{folder}/md5checksums.txt")
    match = re.search(rf"^([0-9a-f]{{32}})\s+(\./)?{re.escape(name)}\s*$", listing, re.MULTILINE)
    if not match:
        raise MetashardError(f"{server.address}/{folder}/md5checksums.txt: does not list {name}; try again later")
    return match[1]


def _group(taxonomy: Taxonomy, taxid: int) -> str | None:
    """None for a taxon that may span several groups."""
    clades = [taxonomy[above].name for above in taxonomy.lineage(taxid)]
    return next(
        (group for clade, group in _GROUPS.items() if clade in clades and taxonomy.at_rank(taxid, "genus")), None
    )


def _whole_summary(section: str) -> str:
    return f"genomes/{section}/assembly_summary_{section}.txt"


def _group_summary(section: str, group: str) -> str:
    return f"genomes/{section}/{group}/assembly_summary.txt"


def _rows_of_groups(server: Server, section: str, groups: set[str | None]) -> Iterator[Row]:
    if None not in groups:
        with suppress(NotOnServerError):  # a mirror may have the whole summary only
            for group in sorted(filter(None, groups)):
                yield from summary_rows(server, _group_summary(section, group))
            return
    try:
        yield from summary_rows(server, _whole_summary(section))
    except NotOnServerError as error:
        warn(str(error))


def _taxids(row: Row) -> tuple[int, int]:
    return _number(row, "taxid"), _number(row, "species_taxid")


def _with_current_taxids(tree: NcbiDump, rows: dict[Key, Row]) -> dict[Key, Row]:
    """Those of known taxa. A strain that is newer than the taxonomy goes by its species."""
    current = tree.current({taxid for row in rows.values() for taxid in _taxids(row)})
    known = {}
    for key, row in rows.items():
        strain, species = _taxids(row)
        taxid = current.get(strain) or current.get(species)
        if taxid:
            known[key] = row | {"taxid": str(taxid)}
    return known


def _has_file(row: Row) -> bool:
    return "/genomes/" in row["ftp_path"] and bool(ASSEMBLY_ACCESSION.fullmatch(row["assembly_accession"]))


def _is_usable(row: Row) -> bool:
    is_latest = row.get("version_status", "latest") == "latest"
    return _has_file(row) and is_latest and not _UNTRUSTED.search(row.get("excluded_from_refseq", ""))


def _is_reference(row: Row) -> bool:
    return row["refseq_category"] in ("reference genome", "representative genome")


def _keep_better(best: dict[Key, Row], key: Key, row: Row) -> None:
    best[key] = max(best.get(key, row), row, key=_merit)


def _merit(row: Row) -> tuple:
    in_refseq = row["assembly_accession"].startswith("GCF")
    return (
        _is_reference(row) and in_refseq,
        _is_reference(row),
        row.get("genome_rep") == "Full",
        not row.get("assembly_type", "").startswith("alternate"),  # a second haplotype, often with gaps
        row.get("excluded_from_refseq", "") in ("", "na"),
        _LEVELS.get(row.get("assembly_level", ""), 0),
        in_refseq,
        -(_number(row, "contig_count") or 1 << 40),
        row["assembly_accession"],
    )


def _number(row: Row, column: str) -> int:
    cell = row.get(column, "")
    return int(cell) if cell.isdecimal() else 0
