"""Wild cousins' mitogenomes that a farm animal could have as well.

RefSeq has about one record for each species. A horse may be nearer to that of Przewalski's horse than to its own, and
RefSeq's banteng carries a cow's. With such records, plain meat would be named after a rare animal.
"""

from collections import defaultdict
from pathlib import Path

from metashard.fetch.lists import read_list
from metashard.fetch.lock import Entry
from metashard.fetch.organelles import bases_in
from metashard.settings import FOOD

WITHIN_BREEDS = 0.01  # of the bases; the mitogenomes of two horses, or of two sheep, may differ by so much
_K = 21


def like_farm_animals(entries: list[Entry], folder: Path) -> set[Entry]:
    farmed = read_list(FOOD / "farmed.txt")
    by_genus = defaultdict(list)
    for entry in entries:
        by_genus[entry.name.split()[0]].append(entry)
    found = set()
    for genus in sorted({name.split()[0] for name in farmed}):
        kmers = {entry: _kmers(folder, entry) for entry in by_genus[genus]}
        tame = [entry for entry in kmers if _species(entry) in farmed]
        for wild in (entry for entry in kmers if entry not in tame):
            if any(_distance(kmers[wild], kmers[one]) < WITHIN_BREEDS for one in tame):
                found.add(wild)
    return found


def _species(entry: Entry) -> str:
    return " ".join(entry.name.split()[:2])


def _kmers(folder: Path, entry: Entry) -> set[bytes]:
    records = bases_in(folder / entry.file, {entry.accession})
    return {bases[at : at + _K] for _, bases in records for at in range(len(bases) - _K + 1)}


def _distance(one: set[bytes], other: set[bytes]) -> float:
    """A k-mer is shared if none of its bases differs."""
    shared = len(one & other) / max(min(len(one), len(other)), 1)
    return 1 - shared ** (1 / _K)
