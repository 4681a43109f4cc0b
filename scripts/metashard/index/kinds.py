"""Whether a reference is a genome, an organelle, a plasmid or a marker, where its table does not say."""

import re
from collections import defaultdict

import numpy as np

from metashard.bits.layout import I64
from metashard.index.manifest import Genome
from metashard.taxonomy.tree import Taxonomy

KINDS = ("genome", "organelle", "marker", "plasmid")  # those that tell most of a species first
MAX_MARKER_BASES = 5_000  # a ribosomal operon
ANIMAL_MITOCHONDRION = range(11_000, 26_000)  # bases
PLASTID = range(105_000, 220_000)
MAX_ORGANELLE_CONTIGS = 20
MAX_ORGANELLES = 4  # in one file; more contigs of that size are a draft of a nuclear genome
MAX_MARKER_FILE_BASES = 2_000_000
SMALLEST_PROKARYOTE = 110_000  # Nasuia deltocephalinicola has 112 kbp
MAX_PLASMID_SHARE = 0.25  # of the species' largest reference
_WORDS = {
    "organelle": re.compile(r"mitochondri(on|al dna|al genome)|chloroplast\b|plastid\b|apicoplast|^chrm(t)?\b|^mt\b"),
    "plasmid": re.compile(r"plasmid(?!-)"),
}


def kind_in_header(header: str) -> str | None:
    return next((kind for kind, words in _WORDS.items() if words.search(header.lower())), None)


def named_kind(headers: list[str]) -> str | None:
    """The kind that every header names."""
    kind = kind_in_header(headers[0])
    return kind if kind and all(kind_in_header(header) == kind for header in headers) else None


def are_markers(lengths: I64, marks: I64) -> bool:
    """Whether a file's sequences are records of a marker: short, and mostly alike. `marks` are its features'."""
    if lengths.max() > MAX_MARKER_BASES or not MAX_MARKER_BASES < lengths.sum() <= MAX_MARKER_FILE_BASES:
        return False
    features, repeated = np.bitwise_count(marks.view(np.uint64)).sum(axis=0).tolist()
    return repeated > 0.7 * features


def kinds_of(genomes: list[Genome], taxonomy: Taxonomy) -> list[str]:
    clades = {
        taxid: {taxonomy[above].name for above in taxonomy.lineage(taxid)}  # by name, as GTDB has no taxids
        for taxid in {genome.taxid for genome in genomes if not genome.kind}
    }
    largest: dict[int, int] = defaultdict(int)
    species = {taxid: taxonomy.species_of(taxid) for taxid in {genome.taxid for genome in genomes}}
    for genome in genomes:
        largest[species[genome.taxid]] = max(largest[species[genome.taxid]], genome.bases)
    return [
        genome.kind or _inferred(genome, clades[genome.taxid], largest[species[genome.taxid]]) for genome in genomes
    ]


def _inferred(genome: Genome, clades: set[str], largest: int) -> str:
    """A small eukaryotic reference is part of a nuclear genome, unless it has an organelle's size."""
    is_cellular = clades & {"Bacteria", "Archaea", "Eukaryota"}
    if is_cellular and genome.bases <= MAX_MARKER_BASES and genome.named_kind != "plasmid":
        return "marker"
    if genome.named_kind:
        return genome.named_kind
    if clades & {"Bacteria", "Archaea"}:
        return "plasmid" if genome.bases < max(SMALLEST_PROKARYOTE, MAX_PLASMID_SHARE * largest) else "genome"
    sizes = PLASTID if "Viridiplantae" in clades else ANIMAL_MITOCHONDRION
    is_in_pieces = genome.contigs <= MAX_ORGANELLE_CONTIGS and (
        genome.bases in sizes or genome.bases < ANIMAL_MITOCHONDRION.stop
    )
    are_several = genome.contigs <= MAX_ORGANELLES and genome.bases // genome.contigs in sizes
    return "organelle" if "Eukaryota" in clades and (is_in_pieces or are_several) else "genome"
