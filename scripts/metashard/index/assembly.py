"""The two steps that see a whole database: listing its genomes and cutting them into shards, and publishing it."""

from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from metashard.errors import MetashardError
from metashard.files import link_or_copy
from metashard.index.catalog import choose_genomes, in_taxonomic_order
from metashard.index.manifest import MANIFEST, Genome, Manifest
from metashard.index.shards import Interval, Packed, cut_intervals
from metashard.io.store import Store, write_store
from metashard.settings import Settings
from metashard.workflow.paths import WORK
from metashard.workflow.plan import BuildPlan


def write_catalog(build: BuildPlan, settings: Settings) -> None:
    base = _base_manifest(build)
    genomes = [
        replace(
            base.genomes[at],
            label=reference.label,
            max_divergence=reference.max_divergence,
            kind=reference.kind,
            taxid=taxid,
        )
        for at, reference, taxid in build.kept
        if base
    ]
    indexed = {genome.key for genome in genomes}
    waiting = {}
    for key, batch in build.batches.items():
        notes = Store(build.packed(key), "packed genomes", key).notes
        for fields, first_block, taxid in zip(notes["genomes"], notes["first_blocks"], batch.taxids):
            genomes.append(genome := replace(Genome.from_json(fields), taxid=taxid))
            waiting[genome.key] = Packed(genome.key, genome.words, key, first_block)

    @cache
    def annotations(name: str) -> Store:
        return Store(_source(build, base, name), "annotation")

    genomes = in_taxonomic_order(genomes, build.taxonomy)
    choose_genomes(
        genomes,
        build.taxonomy,
        settings.max_genomes_per_species,
        lambda genome: annotations(genome.annotation[0]).read(genome.annotation[1], ("signature",))["signature"],
    )
    new = [waiting[genome.key] for genome in genomes if genome.used and genome.key not in indexed]
    indexed.update(genome.key for genome in new)
    for genome in genomes:
        genome.indexed = genome.key in indexed
    manifest = Manifest(build.key, settings.build, build.taxonomy_source, build.taxonomy.to_rows(), genomes)
    with write_store(build.catalog, "catalog", build.key) as store:
        store.notes = {"manifest": asdict(manifest), "shards": cut_intervals(new, build.shards, settings)}


def shard_intervals(build: BuildPlan, shard: int) -> list[Interval]:
    rows = Store(build.catalog, "catalog", build.key).notes["shards"][shard]
    return [Interval(Packed(*genome), start, end) for genome, start, end in rows]


def publish(build: BuildPlan) -> Manifest:
    """Until the manifest is replaced, the folder holds the old database or none."""
    manifest = Manifest.from_json(Store(build.catalog, "catalog", build.key).notes["manifest"])
    base = _base_manifest(build)
    manifest.mask = str(build.mask.relative_to(build.folder))
    manifest.shards = [*(base.shards if base else [])]
    manifest.shards += [str(build.shard(shard).relative_to(build.folder / WORK)) for shard in range(build.shards)]
    for name in sorted({manifest.mask, *manifest.shards, *(genome.annotation[0] for genome in manifest.genomes)}):
        source = build.mask_root if name == manifest.mask else _source(build, base, name)
        manifest.files[name] = Store(source, None, checksum=base.files.get(name) if base else None).checksum
        if source != build.folder / name:
            link_or_copy(source, build.folder / name)
    manifest.save(build.folder / MANIFEST)
    for path in manifest.strays(build.folder):
        path.unlink(missing_ok=True)
    return manifest


def _source(build: BuildPlan, base: Manifest | None, name: str) -> Path:
    return build.base / name if build.base and base and name in base.files else build.folder / WORK / name


def _base_manifest(build: BuildPlan) -> Manifest | None:
    base = Manifest.of(build.base) if build.base else None
    if base and base.build != build.base_key:
        raise MetashardError(f"{build.base}: changed while it was being reused; run the command again")
    return base
