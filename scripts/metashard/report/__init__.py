"""The HTML reports. Each page is one file that needs no server, and its bytes depend on the arguments alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from metashard.index.database import Contigs
    from metashard.io.declared import Declared
    from metashard.io.entries import Sample
    from metashard.io.taxonomy import Taxonomy
    from metashard.model.result import Profile
    from metashard.model.tracks import Track

__all__ = ["RunFacts", "run_page", "sample_page"]


@dataclass(frozen=True)
class RunFacts:
    """Every page shows these, so `settings` should name no sample and no path."""

    database_id: str
    versions: dict[str, str]
    settings: dict[str, object]
    taxonomy: Taxonomy


def sample_page(
    sample: Sample,
    profile: Profile,
    tracks: list[Track],
    contigs_of: Callable[[int], Contigs],
    facts: RunFacts,
    declared: list[Declared],
) -> str:
    from metashard.report.sample import draw_sample

    return draw_sample(sample, profile, tracks, contigs_of, facts, declared)


def run_page(
    samples: list[Sample],
    profiles: dict[str, Profile],
    failures: dict[str, str],
    facts: RunFacts,
    declared: dict[str, list[Declared]],
) -> str:
    """`failures` holds each failed sample's error line. The page links to samples/NAME/report.html."""
    from metashard.report.run import draw_run

    return draw_run(samples, profiles, failures, facts, declared)
