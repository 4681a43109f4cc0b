"""The plain answer where the reads allow one, and what the pages then say. On made-up profiles."""

import re

import pytest
from metashard.model.result import Marker
from metashard.report.marked_label import marked_label
from metashard.results import tables
from metashard.sheets.declared import Declared
from metashard.taxonomy.tree import Taxon
from simulate.reports import (
    BANTENG,
    CATTLE,
    CHICKEN,
    DUCK,
    FIRST_MICROBE,
    HORSE,
    HUMAN,
    MAMMALS,
    MUSTARD,
    PIG,
    PLANTS,
    SHEEP,
    TAXONOMY,
    WHEAT,
    finding,
    judge,
    made,
    samples_of,
    weighed,
)


def holding(shares):
    return [finding(taxid, share=share) for taxid, share in shares.items()]


def judged(findings, *rows, library="shotgun", **settings):
    declared = [Declared(row) if isinstance(row, str) else row for row in rows]
    return judge([made("x", findings, library=library)], {"x": declared}, **settings).samples["x"]


def check(verdict, name):
    return next(check for check in verdict.checks if check.name == name)


def summary(results, batch):
    return {row["sample"]: row for row in tables.batch_tables(samples_of(results), {}, batch)["summary"][1]}


def test_a_little_human_dna_is_reported_and_spoils_no_plate():
    control = made("pc", holding({CATTLE: 0.998, HUMAN: 0.002}), control=True)
    results = [control, made("x", holding({CATTLE: 0.997, HUMAN: 0.003}))]
    verdict = judge(results, {"pc": [Declared("beef")], "x": [Declared("beef")]}).samples["x"]
    assert verdict.verdict == "agrees"
    assert "Tolerated: human (Homo sapiens) at 0.30 %" in check(verdict, "Other species").sentence


def test_a_blank_counts_for_its_own_assay():
    beef = holding({CATTLE: 1.0})
    assays = {"meat": {"library": "amplicon"}, "fish": {"library": "amplicon", "primers": "mifish-u"}, "shotgun": {}}
    results = [made(name, beef, **assay) for name, assay in assays.items()]
    batch = judge([*results, made("water", beef, blank=True, library="amplicon")])
    assert [batch.samples[name].causes for name in assays] == [["blank_explains_most"], [], []]


def test_only_a_sample_that_is_asked_something_needs_the_required_limit():
    results = [weighed(name, {CATTLE: 1}, reads=300) for name in ("study", "asked")] + [weighed("deep", {CATTLE: 1})]
    rows = summary(results, judge(results, {"asked": [Declared("beef")]}))
    assert [(row["valid"], row["reads_needed"]) for row in rows.values()] == [
        ("yes", 1600),
        ("no", 1600),
        ("yes", None),
    ]
    assert rows["asked"]["message"].startswith("Too few reads: 300. About 1,600 are needed.")


def test_a_species_that_the_database_lacks_is_not_the_declared_one():
    stranger = [finding(1, "relative", reads=3000, dna=0.98)]
    assert judged(stranger, "beef", library="amplicon").verdict == "differs"


@pytest.mark.parametrize(("near", "verdict"), [(DUCK, "open"), (MAMMALS, "differs")])
def test_a_species_of_the_word_that_the_database_lacks_would_show_beside_its_kin(near, verdict):
    """The Muscovy duck is duck too."""
    stranger = [finding(near, "relative", reads=3000, dna=0.98)]
    assert judged(stranger, "duck", library="amplicon").verdict == verdict


@pytest.mark.parametrize(("library", "verdict"), [("shotgun", "agrees"), ("amplicon", "open")])
def test_a_borderline_marker_confirms_nothing(library, verdict):
    borderline = [finding(HORSE, "ambiguous", 1.0, members=[HORSE], could_be_relative=True)]
    assert judged(borderline, "horse", library=library).verdict == verdict
    assert judged(borderline, "no horse", library=library).verdict == "open"


@pytest.mark.parametrize(
    ("label", "verdict"), [("beef", "agrees"), ("no beef", "differs"), ("beef, no Bos javanicus", "open")]
)
def test_a_row_under_a_farm_animals_name_is_that_animal(label, verdict):
    assert judged([finding(CATTLE, "ambiguous", 1.0, members=[CATTLE, BANTENG])], label).verdict == verdict


def test_stray_reads_of_another_marker_are_a_trace_and_no_failed_pcr():
    result = made("x", [finding(CATTLE, share=1.0, markers=["a"]), finding(DUCK, share=1.0, dna=1e-4, markers=["b"])])
    result.profile.markers = [Marker("a", ["ACGT"], 400_000, True), Marker("b", ["GGCC"], 40, False, is_stray=True)]
    verdict = judge([result], {"x": [Declared("beef")]}).samples["x"]
    assert (verdict.verdict, verdict.lines[1].outcome) == ("agrees", "trace")


@pytest.mark.parametrize(
    ("label", "verdict"),
    [
        ("beef, barley 10 %", "agrees"),
        ("beef, salt, starter culture", "agrees"),
        ("beef, barley 1 %", "open"),
        ("beef, black pepper, Armagnac", "open"),
        ("beef, wheat 10 %", "open"),  # the database has wheat, so that is not the unknown DNA
    ],
)
def test_a_declared_cereal_or_culture_without_a_genome_explains_unknown_dna(label, verdict):
    assert judged([finding(CATTLE, share=1.0, dna=0.75)], label).verdict == verdict


def test_a_plant_without_a_word_may_be_on_the_label_but_an_allergen_must_be_named(monkeypatch):
    monkeypatch.setitem(TAXONOMY.taxa, 4679, Taxon(PLANTS, "species", "Allium cepa"))
    verdicts = [judged(holding({CATTLE: 1 - share, 4679: share}), "beef, onions").verdict for share in (0.05, 0.4)]
    assert verdicts == ["agrees", "open"]
    assert judged(holding({CATTLE: 0.95, 4679: 0.05}), "Bos taurus").verdict == "differs"
    result = made("x", holding({CATTLE: 0.95, MUSTARD: 0.05}))
    assert judge([result], {"x": [Declared("beef, spices")]}).samples["x"].verdict == "differs"
    assert judged(holding({CATTLE: 0.95, MUSTARD: 0.05}), "beef, spices (mustard)").verdict == "agrees"


@pytest.mark.parametrize(
    ("label", "shares", "verdict"),
    [
        ("Pork, salt. Packed in a plant that also processes beef", {PIG: 1.0}, "agrees"),
        ("Dough: water, salt. Beef, pork", {CATTLE: 1.0}, "differs"),
        ("Pork, water, contains 2 % or less of: beef, salt", {PIG: 1.0}, "agrees"),
        ("Water, salt, cheese, ham", {PIG: 1.0}, "agrees"),
        ("Pork and beef, salt", {PIG: 0.02, CATTLE: 0.98}, "open"),
        ("Sheep's milk, salt, contains milk", {SHEEP: 0.95, CATTLE: 0.05}, "differs"),
        ("No preservatives beef salt", {PIG: 1.0}, "open"),
        ("Sweinefleisch 90 %, Salz", {PIG: 1.0}, "open"),
    ],
)
def test_a_words_place_says_how_much_it_claims(label, shares, verdict):
    """The labels are model-written."""
    assert judged(holding(shares), label).verdict == verdict


@pytest.mark.parametrize(
    ("rows", "verdict", "result"),
    [
        (["Pork, salt. Gluten-free"], "agrees", "skipped"),
        (["Gluten-free"], "open", "open"),
        (["pork", Declared("wheat", 0)], "open", "open"),
    ],
)
def test_a_labels_denial_of_a_plant_is_not_tested_by_a_meat_marker(rows, verdict, result):
    sample = made("x", holding({PIG: 1.0}), library="amplicon")
    sample.profile.limits = {WHEAT: [None, None]}
    own = judge([sample], {"x": [Declared(row) if isinstance(row, str) else row for row in rows]}).samples["x"]
    assert (own.verdict, check(own, "Free of").result) == (verdict, result)


def test_the_taxid_of_the_domestic_pig_is_pork_without_its_row_in_the_taxonomy(monkeypatch):
    monkeypatch.delitem(TAXONOMY.taxa, 9825)
    assert judged(holding({PIG: 1.0}), "9825").verdict == "agrees"


@pytest.mark.parametrize("rows", [(), ("no pork",)])
def test_a_target_that_was_found_is_not_passed(rows):
    result = made("x", holding({CATTLE: 0.9, HORSE: 0.1}))
    page = result.page([*map(Declared, rows)], targets=["Equus caballus"])
    assert re.search('<li class="doubt"><span class="sign">Found</span><span><b>Targets', page)


def test_what_a_blank_could_explain_is_noted_and_a_blind_check_is_not_done():
    result = made("x", holding({CATTLE: 0.9995, PIG: 0.0005}))
    result.profile.has_whole_genomes = False
    blank = made("water", [finding(PIG, share=1.0, reads=100)], blank=True)
    verdict = judge([result, blank], {"x": [Declared("beef")]}).samples["x"]
    assert [check(verdict, name).result for name in ("Blanks", "Unknown DNA")] == ["noted", "skipped"]
    assert verdict.verdict == "agrees"


def test_a_share_stands_beside_the_labels_and_the_accepted_range():
    verdict = judged(holding({CATTLE: 0.33, PIG: 0.67}), "beef 60 %, pork 30 %, water")
    assert (
        "beef (Bos taurus) is 33.0 % of genome copies: the label means 67 % of mass, and 29 to 91 % is accepted"
        in check(verdict, "Shares").sentence
    )


def test_a_wide_word_has_the_share_that_no_narrower_word_names():
    verdict = judged(holding({DUCK: 0.8, CHICKEN: 0.2}), "canard 60 %, foie de volaille 10 %, sel")
    assert [(line.taxid, line.found_share) for line in verdict.lines] == [(DUCK, 0.8), (CHICKEN, 0.2)]
    both = judged(holding({CATTLE: 0.5, PIG: 0.5}), "beef or pork").lines[0]
    assert (both.taxid, both.found_share) == (MAMMALS, 1.0)


def replicates(*wells, label="", others=()):
    results = [weighed(f"r{at}", grams, reads=20_000 + at, replicate_of="item") for at, grams in enumerate(wells)]
    batch = judge([*results, *others], {"item": [Declared(label)]} if label else {})
    return results, batch


def test_replicates_without_a_label_are_compared_by_their_findings():
    results, batch = replicates({CATTLE: 1}, {PIG: 1})
    assert (
        "The replicates disagree about pig or wild boar (Sus scrofa) and cattle"
        in summary(results, batch)["r0"]["message"]
    )
    assert "20,001 reads assigned" in results[1].page_in(batch)
    assert "20,000 reads" not in results[1].page_in(batch)


def test_two_shares_on_either_side_of_the_threshold_agree():
    _, batch = replicates({PIG: 20_000 / 1.4, CATTLE: 17}, {PIG: 20_000 / 1.4, CATTLE: 24}, label="pork")
    assert [batch.samples[name].lines[1].outcome for name in ("r0", "r1")] == ["trace", "undeclared"]
    assert (batch.items["item"].verdict, batch.items["item"].lines[1].outcome) == ("agrees", "trace")


def test_replicates_may_differ_in_a_minor_ingredient():
    _, batch = replicates({PIG: 97, CATTLE: 3}, {PIG: 100}, label="pork, salt, whey")
    assert batch.items["item"].verdict == "agrees"


def test_an_item_keeps_the_blank_check_of_its_wells():
    blank = made("water", [finding(HORSE, share=1.0, reads=500)], blank=True)
    _, batch = replicates(*[{CATTLE: 97, HORSE: 3}] * 2, label="beef", others=[blank])
    assert check(batch.items["item"], "Blanks").result == "open"


def test_carry_over_names_its_source_in_a_blank_and_above_a_trace():
    results = [
        made("beef", holding({CATTLE: 0.997, HORSE: 0.003})),
        made("steak", holding({HORSE: 1.0})),
        made("water", [finding(HORSE, share=1.0, reads=30)], blank=True),
    ]
    batch = judge(results, {"beef": [Declared("beef")]})
    sources = [[note.carry_over_from for note in verdict.notes] for verdict in batch.samples.values()]
    assert (sources, batch.samples["beef"].verdict) == ([["steak"], [], ["steak"]], "differs")


def test_the_page_marks_the_words_that_were_used():
    label = "Beef <b>80 %, Armagnac, whey. May contain mustard. No pork"
    result = made("x", holding({CATTLE: 1.0}))
    (pieces,) = marked_label(judged(result.profile.findings, label))
    assert "".join(text for text, _ in pieces) == label
    assert [piece for piece in pieces if piece[1]] == [
        ("Beef", "present"),
        ("whey", "minor"),
        ("mustard", "may_contain"),
        ("pork", "absent"),
    ]
    assert '<mark class="present">Beef</mark> &lt;b&gt;80 %' in result.page([Declared(label)])


def test_a_table_of_thousands_of_rows_is_judged():
    microbes = range(FIRST_MICROBE, FIRST_MICROBE + 2000)
    verdict = judged(holding(dict.fromkeys(microbes, 0.0005)), *map(str, microbes), reporting_threshold=0)
    assert (verdict.verdict, len(verdict.having("found"))) == ("agrees", 2000)
