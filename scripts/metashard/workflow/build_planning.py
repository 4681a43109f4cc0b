"""Compares the reference table with the database, and plans what must be built."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import repeat
from pathlib import Path
from typing import Any

from metashard.entries import Reference, ReferenceFile
from metashard.errors import MetashardError, warn
from metashard.faults import check_each
from metashard.genomes.reading import estimate_bases, own_taxid
from metashard.index import sources
from metashard.index.manifest import MANIFEST, Manifest
from metashard.index.recipe import Recipe
from metashard.jobs.database import BuildTask, PackTask
from metashard.paths import EXAMPLE, WORK, output_folder
from metashard.settings import BUILD_KEYS, SKETCH_KEYS, Settings, complete
from metashard.taxonomy.sources import load_taxonomy, taxonomy_files
from metashard.taxonomy.tree import Taxonomy
from metashard.workflow import reference_sets, resources
from metashard.workflow.plan import BuildPlan

MAX_BATCH_GENOMES = 10_000
_ROW_FIELDS = ("label", "max_divergence", "kind", "origin")  # that a row gives its genome


def existing_database(config: Mapping[str, Any]) -> tuple[Path, Manifest] | None:
    """The finished database that a run starts from."""
    folder = output_folder(config["database"])
    if (folder / MANIFEST).exists() or not config["references"]:
        return folder, Manifest.of(folder)
    return (Path(config["from"]), Manifest.of(Path(config["from"]))) if config["from"] else None


def plan_build(config: Mapping[str, Any], existing: tuple[Path, Manifest] | None) -> BuildPlan | None:
    """None if the database already is what the table says."""
    folder = output_folder(config["database"])
    settings = Settings.from_config(complete({key: config[key] for key in BUILD_KEYS}))  # no other may matter
    if not config["taxonomy"] and not reference_sets.sets_in(config):
        raise MetashardError("references need a taxonomy; give NCBI's dump with --taxonomy")
    base, old = existing or (None, None)
    references = reference_sets.read_tables(reference_sets.tables_in(config))
    if old and reference_sets.sets_in(config) and reference_sets.is_frozen(config):
        change = _change_beside_sets(reference_sets.sets_in(config), references, old, settings)
        _require_update(config, old, change)
        return None
    sets = reference_sets.folders_of_sets(config)
    references += [reference for name, copy in sets.items() for reference in reference_sets.read_set(name, copy)]
    dump = taxonomy_files(Path(config["taxonomy"]))
    matches = sources.match_genomes(references, old.genomes if old else [])
    resolved, replaces = None, old.build if old and base == folder else None
    if old and base == folder:
        is_example = [table.parent for table in reference_sets.tables_in(config)] == [EXAMPLE]
        if is_example and set(matches) != set(range(len(old.genomes))):
            raise MetashardError(f"{folder}: this is not the example's database; run the example in another folder")
        change = _change(references, matches, old, settings)
        if not change and not sources.is_unchanged(dump, old.taxonomy_source):
            resolved = taxonomy, taxids = _resolve_taxa(references, Path(config["taxonomy"]))
            if taxonomy.to_rows() != old.taxa or taxids != [old.genomes[at or 0].taxid for at in matches]:
                change = "the taxonomy differs"
        _require_update(config, old, change)
        if not change:
            return None
    taxonomy, taxids = resolved or _resolve_taxa(references, Path(config["taxonomy"]))
    obstacle = _obstacle_to_reuse(matches, old, settings) if old else None
    if obstacle:
        warn(f"{base}: {obstacle}, so every genome of the table is indexed anew")
        base = old = None

    kept, new = [], []
    for reference, taxid, match in zip(
        references, taxids, sources.reusable(matches, old.genomes) if old else repeat(None)
    ):
        if match is not None:
            kept.append((match, {key: getattr(reference, key) for key in _ROW_FIELDS} | {"taxid": taxid}))
        else:
            new.append((reference, taxid))
    kept.sort(key=lambda row: row[0])
    packs = {pack.place(folder / WORK / "packs").id: pack for pack in _packs(new, settings)}
    bases, fitting = (
        sum(sum(pack.bases) for pack in packs.values()),
        resources.bases_that_fit(config["memory_mb"], settings),
    )
    shards = (config["shards"] or max(math.ceil(bases / fitting), 1)) if new else 0
    planned = planned_bytes(base, old) if base and old else []
    planned += [resources.shard_bytes(bases / max(shards, 1), settings)] * shards
    taxa, source, taxids_by_pack = taxonomy.to_rows(), sources.describe(dump), [pack.taxids for pack in packs.values()]
    recipe = Recipe(folder, "", taxa, source, taxids_by_pack, shards, planned, base, old.build if old else "", kept)
    locks = {name: copy / "references.lock" for name, copy in sets.items()}
    task = BuildTask(settings, list(packs), recipe, locks).place(folder / WORK)
    return BuildPlan(task, packs, taxonomy, replaces, base / old.mask if base and old else None)


def planned_bytes(folder: Path, database: Manifest) -> list[int]:
    """A plan goes by the guess from before the build, so that a cluster job that plans after it finds the same jobs."""
    return list(database.planned_bytes) or [(folder / name).stat().st_size for name in database.shards]


def changed_parameter(old: Manifest, settings: Settings, keys: tuple[str, ...] = BUILD_KEYS) -> str | None:
    changed = next((key for key in keys if old.parameters[key] != settings.build[key]), None)
    return changed and f"it has {changed} {old.parameters[changed]}, not {settings.build[changed]}"


def _require_update(config: Mapping[str, Any], old: Manifest, change: str | None) -> None:
    folder = output_folder(config["database"])
    if change and not config["update"]:
        raise MetashardError(
            f"{folder}: the database is finished, but {change}. Change it with --update, or make another "
            f"with `metashard build --from {folder} --database NEW`"
        )
    if not change and config["shards"] not in (None, len(old.shards)):
        warn(f"{folder} is finished, so its shards stay {len(old.shards)}; no result depends on that")


def _change_beside_sets(sets: list[str], references: list[Reference], old: Manifest, settings: Settings) -> str | None:
    """The database's own genomes stand for the built-in sets, so neither the cache nor the network is needed."""
    others = old.genomes
    for name in sets:
        if not any(reference_sets.is_from(genome, name) for genome in others):
            return f"it was built without {name}"
        others = [genome for genome in others if not reference_sets.is_from(genome, name)]
    return _change(references, sources.match_genomes(references, others), replace(old, genomes=others), settings)


def _change(references: list[Reference], matches: list[int | None], old: Manifest, settings: Settings) -> str | None:
    for reference, match in zip(references, matches):
        if match is None:
            return f"{reference.files[0].path} is new or changed"
        if any(getattr(old.genomes[match], key) != getattr(reference, key) for key in _ROW_FIELDS):
            return f"the row of {reference.files[0].path} has changed"
    return _obstacle_to_reuse(matches, old, settings) or changed_parameter(old, settings)


def _obstacle_to_reuse(matches: list[int | None], old: Manifest, settings: Settings) -> str | None:
    """A genome that goes would leave its repeats in the mask."""
    gone = sorted(set(range(len(old.genomes))) - set(matches))
    if gone:
        return f"its genome {old.genomes[gone[0]].label!r} is changed or no longer in the table"
    return changed_parameter(old, settings, SKETCH_KEYS)


def _resolve_taxa(references: list[Reference], source: Path) -> tuple[Taxonomy, list[int]]:
    typed = check_each(lambda reference: reference.taxon or own_taxid(reference.files[0].path), references)
    taxonomy, taxids = load_taxonomy(source, typed)
    return taxonomy, [taxids[text] for text in typed]


def _bases_of(file: ReferenceFile) -> int:
    return file.byte_range[1] - file.byte_range[0] if file.byte_range else estimate_bases(file.path)


def _packs(new: list[tuple[Reference, int]], settings: Settings) -> list[PackTask]:
    """Few jobs, yet enough to keep a machine's cores busy."""
    new = sorted(new, key=lambda row: str(row[0].files[0].path))
    sizes = [sum(map(_bases_of, reference.files)) for reference, _ in new]
    limit = min(max(sum(sizes) // 4, 30_000_000), 1_000_000_000)
    packs: list[PackTask] = []
    filled = 0
    for (reference, taxid), bases in zip(new, sizes):
        if not packs or filled + bases // 2 > limit or len(packs[-1].references) == MAX_BATCH_GENOMES:
            packs.append(PackTask(settings, [], [], []))
            filled = 0
        packs[-1].references.append(reference)
        packs[-1].taxids.append(taxid)
        packs[-1].bases.append(bases)
        filled += bases
    return packs
