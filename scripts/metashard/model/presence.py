"""Judges each group, from the most abundant down."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from metashard.bits.layout import F64, I64
from metashard.model import leaks
from metashard.model.breadth import Breadth, measure_breadth
from metashard.model.evidence import GroupEvidence
from metashard.model.kernels.bundles import CLASSES
from metashard.model.peaks import Peak, last_class, lowest_peak, mean_of
from metashard.model.sisters import Separation, separation
from metashard.settings import Settings

MIN_FOREIGN_SHARE = 0.1  # beside a species that is present, of its own reads
MIN_UNITS_TO_FIT = 20
MOSAIC_DIVERGENCE = 0.03  # species that may differ by more have strains


class Outcome(Enum):
    FOUND = auto()
    DISTANT = auto()
    EXPLAINED = auto()
    TOO_FEW = auto()
    PATCHY = auto()


@dataclass(frozen=True)
class Library:
    """What holds for all of a sample's reads."""

    scale: int  # differences are counted per so many bases
    unit_bases: float
    units_per_read: float
    error_rate: float
    is_noisy: bool  # long reads, whose qualities understate their errors the more, the worse they are
    is_amplicon: bool
    is_assembled: bool  # one long read is one molecule, while a contig stands for many

    @property
    def tolerance(self) -> float:
        return self.error_rate * min(0.15 + 10 * self.error_rate, 1) if self.is_noisy else 0.0

    def units_per_read_of(self, evidence: GroupEvidence) -> float:
        """How many units come together. A group's own contigs are no measure: one alone would pass as evenly spread."""
        return self.units_per_read if self.is_assembled else evidence.units_per_read.weighted

    def typical_differences(self, limit: float) -> float:
        """Of a member of a species that may differ by `limit`."""
        return (self.error_rate + self.tolerance + limit / 3) * self.scale

    def divergence(self, differences: float) -> float:
        return max(differences / self.scale - self.error_rate, 0.0)


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    peak: Peak
    divergence: float
    max_divergence: float
    own_units: float
    fragments: int  # distinct ones among those
    breadth: Breadth | None
    foreign_units: int  # of something else that the database lacks
    weights: F64  # by class: that a unit is the group's own
    credible_units: int  # with as few differences as a member's, whatever explains them
    separation: Separation


def judge_all(
    evidence: list[GroupEvidence], limits: list[float], library: Library, settings: Settings
) -> list[Verdict]:
    verdicts: list[Verdict] = []
    divergences = np.zeros(len(evidence))
    sizes = np.array([max(group.owned.sum(), 1) for group in evidence])
    for at, (group, limit) in enumerate(zip(evidence, limits)):
        seen = max(int(group.sources.sum()), 1)
        divergence = math.fsum((group.sources * divergences).tolist()) / seen
        overlap = math.fsum((group.sources * (group.sources / sizes)).tolist()) / seen
        # Two members of a species differ by what each has alone. Noise blurs which reference is nearer likewise.
        private = (divergence + library.is_noisy * library.error_rate) * library.unit_bases / 2
        source = leaks.Source(divergence, private, overlap)
        verdicts.append(verdict := judge(group, source, limit, library, settings))
        if verdict.outcome in (Outcome.FOUND, Outcome.DISTANT):
            # A strain is a mosaic, and the tail of its differences is where it leaks. An animal's tail is repeats.
            whole = library.divergence(mean_of(group.placed * verdict.weights)) if limit > MOSAIC_DIVERGENCE else 0
            divergences[at] = min(max(verdict.divergence, whole), limit)
    return verdicts


def judge(evidence: GroupEvidence, source: leaks.Source, limit: float, library: Library, settings: Settings) -> Verdict:
    own = evidence.owned if library.is_amplicon else evidence.clear + evidence.lone
    fitted = own if library.is_amplicon or evidence.placed.sum() < MIN_UNITS_TO_FIT else evidence.placed
    leak = leaks.expected_leak(fitted, evidence.seen)
    peak = lowest_peak(np.maximum(fitted - leak, 0))
    divergence = library.divergence(peak.mean)
    is_distant = divergence > limit + library.tolerance

    cutoff = min(int(3 * (peak.mean + limit * library.scale)), CLASSES - 2)
    foreign = leaks.foreign_units(evidence, source, 0 if is_distant else cutoff + 1)
    if not is_distant and (foreign < MIN_FOREIGN_SHARE * peak.units or library.is_amplicon):
        foreign = 0
    weights = _weights(fitted, peak.expected(), leak, foreign > 0)
    weights[cutoff + 1 :] = 0
    own_units = math.fsum((evidence.owned * weights).tolist())
    distinct = evidence.fragments / max(evidence.owned.sum(), 1)
    distinct /= 1 if library.is_assembled else evidence.units_per_read.mean
    fragments = round(own_units * distinct)
    breadth = None
    if not library.is_amplicon:
        breadth = measure_breadth(evidence, peak.last_class, library.units_per_read_of(evidence))

    amplicon_errors = library.error_rate if library.is_amplicon else None
    is_leak = not (
        foreign if is_distant else leaks.has_own_reads(evidence, source, peak.last_class, amplicon_errors, breadth)
    )
    is_few = (own_units if library.is_amplicon else fragments) < _fragments_needed(evidence, library, settings)
    if is_leak and evidence.seen.any() and (not is_few or leaks.exceeds(evidence.seen.sum(), own.sum())):
        outcome = Outcome.EXPLAINED
    elif is_few:
        outcome = Outcome.TOO_FEW
    elif breadth and _is_patchy(breadth, settings):
        outcome = Outcome.PATCHY
    else:
        outcome = Outcome.DISTANT if is_distant else Outcome.FOUND
    if outcome is Outcome.FOUND and breadth:
        fragments = max(round((own_units - breadth.piled) * distinct), min(breadth.reached, fragments))
    foreign = {Outcome.FOUND: foreign, Outcome.DISTANT: int(evidence.owned.sum())}.get(outcome, 0)
    credible = int(own[: last_class(library.typical_differences(limit)) + 1].sum())
    distance = (library.divergence(mean_of(evidence.seen)) - source.divergence) * library.unit_bases
    apart = separation(evidence, source, distance, peak, weights)
    return Verdict(outcome, peak, divergence, limit, own_units, fragments, breadth, foreign, weights, credible, apart)


def _fragments_needed(evidence: GroupEvidence, library: Library, settings: Settings) -> float:
    """A whole mitochondrion or virus is only a few units, so contigs need no more than half of their genome."""
    half = 64 * int(evidence.territory.sum()) / 2 / library.unit_bases
    return min(settings.min_fragments, half) if library.is_assembled else settings.min_fragments


def _weights(observed: I64, expected: F64, leak: F64, has_stranger: bool) -> F64:
    """What the peak expects is the group's own. So is the rest, unless a leak or a stranger accounts for it."""
    if has_stranger:
        return np.minimum(2 * expected / np.maximum(observed, 1), 1)
    unexplained = np.maximum(observed - 2 * leak, expected)
    return np.where(leak > 0, np.minimum(unexplained / np.maximum(observed, np.minimum(2 * leak, 1) + 1e-9), 1), 1)


def _is_patchy(breadth: Breadth, settings: Settings) -> bool:
    only_piles = breadth.piled and breadth.reached < settings.min_fragments
    return bool(breadth.ratio < settings.min_breadth or only_piles)
