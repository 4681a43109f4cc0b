"""What a sample may hold beyond its findings: DNA that is unknown, and taxa that were not found."""

import math
from typing import NamedTuple

from metashard.model.result import COUNTED, Finding, Profile, dna_share_of
from metashard.verdict.shares import Share
from metashard.verdict.taxa import Taxa


class Bounds(NamedTuple):
    """None is undefined."""

    share: float | None  # as `genome_share`
    detection_limit: float | None
    dna: float | None  # as `dna_share`
    hiding: list[Finding]  # the relatives that may be the taxon
    unseen: list[int]  # its species that nothing could have shown


def is_counted(finding: Finding) -> bool:
    """A target inside an ambiguous finding may have an `ambiguous` row without reads, which is no finding."""
    return finding.status in COUNTED and (finding.reads > 0 or finding.genome_share is not None)


def relatives_of(profile: Profile) -> list[Finding]:
    return [row for row in profile.findings if row.status == "relative"]


def whole_of(profile: Profile) -> str:
    """What `dna_share` is a share of."""
    return "all reads" if profile.library == "amplicon" or profile.unknown_share is None else "the DNA"


def is_against_organelles(profile: Profile) -> bool:
    """Then most shotgun reads match nothing, and a bound of `dna_share` leaves out the taxon's nuclear DNA."""
    return not profile.has_whole_genomes and profile.library != "amplicon"


def testable_whole(profile: Profile) -> str:
    """What `testable_share` is."""
    return "the recognised DNA" if is_against_organelles(profile) else whole_of(profile)


def unmatched_share(profile: Profile) -> float:
    """What the findings and the relatives leave of the sample."""
    rows = [*filter(is_counted, profile.findings), *relatives_of(profile)]
    rest = round(1 - math.fsum(dna_share_of(row, profile) for row in rows), 6)  # the digits of the tables
    return max(rest, 0.0) if profile.reads else 0.0


def testable_share(profile: Profile) -> float:
    """The part of the DNA that references could match: against organelles and markers, only what is like them."""
    rows = [*filter(is_counted, profile.findings), *relatives_of(profile)]
    return 1.0 if profile.has_whole_genomes else math.fsum(dna_share_of(row, profile) for row in rows) or 1.0


def unknown_dna(profile: Profile, ignored: list[Finding]) -> Share:
    """Without the `ignored` relatives. Against organelles and markers, only relatives are a sign of an organism."""

    def total(rows: list[Finding]) -> list[float]:
        ends = [(row.dna_share, row.dna_share_low, row.dna_share_high) for row in rows]
        shares = [[dna_share_of(row, profile) if end is None else end for end in of] for row, of in zip(rows, ends)]
        return [math.fsum(share[at] for share in shares) for at in range(3)]

    if not profile.has_whole_genomes:
        value, low, high = total([row for row in relatives_of(profile) if row not in ignored])
        whole = testable_share(profile)
        return Share(value / whole, low / whole, min(high / whole, 1.0), testable_whole(profile))
    if profile.unknown_share is None:
        ends = [1 - total(list(filter(is_counted, profile.findings)))[0]] * 3
    else:
        ends = [profile.unknown_share, profile.unknown_share_low or 0, profile.unknown_share_high or 0]
    less, least, most = total(ignored)
    return Share(max(ends[0] - less, 0), max(ends[1] - most, 0), max(ends[2] - least, 0), whole_of(profile))


def bounds_of(clades: list[int], profile: Profile, taxa: Taxa) -> Bounds:
    """Of clades without a finding. Bounds add up over their species; the detection limit is that of the worst."""
    within = {species for clade in clades for species in taxa.species_within(clade)}
    species = {one for one in within if one in clades or not taxa.is_within(one, taxa.tolerated)} or within
    share, limit = profile.limits_of(species)
    for row in profile.findings:
        if [row.taxid] == clades and not is_counted(row) and row.status not in ("relative", "rejected"):
            share, limit = row.genome_share_high, row.detection_limit  # its own row knows of a sister that hides it

    # `dna_bound` holds the relatives that may be a species of the database. A clade also holds those that are none.
    wider = [clade for clade in clades if not taxa.is_species(clade)]
    relatives = [row for row in relatives_of(profile) if not taxa.is_tolerated(row)]
    bounded = [row for row in relatives if species.intersection(row.could_be)]
    near = [row for row in relatives if row not in bounded and _may_lie_within(row, wider, profile, taxa)]
    dna = profile.dna_bound(species)
    if dna is not None:
        dna = min(dna + math.fsum(row.dna_share_high or dna_share_of(row, profile) for row in near), 1.0)
    unseen = [one for one in sorted(species) if _is_unseen(one, profile)] if None in (dna, limit) else []
    if not unseen and (share, limit) == (None, None):
        unseen = sorted(species)
    return Bounds(share, limit, dna, bounded + near, unseen)


def _may_lie_within(relative: Finding, clades: list[int], profile: Profile, taxa: Taxa) -> bool:
    if relative.could_be_in:
        return any(taxa.is_within(taxid, clades) for taxid in relative.could_be_in)
    if profile.library == "amplicon" and not relative.members:  # within a family, it would be like a reference
        return any(not taxa.taxonomy.at_rank(clade, "family") for clade in clades)
    return taxa.is_within(relative.taxid, clades) or taxa.may_be(relative, clades)


def _is_unseen(species: int, profile: Profile) -> bool:
    has_dna_bounds = profile.unknown_share is not None
    return profile.limits_of([species]) == (None, None) or (has_dna_bounds and profile.dna_bound([species]) is None)
