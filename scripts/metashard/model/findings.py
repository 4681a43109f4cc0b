"""From the named sources to the rows of abundance.tsv, under `method: align`."""

import math

from metashard.model import parameters, reasons
from metashard.model.genome_shares import NOTABLE_BIAS, GenomeShares
from metashard.model.groups import Group, gather, note_what_hides
from metashard.model.limits import Limits
from metashard.model.naming import Call, Named
from metashard.model.piles import united_places
from metashard.model.result import Finding, Profile
from metashard.model.rows import Bound, complete
from metashard.model.source_rows import member_row, relative_row, unfound_row
from metashard.model.sources import Sources
from metashard.model.targets import is_host, is_shared, reads_by_finding, target_species, target_taxa
from metashard.model.whole_sample import Role, divide

MAX_LISTED_LIMITS = 2000  # in a database of more species, those without a match are left out of Profile.limits


class ShotgunFindings:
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
                self._limits.of(at).best >= self._settings.min_fragments
                or (at in self._targets and self._is_inseparable(at))
            )
        ]

    def fill_in(self, profile: Profile) -> None:
        """`profile` has its `direct_reads` already."""
        taxids, shares = self._database.species, self._genome_shares
        taxa, sizes = [group.taxid for group in self._members], [group.size for group in self._members]
        reads = dict(zip(self._members, reads_by_finding(profile.direct_reads, taxa, sizes, self._database.taxonomy)))
        rows = [self._member_row(one, reads[one]) if one.is_member else relative_row(one) for one in self._groups]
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
        if evidence and evidence.sigmas >= parameters.SUSPICION_SIGMAS:
            return round(evidence.observed - evidence.background)
        return 0

    def _member_row(self, group: Group, reads: int) -> Finding:
        row, species = member_row(group, reads), group.first.species
        if group in self._genome_shares.shares:
            row.genome_share, row.genome_share_low, row.genome_share_high = self._genome_shares.shares[group]
            row.detection_limit = self._genome_shares.detection_limit(species)
        elif is_shared(group.taxid, self._database.taxonomy, self._settings):
            row.reason += reasons.for_uncounted(self._library.kind(species))
        return row

    def _rejected_row(self, species: int) -> Finding:
        limit = self._limits.of(species)
        row = unfound_row(self._library, species, limit, self._is_inseparable(species))
        row.reason = self._why_rejected(species)
        row.fragments = min(
            round(limit.unnamed.fragments) if limit.unnamed else self._own_fragments(species), row.reads
        )
        return row

    def _why_rejected(self, species: int) -> str:
        limit, taxonomy = self._limits.of(species), self._database.taxonomy
        if self._library.kind(species) == "plasmid":
            return reasons.PLASMID
        if species in self._hiding:
            return reasons.for_hidden(taxonomy[self._hiding[species].taxid].name)
        if limit.unnamed and limit.unnamed.owner is not None:
            return reasons.for_organelle_of(*self._library.names([limit.unnamed.owner]))
        if limit.unnamed and limit.unnamed.call is Call.UNEVEN:
            return reasons.for_uneven(limit.unnamed.breadth)
        if limit.sister and not limit.unnamed:
            name = reasons.listed(self._library.names(limit.sister.nearest), "or")
            source = name if limit.sister.is_counted else f"a relative of {name}"
            return reasons.for_explained(source, not self._is_inseparable(species))
        if limit.near < limit.leading.sum() / 2:
            return reasons.FAR
        distinct = limit.unnamed.fragments if limit.unnamed else limit.distinct
        if limit.distinct >= self._settings.min_fragments and (not limit.unnamed or limit.distinct > 2 * distinct):
            return reasons.PILED if limit.is_piled else reasons.STRAY
        return reasons.for_too_few(distinct, self._settings.min_fragments)
