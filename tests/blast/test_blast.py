"""`metashard blast` against the real BLAST+."""

import gzip
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from Bio.Data.CodonTable import standard_dna_table
from metashard.blast.database import load_database, make_database, open_database
from metashard.blast.fasta import read_fasta
from metashard.blast.gather import columns_with_ids, gather_hits
from metashard.blast.options import parse_columns
from metashard.blast.programs import ALPHABETS
from metashard.blast.search import search
from metashard.blast.splits import copy_split, stage
from metashard.errors import MetashardError

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("blastp"), reason="NCBI BLAST+ is not installed"),
]

ROOT = Path(__file__).parents[2]
QUERY = ROOT / "tests" / "data" / "proteins" / "pectobacterium.faa"
SUBJECT = QUERY.with_name("erwinia.faa")


@pytest.fixture(autouse=True)
def no_usage_reports(monkeypatch):
    monkeypatch.setenv("BLAST_USAGE_REPORT", "false")


def makeblastdb(fasta, alphabet, folder, *options):
    words = ["makeblastdb", "-dbtype", alphabet, "-title", "db", "-out", "db", *options]
    subprocess.run(words, input=fasta.read_bytes(), cwd=folder, check=True, capture_output=True)
    return folder / "db"


def unsplit(query, subject, *options, program="blastp", columns="std"):
    with tempfile.TemporaryDirectory() as folder:
        words = [program, "-db", makeblastdb(subject, ALPHABETS[program][1], Path(folder)), "-outfmt", f"6 {columns}"]
        hits = subprocess.run([*words, *options], input=query.read_bytes(), check=True, capture_output=True).stdout
    assert hits
    return hits


def blast(results, *words, query=QUERY, subject=SUBJECT, status=0, cwd=None):
    command = [sys.executable, "-m", "metashard", "blast", "--program", "blastp", "--cores", "2"]
    command += ["--query", query, "--subject", subject, "--results", results, *words]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=cwd)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def write_fasta(path, records):
    path.write_text("".join(f">{header}\n{sequence}\n" for header, sequence in records))
    return path


def genes(proteins, path):
    """DNA that codes for the proteins, with a few bases changed."""
    codons = {amino: codon for codon, amino in standard_dna_table.forward_table.items()}
    rng = random.Random(proteins.name)

    def gene(protein):
        bases = "".join(codons[amino] for amino in protein)
        return "".join(rng.choice("ACGT") if rng.random() < 0.02 else base for base in bases)

    return write_fasta(path, [(record.id, gene(record.sequence)) for record in read_fasta(proteins)])


@pytest.mark.parametrize(("splits", "queries"), [(1, 34), (3, 34), (16, 34), (5, 2)])
def test_hits_are_the_bytes_of_one_unsplit_run(tmp_path, splits, queries):
    query = write_fasta(tmp_path / "query.faa", list(read_fasta(QUERY))[:queries])
    blast(tmp_path, "--splits", splits, "--evalue", "1e-3", query=query)
    expected = unsplit(query, SUBJECT, "-evalue", "1e-3")
    assert (tmp_path / "hits.tsv").read_bytes() == expected

    rows = [line.split(b"\t") for line in expected.splitlines()]
    found = [len({row[column] for row in rows}) for column in (0, 1)]
    names, values = (line.split("\t") for line in (tmp_path / "hits_summary.tsv").read_text().splitlines())
    assert dict(zip(names, map(float, values))) == pytest.approx(
        {
            "queries": queries,
            "queries_with_hit": found[0],
            "query_share": found[0] / queries,
            "subjects": 34,
            "subjects_with_hit": found[1],
            "subject_share": found[1] / 34,
            "hits": len(rows),
        },
        rel=1e-5,
    )


@pytest.mark.parametrize(
    ("program", "columns"), [("blastn", "std"), ("blastx", "sseqid qframe stitle"), ("tblastn", "score qseqid sseqid")]
)
def test_the_other_programs_split_alike(tmp_path, program, columns):
    query_alphabet, subject_alphabet = ALPHABETS[program]
    query = genes(QUERY, tmp_path / "query.fna") if query_alphabet == "nucl" else QUERY
    subject = genes(SUBJECT, tmp_path / "subject.fna") if subject_alphabet == "nucl" else SUBJECT
    stage(read_fasta(query), query, tmp_path / "copy", tmp_path / "index")
    make_database(subject, subject_alphabet, tmp_path / "database.json")
    database, shown = load_database(tmp_path / "database.json"), parse_columns(columns)
    parts = [tmp_path / f"{split}.tsv" for split in range(3)]
    for split, part in enumerate(parts, 1):
        with tempfile.TemporaryFile() as file:
            copy_split(tmp_path / "copy", tmp_path / "index", split, len(parts), file)
            file.seek(0)
            search(program, file, database, columns_with_ids(shown), [], part)
    gather_hits(parts, shown, tmp_path / "hits.tsv")
    assert (tmp_path / "hits.tsv").read_bytes() == unsplit(query, subject, program=program, columns=columns)


def test_awkward_paths_an_untidy_query_and_a_database_of_the_users(tmp_path):
    folder = tmp_path / 'Ann\'s "best" $HOME {db}'
    folder.mkdir()
    database = makeblastdb(SUBJECT, "prot", folder)
    text = "\r\n".join(line if line[0] == ">" else line.lower() for line in QUERY.read_text().splitlines())
    query = folder / "my {query}; x.faa.gz"
    query.write_bytes(gzip.compress(text.encode("utf-8-sig")))
    results = 'Ann\'s "new" $(results)'
    options = "-max_hsps 1 -seg '12 2.2 2.5'"
    words = ["--splits", 2, "--columns", "qlen stitle qseq", f"--options={options}"]
    blast(results, *words, query=query.relative_to(tmp_path), subject=database.relative_to(tmp_path), cwd=tmp_path)
    expected = unsplit(QUERY, SUBJECT, *shlex.split(options), columns="qlen stitle qseq")
    assert (tmp_path / results / "hits.tsv").read_bytes() == expected


@pytest.mark.parametrize("name", ["a b", "a:b", "a 'b' \"c\""])
def test_a_database_is_known_by_all_its_volumes(tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    make_database(SUBJECT, "prot", folder / "database.json")
    prefix = load_database(folder / "database.json").prefix
    (folder / "alias.pal").write_text(f"TITLE alias\nDBLIST {prefix.relative_to(folder)}\n")
    alias = open_database(folder / "alias", "prot")
    assert alias.count_sequences() == 34
    assert [path.name for path in alias.files()] == ["alias.pal", "subject.pin", "subject.phr", "subject.psq"]
    with pytest.raises(MetashardError, match="a protein database, but this search needs a nucleotide one"):
        open_database(folder / "alias", "nucl")


def test_outputs_follow_the_options_there_and_back(tmp_path):
    for evalue in ("1e-50", "10", "1e-50"):
        blast(tmp_path, "--splits", 1, "--evalue", evalue)
        assert (tmp_path / "hits.tsv").read_bytes() == unsplit(QUERY, SUBJECT, "-evalue", evalue)
    done = blast(tmp_path, "--splits", 2, "--options=-matrix UNKNOWN", status=1)
    [error] = [line for line in done.stderr.splitlines() if line.startswith("metashard: error")]
    assert "UNKNOWN is not a supported matrix" in error
    assert not list(tmp_path.glob("*.tsv"))
    kept = sorted(tmp_path.glob("superseded/blast*/hits.tsv"), key=lambda path: path.parent.name)
    assert [path.read_bytes() for path in kept[1:]] == [unsplit(QUERY, SUBJECT, "-evalue", e) for e in ("10", "1e-50")]


def test_an_edited_output_is_kept_and_earlier_searches_are_not(tmp_path):
    blast(tmp_path, "--splits", 1, "--evalue", "1e-50")
    steps = len(list(tmp_path.glob(".work/metashard/blast/*")))
    blast(tmp_path, "--splits", 1)
    assert len(list(tmp_path.glob(".work/metashard/blast/*"))) == steps
    (tmp_path / "hits.tsv").write_text("reviewed")
    (tmp_path / "hits_summary.tsv").unlink()
    blast(tmp_path, "--splits", 1)
    assert (tmp_path / "hits.tsv").read_bytes() == unsplit(QUERY, SUBJECT)
    assert (tmp_path / "superseded/blast-2/hits.tsv").read_text() == "reviewed"


def test_a_users_file_of_the_same_name_is_left_alone(tmp_path):
    (tmp_path / "hits.tsv").write_text("mine")
    assert "hits.tsv: not written by metashard" in blast(tmp_path, status=1).stderr
    assert (tmp_path / "hits.tsv").read_text() == "mine"


def test_only_the_failed_split_is_searched_again(tmp_path, monkeypatch):
    # A blastp that notes each search's first query, and dies after its output while `fault` names that query.
    shim = tmp_path / "bin" / "blastp"
    shim.parent.mkdir()
    shim.write_text(
        f"""#!/bin/sh
real={shlex.quote(shutil.which("blastp"))}
[ "$1" = -help ] && exec "$real" "$@"
cd {shlex.quote(str(tmp_path))}
cat > query.$$
head -n 1 query.$$ >> searched
"$real" "$@" < query.$$
if grep -qFf fault query.$$; then kill -9 $$; fi
"""
    )
    shim.chmod(0o755)
    expected = unsplit(QUERY, SUBJECT)
    monkeypatch.setenv("PATH", f"{shim.parent}{os.pathsep}{os.environ['PATH']}")
    first = next(read_fasta(QUERY))
    (tmp_path / "fault").write_text(first.id)
    assert "killed by signal 9" in blast(tmp_path / "out", "--splits", 3, status=1).stderr
    assert not list((tmp_path / "out").glob("*.tsv"))
    assert len((tmp_path / "searched").read_text().splitlines()) == 3

    (tmp_path / "fault").write_text("nothing")
    blast(tmp_path / "out", "--splits", 3)
    assert (tmp_path / "searched").read_text().splitlines()[3:] == [f">{first.header}"]
    assert (tmp_path / "out" / "hits.tsv").read_bytes() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [(">a\n" + "ACGT" * 30, "nucleotides"), (">a\nMKV\n>a\nMLV\n", "duplicate id 'a'"), ("", "empty")],
    ids=["nucleotides", "duplicate", "empty"],
)
def test_a_bad_query_gets_one_line_and_no_output(tmp_path, content, message):
    query = tmp_path / "query.faa"
    query.write_text(content)
    [line] = blast(tmp_path, query=query, status=1).stderr.splitlines()
    assert line.startswith(f"metashard: error: {query}")
    assert message in line.removeprefix(f"metashard: error: {query}")
    assert not (tmp_path / "hits.tsv").exists()


def test_a_fault_at_the_end_of_a_large_query_is_reported_by_its_job(tmp_path):
    query = write_fasta(tmp_path / "query.faa", [(name, "MKVLE" * 600_000) for name in "aba"])
    stderr = blast(tmp_path, query=query, status=1).stderr
    assert "stage_sequences" in stderr
    assert f"metashard: error: {query}: duplicate id 'a' in records 1 and 3" in stderr
    assert not list(tmp_path.glob("*.tsv"))


def test_a_misspelt_column_is_refused(tmp_path):
    assert "did you mean bitscore?" in blast(tmp_path, "--columns", "qseqid bitsore", status=1).stderr


def test_the_workflow_runs_without_the_command(tmp_path):
    section = {"program": "blastp", "query": str(QUERY), "subject": str(SUBJECT), "splits": 2}
    (tmp_path / "config.json").write_text(json.dumps({"blast": section, "results": "out"}))
    words = ["--snakefile", ROOT / "Snakefile", "--configfile", "config.json", "--cores", "2", "homology"]
    subprocess.run([sys.executable, "-m", "snakemake", *words], cwd=tmp_path, check=True)
    assert (tmp_path / "out" / "hits.tsv").read_bytes() == unsplit(QUERY, SUBJECT)
