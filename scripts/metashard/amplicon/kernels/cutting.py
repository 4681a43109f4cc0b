"""Cuts the insert, which lies between the primers, out of each read.

cutadapt's aligner would cost a Python call for each read, primer and end; this takes a batch as the split reads it.
"""

from typing import NamedTuple

from numba import int64

from metashard.amplicon.sequences import ANY, UNSURE, Sequences
from metashard.bits.layout import I64, U8
from metashard.bits.machine import inlined, jit, offset, trailing_zeros

SEARCHED_BASES = 400  # from each end: room for an adapter, a barcode and a tail, or for reading past a short amplicon
MIN_OVERLAP = 12  # of mates
MIN_PRIMER_END = 8  # bases of the far primer that count where the read stops within it
NO_SITE = -1
ORIENTING_KMER = 12


class Primers(NamedTuple):
    size: int
    masks: I64  # (size, 16): for each base's code, the primer's positions that allow it
    lengths: I64
    limits: I64  # edits
    sites: I64


class Mates(NamedTuple):
    size: int
    places: I64  # (size, 4): start and length of the first mate, then of the second
    bases: U8


@inlined
def _turn(source: U8, length: int, target: U8) -> None:
    for at in range(length):
        base = source[length - 1 - at]
        target[at] = (base & 1) << 3 | (base & 2) << 1 | (base & 4) >> 1 | (base & 8) >> 3 | base & UNSURE


@jit
def find_primer(read: U8, length: int, primers: Primers, other_site: int) -> tuple[int, int, int]:
    """The site, end and spare edits of the primer that fits best, by Myers' (1999) bit vectors."""
    site, end, fewest, spare = NO_SITE, 0, 64, 0
    for primer in range(primers.size):
        if primers.sites[primer] == other_site:
            continue
        masks, top = offset(primers.masks, 16 * primer), primers.lengths[primer] - 1
        plus, minus, edits = -1, 0, top + 1
        best, best_end, first_end = min(primers.limits[primer] + 1, fewest), 0, -1
        for at in range(min(length, SEARCHED_BASES)):
            equal = masks[read[at] & ANY]
            across = (((equal & plus) + plus) ^ plus) | equal
            rises, falls = minus | ~(across | plus), plus & across
            edits += (rises >> top & 1) - (falls >> top & 1)
            down = equal | minus
            plus, minus = falls << 1 | ~(down | rises << 1), rises << 1 & down
            if edits < best:
                best, best_end, first_end = edits, at + 1, at + 1
                if not edits:
                    return primers.sites[primer], at + 1, primers.limits[primer]
            elif edits == best and at == first_end:  # a wrong last base is likelier than a missing one
                best_end = at + 1
        if best_end:
            site, end, fewest, spare = primers.sites[primer], best_end, best, primers.limits[primer] - best
    return site, end, spare


@jit
def _find_primer_end(read: U8, length: int, primers: Primers, other_site: int) -> tuple[int, int]:
    """The site and end of a primer whose last bases, without a difference, start the read."""
    for primer in range(primers.size):
        size = primers.lengths[primer]
        for kept in range(min(size, length) if primers.sites[primer] != other_site else 0, MIN_PRIMER_END - 1, -1):
            at = 0
            while at < kept and primers.masks[16 * primer + (read[at] & ANY)] >> size - kept + at & 1:
                at += 1
            if at == kept:
                return primers.sites[primer], kept
    return NO_SITE, 0


@jit
def join_mates(first: U8, length: int, turned: U8, turned_length: int, target: U8) -> int:
    """The length of the fragment, or 0. It joins mates whose overlap is too short or too poor for the split."""
    best, best_shift = MIN_OVERLAP - 1, -1
    for shift in range(length - MIN_OVERLAP + 1):
        score = 0
        for at in range(min(length - shift, turned_length)):
            one, other = first[shift + at], turned[at]
            score += 1 if one & other & ANY else -1 if (one | other) & UNSURE else -4
            if score < -24:
                break
        if score > best:
            best, best_shift = score, shift
    if best_shift < 0:
        return 0
    for at in range(best_shift):
        target[at] = first[at]
    for at in range(turned_length):
        base = turned[at]
        if best_shift + at < length:
            one = first[best_shift + at]
            if one & base & ANY:
                base &= one
            elif (one ^ base) & UNSURE:
                base = min(one, base)
            else:  # trust the mate that read it earlier
                base = (one if best_shift + at < turned_length - at else base) | UNSURE
        target[best_shift + at] = base
    return best_shift + turned_length


@jit
def cut_inserts(mates: Mates, primers: Primers, joined: U8, turned: U8, sites: I64, inserts: Sequences) -> int:
    """Returns the number of pairs that it joined. `sites` (reads, 2) gets those before and after each insert.

    An insert runs from the lower site to the higher, or away from its only one. A read without any stays whole.
    """
    joins = 0
    for number in range(mates.size):
        place = offset(mates.places, 4 * number)
        read, length, mate, mate_length = (
            offset(mates.bases, place[0]),
            place[1],
            offset(mates.bases, place[2]),
            place[3],
        )
        if mate_length:
            _turn(mate, mate_length, turned)
            fragment = join_mates(read, length, turned, mate_length, joined)
            if fragment:
                read, length, mate_length, joins = joined, fragment, 0, joins + 1
        _turn(read, length, turned)
        near, start, near_spare = find_primer(read, length, primers, NO_SITE)
        far, cut, far_spare = find_primer(turned, length, primers, near)
        if far == NO_SITE and near_spare:
            far, cut = _find_primer_end(turned, length, primers, near)
        source, end = read, length - cut
        if near != NO_SITE and far != NO_SITE:
            if far < near:
                source, near, far, start, end = turned, far, near, cut, length - start
        else:  # one primer alone must fit better, as nothing confirms it
            mate_site, mate_start, mate_spare = find_primer(mate, mate_length, primers, NO_SITE)
            if mate_spare and (not near_spare or mate_site < near):
                source, near, start, end = mate, mate_site, mate_start, mate_length
            elif near_spare:
                end = length
            elif far_spare:
                source, near, start, end = turned, far, cut, length
            else:
                near, start, end = NO_SITE, 0, length
            far = NO_SITE
        sites[2 * number], sites[2 * number + 1] = near, far
        target = offset(inserts.bases, inserts.starts[number])
        for at in range(start, end):
            target[at - start] = source[at]
        inserts.starts[number + 1] = inserts.starts[number] + max(end - start, 0)
    return joins


@jit
def orient(reads: Sequences, size: int, known: U8, turned: U8) -> int:
    """Turn reads in place to the strand on which earlier ones hold more of their k-mers. `known` has a byte a k-mer."""
    for number in range(size):
        read, length = offset(reads.bases, reads.starts[number]), reads.starts[number + 1] - reads.starts[number]
        _turn(read, length, turned)
        if _count_known(turned, length, known, 0) > _count_known(read, length, known, 0):
            for at in range(length):
                read[at] = turned[at]
        _count_known(read, length, known, 1)
    return 0


@inlined
def _count_known(read: U8, length: int, known: U8, learn: int) -> int:
    kmer = count = 0
    for at in range(length):
        kmer = (kmer << 2 | trailing_zeros(int64(read[at]))) & (1 << 2 * ORIENTING_KMER) - 1
        if at >= ORIENTING_KMER - 1:
            count += known[kmer]
            known[kmer] |= learn
    return count
