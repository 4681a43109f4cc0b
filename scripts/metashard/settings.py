"""Every setting of a run, with the defaults of config/config.yaml, checked against config/config.schema.yaml."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from metashard.bits.layout import MAX_WINDOW_KMERS, Sketch
from metashard.errors import MetashardError
from metashard.paths import EXAMPLE, WORKFLOW, absolute
from metashard.tables.text import parse_number
from metashard.taxonomy.tree import Taxonomy

SKETCH_KEYS = ("kmer_length", "sketch_size", "window_length", "max_locations")  # a change needs a new index
BUILD_KEYS = (*SKETCH_KEYS, "max_genomes_per_species", "exclude")
PATH_KEYS = (
    "taxonomy",
    "samples",
    "declared",
    "database",
    "results",
    "from",
    "manifest",
    "confirm_database",
    "calibration",
    "lab_logo",
    "ingredients",
)
FOOD = WORKFLOW / "config" / "food"  # the lists behind the built-in references
FOOD_SPECIES = WORKFLOW / "config" / "food-species.txt"
_TAXON_KEYS = ("targets", "host", "share_within", "tolerated")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class BuiltIn(NamedTuple):
    taxa: Path  # a list, as for `metashard fetch --organelles`
    kingdom: str


BUILTIN = {
    "builtin:food": BuiltIn(FOOD / "animals.txt", "Metazoa"),
    "builtin:food-plants": BuiltIn(FOOD / "plants.txt", "Viridiplantae"),
}


@dataclass(frozen=True)
class Settings:
    """The settings that results depend on. Files, layout and resources are not among them."""

    kmer_length: int
    sketch_size: int
    window_length: int
    max_locations: int
    max_genomes_per_species: int
    method: str
    kept_candidates: int
    screen_above_mbp: int
    max_candidates: int
    min_hits: int
    hit_diff: float
    lowest_rank: str
    abundance_rank: str
    min_fragments: int
    min_breadth: float
    max_divergence: float | None
    targets: list[str]
    share_within: str | None
    host: list[str]
    primers: str | None
    exclude: list[str]

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Settings":
        return cls(**{field.name: config[field.name] for field in fields(cls)})

    @property
    def build(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in BUILD_KEYS}

    @property
    def sketch(self) -> Sketch:
        return Sketch(self.kmer_length, self.sketch_size, self.window_length)

    def check_taxa(self, taxonomy: Taxonomy) -> None:
        for key, typed in (("targets", self.targets), ("host", self.host), ("share_within", [self.share_within])):
            missing = [repr(text) for text in typed if text and taxonomy.find(text) is None]
            if missing:
                raise MetashardError(
                    f"setting {key}: the database has no genome of {', '.join(missing)}; "
                    "add one, or use a taxid or name that `metashard info` lists"
                )


@cache
def packaged(name: str) -> dict[str, Any]:
    import yaml

    return yaml.load((WORKFLOW / "config" / name).read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def complete(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` with the defaults filled in, or an error that names the key."""
    import jsonschema

    rules = packaged("config.schema.yaml")["properties"]
    # The defaults are converted too: 5 and 5.0 must give the same bytes.
    config = {key: value and _converted(key, value, rules[key]) for key, value in packaged("config.yaml").items()}
    for key, value in given.items():
        if key not in rules:
            nearest = difflib.get_close_matches(str(key), rules, n=1, cutoff=0)[0]
            raise MetashardError(f"unknown setting {key!r}; did you mean {nearest!r}?")
        if value is None:
            continue
        config[key] = _references(value) if key == "references" else _converted(key, value, rules[key])
        error = jsonschema.exceptions.best_match(jsonschema.Draft202012Validator(rules[key]).iter_errors(config[key]))
        if error:
            raise MetashardError(f"setting {key}: {error.message}")
    config["exclude"] = sorted(set(config["exclude"]))
    if not 0 < config["window_length"] - config["kmer_length"] + 1 <= MAX_WINDOW_KMERS:
        limit = config["kmer_length"] + MAX_WINDOW_KMERS - 1
        raise MetashardError(f"setting window_length: must be from kmer_length to {limit}")
    if config["sketch_size"] > config["window_length"] - config["kmer_length"] + 1:
        raise MetashardError("setting sketch_size: a window holds fewer k-mers than that; lower it")
    if config["method"] == "hits" and config["max_candidates"] > config["kept_candidates"]:
        raise MetashardError("setting max_candidates: exceeds kept_candidates; raise that too")
    return config


def builtin_name(typed: str) -> str | None:
    """None for what is meant as a path."""
    name = typed.strip().lower()
    if not name.startswith("builtin:"):
        return None
    if name not in BUILTIN:
        raise MetashardError(f"there is no {typed}; the built-in references are {' and '.join(BUILTIN)}")
    return name


def with_absolute_files(stated: Mapping[str, Any]) -> dict[str, Any]:
    """A job may run in another folder."""
    files: dict[str, Any] = {key: str(absolute(stated[key])) for key in PATH_KEYS if key in stated}
    if "references" in stated:
        tables = (table if table in BUILTIN else str(absolute(table)) for table in _references(stated["references"]))
        files["references"] = list(dict.fromkeys(tables))
    if "mirror" in stated and "://" not in stated["mirror"]:
        files["mirror"] = str(absolute(stated["mirror"]))
    return {**stated, **files}


def example_config() -> dict[str, Any]:
    example = packaged("example/config.yaml")
    return example | {key: str(EXAMPLE / example[key]) for key in (*PATH_KEYS, "references") if key in example}


def _references(value: Any) -> list[str]:
    """A comma separates two tables, unless it is part of a file's name."""
    if not isinstance(value, list | tuple):
        is_list = isinstance(value, str) and "," in value and not absolute(value).is_file()
        value = [part.strip() for part in value.split(",")] if is_list else [value]
    tables = [_converted("references", item, {"type": "string"}) for item in value if item not in (None, "")]
    return [builtin_name(table) or table for table in tables]


def _converted(key: str, value: Any, rule: Mapping[str, Any]) -> Any:
    """The value that was meant: `2%` or `1e-2` for a number, `9796,9793` for a list. The schema refuses the rest."""
    if rule["type"] == "array" and not isinstance(value, dict):
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return [_converted(key, item, rule["items"]) for item in items if item not in (None, "")]
    if key == "primers" and isinstance(value, list | tuple):
        value = ", ".join(map(str, value))
    if isinstance(value, list | tuple | dict):
        raise MetashardError(f"setting {key}: holds a list or a mapping where a single value belongs")
    if rule["type"] == "boolean":
        return _BOOLEANS.get(str(value).lower(), value)
    if rule["type"] == "string":
        # YAML has made 1.1 of 1.10 and 8 of 010, so only a taxid is safe.
        if isinstance(value, float | bool) or (isinstance(value, int) and key not in _TAXON_KEYS):
            raise MetashardError(f"setting {key}: YAML made {value} of it; put it in quotes to keep it as typed")
        return str(value) if key in (*PATH_KEYS, "references") else str(value).strip()
    number = parse_number(value.strip()) if isinstance(value, str) else value
    if number is None or (rule["type"] == "integer" and isinstance(value, str) and set(value) & set(",%")):
        return value  # 8,000 is not 8
    if isinstance(number, float) and not math.isfinite(number):  # NaN would pass every bound
        raise MetashardError(f"setting {key}: must be a number")
    if rule["type"] == "integer":
        return int(number) if isinstance(number, float) and number.is_integer() else number
    return float(number) if type(number) is int else number
