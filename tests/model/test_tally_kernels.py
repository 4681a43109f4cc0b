"""The kernels that read merged hit tables against `plain_tallies`, on random tables in fenced memory."""

import random
from collections import Counter
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from fenced_memory import fence_modules, fenced, fenced_zeros
from metashard.bits.compiled import kernel
from metashard.bits.layout import FIELD_MASK, GENOME_SHIFT, MAX_CANDIDATES, ONE_END, Candidates
from metashard.index.database import OpenDatabase
from metashard.model import merged, nodes, reads_table
from metashard.model.kernels import assign, claims, draw, hit_rule
from metashard.model.kernels.bundles import COUNTS, LEADS, MARGINS, ONE, Calls, Drawn, Labels, Tallies, Tracks
from metashard.model.merged import MergedHits, starts_of
from metashard.reads.split import ReadTotals
from references import plain_tallies as plain
from references.plain_query import Candidate, candidates_in, table_of
from simulate.databases import build_database
from simulate.reads import dna

SPECIES = 70  # more than a fragment can keep


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    rng = random.Random(0)

    def contigs():
        return [dna(rng, length) for length in rng.sample([1, 64, 300, 1000, 5000], rng.randint(1, 5))]

    species = [*range(SPECIES), 0, 0, 1]
    genomes = [(f"Bacteria;C;F{at % 2};G{at % 4};G{at % 4} s{at}", contigs()) for at in species]
    genomes.append((genomes[2][0], [dna(rng, 140_000)]))  # its bins are wider than a word
    return OpenDatabase(build_database(tmp_path_factory.mktemp("tallies"), genomes))


@pytest.fixture(params=range(4))
def drawn(request, database, monkeypatch):
    rng = random.Random(request.param)
    fence_modules(monkeypatch, (merged, nodes, reads_table), rng, at_start=request.param == 3)
    return RandomReads(rng, database, long_reads=request.param % 2)


class RandomReads:
    """Random reads, as lists of pieces and as the merged table of one block."""

    def __init__(self, rng, database, long_reads):
        self.are_long = bool(long_reads)
        self.rng, self.database, self.slots = rng, database, database.slots("align").slots
        names = [database.taxonomy[genome.taxid].name for genome in database.genomes]
        self.common = [at for at, name in enumerate(names) if name.endswith(("s0", "s1", "s2", "s3", "s4"))]
        sizes = [rng.choice([1, 1, 2, 5, 21, 22, 64]) for _ in range(60)] if long_reads else [1] * 500
        self.reads = [[self._piece(size == 1) for _ in range(size)] for size in sizes]
        pieces = [piece for read in self.reads for piece in read]
        self.table = table_of([piece.candidates for piece in pieces], fenced)
        self.block = {
            "compared": fenced([piece.compared for piece in pieces], np.int32),
            "piece_starts": fenced(np.cumsum([0, *sizes]), np.int32),
        }
        totals = ReadTotals(len(sizes), 0, 0, 0, 0, len(pieces), int(self.block["compared"].sum()), 0.01)
        self.hits = MergedHits(1, lambda _: self.table, lambda *_: self.block, totals, self.slots, 1)
        self.worst = int(self.hits.worst * ONE)
        self.fragments_by_read = self.reads
        if long_reads:
            self.fragments_by_read = [plain.join_pieces(read, self.slots, self.worst) for read in self.reads]
        self.fragments = [fragment for fragments in self.fragments_by_read for fragment in fragments]

    def _piece(self, is_whole_read):
        rng = self.rng
        compared = rng.choice([0, 29, 30, 100, 192, 192, 192, 2048 if is_whole_read else 191])
        pool = range(len(self.slots)) if rng.random() < 0.1 else self.common
        by_slot = {self.slots[genome]: genome for genome in rng.sample(pool, rng.choice([0, 1, 2, 4, len(pool)]))}
        candidates = []
        for genome in list(by_slot.values())[:MAX_CANDIDATES]:
            end = 64 * self.database.genomes[genome].words
            differences = rng.choice([0, 0, 1, 2, 3, 5, compared // 7, compared // 6, 3 * compared // 8])
            position, span = rng.choice([0, end - 1, *rng.sample(range(end), 4)]), rng.choice([0, 30, 350, FIELD_MASK])
            strand, clue = rng.randrange(2), rng.choice([0, 0, 1, ONE_END])
            candidates.append(Candidate(rng.randint(1, 12), 0, genome, position, strand, differences, span, clue))
        return plain.Fragment(sorted(candidates, key=lambda one: -one.hits), compared, compared)

    def _numbered(self, share):
        """Some of the species, and each species' place among them."""
        species = self.rng.sample(range(SPECIES), round(share * SPECIES))
        return species, fenced([species.index(at) if at in species else -1 for at in range(SPECIES)], np.int32)

    def tracks(self):
        species, numbers = self._numbered(0.8)
        measured = [self.rng.choice(self.database.genomes_of_species[at]) for at in species]
        shifts = [self.rng.choice([0, 2, 5]) for _ in species]
        bins = [(self.database.genomes[genome].words - 1 >> shift) + 1 for genome, shift in zip(measured, shifts)]
        return Tracks(
            numbers, fenced(measured, np.int32), fenced(np.add(shifts, 6), np.int32), fenced(starts_of(bins), np.int64)
        )

    def labels(self, nodes):
        species, numbers = self._numbered(0.6)
        first, last = self.common[0] << GENOME_SHIFT, self.common[-1] << GENOME_SHIFT
        excluded = [0, first, first + 1024, first + 1024, first + 2048, last, last + (1 << GENOME_SHIFT)]
        rng = np.random.default_rng(self.rng.randrange(100))
        chances = rng.choice([0, ONE // 14, ONE // 4, ONE // 2], (len(species), COUNTS, LEADS, MARGINS, 2))
        taxa = fenced(rng.integers(nodes, size=len(species)), np.int32)
        return Labels(numbers, taxa, fenced(chances, np.int64), len(excluded), fenced(excluded, np.int64))


def nonzero(array):
    return {tuple(at): int(array[tuple(at)]) for at in np.argwhere(array).tolist()}


def listed(calls):
    return [plain.Call(*call) for call in zip(*(array.tolist() for array in calls))]


def room_for_calls(size):
    return Calls(*(fenced(np.full(size, 77), array.dtype) for array in nodes.empty_calls(0)))


def test_joining_pieces(drawn):
    fragments, _ = drawn.hits.fragments(0)
    candidates = candidates_in({"counts": fragments.counts[: fragments.size], "rows": fragments.rows})
    assert list(zip(candidates, fragments.compared.tolist(), fragments.bases.tolist())) == drawn.fragments


def test_counting_the_best_fits(drawn, database):
    sums = fenced_zeros(SPECIES, np.int64), fenced_zeros(len(database.genomes), np.int64)
    kernel(draw.count_best)(drawn.hits.fragments(0)[0], database.species_of_genome, *sums)
    expected = plain.count_best(drawn.fragments, database.species_of_genome, drawn.worst)
    assert tuple(Counter(dict(enumerate(counts.tolist()))) for counts in sums) == expected and expected[0].total() > 30


def test_drawing_the_subsample(drawn, database):
    measured = fenced([drawn.rng.choice(genomes) for genomes in database.genomes_of_species], np.int32)
    levels = fenced([drawn.rng.choice([0, 0, 1, 3]) for _ in range(SPECIES)], np.uint8)
    kept, rows, totals = plain.draw(
        drawn.fragments, database.species_of_genome, measured, levels, drawn.worst, drawn.are_long
    )
    room = Drawn(
        *(fenced_zeros(len(kept), dtype) for dtype in (np.int32, np.int32, np.uint8, np.int32)),
        *(fenced_zeros(len(rows), dtype) for dtype in (np.int32, np.uint8, np.int64, np.uint8, np.uint8, np.int64)),
    )
    assert (
        kernel(draw.draw)(
            drawn.hits.fragments(0)[0],
            database.species_of_genome,
            measured,
            levels,
            sums := fenced_zeros(SPECIES, np.int64),
            room,
        )
        == len(kept)
        > 9
    )
    assert (list(zip(*room[:4])), list(zip(*room[4:]))) == (kept, rows)
    assert Counter(dict(enumerate(sums.tolist()))) == totals


@pytest.mark.parametrize("seed", range(4))
def test_listing_the_claims(seed):
    rng = np.random.default_rng(seed)
    starts = starts_of(rng.integers(1, 6, 200))
    matches, size = [range(*pair) for pair in pairwise(starts)], starts[-1]
    fragments = np.flatnonzero(rng.random(200) < 0.5)
    own = [rng.choice(matches[at]) for at in fragments]
    of_matches = rng.integers(9, size=size), rng.integers(96, size=size), rng.random(size) * rng.integers(2, size=size)
    expected = plain.claims(own, fragments, matches, *of_matches)
    room = claims.Claims(*(fenced_zeros(len(expected), dtype) for dtype in (*[np.int64] * 4, float)))
    arrays = map(
        fenced, (own, fragments, starts, *of_matches), (np.int64, np.int32, np.int64, np.int32, np.uint8, float)
    )
    assert kernel(claims.list_claims)(len(own), *arrays, room) == len(expected) > 50
    assert list(zip(*room)) == expected


def test_assignment_and_vote(drawn, database):
    tracks, tree = drawn.tracks(), nodes.Nodes(database.taxonomy).tree
    labels = drawn.labels(len(tree.parents))
    depths = Tallies(*(fenced_zeros(size, np.int64) for size in (tracks.bin_starts[-1], FIELD_MASK // 10 + 1)))
    fragments, fragment_starts = drawn.hits.fragments(0)
    calls = room_for_calls(fragments.size)
    kernel(assign.assign)(fragments, database.species_of_genome, labels, tracks, tree, depths, calls)
    expected = plain.Tallies(labels, tracks, drawn.are_long, drawn.worst)
    by_read = [
        [expected.assign(fragment, database.species_of_genome, tree.parents) for fragment in read]
        for read in drawn.fragments_by_read
    ]
    assert listed(calls) == [call for read in by_read for call in read]
    for name in Tallies._fields:
        assert nonzero(getattr(depths, name)) == +expected.sums[name] != {}, name
    if fragment_starts is not None:
        voted, tallies = room_for_calls(len(by_read)), fenced_zeros(len(tree.parents), np.int64)
        kernel(assign.vote)(len(by_read), fragment_starts, fragments.bases, calls, tree, tallies, voted)
        bases = ([fragment.bases for fragment in read] for read in drawn.fragments_by_read)
        assert listed(voted) == [plain.vote(*read, tree.parents) for read in zip(by_read, bases)]


@pytest.mark.parametrize(
    ("rank", "rule"), [("species", (4, 4, "0.8")), ("genus", (2, 9, "1")), ("species", (1, 1, "0"))]
)
def test_the_hit_rule(drawn, database, rank, rule):
    numbered, (max_candidates, min_hits, hit_diff) = nodes.Nodes(database.taxonomy), rule
    taxids = [database.taxonomy.at_rank(genome.taxid, rank) for genome in database.genomes]
    node_of = fenced([numbered.number[taxid] for taxid in taxids], np.int32)
    calls, spare = room_for_calls(len(drawn.reads)), [fenced_zeros(len(numbered), np.int64) for _ in range(2)]
    table = len(drawn.reads), drawn.block["piece_starts"], Candidates(**drawn.table)
    millionths = int(Fraction(hit_diff) * 10**6)
    kernel(hit_rule.classify)(*table, node_of, numbered.tree, max_candidates, min_hits, millionths, *spare, calls)
    rule = node_of.tolist(), numbered.tree.parents, max_candidates, min_hits, Fraction(hit_diff)
    assert listed(calls) == [plain.classify([piece.candidates for piece in read], *rule) for read in drawn.reads]


def test_places_get_their_contig_and_position(drawn, database):
    best = [read[0].candidates[0] if read[0].candidates else None for read in drawn.reads]
    calls, zeros = room_for_calls(len(best)), np.zeros(len(best) + 1, np.int32)
    calls.places[:], calls.runners_up[:] = [one.place if one else -1 for one in best], -1
    drawn.block |= {"name_starts": zeros, "names": np.zeros(1, np.uint8), "lengths": zeros}
    rows = reads_table.ReadSink(drawn.hits, database, "align", print).prepare(0, np.zeros(len(best), np.int64), calls)

    def located(candidate):
        contigs = database.contigs(candidate.genome)
        start, name = max(pair for pair in zip(contigs.starts.tolist(), contigs.names) if pair[0] <= candidate.position)
        return name, candidate.position - start + 1

    expected = [located(one) if one else (None, None) for one in best]
    assert list(zip(rows["sequence"].to_pylist(), rows["position"].to_pylist())) == expected
