"""Amplicons through a whole run, and through the library."""

import hashlib

import metashard
import pytest
from metashard.cli import main
from metashard.errors import MetashardError
from pipeline import rows_of, run_jobs
from simulate.amplicons import FORWARD, amplicons, insert, random_dna, reverse

COUNTS = {"Bos taurus": 1800, "Equus caballus": 200}


def write_plate(folder, samples):
    rows = ["sample\tfq1\tfq2\tlibrary\trole"]
    for name, reads in samples.items():
        for mate, strands in (("1", reads), ("2", map(reverse, reads))):
            records = (f"@r{at}\n{read[:90]}\n+\n{'F' * 90}\n" for at, read in enumerate(strands))
            (folder / f"{name}_{mate}.fq").write_text("".join(records))
        rows.append(f"{name}\t{name}_1.fq\t{name}_2.fq\tamplicon\t{'blank' * (name == 'water')}")
    (folder / "samples.tsv").write_text("\n".join(rows) + "\n")
    return {"samples": folder / "samples.tsv", "results": folder / "results"}


def test_a_plate_with_a_blank_and_a_declaration(mitogenomes, rng, tmp_path):
    reads = amplicons(rng, COUNTS | {random_dna(rng, 70): 50})
    config = write_plate(tmp_path, {"burger": reads, "water": amplicons(rng, {"Equus caballus": 3})})
    (declared := tmp_path / "declared.tsv").write_text("sample\ttaxid\tshare\nburger\t9913\t100%\nburger\t9823\t0\n")
    run_jobs(**config, database=mitogenomes, primers="meat-16s", declared=declared)
    results = config["results"]

    horse = next(row for row in rows_of(results / "abundance.tsv") if row["name"] == "Equus caballus")
    assert (horse["genome_share"], horse["blank_reads"]) == ("0.1", "3")
    outcomes = {row["name"]: row["outcome"] for row in rows_of(results / "declarations.tsv")}
    expected = {"Bos taurus": "found", "Sus scrofa": "absent", "Equus caballus": "undeclared", "root": "unidentified"}
    assert outcomes == expected
    variant = rows_of(results / "samples/burger/variants.tsv")[1]
    assert (variant["sequence"], variant["reads"], variant["fate"]) == (insert("Equus caballus"), "200", "assigned")
    assert variant["reference"] == "simulated_horse"
    page = (results / "samples/burger/report.html").read_text()
    assert "shares of reads" in page.lower() and variant["sequence"] in page

    assert [(row["marker"], row["name"]) for row in rows_of(results / "markers.tsv")][:2] == [
        ("meat-16s", name) for name in COUNTS
    ]
    assert sum(int(row["reads"]) for row in rows_of(results / "read_fates.tsv") if row["sample"] == "burger") == 2050
    matrix = {row["id"]: row for row in rows_of(results / "variant_matrix.tsv")}
    row = matrix[hashlib.md5(insert("Equus caballus").encode()).hexdigest()]
    assert (row["burger"], row["water"], row["taxon"][-26:]) == ("200", "3", "g__Equus;s__Equus caballus")
    genera = {row["name"]: row["burger"] for row in rows_of(results / "genus_matrix.tsv")}
    assert genera == {"Bos": "1800", "Equus": "200", "like no reference": "50"}

    output = tmp_path / "horse.fq"
    main(["extract", "--results", str(results), "--sample", "burger", "--taxon", "9796", "--output", str(output)])
    firsts = output.read_text().splitlines()[1::8]
    assert len(firsts) == 200 and sum(insert("Equus caballus")[:60] in read for read in firsts) > 150


def test_a_malformed_primer_file_stops_the_run_before_any_job(mitogenomes, rng, tmp_path):
    config = write_plate(tmp_path, {"burger": amplicons(rng, {"Bos taurus": 20})})
    (primers := tmp_path / "primers.fa").write_text(f">f\n{FORWARD}\n>r\nTCCGAGG?\n")
    with pytest.raises(MetashardError, match=r"primers\.fa, line 4"):
        run_jobs(**config, database=mitogenomes, primers=primers)
    assert not config["results"].exists()


def test_the_library(mitogenomes, rng):
    database = metashard.Database(mitogenomes)
    reads = metashard.Reads.from_sequences(amplicons(rng, COUNTS), primers="meat-16s")
    result = database.classify(reads)
    assert dict(zip(*result.abundance.select(["name", "reads"]).to_pydict().values())) == COUNTS
    assert result.reads["taxid"].to_pylist().count(9796) == 200
    assert database.estimate(reads, database.query(reads, 0)).abundance == result.abundance
