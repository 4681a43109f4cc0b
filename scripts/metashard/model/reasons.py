"""A verdict in plain words."""

from metashard.model.presence import Outcome, Verdict
from metashard.settings import Settings

_NAMES_SHOWN = 8
_NOTABLE_PILES = 0.1  # of a finding's reads


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def listed(names: list[str], last_word: str) -> str:
    if len(names) > _NAMES_SHOWN:
        names = [*names[: _NAMES_SHOWN - 1], f"{len(names) - _NAMES_SHOWN + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {last_word} {names[-1]}"


def for_found(verdict: Verdict, twins: list[str]) -> str:
    counted = f"{verdict.fragments:,} distinct fragments" if verdict.breadth else f"{round(verdict.own_units):,} reads"
    reason = f"{counted} match at {percent(1 - verdict.divergence)} identity"
    reason += ", spread over the genome." if verdict.breadth else "."
    if verdict.breadth and verdict.breadth.piled >= _NOTABLE_PILES * verdict.own_units:
        reason += f" Another {verdict.breadth.piled:,} lie piled on a few spots and count as no evidence."
    if len(twins) > 1:
        return f"One or more of {listed(twins, 'and')}, which these reads cannot separate. {reason}"
    return reason


def for_relative(nearest: list[str], divergence: float, limit: float) -> str:
    return (
        f"Something near {listed(nearest, 'and')} that the database lacks: the reads differ by {percent(divergence)}, "
        f"where a member of the species would differ by at most {percent(limit)}."
    )


def for_rejected(verdict: Verdict, source: str, settings: Settings) -> str:
    if verdict.outcome is Outcome.EXPLAINED:
        return f"Explained by {source}: some of its reads fit here best, and these are no more or better than that."
    if verdict.outcome is Outcome.PATCHY and verdict.breadth:
        if verdict.breadth.ratio >= settings.min_breadth or not verdict.breadth.reached:
            return "Nearly all reads lie on a few spots or on repeats, which may be contamination of the assembly."
        reached, expected = verdict.breadth.reached, verdict.breadth.expected
        return (
            f"The reads reach {reached:,} part{'s' * (reached != 1)} of the genome, where so many should reach "
            f"{expected:,.0f}: shared sequence, or contamination of the assembly."
        )
    count, noun = (verdict.fragments, "distinct fragment") if verdict.breadth else (round(verdict.own_units), "read")
    return f"Only {count} {noun}{'s' * (count != 1)} of its own; a finding needs {settings.min_fragments}."
