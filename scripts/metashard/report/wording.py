"""Numbers as a reader who is no bioinformatician wants them."""

import math
import re
from collections.abc import Iterable

from metashard.entries import Lane
from metashard.report import numbers as plain
from metashard.report.numbers import points

UNDEFINED = "\N{EN DASH}"
_SPACE = "\N{NO-BREAK SPACE}"
# The folders of an absolute path. Their names may hold spaces, but no colon or semicolon, with which a message goes on.
_FOLDERS = re.compile(r"""(?<![^\s'"(])/(?!\s)(?:[^/:;]*[^/:;\s]/)+""")


def percent(share: float | None, decimals: int | None = None) -> str:
    if share is None or not math.isfinite(share):
        return UNDEFINED
    if decimals is not None:
        return f"{100 * share:.{decimals}f}{_SPACE}%"
    return unbroken(plain.percent(share))


def roughly(share: float | None) -> str:
    """One significant digit: a share of a result that is not valid."""
    if share is None or not math.isfinite(share):
        return UNDEFINED
    if 0 < share < 1e-6:
        return percent(share)
    return f"about{_SPACE}{figure(float(f'{100 * share:.1g}'))}{_SPACE}%"


def upper_bound(share: float | None) -> str:
    return UNDEFINED if share is None or not math.isfinite(share) else unbroken(plain.upper_bound(share))


def interval(low: float | None, high: float | None) -> str:
    """Rounded outwards, so that it never claims more than was computed."""
    if low is None or high is None or not math.isfinite(low + high):
        return ""
    return f"{points(low, math.floor)}\N{EN DASH}{upper_bound(high)}"


def unbroken(text: str) -> str:
    """Keeps a number and its sign on one line."""
    return text.replace(" %", f"{_SPACE}%").replace("> 99", f">{_SPACE}99").replace("< 0", f"<{_SPACE}0")


def as_set(share: float) -> str:
    return unbroken(plain.as_set(share))


def signed(number: float) -> str:
    return f"{number:+z.2f}".replace("-", "\N{MINUS SIGN}")


def count(number: float | None) -> str:
    return UNDEFINED if number is None or not math.isfinite(number) else f"{number:,.0f}"


def figure(number: float | None) -> str:
    """Three significant digits, without an exponent, and with six decimals at most."""
    if number is None or not math.isfinite(number):
        return UNDEFINED
    decimals = min(max(0, 2 - math.floor(math.log10(number))), 6) if number > 0 else 0
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def bases(number: float | None) -> str:
    if number is None or not math.isfinite(number):
        return UNDEFINED
    size, unit = next((unit for unit in ((1e9, "Gb"), (1e6, "Mb"), (1e3, "kb")) if number >= unit[0]), (1, "bases"))
    return f"{figure(number / size)}{_SPACE}{unit}"


def without_folders(text: str, lanes: Iterable[Lane] = ()) -> str:
    """For the client's page: a lab's folders may be named after other clients, or after a suspicion."""
    for lane in lanes:
        for path in filter(None, vars(lane).values()):
            text = text.replace(str(path), path.name)
    return _FOLDERS.sub("", text)


def setting(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value)) or "none"
    return "not set" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
