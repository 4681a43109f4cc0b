"""The taxon of a FASTA record, from a taxid, an accession or a name in its header."""

import re
from pathlib import Path

from metashard.drafts.header_names import lineage_in, names_in, spellings
from metashard.errors import MetashardError
from metashard.taxonomy.accessions import read_accession2taxid, sequence_accession
from metashard.taxonomy.lineage_table import LineageTable, is_lineage_table, read_lineages
from metashard.taxonomy.sources import Source, open_source
from metashard.taxonomy.tree import Taxonomy

_TAXID = re.compile(r"(?<![a-z_])(?:taxid|tax_id|taxon)\s?[=|:]\s?(\d{1,10})\b", re.IGNORECASE | re.ASCII)
_MIDORI_TAXID = re.compile(r"_\d+[;,].*_\d+[;,].*_(\d{1,10});?\s*$", re.ASCII)  # the end of Genus_8048;Species_8049


def stated_taxid(header: str) -> int | None:
    match = _TAXID.search(header) or _MIDORI_TAXID.search(header)
    return int(match[1]) or None if match else None


def taxids_of(headers: list[str], tables: list[Path], dump: Path | None) -> tuple[list[int], Taxonomy | None]:
    """A taxid for each header, or 0; and those taxa, if there is a taxonomy to check them against.

    `tables` give taxids by accession, or lineages by a header's first word.
    """
    lineage_tables = list(filter(is_lineage_table, tables))
    if lineage_tables and not dump:
        raise MetashardError(f"{lineage_tables[0]}: holds names, not taxids; add NCBI's dump with --taxonomy")
    lineages = {name: lineage for table in lineage_tables for _, name, lineage in read_lineages(table)}
    headers = [f"{word}|{lineages[word]}" if (word := _first_word(text)) in lineages else text for text in headers]
    stated = [stated_taxid(header) or 0 for header in headers]
    listed = _by_accession(headers, stated, [table for table in tables if table not in lineage_tables])
    return taxids_in(open_source(dump), headers, listed) if dump else (listed, None)


def taxids_in(tree: Source, headers: list[str], listed: list[int]) -> tuple[list[int], Taxonomy]:
    """`listed` are the taxids that are known already, or 0."""
    current = tree.current(set(listed) - {0})
    taxids = [current.get(taxid, 0) for taxid in listed]
    is_table = isinstance(tree, LineageTable)
    if isinstance(tree, LineageTable):
        taxids = [taxid or tree.taxid_of(_first_word(header)) for taxid, header in zip(taxids, headers)]
    names = {at: names_in(header, is_table) for at, header in enumerate(headers) if not taxids[at]}
    species = _species_named(tree, {form for own in names.values() for name in own for form in spellings(name)})
    for at, own in names.items():
        taxids[at] = next((species[form] for name in own for form in spellings(name) if form in species), 0)
    inferred = {at: taxid for at, taxid in enumerate(taxids) if taxid and not stated_taxid(headers[at])}
    for at in _against_lineage(tree, inferred, headers):
        taxids[at] = 0
    return taxids, Taxonomy(tree.with_ancestors(set(taxids) - {0}))


def _first_word(header: str) -> str:
    return (header.split(maxsplit=1) or [""])[0]


def _by_accession(headers: list[str], stated: list[int], tables: list[Path]) -> list[int]:
    if not tables:
        return stated
    words = {at: _first_word(header) for at, header in enumerate(headers) if not stated[at]}
    accessions = {at: sequence_accession(w) or sequence_accession(re.sub(r"[.;#]", "|", w)) for at, w in words.items()}
    listed: dict[str, str] = {}
    for table in tables:
        listed |= read_accession2taxid(table, set(accessions.values()) - listed.keys() - {""})
    return [taxid or int(listed.get(accessions[at], 0)) for at, taxid in enumerate(stated)]


def _species_named(tree: Source, names: set[str]) -> dict[str, int]:
    """The names that mean one taxon, which is a species or part of one."""
    named = {name: min(taxids) for name, taxids in tree.named(names).items() if len(taxids) == 1}
    taxonomy = Taxonomy(tree.with_ancestors(set(named.values())))
    return {name: taxid for name, taxid in named.items() if taxonomy.at_rank(taxid, "species")}


def _against_lineage(tree: Source, taxids: dict[int, int], headers: list[str]) -> list[int]:
    """The records whose taxon is not in the order that their own lineage names.

    SILVA finds a lineage from the sequence, but ends it with the name as submitted, which is often the host's.
    """
    lineages = {at: lineage for at in taxids if (lineage := lineage_in(headers[at]))}
    named = tree.named({name for lineage in lineages.values() for name in lineage})
    taxonomy = Taxonomy(tree.with_ancestors({taxids[at] for at in lineages}.union(*named.values())))

    def agrees(taxid: int, lineage: list[str]) -> bool:
        ancestors = taxonomy.lineage(taxid)
        clades = {taxonomy[above].name for above in ancestors}
        if "Eukaryota" in clades and ("mitochondria" in lineage or "chloroplast" in lineage):  # filed among bacteria
            return "chloroplast" not in lineage or clades.isdisjoint(("Metazoa", "Fungi"))
        lowest = next((named[name] for name in lineage if name in named), None)
        return not lowest or any((taxonomy.at_rank(one, "order") or one) in ancestors for one in lowest)

    return [at for at, lineage in lineages.items() if not agrees(taxids[at], lineage)]
