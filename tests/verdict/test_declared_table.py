"""The declared table as people type it, and its taxa in a taxonomy."""

import pytest
from metashard.entries import Sample
from metashard.errors import MetashardError
from metashard.results.reporting import plan_reporting
from metashard.settings import complete
from metashard.sheets.declared import Declared, read_declared
from metashard.verdict.batch import judge_batch
from metashard.verdict.records import Criteria
from simulate.reports import CATTLE, HORSE, ROWS, TAXONOMY, finding, made

CRITERIA = Criteria.from_config(complete({}))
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


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('salami,9913,"99,5 %",\nsalami,9796,"0,5",', "line 3: share '0,5' among percentages is ambiguous"),
        ("salami,9913,30%,\nsalami,9796,0.5,", "line 3: share '0.5' among percentages is ambiguous"),
        ("salami,9913,,\nsalami,9913.0,,", "line 3: '9913' is already declared"),
        ("salami,9913,x,\nKal_A,9913,y,", "line 2: share is 'x'.*line 3: share is 'y'"),
        (",9823,,", "line 2: sample is empty"),
        ('salami,"9,913",,\nsalami,9.000,,', "line 2: taxid is '9,913'; write it without separators.*line 3"),
        ("salami,,0.5,", "line 2: no taxon"),
        ("salami,9823,55,", "line 2: share is '55'.*such as 0.35 or 35%"),
        ("salami,9823,much,", "line 2: share is 'much'"),
        ("salami,9823,,\nsalami,9823,,", "line 3: '9823' is already declared on line 2"),
        ("salami,9823,0.7,\nsalami,9913,0.7,", "line 3: the shares of 'salami' add up to more than 100 %"),
        ("salami,9823,,calibrator", "line 2: 'salami' is a calibrator, but share is empty"),
        ("salami,9823,,control", "line 2: 'salami' is no control in the sample sheet"),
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
    assert read(tmp_path, "sample,name,knd\nsalami,Bos,label\n") == {"salami": [Declared("Bos")]}
    assert "did you mean 'kind'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "heading", ["percent", "Percentage", "%", "Share (%)", "pct", "% w/w", "g/100 g", "mass_percent"]
)
def test_percentages_under_their_heading(tmp_path, heading):
    declared = read(tmp_path, f"sample;taxid;{heading}\nsalami;9913;99,5\nsalami;9823;0,5\nsalami;9796;0\n")
    assert [entry.share for entry in declared["salami"]] == [0.995, 0.005, 0]


@pytest.mark.parametrize("heading", ["Shares", "fraction", "Proportion", "declared_share"])
def test_fractions_under_their_heading(tmp_path, heading):
    assert read(tmp_path, f"sample,taxid,{heading}\nsalami,9913,0.5\n") == {"salami": [Declared("9913", 0.5)]}


@pytest.mark.parametrize("cell", ["0", "35 %"])
def test_shares_under_an_unknown_heading_are_refused(tmp_path, cell):
    with pytest.raises(MetashardError, match="the column 'Menge' seems to hold shares"):
        read(tmp_path, f"sample,taxid,Menge\nsalami,9796,{cell}\n")
    assert read(tmp_path, f"sample,taxid,fat %,share\nsalami,9796,{cell},\n") == {"salami": [Declared("9796")]}


def test_two_share_columns_must_agree(tmp_path):
    assert read(tmp_path, "sample,taxid,share,percent\nsalami,9913,0.35,35\n")["salami"][0].share == 0.35
    with pytest.raises(MetashardError, match="line 2: 'share' and 'percent' disagree"):
        read(tmp_path, "sample,taxid,share,percent\nsalami,9913,0.35,0\n")


def test_a_bare_number_beside_another_samples_percentages_is_pointed_out(tmp_path, capsys):
    assert read(tmp_path, "sample,taxid,share\nsalami,9913,80%\nKal_A,9913,0.5\n")["Kal_A"][0].share == 0.5
    assert "line 3: share '0.5' among percentages is read as a fraction" in capsys.readouterr().err


def test_a_table_as_pandas_and_r_write_it(tmp_path):
    declared = read(tmp_path, ",sample,taxid,name,share\n0,salami,9913.0,,NA\n1,salami,NA,Equus,0.0\n")
    assert declared == {"salami": [Declared("9913"), Declared("Equus", 0)]}


def test_rows_of_other_batches_get_one_warning(tmp_path, capsys):
    rows = "".join(f"lot_{at},9913,broken\n" for at in range(500))
    declared = read(tmp_path, f"sample,taxid,share\n{rows}salamy,9823,\nKAL_a,9913,1\n")
    assert declared == {"Kal_A": [Declared("9913", 1)]}
    (warning,) = capsys.readouterr().err.splitlines()
    assert "'lot_0' (line 2)" in warning
    assert "498 more; for 'salamy', did you mean 'salami'?" in warning


def test_the_share_may_say_traces(tmp_path):
    assert read(tmp_path, "item,ingredient,share\nsalami,horse,Traces\n") == {
        "salami": [Declared("horse", may_contain=True)]
    }


def test_replicates_are_declared_under_their_item(tmp_path):
    samples = [Sample("salami", ()), Sample("again", (), replicate_of="Salami"), Sample("b1", (), replicate_of="b")]
    (path := tmp_path / "declared.csv").write_text("sample,name\nSALAMI,pork\nb,beef\n")
    assert read_declared(path, samples) == {"Salami": [Declared("pork")], "b": [Declared("beef")]}
    path.write_text("sample,name\nb1,beef\n")
    with pytest.raises(MetashardError, match="line 2: 'b1' is a replicate of 'b'; declare it once"):
        read_declared(path, samples)


def test_a_control_needs_a_declaration():
    with pytest.raises(MetashardError, match="nothing says what the control 'pc' holds"):
        plan_reporting(complete({}), [Sample("pc", (), control=True)], TAXONOMY)


def planned(tmp_path, rows, with_taxonomy=True):
    """The full taxonomy also has pepper, a subspecies of cattle, a common name and a merged taxid."""
    full = [*ROWS, (13216, 1, "species", "Piper nigrum"), (77, CATTLE, "subspecies", "Bos taurus hungaricus")]
    names = [(taxid, name, "scientific name") for taxid, _, _, name in full] + [(13216, "black pepper", "common name")]
    (tmp_path / "nodes.dmp").write_text("".join(f"{row[0]}\t|\t{row[1]}\t|\t{row[2]}\t|\n" for row in full))
    (tmp_path / "names.dmp").write_text("".join(f"{at}\t|\t{name}\t|\t\t|\t{kind}\t|\n" for at, name, kind in names))
    (tmp_path / "merged.dmp").write_text(f"55\t|\t{CATTLE}\t|\n")
    (tmp_path / "declared.csv").write_text(f"sample,name,share,kind\n{rows}\n")
    config = {"declared": str(tmp_path / "declared.csv"), "taxonomy": str(tmp_path) if with_taxonomy else None}
    return plan_reporting(complete(config), SAMPLES, TAXONOMY).declared


def outcomes(declared):
    salami = made("salami", [finding(CATTLE, share=0.6), finding(HORSE, share=0.4)])
    batch = judge_batch([salami.sample], {"salami": salami.profile}, {}, declared, [], CRITERIA, TAXONOMY)
    return [(line.taxid, line.outcome) for line in batch.samples["salami"].lines]


@pytest.mark.parametrize("pepper", ["13216", "Piper nigrum", "Black Pepper"])
@pytest.mark.parametrize("beef", ["77", "55", "Bos_taurus_hungaricus"])
def test_a_spice_does_not_excuse_horse(tmp_path, pepper, beef):
    declared = planned(tmp_path, f"salami,{beef},98%,\nsalami,{pepper},2%,")
    assert [outcome for _, outcome in outcomes(declared)] == ["found", "not_tested", "undeclared"]
    assert outcomes(declared)[0][0] == CATTLE


def test_without_the_full_taxonomy_only_an_unknown_name_leaves_a_doubt(tmp_path, capsys):
    assert outcomes(planned(tmp_path, "salami,Bos taurus taurus,,\nsalami,13216,,", False))[2] == (HORSE, "undeclared")
    assert outcomes(planned(tmp_path, "salami,Pfred,,\nsalami,Bos taurus,,", False))[2] == (HORSE, "inconclusive")
    for name in ("Piper nigrum", "Black pepper", "water"):
        lines = outcomes(planned(tmp_path, f"salami,Bos taurus,,\nsalami,{name},,", False))
        assert lines[1:] == [(None, "not_tested"), (HORSE, "undeclared")]
    assert "no taxon or animal is known as 'Pfred', so the verdict stays open" in capsys.readouterr().err


def test_a_taxid_beside_the_name_of_another_species_is_pointed_out(tmp_path, capsys):
    (tmp_path / "declared.csv").write_text("sample,taxid,name\nsalami,9823,Bos taurus\nsalami,9796,Equus\n")
    plan_reporting(complete({"declared": str(tmp_path / "declared.csv")}), SAMPLES, TAXONOMY)
    (warning,) = capsys.readouterr().err.splitlines()
    assert "calls Sus scrofa 'Bos taurus'; the taxid counts" in warning


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("salami,Equus,0,\nsalami,Equus caballus,0.5,", "declares 'Equus caballus', and no 'Equus'"),
        ("salami,Sus scrofa,1,\nsalami,Sus scrofa domesticus,0,", "both count as Sus scrofa"),
        (
            "salami,Equus,0.5,calibrator\nsalami,Equus caballus,0.5,",
            "lists 'Equus caballus' and 'Equus', which includes",
        ),
    ],
)
def test_rows_that_contradict_each_other_are_refused(tmp_path, rows, message):
    with pytest.raises(MetashardError, match=message):
        planned(tmp_path, rows)
