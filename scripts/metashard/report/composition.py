"""A sample in parts that add up to all of it."""

import math
from dataclasses import dataclass

from metashard.model.result import Finding, Profile, dna_share_of
from metashard.verdict.bounds import is_counted, relatives_of, testable_share, unmatched_share

COLOURS = 12  # as many as screen.css defines
NAMED_SHARE = 0.05  # of the recognised DNA: a taxon this large never counts among the others


@dataclass(frozen=True)
class Part:
    """A finding, a relative, the smaller findings together, or what is like no reference."""

    kind: str  # finding, relative, others, unmatched
    share: float
    colour: str
    finding: Finding | None = None
    count: int = 1


def parts_of(profile: Profile, colours: dict[int, int]) -> list[Part]:
    """`colours` numbers the taxa that are shown however small they are."""
    least = NAMED_SHARE * testable_share(profile)
    parts, others = [], []
    for row in by_share(profile):
        share = dna_share_of(row, profile)
        if row.taxid in colours or share >= least:
            parts.append(Part("finding", share, str(colours.get(row.taxid, "large")), row))
        else:
            others.append(share)
    if others:
        parts.append(Part("others", math.fsum(others), "other", count=len(others)))
    parts += [Part("relative", dna_share_of(row, profile), "unknown", row) for row in relatives_of(profile)]
    if profile.reads:
        parts.append(Part("unmatched", unmatched_share(profile), "unknown"))
    return parts


def named(parts: list[Part], whole: float) -> list[Part]:
    """Those that the run's page spells out: the first three findings, every relative, and all that are large."""
    first = [at < 3 and part.kind == "finding" for at, part in enumerate(parts)]
    return [
        one
        for one, is_first in zip(parts, first)
        if is_first or one.kind == "relative" or one.share >= NAMED_SHARE * whole
    ]


def by_share(profile: Profile) -> list[Finding]:
    return sorted(filter(is_counted, profile.findings), key=lambda row: (-dna_share_of(row, profile), row.taxid))


def host_share(profile: Profile) -> float | None:
    return profile.host_reads / profile.reads if profile.host_reads is not None and profile.reads else None
