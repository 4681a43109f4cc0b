"""Read files as users have them."""

import bz2
import codecs
import gzip
import lzma
import random
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pysam
import pytest
from metashard.entries import Lane, Sample
from metashard.errors import MetashardError
from metashard.files import file_digest
from metashard.reads import records
from metashard.reads.split import split_sample
from metashard.store import Store
from references.plain_reads import ADAPTERS, reverse_complement, without_runs
from simulate.alignments import PAIRS, SINGLES, write_alignments, write_fasta
from simulate.reads import Read, dna, fastq, reads_of, sample_of, unpack
from xopen import xopen

RNG = random.Random(1)
FIRSTS, SECONDS = ([(f"r{number}", dna(RNG, 100)) for number in range(600)] for _ in range(2))
AS_SINGLES = [Read(name, 100, [(without_runs(bases), "")]) for name, bases in FIRSTS]
AS_PAIRS = [
    Read(name, 200, [(without_runs(first), without_runs(second))])
    for (name, first), (_, second) in zip(FIRSTS, SECONDS)
]
FRAGMENT = dna(RNG, 160)


def interleave(firsts, seconds):
    return [mate for pair in zip(firsts, seconds) for mate in pair]


def compressed(folder, kind, text):
    if kind in ("zst", "bgzf"):
        with (xopen if kind == "zst" else pysam.BGZFile)(str(folder / f"packed.{kind}"), "wb") as file:
            file.write(text)
        return (folder / f"packed.{kind}").read_bytes()
    return {"gz": gzip, "bz2": bz2, "xz": lzma}[kind].compress(text)


def masked(bases):
    return re.sub("[a-z]", "N", bases)


def split(folder, sample, threads=1):
    """The reads as the split hands them on, and the notes of the names' file."""
    pieces, names = list(split_sample(sample, folder / "names", threads)), Store(folder / "names", "read names")
    batches = [unpack(block, names[at]) for at, block in zip(range(len(names)), pieces, strict=True)]
    return [read for batch in batches for read in batch], names.notes


@pytest.mark.parametrize("kind", ["gz", "bgzf", "bz2", "xz", "zst"])
def test_compressed_parts_joined_with_cat(tmp_path, kind):
    parts = [compressed(tmp_path, kind, fastq(part)) for part in (FIRSTS[:7], [], FIRSTS[7:])]
    assert reads_of(sample_of(tmp_path, b"".join(parts))) == AS_SINGLES


@pytest.mark.parametrize("kind", ["gz", "bgzf", "bz2", "xz", "zst"])
@pytest.mark.parametrize("threads", [1, 2, 4])
def test_a_cut_off_download(tmp_path, kind, threads):
    sample = sample_of(tmp_path, fastq(FIRSTS), compressed(tmp_path, kind, fastq(SECONDS))[:-100])
    with pytest.raises(MetashardError, match=r"R2\.fq\.gz: cut off or damaged"):
        reads_of(sample, threads)


SPELLINGS = {
    "plain, though named .gz": lambda text: text,
    "CRLF": lambda text: text.replace(b"\n", b"\r\n"),
    "BOM": lambda text: codecs.BOM_UTF8 + text,
    "lower case": lambda text: text.lower(),
    "RNA": lambda text: text.replace(b"T", b"U"),
    "no final newline": lambda text: text.rstrip(),
    "blank lines": lambda text: b"\n" + re.sub(rb"\n([@>])", rb"\n\n\1", text) + b"\n\n",
    "trailing spaces": lambda text: text.replace(b"\n", b" \n"),
    "name after the plus": lambda text: text.replace(b"\n+\n", b"\n+r 1\n"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("is_fasta", [False, True])
def test_text_as_it_is_saved(tmp_path, spelling, is_fasta):
    wrapped = "".join(f">{name}\n{bases[:60]}\n{bases[60:]}\n" for name, bases in FIRSTS).encode()
    assert reads_of(sample_of(tmp_path, SPELLINGS[spelling](wrapped if is_fasta else fastq(FIRSTS)))) == AS_SINGLES


@pytest.mark.parametrize(
    ("platform", "expected"), [("illumina", "ANNNNNNNNNNNNNCNGT"), ("pacbio", "ANNNNNNNNNNNNNCAGT")]
)
def test_iupac_codes_and_poor_short_read_bases_are_unsure(tmp_path, platform, expected):
    text = fastq([("r", "ARYKMSWBDHVN.-CAGT", "I" * 15 + "45I")])
    (read,) = reads_of(sample_of(tmp_path, text, platform=platform))
    assert masked(read.pieces[0][0]) == expected


@pytest.mark.parametrize("ending", ["", "/{}", " {}:N:0:ACGT", ".{}", "_{}", ".{0} {0} length=100"])
@pytest.mark.parametrize("interleaved", [False, True])
def test_names_of_mates(tmp_path, ending, interleaved):
    files = [
        [(name + ending.format(mate), bases) for name, bases in file] for mate, file in ((1, FIRSTS), (2, SECONDS))
    ]
    assert reads_of(sample_of(tmp_path, *map(fastq, [interleave(*files)] if interleaved else files))) == AS_PAIRS


@pytest.mark.parametrize(
    ("names", "length"),
    [
        (["SRR1.1", "SRR1.2", "SRR1.17"], 50),
        (["SRR1.1", "SRR1.2", "SRR1.3", "SRR1.4"], 50),
        (["read"] * 4, 50),
        (["a_#", "a_F"], 50),
        (["contig_1", "contig_2"], 2000),
    ],
)
def test_single_reads_whose_names_resemble_those_of_mates(tmp_path, names, length):
    reads = reads_of(sample_of(tmp_path, fastq((name, "A" * length) for name in names)))
    assert [(read.name, read.length) for read in reads] == [(name, length) for name in names]


def test_any_name_becomes_text(tmp_path):
    reads = reads_of(sample_of(tmp_path, b">G\xe4nse 1\nACGT\n>\nACGT\n"))
    assert [read.name for read in reads] == ["G?nse", ""]


def test_useless_reads_are_counted_and_keep_their_mates_in_step(tmp_path):
    useless = {"": "", "ACGTA": "ACGTA", "N" * 100: "", "A" * 100: "", "C" * 100: "C" * 100, "G" * 100: ""}
    firsts = [(name, bases) for (name, _), bases in zip(FIRSTS, useless)]
    assert reads_of(sample_of(tmp_path, fastq(firsts), fastq(SECONDS[:6]))) == [
        Read(name, len(given) + 100, [(kept, second)])
        for (name, second), (given, kept) in zip(SECONDS, useless.items())
    ]


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("insert", [0, 20, 32, 70, 92, 100, 160])
def test_a_pair_is_cut_down_to_its_fragment(tmp_path, adapter, insert):
    fragment = FRAGMENT[:insert]
    strands = fragment, reverse_complement(fragment)
    files = [fastq([("r", (strand + adapter).ljust(100, "G")[:100])]) for strand in strands]
    assert reads_of(sample_of(tmp_path, *files)) == [Read("r", 200, [(fragment, "") if insert >= 32 else strands])]
    assert reads_of(sample_of(tmp_path, files[0])) == [Read("r", 100, [(fragment[:100], "")])]


@pytest.mark.parametrize(("quality", "expected"), [("I", "N"), ("#", FRAGMENT[80])])
def test_where_mates_disagree_only_a_sure_base_wins(tmp_path, quality, expected):
    first = FRAGMENT[:80] + reverse_complement(FRAGMENT[80]) + FRAGMENT[81:100], "I" * 80 + quality + "I" * 19
    sample = sample_of(tmp_path, fastq([("r", *first)]), fastq([("r", reverse_complement(FRAGMENT)[:100])]))
    assert masked(reads_of(sample)[0].pieces[0][0]) == FRAGMENT[:80] + expected + FRAGMENT[81:]


@pytest.mark.parametrize("platform", ["illumina", "nanopore"])
def test_a_read_of_two_million_bases(tmp_path, platform):
    bases = dna(random.Random(2), 20_000) * 100
    reads = reads_of(sample_of(tmp_path, fastq([FIRSTS[0], ("long", bases), FIRSTS[1]]), platform=platform))
    assert reads[::2] == AS_SINGLES[:2]
    assert reads[1] == Read("long", 2_000_000, [(bases[at : at + 192], "") for at in range(0, 2_000_000, 192)])


@pytest.mark.parametrize("name", ["a.bam", "a.cram"])
def test_alignment_files(tmp_path, name):
    lane = Lane(write_alignments(tmp_path / name), cram_reference=write_fasta(tmp_path / "given.fa"))
    assert reads_of(Sample("sample", (lane,)), threads=2) == [
        *(Read(name, 60, [(first, second)]) for (name, first), (_, second) in zip(PAIRS[::2], PAIRS[1::2])),
        *(Read(name, 30, [(bases, "")]) for name, bases in SINGLES),
    ]


@pytest.mark.parametrize("content", [b"", b"\n", gzip.compress(b"", mtime=0)])
@pytest.mark.parametrize("files", [1, 2])
def test_an_empty_sample(tmp_path, content, files):
    reads, notes = split(tmp_path, sample_of(tmp_path, *[content] * files))
    assert reads == []
    assert {field for field, total in notes["totals"].items() if np.any(total)} == {"error_rate"}


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_lanes_reach_the_stores_in_order_whatever_the_layout(tmp_path, threads):
    (pairs,) = sample_of(tmp_path, fastq(FIRSTS), fastq(SECONDS)).lanes
    short = FRAGMENT[:70], reverse_complement(FRAGMENT[:70])
    (tmp_path / "short.fq").write_bytes(fastq(("s", strand + ADAPTERS[0]) for strand in short))
    sample = Sample("sample", (pairs, Lane(tmp_path / "short.fq"), Lane(pairs.first)))
    reads, notes = split(tmp_path, sample, threads)
    assert reads == [*AS_PAIRS, Read("s", 166, [(short[0], "")]), *AS_SINGLES]
    runs = sum(100 - len(without_runs(bases)) for _, bases in [*FIRSTS, *SECONDS, *FIRSTS])
    assert notes["totals"] == {
        "reads": 1201,
        "bases": 180_166,
        "trimmed_bases": 26 + runs,
        "pairs": 601,
        "merged_pairs": 1,
        "pieces": 1201,
        "compared_bases": 180_070 - runs,
        "error_rate": 0.0001,
        "has_qualities": False,
        "cuts": [0, 0, 0, 0],
    }
    assert notes["digests"][str(pairs.second)] == file_digest(pairs.second)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            [FIRSTS, SECONDS[:300] + SECONDS[301:]],
            r"R1.fq.gz: record 301 \(r300\) .* r301 in .*R2.fq.gz; .*out of step",
        ),
        ([FIRSTS, SECONDS[:599]], r"R2.fq.gz: ends after record 599, .*R1.fq.gz"),
        ([FIRSTS[:256], SECONDS], r"R1.fq.gz: ends after record 256, .*R2.fq.gz"),
        ([FIRSTS, []], r"R2.fq.gz: ends after record 0, "),
        ([interleave(FIRSTS, SECONDS)[:3]], r"R1.fq.gz: the last record, 3, has no mate"),
        ([interleave(FIRSTS, SECONDS)[:257]], r"R1.fq.gz: the last record, 257, has no mate"),
        ([interleave(FIRSTS, SECONDS[:200] + SECONDS[201:])], r"R1.fq.gz: record 401 \(r200\) .*out of step"),
        ([[("r", "A")], [("r", "A" * 1025)]], r"R2.fq.gz: record 1 is over 1,024 bases.* without fq2"),
        ([[*interleave(FIRSTS[:2], SECONDS), *[("r", "A" * 1025)] * 2]], r"R1.fq.gz: record 5 is a mate of over 1,024"),
    ],
)
@pytest.mark.parametrize("threads", [1, 2, 4])
def test_mates_that_do_not_pair_up_leave_an_error_and_no_files(tmp_path, files, message, threads):
    with pytest.raises(MetashardError, match=message):
        split(tmp_path / "out", sample_of(tmp_path, *map(fastq, files)), threads=threads)
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize(
    ("record", "fault"),
    [
        (b"r\nACGT\n+\nIIII\n", "does not start with @"),
        (b"@r\nAC\nGT\n+\nII\nII\n", r"has no \+ on its third line"),
        (b"@r\nACGT\n+\nIII\n", "has not as many qualities as bases"),
        (b"@r\nAC1T\n+\nIIII\n", "has a character in its sequence that is no base"),
        (b"@r\nACGT\n+\nI II\n", "has a character in its qualities"),
        (b"@" + b"n" * 1024 + b"\nACGT\n+\nIIII\n", ".* name over 1,023 bytes"),
        *((b"@r\nACGT\n+\nIIII"[:cut], "is cut off") for cut in (1, 3, 5, 8, 10, 12)),
    ],
)
def test_a_broken_record(tmp_path, record, fault):
    with pytest.raises(MetashardError, match=f"R1.fq.gz: record 601 {fault}"):
        reads_of(sample_of(tmp_path, fastq(FIRSTS) + record))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>404</html>", "not FASTQ, FASTA, BAM or CRAM"),
        (bytes(1000), "not FASTQ, FASTA, BAM or CRAM"),
        (b"@HD\tVN:1.6\n", "SAM; convert it"),
        (b">a\rACGT\r>b\rACGT\r", "carriage returns"),
    ],
)
def test_files_that_hold_no_reads(tmp_path, content, message):
    with pytest.raises(MetashardError, match=f"R1.fq.gz: .*{message}"):
        reads_of(sample_of(tmp_path, content))


@pytest.mark.parametrize("start", [b"@", b"@r\n", b">r\n"])
def test_an_endless_line_is_refused_in_bounded_memory(tmp_path, monkeypatch, start):
    monkeypatch.setattr(records, "MAX_READ_BASES", 1000)
    reads_of(sample_of(tmp_path, fastq(FIRSTS)))  # compiles
    sample = sample_of(tmp_path, gzip.compress(start) + gzip.compress(b"A" * (1 << 20)) * 1000)
    tracemalloc.start()
    with pytest.raises(MetashardError, match="record 1 is over 1,000 bases"):
        reads_of(sample)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30 << 20


@pytest.mark.parametrize("score", '!"#')
def test_placeholder_qualities_count_as_none(tmp_path, score):
    def write(name, reads, score):
        (tmp_path / name).write_text("".join(f"@{read}\n{bases}\n+\n{score * 100}\n" for read, bases in reads))
        return tmp_path / name

    first, second = write("1", FIRSTS, score), write("2", SECONDS, score)
    reads, notes = split(tmp_path, Sample("x", (Lane(first),)))
    assert (reads, notes["totals"]["error_rate"]) == (AS_SINGLES, 0.002)
    assert split(tmp_path, Sample("x", (Lane(first, second),)))[0] == AS_PAIRS
    beside_a_good_mate = split(tmp_path, Sample("x", (Lane(write("3", FIRSTS, "I"), second),)))[1]
    assert beside_a_good_mate["totals"]["compared_bases"] <= 600 * 100


@pytest.mark.parametrize("tail", ["G" * 10, "GGAGGGGGGGGGGGGGGGTGGGGGGGGGGGCG", "A" * 25, "GGGGGGGGGGGGGGGCGTGGGAG"])
def test_a_shotgun_read_loses_a_tail_with_stray_calls(tmp_path, tail):
    (read,) = reads_of(sample_of(tmp_path, fastq([("r", FRAGMENT + tail)])))
    assert FRAGMENT.startswith(read.pieces[0][0]) and len(read.pieces[0][0]) > 150


def test_an_amplicon_keeps_a_primer_that_is_rich_in_one_base(tmp_path):
    bases = "TTTTCTTTTT" + FRAGMENT + "GGGGTGGGGG"
    sample = replace(sample_of(tmp_path, fastq([("r", bases)])), library="amplicon")
    assert reads_of(sample) == [Read("r", 180, [(bases, "")])]
