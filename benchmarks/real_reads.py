"""Profiles public read sets against real genomes: real_reads.py DATA WORK. docs/accuracy.md names the files."""

import gzip
import re
import sys
from pathlib import Path

import metashard
from make_microbes import read_table
from make_sausages import write_table
from tools import Metashard

# Database, file names, platform, library
SAMPLES = {
    "barcoded": ("bacteria", ["barcoded_bacteria_ont.fq.gz"], "nanopore", "shotgun"),
    "klebsiella": ("bacteria", ["klebsiella_ont_SRR5665597.bam"], "nanopore", "shotgun"),
    "pacbio": ("bacteria", ["ecoli_k12_pacbio.fq.gz"], "pacbio", "shotgun"),
    "pneumococcus": (
        "bacteria",
        [f"streptococcus_pneumoniae_ERR1438863_R{mate}.fq.gz" for mate in "12"],
        "illumina",
        "shotgun",
    ),
    "goat": ("food-mito", [f"goat_wgs_R{mate}.fq.gz" for mate in "12"], "illumina", "shotgun"),
    "lasagne": ("food-mito", [f"simulated/lasagne_clean_R{mate}.fq.gz" for mate in "12"], "illumina", "amplicon"),
    "bee": ("virus", ["bee_virus_SRR059298.fq.gz"], "illumina", "shotgun"),
}
SPECIES_OF_BARCODE = {"1": 1280, "2": 562, "8": 562, "4": 1423, "6": 28901}


def build(data, work, kind):
    folder = work / kind
    tool = Metashard(folder, work, 2, name=kind)
    genomes = [
        (data / row["file"], row["taxid"]) for row in read_table(data / "genomes.tsv") if f"/{kind}/" in row["file"]
    ]
    write_table(folder / "references.tsv", [("path", "taxid"), *genomes])
    if not (folder / "taxonomy").exists():
        (folder / "taxonomy").symlink_to(data / "taxonomy/ncbi-2024")
    tool.build()
    return tool.database


def print_barcodes(path, reads, species):
    with gzip.open(path, "rt") as lines:
        barcodes = re.findall(r"truebc=(\d+)", lines.read())
    agreed = [
        SPECIES_OF_BARCODE[code] == taxid for code, taxid in zip(barcodes, reads, strict=True) if taxid in species
    ]
    print(f"    {sum(agreed)} of the {len(agreed)} reads with a species agree with their barcode")


def main(data, work):
    folders = {kind: build(data, work, kind) for kind in {kind for kind, *_ in SAMPLES.values()}}
    for name, (kind, files, platform, library) in SAMPLES.items():
        paths = [data / "reads" / file for file in files]
        reads = metashard.Reads.from_files(*paths, platform=platform, library=library)
        database = metashard.Database(folders[kind])
        result = database.classify(reads)
        print(f"{name}: {len(reads):,} reads, {result.summary['assigned'][0].as_py():,} assigned")
        for row in result.abundance.to_pylist():
            share = "" if row["genome_share"] is None else f"{100 * row['genome_share']:.1f} %"
            print(f"    {row['status']:<10}{share:>8}  {row['name']}, {row['reads']:,} reads")
        if name == "barcoded":
            print_barcodes(paths[0], result.reads["taxid"].to_pylist(), database.genomes["taxid"].to_pylist())
        best = metashard.Database(folders[kind], method="hits").classify(reads).abundance.to_pylist()[:3]
        print("    by hits:", ", ".join(f"{row['name']} {100 * row['genome_share']:.1f} %" for row in best))


if __name__ == "__main__":
    main(*(Path(name).resolve() for name in sys.argv[1:]))
