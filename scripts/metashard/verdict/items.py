"""A label's text as items: what stands between two commas, with its place, its percentage and its markers."""

from dataclasses import dataclass, field, replace
from itertools import takewhile

from metashard.verdict.ingredients import ANIMALS, OTHER
from metashard.verdict.words import PERCENT, UNKNOWN, Word

SLIGHT_SHARE = 0.02  # about that of salt
_DEEPEST = 10  # brackets


@dataclass(eq=False)
class Item:
    place: tuple[int, ...]  # as in `Declared`
    parent: "Item | None" = None  # whose bracket it stands in
    follows_salt: bool = False
    is_title: bool = False  # as "Filling:", a sentence of one item, or the cheese in "cheese with goat's milk"
    words: list[Word] = field(default_factory=list)
    percent: float | None = None
    inner_percent: float = 0.0  # the sum of those in its brackets

    def has(self, *kinds: str) -> bool:
        return any(word.kind in kinds for word in self.words)

    def following(self, has_title: bool = False) -> "Item":
        """The next one in its list. A title starts a new part of the product, with a salt of its own."""
        follows_salt = not has_title and (self.follows_salt or self.has("salt"))
        follows_salt |= self.has("contains") and 0 < (self.percent or 0) <= SLIGHT_SHARE  # "contains 2 % or less of:"
        return Item((*self.place[:-1], self.place[-1] + 1), self.parent, follows_salt)

    @property
    def is_aside(self) -> bool:
        """It lists no ingredient."""
        return self.has("free", "vegan") or self.words[-1].scope in ("no", "traces")

    @property
    def share(self) -> float | None:
        """Percentages in brackets are of the whole product if they fit in the part's, and else of the part."""
        whole = self.parent and self.parent.share
        if not (self.percent and self.parent and whole) or self.parent.inner_percent <= whole + 0.001:
            return self.percent
        return self.percent * whole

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
        if word.kind == "," and item.parent and _is_between_choices(words, at):
            item.words.append(replace(word, kind="or", scope=scopes[-1]))
        elif word.kind == "(" and len(scopes) < _DEEPEST:
            parent = items[-1] if items and not item.words and items[-1].parent is item.parent else item
            item, scopes = Item((*parent.place, 0), parent), [*scopes, scopes[-1]]
        elif word.kind == ")" and item.parent:
            if item.parent.percent is None and all(one.kind == UNKNOWN for one in item.words):  # "pork (min. 80 %)"
                item.parent.percent, item.percent = item.percent, None
            item, scopes = item.parent, scopes[:-1]
        elif word.kind == "." and not item.parent:
            item.is_title = not (item.place[2] or item.percent)
            is_remark = item.following().follows_salt and any(one.has(*ANIMALS, "dairy") for one in items)
            item, scopes = Item((row, item.place[1] + 1, 0), follows_salt=is_remark), [row_scope]
        elif word.kind in (",", ":", "with") or (word.kind == "and" and not _is_between_kin(words, at)):
            item.is_title = word.kind == ":" or (word.kind == "with" and not item.percent)
            item = item.following(has_title=word.kind == ":")
            if scopes[-1] == "no" and not is_series and word.kind != "and":
                scopes[-1] = row_scope
        elif word.kind == PERCENT:
            if item.percent is None and not _is_fat_content(words, at):
                item.percent = min(float(word.text) / 100, 1.0)
        elif word.kind not in ("(", ")", "."):
            if words[at - 1].kind == ")" and item.words and word.kind != "or":  # a comma is missing
                item = item.following()
            if word.kind in ("no", "traces") or (word.kind == "contains" and not scopes[-1]):
                scopes[-1] = word.kind
                is_series = word.kind != "no" or _opens_series(words[at + 1 : at + 40], items)
            item.words.append(replace(word, scope="no" if _is_before_free(words[at + 1 : at + 4]) else scopes[-1]))
            if len(item.words) == 1:
                items.append(item)
    for item in items:
        if item.parent:
            item.parent.inner_percent += item.percent or 0
    return items


def _is_between_kin(words: list[Word], at: int) -> bool:
    """As in "pork and beef gelatine", "lait et crème de chèvre" and "lait cru et entier de brebis"."""
    sides = [word.kind for word in (*words[at - 1 : at], *words[at + 1 : at + 2])]
    return len(sides) == 2 and (set(sides) <= set(ANIMALS) or set(sides) in ({"dairy"}, {UNKNOWN}))


def _is_between_choices(words: list[Word], at: int) -> bool:
    """As in "(cod, haddock or hake)". A pack also lists all the scientific names that it may hold."""
    has_or = any(word.kind == "or" for word in words[at : at + 7])
    return _is_between_kin(words, at) and (has_or or (words[at - 1].is_scientific and words[at + 1].is_scientific))


def _is_fat_content(words: list[Word], at: int) -> bool:
    """As in "beef 5 % fat" and "yoghurt 0 %", but not "10 % gras de porc" or "0 % pork"."""
    if float(words[at].text) == 0:
        return not any(word.kind in ANIMALS for word in words[max(at - 1, 0) : at + 2])
    following = words[at + 1 : at + 3]
    return bool(following) and following[0].kind == "fat" and not any(word.taxa for word in following)


def _opens_series(words: list[Word], earlier: list[Item]) -> bool:
    """A "no" with a colon does, or with two of three signs: "Beef. No pork, horse" and "No pork, horse or goat"."""
    kinds = list(takewhile(lambda kind: kind != ".", (word.kind for word in words)))
    if kinds[:1] in ([], [":"]):
        return True
    follows_animal = any(item.has(*ANIMALS) and not item.is_aside for item in earlier)
    ends_with_or = "," in kinds and bool({"or", "and"}.intersection(kinds[kinds.index(",") :]))
    is_ingredients = any(kind in (PERCENT, "salt", OTHER) for kind in kinds)
    return not is_ingredients and follows_animal + (kinds[0] in ANIMALS) + ends_with_or >= 2


def _is_before_free(following: list[Word]) -> bool:
    """As in "pork-free", "schweinefleischfrei" and "pork: none"."""
    kinds = (word.kind for word in following if word.taxa or word.kind not in ("cut", ":"))
    return next(kinds, "") == "free"
