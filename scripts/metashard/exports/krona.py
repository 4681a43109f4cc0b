"""The text that Krona's ktImportText reads."""

from pathlib import Path

from metashard.exports.counts import reads_of_relatives, reads_without_host
from metashard.files import write_text
from metashard.model.result import Profile
from metashard.taxonomy.tree import Taxonomy


def write_krona(path: Path, profile: Profile, taxonomy: Taxonomy) -> None:
    """Counts are direct ones: Krona adds up the clades itself. A relative is a wedge of its own."""
    relatives = reads_of_relatives(profile, taxonomy)
    unassigned = reads_without_host(profile) - sum(profile.direct_reads.values()) - relatives.total()
    wedges: list[tuple[list[int], list[str], int]]
    wedges = [(taxonomy.lineage(taxid), [], reads) for taxid, reads in profile.direct_reads.items() if reads]
    wedges += [(taxonomy.lineage(row.taxid), [row.name], reads) for row, reads in relatives.items()]
    lines = [f"{unassigned}\tunassigned"]
    for lineage, own_name, reads in sorted(wedges):
        lines.append("\t".join([str(reads), *(taxonomy[above].name for above in lineage[1:]), *own_name]))
    write_text(path, "\n".join(lines) + "\n")
