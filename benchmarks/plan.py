"""Times the planning of a real layout, on sparse files: python benchmarks/plan.py [--keep FOLDER] [--samples SIZE]

30 genomes of 2.5 Gbp, 50,000 microbial genomes of 4 Mbp, and 24 samples of 26 million pairs. No job runs.
With --samples: 300 against 3,000 samples on the example's genomes, either small enough to share jobs or not.
"""

import argparse
import gzip
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ANIMALS, ANIMAL_BASES = 30, 2_500_000_000
MICROBES, MICROBE_BASES, STRAINS = 50_000, 4_000_000, 5
SAMPLES, PAIRS, READ_LENGTH = 24, 26_000_000, 150
GZIP_BYTES_PER_BASE = 0.5
SAMPLE_BYTES = {"small": 10**7, "large": 10**9}
EXAMPLE = Path(__file__).resolve().parent.parent / "config" / "example"
_REAL_PAIRS = 20_000  # `metashard check` reads the start of each file


def write_sparse(path: Path, start: bytes, size: int) -> None:
    path.write_bytes(start)
    os.truncate(path, size)


def write_inputs(folder: Path) -> None:
    for name in ("genomes", "reads", "taxonomy"):
        (folder / name).mkdir(parents=True)
    taxa, rows = {1: (1, "no rank")}, ["path\ttaxid"]
    for number in range(ANIMALS + MICROBES):
        is_animal = number < ANIMALS
        species = 100_000 + (number if is_animal else ANIMALS + number // STRAINS)
        taxa |= {species // 10: (1, "genus"), species: (species // 10, "species")}
        write_sparse(folder / f"genomes/{number}.fa", b">1\nACGT\n", ANIMAL_BASES if is_animal else MICROBE_BASES)
        rows.append(f"genomes/{number}.fa\t{species}")
    (folder / "references.tsv").write_text("\n".join(rows) + "\n")
    nodes = (f"{taxid}\t|\t{parent}\t|\t{rank}\t|\n" for taxid, (parent, rank) in taxa.items())
    (folder / "taxonomy/nodes.dmp").write_text("".join(nodes))
    names = (f"{taxid}\t|\ttaxon {taxid}\t|\t\t|\tscientific name\t|\n" for taxid in taxa)
    (folder / "taxonomy/names.dmp").write_text("".join(names))

    bases = "".join(random.Random(1).choices("ACGT", k=READ_LENGTH))
    start = gzip.compress("".join(f"@{at}\n{bases}\n+\n{'I' * READ_LENGTH}\n" for at in range(_REAL_PAIRS)).encode())
    rows = ["sample\tfq1\tfq2"]
    for sample in range(SAMPLES):
        mates = [f"reads/{sample}_{mate}.fq.gz" for mate in (1, 2)]
        for name in mates:
            write_sparse(folder / name, start, int(PAIRS * READ_LENGTH * GZIP_BYTES_PER_BASE))
        rows.append("\t".join([f"sample{sample}", *mates]))
    (folder / "samples.tsv").write_text("\n".join(rows) + "\n")


def measured(folder: Path, command: str, *words: str, genomes: Path = Path()) -> tuple[str, float]:
    """The output and the CPU seconds."""
    inputs = "--references", genomes / "references.tsv", "--taxonomy", genomes / "taxonomy", "--samples", "samples.tsv"
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "metashard", command, *inputs, *words], cwd=folder, stdout=subprocess.PIPE, text=True
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status and "disk:" not in output:  # `check` prints its plan before it refuses a build that is too large
        sys.exit(output)
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    print(f"metashard {command} {' '.join(words)}: {wall:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB")
    return output, cpu


def compare_sample_counts(folder: Path, file_bytes: int) -> None:
    seconds = []
    for count in (300, 3000):
        for number in range(count):
            write_sparse(folder / f"{number}.fq", b"@", file_bytes)
        (folder / "samples.tsv").write_text("sample\tfq1\n" + "".join(f"s{at}\t{at}.fq\n" for at in range(count)))
        seconds.append(measured(folder, "run", "--cores", "64", "--", "-n", genomes=EXAMPLE)[1])
    print(f"ten times the samples take {seconds[1] / seconds[0]:.1f} times the CPU time (at most 12)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the inputs there, and leave them")
    parser.add_argument("--samples", choices=SAMPLE_BYTES)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if arguments.samples:
            compare_sample_counts(Path(scratch), SAMPLE_BYTES[arguments.samples])
            return
        if not (folder / "samples.tsv").exists():
            write_inputs(folder)
        print(measured(folder, "check")[0])
        dry_run, _ = measured(folder, "run", "--cores", "64", "--", "-n")
        print(re.search(r"^job +count.*?^total +\d+", dry_run, re.DOTALL | re.MULTILINE)[0])


if __name__ == "__main__":
    main()
