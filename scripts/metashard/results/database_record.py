"""What a results folder keeps of its database, which may have been updated or deleted since."""

from collections import defaultdict
from pathlib import Path

from metashard.files import key_of
from metashard.index.manifest import Manifest
from metashard.results import layout
from metashard.tables.text import write_table
from metashard.taxonomy.tree import Taxonomy


def write_references(results: Path, database: Manifest) -> None:
    """A row for each species, with a digest of its references' sequences."""
    contents: dict[int, list[str]] = defaultdict(list)
    for genome in database.genomes:
        if genome.used:
            contents[genome.taxid].append(genome.content)
    by_species: dict[int, list[str]] = defaultdict(list)
    for taxid, own in contents.items():
        by_species[database.taxonomy.species_of(taxid)] += own
    rows = [(taxid, len(own), key_of(sorted(own))) for taxid, own in sorted(by_species.items())]
    write_table(results / layout.REFERENCES, ("taxid", "references", "digest"), rows)


def reference_digests(results: Path) -> dict[int, str]:
    """By species. Results up to release 1.2 have none."""
    path = results / layout.REFERENCES
    lines = path.read_text(encoding="utf-8").splitlines()[1:] if path.exists() else []
    return {int(line.split("\t")[0]): line.split("\t")[-1] for line in lines}


def stored_taxonomy(results: Path) -> Taxonomy:
    """That of the database, as `write_dumps` left it."""
    names = {taxid: name for taxid, name, *_ in _dump_rows(results / "taxonomy/names.dmp")}
    nodes = _dump_rows(results / "taxonomy/nodes.dmp")
    return Taxonomy.from_rows((int(taxid), int(parent), rank, names[taxid]) for taxid, parent, rank, *_ in nodes)


def _dump_rows(path: Path) -> list[list[str]]:
    return [line.split("\t|\t") for line in path.read_text(encoding="utf-8").split("\t|\n") if line]
