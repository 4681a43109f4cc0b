"""Which of its members a genus or a higher taxon brings. One that a list names itself is always fetched."""

import re
from functools import cache

from metashard.fetch.lists import read_list
from metashard.settings import FOOD
from metashard.taxonomy.tree import Taxonomy

# "Bos indicus x Bos taurus" is a cross, and holds its parents' DNA. "Citrus x clementina" is a crop with a name of its
# own.
_CROSS = re.compile(r"\S \S.* x | x [A-Z(]|\bhybrids?$")
_UNNAMED = re.compile(r"\b(sp|cf|aff|nr|gen)\.|\b(uncultured|unidentified|environmental)\b")


def why_left_out(taxonomy: Taxonomy, taxid: int, asked_for: int) -> str | None:
    """These would take the reads of a species that a label can name, or share its finding."""
    lineage = taxonomy.lineage(taxid)
    names = [taxonomy[member].name for member in lineage[lineage.index(asked_for) + 1 :]]
    if any(map(_CROSS.search, names)):
        return "a hybrid"
    if not _extinct().isdisjoint(names):
        return "extinct"
    is_eukaryote = any(taxonomy[above].name == "Eukaryota" for above in lineage)  # most microbes have no name yet
    if is_eukaryote and any(map(_UNNAMED.search, names)):
        return "not named to a species"
    return None


@cache
def _extinct() -> frozenset[str]:
    return frozenset(read_list(FOOD / "extinct.txt"))
