"""A label's text as items: what stands between two commas, with its place, its percentage and its markers."""

from dataclasses import dataclass, field, replace

from metashard.verdict.ingredients import ANIMALS, OTHER
from metashard.verdict.words import PERCENT, UNKNOWN, Word

SLIGHT_SHARE = 0.02  # about that of salt
_DEEPEST = 10  # brackets


@dataclass(eq=False)
class Item:
    place: tuple[int, ...]  # as in `Declared`
    parent: "Item | None" = None  # whose bracket it stands in
    follows_salt: bool = False
    is_title: bool = False  # as "Filling:" or "Made with"
    words: list[Word] = field(default_factory=list)
    percent: float | None = None

    def has(self, *kinds: str) -> bool:
        return any(word.kind in kinds for word in self.words)

    @property
    def is_aside(self) -> bool:
        """It lists no ingredient."""
        return self.has("free", "vegan") or self.words[-1].scope in ("no", "traces")

    @property
    def share(self) -> float | None:
        """A percentage in brackets is one of the part."""
        return self.percent and self.percent * ((self.parent and self.parent.share) or 1.0)

    @property
    def is_slight(self) -> bool:
        """By its percentage, by its place after the salt, or as a part of a sauce or a flavouring."""
        if self.percent:
            return self.percent <= SLIGHT_SHARE and any(self.place[1:])  # a row of its own must be found
        return self.follows_salt or bool(self.parent and (self.parent.is_slight or self.parent.has("extract")))


def split_items(words: list[Word], row: int, row_scope: str) -> list[Item]:
    """Each word gets the marker that reaches it. That holds to the end of its sentence or bracket.

    But a "no" ends at a comma, unless it opens a series. Brackets need not match.
    """
    items: list[Item] = []
    item, scopes, is_series = Item((row, 0, 0)), [row_scope], True  # a scope for each open bracket
    for at, word in enumerate(words):
        before, after = words[max(at - 1, 0)], words[min(at + 1, len(words) - 1)]
        joins_animals = before.kind in ANIMALS and after.kind in ANIMALS  # "pork and beef gelatine"
        is_choice = (before.is_scientific and after.is_scientific) or "or" in [one.kind for one in words[at : at + 7]]
        if word.kind == "," and joins_animals and is_choice and item.parent:  # a pack lists all that it may hold
            item.words.append(replace(word, kind="or", scope=scopes[-1]))
        elif word.kind == "(" and len(scopes) < _DEEPEST:
            parent = items[-1] if items and not item.words and items[-1].parent is item.parent else item
            item, scopes = Item((*parent.place, 0), parent), [*scopes, scopes[-1]]
        elif word.kind == ")" and item.parent:
            if item.parent.percent is None and all(one.kind == UNKNOWN for one in item.words):  # "pork (min. 80 %)"
                item.parent.percent, item.percent = item.percent, None
            item, scopes = item.parent, scopes[:-1]
        elif word.kind == "." and not item.parent:
            item, scopes = Item((row, item.place[1] + 1, 0)), [row_scope]
        elif word.kind in (",", ":", "with") or (word.kind == "and" and not joins_animals):
            item.is_title = word.kind in (":", "with") and not (item.percent or any(one.taxa for one in item.words))
            follows_salt = word.kind != ":" and (item.follows_salt or item.has("salt"))
            item = Item((*item.place[:-1], item.place[-1] + 1), item.parent, follows_salt)
            if scopes[-1] == "no" and not is_series and word.kind != "and":
                scopes[-1] = row_scope
        elif word.kind == PERCENT:
            is_fat_content = after.kind == "fat" and not any(one.taxa for one in words[at + 1 : at + 3])
            item.percent = item.percent if is_fat_content else min(float(word.text) / 100, 1.0)
        elif word.kind not in ("(", ")", "."):
            if word.kind in ("no", "traces") or (word.kind == "contains" and not scopes[-1]):
                scopes[-1], is_series = word.kind, word.kind != "no" or _opens_series(words[at + 1 : at + 40])
            item.words.append(replace(word, scope="no" if _is_before_free(words[at + 1 : at + 4]) else scopes[-1]))
            if len(item.words) == 1:
                items.append(item)
    return items


def _opens_series(words: list[Word]) -> bool:
    """As "Free from: pork, horse" and "No pork, horse or goat", but not "No nitrite, beef" or "No pork, beef, salt"."""
    kinds = [word.kind for word in words]
    sentence = kinds[: kinds.index(".")] if "." in kinds else kinds
    is_ingredients = any(kind in (PERCENT, "salt", OTHER) for kind in sentence)
    return not words or kinds[0] == ":" or (not is_ingredients and (bool(words[0].taxa) or "or" in sentence))


def _is_before_free(following: list[Word]) -> bool:
    """As in "pork-free", "schweinefleischfrei" and "pork: none"."""
    kinds = (word.kind for word in following if word.taxa or word.kind not in ("cut", ":"))
    return next(kinds, "") == "free"
