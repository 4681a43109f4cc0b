"""Finds the records that are far from their own species and close to another. docs/databases.md has the rule."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from metashard.index.likeness import MAX_HOMOLOGOUS, Record, are_equally_long, nearest_by_keys, shared_share
from metashard.taxonomy.tree import Taxonomy

# Shares of the bases.
CLOSE_GENOMES = 0.06  # strains of one bacterium differ by up to about 5 %
CLOSE_MARKERS, CLOSE_IN_FAMILY = 0.03, 0.015  # markers are more conserved
CLOSE_ALONE = 0.01  # or one base; asked if no comparable record of its own species speaks against it
FAR_FACTOR, FAR_GAP, FAR_BASES = 3, 0.02, 2.5  # far is so many times, so much, and so many bases more than close
MAJORITY = 2  # the other species must have this many times the support
MAX_HYBRID_DISTANCE = 0.1  # between two genera that may cross, as bison and cattle do

# These only bound the work.
_SAME_GROUP = 0.8  # of the k-mers; one record then stands for the others
_MAY_BE_CLOSE, _MAY_BE_CLOSE_IN_FAMILY = 0.2, 0.45  # of the k-mers
_NEIGHBOURS = 8
_GROUPS_TRIED = 40

Group = list[Record]  # of one species, nearly the same, longest first


class Doubt(NamedTuple):
    record: Record
    like: int  # the other species
    distance: float  # from that
    own_distance: float
    is_alone: bool  # `own_distance` is from its species' relatives
    may_be_right: bool  # close relatives can share a sequence in nature


def find_mislabelled(
    records: list[Record],
    witnesses: list[Record],
    taxonomy: Taxonomy,
    distance: Callable[[Record, Record], float | None],
) -> list[Doubt]:
    """`witnesses` give support, and are not judged."""
    return list(_Judge(records, witnesses, taxonomy, distance).doubts()) if records else []


def _grouped(records: list[Record]) -> list[Group]:
    groups: dict[int, list[tuple[set[int], Group]]] = defaultdict(list)
    for record in sorted(records, key=lambda record: (record.species, -record.length)):
        keys = set(record.keys.tolist())
        for held, group in groups[record.species][:_GROUPS_TRIED]:
            if shared_share(record, group[0], len(keys & held)) >= _SAME_GROUP:
                group.append(record)
                break
        else:
            groups[record.species].append((keys, [record]))
    return [group for own in groups.values() for _, group in own]


class _Judge:
    def __init__(
        self,
        records: list[Record],
        witnesses: list[Record],
        taxonomy: Taxonomy,
        distance: Callable[[Record, Record], float | None],
    ) -> None:
        self._taxonomy, self._distance, self._lineage = taxonomy, cache(distance), cache(taxonomy.lineage)
        self._family = cache(lambda species: taxonomy.at_rank(species, "family"))
        self._judged = _grouped(records)
        self._groups = self._judged + [[witness] for witness in witnesses]
        self._groups_below: dict[int, list[Group]] = defaultdict(list)  # by taxon, largest first
        for group in sorted(self._groups, key=len, reverse=True):
            for taxid in self._lineage(group[0].species):
                self._groups_below[taxid].append(group)

    def doubts(self) -> Iterator[Doubt]:
        """The plainest conflicts come first. A record that is set aside then no longer speaks against any other."""
        conflicts = []
        nearest = nearest_by_keys([group[0] for group in self._groups], _NEIGHBOURS)
        for group, hits in zip(self._judged, nearest):
            species, neighbours = group[0].species, [self._groups[at] for at, _ in hits]
            for rival, (_, shared) in zip(neighbours, hits):
                other = rival[0].species
                if self._may_conflict(group[0], rival[0], shared):
                    depth = len(self._lineage(self._taxonomy.common_ancestor((species, other))))
                    conflicts.append(((depth, len(group) / len(rival), -shared), group, rival, neighbours))
        for _, group, rival, neighbours in sorted(conflicts, key=lambda conflict: conflict[0]):
            if group and rival and self._doubt(group[0], rival, neighbours):
                doubts = [doubt for record in group if (doubt := self._doubt(record, rival, neighbours))]
                doubted = {doubt.record for doubt in doubts}
                group[:] = [record for record in group if record not in doubted]
                yield from doubts

    def _may_conflict(self, record: Record, rival: Record, shared_keys: int) -> bool:
        share = shared_share(record, rival, shared_keys)
        if share >= _MAY_BE_CLOSE and self._in_two_families(record.species, rival.species):
            return True
        needed = _MAY_BE_CLOSE if record.contig is None else _MAY_BE_CLOSE_IN_FAMILY
        return share >= needed and len(self._groups_below[record.species]) > 1

    def _doubt(self, record: Record, rival: Group, neighbours: list[Group]) -> Doubt | None:
        own, other = record.species, rival[0].species
        close = self._distance(record, rival[0])
        are_unrelated = self._in_two_families(own, other)
        limit = CLOSE_GENOMES if record.contig is None else CLOSE_MARKERS if are_unrelated else CLOSE_IN_FAMILY
        if close is None or close > limit or own in self._lineage(other) or other in self._lineage(own):
            return None
        far = max(FAR_FACTOR * close, close + max(FAR_GAP, FAR_BASES / record.length))
        own_groups, rival_groups = self._measured(record, own, neighbours), self._measured(record, other, neighbours)
        own_support, rival_support = _support(own_groups, far), _support(rival_groups, far)
        own_distance = min((distance for distance, _ in own_groups if distance >= far), default=None)
        is_alone = own_distance is None
        if are_unrelated:
            own_support += self._near_relatives(record, own, neighbours, far)
            rival_support += self._near_relatives(record, other, neighbours, far)
            if is_alone and close <= max(CLOSE_ALONE, 1.1 / record.length):
                if self._is_unlike_its_own(record, other, neighbours, far):
                    own_distance, own_support, is_alone = MAX_HOMOLOGOUS, own_support / 2, False
                else:
                    own_distance = self._from_relatives(record, other)
        if own_distance is None or own_distance < far or rival_support < MAJORITY * own_support:
            return None
        in_one_genus = self._taxonomy.at_rank(own, "genus") in self._lineage(other)
        may_be_right = in_one_genus or (not are_unrelated and own_distance <= MAX_HYBRID_DISTANCE)
        return Doubt(record, other, close, own_distance, is_alone, may_be_right)

    def _in_two_families(self, one: int, other: int) -> bool:
        return len({self._family(one), self._family(other)} - {None}) == 2

    def _measured(self, record: Record, species: int, neighbours: list[Group]) -> list[tuple[float, int]]:
        """The distance and the size of each of the species' groups that have this marker."""
        groups = self._groups_below[species][:_GROUPS_TRIED]
        groups += [group for group in neighbours if group and group[0].species == species and group not in groups]
        distances = [self._distance(record, group[0]) if group else None for group in groups]
        return [(distance, len(group)) for distance, group in zip(distances, groups) if distance is not None]

    def _near_relatives(self, record: Record, species: int, neighbours: list[Group], far: float) -> int:
        """How many other species of its family are near the record."""
        kin = [group[0] for group in neighbours if group and self._family(group[0].species) == self._family(species)]
        distances = {one: self._distance(record, one) for one in kin if one.species != species}
        return len({one.species for one, distance in distances.items() if distance is not None and distance < far})

    def _is_unlike_its_own(self, record: Record, other: int, neighbours: list[Group], far: float) -> bool:
        """Between two orders, a short and variable marker may not align at all; then only its length tells it.

        A marker that does not vary would have near records outside the other's family too.
        """
        shared = self._taxonomy.common_ancestor((record.species, other))
        if self._taxonomy.at_rank(shared, "order"):
            return False
        alike = [one for one, *_ in filter(None, self._groups_below[record.species]) if are_equally_long(record, one)]
        outside = [one for one, *_ in filter(None, neighbours) if self._family(one.species) != self._family(other)]
        distances = [self._distance(record, one) for one in outside]
        is_variable = all(distance is None or distance >= far for distance in distances)
        return is_variable and any(self._distance(record, one) is None for one in alike[:_GROUPS_TRIED])

    def _from_relatives(self, record: Record, other: int) -> float | None:
        """Its distance from its species' nearest relatives that have this marker and are not those of `other`."""
        for taxid in reversed(self._lineage(record.species)):
            if taxid in self._lineage(other):
                break
            kin = (group[0] for group in self._groups_below[taxid] if group and group[0].species != record.species)
            distances = [self._distance(record, one) for one in islice(kin, _GROUPS_TRIED)]
            known = [distance for distance in distances if distance is not None]
            if known:
                return min(known)
        return None


def _support(groups: list[tuple[float, int]], far: float) -> float:
    """The species' records that are near, weighed by their share of all its records."""
    near = max(sum(size for distance, size in groups if distance < far), 1)
    return near * near / (near + sum(size for distance, size in groups if distance >= far))
