"""Shares, their intervals, and the bounds on what was not found."""

import metashard
import numpy as np
import pytest
from findings import ON_THE_ZOO, classifier, covers
from simulate.databases import build_database
from simulate.species import LINEAGES, individual, joined, long_reads_of, mixture, pairs_of, sisters, text_of

pytestmark = ON_THE_ZOO


@pytest.fixture
def classify(tmp_path_factory):
    return classifier(tmp_path_factory)


def test_genome_shares_count_copies_and_read_shares_reads(classify):
    found = classify(mixture(pig=8000, horse=4000))  # the pig's genome is twice as long
    assert found["pig"].read_share == pytest.approx(2 / 3, abs=0.01)
    assert covers(found["pig"], 0.5) and found["pig"].genome_share_high - found["pig"].genome_share_low < 0.03
    assert found["pig"].genome_share + found["horse"].genome_share == pytest.approx(1)


@pytest.mark.slow
def test_intervals_cover_the_truth_about_as_often_as_they_say(classify):
    counts = np.random.default_rng(0).poisson([600, 60], (40, 2))
    rows = [classify(mixture(seed, cattle=cattle, duck=duck))["duck"] for seed, (cattle, duck) in enumerate(counts)]
    assert sum(covers(row, 1 / 11) for row in rows) >= 35
    assert np.mean([row.genome_share for row in rows]) == pytest.approx(1 / 11, rel=0.06)


@pytest.mark.parametrize("donkey", [600, 2000, 10_000])
def test_the_intervals_of_sisters_cover_their_shared_alleles(classify, donkey):
    found = classify(mixture(horse=20_000 - donkey, donkey=donkey))
    assert covers(found["donkey"], donkey / 20_000) and covers(found["horse"], 1 - donkey / 20_000)
    assert 0 < found["donkey"].genome_share_low > found["donkey"].genome_share_high - 0.1


def test_the_bound_on_a_sister_that_is_too_close_to_call(tmp_path):
    rng = np.random.default_rng(0)
    genomes = sisters(rng, rng.integers(4, size=2_000_000, dtype=np.uint8), distance=0.003, diversity=0.002)
    rows = [(LINEAGES[name], [text_of(genome)]) for name, genome in zip(("horse", "donkey"), genomes[::2])]
    database = metashard.Database(build_database(tmp_path, rows), targets=["Equus asinus"])
    reads = joined(pairs_of(rng, genomes[1], 8000), pairs_of(rng, genomes[3], 2000))
    donkey = database.classify(metashard.Reads.from_sequences(*reads)).abundance.to_pylist()[1]
    assert donkey["status"] == "not_excluded" and donkey["genome_share_high"] > 0.2 < donkey["dna_share_high"]


@pytest.mark.parametrize(("platform", "errors"), [("nanopore", 0.05), ("pacbio", 0.05), ("contigs", 0)])
def test_long_reads_weigh_by_their_bases(classify, platform, errors):
    rng = np.random.default_rng(0)
    reads = long_reads_of(rng, individual("horse"), 200, 4000, errors)
    reads += long_reads_of(rng, individual("cattle"), 800, 1000, errors)
    found = classify([reads], platform=platform)
    assert found.called == {"horse": "present", "cattle": "present"}
    assert found["horse"].read_share == pytest.approx(0.2, abs=0.01)
    assert found["horse"].genome_share == pytest.approx(0.5, abs=0.02)
    assert found.reads["length"].to_pylist() == list(map(len, reads))
    assert "set the sample's platform" in classify([reads[:5]]).summary.message


def test_an_organelle_has_a_share_only_among_organelles(classify):
    found = classify(mixture(hare=3000, duck=300), targets=["Lepus timidus"])
    assert (found["hare"].status, found["hare"].genome_share, found["duck"].genome_share) == ("present", None, 1)
    assert "organelle" in found["hare"].reason and found["mountain_hare"].genome_share_high is None
    assert classify(mixture(duck=300), targets=["Mammalia"])["Mammalia"].detection_limit is None
    assert covers(classify(mixture(hare=3000, mountain_hare=1000))["hare"], 0.75)


@pytest.mark.parametrize("method", ["align", "hits"])
def test_share_within(classify, method):
    reads = mixture(sheep=1000, pig=2000, virus=50)
    found = classify(reads, method=method, share_within="Mammalia", targets=["Peduovirus two"])
    assert found["pig"].genome_share == pytest.approx(0.5, abs=0.02)
    assert (found["virus"].status, found["virus"].genome_share) == ("present", None)
    assert found["other_virus"].genome_share_high is None
    assert classify(reads, method=method)["virus"].genome_share > 0.5


@pytest.mark.slow
def test_a_species_at_the_detection_limit_is_mostly_found(classify):
    background = mixture(cattle=1000)
    limit = classify(background).summary.detection_limit
    assert classify(mixture(cattle=4000)).summary.detection_limit == pytest.approx(limit / 4, rel=0.05)

    def times_found(share):
        counts = np.random.default_rng(0).poisson(share * 1000, 20)
        return sum(
            "duck" in classify(joined(background, mixture(seed, duck=count))).called
            for seed, count in enumerate(counts)
        )

    assert times_found(limit) >= 17 and times_found(limit / 4) <= 4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("major", "target", "pairs"), [("horse", "donkey", 10_000), ("cattle", "buffalo", 5000), ("cattle", "pig", 3000)]
)
def test_a_target_at_its_own_detection_limit_is_found(classify, major, target, pairs):
    name = LINEAGES[target].rpartition(";")[2]
    limit = classify(mixture(**{major: pairs}), targets=[name])[target].detection_limit
    assert limit < 0.1
    mean = pairs * limit / (1 - limit) * len(individual(target)) / len(individual(major))
    counts = np.random.default_rng(0).poisson(mean, 20)
    found = [classify(mixture(seed + 1, **{major: pairs, target: count})).called for seed, count in enumerate(counts)]
    assert sum(called == {major: "present", target: "present"} for called in found) >= 18


@pytest.mark.parametrize("method", ["align", "hits"])
def test_the_host_is_counted_apart(classify, method):
    found = classify(mixture(pig=6000, duck=1000, horse=1000), method=method, host=["Sus scrofa"])
    assert "pig" not in found and found.summary.host_share == pytest.approx(0.75, abs=0.01)
    assert found["duck"].genome_share == pytest.approx(0.5, abs=0.03) and not found.summary.message


def test_targets_without_evidence_get_a_bound(classify):
    found = classify(mixture(cattle=5000, duck=5), targets=["Equus caballus", "Equus", "Sus scrofa", "Aves"])
    assert {name for name, row in found.items() if row.status == "not_detected"} == {"horse", "Equus", "pig", "Aves"}
    assert 3 / 5000 < found["horse"].genome_share_high < 10 / 5000
    assert found["pig"].genome_share_high == pytest.approx(found["horse"].genome_share_high / 2, rel=0.02)
    assert found["Aves"].genome_share_high > 10 / 5000 and found["Aves"].reason == "No finding, though 5 reads fit it."
    assert (found["horse"].reads, found["horse"].genome_share) == (0, None)


def test_the_bound_on_a_clade_holds_all_its_species(classify):
    found = classify(mixture(duck=1000, horse=8, cattle=8, sheep=8), targets=["Bovidae", "Bos taurus"])
    assert found["Bovidae"].genome_share_high > 2 * found["cattle"].genome_share_high
    assert found["Bovidae"].dna_share_high > 2 * found["cattle"].dna_share_high


def test_a_target_that_its_sister_hides_is_bounded(classify):
    donkey = classify(mixture(horse=10_000, donkey=50), targets=["Equus asinus"])["donkey"]
    assert donkey.status == "not_excluded" and 0.005 < donkey.genome_share_high < 0.06


def test_a_finding_answers_for_the_targets_that_hold_it(classify):
    assert list(classify(mixture(duck=100), targets=["Aves", "Anas platyrhynchos"])) == ["duck"]
    found = classify(mixture(donkey=1000, duck=1000), without=("donkey", "mountain_hare"), targets=["Equus"])
    assert list(found) == ["duck", "horse"] and found["horse"].genome_share_high is None


def test_a_twin_as_a_target_points_to_its_row(classify):
    found = classify(mixture(sheep=500, duck=500), targets=["Ovis gmelini"])
    mouflon = found["mouflon"]
    assert (mouflon.status, mouflon.genome_share) == ("ambiguous", None)
    assert mouflon.genome_share_high == found["sheep"].genome_share_high and "row of Ovis aries" in mouflon.reason


@pytest.mark.parametrize("setting", [{"targets": ["Cervus elaphus"]}, {"share_within": "Fungi"}])
def test_a_taxon_that_the_database_lacks_is_an_error(classify, setting):
    with pytest.raises(metashard.MetashardError, match="the database has no genome of"):
        classify([[]], **setting)
