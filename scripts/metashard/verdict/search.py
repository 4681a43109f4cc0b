"""Search a label for the words of animals and plants, and say what each claims. Other words are passed over."""

from dataclasses import dataclass

from metashard.verdict.ingredients import ANIMALS, FLESH, FORMS, OTHER, PLANTS, SOURCES
from metashard.verdict.items import Item
from metashard.verdict.taxa import Taxa
from metashard.verdict.words import UNKNOWN, Word

NEAR = 3  # words: how far "gelatine" may stand from the "pork" that it is of
GENERAL, NAMED_CHEESE, NAMED = range(3)  # how exactly a word says its species: milk, ham or fish; feta; goat
_ALONE = {"cut": "meat", "fat": "meat", "seafood": "fish", "flour": "plant", "livestock": "meat"}
_OWNERS = {"dairy": ("livestock",), "flour": PLANTS, "extract": (*SOURCES, "seafood", "dairy")}  # or else any animal


@dataclass(eq=False)
class Mention:
    item: Item
    taxa: tuple[str, ...]
    kind: str
    rank: int
    span: tuple[int, int]
    scope: str  # no, traces, contains, or none
    is_optional: bool

    @property
    def is_listed(self) -> bool:
        return self.scope in ("", "contains")


def search(items: list[Item], taxa: Taxa) -> list[Mention]:
    """In the items of one row, or of all rows of a sample. A word gives way to one that says the same more exactly."""
    has_dairy = any(item.has("dairy") for item in items)
    by_item = {item: _mentions(item, has_dairy) for item in items}
    mentions = [mention for own in by_item.values() for mention in own]
    named = {mention.kind for mention in mentions if mention.rank > GENERAL and not mention.scope}
    denied = {mention.taxa for mention in mentions if mention.rank == NAMED and mention.scope == "no"}
    remarks = set(filter(_is_remark, mentions))
    stated = {mention.taxa for mention in mentions if not (mention.scope or mention in remarks)}
    idle = {mention for mention in remarks if mention.taxa in stated}
    for one in (mention for mention in mentions if mention.is_listed):
        if one.rank < NAMED and (one.taxa in denied or (one.kind in named and _is_notice(one))):
            idle.add(one)
        for outer in (*by_item[one.item], *by_item.get(one.item.parent or one.item, [])):
            if outer is one or not outer.is_listed or (outer.kind != one.kind and {outer.kind, one.kind} != set(FLESH)):
                continue
            is_inner = outer.item is not one.item
            is_narrower = is_inner and one.rank == NAMED and taxa.includes(outer.taxa, one.taxa)
            if is_inner and (one.taxa, one.rank) == (outer.taxa, outer.rank) and not one.item.percent:
                idle.add(one)
            elif is_narrower or one.rank > outer.rank:  # "cheese (goat's milk)", "tuna (Thunnus albacares)"
                idle.add(outer)
            elif is_inner and one.rank < NAMED and one.item.place[-1] == 0:  # "feta (milk)"
                idle.add(one)
    return [mention for mention in mentions if mention not in idle]


def unknown_lead(items: list[Item], mentions: list[Mention]) -> Item | None:
    """The item in the main ingredient's place, if it may be an animal that the vocabulary lacks."""
    listed = [mention for mention in mentions if mention.is_listed]
    naming = {mention.item for mention in listed}
    outer = [item for item in items if not item.parent and not item.is_aside]
    is_sure = not all(mention.is_optional for mention in listed)
    titles = {item for item in outer if item.is_title and listed and item not in naming}
    outer = [item for item in outer if item not in titles or (not is_sure and (item.has("cut") or item.percent))]
    if not (listed and outer):
        outer += [item for item in items if item.has("salt") and item.has(*ANIMALS)]  # "No preservatives beef salt"
        return next((item for item in outer if item.has(UNKNOWN, "cut")), None)
    largest = max(outer, key=lambda item: item.percent or 0)
    lead = largest if outer[0].percent or (largest.percent or 0) > 0.5 else outer[0]
    inner = [item for item in items if item.parent is lead]
    is_named = any(word.taxa and not word.is_doubtful for item in (lead, *inner) for word in item.words)
    if is_named or len(inner) > 1 or lead.has(OTHER, "salt", "extract") or not lead.has(UNKNOWN):
        return None
    precedes_flesh = any(mention.kind in FLESH and mention.item in outer[1:2] for mention in listed)
    return lead if lead.has("cut") or precedes_flesh or not is_sure else None


def _is_remark(mention: Mention) -> bool:
    """As "Contains pork", and "Made with 120 g of pork per 100 g" after the list."""
    is_after_list = mention.kind in FLESH and mention.item.place[1] > 0 and mention.item.is_slight
    return mention.scope == "contains" or (is_after_list and not mention.scope)


def _is_notice(mention: Mention) -> bool:
    """As "Contains milk", a bare "fish", and the cheese that "Cheese with goat's milk" begins with."""
    is_description = mention.kind == "dairy" and mention.item.is_title and mention.item.place[2:] == (0,)
    is_bare_fish = mention.kind == "fish" and (mention.item.is_title or not mention.item.percent)
    return mention.rank == GENERAL and (mention.scope == "contains" or is_description or is_bare_fish)


def _mentions(item: Item, has_dairy: bool) -> list[Mention]:
    words = item.words
    if any(word.kind in (UNKNOWN, OTHER, *PLANTS) and len(word.text) > 3 and not word.is_doubtful for word in words):
        words = [word for word in words if not word.is_doubtful]
    mentions: dict[object, Mention] = {}
    for at, word in enumerate(words):
        near = [other for other in words[max(at - NEAR, 0) : at + NEAR + 1] if other.scope == word.scope]
        rank = NAMED if word.kind in ("", "vegan", *SOURCES) else GENERAL
        if word.kind == "dairy" and "Bos taurus" not in word.taxa:
            rank = NAMED_CHEESE
        owners = [other for other in words if other.scope == word.scope] if word.kind == "dairy" else near
        is_owned = rank < NAMED and any(other.kind in ("vegan", *_OWNERS.get(word.kind, ANIMALS)) for other in owners)
        if not word.taxa or is_owned or (word.kind == "vegan" and len(words) > 1):
            continue
        forms = [other for other in near if other.kind in FORMS]
        kind = _kind(word, {form.kind for form in forms}, item, has_dairy)
        is_fat = kind in FLESH and item.has("fat") and not item.has("cut")
        is_optional = item.is_slight or is_fat or (kind, rank) == ("dairy", GENERAL)
        scope = "no" if word.kind == "vegan" or item.percent == 0 else word.scope
        scope = "" if item.percent and scope == "traces" else scope
        span = min(one.start for one in (word, *forms)), max(one.end for one in (word, *forms))
        # "Beef or pork" is one mention, of which any taxon will do.
        key = "or" if item.has("or") and not scope else (word.taxa, kind, scope)
        first = mentions.setdefault(key, Mention(item, word.taxa, kind, rank, span, scope, is_optional))
        first.taxa, first.span = tuple(dict.fromkeys(first.taxa + word.taxa)), (first.span[0], span[1])
    return list(mentions.values())


def _kind(word: Word, forms: set[str], item: Item, has_dairy: bool) -> str:
    kind = _ALONE.get(word.kind, word.kind)
    outer = item.parent.words if item.parent and not forms else []
    is_of_extract = any(one.kind == "extract" and one.taxa for one in outer)  # "gelatine (beef)"
    is_slight = item.is_slight and (item.parent or word.scope != "contains")  # "Contains milk" stays a notice
    if "extract" in forms or is_of_extract or (kind == "dairy" and is_slight):
        return "extract"
    if word.kind == "livestock" and ("dairy" in forms or (has_dairy and not forms)):  # "cow, sheep and goat milk"
        return "dairy"
    return "egg" if kind in FLESH and "egg" in forms else kind
