"""Writes tests/data/proteins: two simulated proteomes whose first 30 proteins are orthologs, in order."""

import random
import textwrap
from pathlib import Path

from Bio.Align import substitution_matrices

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "data" / "proteins"
RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
BLOSUM = substitution_matrices.load("BLOSUM62")
ORTHOLOGS, ORPHANS = 30, 4


def protein(rng, length):
    return "M" + "".join(rng.choices(RESIDUES, k=length - 1))


def diverged(rng, residues, changes):
    """Similar residues replace each other most often. The ends stay, so that an alignment covers all."""
    letters = list(residues)
    for at in rng.sample(range(5, len(letters) - 5), changes):
        others = RESIDUES.replace(letters[at], "")
        letters[at] = rng.choices(others, [2 ** BLOSUM[letters[at], other] for other in others])[0]
    return "".join(letters)


def main():
    rng = random.Random(1)
    one = [protein(rng, 153)]
    other = [diverged(rng, one[0], 21)]  # the tests know this pair's identity
    for _ in range(ORTHOLOGS - 1):
        one.append(protein(rng, rng.randint(90, 650)))
        copy = diverged(rng, one[-1], round(len(one[-1]) * rng.uniform(0.05, 0.45)))
        gap = rng.randrange(20, len(copy) - 20)
        other.append(copy[:gap] + copy[gap + rng.randrange(6) :])
    for number, (name, proteins) in enumerate({"pectobacterium": one, "erwinia": other}.items(), 1):
        proteins += [protein(rng, rng.randint(90, 400)) for _ in range(ORPHANS)]
        lines = []
        for at, residues in enumerate(proteins):
            lines.append(f">gi|{number}{at:03}|ref|SIM_{number}{at:03}.1| simulated protein {at + 1} [{name}]")
            lines += textwrap.wrap(residues, 70)
        (FOLDER / f"{name}.faa").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
