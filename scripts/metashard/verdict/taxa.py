"""The database's taxonomy, with what the settings and the ingredient words say of its taxa."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from metashard.model.result import Finding
from metashard.taxonomy.tree import Taxonomy
from metashard.verdict.ingredients import ANIMALS, SOURCES, Ingredient, Vocabulary, fold, vocabulary
from metashard.verdict.records import Criteria

KINGDOMS = {"Metazoa": "meat", "Viridiplantae": "plant", "Bacteria": "culture", "Fungi": "culture"}


class Taxa:
    """It remembers its answers."""

    def __init__(self, taxonomy: Taxonomy, criteria: Criteria, own_words: Iterable[Ingredient] = ()) -> None:
        self.taxonomy = taxonomy
        self._own_words = own_words
        self.animal_words = cache(self._animal_words)
        self.lineage = cache(self._lineage)
        self.species_within = cache(self._species_within)
        self.clade = self.find(criteria.share_within or "")
        self.hosts = self.find_all(criteria.host)
        self.targets = self.find_all(criteria.targets)
        self.tolerated = self.find_all(criteria.tolerated)

    @cached_property
    def words(self) -> Vocabulary:
        return vocabulary(*self._own_words)

    @cached_property
    def scientific_names(self) -> dict[str, str]:
        """Those of the vocabulary and of the database, by their folded spelling."""
        names = [name for row in self.words.rows for name in row.taxa]
        return {fold(name): name for name in (*names, *(self.taxonomy[taxid].name for taxid in self._taxids.values()))}

    def find(self, typed: str) -> int | None:
        """By taxid or scientific name. Findings go no deeper than species."""
        taxid = self.taxonomy.find(typed) if typed.isdecimal() and len(typed) < 19 else self._taxids.get(_plain(typed))
        return taxid and self.taxonomy.species_of(taxid)

    def find_all(self, typed: Iterable[str]) -> list[int]:
        return list(dict.fromkeys(filter(None, map(self.find, typed))))

    def is_within(self, taxid: int, clades: Iterable[int]) -> bool:
        return any(clade in self.lineage(taxid) for clade in clades)

    def includes(self, wide: Iterable[str], narrow: Iterable[str]) -> bool:
        """By their names, since the database may lack them."""
        clades = self.find_all(wide)
        pairs = ((name, name.split()[0]) for name in narrow)
        return all(any(one in wide or self.is_within(self.find(one) or 0, clades) for one in pair) for pair in pairs)

    def is_shared(self, taxid: int) -> bool:
        """Whether shares include it."""
        return not self.clade or self.clade in self.lineage(taxid)

    def is_species(self, taxid: int) -> bool:
        return self.species_within(taxid) == [taxid]

    def is_wide(self, taxid: int) -> bool:
        """Above a family. A member that the database lacks may then be like no reference at all."""
        return not any(self.taxonomy.at_rank(taxid, rank) for rank in ("family", "genus", "species"))

    def is_tolerated(self, finding: Finding) -> bool:
        """A relative of a tolerated species is another species. A tolerated clade holds its unknown species too."""
        if finding.status == "relative":
            return self.is_within(finding.taxid, (taxid for taxid in self.tolerated if not self.is_species(taxid)))
        return all(self.is_within(species, self.tolerated) for species in self.members(finding))

    def members(self, finding: Finding) -> list[int]:
        """The species that a finding may be, or that a relative is nearest to."""
        return finding.members or self.species_within(finding.taxid)

    def may_be(self, finding: Finding, clades: list[int]) -> bool:
        return any(self.is_within(member, clades) for member in self.members(finding))

    def kind_of(self, taxid: int) -> str:
        """As an ingredient: that of the nearest taxon that the words know, else that of its kingdom."""
        names = (self.taxonomy[above].name for above in reversed(self.lineage(taxid)))
        return next(filter(None, (self.words.kind_of(name) or KINGDOMS.get(name) for name in names)), "")

    def kind_of_any(self, names: Iterable[str]) -> str:
        kinds = [*map(self.words.kind_of, names), *map(self.kind_of, self.find_all(names))]
        return next(filter(None, kinds), "")

    def is_other_food(self, species: int, declared: int) -> bool:
        """Yak is another food than cattle. Zebu is the same one, and banteng is none."""
        return species in self.foods and self.foods[species] != self.foods.get(declared)

    @cached_property
    def foods(self) -> dict[int, Ingredient]:
        """For each taxon that the words name, the first row that names it."""
        rows = [row for row in self.words.rows if row.kind in ("", *SOURCES)]
        return {taxid: row for row in reversed(rows) for taxid in self.find_all(row.taxa)}

    def _animal_words(self, initial: str, *languages: str) -> list[tuple[str, Ingredient]]:
        stems = (pair for language in (*languages, "word") for pair in self.words.stems[language].items())
        return [(word, row) for word, (row, _) in stems if word[0] == initial and row.kind in ("", *ANIMALS)]

    def _lineage(self, taxid: int) -> list[int]:
        return self.taxonomy.lineage(taxid) if taxid in self.taxonomy.taxa else [taxid]

    def _species_within(self, taxid: int) -> list[int]:
        if not self._children[taxid] or self.taxonomy[taxid].rank == "species":
            return [taxid]
        return [species for child in self._children[taxid] for species in self.species_within(child)]

    @cached_property
    def _taxids(self) -> dict[str, int]:
        """`Taxonomy.find` searches all names for each. It is asked only about a name that several taxa have."""
        taxids: dict[str, int] = {}
        for taxid, taxon in self.taxonomy.taxa.items():
            name = _plain(taxon.name)
            taxids[name] = (self.taxonomy.find(name) or taxid) if name in taxids else taxid
        return taxids

    @cached_property
    def _children(self) -> dict[int, list[int]]:
        children = defaultdict(list)
        for taxid, taxon in self.taxonomy.taxa.items():
            if taxon.parent != taxid:
                children[taxon.parent].append(taxid)
        return children


def _plain(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())
