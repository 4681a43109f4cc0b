"""The exact variants behind a pool of inserts.

Reads gather round the nearest variant. Where more of them share an edit, or two, than errors explain, their
consensus becomes another variant. So no read needs to be free of errors, and few long ones are.
"""

from dataclasses import dataclass

import numpy as np

from metashard.amplicon.inserts import Pool
from metashard.amplicon.kernels import edits as kernels
from metashard.amplicon.kernels.edits import DELETION, EDIT_KINDS, INSERTION, front_size
from metashard.amplicon.read_errors import CLASSES, ErrorRates, Platform, edit_classes, needed_reads
from metashard.amplicon.sequences import ANY, UNSURE, Sequences, packed
from metashard.bits.compiled import kernel
from metashard.bits.layout import F64, I64

MIN_READS = 3  # of a consensus
MAX_ROUNDS = 30
MAX_POLISHES = 8
CONSENSUS_INSERTS = 100
SEED_NEIGHBOURS = 2000  # the inserts among which a seed looks for its like
MAX_LONELY_SEEDS = 100  # in a row; what is left then is taken for junk
MAX_STRAYS = 100  # lonely inserts that become variants all the same, as a blank has few reads of anything
PAIRED_EDITS = 300  # a cluster's most frequent ones
MAX_PARENT_DISTANCE = 12

_find_nearest = kernel(kernels.find_nearest)
_list_edits = kernel(kernels.list_edits)


@dataclass
class Denoised:
    variants: list[bytes]
    nearest: I64  # for each insert; -1: none is within reach
    rates: ErrorRates


@dataclass
class _Cluster:
    """A variant's inserts, and the sure edits among them."""

    members: I64
    reads: int
    by_class: F64  # (2, CLASSES) all edits, and the chances for them
    carriers: I64  # an insert for each of `edits`
    edits: I64
    pairs: I64  # (pairs, 2) edits; twice the same stands for that edit alone
    pair_reads: F64


def edits_of(variant: bytes, sequences: Sequences, chosen: I64, limit: int) -> tuple[I64, I64]:
    """The number of edits of each chosen sequence (-1 beyond the limit), and all of them as `trace` gives them."""
    sizes, edits = np.empty(len(chosen), np.int64), np.empty(len(chosen) * limit, np.int32)
    own, front = np.frombuffer(variant, np.uint8), np.empty(front_size(limit), np.int32)
    count = _list_edits(own, len(own), sequences, chosen, len(chosen), limit, front, sizes, edits)
    return sizes, edits[:count].astype(np.int64)


def denoise(pool: Pool, platform: Platform) -> Denoised:
    return _Denoiser(pool, platform).run()


class _Denoiser:
    def __init__(self, pool: Pool, platform: Platform) -> None:
        self._inserts, self._counts, self._platform = pool.inserts, pool.counts, platform
        starts, bases = pool.inserts
        unsure = np.diff(np.searchsorted(np.flatnonzero(bases >= UNSURE), starts))
        self._reach = 2 + (platform.radius * np.diff(starts)).astype(np.int64) + np.minimum(unsure // 2, 20)
        self._front = np.empty(front_size(int(self._reach.max())), np.int32)
        self._all = np.arange(len(pool.counts))
        self._variants: list[bytes] = []
        self._nearest, self._distances = np.full(len(pool.counts), -1), self._reach + 1

    def run(self) -> Denoised:
        self._seed()
        clusters: dict[int, _Cluster] = {}
        tried: set[tuple[int, int, int]] = set()
        for _ in range(MAX_ROUNDS):
            clusters = {
                number: known
                if (known := clusters.get(number)) and np.array_equal(known.members, members)
                else self._cluster(number, members)
                for number, members in self._members().items()
            }
            rates = ErrorRates(self._platform, *sum((c.by_class for c in clusters.values()), np.zeros((2, CLASSES))))
            split = (variant for item in clusters.items() for variant in self._split(*item, rates, tried))
            known_variants = set(self._variants)
            if not (new := [variant for variant in dict.fromkeys(split) if variant not in known_variants]):
                break
            self._add(new, self._all)
        self._reorder(self._by_reads())  # a read between two variants goes to the more frequent
        self._keep(self._beyond_errors(rates))
        for insert in np.flatnonzero(self._nearest < 0)[:MAX_STRAYS].tolist():
            self._nearest[insert] = len(self._variants)
            self._variants.append(self._text(insert))
        return Denoised(self._variants, self._nearest, rates)

    def _text(self, insert: int) -> bytes:
        starts, bases = self._inserts
        return (bases[starts[insert] : starts[insert + 1]] & ANY).tobytes()

    def _nearer(self, variants: list[bytes], chosen: I64, distances: I64) -> I64:
        found = np.full(len(chosen), -1)
        _find_nearest(
            self._inserts, chosen, len(chosen), packed(variants), len(variants), self._front, found, distances
        )
        return found

    def _add(self, variants: list[bytes], chosen: I64) -> None:
        distances = self._distances[chosen]
        found = self._nearer(variants, chosen, distances)
        self._nearest[chosen[found >= 0]] = len(self._variants) + found[found >= 0]
        self._distances[chosen] = distances
        self._variants += variants

    def _reorder(self, numbers: list[int]) -> None:
        """Every insert goes to the first of its nearest variants, in this order."""
        variants, self._variants = [self._variants[number] for number in numbers], []
        self._distances = np.minimum(self._distances, self._reach) + 1
        self._nearest[:] = -1
        self._add(variants, self._all)

    def _keep(self, numbers: list[int]) -> None:
        renumbered = np.full(len(self._variants) + 1, -1)
        renumbered[numbers] = np.arange(len(numbers))
        orphans = np.flatnonzero((self._nearest >= 0) & (renumbered[self._nearest] < 0))
        self._nearest, self._distances[orphans] = renumbered[self._nearest], self._reach[orphans] + 1
        variants, self._variants = [self._variants[number] for number in numbers], []
        self._add(variants, orphans)

    def _seed(self) -> None:
        """Variants until every insert is within reach of one, or has none of its like."""
        waiting, lonely = self._all, 0
        while len(waiting) and lonely < MAX_LONELY_SEEDS:
            seed, reads = self._text(waiting[0]), self._counts[waiting[0]]
            if reads < MIN_READS:
                others = waiting[:SEED_NEIGHBOURS]
                alike = others[self._nearer([seed], others, self._reach[others] + 1) >= 0]
                if (reads := self._counts[alike].sum()) >= MIN_READS:
                    seed = self._consensus(seed, alike)
            lonely = 0 if reads >= MIN_READS else lonely + 1
            if not lonely:
                self._add([seed], waiting)
            waiting = waiting[1:][self._nearest[waiting[1:]] < 0]
        self._reorder(list(range(len(self._variants))))

    def _members(self) -> dict[int, I64]:
        order = np.argsort(self._nearest, kind="stable")
        numbers, firsts = np.unique(self._nearest[order], return_index=True)
        return {number: part for number, part in zip(numbers.tolist(), np.split(order, firsts[1:])) if number >= 0}

    def _reads(self) -> I64:
        return np.bincount(self._nearest + 1, self._counts, len(self._variants) + 1)[1:].astype(np.int64)

    def _by_reads(self) -> list[int]:
        reads = self._reads()
        return [number for number in np.argsort(-reads, kind="stable").tolist() if reads[number]]

    def _cluster(self, number: int, members: I64) -> _Cluster:
        from scipy.sparse import csr_array

        variant, reads = self._variants[number], int(self._counts[members].sum())
        sizes, flagged = edits_of(variant, self._inserts, members, int(self._distances[members].max()))
        carriers, classes = np.repeat(members, sizes), edit_classes(variant)
        made = np.bincount(classes[flagged >> 1], self._counts[carriers], CLASSES)
        by_class = np.array([made, reads * np.bincount(classes, minlength=CLASSES)])
        carriers, edits = np.divmod(
            np.unique((carriers * len(classes) + (flagged >> 1))[flagged & 1 == 0]), len(classes)
        )
        edit_reads = np.bincount(edits, self._counts[carriers], len(classes))
        frequent = np.argsort(
            -edit_reads / np.maximum(made[classes] / by_class[1].clip(1)[classes], 1e-9), kind="stable"
        )
        frequent = frequent[edit_reads[frequent] >= MIN_READS][:PAIRED_EDITS]
        if not len(frequent):
            return _Cluster(members, reads, by_class, carriers, edits, np.zeros((0, 2), np.int64), np.zeros(0))
        columns = np.full(len(classes), -1)
        columns[frequent] = np.arange(len(frequent))
        carriers, edits = carriers[columns[edits] >= 0], edits[columns[edits] >= 0]
        cells, shape = (np.searchsorted(members, carriers), columns[edits]), (len(members), len(frequent))
        has, weighted = (csr_array((values, cells), shape) for values in (np.ones_like(edits), self._counts[carriers]))
        together = np.triu((has.T @ weighted).toarray())
        pairs = np.argwhere(together >= MIN_READS)
        return _Cluster(members, reads, by_class, carriers, edits, frequent[pairs], together[tuple(pairs.T)])

    def _split(
        self, number: int, cluster: _Cluster, rates: ErrorRates, tried: set[tuple[int, int, int]]
    ) -> list[bytes]:
        """The consensus of the carriers of each edit or pair that is too frequent. An insert serves one of them."""
        variant, (firsts, seconds) = self._variants[number], cluster.pairs.T
        chances = np.where(firsts == seconds, rates.of_edits(variant, firsts), rates.of_pairs(variant, firsts, seconds))
        needed = needed_reads(cluster.reads * np.minimum(chances, 0.5))
        suspects = np.flatnonzero(cluster.pair_reads >= needed)
        free, found = np.ones(len(self._counts) if len(suspects) else 0, bool), []
        for at in suspects[np.argsort(-cluster.pair_reads[suspects], kind="stable")].tolist():
            if (attempt := (number, firsts[at], seconds[at])) in tried:
                continue
            ones, others = (cluster.carriers[cluster.edits == edit] for edit in attempt[1:])
            carriers = np.intersect1d(ones[free[ones]], others, assume_unique=True)
            if self._counts[carriers].sum() >= needed[at]:
                free[carriers] = False
                tried.add(attempt)
                found.append(self._consensus(self._text(carriers[0]), carriers))
        return found

    def _consensus(self, variant: bytes, members: I64) -> bytes:
        members = members[:CONSENSUS_INSERTS]
        for _ in range(MAX_POLISHES):
            sizes, flagged = edits_of(variant, self._inserts, members, 2 * int(self._reach[members].max()))
            votes = np.bincount(
                flagged >> 1, np.repeat(self._counts[members], sizes.clip(0)), (len(variant) + 1) * EDIT_KINDS
            ).reshape(-1, EDIT_KINDS)
            half = self._counts[members][sizes >= 0].sum() / 2
            if not (changed := np.flatnonzero(votes.max(axis=1) > half).tolist()):
                break
            bases = bytearray(variant)
            for at in reversed(changed):
                kind = int(votes[at].argmax())
                bases[at : at + (kind < INSERTION)] = b"" if kind == DELETION else bytes([1 << kind % INSERTION])
            variant = bytes(bases)
        return variant

    def _beyond_errors(self, rates: ErrorRates) -> list[int]:
        """The variants with more reads than the errors of more frequent ones explain."""
        reads, variants = self._reads(), packed(self._variants)
        for number, members in self._members().items():
            variants.bases[variants.starts[number] + self._mostly_unsure(len(self._variants[number]), members)] |= (
                UNSURE
            )
        order, kept = np.argsort(-reads, kind="stable"), []
        expected = np.zeros(len(reads))
        for rank, parent in enumerate(order.tolist()):
            if reads[parent] < (needed_reads(expected[parent]) if expected[parent] else 1):
                continue
            kept.append(parent)
            bases, later = self._variants[parent], order[rank + 1 :]
            sizes, flagged = edits_of(bases, variants, later, MAX_PARENT_DISTANCE)
            # A base that is unsure in the child's reads, and not in the parent's, was miscalled.
            places = variants.starts[parent] + np.minimum((flagged >> 1) // EDIT_KINDS, len(bases) - 1)
            edits = np.where((flagged & 1 == 1) & (variants.bases[places] < UNSURE), -1, flagged >> 1)
            for child, own in zip(later[sizes > 0], np.split(edits, sizes[sizes > 0].cumsum())):
                expected[child] += reads[parent] * rates.straying(bases, own[own >= 0].tolist(), own.min() < 0)
        return kept

    def _mostly_unsure(self, length: int, members: I64) -> I64:
        """Positions, among the inserts of that length."""
        starts, bases = self._inserts
        members = members[starts[members + 1] - starts[members] == length][:CONSENSUS_INSERTS]
        counts = self._counts[members]
        return np.flatnonzero(2 * counts @ (bases[starts[members, None] + np.arange(length)] >= UNSURE) > counts.sum())
