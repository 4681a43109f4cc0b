"""What holds for all of a sample's fragments, and for the references that they are compared with."""

import math
from functools import cache, cached_property

import numpy as np

from metashard.bits.layout import F64, GENOME_SHIFT, I64, PIECE_BASES
from metashard.index.database import OpenDatabase
from metashard.model import parameters
from metashard.model.callable_bases import CallableBases
from metashard.model.duplicates import copies_of_a_molecule
from metashard.model.error_rate import ErrorRate
from metashard.model.farmed import naming_taxon
from metashard.model.gaps import share_outside_gaps
from metashard.model.kernels.bundles import COUNTS, LENGTH_STEP, LENGTHS
from metashard.model.merged import MergedHits
from metashard.model.parameters import Clade
from metashard.model.sensitivity import chance_of_a_seed
from metashard.model.subsample import Mask, Subsample
from metashard.settings import Settings


class Library:
    def __init__(
        self,
        hits: MergedHits,
        subsample: Subsample,
        errors: ErrorRate,
        platform: str,
        database: OpenDatabase,
        settings: Settings,
    ) -> None:
        self.subsample, self.errors, self.database, self.settings = subsample, errors, database, settings
        self.is_assembled = platform == "contigs"  # one long read is one molecule, while a contig stands for many
        self.hits = hits
        total = max(float(subsample.weights.sum()), 1)
        self.fragment_bases = max(float((subsample.weights * subsample.bases).sum()) / total, 1)
        self.copies = copies_of_a_molecule(subsample)
        self.callable_bases, self.clade = cache(self._callable_bases), cache(self._clade)
        self.outside_gaps = cache(self._outside_gaps)

    @cached_property
    def spans(self) -> I64:
        """Ascending quantiles. A long read's pieces match one by one."""
        spans = self.subsample.spans[self.subsample.spans > 0]
        if self.subsample.are_long or not len(spans):
            return np.array([PIECE_BASES])
        return np.quantile(spans[:: len(spans) // 20_000 + 1], (np.arange(32) + 0.5) / 32, method="lower").astype(
            np.int64
        )

    @cached_property
    def seed_chances(self) -> F64:
        """(LENGTHS, COUNTS): the chance that the sketch finds a fragment, by its length and its mismatches."""
        counts = np.rint(parameters.CLUSTERING * np.arange(COUNTS)).astype(int)
        return chance_of_a_seed(self.hits, self.database.sketch)[:, counts]

    def matching(self, bases: float) -> F64:
        return self.seed_chances[min(int(bases) // LENGTH_STEP, LENGTHS - 1)]

    @cached_property
    def is_callable(self) -> Mask:
        """For each match."""
        subsample, flags = self.subsample, np.zeros(len(self.subsample.species), bool)
        for species, matches in subsample.matches_by_species.items():
            if self.kind(species) != "plasmid":
                starts = subsample.anchors[matches]
                if self.is_assembled:  # a whole contig starts at the reference's first word, which is never callable
                    starts = starts + 64 * (starts >= 0)
                flags[matches] = self.callable_bases(species).holds(starts)
        return flags

    def _callable_bases(self, species: int) -> CallableBases:
        return CallableBases(self.database, int(self.subsample.measured[species]), self.spans)

    def callable_words(self, species: int) -> int:
        if species in self.subsample.matches_by_species:
            return self.callable_bases(species).words
        return int(np.bitwise_count(self.database.single_copy(int(self.subsample.measured[species]))).sum())

    def fragments_needed(self, species: int) -> float:
        """A whole mitochondrion or virus is only a few fragments, so contigs need no more than half of their genome."""
        half = 32 * self.callable_words(species) / self.fragment_bases if self.is_assembled else math.inf
        return min(self.settings.min_fragments, max(half, 1))

    def is_worth_a_try(self, species: int, fragments: float) -> bool:
        """With half of those that it needs, a fit may give it the rest."""
        return 2 * fragments >= self.fragments_needed(species)

    def kind(self, species: int) -> str:
        return self.database.kinds[self.subsample.measured[species]]

    def names(self, species: list[int]) -> list[str]:
        return [self.database.taxonomy[self.database.species[at]].name for at in species]

    def taxon_of(self, species: list[int]) -> int:
        return naming_taxon([self.database.species[at] for at in species], self.database.taxonomy)

    def genome_bases(self, species: int) -> int:
        return self.database.genomes[self.subsample.measured[species]].haploid_bases

    def _outside_gaps(self, species: int) -> float:
        return share_outside_gaps(self.database, int(self.subsample.measured[species]), float(self.spans.mean()))

    def has_many_gaps(self, species: int) -> bool:
        return self.outside_gaps(species) < 1 - parameters.MIN_GAP_SHARE

    @cached_property
    def least_outside_gaps(self) -> float:
        """Of any species that matches. A long read may be compared on so little of its length."""
        return min(map(self.outside_gaps, self.subsample.matches_by_species))

    def organelle_places(self, species: int) -> I64:
        """Ascending places at which the species' organelles start and end, if they are not what is measured."""
        edges: list[int] = []
        for genome in self.database.genomes_of_species[species] if self.kind(species) == "genome" else []:
            first, contigs = genome << GENOME_SHIFT, self.database.genomes[genome].organelles
            if self.database.kinds[genome] == "organelle":
                edges += first, first + (1 << GENOME_SHIFT)
            elif contigs:
                starts = np.append(self.database.contigs(genome).starts, 64 * self.database.genomes[genome].words)
                edges += (first + 2 * starts[np.add.outer(contigs, [0, 1])]).ravel().tolist()
        return np.array(edges, np.int64)

    def max_divergence(self, species: int) -> float:
        """From the reference table, or else the setting, or else the clade."""
        genome = self.database.genomes[self.subsample.measured[species]]
        return genome.max_divergence or self.settings.max_divergence or self._usual_clade(species).max_divergence

    def _clade(self, species: int) -> Clade:
        """A lower `max_divergence` changes only names. A higher one also lets the fits look further for a member."""
        clade = self._usual_clade(species)
        return clade._replace(max_divergence=max(clade.max_divergence, self.max_divergence(species)))

    def _usual_clade(self, species: int) -> Clade:
        if self.kind(species) == "organelle":
            return parameters.ORGANELLE
        taxonomy = self.database.taxonomy
        names = {taxonomy[taxid].name for taxid in taxonomy.lineage(self.database.species[species])}
        return next((clade for name, clade in parameters.CLADES.items() if name in names), parameters.OTHER_CLADE)
