"""Simulated mitogenomes of the example's animals: random DNA that has evolved along their tree.

They are about as far apart as the real ones, have fast and slow sites, and hold the sites of four primer presets.
"""

import numpy as np

LETTERS = np.frombuffer(b"ACGT", np.uint8)
COMPOSITION = [0.33, 0.27, 0.13, 0.27]
# A node is its distance from its parent, in changes a base, and then its animal or its children.
RUMINANTS = 0.06, [(0.03, [(0.075, "cattle"), (0.075, "buffalo")]), (0.045, [(0.06, "sheep"), (0.06, "goat")])]
HORSES = 0.13, [(0.037, "horse"), (0.037, "donkey")]
MAMMALS = 0.12, [(0.02, [(0.02, [RUMINANTS, (0.16, "pig")]), HORSES]), (0.21, "rabbit")]
BIRDS = 0.17, [(0.05, [(0.09, "chicken"), (0.09, "turkey")]), (0.14, "duck")]
# In order: a primer's site, which never changes, or a stretch's kind and length.
LAYOUT = [
    *[("rna", 300), "GTCGGTAAAACTCGTGCCAGC", ("loop", 172), "CAAACTGGGATTAGATACCCCACTATG", ("rna", 1650)],  # mifish-u
    *["GACGAGAAGACCCTATGGAGC", ("loop", 77), "GGTTGGGGTGACCTCGGA", ("rna", 450), ("gene", 2900)],  # meat-16s
    *["GGAACAGGATGAACAGTATACCCTCC", ("gene", 313), "TGATTCTTCGGACACCCAGAAGTATA", ("gene", 8250)],  # leray-coi
    *["CCATCCAACATCTCAGCATGATGAAA", ("gene", 307), "TGAGGACAAATATCATTCTGAGGG", ("gene", 750)],  # meat-cytb
    ("loop", 1150),
]
SITES_OF_BIRDS = {"GACGAGAAGACCCTATGGAGC": "GACGAGAAGACCCTGTGGAAC", "GGTTGGGGTGACCTCGGA": "GGTTGGGGCGACCTTGGA"}
TRANSITIONS = 0.8  # of the changes
INDELS = {"gene": 0, "rna": 0.02, "loop": 0.08}  # for each change


def site_rates(rng, kind, length):
    if kind == "gene":  # the third base of a codon is the freest
        return np.resize([0.55, 0.15, 2.3], length) * rng.gamma(2, 1 / 2, length)
    if kind == "rna":  # stems and loops
        return np.repeat(rng.gamma(0.7, 0.9, length // 15 + 1), 15)[:length]
    return rng.gamma(1.5, 1, length)


def evolved(rng, codes, rates, distance, indels):
    codes = codes.copy()
    changes = rng.poisson(rates * distance)
    for round_ in range(changes.max()):
        sites = np.flatnonzero(changes > round_)
        is_transition = rng.random(len(sites)) < TRANSITIONS
        codes[sites] ^= np.where(is_transition, 2, rng.choice([1, 3], len(sites))).astype(np.uint8)
    copies = np.ones(len(codes), int)
    has_indel = rng.random(len(codes)) < rates * distance * indels
    copies[has_indel] = rng.choice([0, 2], has_indel.sum())
    return np.repeat(codes, copies), np.repeat(rates, copies)


def descendants(rng, node, codes, rates, indels):
    distance, below = node
    codes, rates = evolved(rng, codes, rates, distance, indels)
    if isinstance(below, str):
        return {below: LETTERS[codes].tobytes().decode()}
    return {name: text for child in below for name, text in descendants(rng, child, codes, rates, indels).items()}


def mitogenomes(seed):
    """By animal."""
    rng, parts = np.random.default_rng(seed), []
    for part in LAYOUT:
        if isinstance(part, str):
            parts.append(part)
        else:
            kind, length = part
            ancestor = rng.choice(4, length, p=COMPOSITION).astype(np.uint8)
            parts.append(descendants(rng, (0, [MAMMALS, BIRDS]), ancestor, site_rates(rng, *part), INDELS[kind]))

    def joined(animal):
        sites = SITES_OF_BIRDS if animal in ("chicken", "turkey", "duck") else {}
        return "".join(sites.get(part, part) if isinstance(part, str) else part[animal] for part in parts)

    return {animal: joined(animal) for animal in parts[0]}
