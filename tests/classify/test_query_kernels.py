"""The queries, the edit distance and the merge against `plain_query`, with no memory beside any array."""

import itertools
import os
import random
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from fenced_memory import fence_modules, fenced
from metashard import store as _store
from metashard.bits.compiled import kernel
from metashard.bits.layout import BAND, MAX_CANDIDATES, MAX_HITS, ONE_END
from metashard.classify import joining
from metashard.classify import query as _query
from metashard.classify.kernels import compare
from metashard.classify.query import ShardQuery, merge_blocks
from metashard.errors import DamagedFileError
from metashard.index import assembly, entries, packing, shards
from metashard.index.database import OpenDatabase
from pipeline import flip_a_bit, result_bytes
from references import plain_index
from references import plain_query as plain
from references.plain_reads import reverse_complement
from simulate.awkward_genomes import PARAMETERS, READ_LENGTHS, awkward_genomes, awkward_piece, edited, settings_of
from simulate.databases import build_database
from simulate.reads import dna


def assert_queries_agree(folder, genomes, parameters, pieces, keep, shard_count):
    """Returns the candidates of `align`."""
    database = OpenDatabase(build_database(folder, genomes, shards=shard_count, **settings_of(parameters)))
    numbers = [int(genome.label.removeprefix("g").removesuffix(".fa")) for genome in database.genomes]
    references = [plain_index.Genome(genomes[number][1], *parameters) for number in numbers]
    block = plain.block_of(pieces, fenced)
    for method in ("hits", "align"):
        slots, salts = database.slots(method)
        tables = [ShardQuery(database, shard, method, keep)(block) for shard in range(shard_count)]
        found = plain.candidates_in(merge_blocks(tables, slots, keep))
        ask = getattr(plain.Query(references, database.sketch, slots, salts, keep), method)
        with mock.patch.object(_query, "CROWD_HITS", 0):  # every piece takes the short cut
            assert plain.candidates_in(ShardQuery(database, range(shard_count), method, keep)(block)) == found
        for mates, candidates in zip(pieces, found, strict=True):
            assert candidates == ask(mates), (method, mates)
    return [candidate for candidates in found for candidate in candidates]


@pytest.mark.parametrize(("seed", "parameters"), list(enumerate([*PARAMETERS, PARAMETERS[0]])), ids=str)
def test_queries_of_any_layout(tmp_path, monkeypatch, seed, parameters):
    rng = random.Random(seed)
    fence_modules(monkeypatch, (_query, _store, shards), rng, at_start=seed % 3 == 2)
    monkeypatch.setattr(entries, "directory_bits", lambda _: 16 + seed % 3)
    for module in (packing, shards, assembly):
        monkeypatch.setattr(module, "SLICE_WORDS", 50)
    genomes = awkward_genomes(rng)
    pieces = [awkward_piece(rng, rng.choice(genomes)[1]) for _ in range(150 + seed)]
    keep, shard_count = (12, 2, 3)[seed % 3], (1, 7, 3, 2, 23, 5, 40)[seed]
    found = assert_queries_agree(tmp_path, genomes, parameters, pieces, keep, shard_count)
    assert len(found) > 100
    assert any(one.span == 0 for one in found) and any(one.position == 0 for one in found)


def test_full_batches_of_the_longest_mates_with_the_most_candidates(tmp_path, monkeypatch):
    rng = random.Random(0)
    fence_modules(monkeypatch, (_query, _store), rng)
    text = dna(rng, 1500)
    genomes = [(f"Bacteria;C;F;G;G s{number}", [text]) for number in range(MAX_CANDIDATES + 2)]
    changed = "".join("A" if at % 100 == 0 else base for at, base in enumerate(text))
    pieces = [(changed[:1024], reverse_complement(changed[-1024:]))] * 17
    found = assert_queries_agree(tmp_path, genomes, PARAMETERS[0], pieces, MAX_CANDIDATES, 1)
    assert len(found) == 17 * MAX_CANDIDATES


@pytest.mark.parametrize(("keep", "assemblies", "rate"), [(12, 1, 0), (12, 1, 0.02), (3, 5, 0.01), (64, 2, 0.05)])
def test_the_short_cut_for_a_gene_of_hundreds_of_genomes(tmp_path, monkeypatch, keep, assemblies, rate):
    rng = random.Random(keep)
    fence_modules(monkeypatch, (_query, _store), rng)
    monkeypatch.setattr(_query, "CROWD_BYTES", 0)  # the fewest rows, so that they run out
    gene = dna(rng, 700)
    genomes = [
        (
            f"Bacteria;C;F;G;G s{number // assemblies}",
            [dna(rng, rng.randrange(1, 200)) + edited(rng, gene, rate)] * rng.choice([1, 1, 1, 3]),
        )
        for number in range(400)
    ]
    database = OpenDatabase(build_database(tmp_path, genomes))
    block = plain.block_of([awkward_piece(rng, rng.choice(genomes)[1]) for _ in range(600)], fenced)
    chosen = np.array([rng.random() < 0.9 for _ in database.species])
    for species in (None, chosen):
        tables = []
        for min_hits in (0, 1 << 40):
            monkeypatch.setattr(_query, "CROWD_HITS", min_hits)
            tables.append(plain.candidates_in(ShardQuery(database, 0, "align", keep, species=species)(block)))
        assert tables[0] == tables[1]
        assert sum(len(candidates) == keep for candidates in tables[0]) > 150


@pytest.mark.parametrize("seed", range(3))
def test_joining_the_chosen_genomes_of_several_shards(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(_store, "_SEGMENT_BYTES", 4096)
    monkeypatch.setattr(joining, "ENTRIES_AT_ONCE", 300)
    monkeypatch.setattr(entries, "directory_bits", lambda _: 16 + seed)
    monkeypatch.setattr(joining, "directory_bits", lambda _: 18 - seed)
    genomes = awkward_genomes(rng)
    database = OpenDatabase(build_database(tmp_path, genomes, shards=(1, 3, 7)[seed]))
    block = plain.block_of([awkward_piece(rng, rng.choice(genomes)[1]) for _ in range(300)])
    whole = [ShardQuery(database, shard, "align", 12)(block) for shard in range(len(database.manifest.shards))]
    everything = plain.candidates_in(merge_blocks(whole, database.slots("align").slots, 12))
    for chosen in map(np.array, itertools.product([True, False], repeat=len(database.species))):
        if shards := np.flatnonzero(database.shard_bytes(chosen)).tolist():
            found = plain.candidates_in(ShardQuery(database, shards, "align", 12, 1 + seed, chosen)(block))
            is_chosen = chosen[database.species_of_genome]
            assert found == [[one for one in candidates if is_chosen[one.genome]] for candidates in everything]


def test_a_mapped_shard_answers_alike_and_is_checked(tmp_path, monkeypatch):
    rng = random.Random(0)
    monkeypatch.setattr(_store, "_SEGMENT_BYTES", 4096)
    genomes = awkward_genomes(rng)
    database = OpenDatabase(build_database(tmp_path, genomes))
    block = plain.block_of([awkward_piece(rng, rng.choice(genomes)[1]) for _ in range(300)])
    copied, mapped = (ShardQuery(database, 0, "align", 12, pieces=pieces) for pieces in (1 << 40, 1))
    assert copied._shard.index.entries.flags.writeable and not mapped._shard.index.entries.flags.writeable
    assert plain.candidates_in(mapped(block)) == plain.candidates_in(copied(block))
    flip_a_bit(database.folder / database.manifest.shards[0])
    with pytest.raises(DamagedFileError, match="a checksum does not match"):
        ShardQuery(database, 0, "align", 12, pieces=1)


def test_a_satellite_that_is_not_masked_saturates_the_hits(tmp_path, monkeypatch):
    rng = random.Random(0)
    fence_modules(monkeypatch, (_query, _store), rng)
    text = dna(rng, 11) * 200
    pieces = [(text[:1024], reverse_complement(text[:1024])), (text[:70], "")]
    found = assert_queries_agree(tmp_path, [("Bacteria;C;F;G;G a", [text])], (12, 4, 15, 10000), pieces, 2, 2)
    assert found[0].hits > MAX_HITS // 2


@pytest.mark.parametrize("count", [0, 1, 32, 33, 150])
def test_edit_distances(count):
    rng = random.Random(count)
    text = dna(rng, 1400) + "CA" * 50 + dna(rng, 1400)
    planes, tasks, expected = [], [], []
    for _ in range(count):
        start, length = rng.randrange(40, 1600), rng.choice([*READ_LENGTHS[1:], 1024])
        source = text[start + rng.choice([0, 0, 0, -17, -16, -5, 15, 16]) :][:1100]
        read = edited(rng, source, rng.choice([0, 0.02, 0.1, 0.9]))[:length]
        read = "".join(base.lower() if rng.random() < 0.03 else base for base in read)
        tasks.append([len(planes), len(read), start] + [-1] * (compare.TASK_WORDS - 3))
        planes += plain_index.planes_of(read)
        expected.append(plain.edit_distance(read, text[start - BAND // 2 :]))
    sequence = plain_index.as_words(plain_index.planes_of(text))[:, :2]
    tasks = fenced(np.reshape(tasks, (-1, compare.TASK_WORDS)), np.int64)
    kernel(compare.edit_distances)(
        fenced(plain_index.as_words(planes), np.int64), fenced(sequence, np.int64), count, tasks
    )
    assert tasks[:, compare.DISTANCE].tolist() == expected


@pytest.mark.parametrize("keep", [2, 5, MAX_CANDIDATES])
def test_merging_in_any_order_and_grouping(monkeypatch, keep):
    rng = random.Random(keep)
    fence_modules(monkeypatch, (_query,), rng)
    slots = fenced([rng.randrange(2 * keep) for _ in range(4 * keep)], np.int32)

    def candidate():
        genome, position = rng.randrange(len(slots)), rng.choice([0, 1, (1 << 34) - 1])
        hits, tie_break = rng.choice([1, 2, MAX_HITS]), rng.choice([0, 1, (1 << plain.TIE_BITS) - 1])
        return plain.Candidate(hits, tie_break, genome, position, 0, 4095 - genome, genome)

    def merged(*tables):
        return merge_blocks(tables, slots, keep)

    drawn = [[[candidate() for _ in range(rng.choice([0, 1, keep, 4 * keep]))] for _ in range(40)] for _ in range(3)]
    expected = [plain.best_of(itertools.chain(*parts), slots, keep) for parts in zip(*drawn)]
    tables = [plain.table_of([plain.best_of(piece, slots, keep) for piece in shard], fenced) for shard in drawn]
    for first, second, third in itertools.permutations(tables):
        assert plain.candidates_in(merged(first, second, third)) == expected
        assert plain.candidates_in(merged(first, merged(second, third), first)) == expected


@pytest.mark.slow
def test_code_for_any_cpu_gives_the_same_results(example, tmp_path):
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", "import pipeline; pipeline.run_jobs()"], cwd=tmp_path, env=env, check=True)
    assert result_bytes(tmp_path / "results") == result_bytes(example / "results")


def test_a_chimeric_mate_gives_its_own_clue(tmp_path):
    rng = random.Random(0)
    text = dna(rng, 3000)
    first, second = text[500:650], reverse_complement(text[800:950])
    spread = "".join(reverse_complement(base) if at % 30 == 2 else base for at, base in enumerate(second))
    pieces = [(first, second[:110] + dna(rng, 40)), (dna(rng, 20) + first[20:], ""), (first, spread)]
    found = assert_queries_agree(tmp_path, [("Bacteria;C;F;G;G s", [text])], PARAMETERS[0], pieces, 1, 1)
    assert [one.clue == ONE_END for one in found] == [True, True, False]
