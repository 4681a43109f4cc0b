"""Packing, sketching and sorting against `plain_index`, with no memory beside any array."""

import random

import numpy as np
import pytest
from fenced_memory import fence_modules, fenced
from metashard.bits.layout import KEY_BITS, MIN_DIRECTORY_BITS, POSITION_MASK, REMAINDER_BITS
from metashard.entries import Reference, ReferenceFile
from metashard.index import entries, packing
from metashard.index.database import OpenDatabase
from metashard.index.mask import keys_of
from metashard.settings import Settings, complete
from references import plain_index as plain
from simulate.awkward_genomes import PARAMETERS, awkward_contigs, settings_of
from simulate.databases import build_database
from simulate.reads import dna


@pytest.fixture(params=PARAMETERS, ids=str)
def parameters(request):
    return request.param


@pytest.fixture
def rng(parameters, monkeypatch):
    rng = random.Random(str(parameters))
    fence_modules(monkeypatch, (entries, packing), rng, at_start=parameters[1] % 2)
    monkeypatch.setattr(packing, "_TEXT_BYTES", rng.choice([64, 1000]))
    monkeypatch.setattr(packing, "_SORTED_AT_ONCE", rng.choice([300, 1 << 20]))
    return rng


def packed(folder, contigs):
    (path := folder / "genome.fa").write_text("".join(f">c{at}\n{contig}\n" for at, contig in enumerate(contigs)))
    genome = packing.pack_genome(Reference((ReferenceFile(path),), "1", "genome"))
    genome.planes = fenced(genome.planes, np.int64)
    return genome


def set_bits(words):
    return set(np.flatnonzero(np.unpackbits(words.copy().view(np.uint8), bitorder="little")).tolist())


def test_packing(tmp_path, rng):
    contigs = awkward_contigs(rng)
    genome, (text, starts) = packed(tmp_path, contigs), plain.laid_out([*contigs, "N"])
    assert genome.planes.tolist() == plain.as_words(plain.planes_of(text)).tolist()
    assert (genome.starts.tolist(), genome.lengths.tolist()) == (starts[:-1], list(map(len, contigs)))


def test_features_and_repeats(tmp_path, rng, parameters):
    settings = Settings.from_config(complete(settings_of(parameters)))
    for contigs in (awkward_contigs(rng), [dna(rng, 64)], ["A"], ["N" * 128], [dna(rng, 640)] * 2):
        expected = plain.Genome(contigs, *parameters)
        marks, overpopulated, signature, _ = packing.mark_genome(packed(tmp_path, contigs), settings)
        assert (set_bits(marks[:, 0]), set_bits(marks[:, 1])) == (expected.indexed, expected.repeated)
        assert overpopulated.tolist() == sorted(expected.overpopulated)
        assert signature.tolist() == sorted({key for key, _ in expected.features.values()})[: len(signature)]


def test_copies_in_two_contigs(tmp_path, rng, parameters, monkeypatch):
    monkeypatch.setattr(packing, "MAX_MARKER_BASES", 0)
    shared, twice = dna(rng, 900), dna(rng, 300)
    contigs = [shared[:500], *awkward_contigs(rng), dna(rng, 200) + shared, twice + twice, shared[700:]]
    copies = packing.mark_genome(
        packed(tmp_path, contigs), Settings.from_config(complete(settings_of(parameters)))
    ).copies
    expected = plain.Genome(contigs, *parameters).copies(list(map(len, contigs)))
    assert {place: count for place, count in np.ndenumerate(copies) if count} == expected != {}


@pytest.mark.parametrize(("more_bits", "at_once"), [(0, None), (3, None), (2, 300)])
def test_entries_are_sorted_behind_their_directory(tmp_path, rng, parameters, monkeypatch, more_bits, at_once):
    bits = MIN_DIRECTORY_BITS + more_bits
    contigs = awkward_contigs(rng)
    genome, expected = packed(tmp_path, contigs), plain.Genome(contigs, *parameters)
    marks, *_ = packing.mark_genome(genome, Settings.from_config(complete(settings_of(parameters))))
    monkeypatch.setattr(entries, "directory_bits", lambda _: bits)
    found = []
    for part in entries.sorted_entries(genome.planes, marks, parameters[0], at_once):
        sizes = np.diff(part.table.directory)
        assert part.largest_bucket == sizes.max()
        buckets = np.repeat(np.arange(len(sizes)) + (part.first << more_bits), sizes)
        for bucket, entry in zip(buckets.tolist(), part.table.entries.view(np.uint64).tolist()):
            key = bucket >> more_bits << REMAINDER_BITS | entry >> 64 - REMAINDER_BITS
            assert key >> KEY_BITS - bits == bucket
            found.append((key, entry >> 2 & POSITION_MASK, entry & 1, bool(entry & 2)))
    features = [(key, at, strand, at in expected.repeated) for at, (key, strand) in expected.features.items()]
    assert found == sorted(feature for feature in features if feature[1] in expected.indexed)


def test_the_mask_and_the_single_copy_words(tmp_path, rng, parameters):
    genomes = {"g0": awkward_contigs(rng), "g1": [dna(rng, 700)] * 2, "g2": [dna(rng, 5)]}
    rows = [(f"Bacteria;C;F;G;G {name}", contigs) for name, contigs in genomes.items()]
    database = OpenDatabase(build_database(tmp_path, rows, **settings_of(parameters)))
    expected = [plain.Genome(contigs, *parameters) for contigs in genomes.values()]
    assert keys_of(database.mask).tolist() == sorted(set().union(*(genome.overpopulated for genome in expected)))
    for number, genome in enumerate(expected):
        assert set_bits(database.single_copy(number)) == set(np.flatnonzero(genome.single_copy()).tolist())
