"""What a marker can do with a database: the species that it misses, and those that it cannot tell apart."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from metashard.amplicon.parameters import INSERT_BASES
from metashard.amplicon.pcr import Amplified, amplify, has_insert_length
from metashard.amplicon.primers import Panel, PrimerPair
from metashard.amplicon.references import References
from metashard.amplicon.sequences import reverse_complement
from metashard.index.database import OpenDatabase

COLUMNS = ("taxid", "name", "amplified", "primer_mismatches", "insert_bases", "same_as", "marker")
_NAMES_SHOWN = 100


def marker_rows(database: OpenDatabase, panel: Panel) -> Iterator[dict[str, Any]]:
    references = References(database)
    for pair in panel.primers:
        products = amplify(references, pair, INSERT_BASES.stop).products
        if not pair.is_guessed or (products["amplified"] == Amplified.YES).any():
            yield from _rows(database, pair, products[has_insert_length(products, pair)])


def _rows(database: OpenDatabase, pair: PrimerPair, products: np.ndarray) -> Iterator[dict[str, Any]]:
    best: dict[int, tuple[int, int, bytes]] = {}
    owners = defaultdict(set)
    listed = products[["amplified", "mismatches", "insert", "species"]].tolist()
    for amplified, mismatches, insert, species in sorted(listed, key=lambda row: (-row[0], *row[1:])):
        # Records without primer sites count beside any: they may be other haplotypes.
        if amplified in (best.setdefault(species, (amplified, mismatches, insert))[0], Amplified.UNKNOWN):
            owners[min(insert, reverse_complement(insert))].add(species)
    twins = defaultdict(list)
    for one, other in {*((insert, insert) for insert in owners), *_overlapping(list(owners))}:
        for species in owners[one]:
            twins[species].append(owners[other])
    names = [database.taxonomy[taxid].name for taxid in database.species]
    for species, taxid in enumerate(database.species):
        amplified, mismatches, insert = best.get(species, (Amplified.NO, 0, b""))
        row = {"taxid": taxid, "name": names[species], "amplified": Amplified(amplified).name.lower()}
        if insert:
            others = sorted(names[other] for other in set().union(*twins[species]) - {species})
            if len(others) > _NAMES_SHOWN:
                others[_NAMES_SHOWN:] = [f"{len(others) - _NAMES_SHOWN:,} more"]
            row |= {"primer_mismatches": mismatches if amplified > Amplified.UNKNOWN else None}
            row |= {"insert_bases": len(insert), "same_as": "; ".join(others)}
        yield row | {"marker": pair.name}


def _overlapping(inserts: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Both ways round, the pairs that agree wherever both have bases, as records that were cut a little differently.

    One then starts within the first quarter of the other. Inserts are looked up by their first `anchor` bases.
    """
    if not inserts:
        return
    anchor = 3 * sorted(map(len, inserts))[len(inserts) // 20] // 4
    by_start = defaultdict(list)
    for insert in (insert for insert in inserts if len(insert) >= anchor):
        for strand in (insert, reverse_complement(insert)):
            by_start[strand[:anchor]].append((strand, insert))
    for strand, insert in (entry for entries in by_start.values() for entry in entries):
        for shift in range(len(strand) // 4):
            for other_strand, other in by_start.get(strand[shift : shift + anchor], ()):
                rest = strand[shift:]
                if other is not insert and (rest.startswith(other_strand) or other_strand.startswith(rest)):
                    yield from ((insert, other), (other, insert))
