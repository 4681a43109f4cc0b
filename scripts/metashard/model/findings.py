"""From verdicts and depths to the rows of abundance.tsv, under `method: align`."""

import math
from dataclasses import dataclass

import numpy as np

from metashard.bits.layout import I64
from metashard.index.database import OpenDatabase
from metashard.model import clades, reasons
from metashard.model.assignment import taxon_of
from metashard.model.depth import Estimate, Share, poisson_upper, robust_depth, shares_of
from metashard.model.evidence import GroupEvidence
from metashard.model.groups import Group
from metashard.model.peaks import distribution, lowest_peak, mean_of
from metashard.model.presence import Library, Outcome, Verdict
from metashard.model.result import COUNTED, Finding, in_table_order
from metashard.model.targets import shared_clade, unmet_targets
from metashard.model.tracks import Track
from metashard.settings import Settings

CREDIBLE_SHARE = 0.5  # of a member's reads, at least so many are told from its sisters', unless they are very close
_LINK_SHARE = 0.2  # of a stranger's reads that must match two species, for it to be one stranger


@dataclass(frozen=True)
class Case:
    """All that is known of one group."""

    group: Group
    evidence: GroupEvidence
    verdict: Verdict
    units_by_bin: I64
    bases_by_bin: I64
    assigned_units: float
    track: Track


class Findings:
    def __init__(
        self,
        cases: list[Case],
        stray_units: dict[int, int],
        direct_reads: dict[int, int],
        database: OpenDatabase,
        library: Library,
        settings: Settings,
        reads: int,
    ) -> None:
        self._cases, self._stray_units, self._direct_reads = cases, stray_units, direct_reads
        self._database, self._library, self._settings, self._reads = database, library, settings, reads
        self._found = [case for case in cases if case.verdict.outcome is Outcome.FOUND]
        self._depths = {case.group: self._depth(case) for case in self._found}
        self._is_source = np.array([case.verdict.outcome in (Outcome.FOUND, Outcome.DISTANT) for case in cases])
        clade = shared_clade(database.taxonomy, settings)
        within = [case for case in self._found if clade in database.taxonomy.lineage(self._taxon(case))]
        nuclear = [
            case for case in within if library.is_amplicon or not clades.is_organelle(database, case.group.genome)
        ]
        self._counted = nuclear or within
        self._uncounted_organelles = {case.group for case in within} - {case.group for case in self._counted}

    def rows(self) -> list[Finding]:
        rows = self._found_rows()
        rows += [self._relative_row(cases, rows) for cases in self._strangers()]
        rows += [
            self._rejected_row(case)
            for case in self._cases
            if case.verdict.outcome not in (Outcome.FOUND, Outcome.DISTANT)
            and case.evidence.owned.sum() >= self._settings.min_fragments
        ]
        return in_table_order(rows + self._target_rows(rows))

    def own_reads(self) -> dict[int, int]:
        """Reads that a sister explains do not count; those of a contaminated scaffold do."""
        units = dict(self._stray_units)
        for case in self._cases:
            own = {Outcome.FOUND: case.assigned_units, Outcome.EXPLAINED: 0}.get(
                case.verdict.outcome, case.verdict.credible_units
            )
            units |= dict.fromkeys(case.group.species, round(own))
        return {self._database.species[species]: count for species, count in sorted(units.items()) if count}

    def detection_limit(self) -> float | None:
        """The share at which a genome like those found yields `min_fragments` in 95 % of samples."""
        needed = (math.sqrt(self._settings.min_fragments) + 1.645 / 2) ** 2
        units = sum(case.verdict.fragments if case.verdict.breadth else case.assigned_units for case in self._counted)
        return min(needed / units, 1.0) if units else None

    def _taxon(self, case: Case) -> int:
        return taxon_of(case.group, self._database)

    def _members(self, case: Case) -> list[int]:
        return [self._database.species[species] for species in case.group.species]

    def _names(self, taxids: list[int]) -> list[str]:
        return [self._database.taxonomy[taxid].name for taxid in taxids]

    def _depth(self, case: Case) -> Estimate:
        units = max(case.assigned_units, 1)
        if self._library.is_amplicon:
            return Estimate(units, 1 / units)
        even = Estimate(units * self._library.unit_bases / self._database.genomes[case.group.genome].bases, 1 / units)
        depth, variance = robust_depth(case.units_by_bin, case.bases_by_bin, case.evidence.territory) or even
        # Neither duplicates nor the units of one read are independent draws.
        draws = min(units / self._library.units_per_read_of(case.evidence), max(case.verdict.fragments, 1))
        # The further the sampled genome is from the reference, the less surely it holds the same sequence.
        return Estimate(depth, max(variance, 1 / draws) + case.verdict.divergence**2)

    def _row(self, case: Case, taxid: int, status: str, reads: int, reason: str) -> Finding:
        verdict, taxon = case.verdict, self._database.taxonomy[taxid]
        differences = case.evidence.owned
        member = self._library.typical_differences(verdict.max_divergence)
        expected = differences.sum() * distribution(verdict.peak.mean if status in COUNTED else member)
        classes = (
            int(max(np.flatnonzero(differences).max(initial=0), np.flatnonzero(expected >= 0.05).max(initial=0))) + 1
        )
        divergence = (
            self._library.divergence(lowest_peak(differences).mean) if status == "rejected" else verdict.divergence
        )
        return Finding(
            taxid,
            taxon.name,
            taxon.rank,
            status,
            reads,
            read_share=reads / self._reads,
            identity=1 - divergence,
            breadth=verdict.breadth.ratio if verdict.breadth else None,
            reason=reason,
            fragments=verdict.fragments if status in COUNTED else case.evidence.fragments,
            assembly=self._database.genomes[case.group.genome].label,
            members=self._members(case),
            genome=case.group.genome,
            differences=differences[:classes].tolist(),
            differences_if_present=expected[:classes].round(2).tolist(),
        )

    def _shares(self) -> dict[Group, Share]:
        """The intervals of two sisters also cover the reads that may be either's."""
        groups = [case.group for case in self._counted]
        shares = dict(zip(groups, shares_of([self._depths[group] for group in groups])))
        for case in self._counted:
            sister = self._cases[int(case.evidence.sources.argmax())].group
            if case.evidence.sources.any() and sister in shares and not self._library.is_amplicon:
                apart, per_unit = case.verdict.separation, shares[case.group].value / max(case.verdict.own_units, 1)
                less, more = per_unit * apart.perhaps_sisters, per_unit * apart.perhaps_own
                shares[case.group] = shares[case.group].widened(less, more)
                shares[sister] = shares[sister].widened(more, less)
        return shares

    def _found_rows(self) -> list[Finding]:
        shares = self._shares()
        rows, reads = [], self._reads_of_found()
        for case, count in zip(self._found, reads):
            status = "present" if len(case.group.species) == 1 else "ambiguous"
            reason = reasons.for_found(case.verdict, self._names(self._members(case)))
            if case.group in self._uncounted_organelles:
                reason += " The reference is an organelle, whose copies do not compare with nuclear ones."
            rows.append(row := self._row(case, self._taxon(case), status, count, reason))
            row.depth = None if self._library.is_amplicon else self._depths[case.group].value
            if case.group in shares:
                row.genome_share, row.genome_share_low, row.genome_share_high = shares[case.group]
        return rows

    def _reads_of_found(self) -> list[int]:
        """Reads of a common ancestor are handed down in proportion, so that the rows sum to the assigned reads."""
        taxa = list(map(self._taxon, self._found))
        lineages = [set(self._database.taxonomy.lineage(taxon)) for taxon in taxa]
        reads = [0] * len(self._found)
        for taxid, count in self._direct_reads.items():
            heirs = [at for at, taxon in enumerate(taxa) if taxon == taxid]
            heirs = heirs or [at for at, lineage in enumerate(lineages) if taxid in lineage]
            weights = np.cumsum([self._found[at].assigned_units + 1e-9 for at in heirs])
            for at, part in zip(heirs, np.diff(np.rint(count * weights / weights[-1]), prepend=0).tolist()):
                reads[at] += int(part)
        return reads

    def _strangers(self) -> list[list[Case]]:
        """A species that the database lacks scatters its reads over its relatives: those that share reads are one."""
        clusters: list[list[int]] = []
        for at, case in enumerate(self._cases):
            if foreign := case.verdict.foreign_units:
                linked = [
                    cluster for cluster in clusters if case.evidence.sources[cluster].sum() >= _LINK_SHARE * foreign
                ]
                clusters = [cluster for cluster in clusters if cluster not in linked]
                clusters.append([*(member for cluster in linked for member in cluster), at])
        return [[self._cases[at] for at in cluster] for cluster in clusters]

    def _relative_row(self, cases: list[Case], found: list[Finding]) -> Finding:
        cases = sorted(cases, key=lambda case: -case.verdict.foreign_units)
        shown = next((case for case in cases if case.verdict.outcome is Outcome.DISTANT), cases[0])
        members = [taxid for case in cases for taxid in self._members(case)]
        taxid = self._database.taxonomy.common_ancestor(members)
        if any(row.taxid == taxid for row in found):
            taxid = self._database.taxonomy[taxid].parent
        divergence = shown.verdict.divergence
        if shown.verdict.outcome is Outcome.FOUND:
            divergence = self._library.divergence(mean_of(shown.evidence.placed * (shown.verdict.weights == 0)))
        reason = reasons.for_relative(self._names(members), divergence, shown.verdict.max_divergence)
        row = self._row(
            shown, taxid, "relative", min(sum(case.verdict.foreign_units for case in cases), self._reads), reason
        )
        row.members, row.identity = members, 1 - divergence
        return row

    def _rejected_row(self, case: Case) -> Finding:
        sources = case.evidence.sources * self._is_source
        source = self._cases[int((sources if sources.any() else case.evidence.sources).argmax())]
        name = self._names([self._taxon(source)])[0]
        name = name if source.verdict.outcome is Outcome.FOUND else f"something near {name}"
        reason = reasons.for_rejected(case.verdict, name, self._settings)
        reads = min(int(case.evidence.owned.sum()), self._reads)
        return self._row(case, self._members(case)[0], "rejected", reads, reason)

    def _target_rows(self, rows: list[Finding]) -> list[Finding]:
        credible = dict(self._stray_units)
        told_apart: dict[int, float] = {}
        for case in self._cases:
            credible |= dict.fromkeys(case.group.species, case.verdict.credible_units)
            told_apart |= dict.fromkeys(case.group.species, case.verdict.separation.clear_share)
        total = math.fsum(self._depths[case.group].value for case in self._counted)
        counts_organelles = any(clades.is_organelle(self._database, case.group.genome) for case in self._counted)

        def depth_per_unit(species: int) -> float:
            genome = self._database.main_genomes[species]
            if self._library.is_amplicon:
                return 1 / CREDIBLE_SHARE
            if clades.is_organelle(self._database, genome) != counts_organelles:
                return 0
            share = min(CREDIBLE_SHARE, told_apart.get(species, 1))
            return self._library.unit_bases / self._database.genomes[genome].bases / share

        def bound(members: list[int]) -> float | None:
            """What each species' reads amount to, and sampling error as of the one where a read weighs most."""
            if not total:
                return 1.0
            counts = {species: credible.get(species, 0) for species in members if depth_per_unit(species)}
            if not counts:
                return None
            units = sum(counts.values())
            depth = math.fsum(count * depth_per_unit(species) for species, count in counts.items())
            depth += (poisson_upper(units) - units) * max(map(depth_per_unit, counts))
            return depth / (depth + total)

        return unmet_targets(rows, self._database, self._settings, lambda species: credible.get(species, 0), bound)
