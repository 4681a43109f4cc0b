"""What changed for each sample, from the last run that had its name to the next."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

from metashard.report.comparison import Change, Reading, Step
from metashard.results.history import Row, Run, has_other_reads, run_differences

CHANGE_COLUMNS = (
    *("sample", "change", "taxid", "name", "before", "after", "before_low", "before_high"),
    *("before_results", "after_results", "differences"),
)
_SHARES = ("genome_share", "dna_share", "mass_share")
_SOURCES = ("present", "ambiguous", "relative")
_SLACK = 1e-6  # the digits of the tables


def steps_of(runs: list[Run]) -> list[Step]:
    """One for each two runs that follow each other for some sample."""
    last: dict[str, Run] = {}
    shared: dict[tuple[Run, Run], list[str]] = {}
    for run in runs:
        for sample in run.summary:
            if sample in last:
                shared.setdefault((last[sample], run), []).append(sample)
            last[sample] = run
    return [
        Step(
            str(before.folder),
            str(after.folder),
            run_differences(before, after),
            samples,
            [sample for sample in samples if has_other_reads(before, after, sample)],
            [change for sample in samples for change in _changes(before, after, sample)],
        )
        for (before, after), samples in shared.items()
    ]


def change_rows(steps: list[Step]) -> Iterator[Row]:
    for step in steps:
        for change in step.changes:
            differences = ["reads", *step.differences] if change.sample in step.with_other_reads else step.differences
            of_step = {"before_results": step.before, "after_results": step.after}
            yield vars(change) | of_step | {"differences": "; ".join(differences)}


def readings_of(runs: list[Run]) -> list[Reading]:
    """Of the positive controls and the blanks, by date."""
    readings = []
    for run in runs:
        for sample, summary in run.summary.items():
            if summary["role"] in ("control", "blank"):
                found = [row for row in run.abundance[sample] if row["status"] in _SOURCES and row["reads"]]
                known = sorted(row["name"] for row in run.declarations[sample] if row["declared"] == "present")
                readings.append(Reading(str(run.folder), run.date_of(sample), summary, found, known))
    return sorted(readings, key=lambda reading: reading.date)


def _changes(before: Run, after: Run, sample: str) -> Iterator[Change]:
    old, new = before.summary[sample], after.summary[sample]
    if old["verdict"] != new["verdict"]:
        yield Change(sample, "verdict", None, "", old["verdict"], new["verdict"])
    if old["status"] != new["status"]:
        yield Change(sample, "analysis", None, "", old["status"], new["status"])
        return  # a sample that failed has no findings to compare
    for was, is_now in _paired(before.declarations[sample], after.declarations[sample], "outcome", "unidentified"):
        if was and is_now and was["outcome"] != is_now["outcome"]:
            yield Change(sample, "outcome", is_now["taxid"], is_now["name"], was["outcome"], is_now["outcome"])
    for was, is_now in _paired(before.abundance[sample], after.abundance[sample], "status", "relative"):
        yield from _finding_changes(sample, was, is_now)
    yield from _share_changes(sample, None, "", old, new, "unknown_share")


def _finding_changes(sample: str, old: Row, new: Row) -> Iterator[Change]:
    """Either row may be empty. A rejected match says no more than no row does."""
    taxid, name = (new or old)["taxid"], (new or old)["name"]
    statuses = old.get("status"), new.get("status")
    if statuses[0] != statuses[1] and set(statuses) != {None, "rejected"}:
        yield Change(sample, "status", taxid, name, *statuses)
    if "relative" in statuses:
        name = f"relative of {name}"
    for share in _SHARES:
        yield from _share_changes(sample, taxid, name, old, new, share)


def _share_changes(sample: str, taxid: int | None, name: str, old: Row, new: Row, share: str) -> Iterator[Change]:
    """A share that has left its earlier interval. Without an interval, any other share has."""
    was, is_now = old.get(share), new.get(share)
    if was is None or is_now is None or math.isnan(was + is_now):
        return
    low, high = old[f"{share}_low"], old[f"{share}_high"]
    least, most = (was, was) if low is None or high is None else (min(low, was), max(high, was))
    if not least - _SLACK <= is_now <= most + _SLACK:
        yield Change(sample, share, taxid, name, was, is_now, low, high)


def _paired(old: list[Row], new: list[Row], column: str, of_relative: str) -> list[tuple[Row, Row]]:
    """The rows of each taxon, of which one may be empty. A relative, by its value in `column`, is not the taxon.

    They pair by taxid, as a name may change. Where a taxid has several rows, as a genus may, the name decides,
    and then the order.
    """

    def taxon(row: Row) -> tuple[int | None, bool]:
        return row["taxid"], row[column] == of_relative

    repeated = {key for rows in (old, new) for key, count in Counter(map(taxon, rows)).items() if count > 1}

    def keyed(rows: list[Row]) -> dict[object, Row]:
        groups = defaultdict(list)
        for row in (row for row in rows if row["taxid"]):
            groups[taxon(row), row["name"] if taxon(row) in repeated else ""].append(row)
        return {(key, place): row for key, group in groups.items() for place, row in enumerate(group)}

    was, is_now = keyed(old), keyed(new)
    return [(was.get(key, {}), is_now.get(key, {})) for key in is_now | was]
