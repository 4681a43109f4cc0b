"""Measures how many bases at each end of a library's reads are not the organisms': barcodes, UMIs, adapters, tails.

An organism's differences break a match as often at one place of a read as at another. A library's break it at the same
distance from the end. So the first reads are matched, and all reads are cut to where the breaks are no more common than
in the middle. What is cut from a read does not depend on its own bases, so the cut biases no count of mismatches.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from metashard.bits.layout import END_REACH, I64, NO_END
from metashard.classify.kernels.breaks import ANCHOR_BASES
from metashard.classify.query import EndMatches, ShardQuery
from metashard.entries import Sample
from metashard.index.database import OpenDatabase
from metashard.reads.ends import Cuts, Windows
from metashard.reads.features import with_features

FIRST_READS, MAX_READS = 1 << 12, 1 << 17
ENOUGH_MATCHES = 1000  # windows; with fewer, more reads are matched
# Breaks a base that the middle does not show: a read is found only if a gap in its reference, or the junction of a
# chimera, leaves it a long stretch.
UNSEEN_RATE = 0.002
FOREIGN_FACTOR = 3  # an end is foreign where its rate of breaks is nearer to so many times the usual than to that
DISTANT_RATE = 0.06  # of breaks, in the most distant source that still matches
USUAL_FACTOR = 2  # even so, the ends of a distant source break up to so much more often
MIN_LOG_RATIO = 12  # of the likelihoods of a stretch's own rate and of USUAL_FACTOR times the usual
FEW_ANCHORED, MOST_ANCHORED = 0.3, 0.85  # of the middle's count
MIN_ANCHORED = 30


class Head(NamedTuple):
    platform: str
    windows: Callable[[int], list[Windows]]  # of so many of the sample's first reads


def has_foreign_ends(sample: Sample, method: str) -> bool:
    """Whether they could matter. Amplicons are cut at their primers, and `hits` compares no bases."""
    return method == "align" and sample.library == "shotgun" and sample.platform != "contigs"


def each_shard(database: OpenDatabase, threads: int) -> Iterator[ShardQuery]:
    for shard in range(len(database.manifest.shards)):
        yield ShardQuery(database, shard, "align", 1, threads, pieces=0)


def measure_cuts(heads: Sequence[Head], shards: Callable[[], Iterable[ShardQuery]], k: int) -> list[Cuts]:
    """For each sample. They share the passes over the shards, and each gets what it would get alone."""
    windows = [head.windows(FIRST_READS) for head in heads]
    tallies = _tally(windows, shards)
    more = {}
    for at, (matches, _) in enumerate(tallies):
        if matches < ENOUGH_MATCHES and sum(part.reads for part in windows[at]) >= FIRST_READS:
            more[at] = heads[at].windows(min(2 * ENOUGH_MATCHES * FIRST_READS // max(matches, 1), MAX_READS))
    for at, tally in zip(more, _tally(list(more.values()), shards)):
        tallies[at] = tally
    return [_cuts(counts, head.platform, k) for head, (_, counts) in zip(heads, tallies)]


def _cuts(counts: I64, platform: str, k: int) -> Cuts:
    bases = [_broken_bases(anchored, breaks, k) for anchored, breaks in counts]
    if platform != "illumina":  # there, a base of low quality is not anchored either
        bases = [max(cut, _unanchored_bases(anchored)) for cut, (anchored, _) in zip(bases, counts)]
    return Cuts(*bases)


def _unanchored_bases(anchored: I64) -> int:
    """Noisy reads break so often that the breaks at a ragged adapter do not stand out. Its lack of anchors does."""
    middle = int(anchored[_middle(anchored)])
    if middle < MIN_ANCHORED or anchored[0] >= FEW_ANCHORED * middle:
        return 0
    return int(np.argmax(anchored >= MOST_ANCHORED * middle))


def _middle(anchored: I64) -> int:
    return int(np.searchsorted(anchored.cumsum(), anchored.sum() / 2))


def _broken_bases(anchored: I64, breaks: I64, k: int) -> int:
    """From the counts at each distance from one kind of end."""
    middle = _middle(anchored)
    usual = _usual_rate(anchored, breaks, middle, k)
    gains = breaks.cumsum() * math.log(FOREIGN_FACTOR) - anchored.cumsum() * (FOREIGN_FACTOR - 1) * usual
    cut = int(gains[: middle + 1].argmax()) + 1
    for start in range(cut):
        seen, expected = int(breaks[start:cut].sum()), USUAL_FACTOR * usual * int(anchored[start:cut].sum())
        if seen > expected and seen * math.log(seen / expected) - (seen - expected) >= MIN_LOG_RATIO:
            return cut
    return 0


def _usual_rate(anchored: I64, breaks: I64, middle: int, k: int) -> float:
    """Of the organisms' own breaks. A short read is found only if its middle has none, so there they are missing."""
    rate = (int(breaks[middle:].sum()) + 1) / (int(anchored[middle:].sum()) + 1)
    kmers = 2 * middle + ANCHOR_BASES + 1 - (k - 1)  # of a typical read; k of them hold its middle base
    corrected = rate * kmers / (kmers - k) if kmers > k else math.inf
    return max(rate, min(corrected, DISTANT_RATE)) + UNSEEN_RATE


def _tally(samples: list[list[Windows]], shards: Callable[[], Iterable[ShardQuery]]) -> list[tuple[int, I64]]:
    """For each sample its matches, and (kinds of end, 2, END_REACH): the anchored bases and the breaks."""
    best: list[dict[int, EndMatches]] = [{} for _ in samples]
    for shard in shards() if any(samples) else ():
        for parts, known in zip(samples, best):
            for at, part in enumerate(parts):
                if "marks" not in part.pieces:
                    part.pieces.update(with_features(part.pieces, shard.sketch))
                found = shard.match_ends(part.pieces)
                known[at] = _better(known[at], found) if at in known else found
        del shard  # before the next is loaded
    return [_count(parts, list(known.values())) for parts, known in zip(samples, best)]


def _better(one: EndMatches, other: EndMatches) -> EndMatches:
    both = EndMatches(*map(np.concatenate, zip(one, other)))
    order = np.lexsort((both.places, -both.ranks, both.windows))
    firsts = order[np.unique(both.windows[order], return_index=True)[1]]
    return EndMatches(*(column[firsts] for column in both))


def _count(parts: list[Windows], matches: list[EndMatches]) -> tuple[int, I64]:
    counts = np.zeros((NO_END, 2, END_REACH), np.int64)
    if not parts:
        return 0, counts
    ends = np.concatenate([part.ends[found.windows] for part, found in zip(parts, matches)])
    places = np.concatenate([found.places for found in matches])
    marks = np.concatenate([found.marks for found in matches])
    distinct = np.unique(places, return_index=True)[1]  # duplicates would repeat a variant at one distance
    ends, marks = ends[distinct], marks[distinct]
    for kind in range(NO_END):
        bits = np.unpackbits(marks[ends == kind].view(np.uint8), axis=1, bitorder="little")
        counts[kind] = bits.sum(axis=0, dtype=np.int32).reshape(-1, 2, 32).transpose(1, 0, 2).reshape(2, END_REACH)
    return len(distinct), counts
