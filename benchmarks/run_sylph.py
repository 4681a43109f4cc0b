"""sylph at its defaults, through pysylph. This runs in a Python that has pysylph and isal, and uses one core.

run_sylph.py build DATABASE GENOME...
run_sylph.py query DATABASE R1.fastq.gz R2.fastq.gz OUT.tsv
"""

import io
import sys
import time
from itertools import islice
from pathlib import Path

import pysylph
from isal import igzip


def contigs(path):
    content = igzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [record.partition(b"\n")[2].replace(b"\n", b"") for record in content[1:].split(b"\n>")]


def reads(path):
    return map(bytes.rstrip, islice(io.BufferedReader(igzip.open(path), 1 << 20), 1, None, 4))


def build(database, *genomes):
    sketcher = pysylph.Sketcher()
    pysylph.Database(sketcher.sketch_genome(str(path), contigs(path)) for path in genomes).dump(str(database))


def query(database, first, second, table):
    sample = pysylph.Sketcher().sketch_paired("sample", reads(first), reads(second))
    print(f"read and sketched in {time.process_time():.1f} CPU s")
    results = pysylph.Profiler(pysylph.Database.load(str(database))).profile(sample)
    table.write_text("".join(f"{one.genome_sketch.name}\t{one.taxonomic_abundance}\n" for one in results))


if __name__ == "__main__":
    {"build": build, "query": query}[sys.argv[1]](*map(Path, sys.argv[2:]))
