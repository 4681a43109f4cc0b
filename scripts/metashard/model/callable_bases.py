"""The part of a genome on which a fragment is sure to be found: single-copy, and not at a contig's end."""

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.index.database import OpenDatabase
from metashard.model.kernels.bundles import ANCHOR_BASES
from metashard.model.merged import starts_of
from metashard.model.subsample import Mask

OVERHANG = 24  # bases by which a fragment may pass its contig's end and still count
SURE_REACH = 0.95
MIN_SURE_WORDS = 0.1  # of the single-copy ones; an assembly of shorter contigs keeps its best others too


class CallableBases:
    """In words of 64 bases. `spans` are ascending quantiles of the fragments' spans."""

    def __init__(self, database: OpenDatabase, genome: int, spans: I64) -> None:
        contigs = database.contigs(genome)
        self.flags = np.append(database.single_copy(genome), np.uint8(0))  # a bit for each word, lowest first
        gaps = database.gaps(genome)
        contig_ends = contigs.starts + contigs.lengths
        ends = np.union1d(contig_ends, gaps[:, 0])
        words, reach = _reach_at_ends(ends, np.where(np.isin(ends, contig_ends), OVERHANG, 0), spans)
        flagged = self._is_flagged(words)
        words, reach = words[flagged], reach[flagged]
        single_copy = int(np.bitwise_count(self.flags).sum())
        is_sure = reach >= SURE_REACH
        if single_copy - (~is_sure).sum() < MIN_SURE_WORDS * single_copy:
            is_sure = reach >= np.quantile(reach, 1 - 2 * MIN_SURE_WORDS) * SURE_REACH
        dropped = words[~is_sure]
        np.bitwise_and.at(self.flags, dropped >> 3, ~(1 << (dropped & 7)).astype(np.uint8))
        self._end_words, self._lost = words[is_sure], 1 - reach[is_sure]

        self._before_byte = np.zeros(len(self.flags) + 1, np.int32)
        np.cumsum(np.bitwise_count(self.flags), out=self._before_byte[1:])
        self.words = int(self._before_byte[-1])
        self._contig_starts = self._before(contigs.starts >> 6)
        self.contig_words = np.diff(self._contig_starts, append=self.words)
        # By length, so that the file's order does not matter, and the short contigs where contamination hides adjoin.
        order = np.lexsort((np.array(contigs.names), contigs.lengths))
        self._sorted_starts = np.empty(len(order), np.int64)
        self._sorted_starts[order] = starts_of(self.contig_words[order])[:-1]

    def holds(self, positions: I64) -> Mask:
        """Of fragments that start there; -1 is nowhere."""
        return (positions >= 0) & self._is_flagged(self._word(positions))

    def locate(self, positions: I64) -> tuple[I64, I64]:
        """Each fragment's contig, and its callable word with the contigs sorted by length."""
        ranks = self._before(self._word(positions))
        contigs = np.searchsorted(self._contig_starts, ranks, "right") - 1
        return contigs, ranks - self._contig_starts[contigs] + self._sorted_starts[contigs]

    def joined(self, positions: I64) -> I64:
        """As if the callable words lay end to end."""
        return 64 * self._before(self._word(positions)) + (positions + ANCHOR_BASES) % 64

    def words_by_bin(self, word_shift: int, bins: int) -> F64:
        """Less the share of fragments that would pass a contig's end."""
        edges = np.minimum(np.arange(bins + 1) << word_shift, 8 * len(self.flags) - 1)
        words = np.diff(self._before(edges))
        return np.maximum(words - np.bincount(self._end_words >> word_shift, self._lost, bins), 0)

    def _word(self, positions: I64) -> I64:
        return np.minimum((positions + ANCHOR_BASES) >> 6, 8 * len(self.flags) - 1)

    def _is_flagged(self, words: I64) -> Mask:
        return self.flags[words >> 3] >> (words & 7) & 1 == 1

    def _before(self, words: I64) -> I64:
        in_byte = np.bitwise_count(self.flags[words >> 3] & (1 << (words & 7)) - 1)
        return self._before_byte[words >> 3].astype(np.int64) + in_byte


def _reach_at_ends(ends: I64, overhangs: I64, spans: I64) -> tuple[I64, F64]:
    """The words before each contig's end or gap, and the share of the fragments there that end in time."""
    last_words = (ends - 1) >> 6
    counts = np.minimum(np.diff(last_words, prepend=-1), spans[-1] // 64 + 2)
    words = np.repeat(last_words, counts) - (np.arange(counts.sum()) - np.repeat(starts_of(counts)[:-1], counts))
    room = np.repeat(ends + overhangs, counts) + ANCHOR_BASES - 64 * words
    offsets = np.arange(4, 64, 8)  # of a fragment's anchor in its word
    fitting = np.searchsorted(spans, np.arange(room.max() + 1)[:, None] - offsets, "right")
    return words, fitting.sum(axis=1)[room] / (len(offsets) * len(spans))
