"""Two further simulated sets, in the layout of make_sausages.py.

make_variants.py repeats DATA OUT      reads of the real human X, against DATA/genomes/eukaryote
make_variants.py copies MICROBES OUT   a make_microbes.py set, with 200 near-copies of E. coli K-12 among its references
"""

import gzip
import sys
from pathlib import Path

import numpy as np
from make_microbes import read_genome, read_table
from make_sausages import sequence, substitute, write_fastq, write_table

PAIRS, COPIES = 2_000_000, 200


def repeats(rng, data, out):
    genomes = [row for row in read_table(data / "genomes.tsv") if "/eukaryote/" in row["file"]]
    write_table(out / "references.tsv", [("path", "taxid"), *((data / row["file"], row["taxid"]) for row in genomes)])
    (out / "taxonomy").mkdir(exist_ok=True)
    for name in ("nodes.dmp", "names.dmp"):
        (out / "taxonomy" / name).write_bytes(gzip.decompress((data / f"taxonomy/ncbi-2024/{name}.gz").read_bytes()))
    chromosome = read_genome(next(data / row["file"] for row in genomes if "chrX" in row["file"]))
    for mate, reads in enumerate(sequence(rng, substitute(rng, chromosome | 8, 0.001), PAIRS), 1):
        write_fastq(rng, out / f"R{mate}.fastq.gz", reads, mate)
    write_table(out / "samples.tsv", [("sample", "fq1", "fq2"), ("human", "R1.fastq.gz", "R2.fastq.gz")])
    write_table(out / "truth.tsv", [("sample", "taxid", "in_database", "genome_share"), ("human", 9606, "true", 1)])


def copies(rng, microbes, out):
    references = [(row["path"], row["taxid"]) for row in read_table(microbes / "references.tsv")]
    path, taxid = next(row for row in references if "K12" in row[0])
    strain = read_genome(Path(path))
    for number in range(COPIES):
        letters = np.frombuffer(b"ACGT", np.uint8)[substitute(rng, strain | 8, 0.001) & 3]
        (out / f"copy{number}.fna").write_bytes(b">copy%d\n%b\n" % (number, letters.tobytes()))
        references.append((f"copy{number}.fna", taxid))
    write_table(out / "references.tsv", [("path", "taxid"), *references])
    for name in ("taxonomy", "reads", "samples.tsv", "truth.tsv"):
        (out / name).symlink_to(microbes / name)


if __name__ == "__main__":
    kind, source, target = sys.argv[1:]
    Path(target).mkdir(parents=True)
    {"repeats": repeats, "copies": copies}[kind](np.random.default_rng(1), Path(source).resolve(), Path(target))
