"""One sample's findings against its declaration and the targets: an outcome for each line."""

from collections import defaultdict

from metashard.model.result import Finding, Profile, dna_share_of
from metashard.sheets.declared import TEXT, TYPO, Declared
from metashard.taxonomy.tree import ROOT
from metashard.verdict.absence import settle_absence
from metashard.verdict.bounds import bounds_of, is_counted, relatives_of, testable_share
from metashard.verdict.ingredients import PLANTS
from metashard.verdict.proportions import MINOR_SHARE, explained_by, main_kinds, widened
from metashard.verdict.questions import line_of, questions
from metashard.verdict.records import CONFLICTS, Criteria, Line
from metashard.verdict.shares import Shares
from metashard.verdict.taxa import Taxa

TOLERATED_SHARE = 0.5  # with more, the bounds say little of the rest of the sample
_BY_SEVERITY = ("found", "tolerated", "inconclusive", "undeclared")
Standing = tuple[str, str, list[str]]  # an outcome, its code, and the names that its reason speaks of


class Comparison:
    """Outcomes as if the sample were valid; `withhold_negatives` is for one that is not."""

    def __init__(
        self,
        profile: Profile,
        declared: list[Declared],
        is_known: bool,
        shares: Shares,
        taxa: Taxa,
        criteria: Criteria,
        targets: list[int],
    ) -> None:
        """`is_known`: the declaration is the recipe of a control or a calibrator, and no mere claim."""
        self._profile, self._findings, self._shares, self._declared = profile, profile.findings, shares, declared
        self._taxa, self._criteria, self._is_known = taxa, criteria, is_known
        self._counted = [at for at, finding in enumerate(profile.findings) if is_counted(finding)]
        self._below: dict[int, set[int]] = defaultdict(set)  # for each taxon, the findings that may lie within it
        for at in self._counted:
            for member in (self._findings[at].taxid, *self._findings[at].members):
                for above in taxa.lineage(member):
                    self._below[above].add(at)
        self.lines = questions(declared, targets, taxa, self._could_show)
        self._listed = [line for line in self.lines if line.declared == "present"]
        self._main, self._main_kinds = [line for line in self._listed if line.is_main], main_kinds(self._listed)
        self._is_list = is_known or any(line.declared not in ("", "absent") for line in self.lines)
        self._has_other_words = any(entry.kind == TEXT or not entry.taxa for entry in declared)
        asked = [line for line in self.lines if not line.outcome]
        self._unwanted = [line.taxa for line in asked if line.declared == "absent" or line.target]
        self._claims: dict[int, list[Line]] = defaultdict(list)  # by the finding that they cover
        for line in asked:
            is_claim = line.declared in ("present", "may_contain")
            line.findings = [
                at for at in self._possible(line) if self._is(at, line) or (is_claim and self._fits(at, line))
            ]
            for at in line.findings if is_claim else ():
                self._claims[at].append(line)
        for line in asked:
            self._settle(line)
        if self._is_list:
            self._add_the_rest()

    def _could_show(self, taxids: list[int]) -> bool:
        species = {one for taxid in taxids for one in self._taxa.species_within(taxid)}
        if not taxids or any(map(self._below.get, taxids)):
            return bool(taxids)
        return bool(species.difference(bounds_of(taxids, self._profile, self._taxa).unseen))

    def _possible(self, line: Line) -> list[int]:
        """The findings that may be its taxon. Human DNA is no mammal that a label speaks of."""
        possible = sorted({at for taxid in line.taxa for at in self._below.get(taxid, ())})
        rows = ((at, self._findings[at]) for at in possible)
        return [at for at, row in rows if line.target or row.taxid in line.taxa or not self._taxa.is_tolerated(row)]

    def _is(self, at: int, line: Line) -> bool:
        """A row that a farm animal shares with its wild cousins has the farm animal's taxid."""
        finding = self._findings[at]
        is_each_member = bool(finding.members) and all(self._taxa.is_within(one, line.taxa) for one in finding.members)
        return is_each_member or self._taxa.is_within(finding.taxid, line.taxa)

    def _fits(self, at: int, line: Line) -> bool:
        """Whether the other species of an ambiguous finding are harmless: banteng beside beef, but no horse."""
        taxa, members = self._taxa, self._taxa.members(self._findings[at])
        if self._is_known:  # the recipe says which species it is, unless it holds several of them
            return sum(taxa.may_be(self._findings[at], claim.taxa) for claim in self._listed) == 1
        own = next(member for member in members if taxa.is_within(member, line.taxa))
        unwanted = [clade for clades in self._unwanted if not taxa.is_within(own, clades) for clade in clades]
        others = [member for member in members if not taxa.is_within(member, line.taxa)]
        is_one_genus = taxa.taxonomy.at_rank(self._findings[at].taxid, "genus") is not None
        return is_one_genus and not any(taxa.is_within(one, unwanted) or taxa.is_other_food(one, own) for one in others)

    def _settle(self, line: Line) -> None:
        """A wide word, such as poultry or gelatine, is measured by the findings that no narrower word names."""
        is_claim = line.declared in ("present", "may_contain")
        narrower = {at: main for at in line.findings for main in self._claims[at] if self._is_narrower(main, line)}
        if is_claim and narrower:
            line.findings, line.is_main = [at for at in line.findings if at not in narrower], False
        is_minor = is_claim and not (line.is_main or line.target)
        possible = self._possible(line)
        if line.findings:
            self._settle_found(line)
        elif is_minor and (narrower or not self._is_known):
            line.conclude("not_tested", "minor")
        elif possible:
            _, _, line.found_share_high, line.share_of = self._shares.of(possible)
            line.dna_share_high = bounds_of(line.taxa, self._profile, self._taxa).dna
            line.is_unresolved = True
            line.conclude("inconclusive", "unresolved", self._others(possible, line.taxa))
        else:
            settle_absence(line, self._profile, self._shares, self._taxa, self._criteria)
        if is_minor and not line.findings:
            line.counts = False

    def _is_narrower(self, main: Line, line: Line) -> bool:
        is_within = all(self._taxa.is_within(taxid, line.taxa) for taxid in main.taxa)
        return main.is_main and main is not line and (is_within or not line.is_main)

    def _settle_found(self, line: Line) -> None:
        self._measure(line)
        # A finding that a blank could explain lends no weight to the others of its clade.
        clear = [at for at in line.findings if not self._findings[at].blank_flag]
        if self._shares.is_trace(line.findings):
            line.conclude("trace", "trace")
            is_promised = line.is_main and not 0 < (line.declared_share or 0) <= 2 * self._criteria.reporting_threshold
            line.counts = line.declared == "absent" or (is_promised and not self._is_known)
        elif not clear or self._shares.is_trace(clear):
            line.conclude("inconclusive", "blank")
            is_harmless = self._standing(line.findings)[0] in ("found", "tolerated")
            line.counts = line.is_main or line.target or line.declared == "absent" or not is_harmless
        elif line.declared == "absent":
            line.conclude("found_but_declared_absent", "")
        else:
            line.conclude(*self._standing([at for at in clear if not self._shares.is_trace([at])] or clear))
        if line.outcome in ("found", *CONFLICTS) and not self._is_known:
            self._allow_for_relative(line, clear)

    def _allow_for_relative(self, line: Line, found: list[int]) -> None:
        """A borderline match cannot contradict a label. It can confirm one, unless it is of a marker's few bases."""
        rows = {at: self._findings[at] for at in found}
        is_confirmed = line.outcome == "found" and bool(line.declared)
        certain = [at for at, row in rows.items() if not row.could_be_relative]
        if self._profile.library == "amplicon":  # of a `present` row only a part is in doubt
            certain = [at for at, row in rows.items() if at in certain or row.status == "present"]
            doubts = [
                dna_share_of(row, self._profile) - (row.dna_share_low or 0)
                for row in rows.values()
                if row.could_be_relative
            ]
            if is_confirmed and (not certain or sum(doubts) > self._criteria.required_limit):
                certain, is_confirmed = [], False
        if not certain or self._shares.is_trace(certain):
            line.conclude("found" if is_confirmed else "inconclusive", "borderline")
            line.is_consistent = is_confirmed

    def _measure(self, line: Line) -> None:
        found = [self._findings[at] for at in line.findings]
        if line.declared:  # of a word's taxa, it is named after what was found
            held = [next(one for one in line.taxa if at in self._below.get(one, ())) for at in line.findings]
            line.taxid = self._taxa.taxonomy.common_ancestor(held)
            _, line.rank, line.name = self._taxa.taxonomy[line.taxid]
            line.also_fit = self._others(line.findings, line.taxa)
            line.is_consistent = not all(self._is(at, line) for at in line.findings)
        line.reads, line.markers = sum(row.reads for row in found), max(found, key=lambda row: row.reads).markers
        line.found_share, line.found_share_low, line.found_share_high, line.share_of = self._shares.of(line.findings)
        line.measured_share = self._shares.of(line.findings, calibrated=False).value
        if len(found) == 1 and found[0].detection_limit and line.taxid:
            _, limit, share_of = self._shares.limits([line.taxid], None, found[0].detection_limit)
            line.detection_limit = limit if share_of == line.share_of else None

    def _standing(self, found: list[int]) -> Standing:
        return max(map(self._standing_of, found), key=lambda standing: _BY_SEVERITY.index(standing[0]))

    def _standing_of(self, at: int) -> Standing:
        """Does the label cover this finding?"""
        finding, share, claims = self._findings[at], self._shares.weight(at), self._claims[at]
        if any(share <= self._explained_by(line, finding) for line in claims):
            return "found", "", []
        if self._taxa.is_tolerated(finding):
            return (
                ("tolerated", "tolerated", []) if share <= TOLERATED_SHARE else ("inconclusive", "mostly_tolerated", [])
            )
        if not self._is_list or not self._taxa.is_shared(finding.taxid):
            return "found", "", []
        minor = [line.declared_as or line.name for line in claims if line.declared == "present"]
        if minor:
            return "inconclusive", "more_than_minor", minor
        if claims:
            return "undeclared", "more_than_traces", []
        if self._may_hide(finding):
            return "found" if share <= MINOR_SHARE else "inconclusive", "no_word", []
        declared = [line for line in self._listed if line.taxa and self._taxa.may_be(finding, line.taxa)]
        if declared:
            return "inconclusive", "may_be_declared", self._others([at], declared[0].taxa)
        words = self._words_that_may_mean(at, share)
        return ("inconclusive", "may_be_meant", words) if words else ("undeclared", "", [])

    def _explained_by(self, line: Line, finding: Finding) -> float:
        if line.declared == "may_contain":
            return self._criteria.required_limit
        is_alone = all(
            main.findings and self._findings[main.findings[0]].markers != finding.markers for main in self._main
        )
        if line.kind in self._main_kinds or self._is_known or is_alone:  # then its share is of another total
            return 1.0
        return explained_by(line, self._main, self._criteria)

    def _may_hide(self, finding: Finding) -> bool:
        """Most plants and microbes have no word here, so a label's text may name them unnoticed."""
        kind = self._taxa.kind_of(finding.taxid)
        has_word = kind == "plant" and self._taxa.is_within(finding.taxid, self._taxa.foods)
        return self._has_other_words and kind in (*PLANTS, "culture") and not has_word

    def _words_that_may_mean(self, at: int, share: float) -> list[str]:
        """A typing error, an unknown main ingredient, or a declared sister that the assay could not have shown."""
        taxa, finding = self._taxa, self._findings[at]
        typos = [entry for entry in self._declared if entry.kind == TYPO]
        words = [entry.taxon for entry in typos if taxa.may_be(finding, taxa.find_all(entry.taxa))]
        genera = {taxa.taxonomy[member].name.split()[0] for member in taxa.members(finding)}
        is_largest = finding.reads == max(self._findings[other].reads for other in self._counted)
        for line in (line for line in self._listed if not line.findings):
            # A marker's exact match stands, unless the database lacks the declared species altogether.
            is_blind = not line.taxa or (self._profile.library != "amplicon" and not self._could_show(line.taxa))
            names = [name for entry in line.entries for name in entry.taxa] if is_blind else []
            names = [line.name if name.isdecimal() else name for name in names]
            words += [name for name in names if name.split()[0] in genera]
            stated = line.declared_share or float(is_largest or len(self._main) == 1)
            fits = stated > 0.5 or share <= widened(stated, self._criteria.share_tolerance)  # the rest may be water
            if line.is_main and not (line.kind or line.taxa) and fits:
                words.append(line.name)
        return words

    def _add_the_rest(self) -> None:
        """Findings without a line of their own. A target genus does not stand in for the species that was found."""
        answered = {
            at for line in self.lines for at in line.findings if line.declared or line.taxid == self._findings[at].taxid
        }
        for at in self._counted:
            if at not in answered and self._taxa.is_shared(self._findings[at].taxid):
                line = line_of(self._findings[at].taxid, self._taxa)
                line.name, line.findings = self._findings[at].name, [at]
                self._settle_found(line)
                self.lines.append(line)
        relatives = relatives_of(self._profile)
        self.lines += [self._unidentified(row) for row in relatives if self._taxa.is_shared(row.taxid)]

    def _unidentified(self, relative: Finding) -> Line:
        line = line_of(relative.taxid, self._taxa)
        line.reads, line.dna_share_high = relative.reads, relative.dna_share_high
        share = (relative.dna_share_high or dna_share_of(relative, self._profile)) / testable_share(self._profile)
        has_lacking = self._has_other_words or any(not (one.is_main or one.findings) for one in self._listed)
        excuses = {
            "trace": share < self._criteria.reporting_threshold,
            "tolerated": self._taxa.is_tolerated(relative),
            "unknown_dna": relative.taxid == ROOT,
            "no_word": has_lacking and self._taxa.kind_of(relative.taxid) in {*PLANTS, "culture"} - self._main_kinds,
        }
        line.conclude("unidentified", next((code for code, holds in excuses.items() if holds), ""))
        line.counts = not line.code
        return line

    def _others(self, found: list[int], clades: list[int]) -> list[str]:
        """The names of the species outside these clades that the findings may be."""
        members = {member for at in found for member in self._taxa.members(self._findings[at])}
        return sorted(self._taxa.taxonomy[one].name for one in members if not self._taxa.is_within(one, clades))
