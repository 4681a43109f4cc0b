"""Databases and results as earlier releases wrote them. Every later release must open and extend them."""

import json
import shutil
import tarfile

import metashard as library
import pyarrow.parquet as pq
import pytest
from pipeline import EXAMPLE, ROOT, metashard, result_bytes, rows_of, run_jobs
from simulate.amplicons import mitogenome
from simulate.mirror import write_release

BEEF = {"Bos taurus": 0.671, "Sus scrofa": 0.262, "Equus caballus": 0.067}
TABLES = ["abundance", "summary", "declarations", "calibration", "validation"]


def unpacked(release, folder):
    with tarfile.open(ROOT / f"tests/data/release-{release}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def lab(tmp_path):
    return unpacked(1, tmp_path)


def shares(results, sample):
    rows = (row for row in rows_of(results / "abundance.tsv") if row["sample"] == sample)
    return {row["name"]: float(row["genome_share"]) for row in rows if row["status"] == "present"}


@pytest.mark.parametrize(
    ("release", "tables"),
    [(1, TABLES[:2]), (2, TABLES), (3, TABLES)],
)
def test_both_folders_verify_and_open_whole(tmp_path, release, tables):
    lab = unpacked(release, tmp_path)
    for folder in ("database", "results"):
        metashard("verify", lab / folder)
    database, results = library.Database(lab / "database"), library.load_results(lab / "results")
    assert database.id == json.loads((lab / "database/database.json").read_text())["id"]
    assert sorted(database.genomes["taxid"].to_pylist()) == [9793, 9796, 9823, 9913]
    for name in tables:
        rows = rows_of(lab / "results" / f"{name}.tsv")
        assert rows
        for loaded, written in zip(getattr(results, name).to_pylist(), rows, strict=True):
            written.pop("format_version", None)  # a loaded table has the present layout
            for column, text in written.items():
                if isinstance(loaded[column], float):
                    assert loaded[column] == pytest.approx(float(text), rel=1e-5), (name, column)
                else:
                    assert text == ("" if loaded[column] is None else str(loaded[column])), (name, column)
    for sample in results.summary["sample"].to_pylist():
        assert results.reads(sample) == pq.read_table(lab / "results/samples" / sample / "reads.parquet")


@pytest.mark.parametrize(("release", "references"), [(2, None), (3, None), (3, "builtin:food")])
def test_the_database_and_the_calibration_serve_a_new_run_in_their_folder(tmp_path, release, references):
    """Release 3 had builtin:food in the package. Its database needs no download."""
    lab = unpacked(release, tmp_path)
    before, old_results = result_bytes(lab / "database"), result_bytes(lab / "results")
    (lab / "samples.tsv").write_text("sample\tfq1\nburger\treads/burger.fa.gz\n")
    folders = {"database": lab / "database", "samples": lab / "samples.tsv", "results": lab / "results"}
    calibration = shutil.copy(lab / "results/calibration.tsv", lab)
    run_jobs(**folders, references=references, calibration=calibration, required_limit=0.05)
    rows = (row for row in rows_of(lab / "results/abundance.tsv") if row["status"] == "present")
    recipe = {"Bos taurus": 0.8, "Equus caballus": 0.2}
    assert {row["name"]: float(row["mass_share"]) for row in rows} == pytest.approx(recipe, abs=0.015)
    assert result_bytes(lab / "database") == before
    assert [result_bytes(kept) for kept in lab.glob("results/superseded/*")] == [old_results]


def test_the_database_answers_unchanged_and_the_results_take_another_sample(lab):
    before, old_results = result_bytes(lab / "database"), result_bytes(lab / "results")
    with (lab / "samples.tsv").open("a") as sheet:
        sheet.write(f"more\t{EXAMPLE}/reads/beef_sausage_R1.fastq.gz\t{EXAMPLE}/reads/beef_sausage_R2.fastq.gz\t\tB2\n")
    done = metashard("run", "--database", "database", "--samples", "samples.tsv", "--results", "results", cwd=lab)
    assert shares(lab / "results", "beef") == pytest.approx(BEEF, abs=0.02)
    assert shares(lab / "results", "more").keys() == BEEF.keys()
    assert result_bytes(lab / "database") == before
    metashard("verify", lab / "results")

    metashard("clean", lab / "results")
    [kept] = lab.glob("results/superseded/*")
    assert f"they are now in {kept}" in done.stderr
    assert result_bytes(kept) == old_results
    metashard("verify", kept)
    assert library.load_results(kept).summary["sample"].to_pylist() == ["beef", "blank"]


def test_the_database_grows(lab):
    with (lab / "references.tsv").open("a") as table:
        table.write(f"{EXAMPLE}/genomes/NC_001323.fa.gz\t9031\tchicken\n")
    shards = {path: path.read_bytes() for path in (lab / "database/shards").iterdir()}
    inputs = "--references", "references.tsv", "--taxonomy", "taxonomy", "--database", "database"
    metashard("build", *inputs, "--update", cwd=lab)
    metashard("verify", lab / "database")
    assert all(path.read_bytes() == content for path, content in shards.items())
    reads = library.Reads.from_files(*sorted(EXAMPLE.glob("reads/poultry_*")))
    rows = library.Database(lab / "database").classify(reads).abundance.to_pylist()
    assert {row["name"] for row in rows if row["status"] == "present"} == {"Gallus gallus", "Sus scrofa"}


def test_a_fetched_folder_of_release_3_is_repeated_and_grows(tmp_path):
    lab = unpacked(3, tmp_path)
    records = [("NC_999999.1 Bos taurus", mitogenome("Bos taurus")), ("NC_999998.1 Sus scrofa", "ACGT")]
    write_release(lab / "mirror", 231, [records])
    metashard("fetch", "fetched/references.lock", "--output", "again", "--mirror", "mirror", cwd=lab)
    assert rows_of(lab / "again/references.tsv") == rows_of(lab / "fetched/references.tsv")
    (lab / "species.txt").write_text("Sus scrofa\n")
    metashard("fetch", "species.txt", "--organelles", "--output", "fetched", "--mirror", "mirror", cwd=lab)
    assert [row["name"] for row in rows_of(lab / "fetched/references.tsv")] == ["Bos taurus", "Sus scrofa"]
