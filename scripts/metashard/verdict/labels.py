"""From the rows of the declared table, and from the words in the settings, to taxa."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

from metashard.errors import MetashardError, warn
from metashard.sheets.declared import ROUNDING, TEXT, TYPO, Declared
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.ingredients import PRODUCTS, Ingredient, read_ingredients
from metashard.verdict.items import Item, split_items
from metashard.verdict.records import Criteria
from metashard.verdict.search import search, unknown_lead
from metashard.verdict.taxa import KINGDOMS, Taxa
from metashard.verdict.words import UNKNOWN, Word, languages_of, misspelt, words_of

LABEL_ROUNDING = 0.005  # "100 % beef" may hold this much of its other ingredients
_HEADING = re.compile(r"([^%]+?\b)??(?:Ingr[eé]dients|INGR[EÉ]DIENTS|Zutaten|ZUTATEN)\s*(?(1):|\b)")
_TAXON_SETTINGS = ("targets", "host", "tolerated")
# A database keeps no subspecies that it has no reference of, and these are the taxids that labs give for a species.
_DOMESTIC = {"9825": "Sus scrofa", "9615": "Canis lupus", "208526": "Gallus gallus"}
_LATIN = re.compile(r"[A-Z][a-z]+(?:[ _][a-z]{3,}(?:us|um|is|ae|es|ns|[aiox])){1,2}")


def own_words(config: Mapping[str, Any]) -> list[Ingredient]:
    return read_ingredients(Path(config["ingredients"])) if config["ingredients"] else []


def with_taxa(config: Mapping[str, Any], taxonomy: Taxonomy) -> dict[str, Any]:
    """The settings, with scientific names in place of ingredient words. Taxids and scientific names stay as typed."""
    taxa = Taxa(taxonomy, Criteria.from_config(config), own_words(config))

    def names_of(typed: str) -> list[str]:
        if not typed or typed == "Homo sapiens" or taxa.find(typed):
            return [typed]
        meant = [entry for entry in _searched([Declared(typed)], taxa, {}) if entry.claims_presence]
        taxids = taxa.find_all(meant[0].taxa) if len(meant) == 1 and meant[0].taxon == typed else []
        return [taxonomy[taxid].name for taxid in taxids] or [typed]

    names = {
        key: list(dict.fromkeys(name for typed in config[key] for name in names_of(typed))) for key in _TAXON_SETTINGS
    }
    unknown = [repr(name) for name in names["tolerated"] if name != "Homo sapiens" and not taxa.find(name)]
    if unknown:
        warn(f"setting tolerated: the database has no genome of {', '.join(unknown)}, so its DNA counts as unknown")
    clade = names_of(config["share_within"] or "")
    return {**config, **names} | ({"share_within": clade[0]} if len(clade) == 1 and clade[0] else {})


def resolve_declared(
    path: Path, declared: dict[str, list[Declared]], taxa: Taxa, full_taxonomy: Path | None
) -> dict[str, list[Declared]]:
    """One entry for each ingredient that may leave DNA, with its taxa. What stays unknown is pointed out.

    A database knows only its references' lineages. The full taxonomy also knows synonyms, merged taxids, subspecies,
    and the spices that the database lacks.
    """
    resolved = {item: _searched(rows, taxa, {}) for item, rows in declared.items()}
    wanted = set(_lacking(resolved, taxa))
    if wanted and full_taxonomy:  # opening it takes seconds
        known = _look_up(wanted, full_taxonomy)
        resolved = {item: _searched(rows, taxa, known) for item, rows in declared.items()}
    for item, rows in declared.items():
        _refuse_contradictions(f"{path}: sample {item!r}", rows, resolved[item], taxa)
    lacking = _lacking(resolved, taxa)
    if lacking:
        warn(
            f"{path}: no taxon or animal is known as {', '.join(map(repr, lacking[:5]))}, so the verdict stays open; "
            "give a taxid and --taxonomy, or add the word to the table that the setting ingredients names"
        )
    return resolved


def _lacking(resolved: dict[str, list[Declared]], taxa: Taxa) -> list[str]:
    """The names that matter to a verdict, and that neither the database nor the vocabulary knows."""
    entries = (entry for of_item in resolved.values() for entry in of_item if not (entry.kind or entry.is_optional))
    return list(dict.fromkeys(entry.taxon for entry in entries if not taxa.find_all(entry.taxa)))


def _searched(rows: list[Declared], taxa: Taxa, known: Mapping[str, tuple[str, str]]) -> list[Declared]:
    """`known` holds the scientific name and the kind of what only the full taxonomy knows."""
    languages = languages_of([row.taxon for row in rows], taxa)
    items = [_items(at, row, languages, taxa, known) for at, row in enumerate(rows)]
    every = [item for own in items for item in own]
    mentions = search(every, taxa)
    lead = unknown_lead(every, mentions)
    stated = math.fsum(item.percent or 0 for item in every if not item.parent)
    adds_up = stated <= 1 + ROUNDING  # if not, a list is repeated or has lost a bracket, and only its order counts
    left = max(1 - stated, LABEL_ROUNDING)
    together = {item: list(own) for item, own in groupby(mentions, lambda mention: mention.item)}

    def entry(item: Item, span: tuple[int, int]) -> Declared:
        row = rows[item.place[0]]
        most = (item.share or (item.parent and item.parent.share) or left) if adds_up else 1.0
        share = item.share if adds_up and len(together.get(item, [])) < 2 else None
        return Declared(
            row.taxon[slice(*span)], share, row.calibrator, row.name, span=span, place=item.place, most=most
        )

    found: list[list[Declared]] = [[] for _ in rows]
    if lead:
        found[lead.place[0]].append(entry(lead, (lead.words[0].start, lead.words[-1].end)))
    for one in mentions:
        own = replace(entry(one.item, one.span), taxa=one.taxa, kind=one.kind, is_optional=one.is_optional)
        if len(together[one.item]) > 1:  # "pork and beef" is in order too
            own = replace(own, place=(*own.place, together[one.item].index(one)))
        own = replace(own, share=0 if one.scope == "no" else own.share, may_contain=one.scope == "traces")
        found[one.item.place[0]].append(own)
    entries = []
    for row, of_row, used in zip(rows, items, found):
        words = [word for item in of_row for word in item.words]
        if not used:  # it has a line all the same, and its share is a part of a recipe
            is_denial = any(word.scope == "no" for word in words)
            used.append(replace(row, share=0 if is_denial else row.share, is_optional=row.share != 0))
        elif used[0].taxon != row.taxon:
            entries.append(Declared(row.taxon, kind=TEXT))
        typos = {word: misspelt(word, languages, taxa) for word in words if word.kind == UNKNOWN and not word.scope}
        entries += used
        entries += [Declared(row.taxon[one.start : one.end], taxa=typos[one], kind=TYPO) for one in typos if typos[one]]
    return entries


def _items(
    at: int, row: Declared, languages: list[str], taxa: Taxa, known: Mapping[str, tuple[str, str]]
) -> list[Item]:
    """A row that is a taxid or a scientific name is one word."""
    text, (name, kind) = row.taxon, known.get(row.taxon, ("", ""))
    words = words_of(text, languages, taxa)
    is_unknown = all(word.kind == UNKNOWN or word.is_scientific for word in words)
    if text.isdecimal():
        name = str(next(filter(None, map(taxa.find, [text, name, _DOMESTIC.get(text, ""), row.name])), text))
        beside = [word.kind for word in words_of(row.name, languages, taxa) if word.taxa]
        kind = beside[0] if len(beside) == 1 else kind
    elif taxa.find(text) and (is_unknown or len(words) > 1):
        name = str(taxa.find(text))
    elif not name and _LATIN.fullmatch(text) and all(word.kind == UNKNOWN for word in words):
        name = text
    if name:
        words = [Word(0, len(text), text, kind or taxa.kind_of_any([name]), (name,))]
    heading = _HEADING.match(text)  # what stands before it is the product's name, unless that has salt
    is_name = heading and not any(word.kind == "salt" and word.start < heading.end() for word in words)
    start = heading.end() if heading and is_name else 0
    scope = "no" if row.share == 0 else "traces" if row.may_contain else ""
    items = split_items(words, at, scope)
    items = [item for item in items if item.words[-1].start >= start or item.is_aside]
    outer = [item for item in items if not item.parent]
    if row.share and len(outer) == 1:
        outer[0].percent = row.share
    return items


def _look_up(typed: set[str], full_taxonomy: Path) -> dict[str, tuple[str, str]]:
    """The name of the species, or wider taxon, that each text means, and its kind of ingredient."""
    from metashard.taxonomy.sources import open_source

    source = open_source(full_taxonomy)
    numbers = {text: int(text) for text in typed if text.isdecimal() and len(text) < 19}
    names = {text: " ".join(text.replace("_", " ").lower().split()) for text in typed - numbers.keys()}
    current, named = source.current(set(numbers.values())), source.named(set(names.values()))
    taxids = {text: current[number] for text, number in numbers.items() if number in current}
    taxids |= {text: min(named[name]) for text, name in names.items() if len(named.get(name, ())) == 1}
    tree = Taxonomy(source.with_ancestors(set(taxids.values())))

    def kind_of(taxid: int) -> str:
        return next(filter(None, (KINGDOMS.get(tree[above].name) for above in tree.lineage(taxid))), "")

    return {text: (tree[tree.species_of(taxid)].name, kind_of(taxid)) for text, taxid in taxids.items()}


def _refuse_contradictions(where: str, rows: list[Declared], entries: list[Declared], taxa: Taxa) -> None:
    """Only rows of a table can contradict each other. A label's text is never refused."""
    if any(entry.calibrator and entry.claims_presence and entry.share is None for entry in entries):
        raise MetashardError(f"{where}: a calibrator's recipe needs one ingredient in each row, with its share")
    texts = {row.taxon for row in rows}
    whole = {entry: taxa.find_all(entry.taxa) for entry in entries if entry.taxon in texts and entry.kind != TYPO}
    # A beef sausage may well be free of milk.
    wide = {
        taxid: entry for entry in whole for taxid in whole[entry] if entry.share == 0 and entry.kind not in PRODUCTS
    }
    wide |= {taxid: entry for entry in whole for taxid in whole[entry] if entry.calibrator}
    for entry, (taxid, *_) in (pair for pair in whole.items() if pair[1]):
        called = taxa.find_all(name for word in words_of(entry.name, [], taxa) for name in word.taxa)
        if called and not taxa.is_within(taxid, called) and not taxa.is_within(called[0], [taxid]):
            warn(f"{where} calls {taxa.taxonomy[taxid].name} {entry.name!r}; the taxid counts")
        for above in (above for above in taxa.lineage(taxid) if above in wide and entry.claims_presence):
            first, second = (repr(one.name or one.taxon) for one in (entry, wide[above]))
            if wide[above].share == 0 and taxa.includes(wide[above].taxa, map(str, whole[entry])):
                name = taxa.taxonomy[above].name
                raise MetashardError(f"{where} declares {first}, and no {second}, but both count as {name}; delete one")
            if wide[above].share and above != taxid:
                raise MetashardError(
                    f"{where}: the recipe lists {first} and {second}, which includes it; name the species"
                )
