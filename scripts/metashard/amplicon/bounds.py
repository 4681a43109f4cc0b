"""What the markers' reads say about the species that have no row."""

import math
from collections import Counter, defaultdict
from statistics import NormalDist

from metashard.amplicon.groups import Group
from metashard.amplicon.kernels.errors import TRANSITION, needed_reads
from metashard.amplicon.parameters import PARENT_FACTOR
from metashard.amplicon.reactions import Reaction
from metashard.amplicon.variants import Variant
from metashard.index.database import OpenDatabase
from metashard.model.rows import Bound

Z, ONE_SIDED_Z = map(NormalDist().inv_cdf, (0.975, 0.95))


def wilson_interval(reads: float, total: float) -> tuple[float, float]:
    centre, spread = reads + Z * Z / 2, Z * math.sqrt(reads * max(1 - reads / total, 0) + Z * Z / 4)
    return max((centre - spread) / (total + Z * Z), 0.0), min((centre + spread) / (total + Z * Z), 1.0)


class MarkerBounds:
    """All are shares within the marker: of its usable reads, or of its reads in the `shared` sources.

    Relatives are among those, as their reads show that the PCR would have found a species.
    """

    def __init__(self, reaction: Reaction, shared: list[Group], min_reads: int) -> None:
        self.reaction, self._usable, self._min_reads = reaction, reaction.usable_reads, min_reads
        self.counted = sum(group.by_marker[reaction.name] for group in shared)
        self.own_reads: Counter[int] = Counter()  # by taxid: of the variants that may be the species
        self.hidden: dict[int, float] = defaultdict(float)  # reads that could pass as errors, or as chimeras
        self._floor = 0.0
        for variant in reaction.variants:
            if variant.parents and variant.is_exact_chimera:
                for taxid in variant.species:
                    self.hidden[taxid] += min(parent.reads for parent in variant.parents) / PARENT_FACTOR
            if variant.fate in ("chimera", "concatemer", "too_short"):
                continue
            # Any sequence within reach of a variant is split off by a pair of edits at best.
            self._floor = max(self._floor, variant.reads * float(variant.rates[TRANSITION]) ** 2)
            for taxid in variant.possible_species:
                if variant.fate != "host" or taxid != variant.row_taxid:
                    self.own_reads[taxid] += variant.reads
            for taxid, reads in variant.hidden.items():
                self.hidden[taxid] += reads
        self.default = self._bound(0, self._floor)

    def of(self, taxid: int, unplaced: float) -> Bound:
        """`unplaced` reads are nearest to it, and in no variant of a marker that worked."""
        reads, hidden = self.own_reads[taxid] + unplaced, self.hidden.get(taxid, 0)
        if not reads and hidden <= max(self._floor, 1):
            return self.default
        return self._bound(reads, max(hidden, self._floor))

    def _bound(self, reads: float, hidden: float) -> Bound:
        def highest(reads: float, total: float) -> float:
            return wilson_interval(reads, max(total, reads))[1] if total else 1.0

        most = reads + needed_reads(hidden) if hidden > 1 else reads
        if not self.counted:
            return Bound(1.0, highest(most, self._usable), None)
        # So many reads are expected of a species that gives a finding in 95 % of samples.
        needed = (math.sqrt(max(self._min_reads, needed_reads(hidden) if hidden else 0)) + ONE_SIDED_Z / 2) ** 2
        return Bound(highest(most, self.counted + reads), highest(most, self._usable), min(needed / self.counted, 1.0))


def bounds_of_species(
    markers: list[MarkerBounds], unplaced: dict[int, float], found: set[int], database: OpenDatabase
) -> tuple[dict[int, Bound], Bound, list[int]]:
    """The bounds by taxid, that of all other species, and the taxids that no marker could have shown.

    A species is bounded by the best marker that worked and amplifies it, unless another has reads of it.
    """
    worked = {
        marker: {database.species[at] for at in marker.reaction.testable}
        for marker in markers
        if marker.reaction.worked
    }
    if not worked:
        return {}, Bound(None, None, None), sorted(set(database.species) - found)
    main = max(worked, key=lambda marker: (marker.counted, marker.reaction.reads))
    tested = {taxid for marker, testable in worked.items() for taxid in testable.union(marker.own_reads)}
    special = (tested - worked[main]).union(unplaced, *([*marker.own_reads, *marker.hidden] for marker in worked))
    bounds = {}
    for taxid in sorted(special & tested - found):
        seen = [marker.of(taxid, unplaced.get(taxid, 0)) for marker in worked if taxid in marker.own_reads]
        unseen = [marker.of(taxid, unplaced.get(taxid, 0)) for marker in worked if taxid in worked[marker]]
        bound = max(seen, key=_size) if seen else min(unseen, key=_size)
        if bound is not main.default:
            bounds[taxid] = bound
    return bounds, main.default, sorted(set(database.species) - tested - found)


def unplaced_reads(
    loose: dict[Variant, float], seen: set[int], reactions: list[Reaction], database: OpenDatabase
) -> dict[int, float]:
    """By their nearest species' taxid: the reads that formed no variant, or whose marker did not work.

    Those that a `seen` species fits as well are taken for its poor reads.
    """
    reads = {variant: count for variant, count in loose.items() if seen.isdisjoint(variant.best_species)}
    for reaction in reactions:
        worked = reaction.worked
        for variant in reaction.variants:
            if worked and variant in reads:
                reads[variant] -= variant.reads  # its marker counts those
            elif not worked and variant.fate in ("too_few", "no_primer"):
                reads.setdefault(variant, variant.reads)
    by_taxid: dict[int, float] = defaultdict(float)
    for variant, count in reads.items():
        for species in variant.best_species:
            by_taxid[database.species[species]] += count
    return by_taxid


def _size(bound: Bound) -> tuple[float | None, float | None]:
    return bound.dna_share, bound.genome_share
