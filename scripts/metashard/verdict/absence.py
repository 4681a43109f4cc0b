"""Whether a taxon without a finding is shown to be missing."""

from metashard.model.result import Profile
from metashard.verdict.bounds import bounds_of, testable_share, unmatched_share
from metashard.verdict.records import Criteria, Line
from metashard.verdict.shares import Shares
from metashard.verdict.taxa import Taxa


def settle_absence(line: Line, profile: Profile, shares: Shares, taxa: Taxa, criteria: Criteria) -> None:
    """Fill in the line's bounds and outcome. Only a taxon that no doubt is left about is missing."""
    bounds = bounds_of(line.taxa, profile, taxa)
    bound, limit, line.share_of = shares.limits(line.taxa, bounds.share, bounds.detection_limit)
    line.found_share_high, line.detection_limit = bound, limit
    # A declared ingredient is missing only if that much of it would have been found.
    needed = line.declared_share or criteria.required_limit
    is_shotgun = profile.library != "amplicon"
    unmatched = unmatched_share(profile) if is_shotgun and any(map(taxa.is_wide, line.taxa)) else 0
    line.dna_share_high = bounds.dna and min(bounds.dna + unmatched, 1.0)
    dna = line.dna_share_high and line.dna_share_high / testable_share(profile)
    lacking = _lacking(line, profile, taxa)
    if unmatched / testable_share(profile) > needed:
        line.found_share_high = None
        line.conclude("inconclusive", "wide_group")
    elif bounds.hiding and (dna is None or dna > needed):
        line.found_share_high = None
        line.conclude("inconclusive", "hidden", [bounds.hiding[0].name])
    elif lacking:
        line.conclude("inconclusive", "also_means", lacking)
    elif bounds.unseen:
        line.conclude("inconclusive", "unseen", [taxa.taxonomy[species].name for species in bounds.unseen])
    elif max(limit or 0, bound or 0, dna or 0) > needed:
        line.conclude("inconclusive", "above_limit")
    else:
        line.conclude("not_found" if line.declared == "present" else "absent", "below_limit")


def _lacking(line: Line, profile: Profile, taxa: Taxa) -> list[str]:
    """The word's species that the database lacks, and that may be in the sample: unnamed, beside their kin."""
    if line.lacking and (profile.library != "amplicon" or line.declared != "present"):
        return line.lacking
    ancestor = taxa.taxonomy.common_ancestor(line.taxa)
    family = taxa.taxonomy.at_rank(ancestor, "family") or ancestor
    names = dict.fromkeys(name for entry in line.entries for name in entry.taxa if not taxa.find(name))
    unnamed = [row.taxid for row in profile.findings if names and (row.status == "relative" or row.could_be_relative)]
    return [
        name for name in names if any(taxa.is_within(one, [taxa.find(name.split()[0]) or family]) for one in unnamed)
    ]


def withhold_negatives(lines: list[Line]) -> None:
    """A sample that is not valid clears nothing, and contradicts no ingredient."""
    for line in lines:
        if line.outcome in ("absent", "not_found"):
            line.conclude("inconclusive", "not_valid")
