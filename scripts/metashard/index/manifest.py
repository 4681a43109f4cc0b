"""database.json: what a database holds, and the immutable files that hold it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

from metashard.errors import DamagedFileError, MetashardError
from metashard.files import key_of, write_text
from metashard.migrations.database import FORMAT_VERSION, migrated
from metashard.taxonomy.tree import Taxonomy

MANIFEST = "database.json"
_KEY = "[0-9a-f]" * 16  # so that no file of the user's is taken for one of ours
_STORED_FILES = (f"annotations/{_KEY}.annotation", f"masks/{_KEY}.mask", f"shards/{_KEY}-*.shard")


@dataclass
class Source:
    """What a genome was made from, to tell later whether a reference table still says the same."""

    taxon: str  # as typed
    stamp: str  # of the files' paths, sizes and times
    sizes: list[int]
    digests: list[str]


class SetAside(NamedTuple):
    """A genome or a marker's record that no read is compared with."""

    name: str  # as `exclude` takes it
    taxid: int  # of the species that it is filed under
    reason: str
    lookalike: int | None  # the species that it is close to, if its label may be right all the same


@dataclass
class Genome:
    content: str  # digest of the sequences and their names
    label: str
    max_divergence: float | None
    bases: int
    words: int  # with each contig padded to a whole word
    contigs: int
    source: Source
    annotation: tuple[str, int]  # the file and block of its contig table
    taxid: int = 0
    used: bool = False  # not if it is set aside, or max_genomes_per_species leaves it out
    indexed: bool = False
    kind: str | None = None  # as the reference table states it
    named_kind: str | None = None  # as the sequences' headers name it, or their likeness shows it
    origin: str = ""  # as the reference table states it
    set_aside: list[int] = field(default_factory=list)  # the numbers of contigs
    gap_bases: int = 0  # in runs of N
    doubled_bases: int = 0  # of a second haplotype, which is not indexed
    organelles: list[int] = field(default_factory=list)  # the numbers of such contigs in a nuclear assembly

    @property
    def haploid_bases(self) -> int:
        return self.bases - self.doubled_bases

    @property
    def is_set_aside(self) -> bool:
        return len(self.set_aside) == self.contigs

    @property
    def key(self) -> str:
        """How shards name it."""
        unindexed = [] if self.is_set_aside else self.set_aside
        doubled = ["doubled"] if self.doubled_bases else []
        return key_of(self.content, self.source.taxon, *unindexed, *doubled)

    def to_json(self) -> dict[str, Any]:
        """`asdict` would copy every value, which takes seconds for a barcode reference."""
        return vars(self) | {"source": vars(self.source)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Genome":
        return cls(**{**fields, "source": Source(**fields["source"]), "annotation": tuple(fields["annotation"])})


@dataclass
class Manifest:
    build: str  # digest of the inputs and the layout
    parameters: dict[str, Any]
    taxonomy_source: Source
    taxa: list[tuple[int, int, str, str]]
    genomes: list[Genome]  # in taxonomic order, whatever the table's order or the database's history
    shards: list[str] = field(default_factory=list)
    mask: str = ""
    files: dict[str, str] = field(default_factory=dict)  # checksums by relative path
    # Of each shard, as guessed before the build. Plans go by it, and so stay the same across the build.
    planned_bytes: list[int] = field(default_factory=list)
    set_aside: list[SetAside] | None = None  # versions 1 and 2 did not look for any

    @cached_property
    def taxonomy(self) -> Taxonomy:
        """Without the species whose references are all set aside, as reads say nothing about those."""
        whole = Taxonomy.from_rows(self.taxa)
        if not self.set_aside:
            return whole
        kept = {above for taxid in {one.taxid for one in self.genomes if one.used} for above in whole.lineage(taxid)}
        return Taxonomy({taxid: taxon for taxid, taxon in whole.taxa.items() if taxid in kept})

    @cached_property
    def id(self) -> str:
        """Changes with anything that can change a result, and not with the layout."""
        genomes = [(genome.content, genome.taxid, genome.max_divergence, genome.label) for genome in self.genomes]
        kinds = [(genome.kind, genome.named_kind) for genome in self.genomes]
        # What an older version lacked counts only where it is used, so that the same references keep their id.
        parameters = {key: value for key, value in self.parameters.items() if key != "exclude"}
        later: list[Any] = [kinds] if any(map(any, kinds)) else []
        later += [(one.name, one.taxid, one.lookalike) for one in self.set_aside or []]
        flaws = [(one.gap_bases, one.doubled_bases, one.organelles) for one in self.genomes]
        return key_of(parameters, self.taxa, genomes, *later, *filter(any, flaws))

    def strays(self, folder: Path) -> list[Path]:
        """Files of the database that this one replaced."""
        stored = (path for pattern in _STORED_FILES for path in folder.glob(pattern))
        return [path for path in stored if str(path.relative_to(folder)) not in self.files]

    def to_json(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in self.__dataclass_fields__}
        genomes = _columns(Genome, self.genomes) | {"source": _columns(Source, [one.source for one in self.genomes])}
        return own | {"taxonomy_source": vars(self.taxonomy_source), "genomes": genomes}

    def save(self, path: Path) -> None:
        content = {"format_version": FORMAT_VERSION, "id": self.id, **self.to_json()}
        write_text(path, json.dumps(content, sort_keys=True)[:-1] + _ending(key_of(content)))

    @classmethod
    def load(cls, path: Path) -> "Manifest":
        try:
            text = path.read_text(encoding="utf-8")
            content = json.loads(text)
            if content["format_version"] > FORMAT_VERSION:
                raise MetashardError(f"{path}: written by a newer metashard; upgrade to read it")
            checksum = content.pop("checksum")
            # As `save` writes it, the text is what `key_of` would digest; that saves every job from writing it again.
            as_saved = f"[{text.removesuffix(_ending(checksum))}}}]".encode()
            whole = checksum == xxhash.xxh3_64_hexdigest(as_saved) or checksum == key_of(content)
        except (ValueError, KeyError, TypeError):
            whole = False
        if not whole:
            raise DamagedFileError(path, "damaged or edited")
        version, stored_id = content.pop("format_version"), content.pop("id")
        manifest = cls.from_json(migrated(content, version))
        vars(manifest)["id"] = stored_id  # fills the cached property
        return manifest

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Manifest":
        stored = fields["genomes"]
        nested = {"source": _rows(Source, stored["source"]), "annotation": map(tuple, stored["annotation"])}
        typed: dict[str, Any] = {
            "genomes": _rows(Genome, stored | nested),
            "taxa": list(map(tuple, fields["taxa"])),
            "taxonomy_source": Source(**fields["taxonomy_source"]),
            "set_aside": fields["set_aside"] and [SetAside(*row) for row in fields["set_aside"]],
        }
        return cls(**fields | typed)

    @classmethod
    def of(cls, folder: Path) -> "Manifest":
        if not (folder / MANIFEST).is_file():
            raise MetashardError(f"{folder}: no finished database here; build one with `metashard build`")
        return cls.load(folder / MANIFEST)


def _columns(kind: Any, rows: list[Any]) -> dict[str, list[Any]]:
    """They load several times as fast as rows."""
    return {name: [getattr(row, name) for row in rows] for name in kind.__dataclass_fields__}


def _rows(kind: Any, columns: dict[str, Any]) -> list[Any]:
    return list(map(kind, *(columns[name] for name in kind.__dataclass_fields__)))


def _ending(checksum: str) -> str:
    return f', "checksum": "{checksum}"}}\n'
