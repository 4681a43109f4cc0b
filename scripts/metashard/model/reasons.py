"""A row's status in plain words."""

from metashard.model.evenness import Breadth

FAR_MEMBER = " That is far for a member, so it may also be a close relative that the database lacks."
PLASMID = "Its only reference is a plasmid, which other species may carry too."
PILED = "Most reads lie on a few spots or on repeats, which may be contamination of the assembly."
STRAY = "Too few reads to tell it from stray reads of other DNA in the sample."
FAR = "The reads that fit it best are too far from its reference. Repeats and genes of other species look like this."
_NAMES_SHOWN = 8
_NOTABLE_PILES = 0.1  # of a finding's reads


def percent(share: float) -> str:
    return f"{100 * share:.1f} %"


def listed(names: list[str], last_word: str) -> str:
    if len(names) > _NAMES_SHOWN:
        names = [*names[: _NAMES_SHOWN - 1], f"{len(names) - _NAMES_SHOWN + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {last_word} {names[-1]}"


def counted(count: float, noun: str) -> str:
    return f"1 {noun}" if round(count) == 1 else f"{round(count):,} {noun}s"


def for_member(fragments: int, distance: float, piled: float, names: list[str]) -> str:
    match = "1 distinct fragment matches" if fragments == 1 else f"{fragments:,} distinct fragments match"
    reason = f"{match} at {percent(1 - distance)} identity, spread over the genome."
    if len(names) > 1:
        reason = f"One or more of {listed(names, 'and')}, which these reads cannot separate. {reason}"
    if piled >= max(_NOTABLE_PILES * fragments, 1):
        reason += f" Another {round(piled):,} lie piled on a few spots and count as no evidence."
    return reason


def for_relative(nearest: list[str], distance: float, limit: float, could_be_member: bool) -> str:
    if could_be_member:
        return (
            f"The reads differ from {listed(nearest, 'and')} by {percent(distance)}. They may be of a distant member "
            "or of a close relative that the database lacks. The bound of the species includes this share."
        )
    return (
        f"Something near {listed(nearest, 'and')} that the database lacks: the reads differ by {percent(distance)}, "
        f"and a member of the species would differ by at most {percent(limit)}."
    )


def for_uncounted(kind: str) -> str:
    article = "an" if kind == "organelle" else "a"
    return f" The reference is {article} {kind}, whose copies do not compare with nuclear ones."


def for_explained(source: str, is_excluded: bool) -> str:
    if is_excluded:
        return f"These reads are explained by {source}. Too few are specific to this species."
    return f"Too few reads tell it from {source} to find it or to exclude it. Up to its bound may be there."


def for_hidden(relative: str) -> str:
    return f"The row of the relative of {relative} may be this species. Its bound includes that share."


def for_uneven(breadth: Breadth) -> str:
    return (
        f"The reads cover {counted(breadth.reached, 'region')} of the genome; {breadth.expected:,.0f} were expected. "
        "The cause may be shared genes, contamination of the assembly, or an uneven library."
    )


def for_partial(fragments: int, distance: float, breadth: Breadth) -> str:
    return (
        f"{counted(fragments, 'distinct fragment')} match at {percent(1 - distance)} identity, but they reach only "
        f"{100 * breadth.ratio:.0f} % of the genome that so many should. The cause may be an uneven library, "
        "a recombinant or a hybrid, or contamination of the assembly."
    )


def for_organelle_of(owner: str) -> str:
    return (
        f"These reads may be the organelles of {owner}, whose references hold none. "
        "Add its mitogenome to the database to tell them apart."
    )


def for_too_few(fragments: float, needed: int) -> str:
    return f"Only {counted(min(fragments, needed - 1), 'distinct fragment')} of its own; a finding needs {needed}."


def for_gc_bias(shift: float) -> str:
    return (
        f"The library has a GC bias, which moves a share of genome copies by up to {100 * shift:.0f} points. "
        "The intervals allow for it."
    )
