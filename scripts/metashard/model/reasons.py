"""A judgement in plain words."""

from metashard.model.decisions import Judgement, Outcome
from metashard.settings import Settings

FAR_MEMBER = " That is far for a member: a close relative that the database lacks would look the same."
_NAMES_SHOWN = 8
_NOTABLE_PILES = 0.1  # of a finding's reads


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def listed(names: list[str], last_word: str) -> str:
    if len(names) > _NAMES_SHOWN:
        names = [*names[: _NAMES_SHOWN - 1], f"{len(names) - _NAMES_SHOWN + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {last_word} {names[-1]}"


def counted(count: float, noun: str) -> str:
    return f"{round(count):,} {noun}{'s' * (round(count) != 1)}"


def for_found(fragments: int, identity: float, piled: float, twins: list[str]) -> str:
    reason = f"{counted(fragments, 'distinct fragment')} match at {percent(identity)} identity, spread over the genome."
    if piled >= _NOTABLE_PILES * fragments:
        reason += f" Another {round(piled):,} lie piled on a few spots and count as no evidence."
    if len(twins) > 1:
        return f"One or more of {listed(twins, 'and')}, which these reads cannot separate. {reason}"
    return reason


def for_relative(nearest: list[str], divergence: float, limit: float) -> str:
    return (
        f"Something near {listed(nearest, 'and')} that the database lacks: the reads differ by {percent(divergence)}, "
        f"where a member of the species would differ by at most {percent(limit)}."
    )


def for_uncounted(kind: str) -> str:
    article = "an" if kind == "organelle" else "a"
    return f" The reference is {article} {kind}, whose copies do not compare with nuclear ones."


def for_rejected(judgement: Judgement, status: str, source: str | None, settings: Settings) -> str:
    count, breadth = judgement.count, judgement.breadth
    if judgement.outcome is Outcome.EXPLAINED and not source:
        return "The reads that fit it best lie too far from its reference, as other species' repeats and genes do."
    if judgement.outcome is Outcome.EXPLAINED:
        counts = f"It has {counted(count.observed, 'telling fragment')}, and that source alone would give about "
        counts += f"{round(count.background):,}{', a very uncertain figure' * (count.error > 0.7)}."
        if status == "not_excluded":
            return f"Cannot be separated from {source}; up to its bound may be there. {counts}"
        return f"Explained by {source}, some of whose reads fit here best. {counts}"
    if judgement.outcome is Outcome.PLASMID:
        return "Its only reference is a plasmid, which other species may carry too."
    if judgement.outcome is Outcome.PATCHY and breadth:
        if breadth.ratio >= settings.min_breadth or not breadth.reached:
            return "Nearly all reads lie on a few spots or on repeats, which may be contamination of the assembly."
        return (
            f"The reads reach {counted(breadth.reached, 'part')} of the genome, where so many should reach "
            f"{breadth.expected:,.0f}: shared sequence, or contamination of the assembly."
        )
    own = counted(min(judgement.fragments, judgement.reads), "distinct fragment")
    return f"Only {own} of its own; a finding needs {settings.min_fragments}."
