"""The CAMI profiling format, whose percentages are of genome copies."""

import math
import re
from collections import defaultdict
from pathlib import Path

from metashard.exports.counts import row_of, sources_of
from metashard.exports.ranks import MAIN_RANKS, main_lineage
from metashard.files import key_of, write_text
from metashard.model.result import COUNTED, Profile, dna_share_of
from metashard.taxonomy.tree import Taxonomy


def write_cami(path: Path, profile: Profile, taxonomy: Taxonomy) -> None:
    shares = defaultdict(list)  # by the path from the top rank down to a taxon
    copies = _copies(profile, taxonomy)
    total = max(math.fsum(share for _, share in copies), 1)  # the members of each marker add up to 1
    for own, share in copies:
        lineage = main_lineage(own, taxonomy)
        for depth, taxid in enumerate(lineage, 1):
            if taxid:
                shares[tuple(lineage[:depth])].append(share / total)
    # Rounded down, because the percentages of a rank must not add up to more than 100.
    percentages = {lineage: math.floor(math.fsum(parts) * 1e8 + 1e-4) / 1e6 for lineage, parts in shares.items()}
    lines = [
        f"@SampleID:{sample_id(profile.sample)}",
        "@Version:0.9.1",
        f"@Ranks:{'|'.join(MAIN_RANKS)}",
        "@@TAXID\tRANK\tTAXPATH\tTAXPATHSN\tPERCENTAGE",
    ]
    for above in sorted(percentages, key=lambda above: (len(above), -percentages[above], above[-1])):
        taxids = "|".join(str(taxid or "") for taxid in above)
        names = "|".join(taxonomy[taxid].name.replace("|", " ") if taxid else "" for taxid in above)
        lines.append(f"{above[-1]}\t{MAIN_RANKS[len(above) - 1]}\t{taxids}\t{names}\t{percentages[above]:.6f}")
    write_text(path, "\n".join(lines) + "\n")


def _copies(profile: Profile, taxonomy: Taxonomy) -> list[tuple[int, float]]:
    """By taxid, as `genome_share`. A relative's genome size is unknown, so it is taken to be the members' mean."""
    members = [row for row in sources_of(profile) if row.status in COUNTED and row.genome_share]
    copies = [(row.taxid, row.genome_share or 0) for row in members]
    relatives = [
        (row_of(row, taxonomy).taxid, dna_share_of(row, profile))
        for row in sources_of(profile)
        if row.status == "relative" and row.members and profile.shared_clade in taxonomy.lineage(row.taxid)
    ]
    dna = math.fsum(dna_share_of(row, profile) for row in members) or math.fsum(share for _, share in relatives)
    per_dna = (math.fsum(share for _, share in copies) or 1) / (dna or 1)
    return copies + [(taxid, share * per_dna) for taxid, share in relatives]


def sample_id(name: str) -> str:
    """The format allows few characters. A name that has to change gains a digest, so that no two become alike."""
    allowed = re.sub(r"[^A-Za-z0-9._]", "_", name)
    return name if allowed == name else f"{allowed}.{key_of(name)[:6]}"
