"""The flaws of assemblies and libraries change no answer."""

import re
from itertools import chain

import numpy as np
import pytest
from findings import built, covers, dna, found_in, holds
from metashard.index.database import OpenDatabase
from simulate.databases import build_database
from simulate.species import LINEAGES, joined, long_reads_of, mutated, pairs_of, sisters, text_of

HORSE, DONKEY, DUCK, CATTLE = (LINEAGES[name] for name in ("horse", "donkey", "duck", "cattle"))
ZEBU = "Eukaryota;Mammalia;Bovidae;Bos;Bos indicus"


@pytest.fixture
def rng():
    return np.random.default_rng(5)


def single_reads(rng, genome, count, length=150):
    windows = genome[rng.integers(len(genome) - length, size=count)[:, None] + np.arange(length)]
    return list(map(text_of, mutated(rng, windows, 0.002)))


def masked(rng, genome, share):
    text = text_of(genome)
    return "".join("N" * 500 if rng.random() < share else text[at : at + 500] for at in range(0, len(text), 500))


@pytest.mark.parametrize("horses", [1000, 9000, 10_000])
def test_a_hard_masked_reference_beside_its_sister(tmp_path, rng, horses):
    horse, a_horse, donkey, a_donkey = sisters(rng, dna(rng, 600_000), 0.012, 0.002)
    folder = built(tmp_path, (HORSE, masked(rng, horse, 0.4)), (DONKEY, donkey))
    found = found_in(folder, joined(pairs_of(rng, a_horse, horses), pairs_of(rng, a_donkey, 10_000 - horses)))
    assert found.called == ({"horse": "present"} if horses == 10_000 else {"horse": "present", "donkey": "present"})
    assert found["horse"].dna_share == pytest.approx(horses / 10_000, abs=0.04) and holds(found["horse"], horses / 1e4)


@pytest.mark.parametrize("errors", [0.01, 0.05])
def test_long_reads_against_hard_masked_references(tmp_path, rng, errors):
    horse, a_horse, donkey, a_donkey = sisters(rng, dna(rng, 600_000), 0.012, 0.002)
    duck = dna(rng, 600_000)
    folder = built(tmp_path, (HORSE, masked(rng, horse, 0.4)), (DONKEY, donkey), (DUCK, duck))
    for name, animal in (("horse", a_horse), ("donkey", a_donkey)):
        reads = [read for genome in (animal, duck) for read in long_reads_of(rng, genome, 200, 3000, errors)]
        found = found_in(folder, [reads], "nanopore")
        assert found.called == {name: "present", "duck": "present"}
        assert found[name].genome_share == pytest.approx(0.5, abs=0.04)


def test_gaps_are_measured_at_the_build(tmp_path, rng):
    contigs = [masked(rng, dna(rng, size), 0.3) for size in (20_000, 3000)]
    database = OpenDatabase(build_database(tmp_path, [(HORSE, contigs)]))
    runs = [(start, run) for start, text in zip((0, 20_032), contigs) for run in re.finditer("N+", text)]
    inner = [
        [start + run.start(), start + run.end()] for start, run in runs if 0 < run.start() < run.end() < run.endpos
    ]
    for edges in inner:  # up to 8 N in a word of their own count as scattered ones
        assert abs(database.gaps(0) - edges).max(axis=1).min() <= 8
    assert len(inner) > 5 and database.genomes[0].gap_bases == pytest.approx("".join(contigs).count("N"), rel=0.02)


@pytest.mark.parametrize("doubled", [0.4, 1])
def test_a_second_haplotype_is_counted_once(tmp_path, rng, doubled):
    horse, duck = dna(rng), dna(rng)
    copies = np.array_split(mutated(rng, horse[: round(doubled * len(horse))], 0.003), 7)
    folder = built(tmp_path, (HORSE, *copies[:3], *np.split(horse, 5), *copies[3:]), (DUCK, duck))
    found = found_in(folder, joined(*(pairs_of(rng, genome, 3000) for genome in (horse, duck, dna(rng)))))
    assert found["horse"].genome_share == pytest.approx(0.5, abs=0.03)
    assert found["horse"].dna_share == pytest.approx(1 / 3, abs=0.02)


def test_subgenomes_and_a_few_duplications_are_no_second_haplotype(tmp_path, rng):
    genome = dna(rng)
    folder = built(tmp_path, (HORSE, genome, mutated(rng, genome, 0.03)), (DUCK, genome[::-1], genome[::-1][:15_000]))
    assert [genome.doubled_bases for genome in OpenDatabase(folder).genomes] == [0, 0]


@pytest.mark.parametrize("bread", [0, 0.05, 0.4, 1])
def test_bread_wheat_in_durum(tmp_path, rng, bread):
    """Durum has the subgenomes A and B, and bread wheat also D."""
    ancestor = dna(rng, 200_000)
    subgenomes = [mutated(rng, ancestor, 0.03) for _ in range(3)]
    references = [[mutated(rng, part, 0.001) for part in subgenomes[:count]] for count in (3, 2)]
    folder = built(
        tmp_path, *(("Eukaryota;C;F;G;G " + name, *own) for name, own in zip(("bread", "durum"), references))
    )
    shares = {"G bread": bread, "G durum": 1 - bread}
    grains = [mutated(rng, np.concatenate(own), 0.001) for own in references]
    sides = joined(
        *(pairs_of(rng, grain, round(share * len(grain) / 60)) for grain, share in zip(grains, shares.values()))
    )
    found = found_in(folder, sides)
    assert found.called == {name: "present" for name, share in shares.items() if share}
    assert all(found[name].genome_share == pytest.approx(shares[name], abs=0.04) for name in found.called)


def test_a_contaminated_assembly_does_not_hand_its_species_to_the_sister(tmp_path, rng):
    horse, a_horse, donkey, _ = sisters(rng, dna(rng), 0.006, 0.002)
    folder = built(tmp_path, (HORSE, horse, dna(rng, 100_000)), (DONKEY, donkey))
    assert found_in(folder, pairs_of(rng, a_horse, 5000)).called == {"horse": "present"}


def test_the_mitogenome_inside_an_assembly_is_the_species_own(tmp_path, rng):
    nucleus, mitogenome = dna(rng, 1_000_000), dna(rng, 16_500)
    folder = built(
        tmp_path, (CATTLE, nucleus, f"mitochondrion, complete genome\n{text_of(mitogenome)}"), (DUCK, dna(rng))
    )
    reads = single_reads(rng, nucleus, 2000)
    plain, deep = (found_in(folder, [reads + single_reads(rng, mitogenome, count)]) for count in (0, 40_000))
    assert deep.summary.unknown_share < 0.01 and deep["cattle"].depth == pytest.approx(plain["cattle"].depth, rel=0.01)
    assert deep.summary.duplicate_share < 0.01 and deep["cattle"].reads > 41_000


@pytest.mark.parametrize("distance", [0.015, 0.07])
def test_the_mitochondria_of_an_assembly_without_them_are_no_other_animal(tmp_path, rng, distance):
    nucleus, mitogenome, horse = dna(rng), dna(rng, 16_500), dna(rng, 16_500)
    folder = built(tmp_path, (CATTLE, nucleus), (ZEBU, mutated(rng, mitogenome, distance)), (HORSE, horse))
    found = found_in(folder, joined(*(pairs_of(rng, genome, 500) for genome in (nucleus, mitogenome, horse))))
    assert found.called == {"cattle": "present", "horse": "present"}
    assert found["Bos indicus"].status == "not_excluded" and "organelles of Bos taurus" in found["Bos indicus"].reason


@pytest.mark.parametrize("is_paired", [False, True])
def test_nuclear_copies_of_an_organelle_are_no_relative(tmp_path, rng, is_paired):
    mitogenome = dna(rng, 16_500)
    folder = built(tmp_path, (HORSE, mitogenome))

    def called(*sources):
        parts = [pairs_of(rng, *source) if is_paired else [single_reads(rng, *source)] for source in sources]
        return found_in(folder, [list(chain(*side)) for side in zip(*parts)]).called

    starts = rng.integers(15_500, size=300)
    copies = [(mutated(rng, mitogenome[start : start + 1000], rng.uniform(0.03, 0.16)), 3) for start in starts]
    assert called((mitogenome, 4000), *copies) == {"horse": "present"}
    assert called((mitogenome, 4000), (mutated(rng, mitogenome, 0.09), 900)) == {
        "horse": "present",
        "Equus": "relative",
    }


def test_chimeric_reads_are_no_relative(tmp_path, rng):
    folder = built(tmp_path, (HORSE, horse := dna(rng, 2_000_000)))
    reads = single_reads(rng, horse, 5000)
    joints = rng.integers(105, 140, size=1000)
    reads += [one[:at] + other[at:] for one, other, at in zip(single_reads(rng, horse, 1000), reads, joints)]
    found = found_in(folder, [reads])
    assert found.called == {"horse": "present"} and found["horse"].dna_share > 0.97


@pytest.mark.parametrize("spread", [1, 2, 3])
def test_an_amplified_genome_keeps_its_share(tmp_path, rng, spread):
    horse, duck = dna(rng, 1_000_000), dna(rng, 1_000_000)
    yields = rng.lognormal(0, spread, 100)
    windows = zip(np.split(horse, 100), rng.multinomial(4000, yields / yields.sum()))
    sides = joined(pairs_of(rng, duck, 4000), *(pairs_of(rng, *window) for window in windows))
    row = found_in(built(tmp_path, (HORSE, horse), (DUCK, duck)), sides, targets=["Equus caballus"])["horse"]
    assert covers(row, 0.5) if row.genome_share else row.genome_share_high > 0.5
    assert spread > 2 or row.genome_share == pytest.approx(0.5, abs=0.03)


def test_every_reference_of_a_species_counts(tmp_path, rng):
    usual = dna(rng, 16_500)
    references = [mutated(rng, usual, rate) for rate in (0.001, 0.001, 0.001, 0.02)]
    folder = built(tmp_path, *((LINEAGES["pig"], reference) for reference in references))
    for reference in references[2:]:
        assert found_in(folder, [single_reads(rng, reference, 4000)]).summary.assigned > 3950


@pytest.mark.parametrize("reads", [1500, 20_000])
def test_a_mosaic_isolate_has_no_relative_of_itself(tmp_path, rng, reads):
    reference = dna(rng, 2_000_000)
    blocks = [mutated(rng, block, 0.04 if rng.random() < 0.3 else 0.003) for block in np.split(reference, 100)]
    folder = built(tmp_path, ("Eukaryota;Fungi;F;G;G yeast", reference))
    found = found_in(folder, [single_reads(rng, np.concatenate(blocks), reads)])
    assert found.called == {"G yeast": "present"} and found["G yeast"].dna_share > 0.95
    assert found.summary.unknown_share_high <= 1.02 - found["G yeast"].dna_share_low


def test_a_satellite_does_not_raise_the_error_rate(tmp_path, rng):
    nucleus, satellite = dna(rng, 1_000_000), dna(rng, 1500)
    folder, reads = built(tmp_path, (HORSE, nucleus, satellite)), single_reads(rng, nucleus, 5000)
    copies = [single_reads(rng, mutated(rng, satellite, 0.04), 1)[0] for _ in range(2500)]
    plain, beside = (found_in(folder, [some]).summary.error_rate for some in (reads, reads + copies))
    assert beside < plain + 0.001


def test_a_recombinant_is_counted_under_the_virus_that_it_half_matches(tmp_path, rng):
    virus = dna(rng, 10_000)
    recombinant = np.append(virus[:5000], dna(rng, 5000))
    found = found_in(built(tmp_path, (LINEAGES["virus"], virus)), [single_reads(rng, recombinant, 3000)])
    assert found.called == {"virus": "ambiguous"} and found["virus"].dna_share == pytest.approx(0.5, abs=0.04)
    assert "recombinant" in found["virus"].reason
