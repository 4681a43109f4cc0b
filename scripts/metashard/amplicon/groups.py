"""Gathers the variants of each taxon, and gives every variant its fate."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from metashard.amplicon.identity import at_least
from metashard.amplicon.kernels.cutting import FORMS, NO_PRIMER, WHOLE
from metashard.amplicon.parameters import BY_PRODUCT_SHARE, MIN_MARKER_SHARE, MIN_RELATIVE_SHARE, SHORT_INSERT_BASES
from metashard.amplicon.reactions import Reaction, reads_of
from metashard.amplicon.variants import Variant
from metashard.model.targets import is_host
from metashard.settings import Settings
from metashard.taxonomy.tree import ROOT, Taxonomy


@dataclass(eq=False)
class Group:
    """The variants of one row, most frequent first."""

    role: str  # member, relative, host, chimera
    taxid: int
    variants: list[Variant]
    min_reads: int  # that a finding needs

    @cached_property
    def reads(self) -> int:
        return reads_of(self.variants)

    @cached_property
    def species(self) -> list[int]:
        """The taxids that fit as well as any, the nearest first. Variants of one species alone settle it."""
        own = [variant for variant in self.variants if variant.species == (self.taxid,) and variant.is_sure]
        if self.role == "member" and suffice(own, self.min_reads):
            return [self.taxid]
        return list(dict.fromkeys(taxid for variant in self.variants for taxid in variant.species))

    @cached_property
    def by_marker(self) -> Counter[str]:
        return reads_by_marker(self.variants)

    @property
    def marker(self) -> str:
        return self.by_marker.most_common(1)[0][0]

    @property
    def doubtful(self) -> list[Variant]:
        """Those that may be of a species that the database lacks."""
        return [variant for variant in self.variants if not variant.is_sure]

    @property
    def is_sure(self) -> bool:
        """Whether its species is there, whatever the doubtful variants are."""
        return suffice([variant for variant in self.variants if variant.is_sure], self.min_reads)

    @property
    def may_hold_a_relative(self) -> bool:
        return suffice(self.doubtful, self.min_reads) and reads_of(self.doubtful) >= BY_PRODUCT_SHARE * self.reads


def reads_by_marker(variants: list[Variant]) -> Counter[str]:
    reads: Counter[str] = Counter()
    for variant in variants:
        reads[variant.marker] += variant.reads
    return reads


def suffice(variants: list[Variant], min_reads: int) -> bool:
    """Single reads do not add up to a finding: nothing has removed their errors."""
    return reads_of(variants) >= min_reads and 2 * max(variant.reads for variant in variants) >= min_reads


def gather(variants: list[Variant], reactions: list[Reaction], taxonomy: Taxonomy, settings: Settings) -> list[Group]:
    """The groups that have the evidence for a row."""
    by_name = {reaction.name: reaction for reaction in reactions}
    rank = settings.abundance_rank if settings.method == "hits" else "species"
    by_row: dict[tuple[str, int], list[Variant]] = defaultdict(list)
    for variant in variants:
        role, taxid = _place(variant, by_name[variant.marker], taxonomy, settings)
        if role:
            by_row[role, at_least(taxonomy, taxid, rank) if role == "member" else taxid].append(variant)

    usable, groups = {reaction.name: reaction.usable_reads for reaction in reactions}, []
    for (role, taxid), own in sorted(by_row.items()):
        is_divided = role == "relative" or (role, rank) == ("member", "species")
        for part in _with_species_in_common(own) if is_divided else [own]:
            group = Group(role, taxid, part, settings.min_fragments)
            is_rare = all(reads < MIN_RELATIVE_SHARE * usable[name] for name, reads in group.by_marker.items())
            if role == "host" or (suffice(part, settings.min_fragments) and not (role == "relative" and is_rare)):
                groups.append(group)
    return groups


def _place(variant: Variant, reaction: Reaction, taxonomy: Taxonomy, settings: Settings) -> tuple[str, int]:
    """The role and the taxon of its row, if it can have one. It also gets the fate that it has without a row."""
    call = variant.counted_as.call
    if variant.fate:
        return ("chimera", call.taxid) if call and variant.is_exact_chimera else ("", 0)
    if call:
        # A relative is the host's only if the host is a clade that holds it.
        taxids = call.members if call.may_be_member else [call.taxid]
        host = next((taxid for taxid in taxids if is_host(taxid, taxonomy, settings)), None)
        if host:
            variant.fate = "host"
            return "host", host
    if call and (call.is_member or (call.may_be_member and reaction.is_understood)):
        variant.fate = "too_few"
        return "member", call.taxid
    if not reaction.is_understood:
        variant.fate = "no_primer"
    elif variant.origin:
        variant.fate = "by_product"
    elif call:
        variant.fate = "too_few"
        return "relative", call.taxid
    elif len(variant.bases) < SHORT_INSERT_BASES:
        variant.fate = "too_short"
    else:
        variant.fate = "no_match"
        if _is_amplicon(variant, reaction):
            return "relative", ROOT
    return "", 0


def _is_amplicon(variant: Variant, reaction: Reaction) -> bool:
    """It has both primers, or many reads with the same ends. The pieces of a spike-in start anywhere."""
    if variant.label == NO_PRIMER:
        return variant.whole_reads >= MIN_MARKER_SHARE * reaction.reads
    return variant.label % FORMS == WHOLE


def _with_species_in_common(variants: list[Variant]) -> list[list[Variant]]:
    """The largest group comes first."""
    groups: list[tuple[set[int], list[Variant]]] = []
    for variant in variants:
        species, own = set(variant.species or [ROOT]), [variant]
        for other in [group for group in groups if not species.isdisjoint(group[0])]:
            groups.remove(other)
            species, own = species | other[0], other[1] + own
        groups.append((species, own))
    return sorted((sorted(own, key=lambda one: -one.reads) for _, own in groups), key=lambda own: -reads_of(own))
