"""Writes the files that a walkthrough starts from, named as instruments and archives name them.

    python make_data.py {food,amplicon,microbiome} FOLDER

All reads are simulated. So are the genomes, with their accessions.
"""

import gzip
import json
import sys
import tarfile
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).resolve().parents[2] / "config" / "example"
READ_LENGTH, GENOME_LENGTH = 150, 300_000
LETTERS = np.frombuffer(b"ACGT", np.uint8)  # bases are held as 0 to 3, so that 3 - base is the complement
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"
rng = np.random.default_rng(1)


def food(folder):
    """An NCBI Datasets package, the taxonomy, and a MiSeq run of three products, three calibrators and a blank."""
    genomes = {}
    for sisters, distance in (((9913, 89462), 0.026), ((9940, 9925), 0.024), ((9796, 9793), 0.011), ((9823,), 0)):
        ancestor = random_bases(GENOME_LENGTH)
        genomes |= {taxid: mutated(ancestor, distance / 2) for taxid in sisters}
    rows = (line.split("\t|\t") for line in (EXAMPLE / "taxonomy/names.dmp").read_text().splitlines())
    names = {int(row[0]): row[1] for row in rows}
    package, reports = folder / "food/ncbi_dataset/data", []
    for number, (taxid, genome) in enumerate(genomes.items(), 1):
        accession = f"GCF_99900000{number}.1"
        write_genome(package / accession / f"{accession}_genomic.fna.gz", genome)
        reports.append({"accession": accession, "organism": {"taxId": taxid, "organismName": names[taxid]}})
    (package / "assembly_data_report.jsonl").write_text("".join(json.dumps(report) + "\n" for report in reports))
    write_taxonomy(folder)

    copies_per_gram = {9913: 1, 9823: 1.4, 9796: 0.8}  # cattle, pig, horse
    grams = {
        "Burger": (100, 0, 0),
        "Lasagne": (75, 0, 25),
        "Salami": (60, 40, 0),
        "Cal-A": (50, 30, 20),
        "Cal-B": (10, 50, 40),
        "Cal-C": (70, 10, 20),
    }
    for number, (name, recipe) in enumerate(grams.items(), 1):
        parts = [(genomes[taxid], mass * copies) for mass, (taxid, copies) in zip(recipe, copies_per_gram.items())]
        write_pairs(folder / f"run/{name}_S{number}_L001_R{{}}_001.fastq.gz", shotgun(parts, 15_000))
    write_pairs(folder / "run/Water_S7_L001_R{}_001.fastq.gz", random_bases((40, 300)))
    write_pairs(folder / "run/Undetermined_S0_L001_R{}_001.fastq.gz", random_bases((40, 300)))


def amplicon(folder):
    """Mitochondria in one file, the taxonomy, and eight wells amplified with the meat-16s primers."""
    mammals, poultry = ("GACGAGAAGACCCTATGGAGC", "TCCGAGGTCACCCCAACC"), ("GACGAGAAGACCCTGTGGAAC", "TCCGAGATCACCCCAATC")
    products, records = {}, []
    for line in (EXAMPLE / "references.tsv").read_text().splitlines()[1:]:
        path, taxid, label = line.split("\t")
        sequence = "".join(gzip.decompress((EXAMPLE / path).read_bytes()).decode().upper().splitlines()[1:])
        animal, accession = label.split()[1], Path(path).name.partition(".")[0]
        records.append(f">{accession} taxid={taxid} {animal} mitochondrion\n{sequence}\n")
        products[animal] = pcr(codes(sequence), *(poultry if animal in ("chicken", "turkey", "duck") else mammals))
    (folder / "mitochondria.fasta").write_text("".join(records))
    write_taxonomy(folder)

    wells = {
        "A01-burger": {"cattle": 3000},
        "B01-kebab": {"sheep": 1800, "cattle": 900, "chicken": 300},
        "C01-lasagne": {"cattle": 2700, "horse": 300},
        "D01-pate": {"duck": 1500, "pig": 1500},
        "E01-mozzarella": {"buffalo": 2400, "cattle": 600},
        "F01-turkey-ham": {"turkey": 3000},
        "G01-feta": {"sheep": 2250, "goat": 750},
        "H01-NTC": {"cattle": 2},
    }
    for number, (name, counts) in enumerate(wells.items(), 1):
        fragments = [products[animal] for animal, count in counts.items() for _ in range(count)]
        write_pairs(folder / f"plate/{name}_S{number}_L001_R{{}}_001.fastq.gz", fragments)


def microbiome(folder):
    """GTDB's genomes and tables, a pig's genome, and an archive's reads of six gut samples with their diets."""
    lineages = [
        "d__Bacteria;p__Bacteroidota;c__Bacteroidia;o__Bacteroidales;f__Bacteroidaceae;g__Prevotella;"
        "s__Prevotella copri",
        "d__Bacteria;p__Bacillota;c__Bacilli;o__Lactobacillales;f__Lactobacillaceae;g__Lactobacillus;"
        "s__Lactobacillus amylovorus",
        "d__Bacteria;p__Pseudomonadota;c__Gammaproteobacteria;o__Enterobacterales;f__Enterobacteriaceae;g__Escherichia;"
        "s__Escherichia coli",
        "d__Archaea;p__Methanobacteriota;c__Methanobacteria;o__Methanobacteriales;f__Methanobacteriaceae;"
        "g__Methanobrevibacter;s__Methanobrevibacter smithii",
    ]
    microbes = [random_bases(length) for length in (350_000, 200_000, 450_000, 180_000)]
    tables = {"bac120": "", "ar53": ""}
    for number, (lineage, genome) in enumerate(zip(lineages, microbes), 1):
        accession = f"GCF_99900010{number}.1"
        write_genome(folder / f"genomes/database/GCF/999/000/10{number}/{accession}_genomic.fna.gz", genome)
        tables["ar53" if "Archaea" in lineage else "bac120"] += f"RS_{accession}\t{lineage}\n"
    for name, text in tables.items():
        write_gzip(folder / f"gtdb/{name}_taxonomy.tsv.gz", text.encode())
    write_genome(folder / "genomes/GCF_999000200.1_pig_genomic.fna.gz", pig := random_bases(2_000_000))

    study = ["sample\tfq1\tfq2\tdiet\n"]
    for number, diet in enumerate(["control"] * 3 + ["fibre"] * 3, 1):
        copies = rng.dirichlet(np.array([50, 30, 10, 10] if diet == "fibre" else [20, 35, 35, 10]) * 3)
        reads = f"reads/RUN000{number}_{{}}.fastq.gz"
        write_pairs(folder / reads, shotgun([*zip(microbes, copies), (pig, rng.uniform(0.02, 0.2))], 10_000))
        study.append(f"pig{number}\t{reads.format(1)}\t{reads.format(2)}\t{diet}\n")
    (folder / "samples.tsv").write_text("".join(study))


def random_bases(shape):
    return rng.integers(0, 4, shape, np.uint8)


def codes(sequence):
    return np.searchsorted(LETTERS, np.frombuffer(sequence.encode(), np.uint8)).astype(np.uint8) & 3


def mutated(bases, rate):
    return bases ^ (rng.random(bases.shape) < rate) * rng.integers(1, 4, bases.shape, np.uint8)


def shotgun(parts, pairs):
    """Fragments from (genome, copies), each of an individual 0.2 % away from its reference."""
    bases = np.array([len(genome) * copies for genome, copies in parts])
    fragments = []
    for (genome, _), count in zip(parts, rng.multinomial(pairs, bases / bases.sum())):
        individual = mutated(genome, 0.002)
        for start, length in zip(rng.integers(0, len(genome) - 400, count), rng.integers(200, 400, count)):
            fragment = individual[start : start + length]
            fragments.append(fragment if start % 2 else 3 - fragment[::-1])
    return fragments


def pcr(template, forward, reverse):
    """The product between the places that the primers fit best. Its ends are the primers' own bases."""

    def place(primer, stretch):
        return int((np.lib.stride_tricks.sliding_window_view(stretch, len(primer)) != primer).sum(axis=1).argmin())

    first, last = codes(forward), 3 - codes(reverse)[::-1]
    rest = template[place(first, template) + len(first) :]
    return np.concatenate([first, rest[: place(last, rest[:400])], last])


def write_pairs(pattern, fragments):
    """A read of a short fragment runs on into the adapter."""
    tail, order = np.resize(codes(ADAPTER), READ_LENGTH), rng.permutation(len(fragments))
    for mate in (1, 2):
        strands = (fragments[at] if mate == 1 else 3 - fragments[at][::-1] for at in order)
        reads = np.array([np.concatenate([strand, tail])[:READ_LENGTH] for strand in strands])
        phred = rng.choice(np.array([37, 25, 11], np.uint8), reads.shape, p=[0.97, 0.02, 0.01])
        lines = zip(LETTERS[mutated(reads, 10 ** (phred / -10))], phred + 33)
        records = (
            b"@SIM:1:FLOWCELL:1:1101:%d:1 %d:N:0:1\n%b\n+\n%b\n" % (number, mate, bases.tobytes(), scores.tobytes())
            for number, (bases, scores) in enumerate(lines, 1)
        )
        write_gzip(pattern.with_name(pattern.name.format(mate)), b"".join(records))


def write_genome(path, bases):
    write_gzip(path, b">chromosome simulated\n%b\n" % LETTERS[bases].tobytes())


def write_taxonomy(folder):
    with tarfile.open(folder / "taxdump.tar.gz", "w:gz") as archive:
        for name in ("nodes.dmp", "names.dmp"):
            archive.add(EXAMPLE / "taxonomy" / name, name)


def write_gzip(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(content, 1, mtime=0))


if __name__ == "__main__":
    makers = {"food": food, "amplicon": amplicon, "microbiome": microbiome}
    if len(sys.argv) != 3 or sys.argv[1] not in makers:
        sys.exit(__doc__)
    if (target := Path(sys.argv[2])).exists():
        sys.exit(f"{target} exists; name a new folder")
    target.mkdir(parents=True)
    makers[sys.argv[1]](target)
