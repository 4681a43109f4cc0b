"""The exact variants behind a pool of inserts.

Reads gather round the nearest variant, which is polished to their consensus. Where more of them share an edit, or two,
than errors explain, their consensus becomes another variant. So no read needs to be free of errors.
"""

from dataclasses import dataclass

import numpy as np

from metashard.amplicon.comparing import indexed
from metashard.amplicon.kernels import consensus, nearest
from metashard.amplicon.kernels.consensus import Members, Pairs, Tally
from metashard.amplicon.kernels.edits import EDIT_KINDS
from metashard.amplicon.kernels.errors import CLASSES
from metashard.amplicon.kernels.nearest import Clusters
from metashard.amplicon.parameters import (
    FIRST_SEEDS,
    MARGIN,
    MAX_GROUPS,
    MAX_PARENT_DISTANCE,
    MAX_ROUNDS,
    MAX_SEEDS,
    MIN_READS,
    PAIRED_EDITS,
    READS_PER_ERROR,
    SAMPLED_BASES,
)
from metashard.amplicon.read_errors import LONG_READS, Platform, hot_spot_rates
from metashard.amplicon.sequences import UNSURE, Sequences, packed, unmarked
from metashard.bits.compiled import kernel
from metashard.bits.layout import F64, I64, U8

_OUTLIER, _STRANGER = 1, 2  # margins

_find_nearest = kernel(nearest.find_nearest)
_drop_errors = kernel(nearest.drop_errors)
_count_substitutions = kernel(consensus.count_substitutions)
_count_classes = kernel(consensus.count_classes)
_find_consensus = kernel(consensus.find_consensus)
_find_groups = kernel(consensus.find_groups)


@dataclass
class Denoised:
    variants: list[bytes]  # most frequent first, with their marks
    nearest: I64  # for each insert; -1: none is within reach
    rates: F64  # of errors, by class
    radius: float  # the share of its bases in which a read of this sample may differ from its variant


def denoise(inserts: Sequences, counts: I64, strands: U8, platform: Platform) -> Denoised:
    """The inserts are distinct, and most frequent first.

    Long reads are slow to align. Their variants are sought in a sample, and then among those that fit none well.
    """
    if platform is LONG_READS and len(counts) > FIRST_SEEDS:
        counts = -(-counts // counts[-1])  # noisy reads are never all repeated, unless their file was copied twice
    denoiser, lengths = _Denoiser(inserts, counts, strands, platform), np.diff(inserts.starts)
    waiting, is_tried = np.arange(len(counts)), np.zeros(len(counts), bool)
    for number in range(MAX_ROUNDS if platform is LONG_READS else 1):
        sample = waiting[: np.searchsorted(lengths[waiting].cumsum(), SAMPLED_BASES) + 1]
        is_tried[sample] = number > 0
        if platform is not LONG_READS or len(sample) == len(counts):
            denoiser.seed()
        else:
            part = _Denoiser(packed(map(inserts.text, sample.tolist())), counts[sample], strands[sample], platform)
            part.seed()
            if not denoiser.add(part.variants):
                break
        waiting = np.flatnonzero(denoiser.are_beyond(_OUTLIER) & ~is_tried)
        if not len(waiting) or not denoiser.variants:
            break
    return denoiser.finish()


class _Denoiser:
    def __init__(self, inserts: Sequences, counts: I64, strands: U8, platform: Platform) -> None:
        self._platform, self._lengths, self._counts = platform, np.diff(inserts.starts), counts
        unsure = np.diff(np.searchsorted(np.flatnonzero(inserts.bases >= UNSURE), inserts.starts))
        # Half the bases of low quality may be wrong, but no read is worse than a noisy long one.
        reach = np.minimum(platform.radius * self._lengths + unsure // 2, LONG_READS.radius * self._lengths)
        reach = 2 + reach.astype(np.int64)
        self._nearest, self._distances = np.full(len(counts), -1), np.zeros(len(counts), np.int64)
        starts, edits = np.append(0, reach.cumsum()), np.empty(reach.sum(), np.int32)
        self._clusters = Clusters(inserts, counts, strands, self._nearest, self._distances, starts, edits)
        self._max_edits, longest = int(reach.max()), int((self._lengths + reach).max()) + 1
        self._tally = Tally(*np.empty((3, longest * EDIT_KINDS), np.int64))
        frequent, own = np.empty((2, PAIRED_EDITS + 1), np.int64)
        self._pairs = Pairs(frequent, np.empty(PAIRED_EDITS + 1), own, np.empty(PAIRED_EDITS**2, np.int64))
        self._tried: set[tuple[bytes, bytes]] = set()  # a variant, and one that its reads have given
        self.variants: list[bytes] = []

    def seed(self) -> None:
        """Inserts become variants until every other is within reach of one, or has too few of its like."""
        is_waiting, size = np.ones(len(self._counts), bool), FIRST_SEEDS
        while True:
            batch = np.flatnonzero(is_waiting & (self._nearest < 0))[:size]
            if not len(batch):
                break
            texts = [unmarked(self._clusters.reads.text(at)) for at in batch.tolist()]
            _find_nearest(self._clusters, batch, len(batch), indexed(texts, self._max_edits), 0, True)
            earlier, self._nearest[batch] = self._nearest[batch], -1
            leaders = np.where(earlier < 0, np.arange(len(batch)), earlier)
            while (leaders != leaders[leaders]).any():
                leaders = leaders[leaders]
            seeds = np.flatnonzero(np.bincount(leaders, self._counts[batch], len(batch)) >= MIN_READS)
            if not len(seeds) and size >= min(len(self._counts), MAX_SEEDS):
                break  # what is left is taken for junk
            is_waiting[batch[seeds]] = False
            is_waiting[batch[~np.isin(leaders, seeds)]] = size < MAX_SEEDS
            size = min(4 * size, MAX_SEEDS)
            self._move(np.flatnonzero(self._nearest < 0), self._append([texts[at] for at in seeds.tolist()]))
            self._refine(np.arange(len(self.variants)), None)
        self._settle()

    def add(self, variants: list[bytes]) -> bool:
        """Whether any of them stays."""
        known, first = set(self.variants), self._append(variants)
        if first == len(self.variants):
            return False
        self._move(np.flatnonzero((self._nearest < 0) | (self._distances > 0)), first)
        self._settle()
        return not known.issuperset(self.variants)

    def are_beyond(self, margins: int) -> np.ndarray:
        """The inserts without a variant, and long reads with far more substitutions than is usual here.

        A poor read has many indels as well, and a read of another organism has few. So to be a stranger, a read's
        substitutions must exceed its indels by that much.
        """
        if self._platform is not LONG_READS:
            return self._nearest < 0
        made = np.zeros(len(self._counts), np.int64)
        _count_substitutions(self._clusters, len(made), made)
        excess = 2 * made - self._distances if margins == _STRANGER else made
        return (self._nearest < 0) | (excess > 2 + self._limit(made, margins) * self._lengths)

    def finish(self) -> Denoised:
        self._move(np.flatnonzero(self._distances > 0), 0)  # a read between two variants goes to the more frequent
        self._keep(self._by_reads(MIN_READS))
        rates, radius = self._rates(), self._limit(self._distances, _STRANGER)
        self._nearest[self.are_beyond(_STRANGER)] = -1
        self._keep(self._by_reads())
        return Denoised(self._marked(), self._nearest, rates, min(radius, self._platform.radius))

    def _limit(self, edits: I64, margins: int) -> float:
        usual = self._usual(edits)
        return usual + margins * (MARGIN[0] * usual + MARGIN[1])

    def _usual(self, edits: I64) -> float:
        """The median share of a read's bases."""
        placed = self._nearest >= 0
        if not placed.any():
            return 0.0
        shares = (edits / self._lengths)[placed]
        return float(np.quantile(shares, 0.5, weights=self._counts[placed], method="inverted_cdf"))

    def _append(self, variants: list[bytes]) -> int:
        """Those that are new. Returns the number of the first."""
        first, known = len(self.variants), set(self.variants)
        self.variants += [variant for variant in dict.fromkeys(variants) if variant not in known]
        return first

    def _untried(self, parents: I64, children: list[bytes]) -> list[tuple[int, bytes]]:
        found = []
        for parent, child in zip(parents.tolist(), map(unmarked, children)):
            if child != self.variants[parent] and (self.variants[parent], child) not in self._tried:
                self._tried.add((self.variants[parent], child))
                found.append((parent, child))
        return found

    def _move(self, chosen: I64, first_new: int) -> None:
        if len(chosen) and first_new < len(self.variants):
            index = indexed(self.variants, self._max_edits)
            _find_nearest(self._clusters, chosen, len(chosen), index, first_new, False)

    def _keep(self, numbers: I64) -> None:
        """These variants, in this order. The inserts of the others go to the nearest of them."""
        renumbered = np.full(len(self.variants) + 1, -1)
        renumbered[numbers] = np.arange(len(numbers))
        orphans = np.flatnonzero((self._nearest >= 0) & (renumbered[self._nearest] < 0))
        self._nearest[:], self.variants = renumbered[self._nearest], [self.variants[at] for at in numbers.tolist()]
        self._move(orphans, 0)

    def _reads(self, chosen: np.ndarray | bool = True) -> I64:
        return np.bincount(self._nearest + 1, self._counts * chosen, len(self.variants) + 1)[1:].astype(np.int64)

    def _by_reads(self, least: int = 1) -> I64:
        reads = self._reads()
        return np.argsort(-reads, kind="stable")[: np.count_nonzero(reads >= least)]

    def _rates(self) -> F64:
        totals, variants = np.zeros((2, CLASSES), np.int64), packed(self.variants)
        _count_classes(self._clusters, len(self._counts), variants, self._reads(), len(self.variants), totals)
        return hot_spot_rates(self._platform, *totals)

    def _members(self, numbers: I64) -> Members:
        order = np.argsort(self._nearest, kind="stable")
        bounds = np.searchsorted(self._nearest[order], [numbers, numbers + 1])
        return Members(len(numbers), packed(self.variants), np.column_stack([numbers, *bounds]), order, self._tally)

    def _consensus(self, members: Members) -> list[bytes]:
        room = 2 * np.diff(members.variants.starts)[members.rows[:, 0]].sum() + members.size
        found = Sequences(np.zeros(members.size + 1, np.int64), np.empty(room, np.uint8))
        _find_consensus(self._clusters, members, found)
        return list(map(found.text, range(members.size)))

    def _marked(self) -> list[bytes]:
        """The variants, with the marks of their consensus."""
        pairs = zip(self.variants, self._consensus(self._members(np.arange(len(self.variants)))))
        return [marked if len(marked) == len(own) else own for own, marked in pairs]

    def _settle(self) -> None:
        """Split the variants until none can be, as the rates of errors fall; then drop those that errors explain."""
        for _ in range(MAX_ROUNDS):
            if not self._refine(np.arange(len(self.variants)), self._rates()):
                break
        # The consensus of a few noisy reads is wrong in places where they all agree.
        usual = self._usual(self._distances)
        self._keep(self._by_reads(max(int(READS_PER_ERROR * usual), 1)))
        rates, is_kept, reads = self._rates(), np.zeros(len(self.variants), np.uint8), self._reads()
        limit = max(MAX_PARENT_DISTANCE, int(usual / 2 * self._lengths.max()))
        index, edits = indexed(self._marked(), limit), np.empty(limit, np.int32)
        _drop_errors(index, reads, limit, rates, self._platform.neighbourhood, edits, is_kept)
        self._keep(np.flatnonzero(is_kept))
        self._refine(np.arange(len(self.variants)), None)
        self._keep(self._by_reads())

    def _refine(self, changed: I64, rates: F64 | None) -> bool:
        """Polish these variants and, given `rates`, split them. Returns whether that gave any new one."""
        tried = len(self._tried)
        for _ in range(MAX_ROUNDS):
            exact, inexact = self._reads(self._distances == 0), self._reads(self._distances > 0)
            changed = changed[inexact[changed] >= MIN_READS - 1]
            rough = changed[exact[changed] < np.minimum(inexact[changed], MIN_READS)]
            children = self._untried(rough, self._consensus(self._members(rough)))
            replaced = [number for number, _ in children]
            if rates is not None:
                children += self._split(np.setdiff1d(changed, replaced), rates)
            if not children:
                break
            parents = [number for number, _ in children]
            earlier, first = self._nearest.copy(), self._append([variant for _, variant in children])
            self._nearest[np.isin(self._nearest, replaced)] = -1
            for number in replaced:
                self.variants[number] = b""
            self._move(np.flatnonzero(np.isin(earlier, parents) & ((self._distances > 0) | (self._nearest < 0))), 0)
            self._move(np.flatnonzero(earlier < 0), first)
            moved = earlier != self._nearest
            changed = np.setdiff1d(np.append(earlier[moved], self._nearest[moved]), -1)
        return len(self._tried) > tried

    def _split(self, numbers: I64, rates: F64) -> list[tuple[int, bytes]]:
        """The new variants among the reads of these, each with its parent."""
        members, groups = self._members(numbers), np.full(len(self._counts), -1)
        _find_groups(self._clusters, members, rates, self._platform.neighbourhood, self._pairs, groups)
        reads = members.reads[groups >= 0]
        keys = self._nearest[reads] * MAX_GROUPS + groups[groups >= 0]
        order = np.argsort(keys, kind="stable")
        reads, keys = reads[order], keys[order]
        keys, starts, sizes = np.unique(keys, return_index=True, return_counts=True)
        rows = np.column_stack([keys // MAX_GROUPS, starts, starts + sizes])
        return self._untried(rows[:, 0], self._consensus(members._replace(size=len(rows), rows=rows, reads=reads)))
