"""Large simulated databases, in the layout of make_sausages.py. All but `food` add genomes to a set that it wrote.

make_large.py unrelated SAUSAGES OUT   1,000 random genomes of 4 Mbp
make_large.py relatives SAUSAGES OUT   1,000 stretches of 4 Mbp of Kal_D's species, 1 to 15 % changed
make_large.py sisters SAUSAGES OUT     80 whole genomes of Kal_D's species, 1 to 15 % changed
make_large.py many SAUSAGES OUT        30,000 random genomes of 5 to 50 kb
make_large.py gene SAUSAGES OUT        3,000 genomes of 20 kb that share a gene, and a sample of that gene's reads
make_large.py food OUT                 five mammals of 2.45 Gbp, 2,000 microbes of 4 Mbp, and a sample of both
"""

import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from make_microbes import read_table
from make_sausages import RECIPES, sequence, write_fastq, write_table

LETTERS = b"ACGT".ljust(256, b"N")
CODES = bytes(max(b"ACGT".find(bytes([letter]).upper()), 0) for letter in range(256))
MICROBE_BASES = 4_000_000
CHROMOSOMES, CHROMOSOME_BASES = 49, 50_000_000
# Share of a mammal's genome, length of the element, mean length of a copy, and the copies' distance from it.
REPEATS = [
    (0.12, 6000, 900, 0.17),  # old LINEs
    (0.09, 7000, 400, 0.22),  # LTR elements and DNA transposons
    (0.10, 3800, 700, 0.07),  # younger LINEs
    (0.10, 300, 250, 0.10),  # SINEs
    (0.02, 300, 250, 0.02),
    (0.02, 6000, 1500, 0.015),
]
MAMMALS = {"cattle": 0.013, "buffalo": 0.013, "sheep": 0.04, "pig": 0.1, "horse": 0.1}  # from their ancestor
FOOD_PAIRS = {"cattle": 3_500_000, "sheep": 1_000_000, "buffalo": 20_000, "horse": 500}
FOOD_MICROBES, MICROBE_PAIRS = 100, 480_000


class References:
    """A reference table and its taxonomy, empty or from another set."""

    def __init__(self, out, base=None):
        self.out, self.rows = out, [("path", "taxid")]
        self.dumps = {"nodes.dmp": [], "names.dmp": []}
        self.last_taxid = 10_000_000
        for folder in ("genomes", "taxonomy"):
            (out / folder).mkdir(parents=True)
        if base:
            self.rows += [(base / row["path"], row["taxid"]) for row in read_table(base / "references.tsv")]
            self.dumps = {name: (base / "taxonomy" / name).read_text().splitlines() for name in self.dumps}
        else:
            self.taxon("root", "no rank", 1, 1)

    def taxon(self, name, rank, parent, taxid=None):
        self.last_taxid += 1
        taxid = taxid or self.last_taxid
        self.dumps["nodes.dmp"].append(f"{taxid}\t|\t{parent}\t|\t{rank}\t|\t\t|")
        self.dumps["names.dmp"].append(f"{taxid}\t|\t{name}\t|\t\t|\tscientific name\t|")
        return taxid

    def species(self, name, parent):
        """Returns its taxid, and its FASTA file to write."""
        taxid = self.taxon(name, "species", parent)
        self.rows.append((f"genomes/{taxid}.fna", taxid))
        return taxid, (self.out / self.rows[-1][0]).open("wb")

    def add(self, name, parent, codes):
        taxid, file = self.species(name, parent)
        with file:
            write_contig(file, f"contig{taxid}", codes)
        return taxid

    def genera(self, domain, count, size=10):
        """A genus for each of so many species."""
        top = self.taxon(domain, "superkingdom", 1)
        genera = [self.taxon(f"Genus{at}", "genus", top) for at in range(-(-count // size))]
        return [genera[at // size] for at in range(count)]

    def save(self):
        write_table(self.out / "references.tsv", self.rows)
        for name, lines in self.dumps.items():
            (self.out / "taxonomy" / name).write_text("\n".join(lines) + "\n")


def write_contig(file, name, codes):
    file.writelines([f">{name}\n".encode(), codes.tobytes().translate(LETTERS), b"\n"])


def random_bases(rng, length):
    return rng.integers(1 << 64, size=length // 8 + 1, dtype=np.uint64).view(np.uint8)[:length] & 3


def changed(rng, codes, distance):
    """Substitutions, two thirds of them transitions, and one deletion for every twenty."""
    codes, count = codes.copy(), rng.poisson(len(codes) * distance)
    codes[rng.integers(len(codes), size=count)] ^= np.array([2, 2, 2, 2, 1, 3], np.uint8)[rng.integers(6, size=count)]
    return np.delete(codes, rng.integers(len(codes), size=count // 20))


def write_sample(rng, out, name, mates):
    order = rng.permutation(sum(len(first) for first, _ in mates))
    for mate, reads in enumerate(zip(*mates), 1):
        write_fastq(rng, out / f"R{mate}.fastq.gz", np.concatenate(reads)[order], mate)
    write_table(out / "samples.tsv", [("sample", "fq1", "fq2"), (name, "R1.fastq.gz", "R2.fastq.gz")])


def unrelated(rng, references):
    for at, genus in enumerate(references.genera("Bacteria", 1000)):
        references.add(f"Microbe {at}", genus, random_bases(rng, MICROBE_BASES))


def relatives(rng, references, count=1000, bases=MICROBE_BASES):
    parents = {int(line.split()[0]): int(line.split()[2]) for line in references.dumps["nodes.dmp"]}
    for path, taxid in [row for row in references.rows[1:] if int(row[1]) in RECIPES["Kal_D"]]:
        letters = b"".join(line for line in path.read_bytes().splitlines() if not line.startswith(b">"))
        genome = np.frombuffer(letters.translate(CODES), np.uint8)
        for at in range(count // len(RECIPES["Kal_D"])):
            start = rng.integers(max(len(genome) - bases, 1))
            relative = changed(rng, genome[start : start + bases], rng.uniform(0.01, 0.15))
            references.add(f"Relative {at} of {taxid}", parents[int(taxid)], relative)


def sisters(rng, references):
    relatives(rng, references, 80, 1 << 40)


def many(rng, references):
    for at, genus in enumerate(references.genera("Viruses", 30_000)):
        references.add(f"Virus {at}", genus, random_bases(rng, int(5000 * 10 ** rng.random())))


def gene(rng, references):
    """In a third of the species it is the same; the others' copies are up to 3 % changed."""
    shared, copies = random_bases(rng, 1500), []
    for at, genus in enumerate(references.genera("Bacteria", 3000)):
        copies.append(changed(rng, shared, rng.uniform(0, 0.03) * (at % 3 > 0)))
        flanks = random_bases(rng, 9000), random_bases(rng, 9500)
        references.add(f"Microbe {at}", genus, np.concatenate([flanks[0], copies[-1], flanks[1]]))
    write_sample(rng, references.out, "gene", [sequence(rng, copy, 10_000) for copy in copies[:20]])


def ancestral_chromosome(rng, elements):
    parts = []
    for element, (share, _, mean, distance) in zip(elements, REPEATS):
        lengths = np.minimum(rng.geometric(1 / mean, int(share * CHROMOSOME_BASES / mean)) + 60, len(element))
        copies = changed(rng, np.concatenate([element[-length:] for length in lengths]), distance)
        parts += np.split(copies, lengths.cumsum()[:-1])
    parts += [np.tile(random_bases(rng, rng.integers(1, 6)), rng.integers(8, 30)) for _ in range(10_000)]
    unique = random_bases(rng, CHROMOSOME_BASES * 96 // 100 - sum(map(len, parts)))
    parts += np.split(unique, np.sort(rng.integers(len(unique), size=len(parts))))
    rng.shuffle(parts)
    bases = np.concatenate(parts)
    duplication = changed(rng, bases[: CHROMOSOME_BASES * 3 // 100], 0.03)
    satellite = changed(rng, np.resize(elements[-1], CHROMOSOME_BASES // 100), 0.03)
    return np.concatenate([bases, duplication, satellite])


def food(rng, references):
    mammalia = references.taxon("Mammalia", "class", references.taxon("Eukaryota", "superkingdom", 1))
    elements = [random_bases(rng, length) for _, length, _, _ in REPEATS] + [random_bases(rng, 1400)]
    mates, truth = [], [("taxid", "pairs")]
    with ExitStack() as stack:
        species = {name: references.species(name, mammalia) for name in MAMMALS}
        for number in range(CHROMOSOMES):
            ancestor = ancestral_chromosome(rng, elements)
            for name, (_, file) in species.items():
                chromosome = changed(rng, ancestor, MAMMALS[name])
                write_contig(stack.enter_context(file), f"{name}{number}", chromosome)
                if name in FOOD_PAIRS:
                    mates.append(sequence(rng, changed(rng, chromosome, 0.003), FOOD_PAIRS[name] // CHROMOSOMES))
    truth += [(species[name][0], pairs // CHROMOSOMES * CHROMOSOMES) for name, pairs in FOOD_PAIRS.items()]
    shares = 0.92 ** np.arange(FOOD_MICROBES)
    pairs = dict(zip(rng.choice(2000, FOOD_MICROBES, False), (MICROBE_PAIRS * shares / shares.sum()).astype(int)))
    ribosomal = random_bases(rng, 4500)
    for at, genus in enumerate(references.genera("Bacteria", 2000)):
        if at % 10 == 0:  # a genus shares half of its genome
            core, operon = random_bases(rng, MICROBE_BASES // 2), changed(rng, ribosomal, 0.05)
        parts = changed(rng, core, rng.uniform(0.02, 0.08)), random_bases(rng, MICROBE_BASES // 2)
        genome = np.concatenate([*parts, np.tile(changed(rng, operon, 0.005), 4)])
        taxid = references.add(f"Microbe {at}", genus, genome)
        if at in pairs:
            mates.append(sequence(rng, changed(rng, genome, 0.01), pairs[at]))
            truth.append((taxid, pairs[at]))
    write_sample(rng, references.out, "food", mates)
    write_table(references.out / "truth.tsv", truth)


if __name__ == "__main__":
    kind, *base, target = sys.argv[1:]
    table = References(Path(target), *(Path(folder).resolve() for folder in base))
    makers = {make.__name__: make for make in (unrelated, relatives, sisters, many, gene, food)}
    makers[kind](np.random.default_rng(1), table)
    table.save()
