"""From a sample's distinct inserts to its variants. Whole amplicons come first, and parts of them join those."""

import numpy as np

from metashard.amplicon.comparing import overlaps
from metashard.amplicon.denoising import Denoised, denoise
from metashard.amplicon.inserts import Dereplicator, Pool, are_concatemers, is_whole
from metashard.amplicon.kernels.cutting import CONCATEMER, FORMS, FROM_SECOND, NO_PRIMER, WHOLE
from metashard.amplicon.parameters import (
    LENGTH_FACTOR,
    LONELY_BASES,
    MAJOR_FACTOR,
    MIN_MARKER_SHARE,
    MIN_STRAND_SHARE,
    ONE_SIDED_SHARE,
    SAME_SPAN,
)
from metashard.amplicon.read_errors import SHORT_READS, Platform
from metashard.amplicon.sequences import disputing_unsure, unmarked
from metashard.amplicon.variants import Variant
from metashard.bits.layout import F64, I64


class Gathering:
    """`of_insert` has each insert's place in `variants`, or -1."""

    def __init__(self, inserts: Dereplicator, platform: Platform) -> None:
        self._inserts, self._platform, self._radius = inserts, platform, 0.0
        self.labels, self.of_insert = inserts.finish(), np.full(len(inserts.counts), -1)
        self.variants: list[Variant] = []
        self.loose: dict[Variant, float] = {}  # single inserts, and the reads without a variant that each stands for
        self._rates: dict[int, F64] = {}  # of errors, by the labels that were denoised
        self.is_concatemer = np.zeros(len(self.labels), bool)
        labels, is_part = np.unique(self.labels), ~is_whole(self.labels) & (self.labels != CONCATEMER)
        for label in labels[is_whole(labels)].tolist():
            self._denoise(label, self._without_concatemers(label))
        if platform is not SHORT_READS:  # so noisy that a primer is often missed, and too ragged to be cropped
            self._place(is_part)
        for label in np.unique(self.labels[is_part]).tolist():
            numbers = np.flatnonzero((self.labels == label) & (self.of_insert < 0))
            if inserts.counts[numbers].sum() > self._needed_reads(label):
                self._denoise(label, numbers)
        self._join_parts()
        self._place(is_part)
        self._add_lonely((self.of_insert < 0) & (self.labels != CONCATEMER) & ~self.is_concatemer)

    def keep(self, variants: list[Variant]) -> None:
        """These, most frequent first and named so."""
        variants = sorted(variants, key=lambda variant: (-variant.reads, unmarked(variant.bases), variant.label))
        numbers = {variant: at for at, variant in enumerate(variants)}
        self.of_insert = np.array([*(numbers.get(variant, -1) for variant in self.variants), -1])[self.of_insert]
        self.variants = variants
        for rank, variant in enumerate(variants, 1):
            variant.name = f"v{rank}"

    def merge(self, targets: dict[Variant, Variant]) -> None:
        """Each of these variants gives its reads to its target, and goes."""
        numbers = {variant: at for at, variant in enumerate(self.variants)}
        self.of_insert = np.array([*(numbers[targets.get(one, one)] for one in self.variants), -1])[self.of_insert]
        for variant, target in targets.items():
            target.reads += variant.reads
        self.keep([variant for variant in self.variants if variant not in targets])

    def _needed_reads(self, label: int) -> float:
        """Among whole amplicons, a long read with one primer is broken, and a few without any are something else."""
        if label == NO_PRIMER:
            return MIN_MARKER_SHARE * self._inserts.counts.sum()
        is_whole_of_marker = self.labels == label // FORMS * FORMS + WHOLE
        return 0 if self._platform is SHORT_READS else self._inserts.counts[is_whole_of_marker].sum()

    def _without_concatemers(self, label: int) -> I64:
        numbers = np.flatnonzero(self.labels == label)
        lengths = np.array(list(map(len, self._inserts.texts(numbers))))
        long = numbers[lengths >= LENGTH_FACTOR * np.median(lengths)]
        self.is_concatemer[long] = are_concatemers(self._inserts.texts(long), self._inserts.pairs[label // FORMS])
        return numbers[~self.is_concatemer[numbers]]

    def _denoise(self, label: int, numbers: I64) -> None:
        pool = self._inserts.pool(numbers, label != NO_PRIMER and label % FORMS != WHOLE)
        denoised = denoise(pool.inserts, pool.counts, pool.strands, self._platform)
        reads = np.bincount(denoised.nearest + 1, pool.counts, len(denoised.variants) + 1)[1:].astype(int).tolist()
        # Short reads are poor at the same cycles, so their consensus does not mend a base of low quality.
        texts = map(disputing_unsure, denoised.variants) if self._platform is SHORT_READS else denoised.variants
        variants = [Variant(bases, count, label, denoised.rates) for bases, count in zip(texts, reads)]
        if label != NO_PRIMER:
            are_joined = are_concatemers(denoised.variants, self._inserts.pairs[label // FORMS])
            for variant, is_joined, is_one_sided in zip(variants, are_joined, _are_one_sided(pool, denoised)):
                variant.fate, variant.is_one_sided = "concatemer" if is_joined else "", is_one_sided
                if label % FORMS == FROM_SECOND:
                    variant.turn()
        nearest = denoised.nearest[pool.of_source]
        self.of_insert[pool.sources] = np.where(nearest < 0, -1, len(self.variants) + nearest)
        self.variants += variants
        if variants and not self._radius:
            self._radius = denoised.radius
        self._rates[label] = denoised.rates

    def _place(self, is_chosen: np.ndarray) -> None:
        """Inserts without a variant join one of which they show half."""
        numbers = np.flatnonzero(is_chosen & (self.of_insert < 0))
        self.keep(self.variants)
        targets = [at for at, variant in enumerate(self.variants) if not variant.fate]
        found = overlaps(self._inserts.texts(numbers), [self.variants[at].bases for at in targets], self._radius)
        for number, (target, overlap, _) in zip(numbers.tolist(), found.tolist()):
            if target >= 0 and 2 * overlap >= len(self.variants[targets[target]].bases):
                self.of_insert[number] = targets[target]
                self.variants[targets[target]].reads += int(self._inserts.counts[number])

    def _join_parts(self) -> None:
        """A variant that is not whole joins a whole one, or a more frequent one, that it is a part of."""
        order = [at for at, variant in enumerate(self.variants) if not variant.fate]
        order.sort(key=lambda at: (self.variants[at].label % FORMS != WHOLE, -self.variants[at].reads))
        variants, wholes = [self.variants[at] for at in order], dict[Variant, Variant]()
        parts = np.flatnonzero([variant.label % FORMS != WHOLE for variant in variants])
        texts = [variant.bases for variant in variants]
        found = overlaps([texts[at] for at in parts], texts, SHORT_READS.radius, parts)
        for at, (target, overlap, edits) in zip(parts.tolist(), found.tolist()):
            if target >= 0 and _is_part(variants[at], variants[target], overlap, edits):
                wholes[variants[at]] = wholes.get(variants[target], variants[target])
                wholes[variants[at]].parts.append(variants[at])
        self.merge(wholes)

    def _add_lonely(self, is_loose: np.ndarray) -> None:
        """Some inserts without a variant stand for all. They may become variants on their own, as in a blank."""
        for label in np.unique(self.labels[is_loose]).tolist() if self._rates else ():
            numbers = np.flatnonzero(is_loose & (self.labels == label))
            counts, rates = self._inserts.counts[numbers], self._rates.get(label, next(iter(self._rates.values())))
            numbers = numbers[np.argsort(-counts, kind="stable")][:LONELY_BASES]
            texts = self._inserts.texts(numbers)
            texts = texts[: np.searchsorted(np.cumsum(list(map(len, texts))), LONELY_BASES, "right")]
            numbers = numbers[: len(texts)]
            weight = float(counts.sum() / self._inserts.counts[numbers].sum())
            for number, text in zip(numbers.tolist(), texts):
                variant = Variant(text, int(self._inserts.counts[number]), label, rates, is_lonely=True)
                self.loose[variant] = weight * variant.reads
                if label % FORMS == FROM_SECOND:
                    variant.turn()
                if label in self._rates:
                    self.of_insert[number] = len(self.variants)
                    self.variants.append(variant)
        self.keep(self.variants)


def _are_one_sided(pool: Pool, denoised: Denoised) -> list[bool]:
    """By variant: whether a strand that is common in the pool is nearly missing from its reads."""
    by_strand = np.zeros((len(denoised.variants) + 1, 2))  # the last row is for the reads without a variant
    np.add.at(by_strand, (denoised.nearest, pool.strands), pool.counts)
    has_both = by_strand.sum(axis=0).min() >= MIN_STRAND_SHARE * by_strand.sum()
    return (has_both & (by_strand.min(axis=1) < ONE_SIDED_SHARE * by_strand.sum(axis=1))).tolist()[:-1]


def _is_part(part: Variant, other: Variant, overlap: int, edits: int) -> bool:
    """Pairs that fail to join are the poorest, so a few of them may differ from a far more frequent variant."""
    is_other_span = overlap < SAME_SPAN * max(len(part.bases), len(other.bases))
    if other.reads >= MAJOR_FACTOR * part.reads and (other.label % FORMS == WHOLE or is_other_span):
        return True
    return not edits and overlap >= SAME_SPAN * len(part.bases) and MAJOR_FACTOR * other.reads >= part.reads
