"""The farm animals. Among wild cousins that the reads cannot tell from them, they give a row its name."""

from collections.abc import Sequence
from functools import cache

from metashard.settings import FOOD
from metashard.taxonomy.tree import Taxonomy


@cache
def _names() -> frozenset[str]:
    return frozenset((FOOD / "farmed.txt").read_text().splitlines())


def farmed(species: Sequence[int], taxonomy: Taxonomy) -> list[int]:
    return [taxid for taxid in species if taxonomy[taxid].name in _names()]


def naming_taxon(species: Sequence[int], taxonomy: Taxonomy) -> int:
    """Of a row that may be any of these species."""
    return taxonomy.common_ancestor(farmed(species, taxonomy) or species)
