"""Validity and outcomes, on made-up profiles."""

import copy
import csv
import tarfile
from pathlib import Path

import pytest
from metashard.errors import MetashardError
from metashard.results import console, tables
from metashard.sheets.declared import Declared
from metashard.tables.text import table_lines
from metashard.verdict.records import BatchVerdict
from simulate.reports import (
    CATTLE,
    CHICKEN,
    DONKEY,
    DUCK,
    EQUUS,
    HORSE,
    MAMMALS,
    PIG,
    ZEBU,
    finding,
    judge,
    made,
    samples_of,
    validation_batch,
    weighed,
)

BEEF = [finding(CATTLE, share=1.0)]
NO_PORK = [Declared("9913"), Declared("9823", 0)]


def verdict_of(findings, declared=(), profile=None, others=(), **settings):
    result = made("x", findings)
    vars(result.profile).update(profile or {})
    return judge([result, *others], {"x": list(declared)}, **settings).samples["x"]


def outcomes(*arguments, **settings):
    return {line.name: line.outcome for line in verdict_of(*arguments, **settings).lines}


@pytest.mark.parametrize(
    ("label", "targets", "certain", "doubtful"),
    [
        ([Declared("beef")], [], ("undeclared", "differs"), ("inconclusive", "open")),
        ([Declared("horse", 0)], [], ("found_but_declared_absent", "differs"), ("inconclusive", "open")),
        ([], ["Equus caballus"], ("found", ""), ("inconclusive", "")),
        ([Declared("beef"), Declared("horse")], [], ("found", "agrees"), ("found", "agrees")),
    ],
)
def test_a_species_that_may_be_its_relative_accuses_nobody(label, targets, certain, doubtful):
    for is_far, expected in ((False, certain), (True, doubtful)):
        findings = [finding(CATTLE, share=0.9), finding(HORSE, share=0.1, could_be_relative=is_far)]
        verdict = verdict_of(findings, label, targets=targets)
        line = next(line for line in verdict.lines if line.taxid == HORSE)
        assert (line.outcome, verdict.verdict) == expected
        assert ("close relative" in line.reason) == is_far
        assert line.is_consistent == (is_far and verdict.verdict == "agrees")


def test_one_certain_species_shows_its_clade():
    findings = [finding(HORSE, share=0.9, could_be_relative=True), finding(DONKEY, share=0.1)]
    assert outcomes(findings, [Declared(str(EQUUS), 0)]) == {"Equus": "found_but_declared_absent"}


def test_only_a_counted_finding_is_found_or_undeclared():
    findings = [
        finding(PIG, share=0.9),
        finding(HORSE, share=0.1),
        finding(DUCK, "rejected"),
        finding(ZEBU, "rejected"),
    ]
    declared = [Declared("sus_SCROFA"), Declared(str(DUCK)), Declared(str(CHICKEN), 0)]
    assert outcomes(findings, declared) == {
        "Sus scrofa": "found",
        "Anas platyrhynchos": "not_found",
        "Gallus gallus": "absent",
        "Equus caballus": "undeclared",
    }
    assert verdict_of(findings, declared).verdict == "differs"


@pytest.mark.parametrize(
    ("findings", "profile", "problem"),
    [
        (
            BEEF,
            {"assigned": 28, "detection_limit": 0.57},
            "Too few reads: 500,000, of which 28 are of a known species. About 29,000,000 are needed.",
        ),
        ([], {"assigned": 0, "detection_limit": None}, "No species of the database was found in its 500,000 reads"),
        ([], {"reads": 0, "assigned": 0}, "The sample has no reads"),
        (BEEF, {"reads": 30, "assigned": 30, "detection_limit": 0.53}, "Too few reads: 30. About 1,600 are needed."),
        ([finding(HORSE, "relative")], {"detection_limit": None}, "No species of the database was found"),
        (BEEF, {"detection_limit": None}, "No detection limit"),
    ],
)
def test_a_sample_that_is_not_valid_clears_nothing(findings, profile, problem):
    verdict = verdict_of(findings, [Declared("9823", 0), Declared("Gallus gallus", 0.9)], profile, targets=["Equus"])
    assert verdict.verdict == "invalid"
    assert problem in verdict.problems[0]
    assert [line.outcome for line in verdict.lines[:3]] == ["inconclusive"] * 3


def test_the_required_limit_is_a_setting():
    profile = {"detection_limit": 0.005}
    assert verdict_of(BEEF, NO_PORK, profile).verdict == "agrees"
    assert verdict_of(BEEF, NO_PORK, profile, required_limit=0.001).verdict == "invalid"


@pytest.mark.parametrize(
    ("limits", "share", "outcome"),
    [
        ([0.002, 0.01], 0, "absent"),
        ([0.002, 0.011], 0, "inconclusive"),
        ([0.02, 0.005], 0, "inconclusive"),
        ([None, None], 0, "inconclusive"),
        ([0.02, 0.03], 0.5, "not_found"),
        ([0.02, 0.03], None, "inconclusive"),
        ([0.001, 0.005], 0.002, "inconclusive"),
    ],
)
def test_a_species_is_judged_by_its_own_limits(limits, share, outcome):
    verdict = verdict_of(BEEF, [Declared("9913"), Declared(str(ZEBU), share)], {"limits": {ZEBU: limits}})
    line = verdict.lines[1]
    assert verdict.valid
    assert (line.outcome, [line.found_share_high, line.detection_limit]) == (outcome, limits)


def test_a_clade_is_as_uncertain_as_its_least_certain_species():
    limits = {"limits": {HORSE: [0.001, 0.002], DONKEY: [0.001, 0.05]}}
    assert outcomes(BEEF, [Declared("Bos"), Declared("Equus", 0)], limits)["Equus"] == "inconclusive"


@pytest.mark.parametrize(
    ("bound", "limit", "outcome"),
    [(0.4, None, "inconclusive"), (None, None, "inconclusive"), (0.008, 0.02, "inconclusive"), (0.008, None, "absent")],
)
def test_a_species_that_is_not_excluded_is_inconclusive_unless_its_bound_settles_it(bound, limit, outcome):
    zebu = finding(ZEBU, "not_excluded", genome_share_high=bound, detection_limit=limit)
    assert outcomes([*BEEF, zebu], [Declared("9913"), Declared(str(ZEBU), 0)])["Bos indicus"] == outcome
    assert verdict_of([*BEEF, zebu], [Declared("9913")]).verdict == "agrees"


def test_every_target_has_a_line_with_or_without_a_declaration():
    findings = [
        finding(CATTLE, share=0.9),
        finding(HORSE, share=0.1),
        finding(PIG, "not_detected", reads=0, genome_share_high=1e-4, detection_limit=2e-4),
    ]
    targets = ["Equus", "9823", "9913"]
    assert outcomes(findings, targets=targets) == {"Equus": "found", "Sus scrofa": "absent", "Bos taurus": "found"}
    lines = verdict_of(findings, [Declared("9913")], targets=targets).lines
    assert [(line.taxid, line.outcome, line.target) for line in lines] == [
        (CATTLE, "found", True),
        (EQUUS, "undeclared", True),
        (PIG, "absent", True),
        (HORSE, "undeclared", False),
    ]
    assert (lines[2].found_share_high, lines[2].detection_limit) == (1e-4, 2e-4)


def test_a_subspecies_means_its_species_and_a_clade_sums_its_findings():
    findings = [finding(PIG, share=0.5), finding(HORSE, share=0.3), finding(DONKEY, share=0.2)]
    verdict = verdict_of(findings, [Declared("Sus scrofa domesticus", 0.3), Declared("9823", 0.2), Declared("Equus")])
    assert verdict.verdict == "agrees"
    assert [(line.declared_share, line.found_share, line.found_share_low) for line in verdict.lines] == [
        (0.5, 0.5, 0.49),
        (None, 0.5, None),
    ]


def test_a_taxon_declared_absent_conflicts_even_within_a_declared_clade():
    assert outcomes([finding(HORSE, share=1.0)], [Declared(str(MAMMALS)), Declared(str(HORSE), 0)]) == {
        "Mammalia": "found",
        "Equus caballus": "found_but_declared_absent",
    }


def test_a_clades_bound_is_the_sum_of_its_members():
    declared = [Declared("Bos"), Declared("Equus", 0)]
    for bounds in ({"limits": {HORSE: [0.006, 0.002], DONKEY: [0.006, 0.002]}}, {"default_bound": 0.006}):
        assert outcomes(BEEF, declared, bounds)["Equus"] == "inconclusive"
        assert outcomes(BEEF, [declared[0], Declared("horse", 0)], bounds)["Equus caballus"] == "absent"
    line = verdict_of(BEEF, declared, {"own_bounds": {HORSE: 0.003, DONKEY: 0.004}}).lines[1]
    assert (line.outcome, line.dna_share_high) == ("absent", 0.007)


@pytest.mark.parametrize(
    ("claim", "could_be", "share", "outcome"),
    [
        ("horse", [HORSE], 0.03, "inconclusive"),
        ("horse", [HORSE], 0.003, "absent"),
        ("horse", [], 0.03, "absent"),
        ("Equus", [], 0.03, "inconclusive"),
        ("Equus", [], 0.003, "absent"),
        ("pork", [HORSE], 0.03, "absent"),
    ],
)
def test_a_taxon_is_absent_only_if_no_relative_could_hide_it(claim, could_be, share, outcome):
    relative = finding(HORSE, "relative", members=[HORSE], could_be=could_be, dna=share)
    verdict = verdict_of([*BEEF, relative], [Declared(claim, 0), Declared("beef")])
    assert [line.outcome for line in verdict.lines] == [outcome, "found", "unidentified"]
    assert verdict.verdict == "open"


def test_against_organelles_a_bound_is_judged_among_what_was_recognised():
    findings = [finding(CATTLE, share=1.0, dna=0.004), finding(HORSE, "relative", could_be=[HORSE], dna=0.001)]
    profile = {"has_whole_genomes": False}
    assert verdict_of(findings, [Declared("horse", 0)], profile).lines[0].outcome == "inconclusive"


def test_a_species_that_no_marker_could_show_is_not_absent():
    for unseen in ({"own_bounds": {DONKEY: None}}, {"limits": {DONKEY: [None, None]}}, {"default_bound": None}):
        line = verdict_of(BEEF, [Declared("Equus", 0)], unseen).lines[0]
        assert (line.outcome, "could not have shown Equus asinus" in line.reason) == ("inconclusive", True)


def test_a_few_amplicons_like_no_reference_leave_no_doubt():
    result = made("x", [*BEEF, finding(1, "relative", reads=40)], library="amplicon")
    batch = judge([result], {"x": NO_PORK})
    assert [line.outcome for line in batch.samples["x"].lines] == ["found", "absent", "unidentified"]
    assert batch.samples["x"].verdict == "agrees"
    assert "Relative of no known taxon</th>" in result.page_in(batch)


def test_a_name_that_resolves_to_nothing_accuses_nobody():
    verdict = verdict_of(BEEF, [Declared("beeff"), Declared("9860", name="deer")])
    assert [(line.name, line.outcome) for line in verdict.lines] == [
        ("beeff", "not_tested"),
        ("deer", "not_tested"),
        ("Bos taurus", "inconclusive"),
    ]
    assert verdict.verdict == "open"
    assert outcomes(BEEF, [Declared("nyala", 0.01)])["Bos taurus"] == "undeclared"
    assert outcomes(BEEF, [Declared("water"), Declared("porkk", 0)])["Bos taurus"] == "undeclared"


def test_findings_outside_share_within_need_no_declaration_and_a_host_is_not_tested():
    findings = [finding(PIG, share=1.0), finding(CHICKEN)]
    assert outcomes(findings, [Declared(str(PIG))], share_within="Mammalia") == {"Sus scrofa": "found"}
    assert outcomes(BEEF, NO_PORK, host=["Sus scrofa"])["Sus scrofa"] == "not_tested"


@pytest.mark.parametrize(
    ("entries", "threshold", "outcome", "verdict"),
    [
        ([], 0.001, "trace", "agrees"),
        ([], 0.0005, "undeclared", "differs"),
        ([Declared("9796", 0)], 0.001, "trace", "open"),
        ([Declared("9796", 0.3)], 0.001, "trace", "open"),
        ([Declared("9796", 0.0005)], 0.001, "trace", "agrees"),
    ],
)
def test_below_the_threshold_a_finding_is_a_trace(entries, threshold, outcome, verdict):
    findings = [finding(CATTLE, share=0.9995), finding(HORSE, share=0.0005)]
    judged = verdict_of(findings, [Declared("9913"), *entries], reporting_threshold=threshold)
    assert (judged.lines[1].outcome, judged.verdict) == (outcome, verdict)


@pytest.mark.parametrize(("horse", "source"), [(0.5, "steak"), (0.01, None)])
def test_a_trace_is_flagged_where_a_strong_sample_could_explain_it(horse, source):
    results = [
        made("x", [finding(CATTLE, share=0.9995), finding(HORSE, share=0.0005)]),
        made("steak", [finding(CATTLE, share=1 - horse), finding(HORSE, share=horse)]),
    ]
    batch = judge(results, {"x": [Declared("9913")]})
    made_tables = tables.batch_tables(samples_of(results), {}, batch)
    row = list(made_tables["declarations"][1])[1]
    assert (row["outcome"], row["carry_over_from"], "Carry-over" in row["reason"]) == ("trace", source, bool(source))
    assert [row["carry_over_from"] for row in made_tables["abundance"][1]] == [None, source, None, None]
    assert "steak" not in results[0].page_in(batch)


def test_a_finding_that_a_blank_could_explain_accuses_nobody():
    findings = [finding(CATTLE, share=0.99), finding(PIG, share=0.01)]
    blank = made("water", [finding(PIG, share=1.0, reads=500)], blank=True)
    batch = judge([made("x", findings), blank, made("clean", blank=True)], {"x": NO_PORK})
    line = batch.samples["x"].lines[1]
    assert (line.outcome, batch.samples["x"].verdict) == ("inconclusive", "open")
    assert "A blank could explain it: one has 500 such reads" in line.reason
    assert [verdict.valid for verdict in batch.samples.values()] == [True, False, True]


def test_a_sample_that_is_no_stronger_than_a_blank_is_not_valid():
    assert verdict_of(BEEF, NO_PORK, others=[made("water", BEEF, blank=True)]).problems == [
        "A blank could explain most of its reads."
    ]


def test_a_failed_sample_is_inconclusive_throughout():
    verdict = judge([], {"x": NO_PORK}, {"x": "a.fq: cut short"}, targets=["9796"]).samples["x"]
    assert (verdict.problems, [line.outcome for line in verdict.lines]) == (["a.fq: cut short"], ["inconclusive"] * 3)


def test_the_console_says_what_the_table_says():
    thin = weighed("thin", {CATTLE: 1}, reads=28)
    batch = judge([thin, weighed("x", {CATTLE: 9, HORSE: 1})], {"thin": NO_PORK, "x": NO_PORK})
    said = {
        name: "\n".join(console.describe_sample(batch.profiles[name], batch.samples[name])) for name in batch.samples
    }
    assert "not valid: Too few reads" in said["thin"]
    assert "inconclusive: Sus scrofa" in said["thin"]
    assert "absent: Sus scrofa" in said["x"]
    assert "undeclared: Equus caballus" in said["x"]


def test_no_row_has_more_fragments_than_reads():
    batch = judge([made("long", [finding(CATTLE, share=1.0, reads=40, fragments=170)])])
    assert batch.profiles["long"].findings[0].fragments == 40


def test_judging_changes_no_argument_and_survives_storage(tmp_path):
    results, declared = validation_batch()
    before = copy.deepcopy([result.profile for result in results])
    batch = judge(results, declared)
    assert [result.profile for result in results] == before
    (tmp_path / "verdicts.json").write_text(batch.to_json())
    assert vars(BatchVerdict.load(tmp_path / "verdicts.json")) == vars(batch) | {"profiles": {}}
    (tmp_path / "verdicts.json").write_text('{"format_version": 99}')
    with pytest.raises(MetashardError, match="written by a newer metashard"):
        BatchVerdict.load(tmp_path / "verdicts.json")


def test_verdicts_of_version_1_give_the_table_that_their_release_wrote(tmp_path):
    with tarfile.open(Path(__file__).with_name("version-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    batch = BatchVerdict.load(tmp_path / "verdicts.json")
    with (tmp_path / "declarations.tsv").open() as file:
        written = list(csv.DictReader(file, delimiter="\t"))
    lines = table_lines(list(written[0]), tables.declaration_rows(batch))
    assert "".join(lines) == (tmp_path / "declarations.tsv").read_text()
    assert {row["verdict"] for row in written} == {"agrees", "open", "differs", "invalid"}
    assert (len(batch.calibration), len(batch.validation[0].measurements)) == (2, 2)
