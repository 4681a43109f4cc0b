"""The kernels that read merged hit tables against `plain_tallies`, on random tables in fenced memory."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from fenced_memory import fence_modules, fenced, fenced_zeros
from metashard.bits.compiled import kernel
from metashard.bits.layout import FIELD_MASK, MAX_CANDIDATES, Candidates
from metashard.index.database import OpenDatabase
from metashard.model import groups, merged, nodes, reads_table
from metashard.model.kernels import assign, classify, tally
from metashard.model.kernels.bundles import CLASSES, KINDS, ONE, Calls, Depths, Evidence, Model
from metashard.model.merged import MergedHits
from metashard.reads.split import ReadTotals
from references import plain_tallies as plain
from references.plain_query import Candidate, candidates_in, table_of
from simulate.databases import build_database
from simulate.reads import dna

SPECIES = 70  # more than a unit can keep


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
    fence_modules(monkeypatch, (groups, merged, nodes, reads_table), rng, at_start=request.param == 3)
    return Drawn(rng, database, long_reads=request.param % 2)


class Drawn:
    """Random reads, as lists of pieces and as the merged table of one block."""

    def __init__(self, rng, database, long_reads):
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
        self.units_by_read = self.reads
        if long_reads:
            self.units_by_read = [plain.join_pieces(read, self.slots, self.worst) for read in self.reads]
        self.units = [unit for units in self.units_by_read for unit in units]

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
            candidates.append(Candidate(rng.randint(1, 12), 0, genome, position, rng.randrange(2), differences, span))
        return plain.Unit(sorted(candidates, key=lambda one: -one.hits), compared, compared)

    def groups(self):
        species = list(dict.fromkeys(self.database.species_of_genome[self.common].tolist()))
        self.rng.shuffle(species)
        others = [(at,) for at in range(0, SPECIES, 2) if at not in species]
        members = [tuple(species[:2]), *((at,) for at in species[2:]), *others]
        made = [groups.Group(one, 10, self.rng.choice(self.database.genomes_of_species[one[0]])) for one in members]
        return groups.bundle(made, self.database)[0]


def nonzero(array):
    return {tuple(at): int(array[tuple(at)]) for at in np.argwhere(array).tolist()}


def listed(calls):
    return [plain.Call(*call) for call in zip(*(array.tolist() for array in calls))]


def room_for_calls(size):
    return Calls(*(fenced(np.full(size, 77), array.dtype) for array in nodes.empty_calls(0)))


def test_joining_pieces(drawn):
    units, _ = drawn.hits.units(0)
    candidates = candidates_in({"counts": units.counts[: units.size], "rows": units.rows})
    assert list(zip(candidates, units.compared.tolist(), units.bases.tolist())) == drawn.units


def test_ties(drawn, database):
    ties = groups.count_ties(drawn.hits, database)
    sets, by_genome = plain.tally_ties(drawn.units, database.species_of_genome, drawn.worst)
    assert ties.sets == sets and max(map(len, sets)) > 2
    assert Counter(dict(enumerate(ties.by_genome.tolist()))) == by_genome


def test_evidence(drawn):
    bundled = drawn.groups()
    size, bins = bundled.size, bundled.bin_starts[-1]
    bits = groups.starts_of([64 << group % 5 for group in range(size)])
    shapes = (size, KINDS, CLASSES), (size, CLASSES), (size, size), (size, CLASSES), bins, bins
    arrays = map(fenced_zeros, shapes, (np.int64, np.int64, np.int32, np.int64, np.int32, np.uint8))
    evidence = Evidence(*arrays, bits, fenced_zeros(bits[-1] // 8, np.uint8))
    kernel(tally.tally_evidence)(drawn.hits.units(0)[0], bundled, evidence)
    expected = plain.Tallies(bundled, drawn.hits.scale, drawn.worst)
    for unit in drawn.units:
        expected.add_evidence(unit, bits)
    for name in set(Evidence._fields) - {"fragment_starts"}:
        assert nonzero(getattr(evidence, name)) == expected.sums[name] != {}, name


def test_assignment_and_vote(drawn, database):
    rng, bundled, tree = drawn.rng, drawn.groups(), nodes.Nodes(database.taxonomy).tree
    each_group = range(bundled.size)
    model = Model(
        fenced([0 if group == 2 else rng.choice([300, 1000, 5000, 256 * 10**9]) for group in each_group], np.int64),
        fenced([rng.choice([8, 100, 1228]) for _ in each_group], np.int64),
        fenced([rng.choices([0, 300, 2000, ONE, ONE, ONE], k=CLASSES) for _ in each_group], np.int32),
        fenced([rng.randint(ONE, 3 * ONE) for _ in range(CLASSES)], np.int32),
        fenced([-1 if group == 3 else rng.randrange(len(tree.parents)) for group in each_group], np.int32),
    )
    sizes = *[bundled.bin_starts[-1]] * 3, bundled.size, FIELD_MASK // 10 + 1
    depths = Depths(*(fenced_zeros(size, np.int64) for size in sizes))
    units, unit_starts = drawn.hits.units(0)
    calls = room_for_calls(units.size)
    kernel(assign.assign)(units, database.species_of_genome, bundled, model, tree, depths, calls)
    expected = plain.Tallies(bundled, drawn.hits.scale, drawn.worst)
    by_read = [
        [expected.assign(unit, database.species_of_genome, model, tree.parents) for unit in read]
        for read in drawn.units_by_read
    ]
    assert listed(calls) == [call for read in by_read for call in read]
    for name in Depths._fields:
        assert nonzero(getattr(depths, name)) == +expected.sums[name] != {}, name
    if unit_starts is not None:
        voted, tallies = room_for_calls(len(by_read)), fenced_zeros(len(tree.parents), np.int64)
        kernel(assign.vote)(len(by_read), unit_starts, units.bases, calls, tree, tallies, voted)
        bases = ([unit.bases for unit in read] for read in drawn.units_by_read)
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
    kernel(classify.classify)(*table, node_of, numbered.tree, max_candidates, min_hits, millionths, *spare, calls)
    rule = node_of.tolist(), numbered.tree.parents, max_candidates, min_hits, Fraction(hit_diff)
    assert listed(calls) == [plain.classify([piece.candidates for piece in read], *rule) for read in drawn.reads]


def test_places_get_their_contig_and_position(drawn, database):
    best = [read[0].candidates[0] if read[0].candidates else None for read in drawn.reads]
    calls, zeros = room_for_calls(len(best)), np.zeros(len(best) + 1, np.int32)
    calls.places[:], calls.runners_up[:] = [one.place if one else -1 for one in best], -1
    drawn.block |= {"name_starts": zeros, "names": np.zeros(1, np.uint8), "lengths": zeros}
    rows = reads_table.ReadSink(drawn.hits, database, "align", print).prepare(0, zeros[1:], calls)

    def located(candidate):
        contigs = database.contigs(candidate.genome)
        start, name = max(pair for pair in zip(contigs.starts.tolist(), contigs.names) if pair[0] <= candidate.position)
        return name, candidate.position - start + 1

    expected = [located(one) if one else (None, None) for one in best]
    assert list(zip(rows["sequence"].to_pylist(), rows["position"].to_pylist())) == expected
