"""A species and a relative are claims: what is evidence for them, and what is the library's or the PCR's."""

import re

import pytest
from metashard.index.database import OpenDatabase
from simulate.amplicons import (
    FORWARD,
    REVERSE,
    amplicons,
    called,
    insert,
    markers,
    primers_of,
    profile,
    random_dna,
    reverse,
    row_of,
    substituted,
    with_errors,
)

CATTLE, PIG = "Bos taurus", "Sus scrofa"


@pytest.mark.parametrize(
    ("neighbour", "differences", "status"),
    [("Limanda one", 20, "ambiguous"), ("Pleuronectes two", 2, "ambiguous"), ("Pleuronectes two", 8, "present")],
    ids=["no neighbour in its genus", "a neighbour about as near", "a distant neighbour"],
)
def test_an_inexact_variant_confirms_only_a_species_that_stands_apart(rng, tmp_path, neighbour, differences, status):
    own = random_dna(rng, 170)
    other = substituted(own, *range(20, 20 + 7 * differences, 7))
    database = markers(tmp_path, {"Pleuronectes one": [own], neighbour: [other]})
    (row,) = profile(database, amplicons(rng, {substituted(own, 9): 300})).findings
    assert (row.name, row.status, row.could_be_relative) == ("Pleuronectes one", status, status == "ambiguous")
    assert called(profile(database, amplicons(rng, {own: 300}))) == {"Pleuronectes one": "present"}


def test_a_species_that_the_database_lacks_excludes_the_others(rng, tmp_path):
    own = random_dna(rng, 170)
    database = markers(tmp_path, {"Thunnus one": [own]})
    result = profile(database, amplicons(rng, {substituted(own, *range(5, 60, 4)): 3000}), targets=["Thunnus one"])
    assert called(result) == {"Family": "relative", "Thunnus one": "not_detected"}
    assert row_of(result, "Family").could_be_in == [OpenDatabase(database).taxonomy.find("Family")]
    tuna = row_of(result, "Thunnus one")
    assert max(tuna.genome_share_high, tuna.dna_share_high, tuna.detection_limit, result.detection_limit) < 0.01


def test_rare_variants_near_a_frequent_one_are_its_by_products(mitogenomes, rng):
    near, nuclear = substituted(insert(PIG), 20, 50), substituted(insert(PIG), *range(5, 65, 10))
    result = profile(mitogenomes, amplicons(rng, {PIG: 3000, near: 14, nuclear: 40}))
    (row,) = result.findings
    assert (row.status, row.could_be_relative, row.reads) == ("present", False, pytest.approx(3014, abs=3))
    assert result.read_fates["by_product"] == 40 and "may be nuclear copies" in row.reason
    assert result.unknown_share_high > 40 / 3054

    frequent = profile(mitogenomes, amplicons(rng, {PIG: 300, nuclear: 40}))
    assert [row.status for row in frequent.findings] == ["present", "relative"]
    assert "nuclear copy" in frequent.findings[1].reason


def test_a_rare_relative_of_a_bacterium_keeps_its_row(rng, tmp_path):
    own = random_dna(rng, 250)
    reads = amplicons(rng, {own: 3000, substituted(own, 30, 80, 130, 180, 230): 30})
    result = profile(markers(tmp_path, {"Genus one": [own]}, "Bacteria"), reads)
    assert called(result) == {"Genus one": "present", "Family": "relative"}


def with_short_runs(rng, read):
    return re.sub("AAAAA|CCCCC", lambda run: run[0][rng.random() < 0.4 :], read)


@pytest.fixture
def runs(rng):
    return "T" + random_dna(rng, 25) + "GAAAAAG" + random_dna(rng, 25) + "TCCCCCT" + random_dna(rng, 15) + "T"


def test_runs_that_are_miscounted_on_one_strand_make_no_sister(rng, tmp_path, runs):
    database = markers(tmp_path, {"Bos one": [runs], "Bos two": [runs.replace("GAAAAAG", "GAAAAG")]})
    reads = amplicons(rng, {runs: 2000})
    result = profile(database, reads[:1000] + [reverse(with_short_runs(rng, read)) for read in reads[1000:]])
    assert called(result) == {"Bos one": "present"} and len(result.variant_reads) == 1


def test_a_variant_of_one_strand_is_no_relative(mitogenomes, rng):
    reads = amplicons(rng, {CATTLE: 2000})
    other = amplicons(rng, {substituted(insert(CATTLE), *range(5, 45, 8)): 200})
    both = reads[:1000] + list(map(reverse, reads[1000:]))
    assert [row.status for row in profile(mitogenomes, both + other).findings] == ["present"]
    either = [rng.choice((read, reverse(read))) for read in other]
    assert [row.status for row in profile(mitogenomes, both + either).findings] == ["present", "relative"]


def test_runs_that_are_miscounted_in_reads_of_one_direction_make_no_relative(rng, tmp_path, runs):
    reads = [with_short_runs(rng, read) for read in amplicons(rng, {runs: 2000})]
    (row,) = profile(markers(tmp_path, {"Bos one": [runs]}), reads).findings
    assert (row.status, row.could_be_relative) == ("present", False) and row.reads > 1980


@pytest.mark.parametrize("kept", [slice(None), slice(21, -18)], ids=["with primers", "primers cut"])
def test_a_spike_in_is_no_marker_and_no_organism(mitogenomes, rng, kept):
    virus = random_dna(rng, 1500)
    pieces = [virus[start : start + 150] for start in rng.choices(range(1350), k=600)]
    result = profile(mitogenomes, [read[kept] for read in amplicons(rng, {CATTLE: 4000})] + pieces)
    assert called(result) == {CATTLE: "present"}
    assert [(marker.name, marker.worked) for marker in result.markers] == [("meat-16s", True)]
    assert not any("marker" in warning for warning in result.warnings)


@pytest.mark.parametrize("strays", [40, 150])
def test_stray_reads_of_a_second_marker_void_nothing(rng, tmp_path, strays):
    salmon, (left, right) = random_dna(rng, 170), primers_of(rng, "mifish-u")
    products = {CATTLE: [FORWARD + insert(CATTLE) + reverse(REVERSE)], "Salmo salar": [left + salmon + reverse(right)]}
    reads = amplicons(rng, {CATTLE: 5000}) + amplicons(rng, {salmon: strays}, left, right)
    result = profile(markers(tmp_path, products), reads, None)
    assert result.detection_limit < 0.005 and not any("failed" in warning for warning in result.warnings)
    assert all(marker.worked or marker.is_stray for marker in result.markers)
    assert row_of(result, "Salmo salar").dna_share == pytest.approx(strays / (5000 + strays), rel=0.05)


def test_nanopore_barcodes_around_primers_that_were_not_cut(mitogenomes, rng):
    front = random_dna(rng, 68)
    reads = [front + read + reverse(front)[:50] for read in amplicons(rng, {CATTLE: 700, PIG: 300})]
    reads = [with_errors(rng, rng.choice((read, reverse(read))), 0.03, 0.6) for read in reads]
    assert called(profile(mitogenomes, reads, None, "nanopore")) == {CATTLE: "present", PIG: "present"}


def test_chimeras_of_three_templates_or_with_an_error_make_no_row(mitogenomes, rng):
    cattle, pig = insert(CATTLE), insert(PIG)
    blends = {cattle[:20] + pig[20:45] + cattle[45:]: 20, substituted(cattle[:30] + pig[30:], 50): 20}
    result = profile(mitogenomes, amplicons(rng, {CATTLE: 3000, PIG: 3000} | blends))
    assert called(result) == {CATTLE: "present", PIG: "present"}


def test_species_without_a_read_share_one_bound(rng, tmp_path):
    records = {f"Sus s{at}": [FORWARD + random_dna(rng, 80) + reverse(REVERSE)] for at in range(20)}
    database = markers(tmp_path, records | {CATTLE: [FORWARD + insert(CATTLE) + reverse(REVERSE)]})
    result = profile(database, amplicons(rng, {CATTLE: 1000}), targets=["Sus", "Sus s0"])
    genus, species = row_of(result, "Sus"), row_of(result, "Sus s0")
    assert genus.genome_share_high == species.genome_share_high < 0.005
    assert genus.dna_share_high == result.dna_bound([OpenDatabase(database).taxonomy.find("Sus s1")])


def test_a_farm_animal_keeps_its_name_among_wild_cousins(rng, tmp_path):
    shared = random_dna(rng, 80)
    own, goose = substituted(shared, 10, 40), random_dna(rng, 80)
    records = {PIG: [shared, own], "Sus barbatus": [shared], "Sus cebifrons": [substituted(shared, 20, 30)]}
    database = markers(tmp_path, records | {f"Anser {name}": [goose] for name in ("anser", "cygnoides", "indicus")})
    cousin = OpenDatabase(database).taxonomy.find("Sus barbatus")

    for variant in (shared, substituted(shared, 70)):
        (row,) = profile(database, amplicons(rng, {variant: 500}), targets=[PIG]).findings
        assert (row.name, row.rank, row.status, row.could_be_relative) == (PIG, "species", "ambiguous", False)
        assert cousin in row.members and "Sus barbatus" in row.reason
    both = profile(database, amplicons(rng, {shared: 500, own: 500}))
    assert called(both) == {PIG: "present"} and both.findings[0].dna_share_low < 0.5 < both.dna_bound([cousin])
    assert "fit Sus barbatus as well" in both.findings[0].reason
    assert called(profile(database, amplicons(rng, {goose: 100}))) == {"Anser anser or Anser cygnoides": "ambiguous"}
