"""BLAST's second opinion on minor findings and unassigned reads."""

import os
import random
import shutil
import struct
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from metashard.blast.database import Database, load_database
from metashard.confirm.matches import organism
from metashard.confirm.opinion import second_opinion
from metashard.confirm.sampling import choose_rows
from metashard.entries import Lane, Sample
from metashard.model.result import Profile
from metashard.results import manifest
from pipeline import errors_of, rows_of
from simulate.project import Project
from simulate.reads import dna, fastq

needs_blast = pytest.mark.skipif(not shutil.which("blastn"), reason="NCBI BLAST+ is not installed")
pytestmark = pytest.mark.xdist_group("confirm")
CONFIRM = "--set", "confirm=true", "confirm_below=0.3", "confirm_reads=40", "confirm_database=other db/deer"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Beef with a fifth of horse, and a second sample of an unknown deer and of noise."""
    project, rng = Project(tmp_path_factory.mktemp("confirm")), random.Random(1)
    deer, folder = dna(rng, 5000), project.folder / "other db"
    folder.mkdir()
    (folder / "deer.fa").write_text(
        f">X1.1 PREDICTED: Cervus <script> part 1\n{deer}\n>X2.1 Dama dama\n{dna(rng, 500)}\n"
    )
    subprocess.run(["makeblastdb", "-in", "deer.fa", "-dbtype", "nucl", "-out", "deer"], cwd=folder, check=True)
    reads = [deer[at : at + 100] for at in range(0, 3000, 100)] + [dna(rng, 100) for _ in range(9)] + [""]
    (project.folder / "game.fq").write_bytes(fastq((f"read{at}x", bases) for at, bases in enumerate(reads)))
    with (project.folder / "samples.tsv").open("a") as sheet:
        sheet.write("game\tgame.fq\n")
    project.run(*CONFIRM)
    return project


@needs_blast
@pytest.mark.slow
def test_a_minor_finding_is_supported_and_a_major_one_is_not_searched(project):
    (row,) = (row for row in rows_of(project.results / "confirm.tsv") if row["reads_of"] == "finding")
    assert (row["sample"], row["name"], row["searched"], row["verdict"]) == (
        "beef",
        "Equus caballus",
        "40",
        "supported",
    )
    assert float(row["agreement"]) == int(row["agreed"]) / 40 > 0.7
    assert float(row["identity"]) > 0.99


@needs_blast
@pytest.mark.slow
def test_unassigned_reads_point_to_the_stranger(project):
    rows = [
        (row["name"], row["agreement"]) for row in rows_of(project.results / "confirm.tsv") if row["sample"] == "game"
    ]
    assert rows == [("Cervus <script>", "0.75"), ("no match", "0.25")]
    page = (project.results / "samples/game/report.html").read_text()
    assert "Second opinion from BLAST" in page and "Cervus &lt;script&gt;" in page


@needs_blast
@pytest.mark.slow
def test_reads_under_a_wrong_name_are_not_supported(project):
    folder = project.results / "samples/beef"
    profile = Profile.load(folder / "profile.json")
    next(finding for finding in profile.findings if finding.taxid == 21).members = [22]
    references = list(map(load_database, project.results.glob(".work/metashard/blast/*/*/database.json")))
    sample = manifest.samples_of(manifest.read(project.results))[0]
    (check,) = second_opinion(profile, sample, folder / "reads.parquet", references, None, 0.3, 40, 1)
    assert (check.verdict, check.agreed) == ("not supported", 0)


@needs_blast
@pytest.mark.slow
def test_switching_it_off_leaves_no_opinion_and_reruns_only_the_reports(project):
    done = project.run()
    try:
        assert "query" not in done.stderr and "report" in done.stderr
        assert not (project.results / "confirm.tsv").exists()
        assert "BLAST" not in (project.results / "samples/beef/report.html").read_text()
    finally:
        project.run(*CONFIRM)


@needs_blast
@pytest.mark.parametrize("has_names", [True, False])
def test_a_databases_own_taxids_and_names_come_before_its_titles(tmp_path, has_names):
    rng = random.Random(2)
    contigs = {"a Red deer contig": dna(rng, 300), "b Scaffold 12": dna(rng, 300), "c Scaffold 12": dna(rng, 300)}
    (tmp_path / "db.fa").write_text("".join(f">{title}\n{bases}\n" for title, bases in contigs.items()))
    (tmp_path / "taxids").write_text("a 9860\nb 9860\nc 30532\n")
    command = "makeblastdb -in db.fa -dbtype nucl -out db -parse_seqids -taxid_map taxids"
    subprocess.run(command.split(), cwd=tmp_path, check=True)
    if has_names:  # NCBI's taxdb: an index of a magic number, a count, four zeros, and each taxid with its offset
        red, fallow = b"Cervus elaphus\tred deer\tmammals\tE", b"Dama dama\tfallow deer\tmammals\tE"
        (tmp_path / "taxdb.btd").write_bytes(red + fallow)
        (tmp_path / "taxdb.bti").write_bytes(struct.pack(">2I16x4I", 0x8739, 2, 9860, 0, 30532, len(red)))
    (tmp_path / "x.fq").write_bytes(fastq((f"r{at}x", bases[:100]) for at, bases in enumerate(contigs.values())))
    pq.write_table(pa.table({"taxid": [0, 0, 0]}), table := tmp_path / "reads.parquet")
    sample, profile = Sample("x", (Lane(tmp_path / "x.fq"),)), Profile("x", "align", "", 3, 0, {}, [])
    checks = second_opinion(profile, sample, table, [], Database(tmp_path / "db", "nucl"), 0.05, 10, 1)
    names = ("Cervus elaphus", "Dama dama") if has_names else ("Red deer", "Scaffold 12")
    assert [(check.taxid, check.name, check.agreed) for check in checks[:-1]] == [*zip((9860, 30532), names, (2, 1))]


def test_without_blast_it_says_how_to_install_it(tmp_path):
    done = Project(tmp_path).run("--set", "confirm=true", fails=True, env=os.environ | {"PATH": ""})
    assert "apt install ncbi-blast+" in errors_of(done)[0]


def test_the_draw_is_seeded_and_from_the_whole_file(tmp_path):
    taxids = np.arange(200_000, dtype=np.int32) % 3
    pq.write_table(pa.table({"taxid": taxids}), tmp_path / "reads.parquet")
    chosen = choose_rows(tmp_path / "reads.parquet", [1, 7], 50)
    lowest = [row for row in np.argsort(np.random.PCG64(1).random_raw(len(taxids))) if taxids[row] == 1][:50]
    assert chosen == {1: sorted(lowest), 7: []}


@pytest.mark.parametrize(
    ("subject", "title", "name"),
    [
        ("ref|NC_1.1|", "Cervus elaphus mitochondrion, complete genome", "Cervus elaphus"),
        ("NC_1.1", "NC_1.1 UNVERIFIED: Cervus elaphus, partial", "Cervus elaphus"),
        ("X1.1", "Candidatus Pelagibacter ubique HTCC1062", "Candidatus Pelagibacter ubique"),
        ("contig7", "contig7", "contig7"),
        ("contig7", "N/A", "contig7"),
    ],
)
def test_a_match_is_named_by_its_organism(subject, title, name):
    assert organism(subject, title) == name
