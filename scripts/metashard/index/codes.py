"""IUPAC codes in a genome, which its two bits a base cannot hold."""

import numpy as np

from metashard.bits.layout import I64, U8

MAX_SCATTERED_N = 8  # in a word; more are a gap of the assembly
_INCLUDES = {"R": "AG", "Y": "CT", "K": "GT", "M": "AC", "S": "CG", "W": "AT", "N": "ACGT"}
_INCLUDES |= {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG"}
_BITS = np.zeros(256, np.int64)
for _code, _bases in _INCLUDES.items():
    _BITS[[ord(_code), ord(_code.lower())]] = sum(1 << "ACTG".index(base) for base in _bases)


def codes_in(letters: U8, unsure: I64, first_word: int) -> I64:
    """Position << 4 | included bases, for whole words of letters with their plane of unsure bases."""
    counts = np.bitwise_count(unsure.view(np.uint64))
    words = np.flatnonzero(counts)
    bits = _BITS[letters[: 64 * len(unsure)].reshape(-1, 64)[words]]
    bits[(bits == 15) & ((bits == 15).sum(axis=1, keepdims=True) > MAX_SCATTERED_N)] = 0
    rows, columns = np.nonzero(bits)
    return (64 * (first_word + words[rows]) + columns) << 4 | bits[rows, columns]
