"""A sample's variants: what is known of each, which are chimeras, and the rows of variants.tsv."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metashard.amplicon.denoising import edits_of
from metashard.amplicon.identity import Call
from metashard.amplicon.inserts import Sites, is_partial
from metashard.amplicon.kernels import edits
from metashard.amplicon.read_errors import ErrorRates
from metashard.amplicon.search import Match
from metashard.amplicon.sequences import decoded, packed, reverse_complement
from metashard.bits.compiled import kernel
from metashard.io.taxonomy import Taxonomy

PARENT_FACTOR = 3  # each parent of a chimera has so many times its reads
MAJOR_PARENT_FACTOR = 10  # or one has so many, and the other fits a reference better than the chimera does
COLUMNS = (
    "variant",
    "reads",
    "read_share",
    "fate",
    "taxid",
    "name",
    "rank",
    "identity",
    "differences",
    "best_taxa",
    "reference",
    "note",
    "sequence",
)

_shared_ends = kernel(edits.shared_ends)


@dataclass(eq=False)
class Variant:
    bases: bytes
    reads: int
    sites: Sites
    rates: ErrorRates
    name: str = ""
    matches: list[Match] = field(default_factory=list)
    call: Call | None = None
    parents: "tuple[Variant, Variant] | None" = None
    fate: str = "no_match"  # assigned, ambiguous, relative, chimera, too_few, host
    row_taxid: int = 0  # of the finding that counts its reads

    def is_part_of(self, whole: "Variant") -> bool:
        """Whether this is what a read with one primer shows of it. Such a read may also run into the other primer."""
        if not is_partial(self.sites) or is_partial(whole.sites) or self.sites[0] not in whole.sites:
            return False
        bases = whole.bases if self.sites[0] == whole.sites[0] else reverse_complement(whole.bases)
        length = min(len(bases), len(self.bases))
        # Pairs that fail to join are the poorest, so a few of them may differ.
        limit = int(self.rates.platform.radius * length) + 2 if whole.reads >= MAJOR_PARENT_FACTOR * self.reads else 0
        return edits_of(bases[:length], packed([self.bases[:length]]), np.zeros(1, np.int64), limit)[0][0] >= 0


def mark_chimeras(variants: list[Variant]) -> None:
    """A chimera is exactly the start of one variant and the end of another, from the same primers."""
    for sites in {variant.sites for variant in variants}:
        pool = [variant for variant in variants if variant.sites == sites]
        sequences, reads = packed(variant.bases for variant in pool), np.array([variant.reads for variant in pool])
        costs = np.array([variant.matches[0].cost if variant.matches else len(variant.bases) for variant in pool])
        is_member = np.array([bool(variant.call and variant.call.is_member) for variant in pool])
        prefixes, suffixes = np.empty((2, len(pool)), np.int64)
        for at, child in enumerate(pool):
            _shared_ends(sequences, len(pool), at, prefixes, suffixes)
            frequent = reads >= PARENT_FACTOR * child.reads
            major, better = reads >= MAJOR_PARENT_FACTOR * child.reads, is_member & (costs < costs[at])
            for lefts, rights in ((frequent, frequent), (major, better), (better, major)):
                starts, ends = (
                    np.where(np.maximum(prefixes, suffixes) < len(child.bases), shared, 0)
                    for shared in (prefixes * lefts, suffixes * rights)
                )
                left = int(starts.argmax())
                ends[left] = 0  # one variant with a deletion is no chimera
                if starts[left] + ends.max() >= len(child.bases):
                    child.parents = pool[left], pool[int(ends.argmax())]
                    break


def variant_row(variant: Variant, reads: int, reference: str, taxonomy: Taxonomy) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(COLUMNS, "") | dict.fromkeys(("taxid", "identity", "differences"))
    row |= {"variant": variant.name, "reads": variant.reads, "read_share": variant.reads / reads, "fate": variant.fate}
    row["sequence"], notes = decoded(variant.bases), []
    if variant.parents:
        notes.append(f"of {variant.parents[0].name} and {variant.parents[1].name}")
    if variant.call:
        best, taxid = variant.matches[0], variant.row_taxid or variant.call.taxid
        row |= {"taxid": taxid, "name": taxonomy[taxid].name, "rank": taxonomy[taxid].rank, "reference": reference}
        row |= {"identity": best.identity, "differences": best.differences}
        row["best_taxa"] = "; ".join(sorted(taxonomy[member].name for member in variant.call.members))
        if best.cost > best.differences:
            notes.append(f"the record holds {best.covered} of its {len(variant.bases)} bases")
    return row | {"note": "; ".join(notes)}
