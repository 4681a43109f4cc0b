"""The taxa that the user asked about: `targets` and `share_within`."""

from collections.abc import Callable

from metashard.index.database import OpenDatabase
from metashard.io.taxonomy import ROOT, Taxonomy
from metashard.model.result import COUNTED, Finding
from metashard.settings import Settings


def shared_clade(taxonomy: Taxonomy, settings: Settings) -> int:
    """What `genome_share` is a share of."""
    return _resolve(taxonomy, settings.share_within) if settings.share_within else ROOT


def _resolve(taxonomy: Taxonomy, typed: str) -> int:
    taxid = taxonomy.find(typed)
    assert taxid, "Settings.check_taxa refuses others"
    return taxonomy.species_of(taxid)


def unmet_targets(
    rows: list[Finding],
    database: OpenDatabase,
    settings: Settings,
    reads_of: Callable[[int], int],
    bound_of: Callable[[list[int]], float | None],
) -> list[Finding]:
    """A row for each target that has none. A rejected row of a target gets its upper bound."""
    taxonomy, added = database.taxonomy, []
    clade = shared_clade(taxonomy, settings)
    for target in dict.fromkeys(_resolve(taxonomy, typed) for typed in settings.targets):
        name, rank = taxonomy[target].name, taxonomy[target].rank
        species = [at for at, taxid in enumerate(database.species) if target in taxonomy.lineage(taxid)]
        members = [database.species[at] for at in species]
        counted = [row for row in rows if row.status in COUNTED and set(row.members) & set(members)]
        if any(target in taxonomy.lineage(row.taxid) for row in counted):
            continue
        if counted:
            reason = f"Cannot be told from its sisters; it is counted in the row of {counted[0].name}."
            high = counted[0].genome_share_high
            added.append(
                Finding(target, name, rank, "ambiguous", 0, genome_share_high=high, reason=reason, members=members)
            )
            continue
        if any(row.status == "relative" and target in taxonomy.lineage(row.taxid) for row in rows):
            continue  # that row answers, and nothing bounds a species without a reference
        high = bound_of(species) if clade in taxonomy.lineage(target) else None
        if own := next((row for row in rows if row.taxid == target), None):
            own.genome_share_high = high
            continue
        reads = max(map(reads_of, species), default=0)
        reason = (
            f"No finding, though {reads:,} read(s) fit it." if reads else "No read fits it better than another species."
        )
        added.append(
            Finding(target, name, rank, "not_detected", 0, 0.0, None, None, high, reason=reason, members=members)
        )
    return added
