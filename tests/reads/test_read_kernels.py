"""The read kernels against `plain_reads`, with tiny buffers and batches, and no memory behind any array."""

import itertools
import random

import pytest
from fenced_memory import fence_modules
from metashard.errors import MetashardError
from metashard.reads import batches, records
from references import plain_reads as plain
from simulate.reads import Read, dna, fastq, reads_of, sample_of

LENGTHS = (0, 1, 7, 8, 31, 32, 33, 63, 64, 65, 100, 127, 128, 129, 151, 192, 193, 250)
NAME_LENGTHS = (1, 5, 40, 61, 62, 63, 64, 65, 128, 1000)


@pytest.fixture(params=range(8))
def rng(request, monkeypatch):
    rng = random.Random(request.param)
    fence_modules(monkeypatch, (records, batches), rng)
    monkeypatch.setattr(records, "_TEXT_BYTES", rng.choice([16, 63, 200, 1000]))
    monkeypatch.setattr(records, "_BATCH_WORDS", rng.choice([64, 1000]))
    monkeypatch.setattr(records, "batch_sizes", lambda: itertools.cycle([4, 2, 30]))
    return rng


def any_length(rng):
    return rng.choice([1023, 1024]) if rng.random() < 0.03 else rng.choice(LENGTHS)


def sequenced(rng, fragment, length):
    """Bases and qualities of a read that may run through the fragment, into an adapter and then into the dark."""
    bases = (fragment + rng.choice([*plain.ADAPTERS, ""]) + dna(rng, rng.choice([0, 20]))).ljust(length, "G")[:length]
    errors, poor = rng.choice([0, 0, 0.02, 0.12]), rng.choice([0, 0, 0.05, 0.7])
    bases = "".join(rng.choice("ACGTNRu") if rng.random() < errors else base for base in bases)
    return bases, "".join(rng.choice("!#4") if rng.random() < poor else rng.choice("5@I~") for _ in bases)


def any_fragment(rng, longest):
    length = rng.randint(0, longest)
    return dna(rng, length) if rng.random() < 0.9 else (dna(rng, rng.randint(1, 9)) * length)[:length]


def any_name(rng, number):
    return f"{number}x".rjust(rng.choice(NAME_LENGTHS), "n")


def fasta(rng, reads):
    width = rng.choice([1, 60, 64, 10_000])
    return "".join(
        f">{header}\n" + "".join(f"{bases[at : at + width]}\n" for at in range(0, len(bases), width))
        for header, bases, _ in reads
    ).encode()


def saved(rng, text):
    return text.replace(b"\n", rng.choice([b"\n", b"\r\n"])).rstrip(rng.choice([b"", b"\r\n"]))


@pytest.mark.parametrize("interleaved", [False, True])
def test_pairs(tmp_path, rng, interleaved):
    mates = []
    for number in range(150):
        lengths = any_length(rng), any_length(rng)
        fragment, name = any_fragment(rng, sum(lengths)), any_name(rng, number)
        ending = rng.choice(["", "/{}", ".{}", "_{} x", " {}:N:0:ACGT", "\t{}"])
        mates.append((name + ending.format(1), *sequenced(rng, fragment, lengths[0])))
        mates.append((name + ending.format(2), *sequenced(rng, plain.reverse_complement(fragment), lengths[1])))
    parsed = plain.parse(fastq(mates), 20)
    expected = [
        Read(plain.shared_name(name, other), len(first + second), plain.pair_pieces(first, second))
        for (name, first), (other, second) in zip(parsed[::2], parsed[1::2])
    ]
    files = [mates] if interleaved else [mates[::2], mates[1::2]]
    sample = sample_of(tmp_path, *(saved(rng, fastq(file)) for file in files))
    assert reads_of(sample, threads=rng.choice([1, 2, 4])) == expected


@pytest.mark.parametrize("platform", ["illumina", "nanopore"])
@pytest.mark.parametrize("is_fasta", [False, True])
def test_single_reads(tmp_path, rng, platform, is_fasta):
    lengths = [rng.choice([1025, 1152, 3000]) if rng.random() < 0.1 else any_length(rng) for _ in range(100)]
    reads = [
        (f"{any_name(rng, number)} a>b @c", *sequenced(rng, any_fragment(rng, 2 * length), length))
        for number, length in enumerate(lengths)
    ]
    text = saved(rng, fasta(rng, reads) if is_fasta else fastq(reads))
    assert reads_of(sample_of(tmp_path, text, platform=platform)) == [
        Read(name, len(bases), plain.single_pieces(bases, platform == "illumina"))
        for name, bases in plain.parse(text, 20 if platform == "illumina" else 0)
    ]


@pytest.mark.parametrize("is_fasta", [False, True])
def test_damaged_text_gives_the_same_reads_or_names_the_broken_record(tmp_path, rng, is_fasta):
    reads = [(f"read{number} x", *sequenced(rng, dna(rng, 70), rng.choice([0, 3, 64, 70]))) for number in range(7)]
    for _ in range(100):
        text = fasta(rng, reads) if is_fasta else fastq(reads)
        for _ in range(rng.randint(1, 2)):
            start = rng.randint(min(len(text), 10), len(text))
            inserted = rng.choice([b"", b"\n", b"\r", b"@", b">", b"+", b" ", b"\0", b"\n\n", rng.randbytes(2)])
            text = text[:start] + inserted + text[start + rng.choice([0, 1, 2, 80, 10_000]) :]
        sample = sample_of(tmp_path, text, platform="nanopore")
        try:
            expected = [
                Read(name, len(bases), plain.single_pieces(bases, False)) for name, bases in plain.parse(text, 0)
            ]
        except plain.BrokenRecord as broken:
            with pytest.raises(MetashardError, match=f"R1.fq.gz: record {broken} "):
                reads_of(sample)
        else:
            assert reads_of(sample) == expected


def test_a_batch_of_the_longest_mates_and_names_fits(tmp_path, rng):
    reads = [(f"{number}".rjust(1023, "n"), "AC" * 512) for number in range(40)]
    assert reads_of(sample_of(tmp_path, fastq(reads), fastq(reads))) == [
        Read(name, 2048, [(bases, bases)]) for name, bases in reads
    ]
