"""What holds for all of a sample's fragments, and for the references that they are compared with."""

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import xxhash

from metashard.bits.layout import F64, I64, PIECE_BASES
from metashard.index.database import OpenDatabase
from metashard.model import parameters
from metashard.model.callable_bases import CallableBases
from metashard.model.error_rate import ErrorRate
from metashard.model.kernels.bundles import COUNTS, LENGTH_STEP, LENGTHS
from metashard.model.merged import MergedHits
from metashard.model.parameters import Clade
from metashard.model.sensitivity import chance_of_a_seed
from metashard.model.subsample import Subsample
from metashard.settings import Settings

T = TypeVar("T")
R = TypeVar("R")
_BAND_RATIO = 2.5  # between the longest and the shortest fragments of one table
_MAX_LENGTH = 1 << 30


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
        self._fits: dict[bytes, Any] = {}
        total = max(float(subsample.weights.sum()), 1)
        self.fragment_bases = max(float((subsample.weights * subsample.bases).sum()) / total, 1)
        self.copies = total / max(float(subsample.weights[subsample.is_first_copy].sum()), 1)  # of a fragment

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
    def length_bands(self) -> list[tuple[int, int]]:
        """Fragments of very different lengths get tables of their own."""
        compared = self.subsample.compared
        if self.subsample.are_long or not len(compared):
            return [(0, _MAX_LENGTH)]
        short, long = np.quantile(compared[:: len(compared) // 20_000 + 1], [0.1, 0.9], method="lower").tolist()
        cuts = [int((short * long) ** 0.5)] if long > _BAND_RATIO * short else []
        return list(zip([0, *cuts], [*cuts, _MAX_LENGTH]))

    @cached_property
    def seed_chances(self) -> F64:
        return chance_of_a_seed(self.hits, self.database.sketch)

    def matching(self, bases: float) -> F64:
        """By mismatch count: the chance that the sketch finds a fragment of so many bases."""
        counts = np.rint(parameters.CLUSTERING * np.arange(COUNTS)).astype(int)
        return self.seed_chances[min(int(bases) // LENGTH_STEP, LENGTHS - 1), counts]

    def once(self, fit: Callable[[T], R], table: T) -> R:
        """Judging the species in another order leaves most tables as they were."""
        if (key := xxhash.xxh3_128_digest(pickle.dumps(table))) not in self._fits:
            self._fits[key] = fit(table)
        return self._fits[key]

    def callable_bases(self, species: int) -> CallableBases:
        return CallableBases(self.database, int(self.subsample.measured[species]), self.spans)

    def kind(self, species: int) -> str:
        return self.database.kinds[self.subsample.measured[species]]

    def clade(self, species: int) -> Clade:
        genome, taxonomy = self.database.genomes[self.subsample.measured[species]], self.database.taxonomy
        names = {taxonomy[taxid].name for taxid in taxonomy.lineage(genome.taxid)}
        clade = next((clade for name, clade in parameters.CLADES.items() if name in names), parameters.OTHER_CLADE)
        if self.kind(species) == "organelle":
            clade = parameters.ORGANELLE
        limit = genome.max_divergence or self.settings.max_divergence or clade.max_divergence
        return clade._replace(max_divergence=limit, diversity=clade.diversity * limit / clade.max_divergence)
