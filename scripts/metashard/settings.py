"""Every setting of a run, with the defaults of config/config.yaml, checked against config/config.schema.yaml."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

from metashard.bits.layout import MAX_WINDOW_KMERS, Sketch
from metashard.errors import MetashardError
from metashard.io.taxonomy import Taxonomy
from metashard.workflow.paths import WORKFLOW

BUILD_KEYS = ("kmer_length", "sketch_size", "window_length", "max_locations", "max_genomes_per_species")
PATH_KEYS = (
    "references",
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
)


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

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Settings":
        return cls(**{field.name: config[field.name] for field in fields(cls)})

    @property
    def build(self) -> dict[str, int]:
        return {key: getattr(self, key) for key in BUILD_KEYS}

    @property
    def sketch(self) -> Sketch:
        return Sketch(self.kmer_length, self.sketch_size, self.window_length)

    def check_taxa(self, taxonomy: Taxonomy) -> None:
        for key, typed in (("targets", self.targets), ("host", self.host), ("share_within", [self.share_within])):
            if missing := [repr(text) for text in typed if text and taxonomy.find(text) is None]:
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
    config = dict(packaged("config.yaml"))
    for key, value in given.items():
        if key not in rules:
            nearest = difflib.get_close_matches(str(key), rules, n=1, cutoff=0)[0]
            raise MetashardError(f"unknown setting {key!r}; did you mean {nearest!r}?")
        if value is None:
            continue
        if isinstance(value, float) and math.isnan(value):  # it would pass every bound
            raise MetashardError(f"setting {key}: must be a number")
        config[key] = _as_typed(value, rules[key]["type"])
        if rules[key].get("items", {}).get("type") == "number":
            config[key] = list(map(float, config[key]))
        if error := jsonschema.exceptions.best_match(
            jsonschema.Draft202012Validator(rules[key]).iter_errors(config[key])
        ):
            raise MetashardError(f"setting {key}: {error.message}")
    if not 0 < config["window_length"] - config["kmer_length"] + 1 <= MAX_WINDOW_KMERS:
        limit = config["kmer_length"] + MAX_WINDOW_KMERS - 1
        raise MetashardError(f"setting window_length: must be from kmer_length to {limit}")
    if config["sketch_size"] > config["window_length"] - config["kmer_length"] + 1:
        raise MetashardError("setting sketch_size: a window holds fewer k-mers than that; lower it")
    if config["method"] == "hits" and config["max_candidates"] > config["kept_candidates"]:
        raise MetashardError("setting max_candidates: exceeds kept_candidates; raise that too")
    return config


def _as_typed(value: Any, kind: str) -> Any:
    """A taxon or a folder may be all digits, and a list may be typed as `9796,9793`."""
    if kind == "array":
        items = value if isinstance(value, list | tuple) else str(value).split(",")
        return [text for item in items if (text := str(item).strip())]
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return str(value) if kind == "string" and not isinstance(value, bool | list | dict) else value
