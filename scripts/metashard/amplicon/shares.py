"""The shares of an amplicon sample's sources, with their intervals. No marker dilutes another."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from metashard.amplicon.bounds import wilson_interval
from metashard.amplicon.groups import Group, reads_by_marker
from metashard.amplicon.reactions import Reaction, reads_of
from metashard.amplicon.variants import Variant
from metashard.model.result import Finding, Profile


def share_out(profile: Profile, sources: dict[Group, Finding], shared: list[Group], reactions: list[Reaction]) -> None:
    """`shared` are the sources within `share_within`."""
    usable = Counter({reaction.name: reaction.usable_reads for reaction in reactions})
    total = usable.total()
    if not total:
        return
    worked = [reaction.name for reaction in reactions if reaction.worked and usable[reaction.name]]
    variants = [variant for reaction in reactions for variant in reaction.variants if variant.is_usable]
    placed = reads_by_marker(variants)  # the other reads may be poor reads of the sources

    def highest(reads: Mapping[str, float], totals: Counter[str]) -> float:
        """Of all reads, or within any marker that worked."""
        parts = [(reads[name], totals[name]) for name in worked if reads.get(name)]
        return max(wilson_interval(*part)[1] for part in [(sum(reads.values()), totals.total()), *parts])

    at_most = _most_reads(variants)
    for group, row in sources.items():
        is_one_species = group.role == "member" and group.species == [group.taxid]
        row.dna_share = group.reads / total
        row.dna_share_low = wilson_interval(_least_reads(group, row), total)[0]
        row.dna_share_high = highest(at_most[group.taxid] if is_one_species else group.by_marker, placed)
    _share_within_markers([group for group in shared if group.role == "member"], sources)

    # A row that equals no reference may be of a relative.
    members = [group for group in sources if group.role == "member"]
    exact = [group for group in members if any(variant.is_exact for variant in group.variants)]
    known = reads_by_marker([variant for group in exact for variant in group.variants if variant.is_sure])
    unknown = sum(group.reads for group in sources if group.role == "relative")
    profile.unknown_share = (total - sum(group.reads for group in members)) / total
    profile.unknown_share_low = min(wilson_interval(unknown, total)[0], profile.unknown_share)
    profile.unknown_share_high = highest(usable - known, usable)


def _share_within_markers(members: list[Group], rows: dict[Group, Finding]) -> None:
    totals = sum((group.by_marker for group in members), Counter[str]())
    for group in members:
        row, reads, total = rows[group], group.by_marker[group.marker], totals[group.marker]
        row.genome_share = reads / total
        row.genome_share_low, row.genome_share_high = wilson_interval(reads, total) if reads < total else (1.0, 1.0)


def _least_reads(group: Group, row: Finding) -> float:
    """Without those that may be a sister's."""
    if group.role == "relative":
        return group.reads
    variants = group.variants
    if row.status == "present":
        variants = [variant for variant in variants if variant.is_sure and len(variant.species) == 1]
    sisters = ([reads for taxid, reads in one.hidden.items() if taxid not in group.species] for one in variants)
    return max(reads_of(variants) - sum(max(reads, default=0) for reads in sisters), 0)


def _most_reads(variants: list[Variant]) -> dict[int, dict[str, float]]:
    """By taxid and marker: the reads that may be of the species."""
    most: dict[int, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for variant in variants:
        fitting = [*variant.possible_species, *variant.counted_as.possible_species]
        for taxid, reads in (variant.hidden | dict.fromkeys(fitting, variant.reads)).items():
            most[taxid][variant.marker] += reads
    return most
