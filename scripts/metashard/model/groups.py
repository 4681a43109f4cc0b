"""Gathers the named sources into rows, and notes what may hide in each."""

import math
from collections import defaultdict
from dataclasses import dataclass

from metashard.model import parameters
from metashard.model.amounts import Amount, measure
from metashard.model.limits import Limits
from metashard.model.naming import Named
from metashard.model.sources import Sources


@dataclass(eq=False)
class Group:
    """The sources of one row, the largest first."""

    taxid: int
    sources: list[Named]
    amount: Amount

    @property
    def first(self) -> Named:
        return self.sources[0]

    @property
    def is_member(self) -> bool:
        return self.first.is_counted

    @property
    def size(self) -> float:
        return math.fsum(source.evidence.size for source in self.sources)

    @property
    def nearest(self) -> list[int]:
        return list(dict.fromkeys(species for source in self.sources for species in source.nearest))

    @property
    def could_be(self) -> set[int]:
        """Of a relative: the species that it may yet be a member of."""
        unsure = (source for source in self.sources if source.could_be_either and not self.is_member)
        return {species for source in unsure for species in source.nearest}


def gather(named: list[Named]) -> list[Group]:
    """Members share a row if they could be the same species. Relatives share one if they have the same taxon."""
    by_size = sorted(named, key=lambda source: -source.evidence.size)
    members: list[list[Named]] = []
    for source in (source for source in by_size if source.is_counted):
        same = [row for row in members if _are_alike(row[0], source)]
        if same:
            same[0].append(source)
        else:
            members.append([source])
    rows = [(row[0].matches.library.taxon_of(row[0].nearest), row) for row in members]

    taken, relatives = {taxid for taxid, _ in rows}, defaultdict(list)
    for source in (source for source in by_size if not source.is_counted):
        library = source.matches.library
        taxid, taxonomy = library.taxon_of(source.nearest), library.database.taxonomy
        while taxid in taken and taxid != taxonomy[taxid].parent:  # beside a member it goes under the taxon above
            taxid = taxonomy[taxid].parent
        relatives[taxid].append(source)
    rows += relatives.items()
    return [Group(taxid, sources, Amount.of_all(list(map(measure, sources)))) for taxid, sources in rows]


def _are_alike(one: Named, other: Named) -> bool:
    taxon_of = one.matches.library.taxon_of
    return taxon_of(one.nearest) == taxon_of(other.nearest) and not set(one.nearest).isdisjoint(other.nearest)


def note_what_hides(groups: list[Group], others: list[int], sources: Sources, limits: Limits) -> float:
    """In each member: `others`, the species without a row, and strangers that failed the test.

    Returns the most bases that the others may have outside the members.
    """
    fragment_bases, outside = sources.library.fragment_bases, 0.0
    group_of = {source: group for group in groups for source in group.sources}

    def hide(bases: float, amount: Amount) -> None:
        amount.hidden_sister = math.hypot(amount.hidden_sister, bases / amount.usual)

    for limit in map(limits.of, others):
        if limit.sister and limit.sister.is_counted and not limit.unnamed:  # an unnamed source is in the remainder
            hide(limit.bound * fragment_bases, group_of[limit.sister].amount)
        elif limit.near:
            outside += limit.bound * fragment_bases
    for source, group in group_of.items():
        if not source.is_counted:
            continue
        limit, amount = limits.of(source.species), group.amount
        sister = group_of[limit.sister].amount if limit.sister else amount
        if sister.usual > parameters.LARGER_SISTER * amount.usual:
            amount.lent = min(max(limit.bound * fragment_bases / amount.most - 1, 0), parameters.LARGER_SISTER)
            hide(amount.lent * amount.usual, sister)
        # A strain that is a mosaic of near and far genes may have been taken for two sources.
        doubtful = math.fsum(other.amount.most for other in groups if source.species in other.could_be)
        amount.lent += doubtful / amount.most
        stranger = sources.merged.get(source.species)
        if stranger and stranger.distance > parameters.FURTHER_STRANGER * source.distance:
            size = parameters.STRANGER_MARGIN * stranger.size * stranger.of_second_genome.high
            amount.hidden_relative += size / group.size
    return outside
