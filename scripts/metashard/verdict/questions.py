"""What a sample is asked: a line without an outcome for each declared ingredient and each target."""

import math
from collections.abc import Callable

from metashard.sheets.declared import TEXT, TYPO, Declared
from metashard.verdict.ingredients import FLESH, PLANTS, PRODUCTS
from metashard.verdict.records import Line
from metashard.verdict.taxa import Taxa


def questions(
    declared: list[Declared], targets: list[int], taxa: Taxa, could_show: Callable[[list[int]], bool] = bool
) -> list[Line]:
    """Words that mean the same taxa share a line: beef, beef fat and milk. `could_show` speaks for the assay."""
    entries = [entry for entry in declared if entry.kind not in (TEXT, TYPO)]
    main = _main_entries([entry for entry in entries if entry.claims_presence], taxa, could_show)
    groups: dict[object, list[Declared]] = {}
    for entry in entries:
        key = frozenset(taxa.find_all(entry.taxa)) or entry.taxa or entry.taxon
        groups.setdefault((key, entry.share == 0), []).append(entry)
    lines = [_line(group, main, taxa) for group in groups.values()]
    listed = [line for line in lines if line.declared == "present"]
    by_taxid = {line.taxa[0]: line for line in lines if line.taxa and (len(line.taxa) == 1 or line in listed)}
    for taxid in targets:
        if taxid not in by_taxid:
            lines.append(by_taxid.setdefault(taxid, line_of(taxid, taxa)))
        by_taxid[taxid].target = True

    allowed = {taxid: line for line in listed for taxid in line.taxa}
    is_label = bool(main) and any(entry.kind == TEXT for entry in declared)
    for line in lines:
        is_denied_plant = line.declared == "absent" and line.kind in PLANTS and not line.target
        same = next((allowed[above] for taxid in line.taxa for above in taxa.lineage(taxid) if above in allowed), None)
        if line.taxa and all(taxa.is_within(taxid, taxa.hosts) for taxid in line.taxa):
            line.conclude("not_tested", "host")
            line.counts = line.is_main or line.target or line.declared == "absent"
        elif same and line.declared == "absent" and (line.kind in PRODUCTS or same.taxa == line.taxa):
            line.conclude("not_tested", "same_dna", [same.declared_as or same.name])
            line.counts = False
        elif is_label and is_denied_plant and not could_show(line.taxa):  # "gluten-free" asks nothing of a meat marker
            line.conclude("not_tested", line.code or "unseen", [line.name])
            line.counts = False
        elif same and not line.declared:  # a target that the label allows: whether it is there decides nothing
            line.counts = False
    return lines


def line_of(taxid: int, taxa: Taxa) -> Line:
    return Line(taxid, taxa.taxonomy[taxid].name, taxa.taxonomy[taxid].rank, taxa=[taxid])


def _main_entries(listed: list[Declared], taxa: Taxa, could_show: Callable[[list[int]], bool]) -> set[Declared]:
    """The meats and fish, or else those of the first one's kind. A name of no known kind may be any, so it is one."""
    known = [entry for entry in listed if entry.kind]
    shown = [entry for entry in known if entry.kind in (*FLESH, "dairy") or could_show(taxa.find_all(entry.taxa))]
    flesh = [entry for entry in shown if entry.kind in FLESH and not entry.is_optional]
    staples = [entry for entry in shown if entry.kind not in ("spice", "culture", "extract")]
    first = next(iter(flesh or staples or shown or known), None)
    kinds = FLESH if not first or first.kind in FLESH else (first.kind,)

    def is_main(entry: Declared) -> bool:
        # Of the plants and extracts in a list, many leave no DNA.
        is_sure = entry.kind not in (*PLANTS, "extract") or entry.share or not any(entry.place[1:])
        return entry is first or bool(entry.kind in ("", *kinds) and is_sure and not entry.is_optional)

    return set(filter(is_main, listed))


def _line(group: list[Declared], main: set[Declared], taxa: Taxa) -> Line:
    """The strongest claim leads. Beside beef, the share of milk powder is no share of cattle."""
    first = min(group, key=lambda entry: (entry not in main, entry.may_contain, entry.kind in PRODUCTS))
    alike = [entry for entry in group if (entry.kind, entry.may_contain) == (first.kind, first.may_contain)]
    words = [entry.name or entry.taxon for entry in alike if entry.name or not taxa.find(entry.taxon)]
    taxids = taxa.find_all(first.taxa)
    if taxids:
        line = line_of(taxids[0], taxa)
        line.taxa, line.declared_as = taxids, ", ".join(list(dict.fromkeys(words))[:3])
        line.lacking = [name for name in first.taxa if not (taxa.find(name) or taxa.find(name.split()[0]))]
    else:
        taxid = int(first.taxon) if first.taxon.isdecimal() and len(first.taxon) < 19 else None
        line = Line(taxid, first.name or (f"taxid {taxid}" if taxid else first.taxon), "")
        line.conclude("not_tested", "no_genome" if first.taxa else "unknown_word")
    line.declared = "absent" if first.share == 0 else "may_contain" if first.may_contain else "present"
    line.kind, line.is_main, line.entries = first.kind, first in main, alike
    line.counts = line.is_main or (line.declared == "absent" and not first.is_optional) or bool(taxids)
    if all(entry.share is not None for entry in alike):
        line.declared_share = min(math.fsum(entry.share or 0 for entry in alike), 1.0)
    return line
