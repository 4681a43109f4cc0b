"""What packing, sketching and indexing should do, on strings. A base in lower case is unsure."""

from collections import Counter, defaultdict
from functools import cache

import numpy as np
from Bio.Data.IUPACData import ambiguous_dna_values
from metashard.bits.layout import KEY_BITS
from references.plain_reads import FILLER, LETTERS, reverse_complement

WORD = (1 << 64) - 1
_LOW, _HIGH = str.maketrans("ACTGactg", "01010101"), str.maketrans("ACTGactg", "00110011")


def signed(word):
    return (word & WORD) - ((word >> 63 & 1) << 64)


def mix(word):
    word &= WORD
    word = (word ^ word >> 32) * 0x2545F4914F6CDD1D & WORD
    word = (word ^ word >> 29) * 0x5851F42D4C957F2D & WORD
    return word ^ word >> 32


def low_and_high(bases):
    return int(bases[::-1].translate(_LOW), 2), int(bases[::-1].translate(_HIGH), 2)


def planes_of(bases):
    """Low, high and unsure for each word. What lies past the end is unsure."""
    bases += "a" * (-len(bases) % 64)
    words = (bases[start : start + 64] for start in range(0, len(bases), 64))
    return [(*low_and_high(word), sum(base.islower() << at for at, base in enumerate(word))) for word in words]


def as_words(planes):
    return np.array(planes, np.uint64).view(np.int64)


def laid_out(contigs):
    """A genome as one string, each contig padded to whole words, and the contigs' starts."""
    text, starts = "", []
    for contig in contigs:
        starts.append(len(text))
        text += contig.upper().replace("U", "T") + "N" * (-len(contig) % 64)
    return "".join(base if base in LETTERS else FILLER[at % 64] for at, base in enumerate(text)), starts


@cache
def window_hash(kmer):
    strands = map(low_and_high, (kmer, reverse_complement(kmer)))
    least = min((low * 0x9E3779B1 + high * 0x85EBCA77) & 0xFFFFFFFF for low, high in strands)
    return ((least ^ least >> 15) * 0xC2B2AE3D & 0xFFFFFFFF) >> 7


def key_and_strand(kmer):
    forward, reverse = (signed(low << 32 | high) for low, high in map(low_and_high, (kmer, reverse_complement(kmer))))
    return mix(min(forward, reverse)) >> 64 - KEY_BITS, int(reverse < forward)


def window_features(bases, starts, k, size):
    """Where the smallest distinct hashes first occur. A run of one letter is no feature."""
    first = {}
    for start in starts:
        if len(set(kmer := bases[start : start + k].upper())) > 1:
            first.setdefault(window_hash(kmer), start)
    return [first[value] for value in sorted(first)[:size]]


def read_features(bases, k, size, window):
    kmers, stride = range(len(bases) - k + 1), window - k + 1
    if len(kmers) <= stride:
        return window_features(bases, kmers, k, size)
    windows = -(-len(kmers) // stride)
    width = -(-len(kmers) // windows)
    size = -(-size * width // stride)
    return [at for start in kmers[::width] for at in window_features(bases, kmers[start : start + width], k, size)]


class Genome:
    def __init__(self, contigs, k, size, window, max_locations):
        self.text, self.starts = laid_out(contigs)
        self.codes = {}  # the bases that an IUPAC code includes, by position
        for first, contig in zip(self.starts, contigs):
            for at, letter in enumerate(contig.upper()):
                is_gap = letter == "N" and contig.upper().count("N", at // 64 * 64, at // 64 * 64 + 64) > 8
                if letter in "RYKMSWBDHVN" and not is_gap:
                    self.codes[first + at] = ambiguous_dna_values[letter]
        self.features = {}  # key and strand, by position
        stride = window - k + 1
        for first, contig in zip(self.starts, contigs):
            kmers = range(first, first + len(contig) - k + 1)
            for start in range(0, len(kmers), stride):
                sure = [at for at in kmers[start : start + stride] if self.text[at : at + k].isupper()]
                for at in window_features(self.text, sure, k, size):
                    self.features[at] = key_and_strand(self.text[at : at + k])
        copies = Counter(key for key, _ in self.features.values())
        self.overpopulated = {key for key, count in copies.items() if count > max_locations}
        self.repeated = {at for at, (key, _) in self.features.items() if copies[key] > 1}
        self.indexed = {at for at, (key, _) in self.features.items() if key not in self.overpopulated}

    def copies(self, lengths):
        """By word and by 0 for the longer contig, 1 for the other: the features that exactly two contigs hold once."""
        places, counts = defaultdict(list), Counter()
        for at, (key, _) in self.features.items():
            contig = max(number for number, start in enumerate(self.starts) if start <= at)
            places[key].append((-lengths[contig], contig, at))
        for own in places.values():
            if len(own) == 2 and own[0][1] != own[1][1]:
                counts.update((at // 64, turn) for turn, (*_, at) in enumerate(sorted(own)))
        return counts

    def single_copy(self):
        words = len(self.text) // 64
        flags = [False] * words
        for word in range(1, words - 1):
            near = range(64 * word - 64, 64 * word + 128)
            repeated, unique = self.repeated.intersection(near), self.indexed.intersection(near) - self.repeated
            has_gap = any(sum(map(str.islower, self.text[at : at + 64])) > 8 for at in near[::64])
            flags[word] = not has_gap and len(unique) > 3 * len(repeated)
        if sum(flags) < 0.1 * words:
            return [not self.text[64 * word : 64 * word + 64].islower() for word in range(words)]
        return flags


def index_of(genomes):
    """(genome, position, strand, repeated) by key, without the keys that any genome masks."""
    masked, index = set().union(*(genome.overpopulated for genome in genomes)), defaultdict(list)
    for number, genome in enumerate(genomes):
        for at, (key, strand) in genome.features.items():
            if key not in masked:
                index[key].append((number, at, strand, at in genome.repeated))
    return index
