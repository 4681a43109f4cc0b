"""From reads to findings, on real mitogenomes and on made-up markers."""

import re
import tarfile
from pathlib import Path

import pytest
from metashard.index.database import OpenDatabase
from simulate.amplicons import (
    FORWARD,
    REVERSE,
    amplicons,
    called,
    insert,
    markers,
    mitogenome,
    profile,
    random_dna,
    reverse,
    row_of,
    substituted,
    with_errors,
)

CATTLE, PIG, HORSE, DONKEY = "Bos taurus", "Sus scrofa", "Equus caballus", "Equus asinus"
MIXTURE = {CATTLE: 700, PIG: 200, HORSE: 100}
ADAPTER = "CTGTCTCTTATACACATCT" + "G" * 150


def assert_shares(result, counts, within=0.01):
    assert called(result) == dict.fromkeys(counts, "present")
    for row in result.findings:
        assert row.genome_share == pytest.approx(counts[row.name] / sum(counts.values()), abs=within)


def taxid(database, name):
    return OpenDatabase(database).taxonomy.find(name)


FORMS = {
    "plain": lambda rng, read: read,
    "either strand": lambda rng, read: rng.choice((read, reverse(read))),
    "spacers": lambda rng, read: random_dna(rng, rng.randint(0, 12)) + read + random_dna(rng, rng.randint(0, 12)),
    "pairs that read through": lambda rng, read: ((read + ADAPTER)[:151], (reverse(read) + ADAPTER)[:151]),
    "pairs that barely overlap": lambda rng, read: (read[:70], reverse(read)[:70]),
    "pairs that do not meet": lambda rng, read: (read[:78], reverse(read)[:30]),
    "stops in the far primer": lambda rng, read: read[:-8],
    "stops before the far primer": lambda rng, read: (random_dna(rng, rng.randint(0, 5)) + read)[:90],
    "joined with Ns": lambda rng, read: read[:80] + "N" * 10 + read[-20:],
    "overlapping mates joined with Ns": lambda rng, read: read[:80] + "N" * 8 + read[-80:],
    "already cut, and short": lambda rng, read: read[21 : rng.randint(78, 82)],
    "already cut": lambda rng, read: rng.choice((read[21:-18], reverse(read[21:-18]))),
}


@pytest.mark.parametrize("form", FORMS)
def test_reads_in_every_form(mitogenomes, rng, form):
    result = profile(mitogenomes, [FORMS[form](rng, read) for read in amplicons(rng, MIXTURE)])
    assert_shares(result, MIXTURE)
    assert result.assigned > 980 and result.library == "amplicon"
    assert not any("seem wrong" in warning for warning in result.warnings)


def test_nanopore_reads_with_tails_and_short_runs(mitogenomes, rng):
    def sequenced(read):
        read = re.sub("AAAA", lambda _: "A" * rng.choice((2, 3, 3, 4, 4)), read)
        read = random_dna(rng, 80) + "TTTCTGTTGGTGCTGATATTGC" + read + random_dna(rng, 60)
        return rng.choice((read, reverse(read)))

    reads = map(sequenced, amplicons(rng, MIXTURE, rate=0.04, indels=0.5))
    assert_shares(profile(mitogenomes, list(reads), platform="nanopore"), MIXTURE, 0.02)


def test_long_amplicons_of_which_no_read_is_right(mitogenomes, rng, tmp_path):
    forward, backward = random_dna(rng, 20), random_dna(rng, 20)
    (primers := tmp_path / "primers.fa").write_text(f">a\n{forward}\n>b\n{backward}\n")
    counts = {mitogenome(HORSE)[5400:6100]: 150, mitogenome(DONKEY)[5400:6100]: 30}
    result = profile(mitogenomes, amplicons(rng, counts, forward, backward, 0.04, 0.5), primers, "nanopore")
    assert_shares(result, {HORSE: 150, DONKEY: 30}, 0.03)
    assert [row["differences"] for row in result.variants[:2]] == [0, 0]


def test_reads_without_primers_are_counted(mitogenomes, rng):
    result = profile(mitogenomes, amplicons(rng, {CATTLE: 300}) + [random_dna(rng, 120) for _ in range(100)])
    assert result.quality["primerless_share"] == pytest.approx(0.25, abs=0.01) and result.assigned == 300
    assert "25 % of the reads have no primer" in result.warnings[0]


def test_a_preset_is_recognised(mitogenomes, rng):
    result = profile(mitogenomes, amplicons(rng, MIXTURE), None)
    assert_shares(result, MIXTURE)
    assert "those of meat-16s" in result.warnings[0]


@pytest.mark.parametrize("reads", [[], [""], ["N" * 100], [FORWARD + reverse(REVERSE)] * 50], ids=range(4))
def test_samples_with_nothing_in_them(mitogenomes, reads):
    result = profile(mitogenomes, reads, targets=[PIG])
    assert (result.reads, result.assigned, result.detection_limit) == (len(reads), 0, None)
    assert called(result) == {PIG: "not_detected"} and result.warnings


def test_a_trace_among_errors_and_chimeras(mitogenomes, rng):
    counts = {HORSE: 12_000, CATTLE: 6_000, DONKEY: 20, "Gallus gallus": 20}
    chimeras = {
        insert(left)[:cut] + insert(right)[cut:]: 8
        for left, right in ((HORSE, CATTLE), (CATTLE, HORSE))
        for cut in range(10, 66)
    }
    result = profile(mitogenomes, amplicons(rng, chimeras | counts))
    assert_shares(result, counts)
    trace = row_of(result, DONKEY)
    assert trace.genome_share_low < 20 / 18_040 < trace.genome_share_high and 18 <= trace.reads <= 24
    assert (trace.breadth, trace.depth) == (None, None)
    assert 0.03 < result.quality["chimera_share"] < 0.05  # of 4.7 %; one with a break near an end passes as an error
    assert {row["note"] for row in result.variants if row["fate"] == "chimera"} >= {"of v1 and v2", "of v2 and v1"}


def test_a_dense_community_keeps_all_its_variants(mitogenomes, rng):
    pool = [random_dna(rng, 250)]
    while len(pool) < 200:
        pool.append(substituted(rng.choice(pool), *rng.sample(range(250), rng.randint(3, 8))))
    result = profile(mitogenomes, amplicons(rng, {dna: rng.randint(20, 50) for dna in pool}))
    assert {sequence for *_, sequence in result.variant_reads} == set(pool)


def test_one_base_tells_sisters_apart_above_the_errors(rng, tmp_path):
    hare = random_dna(rng, 150)
    database = markers(tmp_path, {"Lepus one": [hare], "Lepus two": [sister := substituted(hare, 70)]})
    pure = profile(database, amplicons(rng, {hare: 7000, sister: 15}), targets=["Lepus two"])
    assert called(pure) == {"Lepus one": "present", "Lepus two": "not_detected"}
    hidden = row_of(pure, "Lepus two")
    assert hidden.genome_share_high > 15 / 7015 and hidden.detection_limit > 3 * pure.detection_limit
    count = round(7000 * hidden.detection_limit * 1.1)
    assert_shares(
        profile(database, amplicons(rng, {hare: 7000, sister: count})), {"Lepus one": 7000, "Lepus two": count}
    )


def test_miscalls_of_low_quality_make_no_species(rng, tmp_path):
    own = random_dna(rng, 120)
    database = markers(tmp_path, {"Lepus one": [own], "Lepus two": [sister := substituted(own, 40, 80)]})
    miscalled = "".join(base.lower() if base != right else base for base, right in zip(sister, own))
    reads = amplicons(rng, {own: 1000})
    assert called(profile(database, reads + [FORWARD + miscalled + reverse(REVERSE)] * 50)) == {"Lepus one": "present"}
    assert len(called(profile(database, reads + [FORWARD + sister + reverse(REVERSE)] * 50))) == 2


def test_a_failed_cycle_names_no_sister(rng, tmp_path):
    own = random_dna(rng, 120)
    records = {f"Lepus {other}": [own[:40] + other + own[41:]] for other in "ACGT"}
    reads = [read[:61] + "N" + read[62:] for read in amplicons(rng, {own: 300})]
    assert called(profile(markers(tmp_path, records), reads)) == {"Lepus A, Lepus C, Lepus G or Lepus T": "ambiguous"}


def test_a_chimera_that_equals_a_reference_is_rejected_and_bounded(rng, tmp_path):
    one = random_dna(rng, 120)
    other = substituted(one, 10, 20, 30, 90, 100, 110)
    database = markers(tmp_path, {"Bos one": [one], "Bos two": [other], "Bos three": [blend := one[:60] + other[60:]]})
    result = profile(database, amplicons(rng, {one: 1000, other: 1000, blend: 40}))
    assert called(result) == {"Bos one": "present", "Bos two": "present", "Bos three": "rejected"}
    assert row_of(result, "Bos three").genome_share_high > 0.02
    assert called(profile(database, amplicons(rng, {one: 1000, other: 1000, blend: 600})))["Bos three"] == "present"


def test_species_that_share_the_amplicon_are_listed(rng, tmp_path):
    shared = random_dna(rng, 100)
    records = {"Anser one": [FORWARD + shared + reverse(REVERSE)], "Anser two": [reverse(shared)]}
    database = markers(tmp_path, records | {"Anser three": [substituted(shared, 50)]})
    result = profile(database, amplicons(rng, {shared: 200}), targets=["Anser two"])
    assert called(result) == {"Anser one or Anser two": "ambiguous", "Anser two": "ambiguous"}
    assert "Anser one, Anser two." in row_of(result, "Anser one or Anser two").reason
    assert result.variants[0]["best_taxa"] == "Anser one; Anser two"


@pytest.mark.parametrize(
    ("kingdom", "differences", "settings", "expected"),
    [
        ("Eukaryota", 12, {}, {"Genus one": "ambiguous"}),
        ("Eukaryota", 14, {}, {"Genus": "relative"}),
        ("Eukaryota", 30, {}, {"Family": "relative"}),
        ("Eukaryota", 14, {"max_divergence": 0.03}, {"Genus one": "ambiguous"}),
        ("Eukaryota", 9, {"max_divergence": 0.01}, {"Genus": "relative"}),
        ("Bacteria", 2, {}, {"Genus one": "present"}),
        ("Bacteria", 5, {}, {"Genus one": "ambiguous"}),
        ("Bacteria", 6, {}, {"Genus": "relative"}),
        ("Bacteria", 12, {}, {"Family": "relative"}),
    ],
    ids=range(9),
)
def test_a_far_variant_is_a_relative_at_the_rank_that_it_supports(
    rng, tmp_path, kingdom, differences, settings, expected
):
    marker = random_dna(rng, 400)
    database = markers(tmp_path, {"Genus one": [random_dna(rng, 3000) + marker + random_dna(rng, 3000)]}, kingdom)
    sampled = substituted(marker, *rng.sample(range(400), differences))
    result = profile(database, [with_errors(rng, sampled, 0.002) for _ in range(60)], None, **settings)
    assert called(result) == expected and result.findings[0].identity == pytest.approx(1 - differences / 400)


def test_a_variant_at_the_border_keeps_a_species_from_being_cleared(mitogenomes, rng):
    counts = {CATTLE: 2000, substituted(insert(PIG), 20, 50): 100, random_dna(rng, 80): 300}
    result = profile(mitogenomes, amplicons(rng, counts), targets=[PIG, HORSE])
    assert called(result) == {CATTLE: "present", PIG: "ambiguous", "root": "relative", HORSE: "not_detected"}
    assert row_of(result, PIG).genome_share_high > 0.05 > 0.005 > row_of(result, HORSE).genome_share_high
    assert row_of(result, PIG).could_be_relative and not row_of(result, CATTLE).could_be_relative
    assert row_of(result, PIG).dna_share_high == result.dna_bound([9823]) > 100 / 2400
    assert result.unknown_share_low < result.unknown_share == 300 / 2400 < 400 / 2400 < result.unknown_share_high
    assert (row_of(result, "root").reads, result.variants[1]["fate"]) == (300, "no_match")


def test_a_gene_copy_of_a_stranger_does_not_confirm_the_species_that_it_comes_near(rng, tmp_path):
    known = random_dna(rng, 600)
    database = markers(tmp_path, {"Genus one": [known]}, "Bacteria")
    near, far = substituted(known, 50, 150, 250, 350), substituted(known, 50, 150, 250, 450, 550)
    assert called(profile(database, amplicons(rng, {near: 200}))) == {"Genus one": "present"}
    assert called(profile(database, amplicons(rng, {near: 200, far: 180}))) == {"Genus one": "ambiguous"}


def test_a_gene_copy_at_the_border_counts_for_its_species_with_a_doubt(rng, tmp_path):
    known = random_dna(rng, 250)
    database = markers(tmp_path, {"Genus one": [known]}, "Bacteria")
    result = profile(database, amplicons(rng, {known: 400, substituted(known, 50, 150): 200}))
    (row,) = result.findings
    assert (row.status, row.reads, row.could_be_relative) == ("present", 600, True)
    assert row.dna_share_low < 2 / 3 and result.unknown_share_low < 1e-9 and result.unknown_share_high > 1 / 3


def test_a_chimera_of_two_unknown_species_is_no_third(rng, tmp_path):
    one = random_dna(rng, 400)
    other = substituted(one, *range(3, 400, 8))
    database = markers(tmp_path, {"Bos one": [one], "Sus one": [other]})
    one, other = (substituted(dna, *range(start, 400, 24)) for dna, start in ((one, 1), (other, 6)))
    result = profile(database, amplicons(rng, {one: 400, other: 400, substituted(one[:200] + other[200:], 100): 20}))
    assert [(row.status, row.reads) for row in result.findings] == [("relative", 400)] * 2
    assert result.read_fates["chimera"] == 20


@pytest.mark.parametrize(("differences", "whole"), [((30, 60), 0), ((190,), 15)])
def test_reads_that_stop_early_and_join_a_sister_stay_in_the_bound(rng, tmp_path, differences, whole):
    own = random_dna(rng, 200)
    database = markers(tmp_path, {"Lepus one": [own], "Lepus two": [sister := substituted(own, *differences)]})
    parts = [read[:150] for read in amplicons(rng, {own: 100, sister: 50})]
    result = profile(database, amplicons(rng, {own: 850 - whole, sister: whole}) + parts)
    assert result.dna_bound([taxid(database, "Lepus two")]) > (50 + whole) / 1000
    assert row_of(result, "Lepus one").dna_share_low < (950 - whole) / 1000


def test_separate_groups_of_a_genus_have_a_row_each(rng, tmp_path):
    one, other = random_dna(rng, 100), random_dna(rng, 100)
    database = markers(tmp_path, {"Anser a": [one], "Anser b": [one], "Anser c": [other], "Anser d": [other]})
    result = profile(database, amplicons(rng, {one: 300, other: 100}))
    assert [(row.name, row.reads, len(row.members)) for row in result.findings] == [
        ("Anser a or Anser b", 300, 2),
        ("Anser c or Anser d", 100, 2),
    ]
    assert 0.25 < result.dna_bound([taxid(database, "Anser c")]) < 0.3


def test_an_inexact_finding_says_how_far_the_next_species_is(rng, tmp_path):
    own = random_dna(rng, 200)
    database = markers(
        tmp_path, {"Lepus one": [substituted(own, 9)], "Lepus two": [substituted(own, *range(50, 170, 20))]}
    )
    (row,) = (result := profile(database, amplicons(rng, {own: 100}))).findings
    assert (result.unknown_share, result.unknown_share_high) == (0, pytest.approx(1))  # it may be a third species
    assert "from this species in 1 of 200 bases, and from the next, Lepus two, in 6." in row.reason


def test_a_variant_shared_with_the_host_does_not_clear_a_target(rng, tmp_path):
    shared, other = random_dna(rng, 100), random_dna(rng, 100)
    database = markers(tmp_path, {"Bos host": [shared], "Bos twin": [shared], "Sus one": [other]})
    result = profile(database, amplicons(rng, {shared: 900, other: 300}), host=["Bos host"], targets=["Bos twin"])
    twin = row_of(result, "Bos twin")
    assert (twin.status, twin.dna_share_high, result.host_reads) == ("not_excluded", pytest.approx(1), 900)
    assert twin.genome_share_high > 0.75 and "from the host" in twin.reason


def test_a_partial_record_or_one_with_codes_still_counts(rng, tmp_path):
    one, two = random_dna(rng, 200), random_dna(rng, 200)
    database = markers(tmp_path, {"A one": [one[30:]], "B two": [two[:50] + "NNNNN" + two[55:]]})
    result = profile(database, amplicons(rng, {one: 50, two: 40}))
    assert called(result) == {"A one": "present", "B two": "present"}
    assert (result.variants[0]["note"], result.variants[1]["differences"]) == (
        "the record holds 170 of its 200 bases",
        0,
    )


def test_a_species_that_the_primers_miss_is_not_cleared(rng, tmp_path):
    genomes = {
        name: [random_dna(rng, 2000) + forward + insert(like) + reverse(REVERSE) + random_dna(rng, 2000)]
        for name, forward, like in (("A one", FORWARD, CATTLE), ("B two", FORWARD, PIG), ("C three", "", HORSE))
    }
    database = markers(tmp_path, genomes)
    result = profile(database, amplicons(rng, {CATTLE: 1000}), targets=["B two", "C three"])
    tested, missed = row_of(result, "B two"), row_of(result, "C three")
    assert tested.genome_share_high < 0.005 and tested.detection_limit == result.detection_limit < 0.02
    assert (missed.genome_share_high, missed.detection_limit) == (None, None) and "Not tested" in missed.reason
    assert result.untested == [taxid(database, "C three")]


def test_a_species_that_the_primers_fit_poorly_is_not_cleared(rng, tmp_path):
    flanks = {"A one": (FORWARD, CATTLE), "B two": (substituted(FORWARD, 20), PIG)}
    database = markers(
        tmp_path, {name: [left + insert(like) + reverse(REVERSE)] for name, (left, like) in flanks.items()}
    )
    row = row_of(profile(database, amplicons(rng, {CATTLE: 300}), targets=["B two"]), "B two")
    assert row.dna_share_high is None and "fit B two poorly" in row.reason


def test_few_reads_are_no_finding_but_count_in_a_blank(mitogenomes, rng):
    reads = amplicons(rng, {CATTLE: 30, PIG: 6, HORSE: 1})
    result = profile(mitogenomes, reads, blank=True)
    assert called(result) == {CATTLE: "present"} and result.own_reads == {9913: 30, 9823: 6, 9796: 1}
    assert result.limits_of([9823]) == (None, None)
    assert profile(mitogenomes, reads + amplicons(rng, {CATTLE: 70})).dna_bound([9823]) > 6 / 107
    assert len(called(profile(mitogenomes, reads, min_fragments=5))) == 2


def test_host_and_share_within(mitogenomes, rng):
    reads = amplicons(rng, MIXTURE | {"Gallus gallus": 500})
    result = profile(mitogenomes, reads, host=[CATTLE], share_within="Mammalia")
    assert (result.host_reads, result.assigned) == (700, 800) and 9913 not in result.direct_reads
    shares = {row.name: row.genome_share for row in result.findings}
    assert shares == {PIG: pytest.approx(2 / 3), HORSE: pytest.approx(1 / 3), "Gallus gallus": None}


def test_method_hits_keeps_its_rank(mitogenomes, rng):
    reads = amplicons(rng, {HORSE: 100, DONKEY: 100})
    assert called(profile(mitogenomes, reads, method="hits")) == {HORSE: "present", DONKEY: "present"}
    assert called(profile(mitogenomes, reads, method="hits", abundance_rank="genus")) == {"Equus": "ambiguous"}


def test_shards_change_nothing(rng, tmp_path):
    records = {name: [mitogenome(name)[1000:4000]] for name in (CATTLE, PIG, HORSE, DONKEY)}
    reads = amplicons(rng, MIXTURE)
    one, many = (profile(markers(tmp_path / str(shards), records, shards=shards), reads) for shards in (1, 23))
    assert one.to_json() == many.to_json() and len(one.findings) == 3


def test_a_database_of_release_1(rng, tmp_path):
    with tarfile.open(Path(__file__).parents[1] / "data/release-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (manifest,) = tmp_path.rglob("database.json")
    assert_shares(profile(manifest.parent, amplicons(rng, MIXTURE)), MIXTURE)
