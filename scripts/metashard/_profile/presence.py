"""Judges each group, from the most abundant down."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from metashard._kernels.bundles import CLASSES
from metashard._kernels.layout import F64
from metashard._profile import leaks
from metashard._profile.breadth import Breadth, measure_breadth
from metashard._profile.evidence import GroupEvidence
from metashard._profile.peaks import Peak, last_class, lowest_peak
from metashard._settings import Settings

MIN_FOREIGN_SHARE = 0.1  # beside a species that is present, of its own reads
MIN_UNITS_TO_FIT = 20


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
    error_rate: float
    is_noisy: bool  # long reads, whose qualities understate their errors the more, the worse they are
    is_amplicon: bool

    @property
    def tolerance(self) -> float:
        return self.error_rate * min(0.15 + 10 * self.error_rate, 1) if self.is_noisy else 0.0

    def divergence(self, peak: Peak) -> float:
        return max(peak.mean / self.scale - self.error_rate, 0.0)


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


def judge_all(
    evidence: list[GroupEvidence], limits: list[float], library: Library, settings: Settings
) -> list[Verdict]:
    verdicts: list[Verdict] = []
    divergences = np.zeros(len(evidence))
    for at, (group, limit) in enumerate(zip(evidence, limits)):
        divergence = math.fsum((group.sources * divergences).tolist()) / max(int(group.sources.sum()), 1)
        # Two members of a species differ by what each has alone. Noise blurs which reference is nearer likewise.
        private = (divergence + library.is_noisy * library.error_rate) * library.unit_bases / 2
        source = leaks.Source(divergence, private)
        verdicts.append(verdict := judge(group, source, limit, library, settings))
        divergences[at] = min(verdict.divergence, limit) if verdict.outcome in (Outcome.FOUND, Outcome.DISTANT) else 0
    return verdicts


def judge(evidence: GroupEvidence, source: leaks.Source, limit: float, library: Library, settings: Settings) -> Verdict:
    own = evidence.owned if library.is_amplicon else evidence.clear + evidence.lone
    fitted = own if library.is_amplicon or evidence.placed.sum() < MIN_UNITS_TO_FIT else evidence.placed
    leak = leaks.expected_leak(fitted, evidence.seen)
    peak = lowest_peak(np.maximum(fitted - leak, 0))
    divergence = library.divergence(peak)
    is_distant = divergence > limit + library.tolerance

    cutoff = min(int(3 * (peak.mean + limit * library.scale)), CLASSES - 2)
    foreign = leaks.foreign_units(evidence, source, 0 if is_distant else cutoff + 1)
    if not is_distant and (foreign < MIN_FOREIGN_SHARE * peak.units or library.is_amplicon):
        foreign = 0
    expected = peak.expected()
    kept = np.minimum(expected, fitted) if foreign else np.maximum(np.minimum(expected, fitted), fitted - 2 * leak)
    weights = np.where(fitted > 0, kept / np.maximum(fitted, 1), np.minimum(expected / (2 * leak + 1e-9), 1))
    if not foreign:
        weights[(fitted == 0) & (leak < 0.1)] = 1
    weights[cutoff + 1 :] = 0
    own_units = math.fsum((evidence.owned * weights).tolist())
    fragments = round(own_units * evidence.fragments / max(evidence.owned.sum(), 1))
    breadth = None if library.is_amplicon else measure_breadth(evidence, peak.last_class)

    has_own = leaks.has_own_reads(evidence, source, library.error_rate if library.is_amplicon else None)
    if not (has_own or (is_distant and foreign)) and leaks.exceeds(evidence.seen.sum(), own.sum() * 1.0):
        outcome = Outcome.EXPLAINED
    elif (own_units if library.is_amplicon else fragments) < settings.min_fragments:
        outcome = Outcome.TOO_FEW
    elif (breadth and breadth.ratio < settings.min_breadth) or (
        breadth and breadth.piled and fragments - breadth.piled < settings.min_fragments > breadth.reached
    ):
        outcome = Outcome.PATCHY
    else:
        outcome = Outcome.DISTANT if is_distant else Outcome.FOUND
    if outcome is Outcome.DISTANT:
        foreign = int(evidence.owned.sum())
    elif outcome is not Outcome.FOUND:
        foreign = 0
    credible = int(own[: last_class((library.error_rate + library.tolerance + limit / 3) * library.scale) + 1].sum())
    return Verdict(outcome, peak, divergence, limit, own_units, fragments, breadth, foreign, weights, credible)
