"""The words of labels, and what they mean: ingredients.tsv, and a lab's own table."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from metashard.errors import MetashardError
from metashard.faults import check_each
from metashard.sheets.declared import cell, whole_number
from metashard.tables.text import Row, read_table

FLESH = ("meat", "fish")
ANIMALS = (*FLESH, "livestock")  # livestock gives meat or milk
PLANTS = ("plant", "spice")  # a spice or a vegetable may hide under a group's name
SOURCES = (*ANIMALS, *PLANTS, "culture")
PRODUCTS = ("extract", "dairy", "egg")  # minor sources of an animal's DNA
# A form takes the taxa of a source beside it, and has its own only when alone: "goat milk", "turkey ham".
FORMS = (*PRODUCTS, "cut", "fat", "seafood", "flour")
MARKERS = ("no", "free", "traces", "contains", "and", "or", "with", "salt", "vegan")
OTHER = "additive"  # known to name no species: "water", "lactic acid"
KINDS = (*SOURCES, *FORMS, *MARKERS, OTHER)

ENDINGS = {
    "english": ("s", "es"),
    "german": ("e", "n", "s", "en", "er", "es"),  # also between the parts of a compound
    "french": ("s", "x", "e", "es"),
    "word": ("s", "e", "n", "es", "en"),  # a lab's own, of any language
}
_ALIASES = {"words": "word", "ingredient": "word", "taxon": "taxa", "species": "taxa", "scientific name": "taxa"}


@dataclass(frozen=True)
class Ingredient:
    taxa: tuple[str, ...]  # scientific names or taxids; it may be any of them
    kind: str  # one of KINDS; empty where a lab's table does not say
    spellings: tuple[tuple[str, str], ...] = ()  # language and word. A * marks a word that has other meanings too

    @property
    def words(self) -> list[str]:
        return [word.rstrip("*") for _, word in self.spellings]


class Vocabulary:
    def __init__(self, own: Iterable[Ingredient] = ()) -> None:
        self.rows = [*_built_in(), *own]
        # By language, then by the folded word: its row, and whether it has other meanings.
        self.stems: dict[str, dict[str, tuple[Ingredient, bool]]] = {language: {} for language in ENDINGS}
        for row in self.rows:
            for language, word in row.spellings:
                self.stems[language][fold(word)] = row, word.endswith("*")
        self.inflected = {
            language: {stem + end: known for stem, known in stems.items() if len(stem) > 2 for end in ENDINGS[language]}
            | stems
            for language, stems in self.stems.items()
        }
        self._kinds = {taxon: row.kind for row in reversed(self.rows) if row.kind in SOURCES for taxon in row.taxa}

    def kind_of(self, scientific_name: str) -> str:
        return self._kinds.get(scientific_name, "")


@cache
def vocabulary(*own: Ingredient) -> Vocabulary:
    return Vocabulary(own)


def fold(text: str) -> str:
    """Without case, accents and punctuation. Hähnchen, Haehnchen and Hahnchen are one word."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("œ", "oe"))
    letters = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[aou])e(?!i)", "", letters)))


def common_name(taxon: str) -> str:
    """The first English word of the shortest row that begins with it. A database keeps scientific names only."""
    return _common_names().get(taxon, "")


def read_ingredients(path: Path) -> list[Ingredient]:
    table = read_table(path, (), _ALIASES, (*ENDINGS, "taxa", "taxid", "name", "kind"))
    # `name` is the taxon beside a column of words, and the word without one.
    word_columns = {column: column for column in ENDINGS if column in table.columns} or {"name": "word"}
    taxon_columns = [key for key in ("taxid", "taxa", "name") if key in table.columns and key not in word_columns]
    if not word_columns.keys() <= set(table.columns) or not taxon_columns:
        raise MetashardError(f"{path}: needs the columns 'word' and 'taxa'; add a header line that names them")

    def ingredient(row: Row) -> Ingredient:
        words = [(language, word) for column, language in word_columns.items() for word in _listed(row[column], ",")]
        typed = next(filter(None, (cell(row, column) for column in taxon_columns)), "")
        taxa = tuple(map(whole_number, _listed(typed, "[;,]")))
        kind = row["kind"].lower() or ("" if taxa else OTHER)
        if not words:
            raise table.error(row, "no word; give the ingredient as labels write it")
        if kind not in ("", *KINDS):
            raise table.error(row, f"kind is {row['kind'][:80]!r}; it must be empty or one of {', '.join(KINDS)}")
        return Ingredient(taxa, kind, tuple(words))

    return check_each(ingredient, table.rows)


def _listed(text: str, separator: str) -> list[str]:
    return [part.strip() for part in re.split(separator, text) if fold(part)]


@cache
def _built_in() -> list[Ingredient]:
    return read_ingredients(Path(__file__).with_name("ingredients.tsv"))


@cache
def _common_names() -> dict[str, str]:
    rows = [row for row in _built_in() if row.kind in SOURCES and row.spellings[0][0] == "english"]
    return {row.taxa[0]: row.words[0] for row in sorted(rows, key=lambda row: len(row.taxa))[::-1]}
