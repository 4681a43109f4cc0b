"""What the pages and the console call a finding, and the total that its share is of."""

from collections.abc import Sequence
from dataclasses import replace

from metashard.model.result import Finding, Profile
from metashard.taxonomy.tree import ROOT, Taxonomy
from metashard.verdict.ingredients import common_name
from metashard.verdict.shares import measured_in

NAMED_MEMBERS = 3


def share_unit(profile: Profile, markers: Sequence[str]) -> str:
    """What a `genome_share` is a share of. `markers` are those of the finding, or of the line."""
    if len(profile.markers) < 2 or not markers:
        return measured_in(profile)
    return f"{' and '.join(markers)} reads"


def after_nearest(relative: Finding, taxonomy: Taxonomy) -> Finding:
    """A relative under the name of its nearest species, as in the matrices. A genus may have several."""
    if not relative.members:
        return replace(relative, name="no known taxon") if relative.taxid == ROOT else relative
    nearest = taxonomy[relative.members[0]]
    return replace(relative, name=nearest.name, rank=nearest.rank)


def everyday_name(finding: Finding, taxonomy: Taxonomy) -> str:
    """What follows the scientific name in brackets: "cattle", or for an ambiguous Bos "cattle or zebu"."""
    own = common_name(finding.name)
    if finding.status != "ambiguous":
        return own
    if len(finding.members) > 1:
        return name_of_group(finding.name, finding.members, taxonomy)
    if finding.could_be_relative:
        return f"{own or 'this species'}, or a close relative"
    return own


def name_of_group(name: str, members: Sequence[int], taxonomy: Taxonomy) -> str:
    """By the species that a shopper knows. Empty if it has none, as a group of bacteria."""
    species = [taxonomy[taxid].name for taxid in members]
    if name in species:  # a farm animal among its wild cousins keeps its plain name
        return common_name(name)
    names = list(dict.fromkeys(filter(None, map(common_name, species))))
    if len(names) > NAMED_MEMBERS or (names and not all(map(common_name, species))):
        names = [*names[:NAMED_MEMBERS], "a relative"]
    if len(names) < 2:
        return "".join(names) or common_name(name)
    return f"{', '.join(names[:-1])} or {names[-1]}"
