"""The taxonomy tables of GTDB and QIIME 2: a genome or a sequence and its lineage on each line, without taxids."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import xxhash

from metashard.errors import MetashardError, warn
from metashard.taxonomy.tree import ROOT, Taxon
from metashard.unpacking import refuse_oversized, text_lines

# Far above NCBI's taxids, so that one of those is never mistaken for a GTDB taxon.
FIRST_TAXID = 100_000_000
ASSEMBLY_ACCESSION = re.compile(r"GC[AF]_(\d{9})\.(\d{1,4})", re.ASCII)
MAX_FILE_BYTES = 4 << 30  # the metadata table has over a hundred columns
MAX_ROWS = 5_000_000

_RANKS = {"d": "domain", "p": "phylum", "c": "class", "o": "order", "f": "family", "g": "genus", "s": "species"}
_RANKS["k"] = "kingdom"
_GTDB_LINEAGE = re.compile(r"\t(" + "; ?".join(f"{letter}__[^;\t]*" for letter in "dpcofgs") + r")(?:\t|$)")
_SECOND_COLUMN = re.compile(r"[^\t]+\t([^\t;]+;[^\t]+|[dk]__[^\t]+)")
_HEADERS = ("accession\t", "user_genome\t", "feature id\t")  # GTDB's metadata, GTDB-Tk, QIIME 2
_UNNAMED = re.compile(r"uncultured|unidentified|metagenome|__(unclassified|unknown|incertae)|[ _]sp\.?$", re.IGNORECASE)


class LineageTable:
    """A label is a name with its rank's prefix, as in g__Escherichia; the root's is empty."""

    def __init__(self, paths: list[Path]) -> None:
        parents, self._genomes = _read(paths)
        self._taxids = _derive_taxids(parents) | {"": ROOT}
        self._taxa = {ROOT: Taxon(ROOT, "no rank", "root")}
        for label, parent in parents.items():
            self._taxa[self._taxids[label]] = Taxon(self._taxids[parent], _RANKS[label[0]], label[3:])

    def current(self, taxids: set[int]) -> dict[int, int]:
        return {taxid: taxid for taxid in taxids if taxid in self._taxa}

    def deleted(self, taxids: set[int]) -> set[int]:
        return set()

    def named(self, names: set[str]) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        for label, taxid in self._taxids.items():
            for name in names & {label.lower(), label[3:].lower(), label[3:].lower().replace("_", " ")} - {""}:
                found.setdefault(name, set()).add(taxid)
        for name in names:
            taxid = self.taxid_of(name)
            if taxid:
                found[name] = {taxid}
        return found

    def taxid_of(self, genome: str) -> int:
        """0 if the table gives it none."""
        return self._taxids[label] if (label := self._genomes.get(_genome_key(genome))) else 0

    def with_ancestors(self, taxids: set[int]) -> dict[int, Taxon]:
        kept = {ROOT: self._taxa[ROOT]}
        for taxid in taxids:
            while taxid not in kept:
                kept[taxid] = self._taxa[taxid]
                taxid = kept[taxid].parent
        return kept


def is_lineage_table(path: Path) -> bool:
    return any(line.lower().startswith(_HEADERS[1:]) or _lineage(line) for _, line in islice(text_lines(path), 2))


def read_lineages(path: Path) -> Iterator[tuple[int, str, str]]:
    """Line numbers, the names of genomes or sequences, and their lineages."""
    refuse_oversized(path, MAX_FILE_BYTES, MAX_ROWS)
    is_qiime, unclassified = False, []
    for number, line in text_lines(path):
        name, second, *_ = [*line.split("\t", 2), ""]
        is_qiime |= line.lower().startswith(_HEADERS[-1])
        if not line.strip() or line.lower().startswith((*_HEADERS, "#")):
            continue
        if second.startswith(("Unclassified", "Unassigned")):
            unclassified.append(name)
        elif lineage := second if is_qiime else _lineage(line):
            yield number, name, lineage
        else:
            raise MetashardError(
                f"{path}, line {number}: no lineage as GTDB or QIIME 2 write it (d__...;s__...); "
                "give such a table, NCBI's taxdump.tar.gz or the folder with nodes.dmp"
            )
    if unclassified:
        warn(
            f"{path}: {len(unclassified):,} of its rows are unclassified and give no taxon, such as {unclassified[0]!r}"
        )


def labels_of(lineage: str) -> list[str]:
    """Those that name a taxon, with the species as a binomial."""
    labels = [label for label in map(str.strip, lineage.split(";")) if label[3:] and not _UNNAMED.search(label)]
    if not labels or not labels[-1].startswith("s__"):
        return labels
    *above, species = labels
    genus, name = above[-1][3:] if above and above[-1].startswith("g__") else "", species[3:]
    if name[0].islower() and not name.startswith(genus or " "):  # Greengenes has the epithet alone
        name = f"{genus} {name}"
    elif " " not in name:
        name = f"{genus} {name[len(genus) + 1 :]}" if name.startswith(f"{genus}_") else name.replace("_", " ")
    # SILVA ends with the name as submitted, which may be the host's.
    is_of_genus = genus and name.removeprefix("Candidatus ").split()[0].strip("[]") in genus
    return [*above, f"s__{name}"] if is_of_genus else above


def _lineage(line: str) -> str | None:
    """GTDB's, in any column; or any in the second, as in QIIME 2's tables without a header."""
    match = _GTDB_LINEAGE.search(line) or _SECOND_COLUMN.match(line)
    return match and match[1]


def _read(paths: list[Path]) -> tuple[dict[str, str], dict[str, str]]:
    """Each label's parent, and each genome's lowest label."""
    parents: dict[str, str] = {}
    genomes = {}
    leaves: dict[str, str] = {}
    for path in paths:
        for number, accession, lineage in read_lineages(path):
            if lineage not in leaves:
                parent = ""
                for label in labels_of(lineage):
                    if label[0] not in _RANKS or label[1:3] != "__":
                        raise MetashardError(
                            f"{path}, line {number}: {label[:80]!r} has no rank such as g__; give this table to "
                            "`metashard references` as --taxids, and NCBI's dump as --taxonomy"
                        )
                    if parents.get(label, parent) != parent and ASSEMBLY_ACCESSION.search(accession):
                        raise MetashardError(
                            f"{path}, line {number}: {label} is in both {parents[label]} and {parent}; "
                            "use tables of one GTDB release"
                        )
                    if parents.get(label, parent) != parent:  # other collections use a name twice
                        label = f"{label} ({parent[3:]})"
                    parents[label], parent = parent, label
                leaves[lineage] = parent
            genomes[_genome_key(accession)] = leaves[lineage]
    if not parents:
        raise MetashardError(f"{paths[0]}: holds no taxa; download it again")
    return parents, genomes


def _genome_key(accession: str) -> str:
    """GenBank's and RefSeq's copies of an assembly share their nine digits, through all versions."""
    match = re.fullmatch(r"(?:rs_|gb_)?gc[af]_(\d{9})(?:\.\d+)?", accession.lower())
    return match[1] if match else accession.lower()


def _derive_taxids(labels: Iterable[str]) -> dict[str, int]:
    """Hash each label. A whole release has a few collisions, where the later label in the alphabet hashes again."""
    owners: dict[int, str] = {}
    for label in sorted(labels):
        seed = 0
        while (taxid := FIRST_TAXID + xxhash.xxh3_64_intdigest(label.encode(), seed) % (2**31 - FIRST_TAXID)) in owners:
            seed += 1
        owners[taxid] = label
    return {label: taxid for taxid, label in owners.items()}
