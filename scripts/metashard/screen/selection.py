"""Which species a sample's reads are queried against, and what the screen may have missed."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from metashard.bits.layout import F64, I64
from metashard.settings import Settings
from metashard.store import Store, provenance_of, write_store


@dataclass(frozen=True)
class Screening:
    """The settings that the screen sees."""

    above_mbp: int
    min_fragments: int
    always: list[str]  # targets and hosts, as typed

    @classmethod
    def of(cls, settings: Settings, bases: float = math.inf) -> "Screening | None":
        """None where no sample is screened. `bases` may be a guess from files' sizes, and so has a wide margin."""
        # Under `hits` one read makes a row.
        if settings.method != "align" or 4 * bases <= 1e6 * settings.screen_above_mbp:
            return None
        return cls(settings.screen_above_mbp, settings.min_fragments, [*settings.targets, *settings.host])


@dataclass(frozen=True)
class Selection:
    """Species are numbered as in OpenDatabase. Only the shards' sizes depend on the layout."""

    chosen: NDArray[np.bool_]
    kmers_needed: F64  # of its own, for a species to be chosen
    kmers_per_fragment: F64  # of its own, that a fragment of it is expected to bring
    shard_bytes: I64
    chosen_bytes: I64  # of each shard

    def miss_chance(self, fragments: float, species: int | None = None) -> float:
        """That a species with so many fragments was left out; by default the median one of those left out."""
        from scipy.special import gammaincc

        species = self._left_out(species)
        if species is None:
            return 0.0
        return float(gammaincc(self.kmers_needed[species], fragments * self.kmers_per_fragment[species]))

    def fragments_needed(self, confidence: float, species: int | None = None) -> float:
        """The inverse of `miss_chance`, for a chance of 1 - `confidence`."""
        from scipy.special import gammaincinv

        species = self._left_out(species)
        if species is None:
            return 0.0
        return float(gammaincinv(self.kmers_needed[species], confidence) / self.kmers_per_fragment[species])

    def _left_out(self, species: int | None) -> int | None:
        if species is not None:
            return None if self.chosen[species] else species
        others = np.flatnonzero(~self.chosen)
        order = np.argsort(self.kmers_needed[others] / self.kmers_per_fragment[others], kind="stable")
        return int(others[order[len(others) // 2]]) if len(others) else None

    def save(self, path: Path) -> None:
        with write_store(path, "selection", provenance_of(path)) as store:
            store.add(vars(self))

    @classmethod
    def load(cls, path: Path) -> "Selection":
        return cls(**Store(path, "selection", provenance_of(path))[0])
