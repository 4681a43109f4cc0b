"""A finished database, opened for queries. Nothing here writes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from metashard.bits.layout import I32, I64, U8, Genomes, Index, Sketch
from metashard.index.catalog import main_assembly
from metashard.index.kinds import KINDS, kinds_of
from metashard.index.manifest import Manifest
from metashard.index.mask import read_mask
from metashard.index.shards import Shard, load_shard
from metashard.io.store import Store


@dataclass(frozen=True)
class Contigs:
    names: list[str]
    starts: I64  # in the genome's positions
    lengths: I64
    offsets: I64  # in the named sequence


class OpenDatabase:
    """Genomes are numbered in the manifest's order, counting only the used ones; species likewise."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = Manifest.of(folder)
        self.taxonomy = self.manifest.taxonomy
        self.genomes = [genome for genome in self.manifest.genomes if genome.used]
        self.sketch = Sketch(*(self.manifest.parameters[name] for name in Sketch._fields))
        taxids = [self.taxonomy.species_of(genome.taxid) for genome in self.genomes]
        numbers = {taxid: number for number, taxid in enumerate(dict.fromkeys(taxids))}
        self.species = list(numbers)
        self.species_of_genome: I32 = np.array([numbers[taxid] for taxid in taxids], np.int32)
        self._annotations: dict[str, Store] = {}

    def open(self, name: str, kind: str | None) -> Store:
        return Store(self.folder / name, kind, checksum=self.manifest.files[name])

    @cached_property
    def kinds(self) -> list[str]:
        return kinds_of(self.genomes, self.taxonomy)

    @cached_property
    def genomes_of_species(self) -> list[list[int]]:
        members = defaultdict(list)
        for genome, species in enumerate(self.species_of_genome.tolist()):
            members[species].append(genome)
        return list(members.values())

    @cached_property
    def main_genomes(self) -> list[int]:
        """For each species, among its references of the most telling kind."""
        mains = []
        for members in self.genomes_of_species:
            if len(members) > 1:
                kind = min((self.kinds[at] for at in members), key=KINDS.index)
                members = [at for at in members if self.kinds[at] == kind]
                genomes = [self.genomes[at] for at in members]
                members = [members[genomes.index(main_assembly(genomes))]]
            mains.append(members[0])
        return mains

    def slots(self, method: str) -> Genomes:
        """Under `align` a species has two slots: its main assembly, and the best of its others."""
        slots = 2 * self.species_of_genome
        if method == "align":
            slots[self.main_genomes] += 1
        return Genomes(slots, np.array([int(genome.content[:15], 16) for genome in self.genomes], np.int64))

    def shard(self, number: int, threads: int = 1) -> Shard:
        numbers = {genome.key: at for at, genome in enumerate(self.genomes)}
        return load_shard(self.open(self.manifest.shards[number], "shard"), numbers, threads)

    @cached_property
    def mask(self) -> Index:
        return read_mask(self.open(self.manifest.mask, "mask"))

    def contigs(self, genome: int) -> Contigs:
        arrays = self._annotation(genome, ("names", "starts", "lengths", "offsets"))
        return Contigs(arrays.pop("names").tobytes().decode().split("\n"), **arrays)

    def single_copy(self, genome: int) -> U8:
        """A bit for each word, lowest first: whether depth is measured there."""
        return self._annotation(genome, ("single_copy",))["single_copy"]

    def _annotation(self, genome: int, names: tuple[str, ...]) -> dict[str, np.ndarray]:
        name, block = self.genomes[genome].annotation
        if name not in self._annotations:
            self._annotations[name] = self.open(name, "annotation")
        return self._annotations[name].read(block, names)
