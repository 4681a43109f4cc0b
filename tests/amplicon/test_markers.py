"""Several markers in one pool, primers that are cut or not given, and the fate of every read."""

import math
import random

import pytest
from metashard.amplicon.primers import PRESETS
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

CATTLE, PIG, HORSE, SPINACH = "Bos taurus", "Sus scrofa", "Equus caballus", "Spinacia oleracea"
RBCL, RBCL_PRIMERS = random_dna(random.Random(1), 553), primers_of(random.Random(1), "rbcl")


@pytest.fixture(scope="module")
def food(tmp_path_factory):
    rng = random.Random(2)
    products = {name: FORWARD + insert(name) + reverse(REVERSE) for name in (CATTLE, PIG, HORSE)}
    products[SPINACH] = reverse(RBCL_PRIMERS[0] + RBCL + reverse(RBCL_PRIMERS[1]))
    genomes = {name: [random_dna(rng, 1500) + dna + random_dna(rng, 1500)] for name, dna in products.items()}
    return markers(tmp_path_factory.mktemp("food"), genomes)


def plant(rng, count):
    return amplicons(rng, {RBCL: count}, *RBCL_PRIMERS)


def worked(result):
    return {marker.name: marker.worked for marker in result.markers}


@pytest.mark.parametrize("primers", ["meat-16s, rbcl", "rbcl", None])
def test_shares_are_within_a_marker(food, rng, primers):
    result = profile(food, plant(rng, 1500) + amplicons(rng, {CATTLE: 485, HORSE: 15}), primers, targets=[PIG])
    horse = row_of(result, HORSE)
    assert (horse.genome_share, horse.dna_share, horse.markers) == (0.03, 0.0075, ["meat-16s"])
    assert horse.dna_share_high > 0.03 and row_of(result, SPINACH).genome_share == 1
    assert worked(result) == {"meat-16s": True, "rbcl": True}
    assert 3 / 500 < row_of(result, PIG).dna_share_high < 5 / 500


def test_a_failed_marker_clears_nothing(food, rng):
    result = profile(food, plant(rng, 1000) + amplicons(rng, {CATTLE: 20}), "meat-16s, rbcl", targets=[PIG])
    pig = row_of(result, PIG)
    assert (pig.dna_share_high, pig.genome_share_high, pig.detection_limit) == (None, None, None)
    assert "meat-16s gave only 20 reads" in pig.reason and "The marker meat-16s failed" in result.warnings[0]
    assert (row_of(result, CATTLE).genome_share, row_of(result, CATTLE).dna_share) == (1, 20 / 1020)


UNPLACED = {
    "too noisy for a variant": ("illumina", lambda rng, read: read[:21] + with_errors(rng, read[21:], 0.12)),
    "behind unknown primers": ("illumina", lambda rng, read: "ACGTTGCA" + read[21:-18] + "TTGACCAG"),
    "without the far primer": ("nanopore", lambda rng, read: read[:-18]),
}


@pytest.mark.parametrize("form", UNPLACED)
def test_reads_outside_the_variants_keep_their_nearest_species_from_being_cleared(food, rng, form):
    platform, spoil = UNPLACED[form]
    reads = amplicons(rng, {CATTLE: 4000}) + [spoil(rng, read) for read in amplicons(rng, {PIG: 1000})]
    result = profile(food, reads, platform=platform, targets=[PIG, HORSE])
    assert row_of(result, PIG).dna_share_high > 0.15 and row_of(result, HORSE).dna_share_high < 0.01


def test_a_record_without_primer_sites_is_not_cleared_by_another_marker_of_its_length(rng, tmp_path):
    loop = random_dna(rng, 60)
    database = markers(tmp_path, {PIG: [insert(PIG)], SPINACH: [loop]})
    reads = amplicons(rng, {loop: 300}, *primers_of(rng, "trnl-p6"))
    assert row_of(profile(database, reads, "meat-16s, trnl-p6", targets=[PIG]), PIG).dna_share_high is None


def test_records_of_another_gene_of_the_same_length_clear_nothing(rng, tmp_path):
    records = {CATTLE: [FORWARD + insert(CATTLE) + reverse(REVERSE)], "Gadus morhua": [random_dna(rng, 80)]}
    result = profile(markers(tmp_path, records), amplicons(rng, {CATTLE: 200}), targets=["Gadus morhua"])
    assert row_of(result, "Gadus morhua").dna_share_high is None

    database = markers(tmp_path / "barcodes", {name: [insert(name)] for name in (CATTLE, "Gallus gallus")})
    result = profile(database, amplicons(rng, {CATTLE: 200}), targets=["Gallus gallus"])
    assert row_of(result, "Gallus gallus").dna_share_high < 0.02


def test_wrong_primers_are_named(food, rng):
    reads = amplicons(rng, {CATTLE: 300})
    result = profile(food, reads, "rbcl", targets=[SPINACH])
    assert "seem wrong: the reads carry those of meat-16s" in result.warnings[0]
    assert called(result) == {CATTLE: "present", SPINACH: "not_detected"}
    assert row_of(result, SPINACH).dna_share_high is None

    result = profile(
        food, amplicons(rng, {CATTLE: 300}, random_dna(rng, 20), random_dna(rng, 20)), "rbcl", targets=[PIG]
    )
    assert "seem wrong" in result.warnings[0] and called(result) == {PIG: "not_detected"}
    assert (result.detection_limit, row_of(result, PIG).dna_share_high, result.unknown_share) == (None, None, 1)


def test_cut_reads_go_to_the_marker_that_copies_them_on_its_strand(food, rng):
    reads = amplicons(rng, {RBCL: 400, CATTLE: 150, HORSE: 50}, "", "")
    result = profile(food, list(map(reverse, reads)), "meat-16s, rbcl")
    assert worked(result) == {"meat-16s": True, "rbcl": True} and row_of(result, HORSE).genome_share == 0.25
    assert [row["sequence"] for row in result.variants[:2]] == [RBCL, insert(CATTLE)]


FORMS = {
    "whole": lambda read: read,
    "pairs": lambda read: (read[:75], reverse(read)[:75]),
    "single": lambda read: read[:100],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_preset_is_told_from_the_others(food, rng, form):
    for name, preset in PRESETS.items():
        reads = amplicons(rng, {random_dna(rng, min(preset.insert_bases[1], 300)): 12}, *primers_of(rng, name))
        assert list(worked(profile(food, list(map(FORMS[form], reads)), None))) == [name]


def test_nested_markers_are_told_apart(food, rng):
    inner, (left, right) = random_dna(rng, 253), primers_of(rng, "16s-v4")
    outer = random_dna(rng, 150) + left + inner[:-2]
    reads = amplicons(rng, {inner: 40}, left, right) + amplicons(rng, {outer: 20}, *primers_of(rng, "16s-v3-v4"))
    assert [(marker.name, marker.reads) for marker in profile(food, reads, None).markers] == [
        ("16s-v4", 40),
        ("16s-v3-v4", 20),
    ]


@pytest.mark.parametrize("has_sites", [True, False])
def test_inserts_under_20_bases_are_compared_whole(rng, tmp_path, has_sites):
    left, right = primers_of(rng, "trnl-p6")
    loops = {"Zea one": "ATCCCTTTTTTGAA", "Zea two": "ATCCCTTTTTTGAAAAAC", "Poa one": "ATCACGTTTTCCG"}
    database = markers(
        tmp_path, {name: [left + loop + reverse(right) if has_sites else loop] for name, loop in loops.items()}
    )
    reads = amplicons(rng, {loops["Zea one"]: 200, loops["Poa one"]: 100, "": 100}, left, right)
    result = profile(database, reads, "trnl-p6")
    assert called(result) == {"Zea one": "present", "Poa one": "present"}
    assert result.read_fates["too_short"] == 100 and "25 % of the reads are primer dimers" in result.warnings[0]
    assert called(profile(database, [read[17:-22] for read in reads], "trnl-p6")) == called(result)


def test_concatemers_without_their_outer_primers(food, rng):
    reads = amplicons(rng, {CATTLE: 400})
    joined = [(one + other)[21:-18] for one, other in zip(reads[:100], reads[100:200])]
    result = profile(food, [read[21:-18] for read in reads[200:]] + joined)
    assert called(result) == {CATTLE: "present"} and result.unknown_share < 0.05


@pytest.mark.parametrize(("platform", "rate"), [("illumina", 0.002), ("nanopore", 0.02), ("nanopore", 0.07)])
def test_concatemers_are_no_unknown_organism(food, rng, platform, rate):
    reads = [rng.choice((read, reverse(read))) for read in amplicons(rng, {CATTLE: 1200}, rate=rate, indels=0.5)]
    joined = [one + random_dna(rng, rng.choice((0, 30))) + other for one, other in zip(reads[:200], reads[200:400])]
    result = profile(food, reads[400:] + joined, platform=platform)
    assert called(result) == {CATTLE: "present"} and result.read_fates["concatemer"] > 20
    assert result.unknown_share < 0.05


@pytest.mark.parametrize("seed", range(12))
def test_every_read_has_one_fate_and_every_usable_one_a_source_or_the_remainder(food, seed):
    rng = random.Random(seed)
    platform, rate = rng.choice((("illumina", 0.003), ("nanopore", 0.04)))
    templates = CATTLE, PIG, HORSE, substituted(insert(PIG), 9, 30, 50), insert(CATTLE)[:40] + insert(HORSE)[40:], ""
    reads = amplicons(rng, {key: rng.choice((0, 1, 6, 30, 200)) for key in (*templates, random_dna(rng, 90))})
    reads += plant(rng, rng.choice((0, 4, 120))) + [random_dna(rng, rng.choice((5, 90, 6100))) for _ in range(9)]
    faults = [lambda read: read] * 6 + [reverse, lambda read: read[:70], lambda read: read[25:], lambda read: 2 * read]
    reads = [with_errors(rng, rng.choice(faults)(read), rate, 0.3) for read in reads]
    result = profile(food, reads, rng.choice(("meat-16s", "meat-16s, rbcl", None)), platform, host=[PIG] * (seed % 2))

    fates, sources = result.read_fates, [row for row in result.findings if row.dna_share is not None]
    assert sum(fates.values()) == result.reads == len(reads) and fates["host"] == (result.host_reads or 0)
    usable = len(reads) - sum(fates[fate] for fate in ("host", "chimera", "concatemer", "too_short", "too_long"))
    assert all(row.dna_share_low <= row.dna_share == row.reads / usable <= row.dna_share_high for row in sources)
    assert sum(row.reads for marker in result.markers for row in marker.findings) == sum(row.reads for row in sources)
    known = [row for row in sources if row.status != "relative"]
    assert sum(row.reads for row in known) == fates["assigned"] + fates["ambiguous"] == result.assigned
    assert math.fsum(row.dna_share for row in known) + result.unknown_share == pytest.approx(1)
    assert result.unknown_share_low <= result.unknown_share <= result.unknown_share_high
