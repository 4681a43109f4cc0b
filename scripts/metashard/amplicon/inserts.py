"""From a sample's reads to its distinct inserts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from metashard.amplicon.kernels import cutting
from metashard.amplicon.kernels.cutting import NO_SITE
from metashard.amplicon.primers import PRESETS, PrimerSet
from metashard.amplicon.sequences import ANY, UNSURE, Sequences, encoded, from_planes, packed
from metashard.bits.compiled import kernel
from metashard.bits.layout import I64, U8
from metashard.reads.batches import ReadBatch

INSERT_BASES = range(20, 6000)  # a shorter one is a primer dimer
Sites = tuple[int, int]  # before and after the insert
NO_PRIMER: Sites = NO_SITE, NO_SITE

_cut_inserts = kernel(cutting.cut_inserts)
_orient = kernel(cutting.orient)


@dataclass
class Pool:
    """Distinct inserts between the same sites, most frequent first."""

    sites: Sites
    inserts: Sequences  # a base is unsure if it is so in most copies
    counts: I64
    sources: I64  # numbers of the Dereplicator's inserts
    of_source: I64  # the insert here that each of them is


@dataclass
class Dereplicator:
    primers: PrimerSet | None
    joined_pairs: int = 0
    reads_by_sites: dict[Sites, int] = field(default_factory=lambda: defaultdict(int))
    # Each distinct insert follows two bytes for its sites. Number 0 stands for all of a length outside INSERT_BASES.
    _numbers: dict[bytes, int] = field(default_factory=lambda: {b"": 0})
    _counts: I64 = field(default_factory=lambda: np.zeros(1, np.int64))
    _unsure: list[tuple[I64, I64]] = field(default_factory=list)  # number << 16 | position, and in how many copies
    _known_kmers: U8 = field(default_factory=lambda: np.zeros(4**cutting.ORIENTING_KMER, np.uint8))

    def __len__(self) -> int:
        return len(self._numbers)

    def add(self, batch: ReadBatch) -> I64:
        """The number of each read's insert."""
        sites, inserts, joins = cut(batch, self.primers)
        self.joined_pairs += joins
        pairs, counts = np.unique((sites[:, 0] + 1) << 8 | sites[:, 1] + 1, return_counts=True)
        for pair, count in zip(pairs.tolist(), counts.tolist()):
            self.reads_by_sites[(pair >> 8) - 1, (pair & 255) - 1] += count
        self._orient_those_without_primers(sites, inserts)

        text, labels, starts = (inserts.bases & ANY).tobytes(), (sites + 1).astype(np.uint8).tobytes(), inserts.starts
        keys = (
            labels[2 * at : 2 * at + 2] + text[start:end] if end - start in INSERT_BASES else b""
            for at, (start, end) in enumerate(zip(starts[:-1].tolist(), starts[1:].tolist()))
        )
        numbers = np.array([self._numbers.setdefault(key, len(self._numbers)) for key in keys], np.int64)
        earlier, self._counts = self._counts, np.bincount(numbers, minlength=len(self))
        self._counts[: len(earlier)] += earlier
        places = np.flatnonzero(inserts.bases >= UNSURE)
        reads = np.searchsorted(starts, places, "right") - 1
        places = (numbers[reads] << 16 | places - starts[reads])[numbers[reads] > 0]
        self._unsure.append(np.unique(places, return_counts=True))
        return numbers

    def pools(self) -> Iterator[Pool]:
        """Inserts with one primer stop where the read does, so they are cropped to a length that most have."""
        members: dict[Sites, list[int]] = defaultdict(list)
        keys = list(self._numbers)
        for number, key in enumerate(keys[1:], 1):
            members[key[0] - 1, key[1] - 1].append(number)
        unsure_inserts, unsure_positions = self._mostly_unsure()
        for sites, numbers in sorted(members.items()):
            end = INSERT_BASES.stop
            if is_partial(sites):
                lengths = np.repeat([len(keys[number]) - 2 for number in numbers], self._counts[numbers])
                end = max(int(np.quantile(lengths, 0.1, method="lower")) - cutting.MIN_PRIMER_END, INSERT_BASES.start)
                numbers = [number for number in numbers if len(keys[number]) - 2 >= end]
            distinct: dict[bytes, int] = {}
            of_source = np.array([distinct.setdefault(keys[at][2 : 2 + end], len(distinct)) for at in numbers])
            sources = np.array(numbers)
            counts = np.bincount(of_source, self._counts[sources]).astype(np.int64)
            order = np.argsort(-counts, kind="stable")
            of_source = np.argsort(order)[of_source]
            texts = list(distinct)
            inserts = packed(texts[at] for at in order.tolist())

            here = np.full(len(self), -1)
            here[sources] = of_source
            inside = (here[unsure_inserts] >= 0) & (unsure_positions < end)
            owners = here[unsure_inserts[inside]]
            places, which = np.unique(inserts.starts[owners] + unsure_positions[inside], return_inverse=True)
            copies = np.bincount(which, self._counts[unsure_inserts[inside]] / counts[order][owners], len(places))
            if 2 * len(places) < len(inserts.bases):  # else the qualities are placeholders
                inserts.bases[places[copies > 0.5]] |= UNSURE
            yield Pool(sites, inserts, counts[order], sources, of_source)

    def _mostly_unsure(self) -> tuple[I64, I64]:
        """Inserts and positions."""
        none = np.zeros(0, np.int64)
        listed, copies = map(np.concatenate, zip((none, none), *self._unsure))
        places, which = np.unique(listed, return_inverse=True)
        places = places[2 * np.bincount(which, copies, len(places)) > self._counts[places >> 16]]
        return places >> 16, places & 0xFFFF

    def _orient_those_without_primers(self, sites: I64, inserts: Sequences) -> None:
        if (bare := sites[:, 0] == NO_SITE).any():
            lengths = np.diff(inserts.starts)
            places = np.repeat(bare, lengths)
            reads = Sequences(np.append(0, lengths[bare].cumsum()), inserts.bases[places])
            _orient(reads, bare.sum(), self._known_kmers, np.empty(lengths.max(), np.uint8))
            inserts.bases[places] = reads.bases


def is_partial(sites: Sites) -> bool:
    return sites[0] != NO_SITE and sites[1] == NO_SITE


def fitting_preset(batch: ReadBatch) -> PrimerSet | None:
    """The one that most of these reads carry."""
    shares = {name: (cut(batch, preset)[0][:, 0] != NO_SITE).mean() for name, preset in PRESETS.items()}
    best = max(shares, key=shares.__getitem__)
    return PRESETS[best] if shares[best] > 0.5 else None


def cut(batch: ReadBatch, primers: PrimerSet | None) -> tuple[I64, Sequences, int]:
    """The sites (reads, 2) and the insert of each read, and how many pairs had yet to be joined."""
    lengths = batch.pieces["lengths"].reshape(-1, 2).astype(np.int64)
    words = (lengths + 63) // 64
    firsts = batch.reads["piece_starts"][:-1]  # a long read's pieces are whole words, and follow each other
    starts = 64 * (words.sum(axis=1).cumsum() - words.sum(axis=1))[firsts]
    sizes = np.add.reduceat(lengths, firsts)
    places = np.column_stack([starts, sizes[:, 0], starts + 64 * words[firsts, 0], sizes[:, 1]])
    mates = cutting.Mates(len(firsts), places, from_planes(batch.pieces["planes"]))
    sites = np.empty((mates.size, 2), np.int64)
    inserts = Sequences(np.zeros(mates.size + 1, np.int64), np.empty(sizes.sum(), np.uint8))
    joined, turned = np.empty((2, sizes.sum(axis=1).max()), np.uint8)
    joins = _cut_inserts(mates, _for_kernel(primers), joined, turned, sites, inserts)
    return sites, inserts._replace(bases=inserts.bases[: inserts.starts[-1]]), joins


def _for_kernel(primers: PrimerSet | None) -> cutting.Primers:
    primers = primers or PrimerSet("", ())
    codes = list(map(encoded, primers.sequences))
    masks = [sum(1 << at for at, own in enumerate(primer) if own & code) for primer in codes for code in range(16)]
    columns = masks, list(map(len, codes)), primers.mismatch_limits, primers.sites
    return cutting.Primers(len(codes), *(np.array(column, np.int64) for column in columns))
