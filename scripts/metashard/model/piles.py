"""The places whose reads are not a member's own, although they match it."""

from collections.abc import Iterable

import numpy as np

from metashard.bits.layout import GENOME_SHIFT, I64
from metashard.model.naming import Named
from metashard.model.parameters import FOREIGN_PILES
from metashard.model.targets import is_host

_SPOT_SHIFT = 10  # a place >> so much is a spot of 512 bases


def piled_places(source: Named, is_even: bool) -> I64:
    """The starts and ends, in pairs, of its plasmids and of spots far deeper than the others.

    Such a spot is a conserved gene of another species, or contamination of the assembly.
    """
    library = source.matches.library
    database = library.database
    if is_host(library.taxon_of(source.nearest), database.taxonomy, library.settings):
        return np.zeros(0, np.int64)
    genomes = [genome for species in source.nearest for genome in database.genomes_of_species[species]]
    plasmids = np.array([genome for genome in genomes if database.kinds[genome] == "plasmid"], np.int64)
    spots = _piled_spots(source) if is_even and library.settings.min_breadth else np.zeros(0, np.int64)
    alike = [genome for genome in genomes if database.kinds[genome] == library.kind(source.species)]
    spots = spots[np.isin(spots >> (GENOME_SHIFT - _SPOT_SHIFT), alike)]
    ranges = np.add.outer(spots, [0, 1]) << _SPOT_SHIFT, np.add.outer(plasmids, [0, 1]) << GENOME_SHIFT
    return np.concatenate(ranges).ravel()


def united_places(places: Iterable[I64]) -> I64:
    """Ascending, after a 0. The ranges are equal or do not overlap."""
    ranges = np.concatenate([np.zeros(0, np.int64), *places]).reshape(-1, 2)
    return np.append(0, np.unique(ranges, axis=0))


def _piled_spots(source: Named) -> I64:
    matches = source.matches
    is_own = (source.chances >= 0.5) & matches.is_first_copy & ~matches.is_imputed & ~matches.is_organelle
    places = matches.library.subsample.places[matches.numbers] >> _SPOT_SHIFT
    spots, counts = np.unique(places[is_own], return_counts=True)
    if not len(spots):
        return spots
    # A read lies on the species' assembly that fits it best. The deepest of the well covered ones sets the scale.
    _, starts = np.unique(spots >> (GENOME_SHIFT - _SPOT_SHIFT), return_index=True)
    by_genome = np.split(counts, starts[1:])
    most_spots = max(map(len, by_genome))
    typical = max(float(np.median(own)) for own in by_genome if 2 * len(own) >= most_spots)
    sparse = places[matches.piles(is_own, FOREIGN_PILES) & is_own] if matches.is_piled.any() else spots[:0]
    return np.union1d(spots[counts > FOREIGN_PILES * typical + 2], sparse)
