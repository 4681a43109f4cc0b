"""Whether a library yields more of some GC contents than of others, and what that does to each source's depth."""

import math
from functools import cache

import numpy as np
from scipy.special import exp2, xlogy

from metashard.bits.layout import F64, I64
from metashard.index.database import OpenDatabase
from metashard.model.depth import MAX_EMPTY_FRAGMENTS
from metashard.model.naming import Named
from metashard.store import StoredArray

WINDOW_WORDS = 4  # GC is counted in windows of about a fragment
STRETCHES, STRETCH_WORDS = 16, 1 << 13  # that are read of a large genome
CLASSES = 25
MAX_COUNT = 200  # of a class's fragments: more do not make its yield surer
MIN_DEVIANCE = 25
_GC = (np.arange(CLASSES) + 0.5) / CLASSES - 0.5  # of each class, from 50 %


def relative_yields(sources: list[Named]) -> list[float]:
    """The mean yield over each source's genome, on any common scale. All are 1 where the reads show no bias."""
    if len(sources) < 2:
        return [1.0] * len(sources)
    database = sources[0].matches.library.database
    sequence_of = cache(lambda shard: database.shard_file(shard)[0].array(0, "sequence"))
    windows, fragments = np.zeros((2, len(sources), CLASSES))
    for at, source in enumerate(sources):
        matches = source.matches
        counted = (source.chances >= 0.5) & matches.is_evidence & matches.is_first_copy
        placed = np.sort(matches.positions[counted] + int(np.median(matches.library.spans)) // 2 >> 6)  # middle words
        for shard, origin, first, last in _stretches(database, int(matches.library.subsample.measured[source.species])):
            classes = _gc_classes(sequence_of(shard), origin + first, origin + last)
            inside = slice(*np.searchsorted(placed, [first, first + WINDOW_WORDS * len(classes)]))
            starts = first + WINDOW_WORDS * np.arange(len(classes))
            # The genes that a strain lacks are often poor in GC, and must not pass for a bias.
            gaps = np.diff(placed, prepend=0, append=matches.positions.max() >> 6)[np.searchsorted(placed, starts)]
            is_held = (gaps < MAX_EMPTY_FRAGMENTS * matches.callable_bases.words / max(len(placed), 1)) | (gaps < 16)
            windows[at] += np.bincount(classes, is_held & matches.callable_bases.holds(64 * starts), CLASSES)
            fragments[at] += np.bincount(classes[(placed[inside] - first) // WINDOW_WORDS], minlength=CLASSES)
    yields = _fitted_yields(windows, fragments)
    return (((windows * yields).sum(axis=1) + 1e-9) / (windows.sum(axis=1) + 1e-9)).tolist()


def _stretches(database: OpenDatabase, genome: int) -> list[tuple[int, int, int, int]]:
    """The shard, its word at which the genome starts, and the genome's words; the same for any shards."""
    words = database.genomes[genome].words
    step = max(words // STRETCHES, STRETCH_WORDS) // WINDOW_WORDS * WINDOW_WORDS
    stretches = []
    for shard in range(len(database.manifest.shards)):
        intervals = database.shard_file(shard)[1]
        for at in np.flatnonzero(intervals.genomes == genome).tolist():
            origin = int(intervals.origins[at]) >> 6
            # A window belongs to the interval that owns its first word. The flank holds the rest of it.
            low, high = (-(-((int(end[at]) >> 6) - origin) // WINDOW_WORDS) * WINDOW_WORDS for end in intervals[3:5])
            for start in range(0, words, step):
                first, last = max(start, low), min(start + STRETCH_WORDS, high, words - words % WINDOW_WORDS)
                if first < last:
                    stretches.append((shard, origin, first, last))
    return stretches


def _gc_classes(sequence: StoredArray, first: int, last: int) -> I64:
    """Of each window. A base's low bit says that it is C or G."""
    counts = np.bitwise_count(sequence.read(2 * first, 2 * last)[::2].view(np.uint64)).reshape(-1, WINDOW_WORDS)
    return counts.sum(axis=1, dtype=np.int64) * CLASSES // (64 * WINDOW_WORDS + 1)


def _fitted_yields(windows: F64, fragments: F64) -> F64:
    """By class. The log yield is a parabola in GC, fitted within each genome, so that their depths do not matter."""
    expected = windows * fragments.sum(axis=1, keepdims=True) / windows.sum(axis=1, keepdims=True).clip(1)
    weights = np.minimum(np.sqrt(expected * (fragments + 0.5)), MAX_COUNT) * (expected >= 5)

    def centred(values: F64) -> F64:
        return values - (weights * values).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True).clip(1e-9)

    logs, linear, square = centred(xlogy(1, (fragments + 0.5) / (expected + 0.5))), centred(_GC), centred(_GC * _GC)

    def dot(one: F64, other: F64) -> float:
        return math.fsum((weights * one * other).ravel().tolist())

    # By hand, as LAPACK's last digits differ among CPUs.
    spread = dot(linear, linear) + 1e-9
    overlap = dot(linear, square) / spread
    rest = square - overlap * linear
    curve, slope = dot(logs, rest) / (dot(rest, rest) + 1e-3), dot(logs, linear) / spread
    if slope * dot(logs, linear) + curve * dot(logs, rest) < MIN_DEVIANCE:
        return np.ones(CLASSES)
    fitted = slope * _GC + curve * (_GC * _GC - overlap * _GC)
    return exp2(np.clip(fitted - fitted[weights.any(axis=0)].max(), -4, 0) / math.log(2))
