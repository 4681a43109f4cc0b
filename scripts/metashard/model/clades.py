"""How far a member of a species may lie from its reference."""

from metashard.index.database import OpenDatabase
from metashard.settings import Settings

MAX_ORGANELLE_BASES = 2_000_000
ORGANELLE_DIVERGENCE = 0.03
OTHER_DIVERGENCE = 0.03
# The first clade that a lineage holds counts. By name, as GTDB has no taxids.
DIVERGENCE_OF_CLADE = {"Mammalia": 0.01, "Chordata": 0.015, "Bacteria": 0.06, "Archaea": 0.06, "Viruses": 0.1}


def _clades(database: OpenDatabase, genome: int) -> set[str]:
    return {database.taxonomy[taxid].name for taxid in database.taxonomy.lineage(database.genomes[genome].taxid)}


def is_organelle(database: OpenDatabase, genome: int) -> bool:
    return database.genomes[genome].bases < MAX_ORGANELLE_BASES and "Eukaryota" in _clades(database, genome)


def max_divergence(database: OpenDatabase, genome: int, settings: Settings) -> float:
    if stated := database.genomes[genome].max_divergence or settings.max_divergence:
        return stated
    if is_organelle(database, genome):
        return ORGANELLE_DIVERGENCE
    clades = _clades(database, genome)
    return next((limit for clade, limit in DIVERGENCE_OF_CLADE.items() if clade in clades), OTHER_DIVERGENCE)
