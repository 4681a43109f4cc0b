"""The farm animals. Among wild cousins that the reads cannot tell from them, they give a row its name."""

from collections.abc import Sequence

from metashard.taxonomy.tree import Taxonomy

FARMED = frozenset(
    {
        *("Bos taurus", "Bos indicus", "Bos grunniens", "Bubalus bubalis", "Bubalus kerabau", "Bison bison"),
        *("Ovis aries", "Capra hircus", "Sus scrofa", "Equus caballus", "Equus asinus", "Oryctolagus cuniculus"),
        *("Camelus bactrianus", "Camelus dromedarius", "Gallus gallus", "Meleagris gallopavo", "Coturnix japonica"),
        *("Anas platyrhynchos", "Cairina moschata", "Anser anser", "Anser cygnoides", "Numida meleagris"),
    }
)


def farmed(species: Sequence[int], taxonomy: Taxonomy) -> list[int]:
    return [taxid for taxid in species if taxonomy[taxid].name in FARMED]


def naming_taxon(species: Sequence[int], taxonomy: Taxonomy) -> int:
    """Of a row that may be any of these species."""
    return taxonomy.common_ancestor(farmed(species, taxonomy) or species)
