"""Decides which genomes a database uses and in what order: the draft of its manifest."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from metashard.bits.layout import I64
from metashard.index.manifest import Genome
from metashard.taxonomy.tree import Taxonomy


def in_taxonomic_order(genomes: list[Genome], taxonomy: Taxonomy) -> list[Genome]:
    return sorted(
        genomes, key=lambda genome: (taxonomy.lineage(genome.taxid), genome.content, genome.label, genome.key)
    )


def choose_genomes(
    genomes: list[Genome], taxonomy: Taxonomy, limit: int, signature_of: Callable[[Genome], I64]
) -> None:
    """Set `used`: once for each distinct sequence of a species, and for the `limit` most different ones."""
    by_species: dict[int, dict[str, Genome]] = defaultdict(dict)
    for genome in genomes:
        genome.used = False
        if not genome.is_set_aside:
            by_species[taxonomy.species_of(genome.taxid)].setdefault(genome.content, genome)
    for distinct in by_species.values():
        markers = [genome for genome in distinct.values() if genome.kind == "marker"]  # one base may decide: keep all
        members = [genome for genome in distinct.values() if genome.kind != "marker"]
        if len(members) > limit:
            members = _most_different(members, list(map(signature_of, members)), limit)
        for genome in members + markers:
            genome.used = True


def main_assembly(members: list[Genome]) -> Genome:
    """The one that a species' depth is measured on: nearly the largest, and of those the least broken."""
    largest = max(genome.haploid_bases - genome.gap_bases for genome in members)
    whole = [genome for genome in members if genome.haploid_bases - genome.gap_bases >= 0.75 * largest]
    return min(whole, key=lambda genome: (genome.contigs, -genome.bases, genome.content))


def _most_different(members: list[Genome], signatures: list[I64], limit: int) -> list[Genome]:
    """From the main assembly on, add the genome that shares the fewest keys with its nearest chosen one."""
    keys = np.concatenate(signatures)
    owners = np.repeat(np.arange(len(members)), list(map(len, signatures)))
    chosen = [members.index(main_assembly(members))]
    nearest = np.zeros(len(members))
    while len(chosen) < limit:
        shared = np.bincount(owners, np.isin(keys, signatures[chosen[-1]]), len(members))
        nearest = np.maximum(nearest, shared)
        nearest[chosen] = np.inf
        chosen.append(int(nearest.argmin()))
    return [members[at] for at in chosen]
