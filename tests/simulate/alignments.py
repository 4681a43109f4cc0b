"""A tiny BAM or CRAM file with pairs, orphans and secondary alignments."""

import random

import pysam

GENOME = {name: "".join(random.Random(name).choices("ACGT", k=400)) for name in ("chr1", "chr2")}
PAIRED, UNMAPPED, REVERSE, FIRST, SECOND, SECONDARY, SUPPLEMENTARY = 1, 4, 16, 64, 128, 256, 2048
# name, flag, contig, position; sorted by position, so that mates lie apart
RECORDS = [
    ("p1", PAIRED | SECOND, 0, 10),
    ("single", REVERSE, 0, 20),
    ("p2", PAIRED | FIRST, 0, 30),
    ("single", SUPPLEMENTARY, 0, 40),
    ("p2", PAIRED | FIRST | SECONDARY, 0, 50),
    ("orphan", PAIRED | SECOND, 0, 60),
    ("p1", PAIRED | FIRST | REVERSE, 0, 200),
    ("p2", PAIRED | SECOND | REVERSE, 1, 100),
]


def forward(contig, position):
    return GENOME[contig][position : position + 30]


def backward(contig, position):
    return forward(contig, position)[::-1].translate(str.maketrans("ACGT", "TGCA"))


PAIRS = [
    ("p1", backward("chr1", 200)),
    ("p1", forward("chr1", 10)),
    ("p2", forward("chr1", 30)),
    ("p2", backward("chr2", 100)),
]
SINGLES = [("single", backward("chr1", 20)), ("orphan", forward("chr1", 60))]


def write_fasta(path, genome=GENOME):
    path.write_text("".join(f">{name}\n{bases}\n" for name, bases in genome.items()))
    return path


def write_alignments(path, records=RECORDS, options=()):
    """A CRAM's header names the genome beside it, which must not be used unasked."""
    is_aligned = any(contig >= 0 for _, _, contig, _ in records)
    header = {"HD": {"VN": "1.6"}, "SQ": [{"SN": name, "LN": 400} for name in GENOME if is_aligned]}
    mode, reference = ("wb", None)
    if path.suffix == ".cram":
        mode, reference = "wc", str(write_fasta(path.with_name("original.fa"))) if is_aligned else None
    options = [option.encode() for option in options]  # pysam 0.22 takes no str
    with pysam.AlignmentFile(path, mode, header=header, reference_filename=reference, format_options=options) as file:
        for name, flag, contig, position in records:
            read = pysam.AlignedSegment(file.header)
            read.query_name, read.flag = name, flag
            read.query_sequence = forward(f"chr{max(contig, 0) + 1}", position)
            if contig >= 0:
                read.reference_id, read.reference_start, read.cigarstring = contig, position, "30M"
            file.write(read)
    return path
