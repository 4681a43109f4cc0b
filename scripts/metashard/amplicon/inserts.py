"""From a sample's reads to its distinct inserts."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from metashard.amplicon.kernels import cutting
from metashard.amplicon.kernels.cutting import CONCATEMER, FORMS, NO_PRIMER, WHOLE, Cuts, Mates
from metashard.amplicon.parameters import (
    DETECTED_BASES,
    DETECTED_EDITS,
    DETECTING_READS,
    INNER_PRIMER_SCORE,
    INSERT_BASES,
    LARGE_SHARE,
    MIN_MARKER_SHARE,
    MIN_READS,
    SEARCHED_BASES,
    SEED_BASES,
    SHORT_INSERT_BASES,
)
from metashard.amplicon.primers import PRESETS, PrimerPair, mismatch_limit
from metashard.amplicon.sequences import ANY, UNSURE, Sequences, encoded, from_planes, packed, unmarked
from metashard.bits.compiled import kernel
from metashard.bits.layout import FILLER_HIGH, FILLER_LOW, I64, PAIRS, U8
from metashard.reads.batches import ReadBatch

SET_ASIDE = ("too_short", "too_long", "concatemer")  # the first numbers of inserts stand for all such reads
_FILLERS = from_planes(np.array([[FILLER_LOW, FILLER_HIGH, -1]]))

_cut_inserts = kernel(cutting.cut_inserts)
_score_inner_primers = kernel(cutting.score_inner_primers)
_orient = kernel(cutting.orient)


@dataclass
class Pool:
    """Distinct inserts of one label, most frequent first."""

    inserts: Sequences  # a base is unsure if it is so in most copies
    counts: I64
    strands: U8
    sources: I64  # numbers of the Dereplicator's inserts
    of_source: I64  # the insert here that each of them is


class Dereplicator:
    def __init__(self, given: Sequence[PrimerPair], has_short_reads: bool) -> None:
        self.pairs = list(given)  # and then the presets that the reads carry
        self.joined_pairs = self.turned_reads = self.primerless_reads = 0
        self.counts = np.zeros(len(SET_ASIDE), np.int64)
        self._has_short_reads = has_short_reads
        # Each distinct insert follows two bytes: twice its label, and the strand that was read.
        self._numbers: dict[bytes, int] = {bytes([at]): at for at in range(len(SET_ASIDE))}
        self._keys: list[bytes] = []
        self._unsure: list[tuple[I64, I64]] = []  # number << 16 | position, and in how many copies
        self._known_kmers = np.zeros(4**SEED_BASES, np.uint8)

    def add(self, batch: ReadBatch) -> I64:
        """The number of each read's insert."""
        mates = mates_of(batch)
        while True:
            cuts, joins = cut(mates, self.pairs)
            preset = self._detected(mates, cuts, self._has_short_reads and not batch.totals[PAIRS])
            if not preset:
                break
            self.pairs.append(preset)
        labels, strands, _, (starts, bases) = cuts
        lengths = np.diff(starts)
        _orient(cuts, len(labels), self._known_kmers, np.empty(lengths.max(), np.uint8))
        self.joined_pairs += joins
        self.primerless_reads += int((labels == NO_PRIMER).sum())
        self.turned_reads += int(strands[labels == NO_PRIMER].sum())

        may_be_short = any(pair.insert_bases and pair.insert_bases[0] < SHORT_INSERT_BASES for pair in self.pairs)
        is_insert = is_whole(labels) | ((labels == NO_PRIMER) & may_be_short)
        shortest = np.where(is_insert, INSERT_BASES.start, SHORT_INSERT_BASES)
        is_concatemer = (labels != NO_PRIMER) & (labels % FORMS == CONCATEMER)
        fates = np.select([is_concatemer, lengths < shortest, lengths >= INSERT_BASES.stop], [2, 0, 1], -1)
        text, heads = (bases & ANY).tobytes(), (2 * labels + strands).astype("<i2").tobytes()
        keys = (
            heads[2 * at : 2 * at + 2] + text[start:end] if fate < 0 else bytes([fate])
            for at, (start, end, fate) in enumerate(zip(starts[:-1].tolist(), starts[1:].tolist(), fates.tolist()))
        )
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], np.int64)
        earlier, self.counts = self.counts, np.bincount(numbers, minlength=len(self._numbers))
        self.counts[: len(earlier)] += earlier
        places = np.flatnonzero(bases >= UNSURE)
        reads = np.searchsorted(starts, places, "right") - 1
        self._unsure.append(
            np.unique((numbers[reads] << 16 | places - starts[reads])[fates[reads] < 0], return_counts=True)
        )
        return numbers

    def finish(self) -> I64:
        """The label of each insert. Those that are set aside have CONCATEMER, whatever their fault."""
        self._keys, none = list(self._numbers), np.zeros(0, np.int64)
        listed, copies = map(np.concatenate, zip((none, none), *self._unsure))
        places, which = np.unique(listed, return_inverse=True)
        places = places[2 * np.bincount(which, copies, len(places)) > self.counts[places >> 16]]
        self._unsure = [(places >> 16, places & 0xFFFF)]  # now the inserts and positions that are mostly unsure
        labels = np.frombuffer(b"".join(key[:2] for key in self._keys[len(SET_ASIDE) :]), "<i2") >> 1
        return np.append([CONCATEMER] * len(SET_ASIDE), labels)

    def texts(self, numbers: I64) -> list[bytes]:
        return [self._keys[at][2:] for at in numbers.tolist()]

    def pool(self, sources: I64, is_cropped: bool) -> Pool:
        """Inserts with one primer stop where the read does, so they are cropped to a length that most have."""
        keys, end = [self._keys[at] for at in sources.tolist()], INSERT_BASES.stop
        if is_cropped:
            lengths = np.array(list(map(len, keys))) - 2
            usual = np.quantile(lengths, LARGE_SHARE, weights=self.counts[sources], method="inverted_cdf")
            end = max(int(usual) - cutting.MIN_PRIMER_END, SHORT_INSERT_BASES)
            sources, keys = sources[lengths >= end], [key[: 2 + end] for key in keys if len(key) >= 2 + end]
        distinct: dict[bytes, int] = {}
        of_source = np.array([distinct.setdefault(key, len(distinct)) for key in keys])
        counts = np.bincount(of_source, self.counts[sources]).astype(np.int64)
        order = np.argsort(-counts, kind="stable")
        of_source, keys = np.argsort(order)[of_source], list(distinct)
        inserts, counts = packed(keys[at][2:] for at in order.tolist()), counts[order]
        strands = np.array([key[0] & 1 for key in keys], np.uint8)[order]

        here, ((unsure_inserts, unsure_positions),) = np.full(len(self.counts), -1), self._unsure
        here[sources] = of_source
        inside = (here[unsure_inserts] >= 0) & (unsure_positions < end)
        owners = here[unsure_inserts[inside]]
        places, which = np.unique(inserts.starts[owners] + unsure_positions[inside], return_inverse=True)
        copies = np.bincount(which, self.counts[unsure_inserts[inside]] / counts[owners], len(places))
        if 2 * len(places) < len(inserts.bases):  # else the qualities are placeholders
            inserts.bases[places[copies > 0.5]] |= UNSURE
        return Pool(inserts, counts, strands, sources, of_source)

    def _detected(self, mates: Mates, cuts: Cuts, may_lack_a_primer: bool) -> PrimerPair | None:
        """The preset that most of the other reads carry at their ends. Single short reads may show one primer only.

        A whole read is among the others if it has room for another marker around its own.
        """
        labels, depth, lengths = (
            cuts.labels,
            DETECTED_BASES["short" if self._has_short_reads else "long"],
            np.diff(cuts.inserts.starts),
        )
        others = np.flatnonzero(~is_whole(labels) | (mates.places[:, 1] > lengths + 2 * depth))
        if len(others) < max(MIN_READS, MIN_MARKER_SHARE * mates.size):
            return None
        chosen = others[:: 1 + len(others) // DETECTING_READS]
        presets = [preset for preset in PRESETS.values() if not any(map(preset.is_like, self.pairs))]
        sample = mates._replace(size=len(chosen), places=mates.places[chosen])
        (found, _, seen, inserts), _ = cut(sample, presets, depth, DETECTED_EDITS)
        is_shown = (seen == 2) | ((seen == 1) & (labels[chosen] == NO_PRIMER) & may_lack_a_primer)
        is_shown &= ~is_whole(labels[chosen]) | (np.diff(inserts.starts) > lengths[chosen] + SHORT_INSERT_BASES)
        reads = np.bincount(found[is_shown] // FORMS, minlength=1)
        needed = max(MIN_READS, MIN_MARKER_SHARE * mates.size * len(chosen) / len(others))
        return presets[reads.argmax()] if reads.max() >= needed else None


def is_whole(labels: I64) -> np.ndarray:
    return labels % FORMS == WHOLE


def mates_of(batch: ReadBatch) -> Mates:
    lengths = batch.pieces["lengths"].reshape(-1, 2).astype(np.int64)
    words = (lengths + 63) // 64
    firsts = batch.reads["piece_starts"][:-1]  # a long read's pieces are whole words, and follow each other
    starts = 64 * (words.sum(axis=1).cumsum() - words.sum(axis=1))[firsts]
    sizes = np.add.reduceat(lengths, firsts)
    places = np.column_stack([starts, sizes[:, 0], starts + 64 * words[firsts, 0], sizes[:, 1]])
    return Mates(len(firsts), places, from_planes(batch.pieces["planes"]), _FILLERS)


def cut(
    mates: Mates, pairs: Sequence[PrimerPair], depth: int = SEARCHED_BASES, max_edits: int = 64
) -> tuple[Cuts, int]:
    """The label and the insert of each read, and how many pairs had yet to be joined."""
    sizes = mates.places[:, 1] + mates.places[:, 3]
    inserts = Sequences(np.zeros(mates.size + 1, np.int64), np.empty(sizes.sum(), np.uint8))
    labels, strands, seen = np.empty((3, mates.size), np.int64)
    cuts = Cuts(labels, strands, seen, inserts)
    primers, room = _for_kernel(tuple(pairs), depth, max_edits), np.empty(3 * sizes.max(), np.uint8)
    joins = _cut_inserts(mates, primers._replace(hits=primers.hits.copy()), room, sizes.max(), cuts)
    return cuts._replace(inserts=inserts._replace(bases=inserts.bases[: inserts.starts[-1]])), joins


def are_concatemers(inserts: list[bytes], pair: PrimerPair) -> np.ndarray:
    """Amplicons that were ligated end to end have primers in their middle."""
    scores, primers = np.zeros(len(inserts), np.int64), _for_kernel((pair,), INSERT_BASES.stop, 64)
    room = np.empty(max(map(len, inserts), default=0), np.uint8)
    _score_inner_primers(
        packed(map(unmarked, inserts)), len(inserts), primers._replace(hits=primers.hits.copy()), room, scores
    )
    return scores >= INNER_PRIMER_SCORE


@cache
def _for_kernel(pairs: tuple[PrimerPair, ...], depth: int, max_edits: int) -> cutting.Primers:
    sides = [side for pair in pairs for side in (pair.first, pair.second)]
    texts = list(dict.fromkeys(text for side in sides for text in side))
    masks = [sum(1 << at for at, own in enumerate(encoded(text)) if own & code) for text in texts for code in range(16)]
    limits = [min(mismatch_limit(text), max_edits) for text in texts]
    versions, starts = [texts.index(text) for side in sides for text in side], np.cumsum([0, *map(len, sides)])
    array, hits = partial(np.array, dtype=np.int64), np.empty(3 * len(texts), np.int64)
    columns = array(masks), array([*map(len, texts)]), array(limits)
    return cutting.Primers(len(texts), *columns, len(pairs), starts, array(versions), depth, hits)
