"""Proteomes, the tie rule, and `metashard rbh` against the real BLAST+."""

import csv
import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from metashard.blast.fasta import read_fasta
from metashard.blast.plan import make_plan
from metashard.blast.proteomes import decode_id, encode_id, proteome_name, read_proteome
from metashard.blast.reciprocal import Hit, read_hits, write_best_hits
from metashard.errors import MetashardError

needs_blast = pytest.mark.skipif(not shutil.which("blastp"), reason="NCBI BLAST+ is not installed")

PECTOBACTERIUM = Path(__file__).parents[1] / "data" / "proteins" / "pectobacterium.faa"
ERWINIA = PECTOBACTERIUM.with_name("erwinia.faa")
ORTHOLOGS = [(a.id, b.id) for a, b in zip(read_fasta(PECTOBACTERIUM), read_fasta(ERWINIA))][:30]


def rbh(results, *proteomes, splits=1):
    words = ["rbh", "--proteomes", *proteomes, "--results", results, "--splits", splits, "--cores", 2]
    done = subprocess.run([sys.executable, "-m", "metashard", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return table(results / "rbh.tsv")


def table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def pairs(rows, a, b):
    return [(row["protein_a"], row["protein_b"]) for row in rows if (row["proteome_a"], row["proteome_b"]) == (a, b)]


def genbank(*features):
    record = SeqRecord(Seq("ACGT" * 100), id="X1.1", name="X1", annotations={"molecule_type": "DNA"})
    for number, tags in enumerate(features):
        qualifiers = {key: [value] for key, value in tags.items()}
        record.features.append(SeqFeature(SimpleLocation(number, number + 9, 1), type="CDS", qualifiers=qualifiers))
    return record.format("genbank")


@needs_blast
@pytest.mark.slow
def test_the_orthologs_are_found_and_a_new_proteome_runs_only_its_own(tmp_path):
    out = tmp_path / "out"
    rows = rbh(out, PECTOBACTERIUM, ERWINIA, splits=2)
    assert pairs(rows, "pectobacterium", "erwinia") == ORTHOLOGS
    first = next(row for row in rows if (row["protein_a"], row["protein_b"]) == ORTHOLOGS[0])
    assert [float(first[name]) for name in ("identity", "coverage_a", "coverage_b")] == [0.8627, 1, 1]  # 132 of 153

    searched = {path: path.stat().st_mtime_ns for path in out.rglob("*-of-*.tsv")}
    assert len(searched) == 4 * 2
    third = tmp_path / "third strain.gbff.gz"
    proteins = list(SeqIO.parse(ERWINIA, "fasta"))[:5]
    text = genbank(*({"locus_tag": f"T{n}", "translation": str(protein.seq)} for n, protein in enumerate(proteins)))
    third.write_bytes(gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig")))
    more = rbh(out, PECTOBACTERIUM, ERWINIA, third)
    assert {path: path.stat().st_mtime_ns for path in searched} == searched
    assert len(list(out.rglob("*-of-*.tsv"))) == len(searched) + 5
    assert [row for row in more if row["proteome_b"] != "third strain"] == rows
    assert pairs(more, "erwinia", "third strain") == [(protein.id, f"T{n}") for n, protein in enumerate(proteins)]

    names = ["pectobacterium", "erwinia", "third strain"]
    assert table(out / "rbh_counts.tsv") == [
        {"proteome": a, **{b: str(len(pairs(more, a, b) or pairs(more, b, a))) for b in names}} for a in names
    ]
    assert rbh(out, PECTOBACTERIUM, ERWINIA) == rows


@needs_blast
@pytest.mark.slow
def test_ids_as_typed_paralogs_and_ties(tmp_path):
    one, two, three = (record.sequence for record in list(read_fasta(ERWINIA))[:3])
    a, b = tmp_path / "a.faa", tmp_path / "b.faa"
    a.write_text(f">lcl|x, one\n{one}\n>prøt;\n{two}\n>=1+1\n{three.lower()}*\n", encoding="utf-8")
    b.write_text(f">z\n{one}\n>y\n{one}\n>gi|7|ref|Y.1|\n{two}\n>007\n{three}\n")
    rows = rbh(tmp_path, a, b)
    assert pairs(rows, "a", "b") == [("lcl|x,", "y"), ("prøt;", "gi|7|ref|Y.1|"), ("'=1+1", "007")]
    assert pairs(rows, "b", "b") == [("z", "y")]
    assert len(rows) == 4
    assert {row[name] for row in rows for name in ("identity", "coverage_a", "coverage_b")} == {"1.0000"}


def test_the_best_hit_is_by_score_then_identical_residues_then_id(tmp_path):
    hits = [
        *[("score", "a", 99, 50), ("score", "b", 100, 10), ("score", "score", 500, 90)],
        *[("identical", "a", 100, 9), ("identical", "b", 100, 10)],
        *[("id", "b", 100, 10), ("id", "ab", 100, 10), ("id", "c", 100, 10)],
    ]
    rest = ["1"] * (len(Hit._fields) - 4)
    lines = ["\t".join([encode_id(a), encode_id(b), str(score), str(same), *rest]) + "\n" for a, b, score, same in hits]
    (tmp_path / "hits").write_text("".join(lines))
    for within_proteome, expected in [(True, ["b", "b", "ab"]), (False, ["score", "b", "ab"])]:
        write_best_hits([tmp_path / "hits"], within_proteome, tmp_path / "best")
        assert [decode_id(hit.sseqid) for hit in read_hits([tmp_path / "best"])] == expected


def test_genbank_proteins_take_their_first_unique_name(tmp_path):
    path = tmp_path / "genome.gbk"
    path.write_text(
        genbank(
            {"locus_tag": "A", "protein_id": "WP_1.1", "translation": "MKV"},
            {"locus_tag": "B", "protein_id": "WP_1.1", "translation": "MKV"},
            {"locus_tag": "C", "protein_id": "XP_1.1", "translation": "MLE"},
            {"locus_tag": "C", "protein_id": "XP_2.1", "translation": "MLEE"},
            {"locus_tag": "pseudogene"},
            {"translation": "MW"},
        )
    )
    proteins = {decode_id(record.id): record.sequence for record in read_proteome(path)}
    assert proteins == {"A": "MKV", "B": "MKV", "XP_1.1": "MLE", "XP_2.1": "MLEE", "X1.1:6-14": "MW"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (genbank({"locus_tag": "A"}), "no CDS has a /translation"),
        (genbank({"translation": "MKV"})[:-100], "record 1: cut off"),
        (genbank({"translation": "MKV"}).partition("ORIGIN")[0], "record 1: cut off"),
        (">WP_1 a\nMKV\n>WP_1 b\nMLE\n", "duplicate id 'WP_1'"),
        (">chromosome\n" + "ACGT" * 50, "nucleotides"),
    ],
    ids=["unannotated", "cut in the sequence", "cut in the features", "duplicate", "genome"],
)
def test_bad_proteomes_are_refused(tmp_path, content, message):
    (tmp_path / "bad").write_text(content)
    with pytest.raises(MetashardError, match=message):
        list(read_proteome(tmp_path / "bad"))


def test_proteomes_are_named_after_their_files():
    assert proteome_name(Path("a/GCF_1.2_protein.FAA.gz")) == "GCF_1.2_protein"
    with pytest.raises(MetashardError, match="both proteomes are named 'erwinia'"):
        make_plan({"rbh": {"proteomes": [ERWINIA, "elsewhere/erwinia.gbk"]}})
