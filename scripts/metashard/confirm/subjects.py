"""A shard's sequence as a BLAST database, so that confirming needs none of the genomes' files."""

import tempfile
from pathlib import Path

import numpy as np

from metashard.bits.layout import FILLER_HIGH, FILLER_LOW, FLANK_WORDS, I64
from metashard.blast.database import make_database
from metashard.index.database import OpenDatabase

SUBJECT_WORDS = 1 << 17  # 8 Mbp; neighbours overlap by a flank
_LETTERS = np.frombuffer(b"ACTG", np.uint8)


def index_shard(database: OpenDatabase, number: int, pointer: Path) -> None:
    """A subject's id is its species' taxid, a dash and a serial number."""
    shard = database.shard(number)
    sequence, intervals = shard.sequence.reshape(-1, 2), shard.intervals
    starts = (intervals.starts // 64).tolist()
    pointer.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=pointer.parent) as fasta:
        fasta.write(b">0-0\nN\n")  # makeblastdb refuses an empty file
        for genome, start, end in zip(intervals.genomes.tolist(), starts, [*starts[1:], len(sequence) - 1]):
            for first in range(start, end if genome >= 0 else 0, SUBJECT_WORDS):
                text = letters_of(sequence[first : min(first + SUBJECT_WORDS + FLANK_WORDS, end)])
                fasta.write(b">%d-%d\n%b\n" % (database.species[database.species_of_genome[genome]], first, text))
        fasta.flush()
        make_database(Path(fasta.name), "nucl", pointer)


def letters_of(words: I64) -> bytes:
    """A word of filler becomes N. A shorter gap keeps its filler, which matches nothing either."""
    bits = np.unpackbits(np.ascontiguousarray(words).view(np.uint8), bitorder="little").reshape(-1, 2, 64)
    letters = _LETTERS[bits[:, 0] | bits[:, 1] << 1]
    letters[np.isin(words, [FILLER_LOW, FILLER_HIGH]).all(axis=1)] = ord("N")
    return letters.tobytes()
