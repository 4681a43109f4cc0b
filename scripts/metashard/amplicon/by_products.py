"""Variants that are no organism of their own, because another variant explains them."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np

from metashard.amplicon.comparing import edits_of
from metashard.amplicon.parameters import BY_PRODUCT_SHARE, PARENT_FACTOR, RUN_BASES
from metashard.amplicon.sequences import packed, unmarked
from metashard.amplicon.variants import Variant

_RUN = re.compile(rb"(.)\1{%d,}" % (RUN_BASES - 1), re.DOTALL)


def find_origins(variants: list[Variant]) -> None:
    """Set `origin` among one marker's variants, which are most frequent first. Only doubtful ones can have one."""
    members = [one for one in variants if one.call and one.call.may_be_member and not one.is_lonely]
    by_runs = {_without_runs(one): one for one in reversed(members) if one.is_sure}
    by_species = {species: one for one in reversed(members) for species in one.best_species}
    with_nuclei = [one for one in members if one.call and not one.call.is_prokaryote]
    for variant in (variant for variant in variants if not variant.is_sure):
        # A variant of one strand is the sequencer's, however frequent.
        least = variant.reads if variant.is_one_sided else variant.reads / BY_PRODUCT_SHARE
        origin = by_runs.get(_without_runs(variant))
        if not origin and variant.call and variant.call.may_be_member:
            origin = _of_its_species(variant, by_species, least)
        elif not origin:  # among bacteria, which have no nuclear copies, rare relatives are common
            origin = _as_near_as_a_reference(variant, [one for one in with_nuclei if one.reads > least])
        variant.origin = origin and (origin.origin or origin)


def doubt_copies_of_strangers(variants: list[Variant]) -> None:
    """A variant that is nearer to a frequent stranger than to its reference may be another copy of that one's gene."""
    strangers = [one for one in variants if one.call and not one.call.is_member]
    for variant in variants:
        call = variant.call
        if call and call.is_sure and variant.matches[0].sure_differences > 1:
            frequent = [one for one in strangers if PARENT_FACTOR * one.reads > variant.reads]
            near = [one for one in frequent if not set(one.species).isdisjoint(call.members)]
            if _first_within(variant, near, variant.matches[0].sure_differences - 1):
                variant.call = replace(call, is_sure=False)


def _without_runs(variant: Variant) -> bytes:
    """Ion Torrent and Nanopore miscount a run of one base in many reads, so its length alone claims nothing."""
    return _RUN.sub(rb"\1" * (RUN_BASES - 1), unmarked(variant.bases))


def _of_its_species(variant: Variant, by_species: dict[int, Variant], least_reads: float) -> Variant | None:
    """Of that, it may be an error, a chimera or another copy of the gene."""
    nearest = (match.species for match in variant.matches if match.cost <= variant.matches[0].cost + 1)
    rivals = (by_species[species] for species in nearest if species in by_species)
    return max((one for one in rivals if one.reads > least_reads), key=lambda one: one.reads, default=None)


def _as_near_as_a_reference(variant: Variant, frequent: list[Variant]) -> Variant | None:
    """Of that, it may be a nuclear copy. An old one shares too few seeds with its species to be matched to it."""
    limit = variant.matches[0].differences + 1 if variant.matches else len(variant.bases) // 4
    return _first_within(variant, frequent, limit)


def _first_within(variant: Variant, others: list[Variant], edits: int) -> Variant | None:
    sizes, _ = edits_of(variant.bases, packed(one.bases for one in others), np.arange(len(others)), edits)
    return next(compress(others, sizes >= 0), None)
