"""For `metashard check`: the samples whose files are too small to reach `required_limit`."""

import math
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from metashard.bits.layout import BASES
from metashard.reads.alignments import is_alignment_file
from metashard.reads.batches import lane_batches
from metashard.report.numbers import as_set, plural
from metashard.workflow.plan import RunPlan, SamplePlan

COUNTED_READS = 1_000_000  # of a sample, at most; the rest is guessed from the files' sizes
SHORT_READ_BASES = 100  # for BAM and CRAM, which are not read here
HITS_NEEDED = 3  # `method: hits` needs one read, which a mean of three gives in 95 % of samples


def shortfalls(run: RunPlan) -> Iterator[str]:
    """It takes every read for usable, so a sample that is not named may still fall short."""
    required, settings = run.report.reporting.criteria.required_limit, run.report.settings
    # The mean of a Poisson count that reaches `min_fragments` in 95 % of samples.
    fragments = HITS_NEEDED if settings.method == "hits" else (math.sqrt(settings.min_fragments) + 0.82) ** 2
    needed = math.ceil(fragments / required)
    for one in run.samples.values():
        sample = one.profile.sample
        if sample.blank or sample.platform == "contigs":
            continue
        reads, is_exact = _count_reads(one, min(needed, COUNTED_READS))
        if reads < needed:
            amount = plural(reads, "read") if is_exact else f"files of this size, about {_two_digits(reads):,} reads"
            yield (
                f"{sample.name}: required_limit ({as_set(required)}) cannot be reached with {amount}; "
                f"at least {_two_digits(needed):,} are needed. Sequence more, or raise the limit"
            )


def _count_reads(one: SamplePlan, enough: int) -> tuple[int, bool]:
    """The reads or pairs, and whether all were counted."""
    sample, reads, bases = one.profile.sample, 0, 0
    if any(is_alignment_file(lane.first) for lane in sample.lanes):
        return one.bases // SHORT_READ_BASES, False
    for lane in sample.lanes:
        with closing(lane_batches(lane, sample.platform, Path(), 1)) as batches:
            for batch in batches:
                reads += len(batch.reads["lengths"])
                bases += int(batch.totals[BASES])
                if reads >= enough:
                    return max(reads, one.bases * reads // max(bases, 1)), False
    return reads, True


def _two_digits(number: int) -> int:
    """Rounded up."""
    step = 10 ** max(len(str(number)) - 2, 0)
    return math.ceil(number / step) * step
