"""What a query and a merge should give. There are no shards here, so no layout may show in the kernels' answer."""

from collections import Counter, defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from metashard.bits import layout
from metashard.bits.layout import BAND, FIELD_MASK, FILLER_HIGH, FILLER_LOW, MAX_HITS, MAX_MATE_DISTANCE
from references.plain_index import as_words, index_of, key_and_strand, mix, planes_of, read_features
from references.plain_reads import LETTERS, reverse_complement

OVERHANG = 16
SPOT_BITS = 9
TIE_BITS = layout.HITS_SHIFT - layout.TIE_SHIFT
BEYOND_ENDS = "".join(LETTERS[(FILLER_HIGH >> at & 1) + 2 * (FILLER_LOW >> at & 1)] for at in range(64)) * 64


class Candidate(NamedTuple):
    hits: int
    tie_break: int
    genome: int
    position: int
    strand: int = 0
    differences: int = 0
    span: int = 0
    clue: int = 0

    @property
    def rank(self):
        low_bits = self.clue << layout.CLUE_SHIFT | self.differences << layout.DIFFERENCES_SHIFT | self.span
        return self.hits << layout.HITS_SHIFT | self.tie_break << layout.TIE_SHIFT | low_bits

    @property
    def place(self):
        return self.genome << layout.GENOME_SHIFT | self.position << 1 | self.strand


def candidates_in(block):
    """A list for each piece."""
    rows = [
        Candidate(
            rank >> layout.HITS_SHIFT,
            (rank >> layout.TIE_SHIFT) % (1 << TIE_BITS),
            place >> layout.GENOME_SHIFT,
            place % (1 << layout.GENOME_SHIFT) >> 1,
            place & 1,
            rank >> layout.DIFFERENCES_SHIFT & FIELD_MASK,
            rank & FIELD_MASK,
            rank >> layout.CLUE_SHIFT & 7,
        )
        for rank, place in block["rows"].reshape(-1, 2).tolist()
    ]
    ends = np.cumsum(block["counts"], dtype=int).tolist()
    return [rows[start:end] for start, end in zip([0, *ends], ends)]


def table_of(pieces, array=np.array):
    words = [word for candidates in pieces for one in candidates for word in (one.rank, one.place)]
    return {"counts": array(list(map(len, pieces)), np.uint8), "rows": array(words, np.int64)}


def block_of(pieces, array=np.array):
    """Of pairs of mates, as the split packs them."""
    planes = [word for mates in pieces for mate in mates for word in planes_of(mate)]
    lengths = [len(mate) for mates in pieces for mate in mates]
    return {"lengths": array(lengths, np.int32), "planes": array(as_words([*planes, (0, 0, 0)]).ravel(), np.int64)}


def best_of(candidates, slots, keep):
    by_slot = {}
    for candidate in sorted(candidates, key=lambda one: (-one.hits, -one.tie_break, one.place)):
        by_slot.setdefault(slots[candidate.genome], candidate)
    return list(by_slot.values())[:keep]


def mismatches(read, reference):
    return sum(base != other and base.isupper() for base, other in zip(read, reference))


@cache
def edit_distance(read, reference):
    """Of the whole read, on BAND diagonals. `reference` begins half a band before the read's place."""
    row = [0] * BAND
    for at, base in enumerate(read):
        above, row, left = [*row, len(read)], [], len(read)
        for diagonal, other in enumerate(reference[at : at + BAND]):
            left = min(above[diagonal] + (base != other and base < "a"), above[diagonal + 1] + 1, left + 1)
            row.append(left)
    return min(row)


class Query:
    def __init__(self, genomes, sketch, slots, salts, keep):
        self._texts = [BEYOND_ENDS + genome.text.upper() + BEYOND_ENDS for genome in genomes]
        self._codes = [genome.codes for genome in genomes]
        self._index, self._sketch = index_of(genomes), sketch
        self._slots, self._salts, self._keep = slots.tolist(), salts.tolist(), keep

    def hits(self, mates):
        k, _, window = self._sketch
        stride, positions = window - k + 1, defaultdict(list)
        for _, _, _, (genome, position, _, _) in self._look_up(mates):
            positions[genome].append(position)
        reach = min((2 + sum(map(len, mates)) // stride) * stride, 2 * layout.MAX_MATE)
        salt, candidates = self._salt(mates), []
        for genome, found in positions.items():
            found = np.array(found)
            for start in set(found.tolist()):
                hits = int(((found >= start) & (found < start + reach)).sum())
                candidates.append(Candidate(min(hits, MAX_HITS), self._tie_break(salt, genome, start), genome, start))
        return best_of(candidates, self._slots, self._keep)

    def align(self, mates):
        weights = defaultdict(Counter)  # by genome and orientation, then by a mate's leftmost base
        for mate, at, strand, (genome, position, its_strand, repeated) in self._look_up(mates):
            is_reversed = strand ^ its_strand
            start = position - (len(mates[mate]) - self._sketch.kmer_length - at if is_reversed else at)
            weights[genome, is_reversed ^ mate][start, mate] += 1 if repeated else 3
        salt, seeds = self._salt(mates), {}
        for (genome, orientation), counted in weights.items():
            runs = {run: min(weight, MAX_HITS) for run, weight in sorted(counted.items()) if weight >= 2}
            for (start, mate), own in runs.items():
                first, last = _facing(start, orientation ^ mate)
                partners = [run for run in runs if run[1] != mate and first <= run[0] <= last]
                partner = max(partners, key=runs.get, default=None)
                other = runs.get(partner, 0)
                if own + other >= 3 and (own > other or (own == other and mate == 0)):
                    tie_break = self._tie_break(salt, genome, 4 * start + 2 * mate + orientation)
                    candidate = Candidate(min(own + other, MAX_HITS), tie_break, genome, max(start, 0), orientation)
                    seeds[candidate] = mate, start, partner and partner[0]
        return [self._compared(mates, one, *seeds[one]) for one in best_of(seeds, self._slots, self._keep)]

    def _look_up(self, mates):
        for mate, bases in enumerate(mates):
            for at in read_features(bases, *self._sketch):
                key, strand = key_and_strand(bases[at : at + self._sketch.kmer_length])
                yield from ((mate, at, strand, entry) for entry in self._index.get(key, ()))

    def _salt(self, mates):
        salt = 0
        for low, high, _ in planes_of(mates[0]) + planes_of(mates[1]):
            salt = salt * 31 + low * 7 + high
        return mix(salt)

    def _tie_break(self, salt, genome, spot):
        genome_lot = (salt ^ self._salts[genome]) * 0x9E3779B1 % (1 << 32) >> 32 - TIE_BITS + SPOT_BITS
        return genome_lot << SPOT_BITS | mix(salt + self._salts[genome] + spot * 0x3C6EF372FE94F82B) >> 64 - SPOT_BITS

    def _reference(self, genome, start, length):
        return self._texts[genome][len(BEYOND_ENDS) + start : len(BEYOND_ENDS) + start + length]

    def _compared(self, mates, candidate, lead, start, partner_start):
        genome, is_reversed = candidate.genome, candidate.strand ^ lead
        read, other = mates[lead], mates[1 - lead]
        read, other = (reverse_complement(read), other) if is_reversed else (read, reverse_complement(other))
        if other and partner_start is None:
            partner_start = self._rescue(other, genome, _facing(start, is_reversed)[0])
        reads = [(read, start)] + [(other, partner_start)] * bool(other)
        placed = [(at, at + len(bases)) for bases, at in reads if at is not None]
        left, right = min(at for at, _ in placed), max(end for _, end in placed)
        is_chimeric = any(self._differs_at_one_end(bases, genome, at) for bases, at in reads if at is not None)
        return candidate._replace(
            position=max(left, 0),
            differences=sum(self._differences(bases, genome, at) for bases, at in reads),
            clue=layout.ONE_END if is_chimeric else self._clue(read, genome, start),
            span=min(right - left, FIELD_MASK) if len(placed) == len(reads) else 0,
        )

    def _differences(self, read, genome, start):
        most = 3 * sum(map(str.isupper, read)) // 8
        if start is None:
            return most if len(read) >= 32 else 0
        return min(self._events(read, genome, start), most)

    def _differs_at_one_end(self, read, genome, start):
        events, stretch = self._events(read, genome, start), self._reference(genome, start, len(read))
        good = max(len(read) - 100 * events // 35, 32)
        if events < 5 or good >= len(read) or len(read) == layout.PIECE_BASES:
            return False
        return min(mismatches(read[:good], stretch), mismatches(read[-good:], stretch[-good:])) <= 1

    def _events(self, read, genome, start):
        stretch = self._reference(genome, start, len(read))
        included = sum(
            base in self._codes[genome].get(start + at, "") and base != other
            for at, (base, other) in enumerate(zip(read, stretch))
        )
        if (count := mismatches(read, stretch)) <= 2:
            return count - included
        if (distance := self._distance(read, genome, start)) < count and len(read) >= 12:
            ends = [self._end_diagonal(read[at : at + 6], genome, start + at, distance) for at in (0, len(read) - 6)]
            gap = abs(ends[0] - ends[1])
            distance -= gap - 1 if 1 < gap <= distance else 0
        return max(distance - included, 0)

    def _distance(self, read, genome, start):
        return edit_distance(read, self._reference(genome, start - BAND // 2, len(read) + BAND))

    def _end_diagonal(self, end, genome, start, distance):
        shifts = [0, *range(-min(distance, 15), min(distance, 15) + 1)]
        return next((shift for shift in shifts if not mismatches(end, self._reference(genome, start + shift, 6))), 0)

    def _clue(self, read, genome, start):
        stretch = self._reference(genome, start, len(read))
        changes = [other + base for base, other in zip(read, stretch) if base != other and base.isupper()]
        if len(changes) > 2 and self._distance(read, genome, start) < len(changes):
            if len(read) != layout.PIECE_BASES:
                return layout.NO_CLUE

            def diagonal(at):
                probe = read[at : at + 32].upper()
                return min(
                    range(-16, 16), key=lambda to: mismatches(probe, self._reference(genome, start + at + to, 32))
                )

            return layout.NO_CLUE if diagonal(64) == diagonal(96) else layout.SHIFTED
        if not changes:
            return layout.NO_CLUE
        kinds = dict.fromkeys(("CT", "GA"), layout.DEAMINATION) | dict.fromkeys(
            ("TC", "AG"), layout.REVERSE_DEAMINATION
        )
        return kinds.get(changes[planes_of(read)[0][0].bit_count() % len(changes)], layout.TRANSVERSION)

    def _rescue(self, read, genome, first):
        """The first place, in the kernel's order, where 8 bases of a probe match exactly and the probe is good."""
        for turn in range(4 * (len(read) >= 32)):
            at = (len(read) - 32) * turn // 3
            probe, origin = read[at : at + 32].upper(), (first + at + 15) // 8 * 8
            stretch = self._reference(genome, origin - 16, 1024 + 48)
            for half, skip, byte in product((0, 512), range(15, 7, -1), range(0, 512, 8)):
                seed = 16 + half + byte
                if (
                    stretch[seed : seed + 8] == probe[skip : skip + 8]
                    and mismatches(probe, stretch[seed - skip :][:32]) <= 8
                ):
                    return origin + half + byte - skip - at
        return None


def _facing(start, is_reversed):
    """The first and last place where the other mate may begin."""
    before, after = (MAX_MATE_DISTANCE, OVERHANG) if is_reversed else (OVERHANG, MAX_MATE_DISTANCE)
    return start - before, start + after
