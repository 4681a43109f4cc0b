"""Whether a reference is a genome, an organelle, a plasmid or a marker, where its table does not say."""

import re
from collections import defaultdict
from collections.abc import Iterable

from metashard.index.manifest import Genome
from metashard.io.taxonomy import Taxonomy

MAX_PART_BASES = 3_000_000  # the largest plant mitochondria and megaplasmids
MAX_MARKER_BASES = 5_000  # a ribosomal operon
ANIMAL_MITOCHONDRION = range(11_000, 26_000)  # bases
PLASTID = range(105_000, 220_000)
SMALLEST_PROKARYOTE = 110_000  # Nasuia deltocephalinicola has 112 kbp
MAX_PLASMID_SHARE = 0.25  # of the species' largest reference
_WORDS = {
    "organelle": re.compile(r"mitochondri(on|al dna|al genome)|chloroplast\b|plastid\b|apicoplast|^chrm(t)?\b|^mt\b"),
    "plasmid": re.compile(r"plasmid"),
}


def named_kind(headers: Iterable[str]) -> str | None:
    """The kind that every header names."""
    named = {next((kind for kind, words in _WORDS.items() if words.search(text.lower())), None) for text in headers}
    return named.pop() if len(named) == 1 else None


def kinds_of(genomes: list[Genome], taxonomy: Taxonomy) -> list[str]:
    largest: dict[int, int] = defaultdict(int)
    species = {taxid: taxonomy.species_of(taxid) for taxid in {genome.taxid for genome in genomes}}
    for genome in genomes:
        largest[species[genome.taxid]] = max(largest[species[genome.taxid]], genome.bases)
    return [
        genome.kind or genome.named_kind or _by_size(genome, taxonomy, largest[species[genome.taxid]])
        for genome in genomes
    ]


def _by_size(genome: Genome, taxonomy: Taxonomy, largest: int) -> str:
    """A small eukaryotic reference is part of a nuclear genome, unless it is one molecule of an organelle's size."""
    if genome.bases > MAX_PART_BASES:
        return "genome"
    clades = {taxonomy[taxid].name for taxid in taxonomy.lineage(genome.taxid)}  # by name, as GTDB has no taxids
    if clades & {"Bacteria", "Archaea", "Eukaryota"} and genome.bases <= MAX_MARKER_BASES:
        return "marker"
    if clades & {"Bacteria", "Archaea"}:
        return "plasmid" if genome.bases < max(SMALLEST_PROKARYOTE, MAX_PLASMID_SHARE * largest) else "genome"
    sizes = PLASTID if "Viridiplantae" in clades else ANIMAL_MITOCHONDRION
    return "organelle" if "Eukaryota" in clades and genome.contigs == 1 and genome.bases in sizes else "genome"
