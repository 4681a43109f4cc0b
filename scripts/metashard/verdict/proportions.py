"""The amounts that a label gives, by its percentages and its order, against those found.

Found shares leave out water, spices and whatever is undeclared, so each main ingredient is compared with the other
main ones. Shares of different markers do not compare.
"""

import math
from collections import defaultdict

from metashard.sheets.declared import Declared
from metashard.verdict.ingredients import FLESH, PLANTS
from metashard.verdict.items import SLIGHT_SHARE
from metashard.verdict.records import DIFFERS, OPEN, PASSED, Amount, Criteria, Line
from metashard.verdict.shares import MASS

# All three are choices. Milk powder or a sheep's casing explains some DNA in a sausage, but not a second meat.
MINOR_SHARE = 0.1
BULK_SHARE = 0.9  # the same, where it is listed before a main ingredient, as cheese on a pizza
MOST_COMPARED = 25  # the largest ingredients: each is compared with each


def compare_amounts(lines: list[Line], may_use_mass: bool, criteria: Criteria) -> None:
    """Genome copies are not grams, so only shares of mass can contradict a label."""
    kinds = main_kinds(lines)
    by_marker = defaultdict(list)
    for line in sorted(lines, key=lambda line: -max(line.declared_share or 0, line.measured_share or 0)):
        if line.declared == "present" and line.kind in kinds and line.measured_share:
            by_marker[tuple(line.markers)].append(line)
    for group in (of_marker[:MOST_COMPARED] for of_marker in by_marker.values()):
        is_by_mass = may_use_mass and all(line.share_of == MASS for line in group)
        found = [(line.found_share if is_by_mass else line.measured_share) or 0 for line in group]
        total = math.fsum(found)
        for line, share in zip(group, found):
            others = [other for other in group if other is not line]
            low = 1 / (1 + math.fsum(_most_times(other, line) for other in others))
            high = 1 / (1 + math.fsum(1 / _most_times(line, other) for other in others))
            if not others or (low, high) == (0, 1):
                continue
            least, most = widened(low, 1 / criteria.share_tolerance), widened(high, criteria.share_tolerance)
            result = OPEN
            if is_by_mass:
                least, most = low * criteria.recovery_range[0], min(high * criteria.recovery_range[1], 1.0)
                if (line.found_share_high or share) / total < low or (line.found_share_low or share) / total > high:
                    result = DIFFERS
            result = PASSED if least <= share / total <= most else result
            line.amount = Amount(share / total, low, high, least, most, is_by_mass, result)


def main_kinds(lines: list[Line]) -> set[str]:
    kinds = {line.kind for line in lines if line.is_main}
    return kinds.union(FLESH) if kinds.intersection(FLESH) else kinds


def explained_by(minor: Line, main: list[Line], criteria: Criteria) -> float:
    """The largest share of the sample that a minor ingredient accounts for."""
    if minor.kind in (*PLANTS, "culture"):
        most = min(math.fsum(entry.most for entry in minor.entries), 1.0)
        return max(widened(most, criteria.share_tolerance), MINOR_SHARE)
    pairs = ((entry, other) for entry in minor.entries for line in main for other in line.entries)
    is_bulk = minor.kind in FLESH or any(_least_times(entry, other) >= 1 for entry, other in pairs)
    return BULK_SHARE if is_bulk else MINOR_SHARE


def widened(share: float, factor: float) -> float:
    """The share whose odds are `factor` times those of this one."""
    return share * factor / (share * factor + 1 - share)


def _most_times(line: Line, other: Line) -> float:
    """How many times the other's weight the label allows it to have. An optional entry promises nothing."""
    promised = [entry for entry in other.entries if not entry.is_optional] or other.entries[:1]
    parts = [math.fsum(_least_times(entry, own) for entry in promised) for own in line.entries]
    return math.fsum(1 / part for part in parts) if other.is_main and all(parts) else math.inf


def _least_times(entry: Declared, other: Declared) -> float:
    """Ingredients stand in descending order of weight. The first in a bracket stands for the whole bracket."""
    by_share = (entry.share or 0) / other.most
    place = entry.place
    while len(place) > 3 and place[-1] == 0:
        place = place[:-1]
    is_before = place < other.place and place[:-1] == other.place[: len(place) - 1]
    is_slight = other.most <= SLIGHT_SHARE
    return max(by_share, 1.0) if (is_before or is_slight) and not (entry.share and other.share) else by_share
