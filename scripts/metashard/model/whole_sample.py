"""Divides a sample's usable bases among its sources and the remainder, so that the shares sum to 1."""

import math
from typing import Literal, NamedTuple

from metashard.model.amounts import Amount
from metashard.model.depth import Share, Z
from metashard.model.parameters import FILL_LIMIT

Role = Literal["member", "host", "relative", "relative or member"]
_RELATIVES: tuple[Role, ...] = "relative", "relative or member"


class WholeSample(NamedTuple):
    """Shares are of the usable bases without the host's."""

    shares: list[Share]
    unknown: Share
    least_bases: float  # that are not the host's


def divide(usable: float, amounts: list[Amount], roles: list[Role], unfound: float, draw: float) -> WholeSample:
    """`unfound` are the most bases that species without a row may have outside the members; a `draw` has so many."""
    explained = [one.explained for one in amounts]
    spare = max(usable - math.fsum(explained), 0)
    values = _with_spare_bases(amounts, spare)
    lows = [min(one.least, value) for one, value in zip(amounts, values)]
    highs = [max(min(one.most, one.explained + spare), value) for one, value in zip(amounts, values)]

    def total(bases: list[float], *wanted: Role) -> float:
        return math.fsum(count for count, role in zip(bases, roles) if role in wanted)

    whole = max(usable - total(values, "host"), 1)
    largest_whole = max(usable - total(lows, "host"), 1)
    smallest_whole = max(usable - min(total(highs, "host"), total(explained, "host") + spare), 1)

    def share(value: float, low: float, high: float) -> Share:
        value = min(max(value / whole, 0), 1)
        return Share(value, min(max(low, 0), value), max(min(high, 1), value))

    shares = []
    for one, value, low, high in zip(amounts, values, lows, highs):
        sampling = one.sampling * math.sqrt(max(1 - one.explained / usable, 0))
        factor = math.exp(Z * math.hypot(sampling, one.confusion))
        lowest, highest = low / factor * (1 - one.hidden), high * max(factor, 1 + one.lent)
        shares.append(share(value, lowest / largest_whole, highest / smallest_whole))

    # Fragments that two members contest are known either way. Those that a member and a relative contest are not.
    contested = [one.confusion * one.explained for one in amounts]
    unknown = max(whole - total(values, "member"), 0)
    error = Z * math.sqrt(unknown * (1 - unknown / whole) * draw)
    error += Z * min(total(contested, "member"), total(contested, *_RELATIVES))
    maybe_known = total(highs, "host", "member", "relative or member")
    least_unknown = max(usable - maybe_known, total(explained, "relative")) - unfound - error
    surely_known = total([low * max(1 - one.hidden_relative, 0) for one, low in zip(amounts, lows)], "member") - error
    unknown_share = share(unknown, least_unknown / largest_whole, 1 - surely_known / largest_whole)
    return WholeSample(shares, unknown_share, smallest_whole)


def _with_spare_bases(amounts: list[Amount], spare: float) -> list[float]:
    """The bases that no source explains go first to depth times genome size, and then to what the references lack."""
    wanted = math.fsum(one.usual - one.explained for one in amounts)
    granted = min(spare / wanted, 1) if wanted else 0
    left = (spare - granted * wanted) / max(math.fsum(one.lacking for one in amounts), 1e-9)
    # The more that is left beyond what such references lack, the likelier it is another species.
    filled = left / (1 + (left / FILL_LIMIT) ** 4)
    return [one.explained + granted * (one.usual - one.explained) + filled * one.lacking for one in amounts]
