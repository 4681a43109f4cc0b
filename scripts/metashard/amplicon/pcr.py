"""What the primers copy from each reference."""

from collections import defaultdict
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from metashard.amplicon.inserts import INSERT_BASES
from metashard.amplicon.kernels import scanning
from metashard.amplicon.primers import PrimerSet
from metashard.amplicon.references import Chunk, References
from metashard.amplicon.sequences import ANY, encoded, packed, reverse_complement
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64

WEAK_MISMATCHES = 3  # in one primer; one in its last two bases counts as so many
MAX_RECORD_BASES = 2000  # that may be an insert without its primers
_FIRST_ROOM = 1 << 16

_find_sites = kernel(scanning.find_sites)


class Amplified(IntEnum):
    NO = 0
    UNKNOWN = 1  # the record has an insert's length, and ends before one primer site or both
    WEAKLY = 2
    YES = 3


@dataclass(frozen=True)
class Product:
    amplified: Amplified
    insert: bytes
    mismatches: int | None = None  # in both primers


def amplify(
    references: References, primers: PrimerSet | None, typical_bases: int | None = None
) -> dict[int, list[Product]]:
    """For each species that has any, its products of the best class.

    A record without primer sites counts if it is about as long as other inserts, a preset's, or `typical_bases`.
    """
    whole: list[tuple[int, Product]] = []
    open_ended: list[tuple[int, Product]] = []
    lengths = defaultdict(list)
    for chunk in references:
        species = references.database.species_of_genome[chunk.genomes].tolist()
        sites = _sites(chunk, primers) if primers else np.zeros((0, 6), np.int64)
        contigs, boundaries, is_closing, numbers, mismatches, is_weak = sites.T
        sizes = np.diff(boundaries)
        is_pair = (np.diff(contigs) == 0) & (np.diff(is_closing) == 1) & (np.diff(numbers) != 0)
        opening = np.flatnonzero(is_pair & (sizes >= INSERT_BASES.start) & (sizes < INSERT_BASES.stop))
        inserts = chunk.stretches(contigs[opening], boundaries[opening], boundaries[opening + 1])
        for at, insert in zip(opening.tolist(), inserts):
            amplified = Amplified.WEAKLY if is_weak[at] or is_weak[at + 1] else Amplified.YES
            insert = insert if numbers[at] < numbers[at + 1] else reverse_complement(insert)
            whole.append((species[contigs[at]], Product(amplified, insert, int(mismatches[at] + mismatches[at + 1]))))
            if amplified is Amplified.YES:
                lengths[frozenset(numbers[at : at + 2].tolist())].append(len(insert))

        starts, ends = np.zeros(chunk.contigs.size, np.int64), chunk.contigs.lengths.copy()
        starts[contigs[is_closing == 0]] = boundaries[is_closing == 0]
        ends[contigs[is_closing == 1]] = boundaries[is_closing == 1]
        is_open = (chunk.contigs.lengths <= MAX_RECORD_BASES) & (ends - starts >= INSERT_BASES.start)
        is_open[contigs[opening]] = False
        rest = np.flatnonzero(is_open)
        for contig, insert in zip(rest.tolist(), chunk.stretches(rest, starts[rest], ends[rest])):
            open_ended.append((species[contig], Product(Amplified.UNKNOWN, insert)))

    typical = [float(np.median(sizes)) for sizes in lengths.values()]
    typical += filter(None, [typical_bases, primers.insert_bases if primers else None])
    if typical:
        open_ended = [row for row in open_ended if any(0.6 <= len(row[1].insert) / size <= 1.5 for size in typical)]
    products = defaultdict(list)
    for own, product in whole + open_ended:
        products[own].append(product)
    return {own: _best(found) for own, found in products.items()}


def _best(products: list[Product]) -> list[Product]:
    """Records without primer sites stay beside any: they may be other haplotypes."""
    best = max(product.amplified for product in products)
    kept = {product for product in products if product.amplified in (best, Amplified.UNKNOWN)}
    return sorted(kept, key=lambda product: (-product.amplified, product.mismatches or 0, product.insert))


def _sites(chunk: Chunk, primers: PrimerSet) -> I64:
    """In order: contig, the insert's boundary, whether it closes one, site, mismatches, and whether it binds weakly."""
    patterns = [strand for text in primers.sequences for strand in (encoded(text), reverse_complement(encoded(text)))]
    ends = [int("".join(f"{code:x}" for code in pattern[-16:].rjust(16, bytes([ANY]))), 16) for pattern in patterns]
    arguments = packed(patterns), len(patterns), np.array(ends, np.uint64).view(np.int64)
    limits, room = np.repeat(primers.mismatch_limits, 2), _FIRST_ROOM
    while (
        count := _find_sites(chunk.contigs, *arguments, limits, room, found := np.empty((room + 1, 4), np.int64))
    ) > room:
        room = count
    contigs, starts, numbers, wrong = found[:count].T
    lengths, is_closing = np.array(list(map(len, patterns)))[numbers], numbers % 2
    mismatches = np.bitwise_count(wrong).astype(np.int64)
    is_weak = (mismatches >= WEAK_MISMATCHES) | (np.where(is_closing, wrong & 3, wrong >> lengths - 2) != 0)
    boundaries, sites = np.where(is_closing, starts, starts + lengths), np.array(primers.sites)[numbers // 2]
    rows = np.column_stack([contigs, boundaries, is_closing, sites, mismatches, is_weak])
    rows = rows[np.lexsort((mismatches, is_weak, is_closing, boundaries, contigs))]
    return rows[np.diff(rows[:, :3], axis=0, prepend=-1).any(axis=1)]  # the best primer at each place
