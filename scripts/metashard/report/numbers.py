"""Numbers and lists in sentences."""

import math
from collections.abc import Callable, Sequence


def points(share: float, rounded: Callable[[float], int] = round) -> str:
    """Percentage points, with one decimal, or two significant digits where that is more, up to four decimals."""
    if share < 1e-12:  # the rounding error of a difference
        return "0"
    decimals = min(max(1, 1 - math.floor(math.log10(100 * share))), 4)
    return f"{rounded(round(share * 10 ** (decimals + 2), 6)) / 10**decimals:.{decimals}f}"


def percent(share: float) -> str:
    if 1e-12 <= share < 1e-6:
        return "< 0.0001 %"
    return "> 99.9 %" if 0.9995 <= share < 1 else f"{points(share)} %"  # 100 % would deny the traces beside it


def upper_bound(share: float) -> str:
    return f"{points(share, math.ceil)} %"


def lower_bound(share: float) -> str:
    return f"{points(share, math.floor)} %"


def as_set(share: float) -> str:
    """A share that the user typed."""
    return f"{100 * share:g} %"


def plural(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(texts: Sequence[str], most: int | None = None) -> str:
    """A, B and C."""
    shown = [*texts[:most], f"{len(texts) - most:,} more"] if most and len(texts) > most else list(texts)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
