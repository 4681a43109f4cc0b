"""The words of a label's text that the vocabulary knows, with its percentages and punctuation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from metashard.verdict.ingredients import ENDINGS, FORMS, MARKERS, SOURCES, fold
from metashard.verdict.taxa import Taxa

UNKNOWN, PERCENT = "unknown", "%"
LANGUAGES = ("english", "german", "french")
LONG_WORD = 5  # letters. A shorter one also occurs by chance: in another language, or inside another word
_HEADS = (*FORMS, "free")  # what a compound may end in
_LONGEST_PHRASE = 5  # words
_LONGEST_COMPOUND = 45  # letters
_TOKEN = re.compile(
    r"(?P<percent>(?<!\d)\d{1,3}(?:[.,]\d+)?)\s*%"
    r"|(?P<word>(?:[^\W\d_]|[\u0300-\u036f])+)"
    r"|(?<!\b[^\W\d])\.(?!\d)|,(?!(?<=\d,)\d)|[()\[\]{}:;!&+•]|(?<=\s)[-\u2013\u2014](?=\s)|(?<=[%)])-"
)
_SIGNS = dict(zip("([{)]}:.!", "((())):..")) | {"&": "and", "+": "and"}  # any other is a comma


@dataclass(frozen=True)
class Word:
    start: int
    end: int
    text: str  # folded
    kind: str  # of ingredient, UNKNOWN, PERCENT, or one of ( ) , : .
    taxa: tuple[str, ...] = ()
    is_doubtful: bool = False  # it has other meanings, so it counts only where no strange word is beside it
    is_scientific: bool = False
    scope: str = ""  # the marker that reaches it: no, traces or contains


_NOTHING = Word(0, 0, "", UNKNOWN)


def languages_of(texts: list[str], taxa: Taxa) -> list[str]:
    """The one that knows most of their words. English `rind` is no German `Rind`."""
    tokens = [token for text in texts for token in _tokens(text) if token.kind == UNKNOWN]
    known = {language: [taxa.words.inflected[language].get(token.text) for token in tokens] for language in LANGUAGES}
    counts = {language: sum(not is_unsure for _, is_unsure in filter(None, known[language])) for language in LANGUAGES}
    counts["german"] += sum(len(list(_parts(token, taxa))) > 1 for token in tokens)
    return [language for language in LANGUAGES if counts[language] == max(counts.values())]


def words_of(text: str, languages: list[str], taxa: Taxa) -> list[Word]:
    """The longest known phrase wins: "horse mackerel" is no horse."""
    singles = [word for token in _tokens(text) for word in _read(token, languages, taxa)]
    words, at = [], 0
    while at < len(singles):
        word, length, phrase = singles[at], 1, []
        for count, last in enumerate(singles[at : at + _LONGEST_PHRASE], 1):
            phrase.append(last.text or last.kind.strip(":"))  # a phrase may hold a colon, as in "Origin: Turkey"
            joined = Word(word.start, last.end, " ".join(filter(None, phrase)), UNKNOWN)
            known = count > 1 and word.text and last.text and _looked_up(joined, languages, taxa)
            word, length = (known, count) if known else (word, length)
        words.append(word)
        at += length
    return [word for word in words if word.kind != UNKNOWN or len(word.text) > 2]


def misspelt(word: Word, languages: list[str], taxa: Taxa) -> tuple[str, ...]:
    """The taxa of the animals whose word is one letter from this one, or has two of its letters exchanged."""
    meant: set[str] = set()
    for typed in {word.text.removesuffix(ending) for ending in ("", "s", "e", "en", "er")}:
        for known, row in taxa.animal_words(typed[:1], *languages):
            same = next((at for at, (one, other) in enumerate(zip(typed + "$", known + "^")) if one != other), 0)
            one, other = typed[same:], known[same:]
            is_exchanged = len(typed) > 3 and one[1::-1] + one[2:] == other
            is_one_off = len(typed) >= LONG_WORD and {one[1:], one} & {other[1:], other}
            if typed != known and (is_exchanged or is_one_off):
                meant.update(row.taxa)
    return tuple(sorted(meant))


def _tokens(text: str) -> list[Word]:
    tokens = []
    for match in _TOKEN.finditer(text):
        if match["percent"]:
            tokens.append(Word(*match.span(), match["percent"].replace(",", "."), PERCENT))
        else:
            tokens.append(Word(*match.span(), fold(match[0]), UNKNOWN if match["word"] else _SIGNS.get(match[0], ",")))
    return tokens


def _read(token: Word, languages: list[str], taxa: Taxa) -> list[Word]:
    known = _looked_up(token, languages, taxa) if token.kind == UNKNOWN else token
    if known:
        return [known]
    parts = list(_parts(token, taxa)) or [token]
    is_wholly_german = token.text.startswith(parts[0].text) and all(part.kind != UNKNOWN for part in parts)
    return parts if is_wholly_german or "german" in languages else [token]


def _looked_up(word: Word, languages: list[str], taxa: Taxa) -> Word | None:
    """A lab's words come first, and scientific names last: Pangasius on a label is not the genus of that name."""
    for group in (["word"], languages, LANGUAGES):
        meanings = [known for language in group if (known := taxa.words.inflected[language].get(word.text))]
        if meanings:
            row, has_other_meanings = max(meanings, key=lambda known: known[0].kind in SOURCES)
            if group is LANGUAGES and has_other_meanings:  # "wild salmon" is no German game
                return None
            is_foreign = group is LANGUAGES and len(word.text) < LONG_WORD
            kind = row.kind or taxa.kind_of_any(row.taxa)
            return replace(word, kind=kind, taxa=row.taxa, is_doubtful=has_other_meanings or is_foreign)
    name = taxa.scientific_names.get(word.text)
    if not name:
        return None
    return replace(word, kind=taxa.kind_of_any([name]), taxa=(name,), is_doubtful=" " not in name, is_scientific=True)


def _parts(word: Word, taxa: Taxa) -> Iterator[Word]:
    """Of a German compound: Rinder-hack-fleisch. A short part counts before a form, and a short form at the end."""
    stems, text = taxa.words.stems["german"], word.text[:_LONGEST_COMPOUND]

    def longest(start: int) -> Word:
        for part in (text[start:end] for end in range(len(text), start + 2, -1) if text[start:end] in stems):
            row, has_other_meanings = stems[part]
            if row.kind in _HEADS or not (has_other_meanings or row.kind in MARKERS):
                return replace(word, text=part, kind=row.kind, taxa=() if has_other_meanings else row.taxa)
        return _NOTHING

    at = used = 0
    while at < len(text):
        part = longest(at)
        end = at + len(part.text)
        joints = [end + len(joint) for joint in ("", *ENDINGS["german"]) if part.text and text.startswith(joint, end)]
        is_head = part.kind in _HEADS and len(text) in joints and len(part.text) > 3
        is_joined = part.kind != "free" and any(longest(after).kind in _HEADS for after in joints)
        if is_head or is_joined or (len(part.text) >= LONG_WORD and part.kind != "extract"):
            if at - used > 2:
                yield replace(word, text=text[used:at])
            yield part
            used = end
        at = max(used, at + 1)
    if len(text) - used > 2:
        yield replace(word, text=text[used:])
