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
from metashard.taxonomy.sources import Source
from metashard.taxonomy.tree import Taxonomy

WITHIN_BREEDS = 0.01  # of the bases; the mitogenomes of two horses, or of two sheep, may differ by so much
_K = 21


def like_farm_animals(entries: list[Entry], folder: Path, tree: Source) -> set[Entry]:
    """Those of other species. The whole family is compared, as a record may also be mislabelled."""
    farmed = read_list(FOOD / "farmed.txt")
    taxonomy = Taxonomy(tree.with_ancestors({entry.taxid for entry in entries}))
    tame, wild = defaultdict(list), []
    for entry in entries:
        family = taxonomy.at_rank(entry.taxid, "family")
        if taxonomy[taxonomy.species_of(entry.taxid)].name in farmed:
            tame[family].append(_kmers(folder, entry))
        else:
            wild.append((entry, family))
    found = set()
    for entry, family in wild:
        if family in tame:
            kmers = _kmers(folder, entry)
            if any(_distance(kmers, others) < WITHIN_BREEDS for others in tame[family]):
                found.add(entry)
    return found


def _kmers(folder: Path, entry: Entry) -> set[bytes]:
    records = bases_in(folder / entry.file, {entry.accession})
    return {bases[at : at + _K] for _, bases in records for at in range(len(bases) - _K + 1)}


def _distance(one: set[bytes], other: set[bytes]) -> float:
    """A k-mer is shared if none of its bases differs."""
    shared = len(one & other) / max(min(len(one), len(other)), 1)
    return 1 - shared ** (1 / _K)
