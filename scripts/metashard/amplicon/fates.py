"""What became of each read, and the messages about the primers and about large losses."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from metashard.amplicon.gathering import Gathering
from metashard.amplicon.inserts import SET_ASIDE, is_whole
from metashard.amplicon.kernels.cutting import FORMS, NO_PRIMER, WHOLE
from metashard.amplicon.parameters import INSERT_BASES, LARGE_SHARE, MIN_MARKER_READS
from metashard.amplicon.reactions import Reaction, reads_of
from metashard.bits.layout import I64

# In the order of read_fates.tsv. The message says this of a large share of the reads.
FATES = {
    "assigned": "",
    "ambiguous": "",
    "relative": "",
    "host": "",
    "by_product": "are in rare variants near a frequent one, such as nuclear copies of its gene",
    "too_few": "are in variants too rare for a row",
    "no_match": "match no reference",
    "unclustered": "are too noisy or too rare to form a variant; check the sample's platform and library",
    "one_primer": "have only one primer and fit no variant",
    "no_primer": "have no primer and are left unassigned; check the setting primers",
    "chimera": "are PCR chimeras",
    "concatemer": "are several amplicons joined end to end",
    "too_short": "are primer dimers, or too short to compare",
    "too_long": f"are longer than {INSERT_BASES.stop - 1:,} bases",
}


def count_fates(gathering: Gathering, counts: I64, reactions: list[Reaction]) -> Counter[str]:
    """Of the reads without a variant. The usable ones are also added to their reactions."""
    fates = Counter(dict(zip(SET_ASIDE, counts.tolist())))
    fates["concatemer"] += int(counts[gathering.is_concatemer].sum())
    is_loose = (gathering.of_insert < 0) & ~gathering.is_concatemer
    is_loose[: len(SET_ASIDE)] = False
    cut = max(reactions, key=lambda reaction: reaction.cut_reads)
    bare = cut if cut.cut_reads > cut.reads / 2 else reactions[-1]
    for label in np.unique(gathering.labels[is_loose]).tolist():
        reads = int(counts[is_loose & (gathering.labels == label)].sum())
        reaction = bare if label == NO_PRIMER else reactions[label // FORMS]
        if label == NO_PRIMER:
            fates["unclustered" if reaction.is_understood else "no_primer"] += reads
        else:
            fates["unclustered" if is_whole(label) else "one_primer"] += reads
        reaction.loose_reads += reads
    return fates


def about_primers(reactions: list[Reaction], given: int, reads: int) -> Iterator[str]:
    """The first `given` reactions were named by the user, and the last is that of the reads without known primers."""
    *known, rest = reactions
    detected = " and ".join(reaction.name for reaction in known[given:])
    other_reads = sum(reaction.reads for reaction in reactions[given:])
    if given and other_reads > reads / 2 and not any(reaction.worked for reaction in known[:given]):
        yield "The stated primers seem wrong" + (
            f": the reads carry those of {detected}, which were used."
            if detected
            else ": most reads do not carry them, and are not what they amplify."
        )
    elif detected and given:
        yield f"Some reads carry the primers of {detected}, which were not stated. They were used too."
    elif detected:
        yield f"No primers were given; the reads carry those of {detected}, which were cut."
    elif not given:
        yield "No primers were given; any that the reads still carry count as differences."
    matched = reads_of(variant for variant in rest.variants if variant.matches)  # a spike-in is no marker
    if known and LARGE_SHARE * reads <= matched <= reads / 2:
        yield f"{100 * matched / reads:.0f} % of the reads are of another marker; add its primers to `primers`."
    for reaction in known:
        if reaction.cut_reads > reaction.reads / 2:
            yield f"The reads of {reaction.name} came with their primers already cut."
        parts = (one for one in reaction.variants if one.label != NO_PRIMER and one.label % FORMS != WHOLE)
        if reads_of(parts) > LARGE_SHARE * max(reaction.reads, MIN_MARKER_READS):
            yield f"Many reads of {reaction.name} do not span the amplicon; only the part after a primer was used."
        if reaction.is_stated and not reaction.worked and len(known) > 1:
            yield f"The marker {reaction.name} failed: its {reaction.reads:,} reads are too few to exclude a species."


def about_losses(fates: dict[str, int]) -> Iterator[str]:
    reads = sum(fates.values())
    lost = {fate: count for fate, count in fates.items() if FATES[fate]}
    large = [fate for fate, count in lost.items() if count >= LARGE_SHARE * reads]
    for fate in large:
        yield f"{100 * lost[fate] / reads:.0f} % of the reads {FATES[fate]}."
    if sum(count for fate, count in lost.items() if fate not in large) >= 2 * LARGE_SHARE * reads:
        yield f"{100 * sum(lost.values()) / reads:.0f} % of the reads are in no row; read_fates.tsv says why."
