"""An amplicon row's status in plain words."""

from collections.abc import Iterable

from metashard.amplicon.groups import Group
from metashard.amplicon.parameters import MIN_MARKER_READS
from metashard.amplicon.reactions import Reaction, reads_of
from metashard.amplicon.variants import Variant
from metashard.index.database import OpenDatabase
from metashard.model.result import Finding
from metashard.taxonomy.tree import Taxonomy

_NAMES_SHOWN = 12
_VARIANTS_SHOWN = 3


def for_member(group: Group, row: Finding, copies: list[Variant], database: OpenDatabase) -> str:
    """`copies` are its by-products that are too far to count."""
    sentences, names = [f"{_reads_in(group.variants)}."], _names(group.species, database.taxonomy)
    if len(group.species) > 1:
        sentences.append(f"The marker does not tell which of these it is: {names}.")
        if group.taxid in group.species:
            sentences.append("The row is named after the farm animal among them.")
    elif group.species != [group.taxid]:
        sentences.append(f"The nearest reference is of {names}.")
    shared = [variant for variant in group.variants if not set(variant.species) <= set(group.species)]
    if shared:
        cousins = {taxid for variant in shared for taxid in variant.species}.difference(group.species)
        sentences.append(f"{_reads_in(shared)} fit {_names(cousins, database.taxonomy)} as well.")
    nearest = min(group.variants, key=lambda variant: (variant.is_lonely, variant.matches[0].sure_differences))
    if nearest.matches[0].sure_differences:
        sentences += ["No variant equals a reference.", _distances(nearest, group, database)]
    if row.could_be_relative and len(group.doubtful) < len(group.variants):
        sentences.append(
            f"{_reads_in(group.doubtful)} differ from the references, and may be of a close relative that the "
            "database lacks, or of other copies of the gene."
        )
    elif row.could_be_relative:
        sentences.append("It may also be a close relative that the database lacks.")
    if copies:
        sentences.append(
            f"Another {_reads_in(copies)} are not counted: they may be nuclear copies, or a rare relative."
        )
    return " ".join([*sentences, *_by_marker(group)])


def for_relative(group: Group, found: set[int], taxonomy: Taxonomy) -> str:
    """`found` are the species that have a row."""
    main, sentences = group.variants[0], [f"{_reads_in(group.variants)} fit no species of the database."]
    if main.call:
        sentences.append(
            f"{main.name} differs from {_names(main.call.members, taxonomy)} by "
            f"{100 * (1 - main.matches[0].identity):.1f} % or more; a member would differ by up to "
            f"{100 * main.call.limit:.3g} %."
        )
        beside = found.intersection(main.call.members)
        if beside and not main.call.is_prokaryote:
            sentences.append(f"It may also be a nuclear copy of this gene in {_names(beside, taxonomy)}.")
    else:
        sentences.append(f"{main.name} is like no reference; look its sequence up with BLAST.")
    return " ".join([*sentences, *_by_marker(group)])


def for_chimera(group: Group) -> str:
    parents = " and ".join(parent.name for parent in group.variants[0].parents or ())
    return (
        f"{_reads_in(group.variants)} equal its reference, but a PCR makes the same sequence as a chimera of {parents}."
    )


def for_untested(taxids: list[int], reactions: list[Reaction], database: OpenDatabase) -> str:
    number, names = database.species.index(taxids[0]), _names(taxids, database.taxonomy)
    for reaction in reactions:
        if number in reaction.testable and reaction.is_understood:
            reads = f"{reaction.reads:,} reads"
            return f"Not tested: the marker {reaction.name} gave only {reads}; it needs {MIN_MARKER_READS}."
    for reaction in reactions:
        if number in reaction.weak:
            return f"Not tested: the primers of {reaction.name} fit {names} poorly, so the PCR may miss it."
    return f"Not tested: no reference of {names} is known to give this amplicon."


def _distances(variant: Variant, group: Group, database: OpenDatabase) -> str:
    best, own = variant.matches[0], "this species" if len(group.species) == 1 else "these"
    start = f"{variant.name} differs from {own} in {best.sure_differences} of {best.covered:,} bases"
    for match in variant.matches:
        taxid = database.species[match.species]
        if taxid not in group.species:
            return f"{start}, and from the next, {database.taxonomy[taxid].name}, in {match.sure_differences}."
    return f"{start}; no other species of the database is near."


def _by_marker(group: Group) -> list[str]:
    counts = [f"{reads:,} of {name}" for name, reads in group.by_marker.most_common()]
    return [f"By marker: {', '.join(counts)}."] if len(counts) > 1 else []


def _reads_in(variants: list[Variant]) -> str:
    noun = "variants" if len(variants) > 1 else "variant"
    return f"{reads_of(variants):,} reads in {noun} {_some([one.name for one in variants], _VARIANTS_SHOWN, 'more')}"


def _names(taxids: Iterable[int], taxonomy: Taxonomy) -> str:
    return _some(sorted(taxonomy[taxid].name for taxid in taxids), _NAMES_SHOWN, "more in variants.tsv")


def _some(names: list[str], most: int, rest: str) -> str:
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} {rest}" if len(names) > most else shown
