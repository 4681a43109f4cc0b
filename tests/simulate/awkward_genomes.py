"""Genomes and reads that reach the kernels' corners: repeats, gaps, indels, tiny contigs and their ends."""

from references.plain_index import laid_out
from references.plain_reads import reverse_complement
from simulate.reads import dna

# kmer_length, sketch_size, window_length, max_locations
PARAMETERS = [(21, 8, 127, 20), (16, 16, 127, 254), (32, 32, 159, 3), (12, 1, 12, 6), (13, 3, 45, 1), (31, 5, 95, 40)]
READ_LENGTHS = (0, 1, 11, 12, 21, 31, 32, 33, 63, 64, 65, 100, 127, 128, 129, 150, 150, 150, 192, 250)


def settings_of(parameters):
    return dict(zip(("kmer_length", "sketch_size", "window_length", "max_locations"), parameters))


def edited(rng, bases, rate):
    """A fifth of the edits are indels, a few of them longer than the band allows."""
    letters = list(bases)
    for at in sorted(rng.sample(range(len(bases)), round(rate * len(bases))), reverse=True):
        kind, size = rng.random(), rng.choice([1, 1, 1, 2, 3, 8, 20])
        letters[at : at + (size if kind < 0.1 else 1)] = dna(rng, 0 if kind < 0.1 else size if kind < 0.2 else 1)
    return "".join(letters)


def awkward_contigs(rng):
    repeat = dna(rng, 130)
    parts = [dna(rng, rng.randrange(300, 1100)) for _ in range(9)]
    parts += [repeat, repeat, reverse_complement(repeat), edited(rng, repeat, 0.03), dna(rng, 37) * 30]
    parts += [
        "A" * 150,
        "CA" * 90,
        "N" * 200,
        "N",
        "RYK",
        *(dna(rng, 30) + code for code in "MSWBDHVNry"),
        dna(rng, 100).lower(),
        "ACGU" * 12,
    ]
    rng.shuffle(parts)
    return ["".join(parts), *(dna(rng, length) for length in (1, 12, 31, 64, 127, 128, 700)), "N" * 64, dna(rng, 320)]


def awkward_genomes(rng):
    """Sisters, two more assemblies of one, a species that holds the others' repeats once, and a tiny one."""
    first = awkward_contigs(rng)

    def near(rate):
        return [edited(rng, contig, rate) or "A" for contig in first]

    return [
        ("Bacteria;C;F;One;One a", first),
        ("Bacteria;C;F;One;One a", near(0.005)),
        ("Bacteria;C;F;One;One a", near(0.01)[:1]),
        ("Bacteria;C;F;One;One b", near(0.02)),
        ("Bacteria;C;F;Two;Two a", [reverse_complement(first[0].upper())[2000:6000]]),
        ("Bacteria;C;G;Three;Three a", [dna(rng, 40)]),
    ]


def awkward_piece(rng, contigs):
    text = dna(rng, 80) + laid_out(contigs)[0].upper() + dna(rng, 80)
    size = rng.choice([60, 200, 350, 350, 500, 1010, 1150, 1166, 2000])
    start = rng.choice([rng.randrange(100), max(len(text) - size - rng.randrange(100), 0), *[None] * 6])
    start = rng.randrange(len(text)) if start is None else start
    fragment = text[start : start + size]
    mates = []
    for strand in rng.sample([fragment, reverse_complement(fragment)], 2):
        length = rng.choice([1023, 1024]) if rng.random() < 0.03 else rng.choice(READ_LENGTHS)
        bases = edited(rng, strand, rng.choice([0, 0, 0.01, 0.03, 0.12, 0.7]))[:length]
        unsure = rng.choice([0, 0, 0, 0.05, 0.5, 1])
        mates.append("".join(base.lower() if rng.random() < unsure else base for base in bases))
    return (mates[0], "") if rng.random() < 0.25 else tuple(mates)
