"""The names of taxa in a FASTA header, as the collections write them.

MiFish      gb|LC021149|Ostorhinchus_angustatus
BOLD        GBMA123-09|Bos taurus|COI-5P, or with a lineage
SILVA       AB000001.1.1500 Bacteria;...;Staphylococcus;Staphylococcus aureus
SINTAX      AB000001;tax=...,s:Bos_taurus
QIIME 2     AB000001 ...;s__Bos_taurus
Greengenes  AB000001 ...; g__Bos; s__taurus
GenBank     NR_029164.1 [Clostridium] innocuum strain B-3 16S ribosomal RNA
"""

import re

_FIELD_BREAK = re.compile(r"[|;,\t]|###")
_OUTER_BRACKETS = re.compile(r"(\[[A-Z][a-z]+\](?=[ _][a-z]|;))|[\[\]]")  # keeps [Clostridium] innocuum
_RANK_LABEL = re.compile(r"^(?:[a-z]{1,2}__|D_\d+__|[a-z]:|\w+=)")  # s__, D_6__, s: and organism=
_GENUS = re.compile(r"\[?[A-Z][a-z]+\]?")
_GTDB_SUFFIX = re.compile(r"(?<=[a-z\d])_(?=[A-Z]{1,2}(?:[ _][a-z]|$|\())")  # Bacillus_A cereus, Escherichia coli_B
# Beside these words, a species' name is that of a host, or stands for a wider group.
_BEFORE_HOST = ("of", "from", "in", "on")
_AFTER_HOST = re.compile(r"virus|viroid|phage|symbiont|phytoplasma|metagenome|associated|^(group|complex|clade)$")
_MAX_WORDS_BEFORE = 3  # an accession, and perhaps UNVERIFIED: or the like
_MAX_NAME_WORDS = 8
_MIN_LINEAGE_FIELDS = 3


def names_in(header: str, is_gtdb: bool = False) -> list[str]:
    """What may be a species' name. A lineage ends with it, so later fields come first, and then longer names."""
    names = []
    fields = _fields(header)
    for before, field in reversed(list(zip(["", *fields], fields))):
        if field[:1].islower() and " " not in before and _GENUS.match(before):  # g__Sus; s__scrofa
            field = f"{before} {field}"
        if _GTDB_SUFFIX.search(field) and (is_gtdb or " " in field or "d__" in header):
            # Without its suffix it is another species.
            name = "_".join(part.replace("_", " ") for part in _GTDB_SUFFIX.split(field)).partition("(")[0]
            names += [name, name.partition(" ")[2]]  # an accession may come first
        else:
            names += _binomials(field.replace("_", " ").replace("(", " (").split()) + [field] * is_gtdb
    return names


def spellings(name: str) -> list[str]:
    """In lower case. NCBI puts a genus in brackets when the species does not belong there; others may not."""
    genus, _, rest = name.lower().partition(" ")
    return [name.lower(), f"{genus[1:-1] if genus.startswith('[') else f'[{genus}]'} {rest}"]


def lineage_in(header: str) -> list[str]:
    """The one-word names above the header's last field, lowest first and in lower case."""
    if header.count(";") < _MIN_LINEAGE_FIELDS - 1:
        return []
    first, *middle, _ = _fields(header.rstrip("; "))
    return [name.lower() for name in reversed([first.rpartition(" ")[2], *middle]) if _GENUS.fullmatch(name)]


def _fields(header: str) -> list[str]:
    text = _OUTER_BRACKETS.sub(lambda match: match[1] or "|", header) if "[" in header else header
    text = re.sub(r"(?<=\w) (?=[a-z]__)", "|", text)  # an accession before a lineage
    return [_RANK_LABEL.sub("", field.strip()) for field in _FIELD_BREAK.split(text)]


def _binomials(words: list[str]) -> list[str]:
    start = next((at for at, word in enumerate(words[: _MAX_WORDS_BEFORE + 1]) if _GENUS.fullmatch(word)), None)
    if start is None or (start and words[start - 1] in _BEFORE_HOST):
        return []
    words = words[start : start + _MAX_NAME_WORDS]
    shortest = words.index("x") + 2 if "x" in words[1:4] else 2  # a hybrid is not its first parent
    shortest = max([shortest, *(at + 1 for at, word in enumerate(words[:4]) if _AFTER_HOST.search(word))])
    return [" ".join(words[:length]) for length in range(len(words), shortest - 1, -1)]
