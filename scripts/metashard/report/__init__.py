"""The HTML reports. Each page is one file that needs no server, and its bytes depend on the arguments alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from metashard.index.database import Contigs
    from metashard.io.declared import Declared
    from metashard.io.entries import Sample
    from metashard.io.taxonomy import Taxonomy
    from metashard.model.result import Profile
    from metashard.model.tracks import Track


@dataclass(frozen=True)
class RunFacts:
    """Every page shows these, so `settings` should name no sample and no path."""

    database_id: str
    versions: dict[str, str]
    settings: dict[str, object]
    taxonomy: Taxonomy


def _judged(samples: list[Sample], profiles: Any, failures: Any, declared: Any, facts: RunFacts) -> Any:
    from metashard.settings import complete
    from metashard.verdict.batch import judge_batch
    from metashard.verdict.records import Criteria

    return judge_batch(
        samples, profiles, failures, declared, [], Criteria.from_config(complete(facts.settings)), facts.taxonomy
    )


def sample_page(
    sample: Sample,
    profile: Profile,
    tracks: list[Track],
    contigs_of: Callable[[int], Contigs],
    facts: RunFacts,
    declared: list[Declared],
) -> str:
    """Superseded by results.reporting.draw_sample_page."""
    from metashard.report.letterhead import Letterhead
    from metashard.report.sample import draw_sample

    verdict = _judged([sample], {sample.name: profile}, {}, {sample.name: declared}, facts).samples[sample.name]
    return draw_sample(sample, profile, verdict, tracks, contigs_of, facts, Letterhead())


def run_page(
    samples: list[Sample],
    profiles: dict[str, Profile],
    failures: dict[str, str],
    facts: RunFacts,
    declared: dict[str, list[Declared]],
) -> str:
    """Superseded by results.reporting.write_batch."""
    from metashard.report.letterhead import Letterhead
    from metashard.report.run import draw_run

    return draw_run(samples, _judged(samples, profiles, failures, declared, facts), facts, Letterhead())
