"""What the blanks of a run add to the other samples' rows."""

import pytest
from findings import ON_THE_ZOO
from metashard import load_results
from pipeline import run_jobs
from simulate.species import TAXIDS, mixture, zoo

pytestmark = ON_THE_ZOO
SAMPLES = {
    "sausage": {"cattle": 3000, "horse": 1500, "duck": 40, "sheep": 300},
    "venison": {"deer": 500},
    "blank_traces": {"duck": 6, "cattle": 2, "sheep": 2},
    "blank_horse": {"horse": 100},
    "blank_deer": {"deer": 200},
    "blank_empty": {},
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, sheet = tmp_path_factory.mktemp("blanks"), "sample\tfq1\trole\n"
    for name, counts in SAMPLES.items():
        pairs = enumerate(zip(*mixture(**counts)))
        (folder / f"{name}.fa").write_text("".join(f">{at}\n{mate}\n" for at, mates in pairs for mate in mates))
        sheet += f"{name}\t{name}.fa\t{'blank' * name.startswith('blank')}\n"
    (folder / "samples.tsv").write_text(sheet)
    database, targets = zoo(tmp_path_factory.getbasetemp()), "Ovis aries,Sus scrofa"
    run_jobs(database=database, samples=folder / "samples.tsv", results=folder / "results", targets=targets)
    return load_results(folder / "results")


def rows_of(results, sample):
    return {row["taxid"]: row for row in results.abundance.to_pylist() if row["sample"] == sample}


def test_a_finding_is_flagged_where_a_blank_could_explain_it(results):
    rows = rows_of(results, "sausage")
    assert {taxid for taxid, row in rows.items() if row["blank_flag"]} == {TAXIDS["duck"]}
    duck = rows[TAXIDS["duck"]]
    assert (duck["status"], duck["reads"], duck["blank_reads"]) == ("present", 40, 6)  # nothing is subtracted
    assert [rows[TAXIDS[name]]["blank_reads"] for name in ("horse", "donkey", "sheep", "pig")] == [100, 0, 2, 0]


def test_a_stranger_in_a_blank_flags_the_relative(results):
    (row,) = (row for row in rows_of(results, "venison").values() if row["status"] == "relative")
    assert "a blank could explain it" in row["blank_flag"]


def test_blanks_are_not_compared_with_each_other(results):
    assert rows_of(results, "blank_horse")[TAXIDS["horse"]]["blank_reads"] is None
    assert results.summary["role"].to_pylist() == ["sample"] * 2 + ["blank"] * 4
