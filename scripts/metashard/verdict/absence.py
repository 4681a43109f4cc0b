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
    if unmatched / testable_share(profile) > needed:
        line.found_share_high = None
        line.conclude("inconclusive", "wide_group")
    elif bounds.hiding and (dna is None or dna > needed):
        line.found_share_high = None
        line.conclude("inconclusive", "hidden", [bounds.hiding[0].name])
    elif line.lacking:
        line.conclude("inconclusive", "also_means", line.lacking)
    elif bounds.unseen:
        line.conclude("inconclusive", "unseen", [taxa.taxonomy[species].name for species in bounds.unseen])
    elif max(limit or 0, bound or 0, dna or 0) > needed:
        line.conclude("inconclusive", "above_limit")
    else:
        line.conclude("not_found" if line.declared == "present" else "absent", "below_limit")


def withhold_negatives(lines: list[Line]) -> None:
    """A sample that is not valid clears nothing, and contradicts no ingredient."""
    for line in lines:
        if line.outcome in ("absent", "not_found"):
            line.conclude("inconclusive", "not_valid")
