"""Variants that are no organism of their own, because another variant explains them."""

import re

from metashard.amplicon.parameters import BY_PRODUCT_SHARE, RUN_BASES
from metashard.amplicon.sequences import unmarked
from metashard.amplicon.variants import Variant

_RUN = re.compile(rb"(.)\1{%d,}" % (RUN_BASES - 1), re.DOTALL)


def find_origins(variants: list[Variant]) -> None:
    """Set `origin` among one marker's variants, which are most frequent first. Only doubtful ones can have one."""
    members = [one for one in variants if one.call and one.call.may_be_member and not one.is_lonely]
    by_runs = {_without_runs(one): one for one in reversed(members) if one.call and one.call.is_sure}
    by_species = {species: one for one in reversed(members) for species in one.best_species}
    for variant in variants:
        if variant.call and not variant.call.is_sure:
            variant.origin = by_runs.get(_without_runs(variant)) or _far_more_frequent(variant, by_species)


def _without_runs(variant: Variant) -> bytes:
    """Ion Torrent and Nanopore miscount a run of one base in many reads, so its length alone claims nothing."""
    return _RUN.sub(rb"\1" * (RUN_BASES - 1), unmarked(variant.bases))


def _far_more_frequent(variant: Variant, by_species: dict[int, Variant]) -> Variant | None:
    """A variant of one of its nearest species. Of that, it may be an error, a chimera or a nuclear copy."""
    call = variant.call
    if call and call.is_prokaryote and not call.may_be_member:
        return None  # they have no nuclear copies, and rare relatives are common
    nearest = (match.species for match in variant.matches if match.cost <= variant.matches[0].cost + 1)
    rivals = (by_species[species] for species in nearest if species in by_species)
    origin = max(rivals, key=lambda one: one.reads, default=None)
    if origin and variant.reads < BY_PRODUCT_SHARE * origin.reads:
        return origin.origin or origin
    return None
