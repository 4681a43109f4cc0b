"""Reading, checking and splitting sequences, and planning. None of it needs BLAST+."""

import gzip
import io
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from metashard.blast.fasta import Record, checked, read_fasta
from metashard.blast.gather import gather_hits
from metashard.blast.options import parse_columns, parse_options
from metashard.blast.plan import make_plan
from metashard.blast.splits import copy_split, count_records, stage
from metashard.errors import MetashardError

PROTEINS = Path(__file__).parents[1] / "data" / "proteins" / "erwinia.faa"


def staged(folder, content, alphabet="prot"):
    source = folder / "in.fa"
    source.write_bytes(content)
    stage(checked(read_fasta(source), alphabet, source), source, folder / "copy", folder / "index")
    return (folder / "copy").read_bytes()


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"\n", b" \n\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        bytes.rstrip,
        lambda text: text.replace(b"\n>", b">"),
        lambda text: b"; a note\n" + text.replace(b"\n>", b"\n# more\n\xef\xbb\xbf>"),
        gzip.compress,
    ],
    ids=["crlf", "cr", "blanks", "bom", "no final newline", "joined", "comments", "gzip"],
)
def test_files_as_users_save_them_read_alike(tmp_path, save):
    assert staged(tmp_path, save(PROTEINS.read_bytes())) == staged(tmp_path, PROTEINS.read_bytes())


@pytest.mark.parametrize(
    ("content", "alphabet", "message"),
    [
        (b"", "prot", "empty"),
        (b"\n\n", "nucl", "empty"),
        (b">a\nMKV\n>b\n>c\nMKV\n", "prot", r"record 2 \(b\): no sequence"),
        (b">a x\nMKV\n>b\nMKV\n>a y\nMLV\n", "prot", "duplicate id 'a' in records 1 and 3"),
        (b">a\nMKV\n>b\n" + b"acgt" * 20, "prot", r"record 2 \(b\): nucleotides"),
        (b">a\nACGTACGTACGTRACGT\n>b\nGGCCN\n", "prot", "nucleotides"),
        (b">a\nMKVLE\n", "nucl", r"record 1 \(a\): protein"),
        (b">a\nMKV!\n", "prot", "'!' in the sequence"),
        (b">\nMKV\n", "prot", "record 1: a header without an id"),
        (b"@r\nACGT\n+\nIIII\n", "nucl", "FASTQ"),
        (b"MKV\n", "prot", "not FASTA"),
        (gzip.compress(PROTEINS.read_bytes(), mtime=0)[:-200], "prot", "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_sequences_are_refused_and_leave_nothing(tmp_path, content, alphabet, message):
    with pytest.raises(MetashardError, match=rf"in\.fa.*{message}"):
        staged(tmp_path, content, alphabet)
    assert os.listdir(tmp_path) == ["in.fa"]


def test_a_peptide_that_spells_dna_is_a_protein_among_others(tmp_path):
    assert staged(tmp_path, b">a\nGATTACA\n>b\nMKVLE*\n") == b">a\nGATTACA\n>b\nMKVLE*\n"


@settings(deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(1, 300), st.integers(0, 500)), min_size=1, max_size=30), st.integers(1, 40))
def test_splits_are_the_query_in_order_and_balanced_by_residues(tmp_path_factory, sizes, splits):
    folder = tmp_path_factory.mktemp("splits")
    records = [Record(f"p{number} {'x' * title}.", "M" * length) for number, (length, title) in enumerate(sizes)]
    stage(records, folder, folder / "copy", folder / "index")
    parts = [io.BytesIO() for _ in range(splits)]
    for split, part in enumerate(parts, 1):
        copy_split(folder / "copy", folder / "index", split, splits, part)
    assert count_records(folder / "index") == len(records)
    assert b"".join(part.getvalue() for part in parts) == (folder / "copy").read_bytes()
    lengths = [length for length, _ in sizes]
    for part in parts:
        assert part.getvalue()[:1] in (b">", b"")
        assert abs(part.getvalue().count(b"M") - sum(lengths) / splits) <= max(lengths) + 1


def test_memory_does_not_grow_with_the_query(tmp_path):
    def peak(count):
        source = tmp_path / "in.fa"
        source.write_text("".join(f">protein{number}\n{'MKVLE' * 20}\n" for number in range(count)))
        tracemalloc.start()
        try:
            stage(checked(read_fasta(source), "prot", source), source, tmp_path / "copy", tmp_path / "index")
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # imports
    assert peak(20_000) < peak(2_000) + 100_000


def test_columns_are_read_as_blast_reads_them():
    assert parse_columns("6 qlen std evalue slen") == ["qlen", *parse_columns("std"), "slen"]
    assert parse_columns("qseqid,sseqid") == ["qseqid", "sseqid"]


def test_gathering_refuses_rows_that_lack_a_column(tmp_path):
    (tmp_path / "part").write_text("q\ts\t1\n")
    with pytest.raises(MetashardError, match="left out a column"):
        gather_hits([tmp_path / "part"], ["qlen", "misspelt"], tmp_path / "hits.tsv")
    assert not (tmp_path / "hits.tsv").exists()


def test_files_in_options_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words, files = parse_options("-seg '12 2.2 2.5' -seqidlist='my ids'")
    assert (words, files) == (["-seg", "12 2.2 2.5", "-seqidlist", str(tmp_path / "my ids")], [tmp_path / "my ids"])


def blast_config(**changes):
    return {"blast": {"program": "blastp", "query": PROTEINS, "subject": PROTEINS, **changes}}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"split": 2}, "did you mean 'splits'"),
        ({"query": None}, "lacks the key 'query'"),
        ({"splits": 0}, "above 0"),
        ({"program": "psiblast"}, "choose from"),
        ({"evalue": "small"}, "not a positive number"),
        ({"options": "-outfmt 7"}, "use --columns"),
        ({"options": "-out=x"}, "use --results"),
        ({"options": "-seg 'yes"}, "cannot split"),
        ({"query": PROTEINS.parent}, "a folder"),
        ({"subject": PROTEINS.with_name("absent")}, "no such file or BLAST database"),
    ],
)
def test_bad_settings_are_refused(changes, message):
    with pytest.raises(MetashardError, match=message):
        make_plan(blast_config(**changes))


def test_every_input_and_option_is_in_the_key(tmp_path):
    files = [tmp_path / name for name in ("query", "subject", "ids")]
    for file in files:
        file.write_text(">a\nMKV\n")
    base = {"query": files[0], "subject": files[1], "options": f"-seqidlist '{files[2]}'"}
    changes = [{}, {"evalue": 1}, {"columns": "qlen"}, {"columns": "sseqid qlen"}, {"program": "blastx"}, {"splits": 2}]
    keys = [make_plan(blast_config(**base, **change)).done for change in changes]
    assert make_plan(blast_config(**base)).done == keys[0]
    for file in files:
        file.write_text(">a\nMKVL\n")
        os.utime(file, (0, 0))  # replaced by an older file
        keys.append(make_plan(blast_config(**base)).done)
    assert len(set(keys)) == len(keys)


def test_without_blast_the_command_says_how_to_install_it(tmp_path):
    words = [sys.executable, "-m", "metashard", "rbh", "--proteomes", PROTEINS, "--results", tmp_path / "out"]
    done = subprocess.run(words, env={**os.environ, "PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    assert "apt install ncbi-blast+" in line
    assert not (tmp_path / "out").exists()
