"""The data of the run's table of taxa by sample, which matrix.js draws and taxon_search.js searches."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from metashard.model.result import Finding, Profile, dna_share_of
from metashard.report.naming import name_of_group, share_unit
from metashard.report.rendering import page_of
from metashard.report.statuses import FOUND, STATUSES, conflicting, is_bounded
from metashard.taxonomy.tree import ROOT
from metashard.verdict.bounds import whole_of
from metashard.verdict.ingredients import SOURCES, common_name, fold
from metashard.verdict.records import SampleVerdict
from metashard.verdict.shares import measured_in
from metashard.verdict.taxa import Taxa

Key = tuple[int, str, bool]  # of a row: taxid, name, and whether it is a relative, which is not the taxon itself

_LINKS = ("of", "de", "du", "d", "vom")  # as in "viande de cheval"
_STATUS_NUMBERS = {status: number for number, status in enumerate(STATUSES)}


def matrix_data(finished: list[tuple[Profile, SampleVerdict]], failed: list[str], taxa: Taxa) -> dict[str, Any]:
    """Sparse: a row holds a cell only for the samples that have a finding of it."""
    cells: dict[Key, list[list[Any]]] = defaultdict(list)
    members: dict[Key, set[int]] = defaultdict(set)
    for column, (profile, verdict) in enumerate(finished):
        marks = _marks(profile, verdict)
        for key, (at, finding) in _by_row(profile).items():
            cells[key].append([column, *_values(finding, profile), marks[at], _marker_unit(finding, profile)])
            if finding.status == "ambiguous":
                members[key].update(finding.members)

    words = _words_by_taxid(taxa)
    rows = [_row(*key, sorted(members[key]), words, taxa) | {"cells": cells[key]} for key in sorted(cells)]
    shown = {taxid for taxid, _, _ in cells}.union(*members.values())
    fillers = (word for row in taxa.words.rows if row.kind == "cut" and not row.taxa for word in row.words)
    return {
        "samples": [_sample(profile, verdict, shown) for profile, verdict in finished],
        "failed": [{"name": name, "link": page_of(name)} for name in failed],
        "statuses": list(STATUSES),
        "rows": rows,
        "fillers": sorted({*map(fold, fillers), *_LINKS}),
    }


def _by_row(profile: Profile) -> dict[Key, tuple[int, Finding]]:
    """With their indices. Of one taxon the strongest status counts, and relatives of one species add up."""
    rows: dict[Key, tuple[int, Finding]] = {}
    for at, finding in sorted(enumerate(profile.findings), key=lambda pair: _STATUS_NUMBERS[pair[1].status]):
        key = finding.taxid, finding.name, finding.status == "relative"
        if key not in rows:
            rows[key] = at, finding
        elif finding.status == "relative":
            first, earlier = rows[key]
            reads = earlier.reads + finding.reads
            dna_share = dna_share_of(earlier, profile) + dna_share_of(finding, profile)
            rows[key] = first, replace(earlier, reads=reads, read_share=reads / profile.reads, dna_share=dna_share)
    return rows


def _row(
    taxid: int, name: str, is_relative: bool, members: list[int], words: dict[int, list[str]], taxa: Taxa
) -> dict[str, Any]:
    taxonomy = taxa.taxonomy
    own_names = [name, *(taxonomy[member].name for member in members)]
    lineage = {above for one in (taxid, *members) for above in taxa.lineage(one)} - {ROOT}
    searched = {fold(taxonomy[above].name) for above in lineage}
    searched.update(word for above in lineage for word in words.get(above, ()))
    searched.update(fold(_abbreviated(one)) for one in own_names)
    searched.update(fold(common_name(one)) for one in own_names)
    searched.update(map(str, (taxid, *members)))
    return {
        "taxid": taxid,
        "name": name,
        "common": name_of_group(name, members, taxonomy) if len(members) > 1 else common_name(name),
        "rank": taxonomy[taxid].rank,
        "relative": is_relative,
        "species": [] if is_relative else members or [taxid],
        "words": sorted(searched - {""}),
    }


def _abbreviated(name: str) -> str:
    """E. coli. GTDB's suffixes, as in Enterococcus_B faecium, go with the genus."""
    genus, _, epithet = name.partition(" ")
    return f"{genus[0]}. {epithet}" if epithet else name


def _words_by_taxid(taxa: Taxa) -> dict[int, list[str]]:
    words: dict[int, list[str]] = defaultdict(list)
    for ingredient in (row for row in taxa.words.rows if row.kind in ("", *SOURCES)):
        for taxid in taxa.find_all(ingredient.taxa):
            words[taxid] += map(fold, ingredient.words)
    return words


def _values(finding: Finding, profile: Profile) -> list[float | None]:
    """In the order in which matrix.js names them."""
    bounds = (finding.genome_share_high, finding.dna_share_high) if is_bounded(finding) else (None, None)
    dna_share = dna_share_of(finding, profile) if finding.status in FOUND else None
    shares = finding.genome_share, dna_share, finding.read_share, finding.mass_share, *bounds
    return [_STATUS_NUMBERS[finding.status], *map(_short, shares), finding.reads]


def _short(share: float | None) -> float | None:
    """The digits of abundance.tsv."""
    return None if share is None or math.isnan(share) else float(f"{share:.6g}")


def _marker_unit(finding: Finding, profile: Profile) -> str:
    """Empty where the sample has one unit for all its findings."""
    unit = share_unit(profile, finding.markers)
    return "" if unit == measured_in(profile) else unit


def _marks(profile: Profile, verdict: SampleVerdict) -> dict[int, str]:
    """By the finding's index: letters that the note below the table explains."""
    marks: dict[int, str] = defaultdict(str)
    for at in conflicting(verdict):
        marks[at] += "U"
    for at, finding in enumerate(profile.findings):
        if finding.blank_flag and finding.status in FOUND:
            marks[at] += "B"
    for note in verdict.notes:
        if note.carry_over_from:
            marks[note.finding] += "C"
        elif note.trace:
            marks[note.finding] += "T"
    return marks


def _sample(profile: Profile, verdict: SampleVerdict, shown: set[int]) -> dict[str, Any]:
    untested, doubtful = _open_questions(profile, verdict, shown)
    is_shallow = (profile.detection_limit or 1) > verdict.criteria.required_limit
    return {
        "name": verdict.sample,
        "link": page_of(verdict.sample),
        "role": verdict.role,
        "valid": verdict.valid,
        "shallow": is_shallow and verdict.role != "blank",  # but valid, if nothing was asked of it
        "units": {"genomeShare": measured_in(profile), "dnaShare": whole_of(profile)},
        "untested": sorted(untested),
        "doubtful": sorted(doubtful),
    }


def _open_questions(profile: Profile, verdict: SampleVerdict, species: set[int]) -> tuple[set[int], set[int]]:
    """Of these species: those that the sample could not have shown, and those that it cannot exclude."""
    if verdict.role == "blank":  # it has no shares to bound
        return set(), set()
    untested = species.intersection(profile.untested)
    doubtful = set(_hidden_species(profile.findings))
    doubtful.update(taxid for line in verdict.having("inconclusive") for taxid in line.taxa)
    for taxid in species.intersection(profile.limits):
        limits = [limit for limit in profile.limits[taxid] if limit is not None]
        if not limits and profile.own_bounds.get(taxid) is None:
            untested.add(taxid)
        elif max(limits, default=0) > verdict.criteria.required_limit:
            doubtful.add(taxid)
    return untested, doubtful & species


def _hidden_species(findings: list[Finding]) -> Iterable[int]:
    """Those that another row may yet be."""
    for finding in findings:
        yield from finding.members if finding.status == "ambiguous" else finding.could_be
