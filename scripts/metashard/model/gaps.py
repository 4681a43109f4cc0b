"""Makes a reference with runs of N, such as a hard-masked one, compare fairly with its sisters.

A species' fragments in its gaps match only the sisters, and would pass for those or for a relative. But they are like
the fragments outside the gaps. So each takes the mismatch count of such a fragment that the other references see alike.
A long read is compared on its pieces outside the gaps.
"""

from dataclasses import replace
from functools import cache

import numpy as np

from metashard.bits.layout import FIELD_MASK, GENOME_SHIFT, I64, PIECE_BASES, POSITION_MASK
from metashard.index.database import OpenDatabase
from metashard.model.counting import evenly_spread, overlaps
from metashard.model.kernels.bundles import COUNTS
from metashard.model.merged import MergedHits
from metashard.model.parameters import MIN_GAP_SHARE
from metashard.model.subsample import Mask, Subsample
from metashard.store import Block


def share_outside_gaps(database: OpenDatabase, genome: int, span: float) -> float:
    """Of a member's fragments, those that touch no N."""
    reference, gaps = database.genomes[genome], database.gaps(genome)
    if not len(gaps):
        return 1.0
    stretches = np.append(gaps[:, 0], 64 * reference.words) - np.append(0, gaps[:, 1])
    inside_stretches = float((stretches - span).clip(0).sum()) / max(int(stretches.sum()), 1)
    return max((1 - reference.gap_bases / reference.haploid_bases) * inside_stretches, MIN_GAP_SHARE)


def long_reads_outside_gaps(hits: MergedHits, database: OpenDatabase) -> MergedHits:
    """Without the pieces that lie in the gaps of a reference that the rest of their read matches."""
    gapped = [at for at, genome in enumerate(database.genomes) if genome.gap_bases > MIN_GAP_SHARE * genome.bases]
    if not hits.has_long_reads or not gapped:
        return hits
    gaps_of = cache(database.gaps)
    outside = cache(lambda genome: share_outside_gaps(database, genome, PIECE_BASES))

    def table(block: int) -> Block:
        whole = hits.table(block)
        counts, rows = whole["counts"], whole["rows"].reshape(-1, 2)
        starts = hits.reads(block, ("piece_starts",))["piece_starts"]
        read_of = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        piece_of = np.repeat(np.arange(len(counts)), counts)
        genomes, positions = rows[:, 1] >> GENOME_SHIFT, rows[:, 1] >> 1 & POSITION_MASK
        matched, is_kept = np.bincount(read_of, counts > 0), np.ones(len(rows), bool)
        for genome in np.intersect1d(gapped, genomes).tolist():
            own = np.flatnonzero(genomes == genome)
            in_gap = overlaps(gaps_of(genome), positions[own], positions[own] + (rows[own, 0] & FIELD_MASK))
            is_kept[own[in_gap]] = False
            is_clean = np.bincount(piece_of[own[~in_gap]], minlength=len(counts)) > 0
            is_of_its_kin = np.bincount(read_of, is_clean) >= np.maximum(matched * outside(genome) / 4, 1)
            is_kept &= (is_clean | ~is_of_its_kin[read_of])[piece_of]
        counts = np.bincount(piece_of[is_kept], minlength=len(counts)).astype(np.uint8)
        return {"counts": counts, "rows": rows[is_kept].ravel()}

    return replace(hits, table=table)


def with_gaps_filled(subsample: Subsample, database: OpenDatabase) -> Subsample:
    gapped = [genome for genome, reference in enumerate(database.genomes) if reference.gap_bases]
    if subsample.are_long or not gapped:
        return subsample
    subsample = subsample.without(_touch_gaps(subsample, database, gapped))
    if not len(subsample.weights):
        return subsample
    leaders = np.unique(subsample.species[subsample.match_starts[:-1]])
    span = float(subsample.spans.mean())
    for species in leaders[np.isin(subsample.measured[leaders], gapped)].tolist():
        outside = share_outside_gaps(database, int(subsample.measured[species]), span)
        if outside < 1 - MIN_GAP_SHARE:
            subsample = subsample.with_imputed(species, *_imputed_mismatches(subsample, species, outside))
    return subsample


def _touch_gaps(subsample: Subsample, database: OpenDatabase, gapped: list[int]) -> Mask:
    """For each match. Its mismatches are then the reference's fault."""
    touches, genomes = np.zeros(len(subsample.species), bool), subsample.places >> GENOME_SHIFT
    for genome in np.intersect1d(gapped, genomes).tolist():
        matches, gaps = np.flatnonzero(genomes == genome), database.gaps(genome)
        starts = subsample.places[matches] >> 1 & POSITION_MASK
        ends = starts + subsample.spans[subsample.fragment_of[matches]]
        touches[matches] = overlaps(gaps, starts, ends)
    return touches


def _imputed_mismatches(subsample: Subsample, species: int, outside: float) -> tuple[I64, np.ndarray]:
    """The fragments that may lie in the species' gaps, ascending, and a mismatch count for each."""
    best, second = _best_two_others(subsample, species)
    classes = best * (COUNTS * len(subsample.measured) + 1) + second + 1
    own = subsample.matches_by_species[species]
    own = own[best[subsample.fragment_of[own]] >= 0]
    own = own[np.argsort(classes[subsample.fragment_of[own]], kind="stable")]
    donors = subsample.fragment_of[own]
    is_unmatched = best >= 0
    is_unmatched[donors] = False
    fragments = np.flatnonzero(is_unmatched)

    # A distant species shares a few genes with this one. Its other fragments are not in the gaps.
    cells = int(best.max()) + 2
    matched, unmatched = (np.bincount(best[some], subsample.weights[some], cells) for some in (donors, fragments))
    in_gaps = matched * (1 / outside - 1)
    fragments = fragments[evenly_spread(len(fragments)) * unmatched[best[fragments]] < in_gaps[best[fragments]]]

    # Donors are drawn by their weight: those of the same class, or else those with the same best match.
    weights_so_far = np.append(0, subsample.weights[donors].cumsum())
    low, high = (np.searchsorted(classes[donors], classes[fragments], side) for side in ("left", "right"))
    wide_low, wide_high = (np.searchsorted(best[donors], best[fragments], side) for side in ("left", "right"))
    low, high = np.where(high > low, low, wide_low), np.where(high > low, high, wide_high)
    drawn = weights_so_far[low] + evenly_spread(len(fragments)) * (weights_so_far[high] - weights_so_far[low])
    chosen = np.minimum(np.searchsorted(weights_so_far, drawn, "right") - 1, high - 1)
    return fragments, subsample.mismatches[own[chosen]]


def _best_two_others(subsample: Subsample, species: int) -> I64:
    """(2, fragments): species * COUNTS + mismatches of the two best matches in other species; -1 is none."""
    found = np.full((2, len(subsample.weights)), -1)
    for of_rank, matches in zip(found, subsample.best_two(np.flatnonzero(subsample.species != species))):
        of_rank[subsample.fragment_of[matches]] = subsample.species[matches] * COUNTS + subsample.mismatches[matches]
    return found
