"""The reason for each line's outcome, and what a sentence calls its taxon."""

import re

from metashard.model.result import Profile
from metashard.report.naming import share_unit
from metashard.report.numbers import as_set, listed, percent, plural, upper_bound
from metashard.verdict.bounds import testable_share, testable_whole, unmatched_share
from metashard.verdict.ingredients import common_name
from metashard.verdict.records import Line, SampleVerdict
from metashard.verdict.shares import MASS

# By `Line.code`. They follow the number of reads, if there is a finding.
_REMARKS = {
    "": "",
    "trace": "That is below the reporting threshold of {threshold}.",
    "blank": "",
    "tolerated": "The lab tolerates it.",
    "mostly_tolerated": "The lab tolerates it, but it is most of the sample.",
    "more_than_minor": "That is more than {names} would explain.",
    "more_than_traces": "That is more than the traces that the label allows.",
    "no_word": "It may be one of the label's plants or cultures, whose words are not searched.",
    "may_be_declared": "It may be what is declared. The reads also fit {names}.",
    "may_be_meant": "It is not declared, unless the label means it by {quoted}.",
    "borderline": "The DNA is far from the reference. It may be of a close relative that the database lacks.",
    "replicates": "The replicates give different results.",
    "unknown_dna": "It counts as unknown DNA.",
    "host": "It is the host, whose reads are set aside.",
    "same_dna": "DNA does not tell it from {names}.",
    "no_genome": "The database has no genome of it.",
    "unknown_word": "No known taxon or animal has this name.",
    "minor": "A minor ingredient need not be found.",
    "unreadable": "The sample could not be analysed.",
    "not_valid": "Not found, but the result of this sample is not valid.",
    "unresolved": "Some reads may be of it. The reads also fit {names}.",
    "hidden": "The sample holds something near {names} that the database cannot name.",
    "also_means": "Not found, but the word also means {names}, which the database lacks.",
    "unseen": "Not found, but this analysis could not have shown {names}.",
}


def name_of(line: Line) -> str:
    """As the label or a shopper would say it, with the scientific name."""
    if line.outcome == "unidentified":
        return f"an unknown relative of {line.name}"
    word = line.declared_as or " or ".join(filter(None, map(common_name, re.split(", | or ", line.name))))
    if (len(line.taxa) > 1 and not line.reads) or line.name in word:
        return word
    return f"{word} ({line.name})" if word else line.name


def unit_of(line: Line, profile: Profile | None) -> str:
    return share_unit(profile, line.markers) if profile and line.share_of != MASS else line.share_of


def reason_of(line: Line, verdict: SampleVerdict, profile: Profile | None, replicates: int) -> str:
    """`profile` is the sample's, or that of one of an item's valid `replicates`."""
    if profile and line.code in ("below_limit", "above_limit", "wide_group"):
        return _limits(line, verdict.criteria.required_limit, profile)
    remark = _REMARKS[line.code].format(
        names=listed(line.names, 4) or "other species",
        quoted=listed([f"“{name}”" for name in line.names], 2),
        threshold=as_set(verdict.criteria.reporting_threshold),
    )
    sentences = [_reads(line, replicates), remark]
    notes = [note for note in verdict.notes if note.finding in line.findings]
    if any(note.carry_over_from for note in notes):
        sentences.append("Carry-over from a strong sample of the same batch could explain it.")
    if line.share_of == MASS and any(note.factor and note.factor.valid == "no" for note in notes):
        sentences.append("Its factor is from a batch that failed.")
    flags = [profile.findings[at].blank_flag for at in line.findings] if profile else []
    if flags and all(flags):
        sentences.append(f"{flags[0].capitalize()}.")
    elif any(flags) or line.code == "blank":
        sentences.append("A blank could explain a part of it." if any(flags) else "A blank could explain it.")
    return " ".join(filter(None, sentences))


def _reads(line: Line, replicates: int) -> str:
    if line.reads is None:
        return ""
    reads = plural(line.reads, "read")
    if line.outcome == "unidentified":
        near = "" if line.name == "root" else " near this taxon"
        return f"{reads} of something{near} that the database lacks."
    also = f" The reads also fit {listed(line.also_fit, 8)}." if line.also_fit else ""
    if line.found_in:
        return f"Found in {line.found_in} of {plural(replicates, 'replicate')}.{also}"
    return f"{reads} are consistent with it.{also}" if line.is_consistent and also else f"Found with {reads}.{also}"


def _limits(line: Line, required: float, profile: Profile) -> str:
    if line.code == "wide_group":
        return (
            "Not found, but the database holds only some species of this group. "
            f"Others may be in the {percent(unmatched_share(profile))} of the sample that is like no reference."
        )
    figures = [
        ("the detection limit is {}", line.detection_limit, line.share_of),
        ("up to {} may be there", line.found_share_high, line.share_of),
    ]
    if line.code == "above_limit":  # otherwise the bound of the DNA has only its column
        dna = (line.dna_share_high or 0) / testable_share(profile)
        figures.append(("up to {} may be of it", dna, testable_whole(profile)))
    facts = {text.format(f"{upper_bound(share)} of {unit}"): share for text, share, unit in figures if share}
    if line.code == "below_limit":
        return f"Not found: {', and '.join(facts)}." if facts else "Not found."
    goal = f"declared {as_set(line.declared_share)}" if line.declared_share else f"required {as_set(required)}"
    return f"Not found, but {max(facts, key=facts.__getitem__)}, above the {goal}."
