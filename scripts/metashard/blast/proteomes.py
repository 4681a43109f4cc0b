"""Proteomes from protein FASTA or GenBank files, under ids that BLAST cannot alter."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from metashard.blast.fasta import Record, checked, open_text, read_fasta
from metashard.blast.splits import duplicate_id
from metashard.errors import MetashardError

_EXTENSIONS = re.compile(r"(\.(faa|fa|fas|fasta|pep|aa|gb|gbk|gbff|gbf|genbank|txt))?(\.(gz|bz2|xz|zst))?$", re.I)


def proteome_name(path: Path) -> str:
    return _EXTENSIONS.sub("", path.name) or path.name


def encode_id(identifier: str) -> str:
    """BLAST drops a subject's final comma or semicolon and garbles what is not ASCII. Hex also sorts alike."""
    return identifier.encode(errors="surrogateescape").hex()


def decode_id(code: str) -> str:
    return bytes.fromhex(code).decode(errors="backslashreplace")


def read_proteome(path: Path) -> Iterator[Record]:
    with open_text(path) as file:
        is_genbank = next((line for line in file if line.strip()), "").startswith("LOCUS")
    seen: dict[str, int] = {}
    for number, record in enumerate(checked(_read_genbank(path) if is_genbank else read_fasta(path), "prot", path), 1):
        if seen.setdefault(record.id, number) != number:
            raise duplicate_id(path, record.id, seen[record.id], number)
        # Gene callers differ in writing the stop codon, which would count against coverage.
        yield Record(encode_id(record.id), re.sub(r"[-.\d]", "", record.sequence).rstrip("*"))


def _read_genbank(path: Path) -> Iterator[Record]:
    """Each translated CDS, named by the first of its locus tag, protein id and position that no other shares."""
    proteins = [protein for entry in _genbank_entries(path) for protein in _translations(entry)]
    if not proteins:
        raise MetashardError(f"{path}: no CDS has a /translation; give an annotated GenBank file or protein FASTA")
    uses = Counter(name for names, _ in proteins for name in set(names))
    for number, (names, sequence) in enumerate(proteins, 1):
        yield Record(next((name for name in names if uses[name] == 1), f"CDS{number}"), sequence)


def _translations(entry: Any) -> Iterator[tuple[list[str], str]]:
    for feature in entry.features:
        tags = feature.qualifiers
        if feature.type == "CDS" and "translation" in tags:
            names = tags.get("locus_tag", [])[:1] + tags.get("protein_id", [])[:1]
            if feature.location is not None:
                names.append(f"{entry.id}:{int(feature.location.start) + 1}-{int(feature.location.end)}")
            yield ["_".join(name.split()) for name in names if name.strip()], tags["translation"][0]


def _genbank_entries(path: Path) -> Iterator[Any]:
    from Bio import SeqIO  # slow to import, and FASTA does not need it

    with open_text(path) as file:
        entries = SeqIO.parse(file, "genbank")
        for number in count(1):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of layout, which does not touch a translation
                warnings.filterwarnings("error", "Premature end")  # the records after it would be missing
                try:
                    entry = next(entries, None)
                except (Warning, ValueError, AssertionError, LookupError, AttributeError, TypeError) as error:
                    cause = " ".join(str(error)[:120].split())
                    raise MetashardError(
                        f"{path}, GenBank record {number}: cut off or damaged ({cause}); download or copy it again"
                    ) from None
            if entry is None:
                return
            yield entry
