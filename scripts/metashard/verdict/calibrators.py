"""Calibrators: their recoveries, whether they pass, and which of them the factors rest on."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from metashard.model.result import Profile
from metashard.sheets.declared import ROUNDING
from metashard.verdict.fitting import Yield, fit_factors, misfit
from metashard.verdict.records import Criteria, Factor, Line
from metashard.verdict.shares import MASS, UNKNOWN_YIELD, log_variance, odds_apart
from metashard.verdict.taxa import Taxa

MAX_UNCALIBRATED = 0.1  # more of species without a factor would distort the recoveries of the others


@dataclass(frozen=True)
class Fit:
    factors: list[Factor]
    independent: dict[str, list[Factor]]  # for each calibrator: factors that it had no part in


def robust_fit(
    yields: dict[str, list[Yield]], passes: Callable[[str, list[Factor]], bool], assay: str, criteria: Criteria
) -> Fit:
    """Leave out failing calibrators, the most discordant first, until the rest pass each other's factors.

    The rest must be the majority. Without one, nobody can tell which recipes are the wrong ones, and all stay in.
    """
    yields = _without_low_levels(yields, criteria)

    def without(name: str, among: list[str]) -> list[list[Yield]]:
        return [yields[other] for other in among if other != name]

    kept = list(yields)
    while failing := [name for name in kept if not passes(name, fit_factors(without(name, kept), assay))]:
        if 2 * (len(kept) - 1) <= len(yields):
            kept = list(yields)
            break
        kept.remove(min(failing, key=lambda name: misfit(without(name, kept))))

    def independent(name: str) -> list[Factor]:
        """A species that only two calibrators hold has no majority, so they are measured by each other."""
        seen = {one.taxid for mixture in without(name, kept) for one in mixture}
        alone = {one.taxid for one in yields[name]} - seen
        rivals = [other for other in yields if other not in kept and any(one.taxid in alone for one in yields[other])]
        return fit_factors(without(name, kept + rivals), assay)

    return Fit(fit_factors(without("", kept), assay), {name: independent(name) for name in yields})


def yields_of(profile: Profile, lines: list[Line]) -> list[Yield]:
    """From the lines of a calibrator that was compared without factors."""
    yields = []
    for line in _of_leading_marker(lines):
        if line.taxid and line.declared_share and line.found_share and line.outcome != "inconclusive":
            variance = min(log_variance(profile.findings[at]) for at in line.findings)
            log_ratio = math.log(line.found_share / line.declared_share)
            yields.append(Yield(line.taxid, line.name, line.declared_share, log_ratio, variance))
    return yields


def add_recoveries(lines: list[Line], taxa: Taxa) -> None:
    """Shares are of the species that are tested, so water and spices come out of the recipe first."""
    recipe = [line for line in lines if line.declared_share]
    tested = [line for line in recipe if line.taxid and taxa.is_shared(line.taxid) and line.outcome != "not_tested"]
    tested = [line for line in _of_leading_marker(tested) if line.is_main or line.findings or line.detection_limit]
    whole = max(_total(recipe), 1) - _total(recipe) + _total(tested)
    for line in tested:
        line.expected_share = (line.declared_share or 0) / whole
        if line.found_share is not None:
            line.recovery = line.found_share / line.expected_share
        elif not line.findings and not line.is_unresolved:
            line.recovery = 0.0


def is_whole_recipe(lines: list[Line]) -> bool:
    """Only then is a further species a false positive."""
    return _total(lines) >= 1 - ROUNDING


def is_binding(known: float, found: float, criteria: Criteria) -> bool:
    """Levels below `required_limit` probe the method's limits. Ten times too much is a wrong recipe even there."""
    is_gross = found >= criteria.reporting_threshold and found > UNKNOWN_YIELD * known > 0
    return round(max(known, found), 9) >= criteria.required_limit or is_gross


def failures_of(lines: list[Line], uncalibrated: float, criteria: Criteria) -> list[list[Any]]:
    """The index of each line that fails, and a code. `uncalibrated` is the share without a factor."""
    failures: list[list[Any]] = []
    for at, line in enumerate(lines):
        known, found = line.expected_share or 0, line.found_share or 0
        if not is_binding(known, found, criteria):
            continue
        if line.recovery == 0:
            failures.append([at, "missed"])
        elif line.recovery and not criteria.accepts(line.recovery):
            if line.share_of == MASS and uncalibrated <= MAX_UNCALIBRATED:
                failures.append([at, "outside"])
            elif odds_apart(found, known) > UNKNOWN_YIELD:  # a species' only calibrator is there to measure its factor
                failures.append([at, "implausible"])
        elif line.outcome == "found_but_declared_absent" or (line.outcome == "undeclared" and is_whole_recipe(lines)):
            failures.append([at, "foreign"])
    return failures


def _without_low_levels(yields: dict[str, list[Yield]], criteria: Criteria) -> dict[str, list[Yield]]:
    """A level that cannot fail must not move a factor, unless its species has no other."""
    firm = {one.taxid for mixture in yields.values() for one in mixture if is_binding(one.known, 0, criteria)}
    return {
        name: [one for one in mixture if one.taxid not in firm or is_binding(one.known, 0, criteria)]
        for name, mixture in yields.items()
    }


def leading_marker(lines: list[Line]) -> list[str]:
    """Shares of different markers do not compare. The one that shows most of the recipe's species is calibrated."""
    markers = [line.markers for line in lines if line.declared_share and line.findings]
    return max(markers, key=markers.count, default=[])


def _of_leading_marker(lines: list[Line]) -> list[Line]:
    leading = leading_marker(lines)
    return [line for line in lines if not line.findings or line.markers == leading]


def _total(lines: list[Line]) -> float:
    return math.fsum(line.declared_share or 0 for line in lines)
