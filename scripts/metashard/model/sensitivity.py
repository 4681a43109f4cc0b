"""The chance that the sketch finds a fragment's place, by its length and its mismatches."""

from functools import cache

import numpy as np
from scipy.special import expm1

from metashard.bits.layout import F64, Sketch
from metashard.model.kernels.bundles import COUNTS, LENGTH_STEP, LENGTHS
from metashard.model.merged import MergedHits

# Of the index's density: a short read's features include all of the genome's there, and a long one's windows are
# offset from the genome's. From simulated reads of 30 to 300 bases.
SHORT_DENSITY, LONG_DENSITY = 1.1, 0.8
_DRAWS = 48


def chance_of_a_seed(hits: MergedHits, sketch: Sketch) -> F64:
    """(LENGTHS, COUNTS). Mismatches cut a fragment into stretches, and each k-mer inside one may be a feature."""
    if hits.has_long_reads:  # a long read's pieces count whether they match or not
        return np.ones((LENGTHS, COUNTS))
    return _chances(sketch, 2 * (hits.totals.pairs - hits.totals.merged_pairs) > hits.totals.reads)


@cache
def _chances(sketch: Sketch, has_two_mates: bool) -> F64:
    k = sketch.kmer_length
    stride = sketch.window_length - k + 1
    lengths = (np.arange(LENGTHS) + 0.5) * LENGTH_STEP
    density = np.interp(lengths - k, [stride / 4, stride], [SHORT_DENSITY, LONG_DENSITY]) * sketch.sketch_size / stride
    cuts = np.random.RandomState(0).random_sample((_DRAWS, COUNTS))  # this generator's stream is frozen
    chances = np.empty((LENGTHS, COUNTS))
    for count in range(COUNTS):
        edges = np.hstack([cuts[:, :count], np.tile([0, 1, 0.5 * has_two_mates], (_DRAWS, 1))])
        longest = np.sort(np.diff(np.sort(edges)))[:, -12:]
        kmers = np.maximum(lengths[:, None, None] * longest - k + (0 if count else 1), 0).sum(axis=2)
        chances[:, count] = -expm1(-density[:, None] * kmers).mean(axis=1)
    return np.maximum(chances, 1e-3)
