"""Whether the replicates of an item agree, and its lines from theirs."""

import statistics
from collections import defaultdict
from dataclasses import replace

from metashard.model.result import Profile
from metashard.verdict.bounds import is_counted
from metashard.verdict.records import PASSED, RESULTS, Criteria, Line
from metashard.verdict.taxa import Taxa


def disputed(profiles: list[Profile], lines: list[Line], taxa: Taxa, criteria: Criteria) -> dict[int, str]:
    """The findings whose shares lie over `share_tolerance` times apart. A missing one may be at the detection limit."""
    rows = [{row.taxid: row for row in profile.findings if is_counted(row)} for profile in profiles]
    minor = {taxid for line in lines if line.declared == "present" and not line.is_main for taxid in line.taxa}
    minor -= {taxid for line in lines if line.is_main for taxid in line.taxa}
    names = {}
    for taxid, row in sorted((pair for own in rows for pair in own.items()), key=lambda pair: pair[0]):
        shares = []
        for profile, own in zip(profiles, rows):
            # One well may have a species where another has only its group.
            same = [one for one in own.values() if one.taxid == taxid or set(one.members) & set(row.members)]
            missing = min(profile.detection_limit or 1.0, criteria.reporting_threshold)
            shares.append(sum(one.genome_share or 0 for one in same) or missing)
        is_apart = max(shares) >= criteria.reporting_threshold and max(shares) > criteria.share_tolerance * min(shares)
        if is_apart and not (
            taxa.is_tolerated(row) or taxa.may_be(row, list(minor))
        ):  # how much milk shows decides nothing
            names[taxid] = row.name
    return names


def merge_lines(replicates: list[list[Line]], disputes: dict[int, str], taxa: Taxa) -> list[Line]:
    by_taxon: dict[object, list[Line]] = defaultdict(list)
    for lines in replicates:
        for line in lines:
            key = tuple(line.taxa) if line.declared and line.taxa else line.name
            by_taxon[key, line.declared, line.outcome == "unidentified"].append(line)
    return [
        _merged(lines, len(replicates), any(taxa.is_within(taxid, lines[0].taxa) for taxid in disputes))
        for lines in by_taxon.values()
    ]


def _merged(lines: list[Line], count: int, is_disputed: bool) -> Line:
    """A finding contradicts the label only if it does so in each replicate. An undeclared one has no line elsewhere."""
    found = [line for line in lines if line.findings]
    if not found:  # a doubt in one replicate is a doubt about the item
        doubts = [line for line in lines if line.outcome not in ("absent", "not_found")]
        return replace(max(doubts or lines, key=lambda line: (line.counts, line.found_share_high or 0)))
    mildest = min(found, key=lambda line: RESULTS.index(line.result))
    merged = replace(
        mildest, findings=[], amount=None, reads=sum(line.reads or 0 for line in found), found_in=len(found)
    )
    missing = count - len(found)
    if len({line.share_of for line in found}) == 1 and all(line.found_share is not None for line in found):
        merged.replicate_shares = [line.found_share or 0 for line in found] + [0.0] * missing
        lows, highs = [line.found_share_low for line in found], [line.found_share_high for line in found]
        merged.found_share = statistics.fmean(merged.replicate_shares)
        merged.measured_share = sum(line.measured_share or 0 for line in found) / count
        merged.found_share_low = None if None in lows else 0.0 if missing else min(low or 0 for low in lows)
        merged.found_share_high = None if None in highs else max(high or 0 for high in highs)
        merged.recovery = merged.found_share / merged.expected_share if merged.expected_share else None
    else:  # shares of different things have no mean
        merged.found_share = merged.found_share_low = merged.found_share_high = merged.measured_share = None

    # Two shares on either side of the reporting threshold are the same result.
    results = {line.result for line in found}
    if missing or (len(results) > 1 and (is_disputed or mildest.outcome != "trace")):
        merged.conclude("inconclusive", "replicates")
        merged.is_unshared = True
        merged.counts = merged.is_main or merged.target or (results != {PASSED} and (is_disputed or not missing))
        merged.counts |= merged.declared == "absent"
    return merged
