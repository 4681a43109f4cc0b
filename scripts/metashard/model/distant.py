"""The fragments that a species shares with distant sources. No fit is needed to tell those apart."""

import numpy as np

from metashard.bits.layout import F64
from metashard.model import parameters
from metashard.model.anchors import Anchors
from metashard.model.counting import sum_by
from metashard.model.kernels.claims import Claims
from metashard.model.matches import Matches
from metashard.model.subsample import Mask

_MAX_LEAD = 12  # mismatches; a larger one tells no more


def free_chances(anchors: Anchors, matches: Matches, claims: Claims) -> F64:
    """For each match: the chance that none of the sources with these claims made it."""
    size = len(matches.numbers)
    is_clear = sum_by(claims.on, claims.chances * (claims.leads < parameters.CLEAR_LEAD), size) < 0.5
    # They contest it by their sizes, and by a factor for each mismatch.
    odds = parameters.MISMATCH_ODDS * (matches.clade.diversity + matches.library.errors.deducted)
    powers = np.cumprod(np.append(1, np.full(_MAX_LEAD, min(odds, parameters.MAX_MISMATCH_ODDS))))
    own = max(matches.total(is_clear), 1) * powers[np.clip(-claims.leads, 0, _MAX_LEAD)]
    rival = anchors.sizes[claims.anchors] * powers[np.clip(claims.leads, 0, _MAX_LEAD)]
    free = (1 - sum_by(claims.on, claims.chances * rival / (own + rival), size)).clip(0)
    strays = ~is_clear * strays_expected(anchors, matches, claims)
    return np.where(is_clear, free * chance_not_stray(matches, is_clear, strays), free)


def strays_expected(anchors: Anchors, matches: Matches, claims: Claims) -> F64:
    """For each match: how many more like it these sources may have, without a place on their own references.

    Those are fragments that the assembly lacks, those that the sketch missed, and repeats.
    """
    library = matches.library
    held = sum_by(claims.anchors, matches.weights[claims.on] * claims.chances, len(anchors.sizes))
    unplaced = matches.clade.lacking + 1 - float(library.matching(library.hits.scale)[0])
    rates = unplaced + parameters.SISTER_EXCHANGE * anchors.sizes / held.clip(1)
    return sum_by(claims.on, claims.chances * rates[claims.anchors], len(matches.numbers))


def chance_not_stray(matches: Matches, lone: Mask | F64, most: F64) -> F64:
    """The chance that a `lone` fragment is not another source's, of which at `most` so many have strayed here.

    Their share is read off the far half of the mismatch counts, where a source of this species would give none.
    """
    expected, observed = (sum_by(matches.mismatches, matches.weights * some) for some in (most, lone))
    is_far = expected.cumsum() >= expected.sum() / 2
    rate = min(observed[is_far].sum() / max(expected[is_far].sum(), 1e-9), 1)
    return (1 - rate * expected / observed.clip(1e-9)).clip(0)[matches.mismatches]
