"""The setting `references`: tables, and the names of built-in sets."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from metashard.entries import Reference
from metashard.errors import MetashardError
from metashard.index.manifest import MANIFEST, Genome
from metashard.paths import output_folder
from metashard.settings import BUILTIN
from metashard.sheets.references import read_references


def tables_in(config: Mapping[str, Any]) -> list[Path]:
    """The user's own."""
    return [Path(table) for table in config["references"] if table not in BUILTIN]


def sets_in(config: Mapping[str, Any]) -> list[str]:
    return [name for name in config["references"] if name in BUILTIN]


def is_frozen(config: Mapping[str, Any]) -> bool:
    """A finished database keeps its built-in sets as they were, whatever release the cache has now, or none."""
    return (output_folder(config["database"]) / MANIFEST).exists() and not config["update"]


def is_from(genome: Genome, name: str) -> bool:
    return genome.origin.endswith(f", in {name}")


def folders_of_sets(config: Mapping[str, Any], may_download: bool = False) -> dict[str, Path]:
    """In the cache, by name."""
    if not sets_in(config):
        return {}
    from metashard.fetch import builtin
    from metashard.fetch.server import address_of

    address, say = address_of(config["mirror"]), partial(print, file=sys.stderr)
    find = partial(builtin.provide, say=say) if may_download else builtin.cached
    folders = {name: find(name, address) for name in sets_in(config)}
    return {name: folder for name, folder in folders.items() if folder}


def with_taxonomy(config: Mapping[str, Any]) -> dict[str, Any]:
    """Downloads the built-in sets that a build needs. Their taxonomy serves unless the user has named one."""
    folders = folders_of_sets(config, may_download=not is_frozen(config))
    dumps = [folder / "taxdump.tar.gz" for folder in folders.values()]
    newest = max(dumps, key=lambda dump: dump.stat().st_mtime, default=None)
    return {**config, "taxonomy": config["taxonomy"] or (str(newest) if newest else None)}


def read_tables(tables: list[Path]) -> list[Reference]:
    references: list[Reference] = []
    listed_in: dict[object, Path] = {}
    for table in tables:
        own = read_references(table)
        references += own
        for file in (file for reference in own for file in reference.files):
            first = listed_in.setdefault((file.path, file.byte_range), table)
            if first != table:
                raise MetashardError(f"{table}: {file.path} is already listed in {first}; list a file once")
    return references


def read_set(name: str, folder: Path) -> list[Reference]:
    try:
        references = read_references(folder / "references.tsv")
    except MetashardError as error:
        raise MetashardError(f"{name} is damaged; mend it with `metashard fetch {name}` ({error.args[0]})") from None
    return [replace(reference, origin=f"{reference.origin}, in {name}") for reference in references]
