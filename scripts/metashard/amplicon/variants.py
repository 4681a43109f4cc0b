"""A sample's variants: what is known of each, and the rows of variants.tsv."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from metashard.amplicon.identity import Call
from metashard.amplicon.search import Match
from metashard.amplicon.sequences import decoded, reverse_complement
from metashard.bits.layout import F64
from metashard.taxonomy.tree import Taxonomy

UNUSABLE = ("host", "chimera", "concatemer", "too_short", "too_long")  # fates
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
    "marker",
    "id",
)


@dataclass(eq=False)
class Variant:
    bases: bytes  # with their marks
    reads: int
    label: int  # that of its inserts
    rates: F64  # of errors in its reads, by class
    is_lonely: bool = False  # an insert that has too few of its like, so nothing has removed its errors
    is_one_sided: bool = False  # its reads are of one strand, and the sample's of both
    name: str = ""
    marker: str = ""
    matches: list[Match] = field(default_factory=list)
    call: Call | None = None
    parents: "tuple[Variant, Variant] | None" = None
    fate: str = ""  # one of fates.FATES
    row_taxid: int = 0  # of the finding that counts its reads
    parts: "list[Variant]" = field(default_factory=list)  # shorter ones that gave it their reads
    origin: "Variant | None" = None  # the variant that it is a by-product of
    hidden: dict[int, float] = field(default_factory=dict)  # `hidden_reads`, by taxid
    whole_reads: int = field(init=False)  # those that span it, without the parts that join it later

    def __post_init__(self) -> None:
        self.whole_reads = self.reads

    @property
    def counted_as(self) -> "Variant":
        """A by-product within reach of a species counts as its origin."""
        return self.origin if self.origin and self.call and self.call.may_be_member else self

    @property
    def species(self) -> tuple[int, ...]:
        """The taxids that it gives to its row."""
        call = self.counted_as.call
        return call.members if call else ()

    @property
    def possible_species(self) -> tuple[int, ...]:
        return self.call.members if self.call and self.call.may_be_member else ()

    @property
    def is_sure(self) -> bool:
        call = self.counted_as.call
        return bool(call and call.is_sure)

    @property
    def is_exact(self) -> bool:
        return not self.is_lonely and not self.matches[0].sure_differences

    @property
    def is_exact_chimera(self) -> bool:
        return bool(self.parents and self.call and not self.matches[0].cost)

    @property
    def is_usable(self) -> bool:
        return self.fate not in UNUSABLE

    @property
    def best_species(self) -> set[int]:
        return {match.species for match in self.matches if match.cost == self.matches[0].cost}

    def hidden_reads(self, seen: set[int]) -> dict[int, float]:
        """By the species' number: its reads that may be of that species, and passed as errors or as a part.

        A part that fits this variant's species too may be of another only if that was `seen` in the sample.
        """
        hidden = defaultdict(float, {match.species: self.reads * match.straying for match in self.matches})
        for part in self.parts:
            own = part.best_species
            for species in own if own.isdisjoint(self.best_species) else own & seen - self.best_species:
                hidden[species] += part.reads
        return hidden

    def turn(self) -> None:
        self.bases = reverse_complement(self.bases)
        self.matches = [match._replace(is_reverse=not match.is_reverse) for match in self.matches]


def variant_row(variant: Variant, reads: int, reference: str, taxonomy: Taxonomy) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(COLUMNS, "") | dict.fromkeys(("taxid", "identity", "differences"))
    row |= {"variant": variant.name, "reads": variant.reads, "read_share": variant.reads / reads, "fate": variant.fate}
    row["sequence"], row["marker"], notes = decoded(variant.bases), variant.marker, []
    row["id"] = hashlib.md5(row["sequence"].encode(), usedforsecurity=False).hexdigest()
    if variant.parents:
        notes.append(f"of {variant.parents[0].name} and {variant.parents[1].name}")
    if variant.origin:
        notes.append(f"a by-product of {variant.origin.name}")
    if variant.call:
        best, taxid = variant.matches[0], variant.row_taxid or variant.call.taxid
        row |= {"taxid": taxid, "name": taxonomy[taxid].name, "rank": taxonomy[taxid].rank, "reference": reference}
        row |= {"identity": best.identity, "differences": best.differences}
        row["best_taxa"] = "; ".join(sorted(taxonomy[member].name for member in variant.call.members))
        if best.cost > best.sure_differences:
            notes.append(f"the record holds {best.covered} of its {len(variant.bases)} bases")
        if best.unsure:
            notes.append(f"{best.unsure} of the differences may be sequencing errors")
    return row | {"note": "; ".join(notes)}
