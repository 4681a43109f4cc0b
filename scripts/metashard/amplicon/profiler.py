"""An amplicon sample's profile, from its reads."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from metashard.amplicon.by_products import doubt_copies_of_strangers, find_origins
from metashard.amplicon.chimeras import mark_chimeras
from metashard.amplicon.evidence import fill_in
from metashard.amplicon.fates import FATES, about_losses, about_primers, count_fates
from metashard.amplicon.gathering import Gathering
from metashard.amplicon.identity import Identifier
from metashard.amplicon.inserts import Dereplicator, are_concatemers
from metashard.amplicon.kernels.cutting import FORMS, NO_PRIMER
from metashard.amplicon.parameters import LARGE_SHARE, MIN_MARKER_SHARE, MIN_VOTING_BASES, SHORT_INSERT_BASES
from metashard.amplicon.pcr import amplify, marker_regions
from metashard.amplicon.primers import PrimerPair, load_primers
from metashard.amplicon.reactions import Reaction, reactions_of, set_testable
from metashard.amplicon.read_errors import LONG_READS, SHORT_READS, Platform
from metashard.amplicon.references import References
from metashard.amplicon.search import search, search_products
from metashard.amplicon.sequences import reverse_complement, unmarked
from metashard.amplicon.variants import Variant, variant_row
from metashard.bits.layout import I64
from metashard.entries import Sample
from metashard.index.database import OpenDatabase
from metashard.model.result import Profile
from metashard.reads.batches import ReadBatch
from metashard.reads.split import ReadCounter, ReadTotals
from metashard.settings import Settings
from metashard.store import Block

_VARIANTS_SHOWN = 50


@dataclass
class Outcome:
    profile: Profile
    variants: list[Variant]  # most frequent first
    rows: list[dict[str, Any]]  # of variants.tsv
    variant_of_insert: I64  # -1: none


class Profiler:
    """Keeps what the samples of one job share: the references, and what each pair of primers amplifies."""

    def __init__(self, database: OpenDatabase, settings: Settings) -> None:
        self.database, self._settings, self._references = database, settings, References(database)
        self._identifier = Identifier(database, settings)
        self.contigs = cache(database.contigs)
        self._pcr = cache(lambda pair: amplify(self._references, pair, MIN_VOTING_BASES + MIN_VOTING_BASES // 4))
        self._regions = cache(lambda *pairs: marker_regions(self._references, {one: self._pcr(one) for one in pairs}))

    def profile(self, sample: Sample, batches: Iterable[ReadBatch], keep: Callable[[Block], object]) -> Outcome:
        """`keep` gets each batch's names and lengths, and the numbers of its inserts."""
        typed = sample.primers or self._settings.primers
        given = load_primers(typed).primers if typed else ()
        platform = SHORT_READS if sample.platform == "illumina" else LONG_READS
        inserts, counter = Dereplicator(given, platform is SHORT_READS), ReadCounter(sample.platform)
        for batch in batches:
            counter.add(batch)
            names = {name: batch.reads[name] for name in ("name_starts", "names", "lengths")}
            keep(names | {"inserts": inserts.add(batch)})
        totals, gathering = counter.totals(), Gathering(inserts, platform)
        reactions = self._classify(gathering, inserts, platform)
        for reaction, pair in zip(reactions, given):
            reaction.is_stated = not pair.is_guessed
        variants, fates = gathering.variants, count_fates(gathering, inserts.counts, reactions)

        profile = Profile(sample.name, self._settings.method, self.database.manifest.id, totals.reads, 0, {}, [])
        profile.library, profile.has_whole_genomes = "amplicon", False
        fill_in(profile, variants, gathering.loose, reactions, self.database, self._settings)
        rows = [variant_row(one, totals.reads, self._record(one), self.database.taxonomy) for one in variants]
        for variant, row in zip(variants, rows):
            fates[variant.fate] += variant.reads
            is_foreign = variant.fate == "no_primer" and not variant.matches  # as the pieces of a spike-in
            if variant.is_usable and not variant.is_lonely and not is_foreign:
                profile.variant_reads.append([row["id"], variant.reads, row["taxid"] or 0, row["sequence"]])
        profile.variants, profile.read_fates = rows[:_VARIANTS_SHOWN], {fate: fates[fate] for fate in FATES}
        profile.quality = _quality(totals, inserts, variants, fates["chimera"])
        if not totals.reads:
            profile.warnings.append("The sample has no reads.")
        elif not sample.blank:
            profile.warnings += [*about_primers(reactions, len(given), totals.reads), *about_losses(profile.read_fates)]
        return Outcome(profile, variants, rows, gathering.of_insert)

    def _classify(self, gathering: Gathering, inserts: Dereplicator, platform: Platform) -> list[Reaction]:
        """Give each variant its matches, its marker and its call, and mark the chimeras."""
        sought = [one for variant in gathering.variants if not variant.fate for one in (variant, *variant.parts)]
        sought = [*dict.fromkeys((*sought, *gathering.loose))]
        homologous = self._search(sought, inserts.pairs, platform, int(inserts.counts.sum()))
        reactions, strands = reactions_of(gathering.variants, inserts.pairs, self._products)
        for reaction in reactions:
            is_coi = bool(reaction.pair and reaction.pair.is_coi)
            for variant in (variant for variant in reaction.variants if variant.matches):
                variant.call = self._identifier.call(variant.matches, is_coi)
        # Errors alone may have taken a lonely insert away from its species.
        gathering.keep([one for one in gathering.variants if not one.is_lonely or (one.call and one.call.is_member)])
        gathering.merge(mark_chimeras(gathering.variants, platform is LONG_READS))
        for reaction in reactions:
            reaction.variants = [variant for variant in gathering.variants if variant.marker == reaction.name]
            undecided = [variant for variant in reaction.variants if not variant.fate]
            doubt_copies_of_strangers(undecided)
            find_origins(undecided)
        for variant in (variant for variant in gathering.variants if variant.label == NO_PRIMER):
            if _is_reverse(variant, strands.get(variant, 0), inserts.turned_reads / inserts.primerless_reads):
                variant.turn()
        set_testable(reactions, self._identifier.kingdom, homologous)
        return reactions

    def _products(self, pair: PrimerPair | None) -> np.ndarray:
        return self._pcr(pair).products

    def _search(self, variants: list[Variant], pairs: list[PrimerPair], platform: Platform, reads: int) -> set[int]:
        """Returns the species that have a stretch like any of them.

        They are sought where the primers bind, and everywhere only if a frequent one is like nothing there.
        """
        for variant in (variant for variant in variants if len(variant.bases) < MIN_VOTING_BASES):
            for pair in pairs if variant.label == NO_PRIMER else [pairs[variant.label // FORMS]]:
                products = self._products(pair)
                short = products[products["end"] - products["start"] <= len(variant.bases) + MIN_VOTING_BASES // 4]
                variant.matches = variant.matches or search_products(variant.bases, variant.rates, short)
        variants = [one for one in variants if not one.matches and len(one.bases) >= SHORT_INSERT_BASES]
        regions = self._regions(*pairs) if pairs else self._references
        homologous = _find_matches(variants, regions, platform)
        # Where the provider has cut the outer primers, those in the middle are still there.
        bare = [variant for variant in variants if variant.label == NO_PRIMER and not variant.matches]
        for pair in pairs:
            for variant in compress(bare, are_concatemers([variant.bases for variant in bare], pair)):
                variant.fate = "concatemer"
        unmatched = [variant for variant in variants if not variant.matches and not variant.fate]
        is_frequent = any(one.whole_reads >= MIN_MARKER_SHARE * reads and not one.is_lonely for one in unmatched)
        if is_frequent and regions is not self._references:
            homologous |= _find_matches(unmatched, self._references, platform)
        return homologous

    def _record(self, variant: Variant) -> str:
        return self.contigs(variant.matches[0].genome).names[variant.matches[0].contig] if variant.matches else ""


def _find_matches(variants: list[Variant], references: References, platform: Platform) -> set[int]:
    rates = np.array([variant.rates for variant in variants])
    found = search([variant.bases for variant in variants], rates, platform.neighbourhood, references)
    for variant, matches in zip(variants, found.of_variant):
        variant.matches = matches
    return found.homologous


def _is_reverse(variant: Variant, strand: int, turned_share: float) -> bool:
    """Of one without primers, so that it has the same id in every sample.

    The primer sites in the references decide; else the strand of nearly all reads; else that of the nearest record.
    """
    if strand:
        return strand < 0
    if not LARGE_SHARE < turned_share < 1 - LARGE_SHARE:
        return turned_share > 0.5
    if variant.matches:
        return variant.matches[0].is_reverse
    return unmarked(reverse_complement(variant.bases)) < unmarked(variant.bases)


def _quality(
    totals: ReadTotals, inserts: Dereplicator, variants: list[Variant], chimeras: int
) -> dict[str, float | None]:
    def share(part: float, whole: int) -> float | None:
        return part / whole if whole else None

    return {
        "bases": totals.bases,
        "trimmed_share": share(totals.trimmed_bases, totals.bases),
        "merged_share": share(totals.merged_pairs + inserts.joined_pairs, totals.pairs),
        "error_rate": totals.error_rate if totals.bases else None,
        "insert_size": len(variants[0].bases) if variants else None,
        "duplicate_share": None,
        "primerless_share": share(inserts.primerless_reads, totals.reads) if inserts.pairs else None,
        "chimera_share": share(chimeras, totals.reads),
        "variants": len(variants),
    }
