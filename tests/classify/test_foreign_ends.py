"""What a library puts at the ends of its reads is measured against the references, and cut off."""

import random
from functools import partial

import metashard
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from fenced_memory import fence_modules
from metashard.bits.layout import END_REACH, GENOME_SHIFT
from metashard.classify.foreign_ends import Head, each_shard, measure_cuts
from metashard.classify.query import ShardQuery
from metashard.index.database import OpenDatabase
from metashard.reads import ends
from metashard.reads.ends import NO_CUTS, Cuts, describe_cuts, first_windows, windows_of, without_ends
from metashard.reads.split import sample_batches
from pipeline import rows_of, run_jobs
from references.plain_reads import reverse_complement
from simulate.databases import build_database
from simulate.reads import dna, fastq, reads_of, sample_of, unpack

GENOMES = [dna(random.Random(seed), 200_000) for seed in range(2)]
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


@pytest.fixture(scope="module")
def databases(tmp_path_factory):
    genomes = [(f"Bacteria;C;F;G;G s{number}", [text]) for number, text in enumerate(GENOMES)]
    return [OpenDatabase(build_database(tmp_path_factory.mktemp("db"), genomes, shards=count)) for count in (1, 5)]


def changed(rng, bases, substitutions, gaps):
    letters = list(bases)
    for at in range(len(letters)):
        draw = rng.random()
        if draw < substitutions:
            letters[at] = rng.choice("ACGT".replace(letters[at], ""))
        elif draw < substitutions + gaps:
            letters[at] = rng.choice(["", letters[at] + rng.choice("ACGT")])
    return "".join(letters)


def inserts(rng, lengths, count=1500, divergence=0.002):
    for _ in range(count):
        start = rng.randrange(199_000)
        insert = changed(rng, rng.choice(GENOMES)[start : start + rng.randint(*lengths)], divergence, divergence / 10)
        yield insert if rng.random() < 0.5 else reverse_complement(insert)


def sequenced(folder, fragments, mates=2):
    fragments = list(fragments)
    strands = fragments, map(reverse_complement, fragments)
    files = [[(f"r{at}", (one + ADAPTER + "G" * 150)[:150]) for at, one in enumerate(strand)] for strand in strands]
    return sample_of(folder, *map(fastq, files[:mates]))


def cuts_of(databases, sample):
    head = Head(sample.platform, partial(first_windows, sample, sample.lanes[0].first.parent))
    whole, sharded = (measure_cuts([head], partial(each_shard, database, 1), 21)[0] for database in databases)
    assert whole == sharded
    return whole


@pytest.mark.parametrize("divergence", [0, 0.002, 0.03, 0.1])
def test_clean_reads_lose_nothing_however_distant_their_source(databases, tmp_path, divergence):
    fragments = inserts(random.Random(1), (60, 400), 4000, divergence)
    assert cuts_of(databases, sequenced(tmp_path, fragments)) == NO_CUTS


@pytest.mark.parametrize("length", [32, 40, 50, 75])
@pytest.mark.parametrize("divergence", [0.03, 0.12])
def test_short_reads_of_a_distant_source_lose_their_tag_only(databases, tmp_path, length, divergence):
    rng = random.Random(1)
    fragments = list(inserts(rng, (length, length), 4000, divergence))
    for tag, allowed in ((0, {NO_CUTS}), (6, {Cuts(6, 0, 0, 0), Cuts(7, 0, 0, 0)})):
        reads = [(f"r{at}", dna(rng, tag) + one) for at, one in enumerate(fragments)]
        assert cuts_of(databases, sample_of(tmp_path, fastq(reads))) in allowed


def test_reads_that_run_into_the_gaps_of_a_masked_reference_lose_nothing(tmp_path):
    rng = random.Random(0)
    runs = [[text[at : at + 200] for at in range(0, len(text), 200)] for text in GENOMES]
    contigs = ["".join("N" * 200 if rng.random() < 0.45 else run for run in own) for own in runs]
    (tmp_path / "masked").mkdir()
    masked = OpenDatabase(build_database(tmp_path / "masked", [("Bacteria;C;F;G;G s", contigs)]))
    reads = [(f"r{at}", one) for at, one in enumerate(inserts(rng, (50, 50), 5000, 0))]
    assert cuts_of([masked, masked], sample_of(tmp_path, fastq(reads))) == NO_CUTS


def test_duplicates_of_a_variant_near_an_end_are_no_tag(databases, tmp_path):
    insert = GENOMES[0][5000:5400]
    variant = insert[:5] + reverse_complement(insert[5]) + insert[6:]
    fragments = [variant] * 500 + list(inserts(random.Random(1), (60, 400)))
    assert cuts_of(databases, sequenced(tmp_path, fragments)) == NO_CUTS


def test_deaminated_ends_stay(databases, tmp_path):
    fragments = inserts(random.Random(2), (50, 120))
    damaged = (one[:2].replace("C", "T") + one[2:-2] + one[-2:].replace("G", "A") for one in fragments)
    assert cuts_of(databases, sequenced(tmp_path, damaged)) == NO_CUTS


@pytest.mark.parametrize(
    ("first", "second", "share", "divergence"),
    [(1, 0, 1, 0.002), (4, 4, 1, 0.08), (0, 12, 1, 0.002), (8, 3, 0.1, 0.002), (40, 19, 1, 0.002)],
)
def test_umis_are_cut_to_the_base(databases, tmp_path, first, second, share, divergence):
    rng = random.Random(3)
    fragments = inserts(rng, (60, 400), divergence=divergence)
    tagged = (dna(rng, first) + one + dna(rng, second) if rng.random() < share else one for one in fragments)
    assert cuts_of(databases, sequenced(tmp_path, tagged)) == Cuts(first, 0, second, 0)


def test_a_tag_shows_where_one_read_in_200_matches(databases, tmp_path):
    rng = random.Random(4)
    fragments = [*inserts(rng, (300, 400), 50), *(dna(rng, 150) for _ in range(10_000))][::-1]
    assert cuts_of(databases, sequenced(tmp_path, (dna(rng, 6) + one for one in fragments), 1)) == Cuts(6, 0, 0, 0)


def test_a_single_read_loses_the_far_tag_of_a_short_insert(databases, tmp_path):
    rng = random.Random(5)
    fragments = (dna(rng, 6) + one + dna(rng, 5) for one in inserts(rng, (60, 120)))
    assert cuts_of(databases, sequenced(tmp_path, fragments, 1)) == Cuts(6, 5, 0, 0)


def test_tails_of_varying_length_are_cut_from_nearly_all_reads(databases, tmp_path):
    rng = random.Random(6)
    tails = ["".join(rng.choices("CT", k=round(rng.gammavariate(4, 2)))) for _ in range(1500)]
    cuts = cuts_of(databases, sequenced(tmp_path, map(str.__add__, inserts(rng, (200, 400)), tails)))
    assert cuts._replace(second_start=0) == NO_CUTS
    assert np.quantile(list(map(len, tails)), 0.97) <= cuts.second_start <= max(map(len, tails))


@pytest.mark.parametrize("errors", [0.015, 0.06])
def test_long_reads_lose_their_ragged_adapters(databases, tmp_path, errors):
    rng = random.Random(7)
    adapter, fragments = dna(rng, 90), list(inserts(rng, (300, 900), 800))

    def measured(reads):
        records = [(f"r{at}", changed(rng, read, 0.4 * errors, 0.6 * errors)) for at, read in enumerate(reads)]
        return cuts_of(databases, sample_of(tmp_path, fastq(records), platform="nanopore"))

    assert measured(fragments) == NO_CUTS
    cuts = measured(adapter[rng.randint(0, 20) :] + one + adapter[: rng.randint(25, 60)] for one in fragments)
    assert 84 <= cuts.first_start <= 100 and 52 <= cuts.first_end <= 70


def plain_marks(read, reference):
    """(anchored, breaks) of each base from the read's start. The reference has 16 more bases on both sides."""
    marks = []
    for at in range(min(len(read) - 12, END_REACH)):
        anchor = read[at + 1 : at + 13].upper()
        outer = [reference[start] for start in range(at, at + 33) if reference.startswith(anchor, start + 1)]
        is_anchored = bool(outer) and read[at].isupper()
        marks.append((is_anchored, is_anchored and all((base in "AG") != (read[at] in "AG") for base in outer)))
    return marks + [(False, False)] * (END_REACH - len(marks))


def test_breaks_against_plain_marks(databases, tmp_path):
    rng = random.Random(8)
    reads = [dna(rng, rng.randint(0, 9)) + one for one in inserts(rng, (40, 700), 100, 0.03)]
    records = [(f"r{at}", read, "".join(rng.choices("#I", (1, 20), k=len(read)))) for at, read in enumerate(reads)]
    (windows,) = first_windows(sample_of(tmp_path, fastq(records)), tmp_path, 100)
    found, texts = ShardQuery(databases[0], 0, "align", 1).match_ends(windows.pieces), texts_of(windows)
    assert len(found.windows) > 80
    for window, _, place, marks in zip(*found):
        genome = databases[0].genomes[place >> GENOME_SHIFT]
        start = (place >> 1 & (1 << 34) - 1) - int(databases[0].contigs(place >> GENOME_SHIFT).starts[0])
        read = texts[window]
        reference = GENOMES[int(genome.label[1])][start - 16 : start + len(read) + 16]
        reference = reverse_complement(reference) if place & 1 else reference
        bits = np.unpackbits(marks.view(np.uint8), bitorder="little").reshape(2, -1, 2, 32).transpose(0, 1, 3, 2)
        from_start, from_end = (list(map(tuple, end.reshape(-1, 2).tolist())) for end in bits)
        assert from_start == plain_marks(read, reference)
        assert from_end == plain_marks(reverse_complement(read), reverse_complement(reference))


def texts_of(windows):
    planes = windows.pieces["planes"].reshape(-1, 3).T.copy().view(np.uint8)
    low, high, unsure = np.unpackbits(planes, axis=1, bitorder="little")
    letters = np.frombuffer(b"ACTGactg", np.uint8)[low + 2 * high + 4 * unsure].tobytes().decode()
    lengths = windows.pieces["lengths"][::2]
    stops = np.cumsum(lengths + -lengths % 64)
    return [letters[start : start + length] for start, length in zip([0, *stops], lengths)]


@pytest.mark.parametrize(("mates", "platform"), [(2, "illumina"), (1, "illumina"), (1, "nanopore")])
def test_windows_and_cuts_against_strings(tmp_path, monkeypatch, mates, platform):
    rng = random.Random(9)
    fence_modules(monkeypatch, (ends,), rng)
    fragments = [dna(rng, rng.choice([0, 5, 63, 64, 130, 192, 200, 511, 512, 1500])) for _ in range(200)]
    sample = sequenced(tmp_path, fragments)
    if mates == 1:
        sample = sample_of(tmp_path, fastq((f"r{at}", one) for at, one in enumerate(fragments)), platform=platform)
    reads, (batch,) = reads_of(sample), sample_batches(sample, tmp_path, 1)
    joined = [tuple(map("".join, zip(*read.pieces))) for read in reads]

    expected = []
    for first, second in joined:
        is_long = mates == 1 and len(first) >= 512
        expected += [first[:256], first[-256:]] if is_long else [first, second] if second else [first]
    assert texts_of(*windows_of([batch], 200)) == expected

    for cuts in (Cuts(3, 0, 0, 0), Cuts(7, 2, 64, 1), Cuts(70, 130, 5, 9)):
        cut = without_ends(batch, cuts)
        for read, (first, second), got in zip(reads, joined, unpack(cut.pieces, cut.reads), strict=True):
            far = cuts.second_start if mates == 2 and not second else cuts.first_end
            first = first[cuts.first_start : max(len(first) - far, 0)]
            second = second[cuts.second_start : max(len(second) - cuts.second_end, 0)]
            in_pieces = [(first[at : at + 192], "") for at in range(0, len(first) or 1, 192)]
            assert got == read._replace(pieces=in_pieces if len(read.pieces) > 1 else [(first, second)])


def test_the_message_names_each_cut():
    assert describe_cuts(NO_CUTS, True) == []
    assert describe_cuts(Cuts(7, 0, 3, 0), True)[0].endswith(
        "7 at the start of the first mate, 3 at the start of the second mate."
    )


def test_tagged_reads_give_the_findings_of_clean_ones_in_any_layout(databases, tmp_path):
    rng = random.Random(10)
    fragments = list(inserts(rng, (60, 400), 3000))
    (tmp_path / "samples.tsv").write_text("sample\tfq1\tfq2\nsample\tR1.fq.gz\tR2.fq.gz\n")

    def run(name, database, **layout):
        results = tmp_path / name
        files = run_jobs(samples=tmp_path / "samples.tsv", database=database.folder, results=results, **layout)
        return (
            files["samples/sample/reads.parquet"],
            rows_of(results / "abundance.tsv"),
            rows_of(results / "summary.tsv"),
        )

    sequenced(tmp_path, fragments)
    _, clean, _ = run("clean", databases[0])
    sequenced(tmp_path, (dna(rng, 8) + one + dna(rng, 5) for one in fragments))
    whole = run("whole", databases[0])
    assert run("scattered", databases[1], chunks=2, threads=4)[:2] == whole[:2]
    _, tagged, (summary,) = whole
    assert [(row["name"], row["status"]) for row in tagged] == [(row["name"], row["status"]) for row in clean]
    assert "8 at the start of the first mate, 5 at the start of the second mate" in summary["message"]

    reads = metashard.Reads.from_files(tmp_path / "R1.fq.gz", tmp_path / "R2.fq.gz")
    assert metashard.Database(databases[1].folder).classify(reads).reads == pq.read_table(pa.BufferReader(whole[0]))
