"""From the named sources to the rows of abundance.tsv, under `method: align`."""

import math
from collections import defaultdict

import numpy as np

from metashard.bits.layout import F64, GENOME_SHIFT
from metashard.model import parameters, reasons
from metashard.model.counting import sum_by
from metashard.model.expected import member_counts
from metashard.model.genome_shares import NOTABLE_BIAS, GenomeShares
from metashard.model.groups import Group, gather, note_what_hides
from metashard.model.limits import Limits
from metashard.model.naming import Call, Named
from metashard.model.piles import united_places
from metashard.model.result import Finding, Profile, group_name
from metashard.model.rows import Bound, complete, new_row
from metashard.model.rows import Kind as RowKind
from metashard.model.sources import Sources
from metashard.model.targets import is_host, is_shared, reads_by_finding, species_below, target_species, target_taxa
from metashard.model.whole_sample import Role, divide

MAX_LISTED_LIMITS = 2000  # in a database of more species, those without a match are left out of Profile.limits
SUSPICION_SIGMAS = 2  # with so much, a species that failed the test still counts as seen in a blank


class Findings:
    def __init__(self, sources: Sources, named: list[Named]) -> None:
        self._sources, self._library = sources, sources.library
        self._database, self._settings = self._library.database, self._library.settings
        self._limits = Limits(self._library, named)
        self._groups = gather([source for source in named if source.has_share])
        self.excluded = united_places(group.amount.excluded for group in self._groups)
        self._members = [group for group in self._groups if group.is_member]
        self._found = {species for group in self._members for species in group.nearest}
        self._others = [at for at in self._library.subsample.matches_by_species if at not in self._found]
        self._unfound = note_what_hides(self._groups, self._others, sources, self._limits)
        self._genome_shares = GenomeShares(self._library, self._groups, self._limits)
        self._hiding = {species: group for group in self._groups for species in group.could_be}
        self._targets = target_species(self._database, self._settings)
        # A relative's row stands for its taxon, unless the user asked about that very species.
        taken = {group.taxid for group in self._groups} - set(target_taxa(self._database.taxonomy, self._settings))
        # The species that get a row although they have no source with a share
        self.rejected = [
            at
            for at in self._others
            if self._database.species[at] not in taken
            and (
                self._limits.of(at).leading.sum() >= self._settings.min_fragments
                or (at in self._targets and self._is_inseparable(at))
            )
        ]

    def fill_in(self, profile: Profile) -> None:
        """`profile` has its `direct_reads` already."""
        taxids, shares = self._database.species, self._genome_shares
        taxa, sizes = [group.taxid for group in self._members], [group.size for group in self._members]
        reads = dict(zip(self._members, reads_by_finding(profile.direct_reads, taxa, sizes, self._database.taxonomy)))
        rows = [self._member_row(one, reads[one]) if one.is_member else self._relative_row(one) for one in self._groups]
        least_bases = self._share_the_whole(rows, profile)

        own = {at: self._own_fragments(at) for at in self._others}
        own |= {at: round(group.size) for group in self._members for at in group.nearest}
        profile.own_reads = {taxids[at]: count for at, count in sorted(own.items()) if count}
        if shares.gc_shift >= NOTABLE_BIAS:
            profile.warnings.append(reasons.for_gc_bias(shares.gc_shift))

        rows += map(self._rejected_row, self.rejected)
        complete(profile, rows, *self._bounds(least_bases), self._database, self._settings)

    def _listed(self) -> list[int]:
        every = range(len(self._database.species))
        listed = every if len(every) <= MAX_LISTED_LIMITS else sorted({*self._others, *self._targets})
        return [at for at in listed if at not in self._found]

    def _share_the_whole(self, rows: list[Finding], profile: Profile) -> float:
        """Returns the fewest bases that are not the host's."""
        library, usable = self._library, self._library.subsample.usable_bases
        amounts, roles = [group.amount for group in self._groups], list(map(self._role, self._groups))
        whole = divide(usable, amounts, roles, self._unfound, library.fragment_bases * library.copies)
        for row, share in zip(rows, whole.shares):
            row.dna_share, row.dna_share_low, row.dna_share_high = share
        if usable:
            profile.unknown_share, profile.unknown_share_low, profile.unknown_share_high = whole.unknown
        profile.has_whole_genomes = self._genome_shares.kind == "genome"
        return whole.least_bases

    def _role(self, group: Group) -> Role:
        if is_host(group.taxid, self._database.taxonomy, self._settings):
            return "host"
        if group.is_member:
            return "member"
        return "relative or member" if group.could_be else "relative"

    def _bounds(self, least_bases: float) -> tuple[dict[int, Bound], Bound]:
        """Of the listed species by taxid, and of any other."""
        library, shares, bounds = self._library, self._genome_shares, {}
        per_fragment = library.fragment_bases / least_bases
        for at in self._listed():
            # An organelle or a marker says nothing of the rest of its species' DNA.
            is_tested = library.kind(at) in ("genome", shares.kind)
            dna_share = min(self._limits.of(at).bound * per_fragment, 1.0) if is_tested else None
            genome_share, limit = shares.limits(at)
            bounds[self._database.species[at]] = Bound(genome_share, dna_share, limit)
        typical = self._limits.typical_fragments()
        limit = min(typical / shares.fragments, 1.0) if shares.fragments else None
        return bounds, Bound(None, min(typical * per_fragment, 1.0), limit)

    def _names(self, species: list[int]) -> list[str]:
        return [self._database.taxonomy[self._database.species[at]].name for at in species]

    def _is_inseparable(self, species: int) -> bool:
        """Whether a source could hide much of it."""
        limit = self._limits.of(species)
        least = parameters.INSEPARABLE_SHARE * limit.sister.evidence.size if limit.sister else math.inf
        if species in self._hiding or (limit.unnamed and limit.unnamed.call is Call.ORGANELLE):
            return True
        return limit.bound > max(least, self._limits.least_fragments) and not limit.unnamed

    def _own_fragments(self, species: int) -> int:
        """Those that a sister explains do not count; those of a contaminated scaffold do."""
        limit, evidence = self._limits.of(species), self._sources.dropped.get(species)
        if limit.unnamed or not limit.sister:
            return round(limit.near)
        return round(evidence.observed - evidence.background) if evidence and evidence.sigmas >= SUSPICION_SIGMAS else 0

    def _row(
        self, taxid: int, kind: RowKind, reads: float, species: list[int], anchor: int, counts: F64, distance: float
    ) -> Finding:
        """`counts` are its fragments by their mismatches. They are shown beside those of a member at `distance`."""
        library, taxids = self._library, [self._database.species[at] for at in species]
        expected = counts.sum() * member_counts(
            distance * library.hits.scale, library.errors.deducted * library.hits.scale
        )
        size = 1 + int(max(np.flatnonzero(values >= 0.5).max(initial=0) for values in (counts, 10 * expected)))
        genome = int(library.subsample.measured[anchor])
        row = new_row(self._database.taxonomy, kind, taxids, round(reads), taxid)
        row.assembly, row.genome = self._database.genomes[genome].label, genome
        row.differences = np.pad(counts, (0, size))[:size].round().astype(int).tolist()
        row.differences_if_present = expected[:size].round(2).tolist()
        return row

    def _source_row(self, group: Group, kind: RowKind, reads: float, shown_distance: float) -> Finding:
        first = group.first
        counts = sum_by(first.matches.mismatches, first.matches.weights * first.chances)
        row = self._row(group.taxid, kind, reads, group.nearest, first.species, counts, shown_distance)
        row.identity, row.breadth = 1 - first.distance, first.breadth.ratio
        row.fragments = min(round(math.fsum(source.fragments for source in group.sources)), row.reads)
        return row

    def _member_row(self, group: Group, reads: int) -> Finding:
        first, matches = group.first, group.first.matches
        row = self._source_row(group, "member" if first.call is Call.MEMBER else "border", reads, first.distance)
        row.could_be_relative = bool(first.could_be_either)
        if matches.clade.grouping and len(group.nearest) > 1:
            row.name = self._strain_group_name(group.nearest)
        piled = matches.total(matches.is_piled & (first.chances >= 0.5))
        row.reason = reasons.for_member(row.fragments or 0, first.distance, piled, self._names(group.nearest))
        if first.is_partial:
            row.reason = reasons.for_partial(row.fragments or 0, first.distance, first.breadth)
        elif row.could_be_relative:
            row.reason += reasons.FAR_MEMBER
        row.depth, row.assembly_reads = group.amount.depth.value, self._reads_by_assembly(first, reads)
        row.nearest_assembly = next(iter(row.assembly_reads))
        if group in self._genome_shares.shares:
            row.genome_share, row.genome_share_low, row.genome_share_high = self._genome_shares.shares[group]
            row.detection_limit = self._genome_shares.detection_limit(first.species)
        elif is_shared(group.taxid, self._database.taxonomy, self._settings):
            row.reason += reasons.for_uncounted(self._library.kind(first.species))
        return row

    def _strain_group_name(self, species: list[int]) -> str:
        """Such as "Escherichia coli or Shigella". Among several genera, a whole one stands for its species."""
        taxonomy, taxids = self._database.taxonomy, sorted(self._database.species[at] for at in species)
        by_genus = defaultdict(list)
        for taxid in taxids:
            by_genus[taxonomy[taxid].parent].append(taxid)
        named = []
        for genus, own in by_genus.items():
            is_whole = 1 < len(own) == len(species_below(genus, self._database))
            named += [genus] if is_whole and len(by_genus) > 1 else own
        return group_name([taxonomy[taxid].name for taxid in named])

    def _reads_by_assembly(self, source: Named, reads: int) -> dict[str, int]:
        """In proportion to the fragments that each fits best, the nearest first."""
        matches, subsample = source.matches, self._library.subsample
        genomes = subsample.places[matches.numbers] >> GENOME_SHIFT
        votes = matches.weights * source.chances * np.where(subsample.is_tied[matches.numbers], 1e-6, 1)
        by_label = defaultdict(float, {self._database.genomes[subsample.measured[source.species]].label: 1e-9})
        for genome in self._database.genomes_of_species[source.species]:
            if self._database.kinds[genome] == self._library.kind(source.species):
                by_label[self._database.genomes[genome].label] += float(votes[genomes == genome].sum())
        labels, weights = zip(*sorted(by_label.items(), key=lambda pair: -pair[1]))
        parts = np.diff(np.rint(reads * np.cumsum(weights) / sum(weights)), prepend=0).astype(int).tolist()
        return {label: part for label, part in zip(labels, parts) if part or label == labels[0]}

    def _relative_row(self, group: Group) -> Finding:
        first, clade = group.first, group.first.matches.clade
        reads = math.fsum(one.fragments for one in group.sources) if self._library.subsample.are_long else group.size
        row = self._source_row(group, "relative", reads, clade.diversity)
        row.could_be = [self._database.species[at] for at in sorted(group.could_be)]
        row.reason = reasons.for_relative(
            self._names(first.nearest),
            first.distance,
            self._library.max_divergence(first.species),
            first.could_be_either,
        )
        return row

    def _rejected_row(self, species: int) -> Finding:
        limit, library = self._limits.of(species), self._library
        kind: RowKind = "not_excluded" if self._is_inseparable(species) else "rejected"
        counts = limit.leading
        row = self._row(
            self._database.species[species],
            kind,
            limit.reads,
            [species],
            species,
            counts,
            library.clade(species).diversity,
        )
        row.reason, row.fragments = self._why_rejected(species), min(self._own_fragments(species), row.reads)
        if counts.any():
            median = np.searchsorted(counts.cumsum(), counts.sum() / 2).item() / library.hits.scale
            row.identity = 1 - max(median - library.errors.deducted, 0)
        if limit.unnamed:
            row.breadth, row.fragments = limit.unnamed.breadth.ratio, min(round(limit.unnamed.fragments), row.reads)
        return row

    def _why_rejected(self, species: int) -> str:
        limit, taxonomy = self._limits.of(species), self._database.taxonomy
        if self._library.kind(species) == "plasmid":
            return reasons.PLASMID
        if species in self._hiding:
            return reasons.for_hidden(taxonomy[self._hiding[species].taxid].name)
        if limit.unnamed and limit.unnamed.owner is not None:
            return reasons.for_organelle_of(*self._names([limit.unnamed.owner]))
        if limit.unnamed and limit.unnamed.call is Call.UNEVEN:
            return reasons.for_uneven(limit.unnamed.breadth)
        if limit.sister and not limit.unnamed:
            name = reasons.listed(self._names(limit.sister.nearest), "or")
            source = name if limit.sister.is_counted else f"a relative of {name}"
            return reasons.for_explained(source, not self._is_inseparable(species))
        if limit.near < limit.leading.sum() / 2:
            return reasons.FAR
        if limit.distinct >= self._settings.min_fragments and (
            not limit.unnamed or limit.distinct > 2 * limit.unnamed.fragments
        ):
            return reasons.PILED if limit.is_piled else reasons.STRAY
        return reasons.for_too_few(
            limit.unnamed.fragments if limit.unnamed else limit.distinct, self._settings.min_fragments
        )
