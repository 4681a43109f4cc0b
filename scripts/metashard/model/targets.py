"""The taxa that the user asked about: `targets`, `share_within` and `host`."""

from collections import defaultdict

import numpy as np

from metashard.index.database import OpenDatabase
from metashard.settings import Settings
from metashard.taxonomy.tree import ROOT, Taxonomy


def shared_clade(taxonomy: Taxonomy, settings: Settings) -> int:
    return _resolve(taxonomy, settings.share_within) if settings.share_within else ROOT


def is_host(taxid: int, taxonomy: Taxonomy, settings: Settings) -> bool:
    return any(_resolve(taxonomy, typed) in taxonomy.lineage(taxid) for typed in settings.host)


def is_shared(taxid: int, taxonomy: Taxonomy, settings: Settings) -> bool:
    """Whether it is among what `genome_share` is a share of."""
    return shared_clade(taxonomy, settings) in taxonomy.lineage(taxid) and not is_host(taxid, taxonomy, settings)


def species_below(target: int, database: OpenDatabase) -> list[int]:
    if database.taxonomy[target].rank == "species":
        return [database.species.index(target)]
    return [at for at, taxid in enumerate(database.species) if target in database.taxonomy.lineage(taxid)]


def target_taxa(taxonomy: Taxonomy, settings: Settings) -> list[int]:
    return list(dict.fromkeys(_resolve(taxonomy, typed) for typed in settings.targets))


def target_species(database: OpenDatabase, settings: Settings) -> set[int]:
    return {at for target in target_taxa(database.taxonomy, settings) for at in species_below(target, database)}


def reads_by_finding(
    direct_reads: dict[int, int], taxa: list[int], sizes: list[float], taxonomy: Taxonomy
) -> list[int]:
    """Reads of a common ancestor are handed to the findings that are short of their `sizes`, in proportion."""
    below = defaultdict(list)
    for at, taxon in enumerate(taxa):
        for above in taxonomy.lineage(taxon):
            below[above].append(at)
    reads, per_size = [0] * len(taxa), sum(direct_reads.values()) / (sum(sizes) or 1)
    own = [direct_reads.get(taxon, 0) if len(below[taxon]) == 1 else 0 for taxon in taxa]
    short = [max(per_size * size - count, 1e-3 * size, 1e-9) for count, size in zip(own, sizes)]
    for taxid, count in direct_reads.items():
        weights = np.cumsum([short[at] for at in below[taxid]])
        for at, part in zip(below[taxid], np.diff(np.rint(count * weights / weights[-1]), prepend=0).tolist()):
            reads[at] += int(part)
    return reads


def _resolve(taxonomy: Taxonomy, typed: str) -> int:
    taxid = taxonomy.find(typed)
    assert taxid, "Settings.check_taxa refuses others"
    return taxonomy.species_of(taxid)
