"""The taxon that a variant supports, by how far it is from the references."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cache, cached_property

from metashard.amplicon.parameters import (
    COI_LIMITS,
    NEIGHBOUR_FACTOR,
    OTHER_LIMITS,
    PROKARYOTIC_LIMITS,
    SHORT_INSERT_BASES,
)
from metashard.amplicon.search import Match
from metashard.index.database import OpenDatabase
from metashard.model.farmed import farmed, naming_taxon
from metashard.settings import Settings
from metashard.taxonomy.tree import ROOT, Taxonomy

RANKS = ("species", "genus", "family", "order", "class", "phylum")
PROKARYOTES = -1


@dataclass(frozen=True)
class Call:
    taxid: int
    members: tuple[int, ...]  # the species that fit as well as any, the nearest first
    limit: float  # the share of its bases in which a member may differ
    is_prokaryote: bool
    lowest_rank: str  # that it may share with them: it is within twice that rank's limit
    is_member: bool  # within the limit
    is_sure: bool  # a species that the database lacks is unlikely to give it

    @property
    def may_be_member(self) -> bool:
        """As an animal of a distant breed may be."""
        return self.lowest_rank == "species"


class Identifier:
    def __init__(self, database: OpenDatabase, settings: Settings) -> None:
        self._database, self._taxonomy, self._settings = database, database.taxonomy, settings
        self.kingdom = cache(lambda species: _kingdom_of(self._taxonomy, database.species[species]))
        self._named = cache(self._named_species)

    def call(self, matches: list[Match], is_coi: bool) -> Call:
        """`matches` are best first, and not empty."""
        best = matches[0]
        is_prokaryote = self.kingdom(best.species) == PROKARYOTES
        species_limit, *limits = PROKARYOTIC_LIMITS if is_prokaryote else COI_LIMITS if is_coi else OTHER_LIMITS

        def stated(match: Match) -> float | None:
            return self._database.genomes[match.genome].max_divergence or self._settings.max_divergence

        def allowed(match: Match) -> float:
            """Animals of one species differ by a base even in a short marker."""
            differences = (stated(match) or species_limit) * match.covered
            return differences if stated(match) or match.covered < SHORT_INSERT_BASES else max(differences, 1)

        is_member = any(match.sure_differences <= allowed(match) for match in matches if match.cost == best.cost)
        may_be_member = is_member or best.sure_differences <= 2 * allowed(best)
        # One difference decides between a reference and its sister only if the variant is nearly that reference.
        # A consensus with many unsure bases has some wrong ones among the sure.
        margin = 1 + best.differences // 3
        if is_member:
            margin = best.sure_differences // 2 + max(math.isqrt(best.unsure) - 1, 0)
        near = [match for match in matches if match.cost <= best.cost + margin]
        members, taxid = self._named(tuple(match.species for match in near))
        lowest_rank = "species"
        if not may_be_member:
            taxid = at_least(
                self._taxonomy, self._taxonomy.common_ancestor(members), _rank_at(1 - best.identity, limits)
            )
            lowest_rank = _rank_at((1 - best.identity) / 2, limits)
        # A bacterium's own copies of 16S differ, and its species' limit is already half the usual border.
        is_plain = is_prokaryote or not best.sure_differences
        is_sure = is_member and (is_plain or self._stands_apart(best, members, matches[len(near) :]))
        return Call(taxid, members, stated(best) or species_limit, is_prokaryote, lowest_rank, is_member, is_sure)

    def _stands_apart(self, best: Match, members: tuple[int, ...], others: list[Match]) -> bool:
        """Whether the database holds the species' neighbours, and they are much farther away than this variant is.

        A farm animal has many breeds, and is far likelier than a wild cousin that nobody has sequenced.
        """
        genus = self._taxonomy.at_rank(self._database.species[best.species], "genus")
        if not others or genus is None or self._species_of_genus[genus] < 2:
            return False
        is_apart = others[0].sure_differences >= NEIGHBOUR_FACTOR * best.sure_differences
        return is_apart or bool(farmed(members, self._taxonomy))

    @cached_property
    def _species_of_genus(self) -> Counter[int | None]:
        return Counter(self._taxonomy.at_rank(taxid, "genus") for taxid in self._database.species)

    def _named_species(self, species: tuple[int, ...]) -> tuple[tuple[int, ...], int]:
        """Their taxids, and the taxon of their row. A record that names only a genus adds nothing to a species."""
        taxids = [self._database.species[at] for at in species]
        taxids += [other for taxid in taxids for other in self._database.lookalikes.get(taxid, ())]
        above = {ancestor for taxid in taxids for ancestor in self._taxonomy.lineage(taxid)[:-1]}
        members = tuple(taxid for taxid in dict.fromkeys(taxids) if taxid not in above)
        return members, naming_taxon(members, self._taxonomy)


def _rank_at(distance: float, limits: list[float]) -> str:
    """`limits` are those of a genus, a family and an order."""
    return next((rank for rank, most in zip(RANKS[1:], limits) if distance <= most), "class")


def at_least(taxonomy: Taxonomy, taxid: int, rank: str) -> int:
    """Its ancestor of that rank, or of the next higher one that it has; or itself, if it is above the rank."""
    lineage = taxonomy.lineage(taxid)
    ranks = [taxonomy[above].rank for above in lineage]
    lower, enough = RANKS[: RANKS.index(rank)], RANKS[RANKS.index(rank) :]
    if rank not in ranks and set(ranks).isdisjoint(lower):
        return taxid
    return next((above for above, own in zip(lineage[::-1], ranks[::-1]) if own in enough), ROOT)


def _kingdom_of(taxonomy: Taxonomy, taxid: int) -> int:
    """A taxid, or PROKARYOTES; the root in a lineage without that rank."""
    for above in taxonomy.lineage(taxid):
        if taxonomy[above].name in ("Bacteria", "Archaea"):
            return PROKARYOTES
        if taxonomy[above].rank == "kingdom":
            return above
    return ROOT
