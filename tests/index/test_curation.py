"""Mislabelled references are set aside, and sound ones are not."""

import random

import metashard
import numpy as np
import pytest
from metashard.cli import main
from metashard.errors import MetashardError
from metashard.index.database import OpenDatabase
from metashard.index.likeness import Record, marker_distance
from metashard.index.listing import genome_rows
from metashard.index.manifest import Manifest
from pipeline import run_jobs
from simulate.databases import taxids_of, write_references
from simulate.reads import dna

PIG, WARTHOG = "Eukaryota;Mammalia;Suidae;Sus;pig", "Eukaryota;Mammalia;Suidae;Phacochoerus;warthog"
HORSE, DONKEY, WILD = (f"Eukaryota;Mammalia;Equidae;Equus;{name}" for name in ("horse", "donkey", "wild horse"))
CHICKEN, TURKEY = "Eukaryota;Aves;Phasianidae;Gallus;chicken", "Eukaryota;Aves;Phasianidae;Meleagris;turkey"
RNG = random.Random(1)


def changed(sequence, share, seed=0):
    letters = list(sequence)
    for at in random.Random(f"{seed}{sequence}").sample(range(len(letters)), round(share * len(letters))):
        letters[at] = "CGTA"["ACGT".index(letters[at])]
    return "".join(letters)


def reverse(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def animals(length):
    pig = dna(RNG, length)
    horse, chicken = changed(pig, 0.15, 1), changed(pig, 0.25, 2)
    kin = {WARTHOG: changed(pig, 0.08, 3), DONKEY: changed(horse, 0.07), WILD: horse, TURKEY: changed(chicken, 0.1)}
    return {PIG: pig, HORSE: horse, CHICKEN: chicken} | kin


MARKER, OTHER_MARKER, MITOGENOME = animals(200), animals(200), animals(16_000)


def build(folder, genomes, **settings):
    """A record's name is g, its genome's number, a dot and its own."""
    (inputs := folder / f"inputs{len(list(folder.iterdir()))}").mkdir()
    run_jobs(**write_references(inputs, genomes), database=folder / "database", update=True, **settings)
    return Manifest.of(folder / "database")


def set_aside(manifest):
    return [one.name.replace("long", "") for one in manifest.set_aside]


def like(sequences, species, count=1):
    return [changed(sequences[species], 0.005, seed) for seed in range(count)]


def found(folder, reads, **options):
    result = metashard.Database(folder / "database").classify(metashard.Reads.from_sequences(reads, **options))
    # A marker that is one base from its genus's only reference could be a close relative's.
    statuses = ("present", "ambiguous") if options.get("library") == "amplicon" else ("present",)
    return {row["name"] for row in result.abundance.to_pylist() if row["status"] in statuses}


@pytest.mark.parametrize(
    ("genomes", "expected"),
    [
        ([(CHICKEN, [MARKER[CHICKEN], *like(MARKER, PIG)]), (PIG, [MARKER[PIG]] * 30)], ["g0.1"]),
        ([(CHICKEN, [MARKER[CHICKEN], reverse(MARKER[PIG][30:])]), (PIG, [MARKER[PIG]])], ["g0.1"]),
        ([(CHICKEN, [MARKER[CHICKEN], *like(MARKER, PIG, 2)]), (PIG, [MARKER[PIG]] * 9)], ["g0.1", "g0.2"]),
        ([(CHICKEN, [MARKER[CHICKEN], MARKER[PIG]]), (PIG, [MARKER[CHICKEN], *[MARKER[PIG]] * 9])], ["g0.1", "g1.0"]),
        ([(CHICKEN, [MARKER[PIG]]), (PIG, [MARKER[PIG]] * 3), (TURKEY, [MARKER[TURKEY]])], ["g0.0"]),
        ([(HORSE, [MARKER[HORSE], MARKER[PIG]]), (WILD, [MARKER[WILD]]), (PIG, [MARKER[PIG]])], ["g0.1"]),
        ([(CHICKEN, [MITOGENOME[CHICKEN][900:1300], MITOGENOME[PIG][900:1300]]), (PIG, [MITOGENOME[PIG]])], ["g0.1"]),
        ([(CHICKEN, [MITOGENOME[CHICKEN]]), (CHICKEN, like(MITOGENOME, PIG)), (PIG, [MITOGENOME[PIG]])], ["g1.fa"]),
        ([(CHICKEN, [OTHER_MARKER[CHICKEN], MARKER[PIG]]), (PIG, [MARKER[PIG]])], ["g0.1"]),
        ([(HORSE, [MARKER[HORSE], OTHER_MARKER[HORSE]]), (WILD, [MARKER[WILD]] * 5)], []),
        ([(HORSE, [MARKER[HORSE][:150], MARKER[HORSE][40:]]), (WILD, [MARKER[WILD]] * 5)], []),
        ([(HORSE, [MARKER[PIG]]), (PIG, [MARKER[PIG]] * 30), (DONKEY, [MARKER[PIG]])], []),
        ([(PIG, [MARKER[PIG], MARKER[WARTHOG]]), (CHICKEN, [MARKER[CHICKEN]])], []),
        ([(species, [sequence]) for species, sequence in MITOGENOME.items()], []),
    ],
    ids=[
        "one against thirty",
        "a part, on the other strand",
        "two that agree",
        "two swapped",
        "a species' only record",
        "the true record stays, though it equals a sister's",
        "a barcode against a mitogenome",
        "a mitogenome",
        "a marker that does not align between classes",
        "two markers of one species",
        "two parts of one marker",
        "a marker that does not vary",
        "a distant lineage that is close to nothing",
        "sound mitogenomes",
    ],
)
def test_what_is_set_aside(tmp_path, genomes, expected):
    assert sorted(set_aside(build(tmp_path, genomes))) == expected


@pytest.mark.parametrize(("sequences", "library"), [(MARKER, "amplicon"), (MITOGENOME, "shotgun")])
def test_reads_that_equal_the_mislabelled_record_are_of_its_neighbour(tmp_path, sequences, library):
    [wrong] = like(sequences, PIG)
    chickens = [[sequences[CHICKEN], wrong]] if library == "amplicon" else [[sequences[CHICKEN]], [wrong]]
    build(tmp_path, [*((CHICKEN, contigs) for contigs in chickens), (PIG, [sequences[PIG]])], shards=3)
    for source, name in ((wrong, "pig"), (sequences[CHICKEN], "chicken")):
        reads = [source] * 200 if library == "amplicon" else [source[at : at + 150] for at in range(0, 15_800, 20)]
        assert found(tmp_path, reads, library=library) == {name}


def test_a_relative_stays_possible_until_its_record_is_excluded(tmp_path, capsys):
    genomes = [(HORSE, [MARKER[HORSE], MARKER[DONKEY]]), (DONKEY, [MARKER[DONKEY]] * 3)]
    taxids, name = taxids_of([HORSE, DONKEY]), "g0.longlonglonglonglonglong1"
    build(tmp_path, genomes)
    assert OpenDatabase(tmp_path / "database").lookalikes == {taxids["donkey"]: [taxids["horse"]]}
    main(["info", str(tmp_path / "database")])
    assert f"# Not used: {name}. Filed as horse, but it differs from donkey by 0.0 %" in capsys.readouterr().out
    build(tmp_path, genomes, exclude=[name])
    assert not OpenDatabase(tmp_path / "database").lookalikes
    assert found(tmp_path, [MARKER[DONKEY]] * 200, library="amplicon") == {"donkey"}


def test_a_hybrids_mitogenome_keeps_both_species_in_question(tmp_path):
    horse, donkey = MITOGENOME[HORSE], MITOGENOME[DONKEY]
    build(tmp_path, [(HORSE, [horse]), (HORSE, [*like(MITOGENOME, DONKEY)]), *[(DONKEY, [donkey])] * 3])
    reads = metashard.Reads.from_sequences([donkey[at : at + 150] for at in range(0, 15_800, 20)])
    row = metashard.Database(tmp_path / "database").classify(reads).abundance.to_pylist()[0]
    assert row["status"] == "ambiguous" and "donkey and horse" in row["reason"]


def test_a_species_without_a_reference_left_is_not_in_the_database(tmp_path):
    genomes = [(species, [MITOGENOME[species]]) for species in (PIG, HORSE)]
    with pytest.raises(MetashardError, match="no reference is called 'g7'"):
        build(tmp_path, genomes, exclude=["g7"])
    assert build(tmp_path, genomes, exclude=["g1.fa"]).taxonomy.find("horse") is None
    with pytest.raises(MetashardError, match="no genome of 'horse'"):
        metashard.Database(tmp_path / "database", targets=["horse"])
    assert [row["used"] for row in genome_rows(Manifest.of(tmp_path / "database"))] == [True, False]


def test_growth_judges_the_old_records_again(tmp_path):
    [wrong] = like(MARKER, PIG)
    genomes = [(CHICKEN, [MARKER[CHICKEN], wrong]), (PIG, [MARKER[PIG]])]
    (grown := tmp_path / "grown").mkdir(), (fresh := tmp_path / "fresh").mkdir()
    assert not build(grown, genomes[:1]).set_aside
    assert build(grown, genomes).id == build(fresh, genomes).id
    assert found(grown, [wrong] * 200, library="amplicon") == {"pig"}
    build(grown, genomes, exclude=["g1.0"])  # the first version of the chicken's row is in an old shard
    assert found(grown, [wrong] * 200, library="amplicon") == {"chicken"}


@pytest.mark.parametrize("seed", range(20))
def test_markers_are_compared_where_they_overlap(seed):
    def record(letters):
        bases = np.array(["ACTGN".index(letter) for letter in letters], np.uint8)
        return Record(0, 0, 0, len(bases), np.zeros(0, np.uint32), 0, bases)

    rng = random.Random(seed)
    gene, start, end = dna(rng, 600), rng.randrange(150), rng.randrange(450, 600)
    other = list(gene)
    for at in range(start + 15, end - 15, 40):
        other[at] = rng.choice(["", gene[at] + "A", "CGTA"["ACGT".index(gene[at])]])
    other[start + 30] = "N"
    edits, other = len(range(start + 15, end - 15, 40)), "".join(other[:end])
    distance = marker_distance(record(gene[start:]), record(rng.choice([other, reverse(other)])))
    assert distance == pytest.approx(edits / (end - start), rel=0.03)
    assert marker_distance(record(gene), record(dna(rng, 600))) is None


@pytest.mark.parametrize(
    ("cuts", "kind"),
    [
        ([(0, 9000), (9000, 16_000)], "organelle"),
        ([(0, 8000)], "organelle"),
        ([(0, 16_000), (16_000, 32_000)], "organelle"),
        ([(0, 650)] * 30, "marker"),
        ([(at, at + 650) for at in range(0, 19_500, 650)], "genome"),
        ([(0, 60_000)], "genome"),
    ],
)
def test_the_kind_of_an_animals_small_reference(tmp_path, cuts, kind):
    sequence = dna(random.Random(2), 60_000)
    [row] = genome_rows(build(tmp_path, [(PIG, [sequence[start:end] for start, end in cuts])]))
    assert row["kind"] == kind
