"""Variants that a PCR made from the start of one template and the end of another."""

import numpy as np

from metashard.amplicon.comparing import edits_of
from metashard.amplicon.kernels import edits
from metashard.amplicon.parameters import FAR_DIFFERENCES, MAJOR_FACTOR, NEAR_PARENTS, PARENT_FACTOR
from metashard.amplicon.sequences import DISPUTED, Sequences, packed, unmarked
from metashard.amplicon.variants import Variant
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64

_NEVER = 1 << 30

_find_parents = kernel(edits.find_parents)


def mark_chimeras(variants: list[Variant], has_long_reads: bool) -> dict[Variant, Variant]:
    """`variants` are most frequent first. Returns the main parent of each rough chimera of long reads.

    Such a variant gathers chimeras of many breaks, with poor reads of that parent, which is to take them all.
    """
    main_parents = {}
    for label in {variant.label for variant in variants}:
        pool = [variant for variant in variants if variant.label == label and not variant.fate]
        sequences = packed(unmarked(variant.bases) for variant in pool)
        reads = np.array([variant.reads for variant in pool], np.int64)
        costs = np.array([one.matches[0].cost if one.matches else len(one.bases) // 4 for one in pool], np.int64)
        is_member = np.array([bool(variant.call and variant.call.is_member) for variant in pool], bool)
        parents, both_costs = np.full((len(pool), 2), -1), np.column_stack([costs, np.where(is_member, costs, _NEVER)])
        _find_parents(sequences, len(pool), reads, both_costs, parents)
        is_parent = parents[:, 0] < 0
        for at in np.flatnonzero(is_parent & ~is_member & ((costs >= FAR_DIFFERENCES) | has_long_reads)).tolist():
            factor = 1 / PARENT_FACTOR if has_long_reads and costs[at] >= FAR_DIFFERENCES else MAJOR_FACTOR
            is_major = (is_member & (reads >= factor * reads[at])) | (reads >= max(factor, PARENT_FACTOR) * reads[at])
            major = np.flatnonzero(is_parent & is_major)[:NEAR_PARENTS]
            blend = _nearest_blend(pool[at].bases, sequences, major, has_long_reads) if len(major) > 1 else None
            if blend:
                differences, distance, left, right, nearest = blend
                if 2 * differences > min(costs[at], distance) or (
                    distance < FAR_DIFFERENCES and not is_member[nearest]
                ):
                    continue
                is_parent[at] = False
                if has_long_reads:
                    main_parents[pool[at]] = pool[nearest]
                else:
                    parents[at] = left, right
        for child, (left, right) in zip(pool, parents.tolist()):
            if left >= 0:
                child.fate, child.parents = "chimera", (pool[left], pool[right])
    return main_parents


def _nearest_blend(child: bytes, sequences: Sequences, parents: I64, skips_indels: bool) -> tuple[int, ...] | None:
    """The fewest differences from a start of one parent and the rest of another, and from the nearer alone.

    Then those two parents, and the nearer one.
    """
    sizes, flagged = edits_of(child, sequences, parents, min(len(child) // 2, 400))
    parents = parents[sizes >= 0]
    if not len(parents):
        return None
    positions, kinds = np.divmod(flagged >> 1, edits.EDIT_KINDS)
    cells = np.repeat(np.arange(len(parents)) * (len(child) + 2), sizes[sizes >= 0]) + positions + 1
    is_sure = (kinds < edits.DELETION) | (not skips_indels)
    is_sure &= np.frombuffer(child + bytes(1), np.uint8)[positions] < DISPUTED
    counts = np.bincount(cells[is_sure], minlength=len(parents) * (len(child) + 2))
    before = counts.reshape(len(parents), -1).cumsum(axis=1)
    after = before[:, -1:] - before
    totals = before.min(axis=0) + after.min(axis=0)
    left, right = before[:, totals.argmin()].argmin(), after[:, totals.argmin()].argmin()
    nearer = left if before[left, -1] <= before[right, -1] else right
    return (
        (int(totals.min()), int(before[nearer, -1]), *parents[[left, right, nearer]].tolist())
        if left != right
        else None
    )
