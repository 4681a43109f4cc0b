"""Edit distances and edits by furthest-reaching diagonals (Ukkonen 1985), in time that grows with the distance."""

from numba import int64

from metashard.amplicon.sequences import ANY, UNSURE, Sequences
from metashard.bits.layout import I32, I64, U8
from metashard.bits.machine import inlined, jit, offset, trailing_zeros

# An edit is position * EDIT_KINDS + kind. Kinds 0 to 3 substitute A, C, G or T, and 5 to 8 insert them before it.
# An insertion or deletion in a run of one base lies at the run's end.
DELETION, INSERTION, EDIT_KINDS = 4, 5, 9
_UNREACHED = -(1 << 20)


def front_size(limit: int, slack: int = 0) -> int:
    return (limit + 1) * (2 * limit + slack + 5)


@jit
def align(own: U8, length: int, other: U8, other_length: int, limit: int, slack: int, front: I32) -> int:
    """Edits << 32 | the last diagonal's column, or -1 beyond `limit` edits.

    With `slack`, `own` may start anywhere in the first `slack` bases of `other`, and end anywhere.
    front[edits, column] is how far into `own` a diagonal gets; its column is its shift + limit + 2.
    """
    if limit < 0 or (not slack and abs(length - other_length) > limit):
        return -1
    width = 2 * limit + slack + 5
    for edits in range(limit + 1):
        row = offset(front, edits * width + limit + 2)
        above = offset(row, -width)
        row[-edits - 2] = row[-edits - 1] = row[slack + edits + 1] = row[slack + edits + 2] = _UNREACHED
        for shift in range(-edits, slack + edits + 1):
            at = max(above[shift] + 1, above[shift + 1] + 1, above[shift - 1]) if edits else 0
            at = min(at, length, other_length - shift)
            if at < 0 or at + shift < 0:
                row[shift] = _UNREACHED
                continue
            while at < length and at + shift < other_length and own[at] & other[at + shift] & ANY:
                at += 1
            row[shift] = at
            if at == length and (slack or at + shift == other_length):
                return edits << 32 | shift + limit + 2
    return -1


@jit
def trace(other: U8, other_length: int, aligned: int, limit: int, slack: int, front: I32, out: I32) -> int:
    """The edits that turn `own` into `other`, in order, each << 1 | whether it rests on an unsure base."""
    width = 2 * limit + slack + 5
    shift = (aligned & 0xFFFFFFFF) - limit - 2
    for edit in range((aligned >> 32) - 1, -1, -1):
        row = offset(front, edit * width + limit + 2)
        same, deleted, inserted = row[shift], row[shift + 1], row[shift - 1]
        if same + shift >= other_length:
            same = _UNREACHED
        if same >= deleted and same + 1 >= inserted:
            at, kind = same, trailing_zeros(int64(other[same + shift]))
        elif deleted + 1 >= inserted:
            at, kind, shift = deleted, DELETION, shift + 1
        else:
            at, kind, shift = inserted, INSERTION + trailing_zeros(int64(other[inserted + shift - 1])), shift - 1
        out[edit] = (at * EDIT_KINDS + kind) << 1 | (other[min(max(at + shift, 0), other_length - 1)] & UNSURE != 0)
    return 0


@inlined
def _sequence(sequences: Sequences, number: int) -> tuple[U8, int]:
    start = sequences.starts[number]
    return offset(sequences.bases, start), sequences.starts[number + 1] - start


@jit
def find_nearest(
    reads: Sequences, chosen: I64, count: int, variants: Sequences, size: int, front: I32, found: I64, distances: I64
) -> int:
    """For each chosen read, the first of the variants that is nearest, if it is nearer than `distances` says."""
    for at in range(count):
        read, length = _sequence(reads, chosen[at])
        for number in range(size):
            variant, variant_length = _sequence(variants, number)
            aligned = align(variant, variant_length, read, length, distances[at] - 1, 0, front)
            if aligned >= 0:
                found[at], distances[at] = number, aligned >> 32
    return 0


@jit
def list_edits(
    variant: U8, length: int, reads: Sequences, chosen: I64, count: int, limit: int, front: I32, sizes: I64, out: I32
) -> int:
    """The edits of the chosen reads, end to end, as `trace` gives them. A read beyond `limit` has size -1."""
    filled = 0
    for at in range(count):
        read, read_length = _sequence(reads, chosen[at])
        aligned = align(variant, length, read, read_length, limit, 0, front)
        sizes[at] = aligned >> 32
        if aligned >= 0:
            trace(read, read_length, aligned, limit, 0, front, offset(out, filled))
            filled += aligned >> 32
    return filled


@jit
def shared_ends(variants: Sequences, size: int, child: int, prefixes: I64, suffixes: I64) -> int:
    """How many first, and how many last, bases the child shares with each variant."""
    own, length = _sequence(variants, child)
    for number in range(size):
        other, other_length = _sequence(variants, number)
        most = min(length, other_length)
        prefix = suffix = 0
        while prefix < most and own[prefix] == other[prefix]:
            prefix += 1
        while suffix < most and own[length - 1 - suffix] == other[other_length - 1 - suffix]:
            suffix += 1
        prefixes[number], suffixes[number] = prefix, suffix
    return 0
