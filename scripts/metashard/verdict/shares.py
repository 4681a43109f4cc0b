"""A sample's shares and limits in the terms that it is judged in: of mass where a factor allows, else as measured."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from metashard.model.result import COUNTED, Finding, Profile, dna_share_of
from metashard.verdict.assays import marker_assays
from metashard.verdict.records import Factor
from metashard.verdict.taxa import Taxa

MASS = "mass"
UNKNOWN_YIELD = 3  # a species without a factor is taken to yield like the rest of the sample, within so many fold
_TINY = 1e-12


class Share(NamedTuple):
    value: float | None
    low: float | None
    high: float | None
    of: str


class Shares:
    def __init__(self, profile: Profile, factors: list[Factor], taxa: Taxa, trace_below: float) -> None:
        """`factors` are those of the sample's assay."""
        self._findings, self._taxa = profile.findings, taxa
        self._profile, self._trace_below, self.measured = profile, trace_below, measured_in(profile)
        self._factors = {factor.taxid: factor for factor in factors}
        copies = {at: row.genome_share for at, row in enumerate(profile.findings) if row.status in COUNTED}
        self._copies = {at: share for at, share in copies.items() if share}
        matched = {at: factor for at in self._copies if (factor := self._factor_of(profile.findings[at]))}
        assays = {marker: assay.name for marker, assay in marker_assays(profile).items()}
        for at, factor in list(matched.items()):
            if factor.assay in assays.values() and any(
                assays.get(own) != factor.assay for own in self._findings[at].markers
            ):
                del matched[at]  # the factor of another marker
        # Each marker's shares add up to 1, so only those of one can be calibrated: the one with the most factors.
        markers = Counter(tuple(profile.findings[at].markers) for at in matched)
        for leading, _ in markers.most_common(1):
            self._copies = {
                at: self._copies[at] for at in self._copies if tuple(profile.findings[at].markers) == leading
            }
            matched = {at: factor for at, factor in matched.items() if at in self._copies}
        covered: dict[str, float] = defaultdict(float)
        for at, factor in matched.items():
            covered[factor.relative_to] += self._copies[at]
        self._relative_to = max(covered, key=covered.__getitem__, default=None)
        self.factors_used = {at: factor for at, factor in matched.items() if factor.relative_to == self._relative_to}
        self._unlinked = matched.keys() - self.factors_used.keys()
        grams = math.fsum(self._copies[at] / factor.factor for at, factor in self.factors_used.items())
        self._mean_yield = covered[self._relative_to] / grams if self._relative_to is not None else 1.0
        self.uncalibrated = math.fsum(share for at, share in self._copies.items() if at not in self.factors_used)
        self.mass = self._mass_shares()

    def of(self, findings: list[int], calibrated: bool = True) -> Share:
        """Intervals do not add up, so several findings together have none."""
        if calibrated and all(at in self.mass for at in findings):
            shares = [self.mass[at] for at in findings]
        else:
            rows = (self._findings[at] for at in findings)
            shares = [
                Share(row.genome_share, row.genome_share_low, row.genome_share_high, self.measured) for row in rows
            ]
        if len(shares) == 1:
            return shares[0]
        values = [share.value for share in shares if share.value is not None]
        return Share(min(math.fsum(values), 1.0) if values else None, None, None, shares[0].of)

    def weight(self, at: int) -> float:
        """Its share, for a limit to be held against. A few reads may be all of a marker that did not work."""
        if any(marker.name in self._findings[at].markers and not marker.worked for marker in self._profile.markers):
            return dna_share_of(self._findings[at], self._profile)
        share = self.of([at]).value
        return dna_share_of(self._findings[at], self._profile) if share is None else share

    def is_trace(self, findings: list[int]) -> bool:
        return math.fsum(map(self.weight, findings)) < self._trace_below

    def limits(
        self, taxids: list[int], bound: float | None, limit: float | None
    ) -> tuple[float | None, float | None, str]:
        """The upper bound and detection limit of taxa without a finding, and what they are shares of."""
        factors = [factor for factor in map(self._clade_factor, taxids) if factor]
        if len(factors) < len(taxids) or any(factor.relative_to != self._relative_to for factor in factors):
            return bound, limit, self.measured
        scale = self._mean_yield / min(factor.factor_low for factor in factors)

        def by_mass(share: float | None) -> float | None:
            return share and share * scale / (share * scale + 1 - share)

        return by_mass(bound), by_mass(limit), MASS

    def why_no_mass(self, at: int) -> str:
        """As a code."""
        if at in self.mass or at not in self._copies:
            return ""
        if at in self._unlinked:
            return "unlinked"
        if any(map(self._clade_factor, self._findings[at].members)):
            return "factors_differ"
        if not self._factors:
            return "other_assay"
        return "no_factor"

    def _clade_factor(self, taxid: int) -> Factor | None:
        return next((self._factors[above] for above in self._taxa.lineage(taxid)[::-1] if above in self._factors), None)

    def _factor_of(self, finding: Finding) -> Factor | None:
        """An ambiguous finding takes that of its only calibrated species, whose calibrators gave the same finding."""
        candidates = {self._factors[member] for member in finding.members if member in self._factors}
        return candidates.pop() if len(candidates) == 1 else self._clade_factor(finding.taxid)

    def _mass_shares(self) -> dict[int, Share]:
        """Half-widths add in squares on the log odds: the reads', the species' own yield's and the other yields'."""
        masses = {at: self._copies[at] * self._mean_yield / factor.factor for at, factor in self.factors_used.items()}
        widths = {
            at: math.hypot(math.log(factor.factor_high / factor.factor_low) / 2, factor.scatter)
            for at, factor in self.factors_used.items()
        }
        parts = {at: (masses[at] * widths[at]) ** 2 for at in masses}
        total = math.fsum([*parts.values(), (self.uncalibrated * math.log(UNKNOWN_YIELD)) ** 2])
        shares = {}
        for at, mass in masses.items():
            finding, mass = self._findings[at], min(mass, 1.0)
            if len(self._copies) == 1 or finding.genome_share_low is None or finding.genome_share_high is None:
                shares[at] = Share(mass, finding.genome_share_low, finding.genome_share_high, MASS)
                continue
            width = math.hypot(widths[at], math.sqrt(max(total - parts[at], 0)) / max(1 - mass, _TINY))
            middle = _log_odds(self._copies[at])
            down, up = middle - _log_odds(finding.genome_share_low), _log_odds(finding.genome_share_high) - middle
            low, high = _log_odds(mass) - math.hypot(down, width), _log_odds(mass) + math.hypot(up, width)
            shares[at] = Share(mass, _from_log_odds(low), _from_log_odds(high), MASS)
        return shares


def measured_in(profile: Profile) -> str:
    """What `genome_share` is a share of."""
    if profile.library == "amplicon":
        return "reads"
    return "genome copies" if profile.has_whole_genomes else "organelle copies"


def odds_apart(one: float, other: float) -> float:
    """The factor between the odds of two shares."""
    return math.exp(abs(_log_odds(one) - _log_odds(other)))


def log_variance(finding: Finding) -> float:
    """Of the logarithm of a finding's amount, apart from the other findings': for plain counts, one over the reads."""
    share, low, high = finding.genome_share, finding.genome_share_low, finding.genome_share_high
    counted = 1 / max(finding.reads, 1)
    if not (share and low and high) or high >= 1:
        return counted
    return max(((_log_odds(high) - _log_odds(low)) / 3.92) ** 2 * (1 - share), counted)


def _log_odds(share: float) -> float:
    return math.log(max(share, _TINY) / max(1 - share, _TINY))


def _from_log_odds(log_odds: float) -> float:
    return 1 / (1 + math.exp(min(-log_odds, 700)))
