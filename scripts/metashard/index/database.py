"""A finished database, opened for queries. Nothing here writes."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import I32, I64, U8, Genomes, Index, Intervals, Sketch
from metashard.index.catalog import main_assembly
from metashard.index.kinds import KINDS, kinds_of
from metashard.index.likeness import Record, linked
from metashard.index.loading import Shard, interval_bases, load_shard, read_intervals
from metashard.index.manifest import Manifest
from metashard.store import Store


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
        species_above = cache(partial(self.taxonomy.at_rank, rank="species"))  # sisters share the walk to the root
        taxids = [species_above(self.taxonomy[genome.taxid].parent) or genome.taxid for genome in self.genomes]
        numbers = {taxid: number for number, taxid in enumerate(dict.fromkeys(taxids))}
        self.species = list(numbers)
        self.species_of_genome: I32 = np.array([numbers[taxid] for taxid in taxids], np.int32)
        self._shards: dict[int, tuple[Store, Intervals]] = {}
        self._annotations: dict[str, Store] = {}
        self._groups: dict[tuple[int, float], list[int]] = {}

    def open(self, name: str, kind: str | None) -> Store:
        return Store(self.folder / name, kind, checksum=self.manifest.files[name])

    @cached_property
    def kinds(self) -> list[str]:
        return kinds_of(self.genomes, self.taxonomy)

    @cached_property
    def lookalikes(self) -> dict[int, list[int]]:
        """By a species' taxid: the close relatives that have a record like it, which was set aside.

        Such a record may be right, as hybrids pass on their mother's organelles.
        """
        others, known = defaultdict(set), set(self.species)
        for _, taxid, _, like in self.manifest.set_aside or []:
            if like and {taxid, like} <= known:
                others[like].add(taxid)
        return {taxid: sorted(own) for taxid, own in others.items()}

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

    def has_organelle(self, species: int) -> bool:
        return any(
            self.kinds[at] == "organelle" or self.genomes[at].organelles for at in self.genomes_of_species[species]
        )

    def strain_group(self, species: int, distance: float) -> list[int]:
        """The species of its family that steps of at most `distance` between main references lead to, with itself."""
        if (species, distance) not in self._groups:
            family = (
                self.taxonomy.at_rank(self.species[species], "family") or self.taxonomy[self.species[species]].parent
            )
            others = [at for at, taxid in enumerate(self.species) if family in self.taxonomy.lineage(taxid)]
            records = {at: self._record(at) for at in others if self.kinds[self.main_genomes[at]] == "genome"}
            group = linked(records, species, distance, self.sketch.kmer_length)
            self._groups |= {(member, distance): group for member in group}
        return self._groups[species, distance]

    def _record(self, species: int) -> Record:
        genome = self.main_genomes[species]
        keys = self._annotation(genome, ("signature",))["signature"]
        bases = self.genomes[genome].haploid_bases - self.genomes[genome].gap_bases
        return Record(genome, None, species, bases, keys, len(keys) / max(bases, 1))

    def slots(self, method: str) -> Genomes:
        """Under `align` a species has two slots: its main assembly, and the best of its others."""
        slots = 2 * self.species_of_genome
        if method == "align":
            slots[self.main_genomes] += 1
        return Genomes(slots, np.array([int(genome.content[:15], 16) for genome in self.genomes], np.int64))

    def shard(self, number: int, threads: int = 1) -> Shard:
        return load_shard(*self.shard_file(number), threads)

    def shard_file(self, number: int, species: NDArray[np.bool_] | None = None) -> tuple[Store, Intervals]:
        """Only the intervals of these species are in use."""
        if number not in self._shards:
            store = self.open(self.manifest.shards[number], "shard")
            self._shards[number] = store, read_intervals(store, self._genome_numbers)
        store, intervals = self._shards[number]
        if species is None:
            return store, intervals
        is_wanted = species[self.species_of_genome[intervals.genomes]]
        return store, intervals._replace(genomes=np.where(is_wanted, intervals.genomes, -1))

    def shard_bytes(self, species: NDArray[np.bool_] | None = None) -> I64:
        """Of each shard, or about so many as these species take there."""
        sizes = np.array([(self.folder / name).stat().st_size for name in self.manifest.shards], np.int64)
        if species is not None and not species.all():
            for number, size in enumerate(sizes.tolist()):
                store, intervals = self.shard_file(number, species)
                bases = interval_bases(store, intervals)
                sizes[number] = size * int(bases[intervals.genomes >= 0].sum()) // max(int(bases.sum()), 1)
        return sizes

    @cached_property
    def _genome_numbers(self) -> dict[str, int]:
        return {genome.key: at for at, genome in enumerate(self.genomes)}

    @cached_property
    def mask(self) -> Index:
        from metashard.index.mask import read_mask  # which imports numba

        return read_mask(self.open(self.manifest.mask, "mask"))

    def contigs(self, genome: int) -> Contigs:
        arrays = self._annotation(genome, ("names", "starts", "lengths", "offsets"))
        return Contigs(arrays.pop("names").tobytes().decode().split("\n"), **arrays)

    def single_copy(self, genome: int) -> U8:
        """A bit for each word, lowest first: whether depth is measured there."""
        return self._annotation(genome, ("single_copy",))["single_copy"]

    def gaps(self, genome: int) -> I64:
        """(gaps, 2): where runs of N begin and end."""
        if not self.genomes[genome].gap_bases:
            return np.zeros((0, 2), np.int64)
        return self._annotation(genome, ("gaps",))["gaps"].reshape(-1, 2)

    def _annotation(self, genome: int, names: tuple[str, ...]) -> dict[str, np.ndarray]:
        name, block = self.genomes[genome].annotation
        if name not in self._annotations:
            self._annotations[name] = self.open(name, "annotation")
        return self._annotations[name].read(block, names)
