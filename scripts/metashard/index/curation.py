"""Sets aside the references that `exclude` names and those that seem mislabelled. No shard will hold them."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np

from metashard.bits.layout import U8
from metashard.errors import MetashardError, warn
from metashard.index.kinds import MAX_MARKER_BASES, PLASTID, kinds_of
from metashard.index.likeness import K, Record, genome_distance, hashes_of, marker_distance, sketch
from metashard.index.manifest import Genome, SetAside
from metashard.index.mislabelled import Doubt, find_mislabelled
from metashard.settings import Settings
from metashard.store import Block
from metashard.taxonomy.tree import Taxonomy

_NAME_END = re.compile(r"[;,]|###")  # a lineage follows


def is_marker(genome: Genome) -> bool:
    """As far as that can be told without its taxonomy."""
    return "marker" in (genome.kind, genome.named_kind) or genome.bases <= MAX_MARKER_BASES


def is_compared_by_bases(genome: Genome) -> bool:
    """Markers, and the organelles that may hold them."""
    return is_marker(genome) or genome.bases < PLASTID.stop


def curate(
    genomes: list[Genome],
    taxonomy: Taxonomy,
    settings: Settings,
    annotation_of: Callable[[Genome, tuple[str, ...]], Block],
    bases_of: Callable[[Genome], U8],
) -> list[SetAside]:
    """Fills in each genome's `set_aside`."""
    kinds, species = kinds_of(genomes, taxonomy), [taxonomy.species_of(genome.taxid) for genome in genomes]
    names: dict[Record, str] = {}
    for at, genome in enumerate(genomes):
        if kinds[at] == "marker":
            contigs = annotation_of(genome, ("names", "starts", "lengths"))
            names |= _marker_records(at, species[at], contigs, bases_of(genome))
        else:
            keys = annotation_of(genome, ("signature",))["signature"]
            names[Record(at, None, species[at], genome.bases, keys, len(keys) / genome.bases)] = genome.label
    reasons = dict.fromkeys(_excluded(names, genomes, settings.exclude), "Left out by the setting exclude.")

    def remaining(kind: str) -> list[Record]:
        return [record for record in names if kinds[record.genome] == kind and record not in reasons]

    doubts = []
    for kind in ("genome", "organelle"):  # not plasmids, which pass between species
        doubts += find_mislabelled(remaining(kind), [], taxonomy, partial(genome_distance, k=settings.kmer_length))
    if markers := remaining("marker"):
        doubted, keys = {doubt.record for doubt in doubts}, np.unique(np.concatenate([one.keys for one in markers]))
        hosts = [one for one in remaining("organelle") if one not in doubted and one.length < PLASTID.stop]
        witnesses = [_witness(host, bases_of(genomes[host.genome]), keys) for host in hosts]
        doubts += find_mislabelled(markers, witnesses, taxonomy, marker_distance)
    reasons |= {doubt.record: _reason(doubt, taxonomy) for doubt in doubts}
    like = {doubt.record: doubt.like for doubt in doubts if doubt.may_be_right}
    if doubts:
        warn(f"{len(doubts):,} of the references seem mislabelled and are not used; `metashard info` lists them")

    for genome in genomes:
        genome.set_aside = []
    listed, counts = [], Counter(names.values())
    for record in filter(reasons.__contains__, names):
        genome, name = genomes[record.genome], names[record]
        genome.set_aside += range(genome.contigs) if record.contig is None else [record.contig]
        name = name if counts[name] == 1 or record.contig is None else f"{genome.label}/{name}"
        listed.append(SetAside(name, record.species, reasons[record], like.get(record)))
    if all(genome.is_set_aside for genome in genomes):
        raise MetashardError("setting exclude: it leaves no reference; name fewer")
    return listed


def _marker_records(genome: int, species: int, contigs: Block, bases: U8) -> dict[Record, str]:
    records, hashes = {}, hashes_of(bases)
    places = zip(
        contigs["names"].tobytes().decode().split("\n"), *(contigs[key].tolist() for key in ("starts", "lengths"))
    )
    for contig, (name, start, length) in enumerate(places):
        keys = sketch(hashes[start : start + max(length - K + 1, 0)])
        record = Record(genome, contig, species, length, keys, len(keys) / length, bases[start : start + length])
        records[record] = _NAME_END.split(name, maxsplit=1)[0] or name
    return records


def _witness(organelle: Record, bases: U8, marker_keys: np.ndarray) -> Record:
    """A sketch would miss a marker's few bases, so it keeps every key that some marker has."""
    hashes = np.sort(hashes_of(bases))
    keys = np.unique(hashes[np.searchsorted(marker_keys, hashes, "right") > np.searchsorted(marker_keys, hashes)])
    return Record(organelle.genome, None, organelle.species, organelle.length, keys, 1.0, bases)


def _excluded(names: dict[Record, str], genomes: list[Genome], exclude: list[str]) -> list[Record]:
    wanted, met = set(exclude), {}
    for record, name in names.items():
        label = genomes[record.genome].label
        if typed := wanted & {name, label, f"{label}/{name}"}:
            met[record] = typed
    if unknown := sorted(wanted.difference(*met.values())):
        near = next((f"did you mean {name!r}?" for name in names.values() if unknown[0] in name), None)
        raise MetashardError(
            f"setting exclude: no reference is called {', '.join(map(repr, unknown[:10]))}; "
            + (near or "use an assembly or a record as `metashard info` names it")
        )
    return list(met)


def _reason(doubt: Doubt, taxonomy: Taxonomy) -> str:
    own, other = taxonomy[doubt.record.species].name, taxonomy[doubt.like].name
    kin = "its nearest relatives" if doubt.is_alone else f"other records of {own}"
    # Genomes that share no k-mer have no measured distance.
    far = "over 20 %" if doubt.own_distance > 0.2 else f"{100 * doubt.own_distance:.1f} %"
    reason = f"Filed as {own}, but it differs from {other} by {100 * doubt.distance:.1f} % and from {kin} by {far}."
    caution = f" It may still be right, so a finding of {other} could also be {own}, unless you exclude it."
    return reason + caution if doubt.may_be_right else reason
