"""The PCRs of a sample: the variants that each marker gave, and the species that it could have shown."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from metashard.amplicon.kernels.cutting import FORMS, NO_PRIMER, WHOLE
from metashard.amplicon.parameters import LARGE_SHARE, MIN_MARKER_READS, MIN_MARKER_SHARE, SAME_SPAN
from metashard.amplicon.pcr import Amplified, has_insert_length
from metashard.amplicon.primers import PrimerPair
from metashard.amplicon.variants import Variant

UNKNOWN_PRIMERS = "unknown primers"


@dataclass(eq=False)
class Reaction:
    pair: PrimerPair | None  # None: the reads that fit no known primers
    products: np.ndarray  # what the primers copy from the references
    variants: list[Variant] = field(default_factory=list)
    is_stated: bool = False  # the user named its primers
    loose_reads: int = 0  # usable reads without a variant
    cut_reads: int = 0  # in variants that came without primers
    is_understood: bool = True  # False: the reads may still carry primers, which count as differences
    testable: set[int] = field(default_factory=set)  # the species' numbers
    weak: set[int] = field(default_factory=set)  # the species whose primer sites differ too much for that

    @property
    def name(self) -> str:
        return self.pair.name if self.pair else UNKNOWN_PRIMERS

    @property
    def reads(self) -> int:
        return reads_of(variant for variant in self.variants if variant.fate not in ("concatemer", "too_short"))

    @property
    def usable_reads(self) -> int:
        return self.loose_reads + reads_of(variant for variant in self.variants if variant.is_usable)

    @property
    def worked(self) -> bool:
        return self.is_understood and self.reads >= MIN_MARKER_READS

    def has_insert_length(self) -> np.ndarray:
        """By product. The main variant tells an insert's length too, if it is whole."""
        whole = (one for one in self.variants if one.matches and (not self.pair or one.label % FORMS == WHOLE))
        return has_insert_length(self.products, self.pair, next((len(one.bases) for one in whole), None))


def reads_of(variants: Iterable[Variant]) -> int:
    return sum(variant.reads for variant in variants)


def reactions_of(
    variants: list[Variant], pairs: list[PrimerPair], products_of: Callable[[PrimerPair | None], np.ndarray]
) -> tuple[list[Reaction], dict[Variant, int]]:
    """One for each pair, and a last one for the rest. Also the strand of each variant without primers, if known.

    A variant without primers belongs to the marker that copies its place in the references: the provider has cut them.
    """
    reactions, strands = [Reaction(pair, products_of(pair)) for pair in (*pairs, None)], {}
    rest, owners = reactions[-1], {}
    bare = [variant for variant in variants if variant.label == NO_PRIMER]
    for reaction in reactions[:-1] if bare else ():
        places = _by_contig(reaction.products[reaction.has_insert_length()], bare)
        for variant in (variant for variant in bare if variant not in owners):
            strand = _strand_in_product(variant, places)
            if strand is not None:
                owners[variant], strands[variant] = reaction, strand
                reaction.cut_reads += variant.reads
    main = max(reactions, key=lambda reaction: reaction.cut_reads)
    elsewhere = reads_of(variant for variant in bare if variant.matches and variant not in owners)
    are_cut = 2 * main.cut_reads > reads_of(variant for variant in variants if variant.matches) - elsewhere
    for variant in variants:
        if variant.label != NO_PRIMER:
            owner = reactions[variant.label // FORMS]
        else:
            is_cut_too = are_cut and (not variant.matches or elsewhere < LARGE_SHARE * main.cut_reads)
            owner = owners.get(variant, main if is_cut_too else rest)
        owner.variants.append(variant)
        variant.marker = owner.name
    rest.is_understood = not pairs
    return reactions, strands


def _by_contig(products: np.ndarray, variants: list[Variant]) -> dict[tuple[int, int], list[tuple[int, ...]]]:
    wanted = list({match.genome for variant in variants for match in variant.matches})
    places = defaultdict(list)
    for row in products[np.isin(products["genome"], wanted)][["genome", "contig", "start", "end", "strand"]].tolist():
        places[row[:2]].append(row[2:])
    return places


def _strand_in_product(variant: Variant, places: dict[tuple[int, int], list[tuple[int, ...]]]) -> int | None:
    """1 if it is on the first primer's strand, -1 if on the other, 0 if that is unknown; None outside all products."""
    strands = [
        strand * (1 - 2 * match.is_reverse)
        for match in variant.matches
        for start, end, strand in places.get((match.genome, match.contig), ())
        if min(end, match.position + len(variant.bases)) - max(start, match.position) >= SAME_SPAN * match.covered
    ]
    return max(strands, key=abs, default=None)


def set_testable(reactions: list[Reaction], kingdom: Callable[[int], int], homologous: set[int]) -> None:
    """A record without primer sites may be of any marker of its length.

    It counts for a marker whose variants are like at least one such record, and that has found its kingdom in this
    sample; but not if a marker that failed has that length too.
    """
    fitting = [reaction.products[reaction.has_insert_length()] for reaction in reactions]

    def species(products: np.ndarray, amplified: Amplified) -> set[int]:
        return set(products["species"][products["amplified"] == amplified].tolist())

    failed = (own for reaction, own in zip(reactions, fitting) if reaction.pair and not reaction.worked)
    doubtful = set().union(*(species(own, Amplified.UNKNOWN) for own in failed))
    for reaction, own in zip(reactions, fitting):
        reads: Counter[int] = Counter()
        for variant in (variant for variant in reaction.variants if variant.matches):
            reads[kingdom(variant.matches[0].species)] += variant.reads
        sure = species(own, Amplified.YES)
        reaction.weak = species(own, Amplified.WEAKLY) - sure
        likely = species(own, Amplified.UNKNOWN) - sure - reaction.weak
        if reads and likely.isdisjoint(homologous):
            likely &= species(own[own["strand"] != 0], Amplified.UNKNOWN)  # they have one of the sites
        likely -= doubtful if reaction.worked else set()
        likely = {at for at in likely if not reads or reads[kingdom(at)] >= MIN_MARKER_SHARE * reads.total()}
        reaction.testable = sure | likely | (set() if reaction.pair else homologous)
