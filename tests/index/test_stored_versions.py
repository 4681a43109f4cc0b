"""A database of version 2, as its release wrote it. One of its two records of chicken is a pig's."""

import tarfile

import metashard
import pytest
from metashard.cli import main
from metashard.index.manifest import Manifest
from pipeline import EXAMPLE, ROOT, run_jobs


@pytest.fixture(autouse=True)
def in_the_old_folder(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/data/database-2.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def found(tmp_path, name):
    reads = metashard.Reads.from_sequences([(tmp_path / name).read_text().split()[1]] * 100, library="amplicon")
    return {row["name"]: row["status"] for row in metashard.Database("database").classify(reads).abundance.to_pylist()}


def test_it_opens_whole_and_stays_as_it_is(tmp_path, capsys):
    run_jobs(references="references.tsv", taxonomy="taxonomy", database="database")
    main(["verify", "database"])
    main(["info", "database"])
    said = capsys.readouterr().out
    assert "Database 11f611a854acf619" in said and "did not look for mislabelled references" in said
    assert found(tmp_path, "chicken.fa") == {"Gallus gallus": "present"}


def test_it_is_checked_when_it_grows(tmp_path):
    with open("references.tsv", "a") as table:
        table.write(f"{EXAMPLE}/genomes/NC_001640.fa.gz\t9796\t\n")
    run_jobs(references="references.tsv", taxonomy="taxonomy", database="database", update=True)
    assert [one.name for one in Manifest.of(tmp_path / "database").set_aside] == ["wrong"]
    assert found(tmp_path, "pig.fa") == {"Sus scrofa": "present"}
