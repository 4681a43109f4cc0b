"""A plate of amplicons is shared among processes."""

import pytest
from metashard.errors import MetashardError
from pipeline import run_jobs
from simulate.amplicons import amplicons
from simulate.reads import fastq


@pytest.fixture
def plate(mitogenomes, rng, tmp_path):
    for well in range(12):
        reads = amplicons(rng, {"Bos taurus": 100, "Equus caballus": 10 * well})
        (tmp_path / f"{well}.fq").write_bytes(fastq((f"r{at}", read) for at, read in enumerate(reads)))
    (tmp_path / "samples.tsv").write_text("sample\tfq1\n" + "".join(f"w{well}\t{well}.fq\n" for well in range(12)))
    return {"samples": tmp_path / "samples.tsv", "database": mitogenomes, "primers": "meat-16s"}


def test_the_processes_change_no_byte(plate, tmp_path):
    alone, shared = (run_jobs(**plate, results=tmp_path / f"on-{threads}", threads=threads) for threads in (1, 2))
    assert alone == shared


def test_a_bad_sample_in_each_process_is_named_and_spares_the_others(plate, tmp_path):
    for well in (2, 5):
        with (tmp_path / f"{well}.fq").open("ab") as file:
            file.write(b"@cut\nAC")
    with pytest.raises(MetashardError, match=r"2\.fq: record .* is cut off.*5\.fq: record .* is cut off"):
        run_jobs(**plate, results=tmp_path / "results", threads=2)
    assert len(list((tmp_path / "results").rglob("profile"))) == 10
