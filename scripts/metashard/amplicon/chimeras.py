"""Variants that a PCR made from the start of one template and the end of another."""

import numpy as np

from metashard.amplicon.denoising import edits_of
from metashard.amplicon.kernels import edits
from metashard.amplicon.sequences import Sequences, packed
from metashard.amplicon.variants import Variant
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64

PARENT_FACTOR = 3  # each parent of a chimera has so many times its reads
MAJOR_PARENT_FACTOR = 10  # or one has so many, and the other fits a reference better than the chimera does
FAR_DIFFERENCES = 6  # so far from any reference, two major parents need only halve the differences
NEAR_PARENTS = 30

_shared_ends = kernel(edits.shared_ends)


def mark_chimeras(variants: list[Variant]) -> None:
    """`variants` are most frequent first."""
    for sites in {variant.sites for variant in variants}:
        pool = [variant for variant in variants if variant.sites == sites]
        sequences, reads = packed(variant.bases for variant in pool), np.array([variant.reads for variant in pool])
        costs = np.array([variant.matches[0].cost if variant.matches else len(variant.bases) // 4 for variant in pool])
        is_member = np.array([bool(variant.call and variant.call.is_member) for variant in pool])
        prefixes, suffixes = np.empty((2, len(pool)), np.int64)
        for at, child in enumerate(pool):
            _shared_ends(sequences, len(pool), at, prefixes, suffixes)
            is_other = np.maximum(prefixes, suffixes) < len(child.bases)
            frequent, major = (is_other & (reads >= n * child.reads) for n in (PARENT_FACTOR, MAJOR_PARENT_FACTOR))
            better = is_other & is_member & (costs < costs[at])
            for lefts, rights in ((frequent, frequent), (major, better), (better, major)):
                starts, ends = prefixes * lefts, suffixes * rights
                left = int(starts.argmax())
                ends[left] = 0  # one variant with a deletion is no chimera
                if starts[left] + ends.max() >= len(child.bases):
                    child.parents = pool[left], pool[int(ends.argmax())]
                    break
            if not child.parents and not is_member[at] and costs[at] >= FAR_DIFFERENCES:
                parents = np.flatnonzero(major & is_member)[:NEAR_PARENTS]
                differences, left, right = _nearest_blend(child.bases, sequences, parents)
                if 2 * differences <= costs[at] and left != right:
                    child.parents = pool[left], pool[right]


def _nearest_blend(child: bytes, sequences: Sequences, parents: I64) -> tuple[int, int, int]:
    """The fewest differences from any start of one parent and the rest of another, and those two."""
    sizes, flagged = edits_of(child, sequences, parents, min(len(child) // 2, 400))
    if not len(parents := parents[sizes >= 0]):
        return len(child), 0, 0
    before = np.zeros((len(parents), len(child) + 2), np.int64)
    rows = np.repeat(np.arange(len(parents)), sizes[sizes >= 0])
    np.add.at(before, (rows, (flagged >> 1) // edits.EDIT_KINDS + 1), 1)
    before = before.cumsum(axis=1)
    after = before[:, -1:] - before
    totals = before.min(axis=0) + after.min(axis=0)
    cut = totals.argmin()
    return int(totals[cut]), int(parents[before[:, cut].argmin()]), int(parents[after[:, cut].argmin()])
