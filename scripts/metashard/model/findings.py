"""From the model's decisions and the depths to the rows of abundance.tsv, under `method: align`."""

import math
from collections import defaultdict

import numpy as np

from metashard.bits.layout import F64, GENOME_SHIFT
from metashard.model import parameters, reasons
from metashard.model.assignment import Assignment, Coverage, taxon_of
from metashard.model.candidates import Group
from metashard.model.decisions import Decisions, Judgement, Outcome
from metashard.model.depth import Estimate, Share, lacking_bins, robust_depth, shares_of
from metashard.model.kernels.bundles import ONE
from metashard.model.kernels.genealogy import NEVER
from metashard.model.library import Library
from metashard.model.limits import Limit, Limits
from metashard.model.relative_rows import Relative, gather_relatives
from metashard.model.result import Finding, Profile, in_table_order
from metashard.model.sources import Rates, Source, single_counts
from metashard.model.targets import is_shared, reads_by_finding, target_species, unmet_targets
from metashard.settings import Settings

MAX_LISTED_LIMITS = 2000  # in a database of more species, those without a match are left out of Profile.limits
NOTABLE_DIVERGENCE = 0.7  # of max_divergence
_REJECTED = (Outcome.EXPLAINED, Outcome.TOO_FEW, Outcome.PATCHY, Outcome.PLASMID)


def rejected_species(decisions: Decisions, settings: Settings) -> list[int]:
    """Those that get a row although they were not found."""
    return [
        species
        for species, judgement in decisions.judgements.items()
        if judgement.outcome in _REJECTED and judgement.leading.sum() >= settings.min_fragments
    ]


class Findings:
    def __init__(self, library: Library, decisions: Decisions, assignment: Assignment) -> None:
        self._library, self._decisions, self._assignment = library, decisions, assignment
        self._database, self._settings, self._groups = library.database, library.settings, decisions.ownership.groups
        self._limits = Limits(library, decisions)
        self._found = [at for at, group in enumerate(self._groups) if group.is_member]
        self._depths = {at: self._depth(self._groups[at], assignment.coverage[at]) for at in self._found}
        within = [at for at in self._found if self._is_shared(self._groups[at].species)]
        # Copies of an organelle or a marker do not compare with those of a genome.
        self._counts_genomes = not within or any(self._is_genome(self._groups[at].species[0]) for at in within)
        self._counted = [at for at in within if self._is_genome(self._groups[at].species[0]) == self._counts_genomes]
        self._total = math.fsum(self._depths[at].value for at in self._counted)
        self._inseparable = {species for species in decisions.judgements if self._is_inseparable(species)}

    def fill_in(self, profile: Profile) -> None:
        profile.direct_reads = self._assignment.direct_reads
        rows = self._found_rows()
        rows += [self._relative_row(relative, rows) for relative in gather_relatives(self._library, self._decisions)]
        targets = target_species(self._database, self._settings)
        taken = {row.taxid for row in rows}
        for species in sorted({*rejected_species(self._decisions, self._settings), *self._inseparable & targets}):
            if self._database.species[species] not in taken:
                rows.append(self._rejected_row(species))
        rows += unmet_targets(rows, self._database, self._settings, self._own_fragments, self._shares_of_clade)
        for row in rows:
            row.reads = min(row.reads, profile.reads)
            row.read_share = (
                row.reads / profile.reads if profile.reads and row.read_share is not None else row.read_share
            )
        profile.findings = in_table_order(rows)

        own = {species: self._own_fragments(species) for species in self._decisions.judgements}
        profile.own_reads = {self._database.species[species]: count for species, count in sorted(own.items()) if count}
        fragments = sum(self._assignment.coverage[at].fragments.sum() for at in self._counted) / ONE
        profile.detection_limit = (
            min(self._limits.typical_fragments() / int(fragments or 1), 1.0) if fragments else None
        )
        found = {species for at in self._found for species in self._groups[at].species}
        every = range(len(self._database.species))
        listed = every if len(every) <= MAX_LISTED_LIMITS else sorted({*self._decisions.judgements, *targets})
        profile.limits = {
            self._database.species[at]: list(self._shares_of_clade([at])) for at in listed if at not in found
        }

    def _is_genome(self, species: int) -> bool:
        return self._library.kind(species) == "genome"

    def _is_shared(self, species: list[int]) -> bool:
        return is_shared(taxon_of(species, self._library), self._database.taxonomy, self._settings)

    def _names(self, species: list[int]) -> list[str]:
        return [self._database.taxonomy[self._database.species[at]].name for at in species]

    def _depth(self, group: Group, coverage: Coverage) -> Estimate:
        judgement, fragments = self._decisions.judgements[group.species[0]], max(coverage.own, 1)
        genome = self._database.genomes[self._library.subsample.measured[group.species[0]]]
        even = Estimate(fragments * self._library.fragment_bases / genome.bases, 1 / fragments)
        words = coverage.callable_words
        if group.candidate.clade.has_accessory_genes and coverage.fragments[words > 0].any():
            words = words * ~lacking_bins(coverage.fragments, words)
        depth, variance = robust_depth(coverage.fragments, coverage.bases, words) or even
        # Neither duplicates nor the fragments of one read are independent draws.
        variance = max(variance, self._library.copies / max(judgement.fragments, 1))
        # The further the sampled genome is from the reference, the less surely it holds the same sequence.
        return Estimate(
            depth, variance + judgement.relative_error**2 + self._divergence(group.distances.member_mean, group) ** 2
        )

    def _divergence(self, mismatches: float, group: Group) -> float:
        return max(mismatches / group.distances.histogram.bases - self._library.errors.deducted, 0)

    def _is_inseparable(self, species: int) -> bool:
        """Whether a source that was found would hide so much of it, or some fragments speak for it."""
        judgement = self._decisions.judgements[species]
        if judgement.outcome is not Outcome.EXPLAINED or judgement.sister is None:
            return False
        count = judgement.count
        if (
            judgement.breadth
            and judgement.breadth.ratio >= self._settings.min_breadth
            and count.excess >= self._settings.min_fragments
        ):
            return True
        hidden = count.upper_bound() / self._groups[judgement.sister].size
        return hidden > parameters.INSEPARABLE_SHARE and count.upper_bound() > self._limits.least_fragments

    def _own_fragments(self, species: int) -> int:
        """Those that a sister explains do not count; those of a contaminated scaffold do."""
        judgement = self._decisions.judgements.get(species)
        if not judgement:
            return 0
        if judgement.outcome in (Outcome.FOUND, Outcome.TWIN):
            return round(self._assignment.coverage[self._decisions.group_of[species]].own)
        if judgement.outcome in (Outcome.EXPLAINED, Outcome.DISTANT):
            return round(judgement.count.excess) if judgement.count.sigmas >= parameters.SUSPICION_SIGMAS else 0
        return round(judgement.near)

    def _shares_of_clade(self, species: list[int]) -> tuple[float | None, float | None]:
        """The upper bound and the detection limit."""
        if not self._total:
            return 1.0, None
        kinds = {"genome"} if self._counts_genomes else {"organelle", "marker"}
        species = [at for at in species if self._is_shared([at])]
        if not species or any(self._library.kind(at) not in kinds for at in species):
            return None, None
        limit = self._limits.of_clade(species)
        return self._share(limit, species), min(limit.detection / self._total, 1.0)

    def _share(self, limit: Limit, species: list[int]) -> float:
        """What a sister hides is counted in that sister's depth already, and the reads showed it the larger part."""
        sisters = {self._decisions.judgements[at].sister for at in species if at in self._inseparable}
        if hiding := [self._depths[at].value for at in self._counted if at in sisters]:
            return min(limit.upper_bound, max(math.fsum(hiding) / 2, limit.estimate), self._total) / self._total
        return limit.upper_bound / (self._total + limit.upper_bound)

    def _shares(self) -> dict[int, Share]:
        """An interval also reaches down by what a sister that is not excluded may hold of it."""
        shares = dict(zip(self._counted, shares_of([self._depths[at] for at in self._counted])))
        hidden: dict[int, float] = {}
        for species in self._inseparable:
            if (sister := self._decisions.judgements[species].sister) in shares:
                hidden[sister] = max(hidden.get(sister, 0), self._shares_of_clade([species])[0] or 0)
        return {at: share.widened(hidden.get(at, 0), 0) for at, share in shares.items()}

    def _row(
        self, taxid: int, status: str, reads: float, reason: str, species: list[int], counts: F64, mean: float
    ) -> Finding:
        """`counts` are its fragments by their mismatches, and `mean` that of a member's."""
        taxon, genome = self._database.taxonomy[taxid], int(self._library.subsample.measured[species[0]])
        member = Source(mean / 4, mean / 2 + 1e-3, NEVER)
        expected = counts.sum() * single_counts(member, Rates(parameters.RATE_SPREAD.median, 0), len(counts) + 20)
        size = (
            int(max(np.flatnonzero(counts >= 0.5).max(initial=0), np.flatnonzero(expected >= 0.05).max(initial=0))) + 1
        )
        return Finding(
            taxid,
            taxon.name,
            taxon.rank,
            status,
            round(reads),
            read_share=0,
            reason=reason,
            assembly=self._database.genomes[genome].label,
            members=[self._database.species[at] for at in species],
            genome=genome,
            differences=np.pad(counts, (0, 20))[:size].round().astype(int).tolist(),
            differences_if_present=expected[:size].round(2).tolist(),
        )

    def _member_mean(self, species: int) -> float:
        return (self._library.clade(species).diversity + self._library.errors.deducted) * self._library.hits.scale

    def _found_rows(self) -> list[Finding]:
        shares, rows = self._shares(), []
        taxa = [taxon_of(self._groups[at].species, self._library) for at in self._found]
        sizes = [self._assignment.coverage[at].own for at in self._found]
        reads = reads_by_finding(self._assignment.direct_reads, taxa, sizes, self._database.taxonomy)
        for at, taxid, count in zip(self._found, taxa, reads):
            group, judgement = self._groups[at], self._decisions.judgements[self._groups[at].species[0]]
            identity, fragments = 1 - self._divergence(group.distances.member_mean, group), round(judgement.fragments)
            if self._decisions.ownership.groups[at + 1 :]:  # later groups may have taken some
                fragments = round(group.candidate.distinct(self._decisions.own_chances(at)))
            fragments = min(max(fragments, self._settings.min_fragments), count)
            reason = reasons.for_found(fragments, identity, judgement.piled, self._names(group.species))
            if 1 - identity > NOTABLE_DIVERGENCE * group.candidate.clade.max_divergence:
                reason += reasons.FAR_MEMBER
            if at not in shares and self._is_shared(group.species):
                reason += reasons.for_uncounted(self._library.kind(group.species[0]))
            status = "present" if len(group.species) == 1 else "ambiguous"
            row = self._row(
                taxid,
                status,
                count,
                reason,
                group.species,
                group.distances.histogram.counts,
                group.distances.member_mean,
            )
            row.identity, row.fragments, row.depth = identity, fragments, self._depths[at].value
            row.breadth = judgement.breadth and judgement.breadth.ratio
            row.assembly_reads = self._reads_by_assembly(at, count)
            row.nearest_assembly = next(iter(row.assembly_reads))
            if at in shares:
                row.genome_share, row.genome_share_low, row.genome_share_high = shares[at]
                row.detection_limit = min(self._limits.of(group.species[0]).detection / self._total, 1.0)
            rows.append(row)
        return rows

    def _reads_by_assembly(self, number: int, reads: int) -> dict[str, int]:
        """In proportion to the fragments that each fits best, the nearest first."""
        candidate, subsample = self._groups[number].candidate, self._library.subsample
        genomes = subsample.places[candidate.matches] >> GENOME_SHIFT
        own = candidate.weights * self._decisions.own_chances(number)
        votes = own * np.where(subsample.is_tied[candidate.matches], 1e-6, 1)
        by_label = defaultdict(float, {self._database.genomes[subsample.measured[candidate.species]].label: 1e-9})
        for genome in np.unique(genomes).tolist():
            if self._database.kinds[genome] == self._library.kind(candidate.species):
                by_label[self._database.genomes[genome].label] += float(votes[genomes == genome].sum())
        labels, weights = zip(*sorted(by_label.items(), key=lambda pair: -pair[1]))
        parts = np.diff(np.rint(reads * np.cumsum(weights) / sum(weights)), prepend=0).astype(int).tolist()
        return {label: part for label, part in zip(labels, parts) if part or label == labels[0]}

    def _relative_row(self, relative: Relative, found: list[Finding]) -> Finding:
        taxid, distances = taxon_of(relative.nearest, self._library), relative.distances
        if any(row.taxid == taxid for row in found):
            taxid = self._database.taxonomy[taxid].parent
        divergence = max(relative.mismatches - self._library.errors.deducted, 0)
        reason = reasons.for_relative(
            self._names(relative.nearest), divergence, distances.histogram.clade.max_divergence
        )
        mean = self._member_mean(relative.nearest[0])
        row = self._row(taxid, "relative", relative.reads, reason, relative.nearest, distances.histogram.counts, mean)
        row.identity, row.fragments, row.breadth = 1 - divergence, min(relative.fragments, row.reads), relative.breadth
        return row

    def _rejected_row(self, species: int) -> Finding:
        judgement: Judgement = self._decisions.judgements[species]
        source = None
        if judgement.sister is not None:
            sister = self._groups[judgement.sister]
            source = self._database.taxonomy[taxon_of(sister.species, self._library)].name
            source = source if sister.is_member else f"something near {source}"
        status = "not_excluded" if species in self._inseparable else "rejected"
        reason = reasons.for_rejected(judgement, status, source, self._settings)
        counts = judgement.leading
        row = self._row(
            self._database.species[species],
            status,
            judgement.reads,
            reason,
            [species],
            counts,
            self._member_mean(species),
        )
        if counts.any():
            typical = np.searchsorted(counts.cumsum(), counts.sum() / 2).item() / self._library.hits.scale
            row.identity = 1 - max(typical - self._library.errors.deducted, 0)
        row.breadth, row.fragments = (
            judgement.breadth and judgement.breadth.ratio,
            min(round(judgement.fragments), row.reads),
        )
        if status == "not_excluded":
            row.genome_share_high, row.detection_limit = self._shares_of_clade([species])
        return row
