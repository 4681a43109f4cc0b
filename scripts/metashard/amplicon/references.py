"""The database's sequence, whole genomes at a time. No index is used: it masks what a marker's records share."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from metashard.amplicon.kernels import scanning
from metashard.amplicon.kernels.scanning import U16, Contigs
from metashard.amplicon.parameters import SEED_BASES
from metashard.bits.compiled import kernel
from metashard.bits.layout import FLANK_WORDS, I64
from metashard.index.database import OpenDatabase

CHUNK_WORDS = 1 << 16  # small genomes are scanned together up to this
KEPT_WORDS = 1 << 23  # a database of up to 540 Mbp stays in memory

_count_seeds = kernel(scanning.count_seeds)
_copy_stretches = kernel(scanning.copy_stretches)


@dataclass(frozen=True)
class Chunk:
    contigs: Contigs
    genomes: I64  # of each contig
    numbers: I64  # of each contig in its genome
    offsets: I64  # where each starts in the genome's contig, of which it may be a part

    def stretches(self, contigs: I64, starts: I64, ends: I64) -> list[bytes]:
        """Bases past a contig's ends are N."""
        bounds = np.append(0, np.cumsum(ends - starts)).tolist()
        bases = np.empty(bounds[-1], np.uint8)
        _copy_stretches(self.contigs, len(contigs), np.column_stack([contigs, starts, ends]), bases)
        text = bases.tobytes()
        return [text[start:end] for start, end in pairwise(bounds)]

    def cut_to(self, regions: I64) -> "Chunk":
        """A copy of only these rows of contig, start and end. Those that overlap become one contig."""
        contigs, starts, ends = regions[np.lexsort((regions[:, 1], regions[:, 0]))].T
        origins = self.contigs.starts[contigs]
        starts = origins + starts.clip(0)
        ends = np.maximum.accumulate(origins + np.minimum(ends, self.contigs.lengths[contigs]))
        firsts = np.flatnonzero((np.diff(contigs, prepend=-1) != 0) | (starts > np.roll(ends, 1)))
        lasts = np.append(firsts, len(ends))[1:] - 1
        contigs, starts, ends = contigs[firsts], starts[firsts], ends[lasts]

        is_kept = np.zeros(len(self.contigs.planes) + 1, np.int64)  # by word: first the changes, then their sum
        np.add.at(is_kept, starts // 64, 1)
        np.add.at(is_kept, (ends + 63) // 64, -1)
        words = np.flatnonzero(is_kept.cumsum())
        new_starts = 64 * np.searchsorted(words, starts // 64) + starts % 64
        parts = Contigs(len(starts), new_starts, ends - starts, self.contigs.planes[words], self.contigs.unknown[words])
        return Chunk(parts, self.genomes[contigs], self.numbers[contigs], starts - self.contigs.starts[contigs])


class _Genome(NamedTuple):
    number: int
    planes: I64  # (words, 2)
    unknown: I64  # positions of IUPAC codes


class References:
    """All of the database, or only the given chunks."""

    def __init__(self, database: OpenDatabase, chunks: Sequence[Chunk] = ()) -> None:
        self.database, self._kept = database, list(chunks)
        self._is_small = bool(chunks) or sum(genome.words for genome in database.genomes) <= KEPT_WORDS
        self._annotations = cache(lambda name: database.open(name, "annotation"))

    def __iter__(self) -> Iterator[Chunk]:
        if self._is_small:
            self._kept = self._kept or list(self._chunks())
        return iter(self._kept) if self._is_small else self._chunks()

    @cached_property
    def seed_counts(self) -> U16:
        """How often each seed occurs."""
        counts = np.zeros(4**SEED_BASES, np.uint16)
        for chunk in self:
            _count_seeds(chunk.contigs, counts)
        return counts

    def _chunks(self) -> Iterator[Chunk]:
        waiting: list[_Genome] = []
        words = 0
        for genome in self._genomes():
            waiting.append(genome)
            words += len(genome.planes)
            if words >= CHUNK_WORDS:
                yield self._chunk(waiting)
                waiting, words = [], 0
        if waiting:
            yield self._chunk(waiting)

    def _genomes(self) -> Iterator[_Genome]:
        """Each is put together from the shards that share it."""
        numbers = {genome.key: at for at, genome in enumerate(self.database.genomes)}
        parts: dict[int, list[tuple[I64, I64]]] = defaultdict(list)
        for name in self.database.manifest.shards:
            store, codes = self.database.open(name, "shard"), np.zeros(0, np.int64)
            with suppress(KeyError):  # release 1 kept none
                codes = store.read(0, ("codes",))["codes"] >> 4
            arrays = store.read(0, ("sequence", "intervals"))
            sequence, keys = arrays["sequence"].reshape(-1, 2), store.notes["genomes"]
            starts, origins = arrays["intervals"].reshape(4, len(keys))[:2]
            bounds = np.column_stack(
                [starts // 64 + FLANK_WORDS, np.append(starts // 64, len(sequence) - 1)[1:] - FLANK_WORDS]
            )
            code_bounds = np.searchsorted(codes, 64 * bounds).tolist()
            for key, origin, words, own_codes in zip(keys, origins.tolist(), bounds.tolist(), code_bounds):
                number = numbers.get(key)
                if number is not None:
                    parts[number].append((sequence[slice(*words)], codes[slice(*own_codes)] - origin))
                    if sum(len(planes) for planes, _ in parts[number]) == self.database.genomes[number].words:
                        yield _Genome(number, *map(_joined, zip(*parts.pop(number))))

    def _chunk(self, genomes: list[_Genome]) -> Chunk:
        starts, lengths, unknown = [], [], []
        passed = 0
        for number, planes, positions in genomes:
            genome = self.database.genomes[number]
            table = {"starts": np.zeros(1, np.int64), "lengths": np.array([genome.bases])}
            if genome.contigs > 1:
                table = self._annotations(genome.annotation[0]).read(genome.annotation[1], tuple(table))
            starts.append(passed + table["starts"])
            lengths.append(table["lengths"])
            unknown.append(passed + positions)
            passed += 64 * len(planes)
        bits, positions = np.zeros(passed // 64, np.int64), np.concatenate(unknown)
        np.bitwise_or.at(bits, positions >> 6, 1 << (positions & 63))
        sizes, planes = list(map(len, starts)), _joined([genome.planes for genome in genomes])
        contigs = Contigs(sum(sizes), np.concatenate(starts), np.concatenate(lengths), planes, bits)
        numbers = np.concatenate(list(map(np.arange, sizes)))
        return Chunk(contigs, np.repeat([genome.number for genome in genomes], sizes), numbers, np.zeros_like(numbers))


def _joined(parts: Sequence[I64]) -> I64:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
