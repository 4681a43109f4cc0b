import json
from dataclasses import replace

import pytest
from metashard.entries import Sample
from metashard.exports import RUN_FILES, SAMPLE_FILES
from metashard.exports.cami import sample_id
from metashard.taxonomy.sources import load_taxonomy
from simulate.profiles import SAUSAGE, TAXONOMY, profile, write_reads, write_results


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return write_results(tmp_path_factory.mktemp("results"))


def rows(path):
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_declared_files_are_written_whatever_the_order_of_the_counts(tmp_path):
    backwards = dict(reversed(SAUSAGE.direct_reads.items()))
    files = contents(write_results(tmp_path / "a", [SAUSAGE]))
    assert files.keys() == {*RUN_FILES, *(f"sausage/{name}" for name in SAMPLE_FILES)}
    reordered = replace(SAUSAGE, direct_reads=backwards, findings=SAUSAGE.findings[::-1])
    assert contents(write_results(tmp_path / "b", [reordered])) == files


def test_kraken_report(results):
    assert rows(results / "sausage/kraken.report") == [
        [" 10.00", "100", "100", "U", "0", "unclassified"],
        [" 90.00", "900", "10", "R", "1", "root"],
        [" 89.00", "890", "0", "R1", "131567", "  cellular organisms"],
        [" 89.00", "890", "0", "D", "2759", "    Eukaryota"],
        [" 89.00", "890", "90", "C", "40674", "      Mammalia"],
        [" 60.00", "600", "0", "G", "9903", "        Bos"],
        [" 60.00", "600", "600", "S", "9913", "          Bos taurus"],
        [" 20.00", "200", "0", "G", "9822", "        Sus"],
        [" 20.00", "200", "150", "S", "9823", "          Sus scrofa"],
        ["  5.00", "50", "50", "S1", "9825", "            Sus scrofa domesticus"],
    ]


def test_bracken_adds_the_reads_handed_down(results):
    assert rows(results / "sausage/bracken.tsv")[1:] == [
        ["Bos taurus", "9913", "S", "600", "75", "675", "0.7500000000"],
        ["Sus scrofa", "9823", "S", "200", "25", "225", "0.2500000000"],
    ]


def test_bracken_counts_nested_rows_once_and_never_takes_away(results):
    assert [row[:6] for row in rows(results / "pâté 1/bracken.tsv")[1:]] == [
        ["Bos taurus", "9913", "S", "59", "0", "59"],
        ["Bos", "9903", "G", "40", "0", "40"],
    ]


def test_cami_holds_genome_shares_at_each_rank(results):
    assert rows(results / "pâté 1/cami.profile")[4:] == [
        ["2759", "superkingdom", "2759", "Eukaryota", "100.000000"],
        ["40674", "class", "2759||40674", "Eukaryota||Mammalia", "100.000000"],
        ["9903", "genus", "2759||40674|||9903", "Eukaryota||Mammalia|||Bos", "100.000000"],
        ["9913", "species", "2759||40674|||9903|9913", "Eukaryota||Mammalia|||Bos|Bos taurus", "75.000000"],
    ]


def test_cami_percentages_never_round_past_100(tmp_path):
    shares = {9913: 1 / 6, 9823: 1 / 6, 9796: 2 / 3}
    write_results(tmp_path, [profile("x", 0, {}, *((taxid, "present", 1, share) for taxid, share in shares.items()))])
    assert [row[4] for row in rows(tmp_path / "x/cami.profile")[-3:]] == ["66.666666", "16.666666", "16.666666"]


def test_cami_sample_ids_are_restricted_and_distinct():
    ids = [sample_id(name) for name in ("a_1", "a 1", "a-1")]
    assert [each[:3] for each in ids] == ["a_1"] * 3
    assert ids[0] == "a_1"
    assert len(set(ids)) == 3


def test_krona_has_direct_counts(results):
    assert [(row[0], row[-1]) for row in rows(results / "sausage/krona.txt")] == [
        ("100", "unassigned"),
        ("10", "10"),  # the root has no name
        ("90", "Mammalia"),
        ("150", "Sus scrofa"),
        ("50", "Sus scrofa domesticus"),
        ("600", "Bos taurus"),
    ]


def test_a_blank_gives_zeros(results):
    assert [row[:4] for row in rows(results / "blank/kraken.report")] == [["  0.00", "0", "0", code] for code in "UR"]
    assert rows(results / "blank/krona.txt") == [["0", "unassigned"]]
    assert rows(results / "blank/bracken.tsv")[1:] == [["unclassified", "0", "U", "0", "0", "0", "0.0"]]


def test_matrix_and_biom(results):
    lineage = "d__Eukaryota;p__;c__Mammalia;o__;f__;g__"
    assert rows(results / "matrix.tsv") == [
        ["taxid", "name", "rank", "lineage", "sausage", "pâté 1", "blank"],
        ["9823", "Sus scrofa", "species", f"{lineage}Sus;s__Sus scrofa", "225", "0", "0"],
        ["9903", "Bos", "genus", f"{lineage}Bos;s__", "0", "40", "0"],
        ["9913", "Bos taurus", "species", f"{lineage}Bos;s__Bos taurus", "675", "59", "0"],
    ]
    assert json.loads((results / "matrix.biom").read_text())["data"] == [
        [0, 0, 225],
        [1, 1, 40],
        [2, 0, 675],
        [2, 1, 59],
    ]


def test_dna_shares_account_for_each_whole_sample(tmp_path):
    cattle, pig, horse = SAUSAGE.findings
    findings = [replace(cattle, dna_share=0.5), replace(horse, status="relative", dna_share=0.125)]
    by_hits = replace(SAUSAGE, sample="hits", method="hits")  # it has shares of reads alone
    table = rows(write_results(tmp_path, [replace(SAUSAGE, findings=findings), by_hits]) / "dna_shares.tsv")
    assert [(name, *shares) for _, name, _, _, *shares in table[1:]] == [
        ("relative of Equus caballus", "0.125", "0"),
        (pig.name, "0", "0.225"),
        (cattle.name, "0.5", "0.675"),
        ("unknown", "0.375", "0.1"),
    ]


def test_a_source_has_one_row_whatever_its_status(tmp_path):
    present = profile("a", 100, {9913: 90}, (9913, "present", 90, 1.0))
    border = profile("b", 100, {9913: 70}, (9913, "ambiguous", 70, 1.0))
    assert [row[:2] + row[4:] for row in rows(write_results(tmp_path, [present, border]) / "matrix.tsv")[1:]] == [
        ["9913", "Bos taurus", "90", "70"]
    ]


@pytest.mark.parametrize("taxid", [9913, 9903], ids=["at its species", "at its genus"])
def test_a_relative_is_counted_in_every_format(tmp_path, taxid):
    sample = profile("x", 1000, {9823: 600}, (9823, "present", 600, 1.0), (taxid, "relative", 200, None))
    sample.findings[1].members = [9913]
    write_results(tmp_path, [sample])
    for name, count in {"matrix": "200", "dna_shares": "0.2", "genome_shares": ""}.items():
        (row,) = (row for row in rows(tmp_path / f"{name}.tsv") if row[1] == "relative of Bos taurus")
        assert (row[0], row[4]) == ("9903", count)
    assert [(row[1], row[4]) for row in rows(tmp_path / "genus_matrix.tsv")[1:]] == [("Sus", "600"), ("Bos", "200")]
    biom = json.loads((tmp_path / "matrix.biom").read_text())
    assert (biom["rows"][1]["id"], biom["data"][1]) == ("9903:relative_of_Bos_taurus", [1, 0, 200])
    kraken = {row[4]: row[1] for row in rows(tmp_path / "x/kraken.report")}
    assert (kraken["0"], kraken["9903"], "9913" in kraken) == ("200", "200", False)
    assert rows(tmp_path / "x/bracken.tsv")[2][:6] == ["Bos", "9903", "G", "0", "200", "200"]
    krona = {row[-1]: row[0] for row in rows(tmp_path / "x/krona.txt")}
    assert krona == {"unassigned": "200", "Sus scrofa": "600", "relative of Bos taurus": "200"}
    cami = {row[0]: row[4] for row in rows(tmp_path / "x/cami.profile")[4:]}
    assert (cami["9903"], cami["9823"], "9913" in cami) == ("25.000000", "75.000000", False)
    write_results(tmp_path, [replace(sample, shared_clade=9822)])
    assert rows(tmp_path / "x/cami.profile")[-1][::4] == ["9823", "100.000000"]


def test_a_group_keeps_its_name_and_names_its_genera(tmp_path):
    sample = profile("x", 100, {40674: 90}, (40674, "ambiguous", 90, 1.0))
    sample.findings[0] = replace(sample.findings[0], name="Bos taurus or Sus scrofa", members=[9913, 9823])
    write_results(tmp_path, [sample])
    assert rows(tmp_path / "matrix.tsv")[1][:2] == ["40674", "Bos taurus or Sus scrofa"]
    assert rows(tmp_path / "genus_matrix.tsv")[1][:2] == ["40674", "Bos or Sus"]


def test_the_dumps_can_be_loaded_again(results):
    assert load_taxonomy(results / "taxonomy", map(str, TAXONOMY.taxa))[0] == TAXONOMY


@pytest.mark.parametrize("pairs", [0, 1, 70_000])
def test_per_read_text(tmp_path, pairs):
    expected = "".join(f"C\tr{2 * n}\t9913\t150\t0:0\nU\tr{2 * n + 1}\t0\t150\t0:0\n" for n in range(pairs))
    assert write_reads(tmp_path, [9913, 0] * pairs).read_text().splitlines() == expected.splitlines()


def test_the_host_is_in_no_export(tmp_path):
    """Its reads change no file, and reads.parquet still names it."""
    with_host = replace(SAUSAGE, reads=SAUSAGE.reads + 5000, host_reads=5000)
    assert contents(write_results(tmp_path / "a", [with_host])) == contents(write_results(tmp_path / "b", [SAUSAGE]))
    lines = rows(write_reads(tmp_path, [9606, 9913, 0, 9606, 40674], with_host))
    assert [line[1:3] for line in lines] == [["r1", "9913"], ["r2", "0"], ["r4", "40674"]]


def test_genome_shares_by_sample(results):
    assert [row[1:2] + row[4:] for row in rows(results / "genome_shares.tsv")] == [
        ["name", "sausage", "pâté 1", "blank"],
        ["Sus scrofa", "0.2", "0", "0"],
        ["Bos", "0", "0.25", "0"],
        ["Bos taurus", "0.8", "0.75", "0"],
    ]


def test_an_undefined_share_is_not_zero(tmp_path):
    write_results(tmp_path, [profile("x", 9, {}, (9913, "present", 9, None))])
    assert rows(tmp_path / "genome_shares.tsv")[1][4:] == [""]


def test_reads_by_assembly(tmp_path):
    cattle, pig, horse = (replace(row, assembly_reads={"a": 1, "b": 3, "c": 0}) for row in SAUSAGE.findings)
    write_results(tmp_path, [replace(SAUSAGE, findings=[cattle, replace(pig, assembly_reads={}), horse])])
    assert rows(tmp_path / "assembly_reads.tsv")[1:] == [
        ["sausage", "9913", "Bos taurus", "b", "3", "0.75"],
        ["sausage", "9913", "Bos taurus", "a", "1", "0.25"],
    ]


def test_the_sheets_columns_are_biom_metadata(tmp_path):
    write_results(tmp_path, [SAUSAGE], [Sample("failed", ()), Sample("sausage", (), extra={"Lot": "007"})])
    assert json.loads((tmp_path / "matrix.biom").read_text())["columns"] == [
        {"id": "sausage", "metadata": {"platform": "illumina", "library": "shotgun", "role": "sample", "Lot": "007"}}
    ]
