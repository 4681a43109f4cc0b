"""Which status `method: align` gives, and why."""

import metashard
import numpy as np
import pytest
from findings import ON_THE_ZOO, classifier, covers
from simulate.databases import build_database
from simulate.species import (
    LINEAGES,
    SCAFFOLD,
    TAXIDS,
    individual,
    joined,
    long_reads_of,
    mixture,
    pairs_of,
    species,
    text_of,
)

pytestmark = ON_THE_ZOO
NO_SISTERS = ("donkey", "mountain_hare")


@pytest.fixture
def classify(tmp_path_factory):
    return classifier(tmp_path_factory)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_a_species_is_present_with_its_evidence(classify):
    found = classify(mixture(duck=2000))
    duck = found["duck"]
    assert found.called == {"duck": "present"} and (duck.rank, duck.genome_share) == ("species", 1)
    assert 0.9965 < duck.identity < 0.9985 and duck.breadth > 0.9
    assert duck.reason.startswith(
        f"{duck.fragments:,} distinct fragments match at {100 * duck.identity:.1f} % identity"
    )
    assert duck.fragments == pytest.approx(2000, rel=0.01) and set(found.reads["taxid"].to_pylist()) == {TAXIDS["duck"]}


@pytest.mark.parametrize("pairs", [100, 3000, 60_000])
@pytest.mark.parametrize(("source", "sister"), [("horse", "donkey"), ("donkey", "horse"), ("cattle", "buffalo")])
def test_ancestral_alleles_and_gaps_do_not_call_the_sister(classify, source, sister, pairs):
    found = classify(mixture(**{source: pairs}))
    assert found.called == {source: "present"}
    assert TAXIDS[sister] not in found.reads["taxid"].to_pylist()
    if pairs > 100:
        assert found[sister].reads > pairs / 100
        assert found[source].name in found[sister].reason


@pytest.mark.parametrize(("source", "sister", "pairs"), [("horse", "donkey", 800), ("cattle", "buffalo", 100)])
def test_a_sister_that_is_there_is_called(classify, source, sister, pairs):
    assert classify(mixture(**{source: 20_000, sister: pairs})).called == {source: "present", sister: "present"}


@pytest.mark.parametrize("pairs", [3000, 20_000, 100_000])
def test_a_contaminated_scaffold_is_rejected(classify, pairs):
    found = classify(mixture(pig=pairs))
    assert found.called == {"pig": "present"}
    assert "contamination of the assembly" in found["duck"].reason and found["duck"].identity > 0.99


@pytest.mark.parametrize(("pig", "duck"), [(20_000, 30), (60_000, 30), (20_000, 300)])
def test_a_true_trace_beside_a_contaminated_scaffold(classify, pig, duck):
    row = classify(mixture(pig=pig, duck=duck))["duck"]
    assert row.status == "present" and covers(row, 2 * duck / (2 * duck + pig))
    assert row.fragments == pytest.approx(duck, abs=11) and "piled on a few spots" in row.reason


def test_a_contaminated_scaffold_does_not_vouch_for_cross_mapping(tmp_path, rng):
    references, scaffold = species()[0], individual("pig")[:SCAFFOLD]
    contigs = {"horse": references["horse"], "donkey": [*references["donkey"], scaffold]}
    folder = build_database(tmp_path, [(LINEAGES[name], list(map(text_of, parts))) for name, parts in contigs.items()])
    reads = metashard.Reads.from_sequences(*joined(mixture(horse=5000), pairs_of(rng, scaffold, 1000)))
    rows = metashard.Database(folder).classify(reads).abundance.to_pylist()
    assert [row["name"] for row in rows if row["status"] == "present"] == ["Equus caballus"] and len(rows) == 2


def test_duplicates_count_once(classify):
    found = classify(joined(mixture(cattle=1000), *[mixture(duck=3)] * 100))
    assert found.called == {"cattle": "present"}
    assert found["duck"].reason == "Only 3 distinct fragments of its own; a finding needs 10."
    found = classify(joined(mixture(cattle=1000), *[mixture(duck=25)] * 8))
    assert found["duck"].fragments == 25 and found.summary.duplicate_share == pytest.approx(175 / 1200, abs=0.01)
    assert found["duck"].genome_share_high / found["duck"].genome_share_low > 1.8  # as of 25 draws, and not 200


def test_the_thresholds_of_presence(classify, rng):
    assert classify(mixture(duck=9)).called == {}
    assert classify(mixture(duck=12)).called == classify(mixture(duck=9), min_fragments=5).called == {"duck": "present"}
    third = pairs_of(rng, individual("duck")[:700_000], 1000)
    assert classify(third)["duck"].breadth == pytest.approx(0.4, abs=0.05)
    assert classify(third).called == {"duck": "ambiguous"} and classify(third, min_breadth=0.3).called == {
        "duck": "present"
    }
    assert classify(pairs_of(rng, individual("duck")[:300_000], 1000)).called == {}


def test_a_stranger_is_a_relative(classify):
    found = classify(mixture(deer=3000))
    (name,) = found.called
    assert found[name].status == "relative" and name in ("cattle", "buffalo", "Bovidae")
    assert found[name].identity < 0.96 and found[name].genome_share is None and "database lacks" in found[name].reason
    assert found.summary.assigned == 0 and "Most reads are unassigned" in found.summary.message


def test_a_stranger_beside_its_relative_adds_nothing_to_it(classify):
    found = classify(mixture(deer=3000, cattle=3000, duck=3000))
    assert found.called == {"cattle": "present", "duck": "present", "Bovidae": "relative"}
    assert covers(found["cattle"], 0.5)


@pytest.mark.parametrize(("name", "nearest", "pairs"), [("donkey", "horse", 3000), ("mountain_hare", "hare", 30_000)])
def test_a_sister_without_a_reference_does_not_pass(classify, name, nearest, pairs):
    assert classify(mixture(**{name: pairs}), without=NO_SISTERS).called == {nearest: "relative"}


def test_a_minor_relative_beside_its_known_sister(classify):
    found = classify(mixture(hare=7000, mountain_hare=3000), without=NO_SISTERS)
    assert found.called == {"hare": "present", "Lepus": "relative"}
    assert (found["hare"].reads, found["Lepus"].reads) == pytest.approx((7000, 3000), abs=200)


def test_a_known_minor_beside_a_major_relative(classify):
    found = classify(mixture(deer=20_000, cattle=600, duck=600))
    assert found.called == {"cattle": "present", "duck": "present", "Bovidae": "relative"}
    assert covers(found["cattle"], 0.5) and found["cattle"].reads < 700


@pytest.mark.parametrize("relative", [700, 3000])
def test_a_small_part_of_a_relative_is_flagged(classify, relative):
    found = classify(mixture(hare=10_000, mountain_hare=relative), without=NO_SISTERS)
    assert found.called == {"hare": "present", "Lepus": "relative"}


@pytest.mark.parametrize("length", [40, 60])
def test_short_reads_do_not_bring_a_relative_nearer(classify, rng, length):
    reads = [text_of(individual("mountain_hare")[at : at + length]) for at in rng.integers(16_000, size=4000)]
    assert classify([reads], without=NO_SISTERS).called == {"hare": "relative"}


@pytest.mark.parametrize("errors", [0.02, 0.05])  # 0.05 is what reads without qualities are taken to have
def test_long_reads_that_span_a_small_genome(classify, rng, errors):
    hares = map(individual, ("hare", "mountain_hare"))
    reads = [read for genome in hares for read in long_reads_of(rng, genome, 60, 15_500, errors)]
    assert classify([reads], platform="nanopore").called == {"hare": "present", "mountain_hare": "present"}


def test_two_small_genomes_as_two_contigs(classify):
    def called(*names):
        return classify([[text_of(individual(name)) for name in names]], platform="contigs").called

    assert called("virus", "other_virus") == {"virus": "present", "other_virus": "present"}
    assert called("hare", "mountain_hare") == {"hare": "present", "mountain_hare": "present"}


def test_max_divergence_of_the_run_and_of_a_reference(classify, tmp_path):
    assert classify(mixture(donkey=1000), without=NO_SISTERS, max_divergence=0.02).called == {"horse": "present"}
    strict = classify(mixture(duck=1000), max_divergence=0.001)["duck"]
    assert strict.status == "relative" and strict.reason.endswith("at most 0.1 %.")
    folder = build_database(tmp_path, [(LINEAGES["hare"], [text_of(species()[0]["hare"][0])], 0.1)])
    reads = metashard.Reads.from_sequences(*mixture(mountain_hare=300))
    assert metashard.Database(folder, max_divergence=0.01).classify(reads).abundance["status"].to_pylist() == [
        "present"
    ]


@pytest.mark.parametrize("pairs", [20, 20_000])
def test_twins_share_a_row(classify, pairs):
    found = classify(mixture(sheep=pairs))
    row = found["sheep"]  # a farm animal names the row
    assert found.called == {"sheep": "ambiguous"} and row.genome_share == 1
    assert "Ovis aries and Ovis gmelini" in row.reason


@pytest.mark.parametrize(
    ("name", "sister", "pairs"), [("hare", "mountain_hare", 66_000), ("virus", "other_virus", 120_000)]
)
def test_a_thousandfold_depth(classify, name, sister, pairs):
    deep = mixture(**{name: pairs})
    found = classify(deep)
    assert found.called == {name: "present"} and found[name].depth == pytest.approx(1000, rel=0.05)
    assert classify(joined(deep, mixture(**{sister: 100}))).called == {name: "present", sister: "present"}


def test_a_long_read_is_one_fragment_whatever_the_others_lengths(classify, rng):
    short = long_reads_of(rng, individual("cattle"), 500, 800, 0.05)
    long = long_reads_of(rng, individual("duck"), 30, 20_000, 0.05)
    found = classify([short + long], platform="nanopore")
    assert found.called == {"cattle": "present", "duck": "present"} and found["duck"].fragments == 30
    assert classify([short + long[:3]], platform="nanopore").called == {"cattle": "present"}


@pytest.mark.parametrize("name", ["hare", "virus", "horse"])
def test_a_whole_genome_as_one_contig(classify, name):
    assert classify([[text_of(individual(name))]], platform="contigs").called == {name: "present"}
    assert classify([[text_of(individual(name)[:3000])]], platform="contigs").called == {}


@pytest.mark.parametrize("method", ["align", "hits"])
@pytest.mark.parametrize("reads", [[], ["", "A", "N" * 100, "ACGT" * 40, "GATTACA" * 300]], ids=["empty", "useless"])
def test_a_sample_without_a_match(classify, method, reads):
    found = classify([reads], method=method, targets=["Sus scrofa"])
    assert [(row.status, row.genome_share_high) for row in found.values()] == [("not_detected", 1)]
    assert (found.summary.unassigned, found.summary.detection_limit) == (len(reads), None)
    assert found.reads["taxid"].to_pylist() == [0] * len(reads)
    assert ("unassigned" if reads else "no reads") in found.summary.message
