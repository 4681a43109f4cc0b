"""`dna_share`, `unknown_share` and the bounds. `Found` checks for every sample that they add up to the whole."""

import numpy as np
import pytest
from findings import ON_THE_ZOO, SIZE, built, classifier, covers, dna, found_in, holds
from simulate.species import LINEAGES, individual, joined, long_reads_of, mixture, mutated, pairs_of, text_of

pytestmark = ON_THE_ZOO
ONE, TWIN, OTHER = "Bacteria;C;F;G;G one", "Bacteria;C;F;G;G twin", "Bacteria;C;F;H;H other"


@pytest.fixture
def classify(tmp_path_factory):
    return classifier(tmp_path_factory)


@pytest.fixture
def rng():
    return np.random.default_rng(4)


def holds_unknown(found, share):
    return found.summary.unknown_share_low <= share <= found.summary.unknown_share_high


def test_what_matches_nothing_is_part_of_the_whole(classify, rng):
    found = classify(joined(mixture(cattle=2750), pairs_of(rng, dna(rng), 2250)))
    assert found["cattle"].genome_share == 1 and found["cattle"].dna_share == pytest.approx(0.55, abs=0.015)
    assert holds(found["cattle"], 0.55) and holds_unknown(found, 0.45) and found.summary.unknown_share_low > 0.3


def test_a_pure_sample_leaves_little_unknown(classify):
    found = classify(mixture(cattle=5000))  # its assembly lacks 1.4 %
    assert found["cattle"].dna_share > 0.98 and holds_unknown(found, 0) and found.summary.unknown_share_high < 0.05


def test_a_relative_has_its_share_within_the_unknown(classify):
    found = classify(mixture(deer=3000, duck=2000))
    assert holds(found["Bovidae"], 0.6) and holds(found["duck"], 0.4) and holds_unknown(found, 0.6)


def test_dna_shares_are_of_what_is_not_the_host(classify, rng):
    found = classify(joined(mixture(pig=6000, duck=1000), pairs_of(rng, dna(rng), 1000)), host=["Sus scrofa"])
    assert found["duck"].dna_share == pytest.approx(0.5, abs=0.05) and holds(found["duck"], 0.5)


def test_the_limit_of_a_species_moves_no_share(tmp_path, rng):
    one, other = dna(rng), dna(rng)
    folder = built(tmp_path, (ONE, one), (OTHER, other))
    sides = joined(pairs_of(rng, mutated(rng, one, 0.05), 3000), pairs_of(rng, mutated(rng, other, 0.005), 2000))
    within, beyond, far_within = (found_in(folder, sides, max_divergence=limit) for limit in (0.06, 0.04, 0.09))
    assert (within["G one"].status, beyond["G one"].status) == ("present", "relative")
    assert "close relative" in within["G one"].reason and "close relative" not in far_within["G one"].reason
    for found in (within, beyond, far_within):
        assert found["G one"].dna_share == pytest.approx(0.6, abs=0.02)
        assert found["H other"].dna_share == pytest.approx(0.4, abs=0.01)
        assert found["H other"].identity == pytest.approx(within["H other"].identity, abs=2e-4)


@pytest.fixture
def sharing_a_gene(tmp_path, rng):
    gene = dna(rng, 1500)
    one, other = (np.append(dna(rng), gene) for _ in range(2))
    return built(tmp_path, (ONE, one), (OTHER, other)), one, other


def test_a_shared_gene_does_not_hide_a_species_beside_a_distant_one(sharing_a_gene, rng):
    folder, one, other = sharing_a_gene
    sides = joined(pairs_of(rng, mutated(rng, one, 0.02), 20_000), pairs_of(rng, mutated(rng, other, 0.002), 400))
    found = found_in(folder, sides)
    assert found.called == {"G one": "present", "H other": "present"} and holds(found["H other"], 400 / 20_400)


def test_reads_that_may_be_strays_are_not_said_to_be_piled(sharing_a_gene, rng):
    folder, one, other = sharing_a_gene
    sides = joined(pairs_of(rng, mutated(rng, one, 0.02), 20_000), pairs_of(rng, other, 30))
    found = found_in(folder, sides, targets=["H other"])
    assert "stray reads" in found["H other"].reason and found["H other"].dna_share_high > 30 / 20_030


def test_a_member_has_its_own_reads_beside_a_large_relative(tmp_path, rng):
    one = dna(rng)
    other = mutated(rng, one, 0.03)
    folder = built(tmp_path, (ONE, one), (TWIN, other))
    pairs = joined(pairs_of(rng, other, 1000), pairs_of(rng, mutated(rng, one, 0.013), 19_000))
    found = found_in(folder, [[read[:50] for read in pairs[0]]], max_divergence=0.008)
    assert (found["G one"].status, found["G twin"].status) == ("relative", "present")
    assert 500 < found["G twin"].fragments <= found["G twin"].reads < 1000
    assert (found.reads["taxid"].to_numpy()[:1000] == found["G twin"].taxid).sum() > 0.8 * found["G twin"].reads


@pytest.mark.parametrize("distance", [0.05, 0.06, 0.07])
def test_no_depth_makes_a_source_vanish(tmp_path, rng, distance):
    one, other = dna(rng), dna(rng)
    folder, strain = built(tmp_path, (ONE, one), (OTHER, other)), mutated(rng, one, distance)
    for pairs in (30, 100, 300, 1000, 3000):
        found = found_in(folder, joined(pairs_of(rng, strain, pairs), pairs_of(rng, other, 3000)))
        assert found["G one"].dna_share == pytest.approx(pairs / (pairs + 3000), rel=0.15)


@pytest.mark.parametrize("seed", range(3))
def test_the_conserved_genes_of_alaska_pollock_are_no_cod_beside_it(tmp_path, seed):
    rng = np.random.default_rng(seed)
    cod = dna(rng, 16_600)
    pollock = np.concatenate([mutated(rng, cod[:4000], 0.012), mutated(rng, cod[4000:], 0.05)])  # RNA genes, the rest
    folder = built(tmp_path, ("Eukaryota;Chordata;F;G;G cod", cod))
    reads = [text_of(pollock[at : at + 100]) for at in rng.integers(len(pollock) - 100, size=2500)]
    assert found_in(folder, [reads]).called == {"G cod": "relative"}


def test_what_strays_from_the_gaps_of_a_major_species_hides_no_distant_trace(tmp_path, rng):
    pig = mutated(rng, cattle := dna(rng, 1_000_000), 0.08)
    draft = cattle.reshape(-1, 20_000)[:, :19_000].ravel()
    folder = built(tmp_path, (LINEAGES["cattle"], draft), (LINEAGES["pig"], pig))
    sides = joined(pairs_of(rng, mutated(rng, cattle, 0.002), 20_000), pairs_of(rng, mutated(rng, pig, 0.004), 25))
    assert found_in(folder, sides).called == {"cattle": "present", "pig": "present"}


def test_the_bound_of_a_sister_holds_when_its_reference_is_the_smaller_one(tmp_path, rng):
    yak = mutated(rng, cattle := dna(rng, 120_000), 0.002)
    folder = built(tmp_path, ("Eukaryota;Mammalia;F;G;G yak", yak), (LINEAGES["cattle"], cattle[:90_000]))
    sides = joined(pairs_of(rng, mutated(rng, cattle, 0.002), 400), pairs_of(rng, mutated(rng, yak, 0.001), 1000))
    assert found_in(folder, sides, targets=["cattle"])["cattle"].dna_share_high >= 400 / 1400


def test_against_organelles_unassigned_reads_are_no_doubt_even_beside_a_genome_that_is_not_there(tmp_path, rng):
    folder = built(tmp_path, (LINEAGES["hare"], organelle := dna(rng, 16_500)), (ONE, bacterium := dna(rng)))
    meat = joined(pairs_of(rng, organelle, 200), pairs_of(rng, dna(rng), 3000))
    assert "unassigned" not in (found_in(folder, meat).summary.message or "")
    assert "unassigned" in found_in(folder, joined(meat, pairs_of(rng, bacterium, 500))).summary.message


def test_a_bound_holds_in_an_uneven_library(classify, rng):
    """Whole-genome amplification: a few stretches give most of a species' reads."""
    stretches = np.split(individual("horse"), 110)[::11]
    sides = joined(mixture(cattle=3000), *(pairs_of(rng, stretch, 300) for stretch in stretches))
    horse = classify(sides, targets=["Equus caballus"])["horse"]
    assert horse.dna_share_high >= 0.5 and horse.genome_share_high >= 0.5


def test_references_as_close_as_strains_share_a_row(tmp_path, rng):
    ancestor = dna(rng)
    strain, one, twin = (mutated(rng, ancestor, rate) for rate in (0.01, 0.008, 0.012))
    found = found_in(built(tmp_path, (ONE, one), (TWIN, twin)), pairs_of(rng, strain, 3000))
    assert found.called == {"G one or G twin": "ambiguous"}


def test_a_group_of_bacteria_is_the_same_row_in_every_sample(tmp_path, rng):
    ancestor = dna(rng)
    lineages = ONE, "Bacteria;C;F;S;S first", "Bacteria;C;F;S;S second"
    references = [mutated(rng, ancestor, 0.01) for _ in lineages]
    folder = built(tmp_path, *zip(lineages, references), (TWIN, mutated(rng, ancestor, 0.08)))
    for strain in (*references, ancestor):
        assert found_in(folder, pairs_of(rng, strain, 1000)).called == {"G one or S": "ambiguous"}


@pytest.mark.parametrize(("distance", "status"), [(0.05, "present"), (0.064, "ambiguous"), (0.09, "relative")])
def test_a_strain_at_the_border_is_counted_under_its_species(tmp_path, rng, distance, status):
    folder = built(tmp_path, (ONE, one := dna(rng)))
    found = found_in(folder, pairs_of(rng, mutated(rng, one, distance), 3000))
    row = found["G one"]
    assert (row.status, row.rank) == (status, "species") and row.dna_share_high > 0.95
    if status != "relative":  # the row and the unknown share agree
        assert found.summary.unknown_share_high < 1.02 - row.dna_share_low < 0.2


def test_mobile_dna_in_long_reads_makes_no_species_present(tmp_path, rng):
    one, other = dna(rng), dna(rng)
    islands = [other[start : start + 1500] for start in range(0, SIZE, 10_000)]
    carriers = [np.concatenate([dna(rng, 3000), island, dna(rng, 3000)]) for island in islands]
    reads = [read for genome in carriers for read in long_reads_of(rng, genome, 1, 7000, 0.05)]
    reads += long_reads_of(rng, one, 100, 7000, 0.05)
    found = found_in(built(tmp_path, (ONE, one), (OTHER, other)), [reads], "nanopore")
    assert found.called == {"G one": "present"}


def test_gc_bias_is_named_and_lies_within_the_intervals(tmp_path, rng):
    genomes = [np.concatenate([dna(rng, 1000, gc + rng.normal(0, 0.05)) for _ in range(600)]) for gc in (0.35, 0.6)]
    unbiased = joined(*(pairs_of(rng, genome, 20_000) for genome in genomes))
    gc = np.array([sum(map((first + second).count, "CG")) / 250 for first, second in zip(*unbiased)])
    kept = np.flatnonzero(rng.random(len(gc)) < np.exp(4 * (gc - 0.75)))
    biased = [[side[at] for at in kept] for side in unbiased]
    whole, sharded = (built(tmp_path / str(count), *zip((ONE, OTHER), genomes), shards=count) for count in (1, 3))
    found = found_in(whole, biased)
    assert found["G one"].genome_share < 0.33 and covers(found["G one"], 0.5) and "GC bias" in found.summary.message
    assert found_in(sharded, biased) == found
    assert "GC bias" not in (found_in(whole, unbiased).summary.message or "")


def test_a_strains_own_genes_lie_within_its_interval(tmp_path, rng):
    one, other = dna(rng), dna(rng)
    strain = np.concatenate([mutated(rng, one[: SIZE * 9 // 10], 0.015), dna(rng, SIZE // 8)])
    sides = joined(pairs_of(rng, strain, 3000), pairs_of(rng, other, 3000))
    found = found_in(built(tmp_path, (ONE, one), (OTHER, other)), sides)
    assert holds(found["G one"], 0.5) and holds(found["H other"], 0.5) and holds_unknown(found, 0)


def test_a_genome_of_one_short_contig_is_found(tmp_path, rng):
    genome = dna(rng, 3000)
    folder = built(tmp_path, (LINEAGES["virus"], genome), (OTHER, dna(rng)))
    assert found_in(folder, [[text_of(mutated(rng, genome, 0.01))]], "contigs").called == {"virus": "present"}
    assert found_in(folder, pairs_of(rng, genome, 200)).called == {"virus": "present"}


def test_a_marker_or_an_organelle_does_not_bound_a_species_beside_genomes(tmp_path, rng):
    duck = dna(rng)
    rows = (LINEAGES["duck"], duck), (LINEAGES["pig"], dna(rng, 170)), (LINEAGES["hare"], dna(rng, 16_500))
    found = found_in(built(tmp_path, *rows), pairs_of(rng, duck, 1000), targets=["Sus scrofa", "Lepus europaeus"])
    assert {(found[name].dna_share_high, found[name].genome_share_high) for name in ("pig", "hare")} == {(None, None)}


@pytest.mark.parametrize("pairs", [1, 4, 9, 12])
def test_fragments_are_counted_and_not_raised_to_a_threshold(classify, pairs):
    duck = classify(mixture(cattle=500, duck=pairs), min_fragments=3, targets=["Anas platyrhynchos"])["duck"]
    assert duck.fragments == (pairs if duck.status == "present" else None) and (duck.status == "present") == (pairs > 3)


@pytest.mark.parametrize("name", ["hare", "virus", "duck"])
def test_variants_do_not_pass_for_deamination_at_any_depth(classify, name):
    for seed, pairs in enumerate([200, 2000, 2000, 10_000]):
        assert "deaminated" not in (classify(mixture(seed, **{name: pairs})).summary.message or "")


@pytest.mark.parametrize("errors", [0.005, 0.05])
def test_the_bound_of_a_sister_holds_for_long_reads(classify, rng, errors):
    reads = [
        long_reads_of(rng, individual(name), count, 3000, errors) for name, count in (("horse", 300), ("donkey", 100))
    ]
    assert classify([reads[0] + reads[1]], platform="nanopore")["donkey"].dna_share_high > 0.25
