"""Single mitogenomes and plastids, out of the large files of RefSeq's current release."""

import gzip
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from metashard.drafts.header_taxa import taxids_in
from metashard.errors import MetashardError
from metashard.fetch.lock import Entry
from metashard.fetch.members import why_left_out
from metashard.fetch.server import Server
from metashard.genomes.fasta import fasta_records
from metashard.genomes.headers import read_headers
from metashard.taxonomy.sources import Source
from metashard.taxonomy.tree import Taxonomy
from metashard.unpacking import unpacked

RELEASE = "refseq/release"
MITOCHONDRIA, PLASTIDS = f"{RELEASE}/mitochondrion", f"{RELEASE}/plastid"
# A plant's mitogenome is large, changes slowly and holds pieces of its plastid.
_WITH_PLASTIDS = {"Viridiplantae", "Rhodophyta"}


class Release(NamedTuple):
    number: str
    files: dict[str, str]  # MD5s by path. How many there are changes from release to release


@dataclass
class Wanted:
    accessions: set[str] = field(default_factory=set)  # with or without a version
    taxa: dict[int, str] = field(default_factory=dict)  # each with MITOCHONDRIA or PLASTIDS
    locked: dict[str, Entry] = field(default_factory=dict)  # by accession

    @property
    def collections(self) -> set[str]:
        if self.accessions:
            return {MITOCHONDRIA, PLASTIDS}
        return {*self.taxa.values(), *(entry.path for entry in self.locked.values())}


def collection_of(taxonomy: Taxonomy, taxid: int) -> str:
    return PLASTIDS if _WITH_PLASTIDS & {taxonomy[above].name for above in taxonomy.lineage(taxid)} else MITOCHONDRIA


def release_number(server: Server) -> str:
    number = server.text(f"{RELEASE}/RELEASE_NUMBER").strip()
    if not re.fullmatch(r"[0-9]{1,6}", number):
        raise MetashardError(f"{server.address}/{RELEASE}/RELEASE_NUMBER: no number; check the mirror, and any proxy")
    return number


def current_release(server: Server, collections: set[str]) -> Release:
    if not collections:
        return Release("", {})
    number = release_number(server)
    path = f"{RELEASE}/release-catalog/release{number}.files.installed"
    catalog = server.text(path)
    listed = re.findall(r"^([0-9a-f]{32})\s+((\w+)[.\d]+genomic\.fna\.gz)\s*$", catalog, re.MULTILINE)
    files = {f"{RELEASE}/{group}/{name}": md5 for md5, name, group in listed if f"{RELEASE}/{group}" in collections}
    if not files:
        raise MetashardError(f"{server.address}/{path}: lists no organelles with an MD5; check the mirror")
    if not catalog.endswith("\n"):
        raise MetashardError(f"{server.address}/{path}: cut off, so files may be missing; mend the mirror")
    return Release(number, files)


def choose(
    file: Path, collection: str, tree: Source, wanted: Wanted, left_out: dict[str, str]
) -> Iterator[tuple[Entry, set[int | str]]]:
    """The wanted records whose header names a species, each with the accessions and taxa that ask for it.

    `left_out` gets the names of the members of those taxa that are not taken, and why.
    """
    headers = [one for one in read_headers(file) if re.match(r"[A-Z]{2}_[A-Z]*\d+\.\d+ ", one) and "plasmid" not in one]
    taxids, taxonomy = taxids_in(tree, headers, [0] * len(headers))
    for header, taxid in zip(headers, taxids):
        if not taxid:
            continue
        entry = Entry(header.split()[0], taxid, taxonomy[taxid].name, collection)
        askers: set[int | str] = {*wanted.accessions & {entry.accession, entry.accession.partition(".")[0]}}
        taxa = [above for above in taxonomy.lineage(taxid) if wanted.taxa.get(above) == collection]
        reason = why_left_out(taxonomy, taxid, taxa[-1]) if taxa else None
        if not reason:
            askers.update(taxa)
        if askers:
            yield entry, askers
        elif reason:
            left_out[entry.name] = reason


def bases_in(file: Path, accessions: set[str]) -> Iterator[tuple[str, bytes]]:
    with unpacked(file) as stream:
        for _, header, texts in fasta_records(stream, file):
            accession = header.partition(b" ")[0].decode(errors="replace")
            if accession in accessions:
                yield accession, b"".join(b"".join(texts).upper().split())


def md5_of_bases(bases: bytes) -> str:
    return hashlib.md5(bases, usedforsecurity=False).hexdigest()


def as_fasta(accession: str, bases: bytes) -> bytes:
    """Gzipped, and the same in every release. The highest level takes ten times as long on DNA."""
    return gzip.compress(b">%b\n%b\n" % (accession.encode(), bases), compresslevel=1, mtime=0)
