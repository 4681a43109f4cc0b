"""How much there is of a source: its depth, the bases that it explains, and those that it may have beside them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.model import parameters
from metashard.model.counting import is_within, sum_by
from metashard.model.depth import Depth, lacking_bins, mean_depth, robust_depth, word_shift
from metashard.model.evenness import is_uneven
from metashard.model.kernels.bundles import ANCHOR_BASES, LENGTH_STEP, LENGTHS
from metashard.model.naming import Call, Named
from metashard.model.piles import piled_places


@dataclass
class Amount:
    """Of the sources of one row."""

    depth: Depth
    excluded: I64  # ascending places at which piles and plasmids start and end; their reads are not the source's
    # In bases, ascending but for `lacking`
    explained: float  # by its own fragments
    least: float  # with those that the sketch has surely missed
    usual: float  # depth times genome size
    most: float  # with all that the reference may lack
    lacking: float  # what such a reference typically lacks
    # Relative to the amount
    sampling: float  # its standard error
    confusion: float  # the same, from the fragments that could be another source's
    hidden_relative: float = 0  # what may be of a species that the database lacks
    hidden_sister: float = 0  # or of another species that it holds
    lent: float = 0  # what a larger sister may have got of it

    @property
    def hidden(self) -> float:
        return min(math.hypot(self.hidden_relative, self.hidden_sister), 1)

    @classmethod
    def of_all(cls, amounts: list["Amount"]) -> "Amount":
        largest = max(amounts, key=lambda one: one.explained)
        depth = Depth(math.fsum(one.depth.value for one in amounts), largest.depth.variance)
        excluded = np.concatenate([one.excluded for one in amounts])
        bases = np.sum([(one.explained, one.least, one.usual, one.most, one.lacking) for one in amounts], axis=0)
        explained, least, usual, most, lacking = bases.tolist()
        return replace(
            largest,
            depth=depth,
            excluded=excluded,
            explained=explained,
            least=least,
            usual=usual,
            most=most,
            lacking=lacking,
        )


def measure(source: Named) -> Amount:
    matches, library, clade = source.matches, source.matches.library, source.matches.clade
    subsample = library.subsample
    bases = matches.weights * source.chances * subsample.bases[matches.fragments]
    found = library.seed_chances[np.minimum(matches.bases // LENGTH_STEP, LENGTHS - 1), matches.mismatches]
    with_missed = bases / found.clip(1 / parameters.MAX_BOOST)
    unit = matches.mean(matches.weights, source.chances)  # the fragments that a drawn one stands for
    own_positions = matches.positions[matches.distinct(matches.is_callable & (source.chances >= 0.5))]
    is_even = not source.is_counted or not (source.is_partial or is_uneven(matches.callable_bases, own_positions))
    depth = _depth(source, with_missed, unit, is_even)

    excluded = piled_places(source, is_even) if source.is_counted else np.zeros(0, np.int64)
    is_excluded = is_within(np.sort(excluded), subsample.places[matches.numbers])
    own, aside = float(bases[~is_excluded].sum()), float(bases[is_excluded].sum())
    missed = float((with_missed - bases)[~matches.is_piled].sum())
    unsure = parameters.SEED_ERROR * missed
    organelle = float(with_missed[matches.is_organelle].sum())
    usual = max(depth.value * library.genome_bases(source.species) + organelle, own)
    is_outside_gaps = ~(is_excluded | matches.is_imputed | matches.is_organelle)
    seen = 1 if subsample.are_long else library.outside_gaps(source.species)
    with_gaps = float(with_missed[is_outside_gaps].sum()) / seen

    sampling = library.copies * unit / max(source.fragments, 1)
    confusion = parameters.CONFUSION_ERROR * matches.mean(1 - source.chances, source.chances)
    # The further the sampled genome is from the reference, the less surely it holds the same sequence.
    variance = max(depth.variance, sampling) + confusion**2 + source.distance**2 + (unsure / usual) ** 2
    own_genes = min(parameters.OWN_GENES * source.distance, clade.lacking / 2) if clade.has_strains else 0
    return Amount(
        Depth(depth.value, variance),
        excluded,
        explained=own,
        least=min(max(own + missed, with_gaps) - 2 * unsure, usual),
        usual=usual,
        most=max(usual * (1 + clade.lacking) + 2 * unsure, own + missed + aside),
        lacking=usual * own_genes + unsure,
        sampling=math.sqrt(sampling),
        confusion=confusion,
        hidden_relative=_unseen_relative(source) if source.is_counted else 0,
    )


def _depth(source: Named, bases: F64, unit: float, is_even: bool) -> Depth:
    matches, library = source.matches, source.matches.library
    plain = Depth(float(bases.sum()) / library.genome_bases(source.species), 0)
    if library.subsample.are_long and library.has_many_gaps(source.species):  # a fragment's start is not known there
        return plain
    words = library.database.genomes[library.subsample.measured[source.species]].words
    draws = matches.weights * source.chances / unit
    shift, on = word_shift(words, float(draws.sum())), matches.is_callable
    callable_words = matches.callable_bases.words_by_bin(shift, ((words - 1) >> shift) + 1)
    bins = np.minimum((matches.positions[on] + ANCHOR_BASES) >> (shift + 6), len(callable_words) - 1)
    # A strain's far fragments are recombined genes. An animal's are paralogues, or what another assembly lacks.
    in_place = 1 if matches.clade.has_strains else source.in_peak
    draws_by_bin, bases_by_bin = (sum_by(bins, (some * in_place)[on], len(callable_words)) for some in (draws, bases))

    if is_even and (matches.clade.has_strains or source.call is Call.RELATIVE):
        callable_words = callable_words * ~lacking_bins(draws_by_bin, callable_words)
    depth = (robust_depth if is_even else mean_depth)(draws_by_bin, bases_by_bin, callable_words)
    return depth or plain


def _unseen_relative(source: Named) -> float:
    """The share of a member that may be a relative at the border, if that is what makes it so far.

    The fits would show such a relative in fragments that are long enough to hold several of its differences.
    """
    matches = source.matches
    usual, far = parameters.FAR_MEMBER * matches.clade.diversity, parameters.BORDER * matches.limit
    differences = max(matches.limit * matches.library.hits.scale, 1)
    return min(max(source.distance - usual, 0) / (far - usual), 1) / differences**2
