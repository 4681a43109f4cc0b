import json
from dataclasses import asdict

import pytest
from metashard.errors import MetashardError
from metashard.io.declared import Declared, read_declared
from metashard.io.entries import Sample
from metashard.report import RunFacts
from metashard.report.declarations import Comparer
from simulate.reports import BOS, CATTLE, CHICKEN, DONKEY, DUCK, EQUUS, FACTS, HORSE, MAMMALS, PIG, ZEBU, finding, made

SAMPLES = [Sample(name, ()) for name in ("salami", "Kal_A", "unlisted")]


def read(tmp_path, text):
    path = tmp_path / "declared.csv"
    path.write_text(text)
    return read_declared(path, SAMPLES)


def test_a_spreadsheet_is_read_as_typed(tmp_path):
    declared = read(
        tmp_path,
        "Sample;TaxID;Name;Share;Kind;note\nsalami;;Sus scrofa;;;x\nsalami;9796;horse;0\n"
        "Kal_A;9913;;0,35\nKal_A;9823;;65 %;Calibrator\n",
    )
    assert declared == {
        "salami": [Declared("Sus scrofa"), Declared("9796", 0, name="horse")],
        "Kal_A": [Declared("9913", 0.35, True), Declared("9823", 0.65, True)],
    }
    assert [Declared(**json.loads(json.dumps(asdict(entry)))) for entry in declared["salami"]] == declared["salami"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("salamy,9823,,", "line 2: the sample sheet has no sample 'salamy'; did you mean 'salami'"),
        (",9823,,", "line 2: sample is empty"),
        ("salami,,0.5,", "line 2: no taxon"),
        ("salami,9823,55,", "line 2: share is '55'.*such as 0.35 or 35%"),
        ("salami,9823,much,", "line 2: share is 'much'"),
        ("salami,9823,,\nsalami,9823,,", "line 3: '9823' is already declared on line 2"),
        ("salami,9823,0.7,\nsalami,9913,0.7,", "line 3: the shares of 'salami' add up to more than 100 %"),
        ("salami,9823,,calibrator", "line 2: 'salami' is a calibrator, but share is empty"),
        ("salami,9823,,standard", "line 2: kind is 'standard'"),
        ("salami,9823,0.5,calibrator\nsalami,9913,0.5,label", "line 3: sample 'salami' has both"),
    ],
)
def test_a_bad_row_is_named(tmp_path, rows, message):
    with pytest.raises(MetashardError, match=f"declared.csv, {message}"):
        read(tmp_path, f"sample,taxid,share,kind\n{rows}\n")


def test_a_table_needs_a_taxon_column(tmp_path):
    with pytest.raises(MetashardError, match="no column 'taxid' or 'name'"):
        read(tmp_path, "sample,share\nsalami,1\n")


def test_a_misspelt_column_is_pointed_out(tmp_path, capsys):
    assert read(tmp_path, "sample,name,shares\nsalami,Bos,1\n") == {"salami": [Declared("Bos")]}
    assert "did you mean 'share'" in capsys.readouterr().err


def compare(findings, declared, facts=FACTS):
    return Comparer(facts).compare(made("sample", findings).profile, declared)


def outcomes(*arguments):
    return {line.name: line.outcome for line in compare(*arguments).lines}


def test_only_a_counted_finding_is_found_or_undeclared():
    findings = [
        finding(PIG, share=0.9),
        finding(HORSE, share=0.1),
        finding(DUCK, "rejected"),
        finding(ZEBU, "rejected"),
    ]
    assert outcomes(findings, [Declared("sus_SCROFA"), Declared(str(DUCK)), Declared(str(CHICKEN), 0)]) == {
        "Sus scrofa": "found",
        "Anas platyrhynchos": "missing",
        "Gallus gallus": "absent",
        "Equus caballus": "undeclared",
    }


def test_a_subspecies_means_its_species_and_a_clade_sums_its_findings():
    findings = [finding(PIG, share=0.5), finding(HORSE, share=0.3), finding(DONKEY, share=0.2)]
    comparison = compare(findings, [Declared("Sus scrofa domesticus"), Declared("Equus")])
    assert comparison.agrees
    assert [(line.share, line.bounds) for line in comparison.lines] == [(0.5, (0.49, 0.51)), (0.5, (None, None))]


def test_a_taxon_declared_absent_conflicts_even_within_a_declared_clade():
    horse = finding(HORSE, share=1.0)
    comparison = compare([horse], [Declared(str(MAMMALS)), Declared(str(HORSE), 0)])
    assert [line.outcome for line in comparison.conflicts] == ["excluded"]
    assert comparison.undeclared == [horse]


def test_an_ambiguous_finding_neither_confirms_nor_accuses():
    findings = [finding(BOS, "ambiguous", 1.0, members=[CATTLE, ZEBU])]
    assert outcomes(findings, [Declared("Bos taurus")]) == {"Bos taurus": "possible"}
    assert outcomes(findings, [Declared("Bos")]) == {"Bos": "found"}
    assert outcomes(findings, [Declared("Bos taurus", 0)]) == {"Bos taurus": "possible", "Bos": "undeclared"}


def test_reads_left_above_a_declared_species_are_not_undeclared():
    findings = [finding(HORSE, share=0.9), finding(EQUUS, "ambiguous", 0.1)]
    assert outcomes(findings, [Declared("Equus caballus")]) == {"Equus caballus": "found"}


def test_a_relative_does_not_pass_as_the_declared_species():
    comparison = compare([finding(HORSE, "relative")], [Declared("Equus caballus")])
    assert [line.outcome for line in comparison.lines] == ["missing", "stranger"]


def test_a_name_that_the_database_lacks_accuses_nobody():
    comparison = compare([finding(CATTLE, share=1.0)], [Declared("beef"), Declared("9860", name="deer")])
    assert [(line.name, line.outcome) for line in comparison.lines] == [
        ("beef", "unknown"),
        ("deer (9860)", "unknown"),
        ("Bos taurus", "unmatched"),
    ]
    assert not comparison.conflicts
    assert not comparison.agrees


def test_findings_outside_share_within_need_no_declaration():
    facts = RunFacts("id", {}, {"share_within": "Mammalia"}, FACTS.taxonomy)
    assert outcomes([finding(PIG, share=1.0), finding(CHICKEN)], [Declared(str(PIG))], facts) == {"Sus scrofa": "found"}


def test_recovery_is_found_over_known_for_calibrators_alone():
    known = [Declared(str(PIG), 0.8, True), Declared(str(HORSE), 0.2, True)]
    assert [line.recovery for line in compare([finding(PIG, share=1.0)], known).lines] == [1.25, 0]
    assert compare([finding(PIG, share=1.0)], [Declared(str(PIG), 0.8)]).lines[0].recovery is None
