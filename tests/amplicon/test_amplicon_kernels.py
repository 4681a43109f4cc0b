import itertools

import numpy as np
import pytest
from metashard.amplicon import pcr, search
from metashard.amplicon.comparing import edits_of, indexed, overlaps
from metashard.amplicon.denoising import denoise
from metashard.amplicon.inserts import _for_kernel, cut, mates_of
from metashard.amplicon.kernels.cutting import NO_PRIMER, WHOLE, Cuts, orient, score_inner_primers
from metashard.amplicon.kernels.edits import find_parents
from metashard.amplicon.kernels.errors import CLASSES
from metashard.amplicon.kernels.nearest import Clusters, find_nearest
from metashard.amplicon.parameters import SEED_BASES
from metashard.amplicon.primers import PRESETS, PrimerPair, mismatch_limit
from metashard.amplicon.read_errors import LONG_READS
from metashard.amplicon.references import References
from metashard.amplicon.sequences import ANY, UNSURE, decoded, encoded, packed
from metashard.bits.compiled import kernel
from metashard.index.database import OpenDatabase
from references import plain_amplicons as plain
from simulate.amplicons import FORWARD, REVERSE, batches_of, random_dna, reverse, substituted, with_errors
from simulate.databases import build_database


def inserts_of(reads, primers):
    (batch,) = batches_of(reads, "illumina" if isinstance(reads[0], tuple) else "nanopore")
    (labels, *_, (starts, bases)), _ = cut(mates_of(batch), [primers])
    return labels.tolist(), np.split(bases, starts[1:-1])


def test_edits_are_as_few_as_can_be_and_give_the_read(rng):
    for _ in range(60):
        variant = "".join(rng.choices(rng.choice(("ACGT", "AAAC")), k=rng.randint(1, 40)))
        reads = [with_errors(rng, variant, rng.choice((0.02, 0.2, 0.6)), 0.6) or "A" for _ in range(8)]
        limit = rng.randint(0, 14)
        sizes, flagged = edits_of(encoded(variant), packed(map(encoded, reads)), np.arange(len(reads)), limit)
        for read, size, edits in zip(reads, sizes, np.split(flagged >> 1, sizes.clip(0).cumsum())):
            expected = plain.distance(variant, read)
            assert size == (expected if expected <= limit else -1)
            assert size < 0 or plain.edited(variant, edits.tolist()) == read


@pytest.mark.parametrize("length", [30, 120])
def test_the_votes_find_the_nearest_variant(rng, length):
    ancestor = random_dna(rng, length)
    variants = list(dict.fromkeys(with_errors(rng, ancestor, 0.04, 0.3) for _ in range(6)))
    reads = [with_errors(rng, rng.choice(variants), 0.01, 0.3) for _ in range(8)]
    nearest, distances = np.full(8, -1), np.zeros(8, np.int64)
    room = np.arange(0, 90, 10), np.empty(80, np.int32)
    clusters = Clusters(
        packed(map(encoded, reads)), np.ones(8, np.int64), np.zeros(8, np.uint8), nearest, distances, *room
    )
    kernel(find_nearest)(clusters, np.arange(8), 8, indexed(list(map(encoded, variants)), 10), 0, False)
    for read, *found in zip(reads, distances, nearest):
        assert tuple(found) == min((plain.distance(variant, read), at) for at, variant in enumerate(variants))


def test_the_consensus_of_reads_that_all_have_errors(rng):
    variants = [random_dna(rng, 150) for _ in range(3)]
    reads = [
        with_errors(rng, variant, 0.04, 0.5) for variant, count in zip(variants, (40, 30, 20)) for _ in range(count)
    ]
    found = denoise(packed(map(encoded, reads)), np.ones(90, np.int64), np.zeros(90, np.uint8), LONG_READS)
    assert list(map(decoded, found.variants)) == variants
    assert found.nearest.tolist() == [0] * 40 + [1] * 30 + [2] * 20


def test_parts_are_placed_on_either_strand(rng):
    variants = [random_dna(rng, 200) for _ in range(3)]
    parts = [variants[0][50:170], reverse(random_dna(rng, 40) + variants[1][:150]), substituted(variants[2], 9)]
    found = overlaps(list(map(encoded, [*parts, random_dna(rng, 100)])), list(map(encoded, variants)), 0.03)
    assert found.tolist() == [[0, 120, 0], [1, 150, 0], [2, 200, 1], [-1, -1, -1]]


def test_chimeras_are_a_start_and_an_end_of_frequent_variants(rng):
    pool = list(dict.fromkeys("".join(rng.choices("AC", k=7)) for _ in range(40)))
    reads = np.array(sorted((rng.choice((1, 4, 20)) for _ in pool), reverse=True))
    parents = np.full((len(pool), 2), -1)
    kernel(find_parents)(packed(map(encoded, pool)), len(pool), reads, np.zeros((len(pool), 2), np.int64), parents)
    for child, count, (left, right) in zip(pool, reads, parents):
        frequent = [parent for parent, own in zip(pool, reads) if own >= 3 * count]
        assert (left >= 0) == any(plain.is_chimera(child, *both) for both in itertools.permutations(frequent, 2))
        assert left < 0 or plain.is_chimera(child, pool[left], pool[right])


def test_primers_are_cut_where_they_fit_best(rng):
    primers = PRESETS["leray-coi"]
    reads = []
    for _ in range(40):
        ends = ["".join(rng.choice(plain.IUPAC[letter]) for letter in text) for text in primers.sequences]
        left, right = (random_dna(rng, rng.randint(0, 30)) + with_errors(rng, end, 0.06, 0.5) for end in ends)
        reads.append(left + random_dna(rng, rng.choice((30, 200))) + reverse(right))
    labels, inserts = inserts_of([rng.choice((read, reverse(read))) for read in reads], primers)
    whole = 0
    for read, label, bases in zip(reads, labels, inserts):
        start, end = map(
            plain.primer_end, primers.sequences, (read, reverse(read)), map(mismatch_limit, primers.sequences)
        )
        if start and end:
            assert (label, decoded(bases.tobytes())) == (WHOLE, read[start:-end])
            whole += 1
    assert whole > 30


def test_primers_inside_an_insert_are_scored(rng):
    pair, texts = PrimerPair("own", (FORWARD,), (REVERSE,)), []
    for _ in range(40):
        inner = rng.sample((FORWARD, REVERSE, reverse(FORWARD), reverse(REVERSE)), rng.randint(0, 3))
        texts.append(random_dna(rng, 20) + "".join(with_errors(rng, primer, 0.12, 0.5) for primer in inner))
    primers, scores = _for_kernel((pair,), 1000, 64), np.zeros(40, np.int64)
    kernel(score_inner_primers)(packed(map(encoded, texts)), 40, primers, np.empty(200, np.uint8), scores)
    limits = list(map(mismatch_limit, pair.sequences))
    assert scores.tolist() == [plain.inner_primer_score(pair.sequences, limits, (dna, reverse(dna))) for dna in texts]


def test_reads_without_primers_are_turned_to_one_strand(rng):
    genes = [random_dna(rng, 60) for _ in range(3)]
    reads = [with_errors(rng, rng.choice(genes), 0.05, 0.5)[rng.randrange(55) :] for _ in range(60)]
    reads = [reverse(genes[0]), *(rng.choice((read, reverse(read))) for read in reads)]
    labels, strands = np.array([WHOLE] + [NO_PRIMER] * 60), np.zeros(61, np.int64)
    cuts = Cuts(labels, strands, labels, packed(map(encoded, reads)))
    kernel(orient)(cuts, 61, np.zeros(4**SEED_BASES, np.uint8), np.empty(100, np.uint8))
    expected = reads[:1] + plain.oriented([(read, reverse(read)) for read in reads[1:]], SEED_BASES)
    assert [decoded(cuts.inserts.text(at)) for at in range(61)] == expected
    assert strands.tolist() == [read != own for read, own in zip(reads, expected)]


@pytest.mark.parametrize("overlap", [13, 25, 60])
def test_mates_are_joined_and_the_surer_base_wins(rng, overlap):
    amplicon = FORWARD + (dna := random_dna(rng, 200 - overlap - 39)) + reverse(REVERSE)
    first, second = amplicon[:100], reverse(amplicon)[:100]
    if overlap > 20:
        second = second[:95] + "acgt".replace(second[95].lower(), "")[0] + second[96:]
    _, (bases,) = inserts_of([(first, second)], PRESETS["meat-16s"])
    assert decoded((bases & ANY).tobytes()) == dna and bases.max() < UNSURE


@pytest.fixture
def records(rng, tmp_path):
    """Relatives of one sequence, in contigs with flanks and an N, cut across shards."""
    ancestor = random_dna(rng, 130)
    texts = [
        random_dna(rng, rng.randint(0, 90)) + with_errors(rng, ancestor, 0.015, 0.3) + random_dna(rng, 70)
        for _ in range(12)
    ]
    texts = [rng.choice((text, reverse(text))) for text in texts]
    texts[0] = texts[0][:100] + "N" + texts[0][101:]
    genomes = [(f"Eukaryota;C;F;G;G s{at:02}", [random_dna(rng, 300), text]) for at, text in enumerate(texts)]
    database = OpenDatabase(build_database(tmp_path / "db", genomes, shards=5))
    by_name = {f"G s{at:02}": text for at, text in enumerate(texts)}
    return ancestor, [by_name[database.taxonomy[taxid].name] for taxid in database.species], References(database)


def test_the_search_finds_the_nearest_records(rng, records, monkeypatch):
    monkeypatch.setattr(search, "_FIRST_ROOM", 3)
    ancestor, texts, references = records
    variants = [with_errors(rng, ancestor, 0.01, 0.3) for _ in range(4)]
    results = search.search(list(map(encoded, variants)), np.full((4, CLASSES), 0.005), 1, references)
    for variant, matches in zip(variants, results.of_variant):
        expected = [
            min(min(plain.last_row(strand, text, len(text))) for strand in (variant, reverse(variant)))
            for text in texts
        ]
        found = {match.species: match.differences for match in matches}
        assert found.items() <= dict(enumerate(expected)).items()
        assert found.keys() >= {at for at, own in enumerate(expected) if own <= min(expected) + 1}


def test_primer_sites_are_all_found(records, monkeypatch):
    monkeypatch.setattr(pcr, "_FIRST_ROOM", 3)
    ancestor, texts, references = records
    forward, backward = ancestor[:10] + "N" + ancestor[11:25], reverse(ancestor[-15:])
    products = pcr.amplify(references, primers := PrimerPair("own", (forward,), (backward,)), 1000).products
    compared = 0
    for species, text in enumerate(texts):
        for strand in (text, reverse(text)):
            found = map(plain.sites, (forward, ancestor[-15:]), [strand] * 2, map(mismatch_limit, primers.sequences))
            for (start, first), (end, second) in zip(*found):
                (best,) = products[(products["species"] == species) & (products["amplified"] > pcr.Amplified.UNKNOWN)]
                assert (decoded(best["insert"]), best["mismatches"]) == (strand[start + 25 : end], first + second)
                compared += 1
    assert compared >= 8
