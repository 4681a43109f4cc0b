"""What a marker can do with a database: the species that it misses, and those that it cannot tell apart."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from metashard.amplicon.pcr import Amplified, amplify
from metashard.amplicon.primers import PrimerSet
from metashard.amplicon.references import References
from metashard.amplicon.sequences import reverse_complement
from metashard.index.database import OpenDatabase

COLUMNS = ("taxid", "name", "amplified", "primer_mismatches", "insert_bases", "same_as")
NAMES_SHOWN = 100


def marker_rows(database: OpenDatabase, primers: PrimerSet) -> Iterator[dict[str, Any]]:
    products = amplify(References(database), primers)
    owners = defaultdict(set)
    for species, own in products.items():
        for product in own:
            owners[min(product.insert, reverse_complement(product.insert))].add(species)
    twins = defaultdict(list)
    for one, other in {*((insert, insert) for insert in owners), *_overlapping(list(owners))}:
        for species in owners[one]:
            twins[species].append(owners[other])
    names = [database.taxonomy[taxid].name for taxid in database.species]
    for species, taxid in enumerate(database.species):
        row = {"taxid": taxid, "name": names[species], "amplified": Amplified.NO.name.lower()}
        for best in products.get(species, [])[:1]:
            others = sorted(names[other] for other in set().union(*twins[species]) - {species})
            others[NAMES_SHOWN:] = [f"{len(others) - NAMES_SHOWN:,} more"] * (len(others) > NAMES_SHOWN)
            row |= {"amplified": best.amplified.name.lower(), "primer_mismatches": best.mismatches}
            row |= {"insert_bases": len(best.insert), "same_as": "; ".join(others)}
        yield row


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
