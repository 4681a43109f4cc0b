"""Writes the simulated genomes, the reads and the tables of config/example. Its taxonomy stays."""

import gzip
import textwrap
from pathlib import Path

import numpy as np
from metashard.tables.text import write_table
from mitogenomes import LETTERS, mitogenomes

EXAMPLE = Path(__file__).resolve().parent.parent / "config" / "example"
# Each file is named after the real record that it stands in for.
ANIMALS = {
    "cattle": (9913, "NC_006853"),
    "buffalo": (89462, "AY488491"),
    "sheep": (9940, "NC_001941"),
    "goat": (9925, "NC_005044"),
    "pig": (9823, "NC_000845"),
    "horse": (9796, "NC_001640"),
    "donkey": (9793, "NC_001788"),
    "rabbit": (9986, "NC_001913"),
    "chicken": (9031, "NC_001323"),
    "turkey": (9103, "NC_010195"),
    "duck": (8839, "NC_009684"),
}
RECIPES = {
    "beef_sausage": {"cattle": 0.70, "pig": 0.25, "horse": 0.05},
    "poultry_sausage": {"chicken": 0.60, "turkey": 0.30, "pig": 0.10},
}
DECLARED = {"beef_sausage": {"cattle": 0.75, "pig": 0.25}, "poultry_sausage": RECIPES["poultry_sausage"]}
PAIRS, READ_LENGTH, DIVERGENCE = 5000, 100, 0.003
GENOME_SEED = 7


def mutated(rng, codes, rates):
    return codes ^ (rng.random(codes.shape) < rates) * rng.integers(1, 4, codes.shape, np.uint8)


def write_sausage(rng, name, recipe, genomes):
    animals = {animal: mutated(rng, genomes[animal], DIVERGENCE) for animal in recipe}
    bases = np.array([share * len(animals[animal]) for animal, share in recipe.items()])
    texts = [], []
    for number, animal in enumerate(rng.choice(list(recipe), PAIRS, p=bases / bases.sum())):
        circle = np.roll(animals[animal], -rng.integers(len(animals[animal])))
        fragment = circle[: max(int(rng.normal(300, 50)), READ_LENGTH)]
        ends = [fragment[:READ_LENGTH], 3 - fragment[::-1][:READ_LENGTH]]
        for mate, end in enumerate(rng.permutation(ends)):
            phred = rng.choice(np.array([37, 25, 11], np.uint8), READ_LENGTH, p=[0.95, 0.03, 0.02])
            read = LETTERS[mutated(rng, end, 10 ** (phred / -10))]
            texts[mate].append(
                b"@read%d/%d\n%b\n+\n%b\n" % (number + 1, mate + 1, read.tobytes(), (phred + 33).tobytes())
            )
    files = [f"reads/{name}_R{mate}.fastq.gz" for mate in (1, 2)]
    for file, text in zip(files, texts):
        (EXAMPLE / file).write_bytes(gzip.compress(b"".join(text), mtime=0))
    return name, *files


def main():
    genomes, references = {}, []
    for animal, bases in mitogenomes(GENOME_SEED).items():
        text = "\n".join([f">simulated_{animal} mitochondrion, not a real sequence", *textwrap.wrap(bases, 70), ""])
        (EXAMPLE / f"genomes/{ANIMALS[animal][1]}.fa.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        genomes[animal] = np.searchsorted(LETTERS, np.frombuffer(bases.encode(), np.uint8)).astype(np.uint8)
    for animal, (taxid, name) in ANIMALS.items():
        references.append((f"genomes/{name}.fa.gz", taxid, f"simulated {animal} mitochondrion"))
    write_table(EXAMPLE / "references.tsv", ["path", "taxid", "name"], references)
    rng = np.random.default_rng(1)
    samples = [write_sausage(rng, name, recipe, genomes) for name, recipe in RECIPES.items()]
    write_table(EXAMPLE / "samples.tsv", ["sample", "fq1", "fq2"], samples)
    rows = [(name, ANIMALS[animal][0], share) for name, label in DECLARED.items() for animal, share in label.items()]
    write_table(EXAMPLE / "declared.tsv", ["sample", "taxid", "share"], rows)


if __name__ == "__main__":
    main()
