"""Each check that a verdict must pass, on made-up profiles."""

import pytest
from metashard.model.result import Marker
from metashard.results import tables
from metashard.sheets.declared import Declared
from simulate.reports import (
    BANTENG,
    BOS,
    CATTLE,
    CHICKEN,
    DONKEY,
    EQUUS,
    HORSE,
    HUMAN,
    MAMMALS,
    MUSTARD,
    PIG,
    PLANTS,
    SHEEP,
    WHEAT,
    YAK,
    ZEBU,
    finding,
    judge,
    made,
)


def holding(shares):
    return [finding(taxid, share=share) for taxid, share in shares.items()]


BEEF = holding({CATTLE: 1.0})


def judged(findings, label, profile=None, **settings):
    result = made("x", findings)
    vars(result.profile).update(profile or {})
    return judge([result], {"x": [Declared(label)]}, **settings).samples["x"]


def objections(verdict):
    return {check.name: check.result for check in verdict.checks if check.result not in ("passed", "skipped")}


@pytest.mark.parametrize(
    ("shares", "label", "expected"),
    [
        ({CATTLE: 1}, "beef, water, salt, pepper, onion, mustard, wheat flour, E250, spices", {}),
        ({ZEBU: 1}, "beef", {}),
        ({CATTLE: 0.9, WHEAT: 0.1}, "beef, breadcrumbs", {}),
        ({CATTLE: 0.9, WHEAT: 0.1}, "beef, spices", {"Other species": "differs"}),
        ({CATTLE: 1}, "beef 60 %, wheat 40 %", {}),  # only the main ingredients must be found
        ({CATTLE: 1}, "beef, pork", {"Ingredients": "differs"}),
        ({CATTLE: 1}, "beef, venison", {"Ingredients": "open"}),
        ({CATTLE: 1}, "beef, duck", {"Ingredients": "open"}),  # the database lacks the Muscovy duck
        ({CATTLE: 1}, "beef, salmon-free", {"Free of": "open"}),
        ({CATTLE: 1}, "beef, milk-free", {}),
        ({PIG: 1}, "pork, milk-free", {}),
        ({CATTLE: 1}, "beef, sugar-free, no pork", {}),
        ({CATTLE: 0.7, HORSE: 0.3}, "beef, E250, dextrose, gelatine, pepper", {"Other species": "differs"}),
        ({CATTLE: 0.995, PIG: 0.005}, "beef. May contain pork", {}),
        ({CATTLE: 0.7, PIG: 0.3}, "beef. May contain pork", {"Other species": "differs"}),
        ({CATTLE: 1}, "beef. May contain pork, nuts", {}),
        ({PIG: 0.98, CATTLE: 0.02}, "pork, milk powder, sheep casing, egg", {}),
        ({PIG: 0.6, CATTLE: 0.4}, "pork, milk powder", {"Ingredients": "open"}),
        ({PIG: 0.6, CATTLE: 0.4}, "pork, milk powder, beef", {}),
        ({SHEEP: 1}, "ewe's milk, walnuts, salt", {}),
        ({CATTLE: 1}, "ewe's milk, salt", {"Ingredients": "differs", "Other species": "differs"}),
        ({SHEEP: 0.5, CATTLE: 0.5}, "ewe's milk, calf rennet", {"Ingredients": "open"}),
        ({WHEAT: 0.95, CHICKEN: 0.05}, "wheat, egg", {}),
        ({CATTLE: 1}, "beef or pork", {}),
        ({PIG: 1}, "beef and/or pork", {}),
        ({CATTLE: 1}, "pork or lamb", {"Ingredients": "differs", "Other species": "differs"}),
        ({PIG: 1}, "beef (no pork)", {"Ingredients": "differs", "Free of": "differs"}),
        ({WHEAT: 0.9, PIG: 0.1}, "wheat, vegan", {"Free of": "differs"}),
        ({WHEAT: 1}, "durum wheat", {"Ingredients": "open", "Other species": "open"}),  # the database lacks it
        ({EQUUS: 1}, "Equus spp.", {}),
        ({CATTLE: 1}, "no pork", {}),
        ({CATTLE: 0.9, PIG: 0.1}, "no pork", {"Free of": "differs"}),
        ({CATTLE: 0.5, HORSE: 0.5}, "beef, animal fat", {"Other species": "differs"}),
        ({SHEEP: 1}, "sheep cheese (pasteurised milk, salt). Contains milk", {}),
        ({SHEEP: 0.96, CATTLE: 0.04}, "ewe's milk, salt. Contains milk", {"Other species": "differs"}),
        ({SHEEP: 0.5, CATTLE: 0.5}, "ewe's milk, cow's milk. Contains milk", {}),
        ({CATTLE: 0.4, WHEAT: 0.6}, "beef 98 %, wheat", {"Ingredients": "open"}),
        ({CATTLE: 0.4, WHEAT: 0.6}, "beef, wheat 1 %", {"Ingredients": "open"}),
        ({CATTLE: 0.7, WHEAT: 0.3}, "beef 85 %, wheat", {}),
        ({CATTLE: 0.995, PIG: 0.005}, "beef. May contain mustard, pork-free", {"Free of": "differs"}),
        ({CATTLE: 1}, "water", {"Other species": "differs"}),
        ({PIG: 1}, "No preservatives, beef, salt", {"Ingredients": "differs", "Other species": "differs"}),
        ({CATTLE: 1}, "Feta Cheese (MILK)", {"Other species": "differs", "Ingredients": "open"}),  # no goat here
        ({PIG: 0.8, CATTLE: 0.2}, "Pork, water, rind, salt", {"Other species": "differs"}),
        ({CATTLE: 1}, "Beef (86%), Water, Gram Flour, Armagnac", {}),
        ({CATTLE: 0.8, HORSE: 0.2}, "Beef (86%), Water, Gram Flour, Armagnac", {"Other species": "differs"}),
        ({CATTLE: 1}, "Nyalafleisch 80 %, Rindertalg, Salz", {"Ingredients": "open"}),
        ({HORSE: 0.8, PIG: 0.2}, "Cavallo, pork", {"Ingredients": "open", "Other species": "open"}),
        ({CATTLE: 0.8, PIG: 0.2}, "Beef, prok, salt", {"Other species": "open"}),
        ({CATTLE: 0.8, HORSE: 0.2}, "Beef, prok, salt", {"Other species": "differs"}),
        ({CATTLE: 1}, "Beef, duck fat, salt, Worcester sauce (anchovies)", {}),
        ({CATTLE: 0.7, PIG: 0.3}, "flour, mozzarella 18 %, ham 7 %", {}),
        ({CATTLE: 0.98, PIG: 0.02}, "flour, mozzarella 18 %, ham 7 %", {"Ingredients": "open"}),
        ({PIG: 1}, "Jambon de porc sans couenne, sel", {}),
        ({CATTLE: 0.95, PIG: 0.05}, "beef, bacon. No pork", {"Free of": "differs"}),
    ],
)
def test_ingredients_against_findings(shares, label, expected):
    assert objections(judged(holding(shares), label)) == expected


@pytest.mark.parametrize(
    ("beef", "label", "is_open"),
    [
        (0.02, "beef 90 %, pork 10 %", True),
        (0.84, "beef 90 %, pork 10 %", False),
        (0.99, "beef 90 %, pork 10 %", True),
        (0.02, "beef 90 %, pork", True),
        (0.99, "beef 90 %, pork, water, salt", False),
        (0.5, "beef 100 %, pork", True),
        (0.9, "beef 45 %, pork 5 %, water 50 %", False),
        (0.03, "Kalbfleisch, Schweinefleisch, Salz", True),
        (0.47, "Kalbfleisch, Schweinefleisch, Salz", False),
        (0.99, "Kalbfleisch, Schweinefleisch, Salz", False),
        (0.3, "Brot, Döner (Rindfleisch 70 %, Schweinefleisch 10 %, Wasser)", True),
        (0.8, "Brot, Döner (Rindfleisch 70 %, Schweinefleisch 10 %, Wasser)", False),
        (0.03, "sauce, meatballs 30 % (beef, salt), ham", True),
        (0.5, "beef 5 %, pork, water 90 %", False),
    ],
)
def test_genome_copies_are_not_grams_but_2_is_not_90(beef, label, is_open):
    findings = holding({CATTLE: beef, PIG: 1 - beef})
    assert objections(judged(findings, label)) == ({"Shares": "open"} if is_open else {})
    assert judged(findings, label, share_tolerance=1000).verdict == "agrees"


def test_shares_of_different_markers_are_not_compared():
    findings = [finding(CATTLE, share=1.0, markers=["a"], dna=0.5), finding(CHICKEN, share=1.0, markers=["b"], dna=0.5)]
    assert judged(findings, "beef 98 %, chicken 2 %").verdict == "agrees"


def test_much_unknown_dna_leaves_the_verdict_open():
    partly = [finding(CATTLE, share=1.0, dna=0.7)]
    assert objections(judged(partly, "100 % beef")) == {"Unknown DNA": "open"}
    assert judged(partly, "100 % beef", max_unknown=0.3).verdict == "agrees"
    assert judged(partly, "100 % beef", {"unknown_share_low": 0.09}).verdict == "agrees"


def test_against_organelles_only_relatives_are_unknown():
    cattle, organelles = finding(CATTLE, share=1.0, dna=0.007), {"has_whole_genomes": False}
    assert judged([cattle], "beef", organelles).verdict == "agrees"
    assert objections(judged([cattle, finding(1, "relative", dna=0.003)], "beef", organelles)) == {
        "Unknown DNA": "open"
    }


def test_a_finding_may_be_its_declared_sister_that_could_not_be_seen():
    horse, unseen = holding({HORSE: 1.0}), {"own_bounds": {DONKEY: None}}
    assert (judged(horse, "donkey").verdict, judged(horse, "donkey", unseen).verdict) == ("differs", "open")
    assert "the label means it by “Equus asinus”" in judged(horse, "donkey", unseen).lines[1].reason
    assert judged(holding({PIG: 1.0}), "donkey", unseen).verdict == "differs"


def test_a_wide_clade_is_not_absent_beside_dna_that_is_like_no_reference():
    def outcomes(dna):
        lines = judged([finding(CATTLE, share=1.0, dna=dna)], "beef. No Aves, Equus").lines
        return [line.outcome for line in lines]

    assert outcomes(0.995) == ["found", "absent", "absent"]
    assert outcomes(0.95) == ["found", "inconclusive", "absent"]


def test_a_target_that_was_found_is_called_found_also_in_doubt():
    checks = judged(holding({CATTLE: 0.8, HORSE: 0.2}), "beef, hrose", targets=["Equus caballus"]).checks
    assert [check.sentence for check in checks if check.name == "Targets"] == [
        "Found, but in doubt: horse (Equus caballus) at 20.0 % of genome copies."
    ]


def test_an_unknown_plant_may_be_a_declared_spice_and_an_unknown_mammal_may_not():
    def of(taxid, label):
        return judged([*BEEF, finding(taxid, "relative", members=[MUSTARD], dna=0.01)], label).verdict

    assert [of(PLANTS, "beef, pepper"), of(PLANTS, "beef"), of(MAMMALS, "beef, pepper")] == ["agrees", "open", "open"]


@pytest.mark.parametrize(
    ("taxid", "members", "label", "targets", "verdict"),
    [
        (BOS, [CATTLE, BANTENG], "Bos taurus", [], "agrees"),
        (BOS, [CATTLE, ZEBU, BANTENG], "Bos taurus", [], "agrees"),
        (BOS, [CATTLE, ZEBU], "beef", [], "agrees"),
        (BOS, [CATTLE, ZEBU, BANTENG], "beef", ["Bos taurus", "Bos indicus", "Sus scrofa"], "agrees"),
        (BOS, [CATTLE, YAK], "beef", [], "open"),
        (BOS, [CATTLE, BANTENG], "beef", ["Bos javanicus"], "open"),
        (BOS, [CATTLE, BANTENG], "beef, no Bos javanicus", [], "open"),
        (BOS, [CATTLE, BANTENG], "pork", [], "differs"),
        (EQUUS, [HORSE, DONKEY], "donkey", [], "open"),
        (EQUUS, [HORSE, DONKEY], "Equus", [], "agrees"),
        (MAMMALS, [CATTLE, BANTENG, HUMAN], "beef", [], "open"),
    ],
)
def test_an_ambiguous_group_agrees_only_if_its_other_species_are_harmless(taxid, members, label, targets, verdict):
    judgement = judged([finding(taxid, "ambiguous", 1.0, members=members)], label, targets=targets)
    assert judgement.verdict == verdict
    assert ("consistent with" in judgement.lines[0].reason) == (verdict == "agrees" and BANTENG in members)


def test_a_record_under_the_wrong_name_hides_no_pork():
    findings = [finding(SHEEP, share=0.6), finding(MAMMALS, "ambiguous", 0.4, members=[SHEEP, PIG])]
    verdict = judged(findings, "100 % lamb")
    assert objections(verdict) == {"Other species": "open"}
    assert "also fit Sus scrofa" in verdict.lines[1].reason


def test_a_lab_may_tolerate_a_taxon():
    def of(share, label="beef", **settings):
        verdict = judged(holding({CATTLE: 1 - share, HUMAN: share}), label, **settings)
        return verdict.lines[-1].outcome, verdict.verdict

    assert of(0.05, tolerated=[]) == ("undeclared", "differs")
    assert of(0.05) == ("tolerated", "agrees")
    assert of(0.9, tolerated=["9606"]) == ("inconclusive", "open")
    assert of(0.05, "beef, no human", tolerated=["9606"]) == ("found_but_declared_absent", "differs")


def test_a_marker_that_failed_leaves_the_verdict_open():
    markers = [Marker("meat-16s", ["ACGT"], 9000, True), Marker("rbcl", ["GGCC"], 3, False)]
    assert objections(judged(BEEF, "beef", {"markers": markers})) == {"Markers": "open"}


@pytest.mark.parametrize(
    ("findings", "passes"),
    [
        (holding({CATTLE: 0.99, HORSE: 0.01}), True),
        (holding({CATTLE: 0.9995, HORSE: 0.0005}), True),
        ([finding(CATTLE, share=0.9), finding(EQUUS, "ambiguous", 0.1, members=[HORSE, DONKEY])], True),
        (holding({CATTLE: 0.9, HORSE: 0.0995, PIG: 0.0005}), True),
        (BEEF, False),
        (holding({CATTLE: 0.9, HORSE: 0.05, PIG: 0.05}), False),
        ([*holding({CATTLE: 0.9, HORSE: 0.1}), finding(PIG, "relative", dna=0.01)], False),
        ([finding(CATTLE, share=0.9, dna=0.5), finding(HORSE, share=0.1)], False),
    ],
)
def test_a_positive_control_holds_all_that_is_declared_and_nothing_else(findings, passes):
    results = [made("pc", findings, control=True), made("x", BEEF), made("pcr", BEEF, library="amplicon")]
    batch = judge(results, {"pc": [Declared("beef, horse, water")], "x": [Declared("beef, no horse")]})
    assert [verdict.valid for verdict in batch.samples.values()] == [passes, passes, True]
    assert batch.samples["x"].lines[1].outcome == ("absent" if passes else "inconclusive")


def test_a_control_whose_primers_are_not_known_speaks_for_every_amplicon_sample():
    control = made("pc", library="amplicon", control=True)
    control.profile.markers = []
    batch = judge([control, made("x", BEEF, library="amplicon")], {"pc": [Declared("beef")]})
    assert batch.samples["x"].problems == ["1 positive control of this batch failed."]


def test_a_blank_is_clean_only_without_relatives_and_untolerated_species():
    def is_clean(findings, **settings):
        return judge([made("water", findings, blank=True)], **settings).samples["water"].valid

    human = holding({HUMAN: 1.0})
    assert (is_clean([finding(HORSE, "relative")]), is_clean(human, tolerated=[])) == (False, False)
    assert is_clean(human)


def test_replicates_of_a_control_pass_together():
    controls = [made(name, BEEF, control=True, replicate_of="pc") for name in "ab"]
    assert judge(controls, {"pc": [Declared("beef")]}).items["pc"].verdict == "agrees"


def replicated(*samples, label="beef", **settings):
    results = [made(f"r{at}", holding(shares), replicate_of="item") for at, shares in enumerate(samples)]
    batch = judge(results, {"item": [Declared(label)]}, **settings)
    return batch.items["item"], {row["taxid"]: row for row in tables.declaration_rows(batch)}


def test_replicates_have_one_verdict_with_the_mean_and_the_spread():
    item, rows = replicated({CATTLE: 0.97, HORSE: 0.03}, {CATTLE: 0.95, HORSE: 0.05})
    horse = rows[HORSE]
    assert (item.verdict, horse["sample"], horse["outcome"], horse["replicates"]) == (
        "differs",
        "item",
        "undeclared",
        2,
    )
    assert [horse[f"found_share{end}"] for end in ("", "_sd", "_low", "_high")] == pytest.approx(
        [0.04, 0.02 / 2**0.5, 0.0294, 0.051]
    )


@pytest.mark.parametrize(
    ("samples", "label", "outcome", "verdict"),
    [
        ([{CATTLE: 0.97, HORSE: 0.03}, {CATTLE: 1}], "beef", "inconclusive", "open"),
        ([{CATTLE: 1}, {CATTLE: 0.97, HORSE: 0.03}], "beef, no horse", "inconclusive", "open"),
        ([{CATTLE: 1}, {CATTLE: 0.5, HORSE: 0.5}], "beef, horse", "inconclusive", "open"),
        ([{CATTLE: 0.9995, HORSE: 0.0005}, {CATTLE: 1}], "beef", "inconclusive", "agrees"),
        ([{CATTLE: 0.9995, HORSE: 0.0005}, {CATTLE: 1}], "beef, no horse", "inconclusive", "open"),
        ([{CATTLE: 1}, {CATTLE: 1}], "beef, no horse", "absent", "agrees"),
        ([{CATTLE: 1}, {}], "beef, no horse", "absent", "open"),
        ([{}, {}], "beef, no horse", "inconclusive", "invalid"),
        ([{CATTLE: 0.95, HORSE: 0.05}, {CATTLE: 0.5, HORSE: 0.5}], "beef, horse", "found", "open"),
    ],
)
def test_a_finding_that_its_replicates_do_not_share_is_inconclusive(samples, label, outcome, verdict):
    item, rows = replicated(*samples, label=label)
    assert (rows[HORSE]["outcome"], item.verdict) == (outcome, verdict)
