"""Bracken's abundance table."""

from collections import Counter
from pathlib import Path

from metashard.exports.counts import estimated_reads
from metashard.exports.ranks import rank_code
from metashard.model.result import Profile
from metashard.tables.text import write_table
from metashard.taxonomy.tree import Taxonomy

COLUMNS = (
    "name",
    "taxonomy_id",
    "taxonomy_lvl",
    "kraken_assigned_reads",
    "added_reads",
    "new_est_reads",
    "fraction_total_reads",
)


def write_bracken(path: Path, profile: Profile, taxonomy: Taxonomy) -> None:
    """Its readers take a taxid for a row's key, so the sources of one taxon share a row, under that taxon's name."""
    estimates: Counter[int] = Counter()
    for row, reads in estimated_reads(profile, taxonomy).items():
        estimates[row.taxid] += reads
    # One row may lie within another's clade; a read counts for the nearest.
    own_reads: Counter[int] = Counter()
    for taxid, reads in profile.direct_reads.items():
        rows_above = [above for above in taxonomy.lineage(taxid) if above in estimates]
        if rows_above:
            own_reads[rows_above[-1]] += reads
    total = estimates.total()
    rows = []
    for taxid, estimate in sorted(estimates.items(), key=lambda item: (-item[1], item[0])):
        assigned = min(own_reads[taxid], estimate)  # the format cannot take reads away
        name, code = taxonomy[taxid].name, rank_code(taxid, taxonomy)
        rows.append((name, taxid, code, assigned, estimate - assigned, estimate, f"{estimate / total:.10f}"))
    # taxpasta refuses to merge a run in which one table has no rows.
    write_table(path, COLUMNS, rows or [("unclassified", 0, "U", 0, 0, 0, "0.0")])
