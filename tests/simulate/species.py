"""Simulated species, their references, and reads of individuals that are not the references."""

from functools import cache

import numpy as np
from simulate.databases import build_database, taxids_of

LOCUS = 1000  # bases that share a genealogy
NUCLEAR = 2_200_000
SCAFFOLD = 30_000  # of pig, in the duck's assembly and missing from the pig's
READ, ERROR_RATE = 125, 0.002
LINEAGES = {
    "horse": "Eukaryota;Mammalia;Equidae;Equus;Equus caballus",
    "donkey": "Eukaryota;Mammalia;Equidae;Equus;Equus asinus",
    "cattle": "Eukaryota;Mammalia;Bovidae;Bos;Bos taurus",
    "buffalo": "Eukaryota;Mammalia;Bovidae;Bubalus;Bubalus bubalis",
    "sheep": "Eukaryota;Mammalia;Bovidae;Ovis;Ovis aries",
    "mouflon": "Eukaryota;Mammalia;Bovidae;Ovis;Ovis gmelini",
    "pig": "Eukaryota;Mammalia;Suidae;Sus;Sus scrofa",
    "duck": "Eukaryota;Aves;Anatidae;Anas;Anas platyrhynchos",
    "hare": "Eukaryota;Mammalia;Leporidae;Lepus;Lepus europaeus",
    "mountain_hare": "Eukaryota;Mammalia;Leporidae;Lepus;Lepus timidus",
    "virus": "Viruses;Caudoviricetes;Peduoviridae;Peduovirus;Peduovirus one",
    "other_virus": "Viruses;Caudoviricetes;Peduoviridae;Peduovirus;Peduovirus two",
}
TAXIDS = taxids_of(LINEAGES.values())
TAXIDS |= {name: TAXIDS[lineage.rpartition(";")[2]] for name, lineage in LINEAGES.items()}


def text_of(codes):
    return np.frombuffer(b"ACGT", np.uint8)[codes].tobytes().decode()


def mutated(rng, codes, rate):
    changed, count = codes.copy(), rng.binomial(codes.size, rate)
    changed.reshape(-1)[rng.integers(codes.size, size=count)] ^= rng.integers(1, 4, count, np.uint8)
    return changed


def sisters(rng, ancestor, distance, diversity):
    """The reference and an individual of one species, then of its sister, by the coalescent.

    An individual keeps ancestral alleles that its own reference has lost and the sister's has kept. At some loci it
    is nearer to the sister than to its own reference.
    """
    genomes, split = np.tile(ancestor, (4, 1)), (distance - diversity) / 2

    def coalesce(lineages, loci, time):
        while time > 0 and (len(lineages) > 1 or time < np.inf):
            pairs = len(lineages) * (len(lineages) - 1) / 2
            step = min(rng.exponential(diversity / 2 / pairs) if pairs else time, time)
            for members in lineages:
                for at in rng.integers(loci.start, loci.stop, rng.poisson(step * len(loci))):
                    genomes[members, at] ^= 1 + int(at) % 3
            if (time := time - step) > 0:
                rng.shuffle(lineages)
                lineages = [lineages[0] + lineages[1], *lineages[2:]]
        return lineages

    for start in range(0, len(ancestor), LOCUS):
        loci = range(start, min(start + LOCUS, len(ancestor)))
        coalesce(coalesce([[0], [1]], loci, split) + coalesce([[2], [3]], loci, split), loci, np.inf)
    return genomes


@cache
def species():
    """The references' contigs and the individuals, by name. The deer has no reference."""
    rng, references, individuals = np.random.default_rng(0), {}, {}

    def random_codes(size):
        return rng.integers(4, size=size, dtype=np.uint8)

    ruminant = random_codes(NUCLEAR)
    for names, ancestor, distance, diversity in [
        (("horse", "donkey"), random_codes(NUCLEAR), 0.012, 0.003),
        (("cattle", "buffalo"), ruminant, 0.028, 0.003),
        (("hare", "mountain_hare"), random_codes(16_500), 0.06, 0.008),
        (("virus", "other_virus"), random_codes(30_000), 0.15, 0.02),
    ]:
        genomes = sisters(rng, ancestor, distance, diversity)
        references |= {name: [genome] for name, genome in zip(names, genomes[::2])}
        individuals |= dict(zip(names, genomes[1::2]))
    for name, size in (("sheep", NUCLEAR), ("pig", 2 * NUCLEAR), ("duck", NUCLEAR)):
        references[name] = [random_codes(size)]
        individuals[name] = mutated(rng, references[name][0], 0.003)
    references["mouflon"] = [mutated(rng, references["sheep"][0], 1e-5)]
    references["duck"].append(references["pig"][0][:SCAFFOLD])
    references["pig"] = [references["pig"][0][SCAFFOLD:]]
    # Reads from the gaps between these scaffolds have only the buffalo to go to.
    references["cattle"] = [part[: -len(part) // 70] for part in np.array_split(references["cattle"][0], 40)]
    individuals["deer"] = mutated(rng, ruminant, 0.04)
    return references, individuals


def reference_rows(without=()):
    references, _ = species()
    return [(LINEAGES[name], list(map(text_of, references[name]))) for name in LINEAGES if name not in without]


def individual(name):
    return species()[1][name]


def pairs_of(rng, genome, count):
    """The first and the second mates."""
    sizes = rng.integers(300, 450, count)
    starts = rng.integers(len(genome) - sizes)
    left, right = (genome[ends[:, None] + np.arange(READ)] for ends in (starts, starts + sizes - READ))
    right, is_swapped = 3 - right[:, ::-1], rng.random((count, 1)) < 0.5
    mates = np.where(is_swapped, right, left), np.where(is_swapped, left, right)
    return [_texts(mutated(rng, codes, ERROR_RATE)) for codes in mates]


def amplicons_of(rng, genome, count, start=3000, length=150):
    return _texts(mutated(rng, np.tile(genome[start : start + length], (count, 1)), ERROR_RATE))


def long_reads_of(rng, genome, count, length, error_rate):
    """The errors are substitutions, insertions and deletions in equal parts."""
    reads = []
    for start in rng.integers(len(genome) - length, size=count):
        codes = mutated(rng, genome[start : start + length], error_rate / 3)
        codes = codes[rng.random(length) >= error_rate / 3]
        places = np.flatnonzero(rng.random(len(codes)) < error_rate / 3)
        codes = np.insert(codes, places, rng.integers(4, size=len(places)))
        reads.append(text_of(3 - codes[::-1] if rng.random() < 0.5 else codes))
    return reads


def mixture(seed=0, **counts):
    """The first and the second mates of so many pairs of each individual, in that order."""
    rng = np.random.default_rng(seed)
    return joined(*(pairs_of(rng, individual(name), count) for name, count in counts.items()))


def joined(*samples):
    return [[mate for sample in samples for mate in sample[side]] for side in range(2)]


def _texts(rows):
    text, width = text_of(rows), rows.shape[1]
    return [text[start : start + width] for start in range(0, len(text), width)]


@cache
def zoo(base_temp, *without):
    """The folder of a database of these species, built once in each process."""
    return build_database(base_temp / "-".join(["zoo", *without]), reference_rows(without), shards=2)
