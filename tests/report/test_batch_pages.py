"""The run's page and the validation page, as text."""

import re

from metashard.report.validation import draw_validation
from metashard.sheets.declared import Declared
from page_text import data_of, text_of
from simulate.reports import (
    BOS,
    CATTLE,
    CHICKEN,
    DUCK,
    FACTS,
    FIRST_MICROBE,
    HORSE,
    PIG,
    PLAIN,
    YAK,
    finding,
    judge,
    large_run,
    made,
    overview,
    recipe,
    validation_batch,
    weighed,
)


def test_the_run_page_shows_failures_blanks_warnings_and_verdicts():
    meat, calibrator = made("meat #1", [finding(PIG, share=1.0)]), made("cal", [finding(CATTLE, share=0.45)])
    meat.profile.warnings = ["few reads"]
    blank = made("water", [finding(PIG, share=1.0, reads=31)], blank=True)
    declared = {"meat #1": [Declared("Bos taurus")], "cal": [Declared("9913", 0.5, True)]}
    page = overview([meat, calibrator, blank], {"broken": "a.fq, record 7: cut short"}, declared)
    assert "3 of 4 samples analysed" in text_of(page, "verdict")
    assert "broken Not analysed a.fq, record 7: cut short" in text_of(page, "causes")
    assert "water Blank Not clean The blank holds DNA of Sus scrofa." in text_of(page, "controls")
    assert "few reads meat #1" in text_of(page, "warnings")
    assert "Found, but not declared: pig or wild boar (Sus scrofa) at 100.0 %" in text_of(page, "declared")
    assert 'href="samples/meat%20%231/report.html"' in page


def test_the_run_page_marks_a_sample_that_is_not_valid_everywhere_and_cuts_no_list():
    results = large_run(30, 2)
    for result in results:
        result.profile.detection_limit, result.profile.warnings = 0.5, ["few reads"]
    page = overview(results, targets=["Equus caballus"])
    assert f"Not valid: {', '.join(result.sample.name for result in results)}." in text_of(page, "verdict")
    assert text_of(page, "composition").count("Not valid") == text_of(page, "warnings").count("Not valid") == 30
    assert not any(sample["valid"] for sample in data_of(page)["samples"])


def test_the_run_page_names_a_taxon_that_is_large_in_one_sample_and_a_host_that_is_nearly_all():
    common = [finding(FIRST_MICROBE + at, share=0.05) for at in range(20)]
    odd = made("odd", [finding(CATTLE, share=0.8), finding(HORSE, share=0.2)])
    odd.profile.host_reads, odd.profile.assigned = 490_000, 10_000
    page = overview([*(made(f"s{at}", common) for at in range(20)), odd])
    assert "Bos taurus (cattle) 78.4 %; Equus caballus (horse) 19.6 %" in text_of(page, "composition")
    assert "Mostly the host: odd." in text_of(page, "verdict")


def test_the_run_page_names_where_a_trace_may_come_from():
    results = [weighed("x", {CATTLE: 9995, HORSE: 5}), weighed("steak", {HORSE: 1})]
    assert text_of(overview(results), "carry-over").endswith("steak: Equus caballus, 40 reads")


def test_the_validation_page_leads_with_what_failed():
    results, declared = validation_batch()
    declared["pork_10b"] = recipe({CATTLE: 86, PIG: 4, DUCK: 10})
    results[0].profile.findings.append(finding(CHICKEN, share=0.004))
    page = draw_validation(judge(results, declared), FACTS, PLAIN)
    top = text_of(page, "verdict")
    assert top.startswith("14 of 15 calibrators passed. Failed: pork_10b. The recovery of Sus scrofa is 2")
    assert "Not in the recipe of pork_0.005a: Gallus gallus (chicken) at 0.40 %" in top
    results = re.findall(r"(\w+ \w+) \([a-z ]+\) (Pass|Fail) ", text_of(page, "performance"))
    assert [name for name, result in results if result == "Fail"] == ["Sus scrofa", "Gallus gallus"]
    assert '<a href="samples/pork_10b/report.html"><title>pork_10b: known 4.0' in page


def test_a_run_in_which_every_sample_failed_has_a_page():
    assert "0 of 1 sample analysed" in text_of(overview([], {"only": "no such file"}), "verdict")


def test_the_run_page_gives_each_invalid_sample_its_own_cause():
    thin, empty = weighed("thin", {CATTLE: 1}, reads=58), made("empty")
    empty.profile.reads = empty.profile.assigned = 0
    results = [thin, empty, weighed("good", {CATTLE: 1})]
    declared = {name: [Declared("beef")] for name in ("thin", "good")}
    causes = text_of(overview(results, declared=declared), "causes")
    assert re.search("thin Not valid Too few reads.* empty Not valid .*no reads", causes)
    assert "good" not in causes


def test_a_failed_control_voids_the_validation_and_an_unread_blank_is_not_called_dirty():
    results, declared = validation_batch()
    results[-1] = made("pc", [finding(HORSE, share=1.0)], control=True)
    blank = made("water", blank=True)
    batch = judge([*results, blank], declared | {"pc": [Declared("beef")]}, {"water": "/lab/water.fq: cut short"})
    page = draw_validation(batch, FACTS, PLAIN)
    top = text_of(page, "verdict")
    assert top.startswith("A positive control failed, so this batch does not validate the method.")
    assert "Blanks that could not be analysed: water." in top
    assert "not clean" not in page.lower()
    assert not re.search('class="[^"]*good', page)
    results[-1] = made("pc", [finding(HORSE, share=1.0)], control=True, library="amplicon")
    of_other_assay = draw_validation(judge(results, declared | {"pc": [Declared("beef")]}), FACTS, PLAIN)
    assert text_of(of_other_assay, "verdict").startswith("15 of 15 calibrators passed.")


def test_every_relative_is_counted_in_the_table_under_its_nearest_species():
    relatives = [
        finding(BOS, "relative", reads=reads, members=[near]) for reads, near in ((50, YAK), (7, CATTLE), (4, YAK))
    ]
    rows = data_of(overview([made("x", relatives)]))["rows"]
    assert {row["name"]: row["cells"][0][-3] for row in rows} == {"Bos grunniens": 54, "Bos taurus": 7}
