"""Around the jobs of `blast` and `rbh`: checks before them, the moving aside of outdated outputs, and errors."""

import os
import shutil
import sys
from collections.abc import Callable
from itertools import chain
from pathlib import Path

from metashard.blast.options import check_columns
from metashard.blast.plan import Plan
from metashard.blast.programs import find_program
from metashard.blast.staging import stage_source
from metashard.errors import MetashardError, exit_on_error, warn
from metashard.paths import WORK
from metashard.results.ownership import refuse_taken, set_aside
from metashard.workflow import locks, pruning, slurm

# Reading this much takes less time than starting Snakemake, whose report of a failed job buries the cause.
_STAGED_EARLY_BYTES = 8_000_000


def requested(mem_mb: int, minutes: int) -> dict[str, Callable[..., int]]:
    """Snakemake's resources, which each of four retries doubles, up to a day."""
    return {
        "mem_mb": lambda wildcards, attempt: mem_mb << min(attempt - 1, 4),
        "runtime": lambda wildcards, attempt: min(minutes << attempt - 1, 1440),
    }


def check_before_launch(plan: Plan) -> None:
    """Check the programs and columns, and stage small inputs, so that most mistakes cost one line and no wait."""
    final = plan.steps[plan.final].settings
    find_program(final.get("program", "blastp"))
    find_program("makeblastdb")
    if plan.command == "blast":
        check_columns(final["program"], final["shown"])
    require_own_outputs(plan)
    locks.hold(plan.results / WORK)
    budget = _STAGED_EARLY_BYTES
    for step in plan.steps.values():
        settings, fasta, index = step.settings, step.folder / "sequences.fa", step.folder / "sequences.index"
        if "source" in settings and not (fasta.exists() and index.exists()):
            size = Path(settings["source"]).stat().st_size
            if size <= budget:
                budget -= size
                try:
                    stage_source(settings, fasta, index)
                except MetashardError:
                    withdraw_outputs(plan)
                    raise


def require_own_outputs(plan: Plan) -> None:
    if not plan.done.parent.exists():
        refuse_taken(plan.results, [path.name for path in plan.outputs if os.path.lexists(path)])


def start(plan: Plan) -> None:
    with exit_on_error():
        slurm.wrap_commands(plan.results / WORK)
        withdraw_outputs(plan)


def succeed(plan: Plan) -> None:
    if plan.done.exists():
        pruning.remove_others(plan.work.glob("*"), plan.steps)


def withdraw_outputs(plan: Plan) -> None:
    """Snakemake would delete them, edits and all, and a failed run would leave them looking like its own."""
    names = [path.name for path in plan.outputs if path.exists()]
    if names:
        warn(f"{plan.results} held earlier results; they are now in {set_aside(plan.results, names, plan.command)}")
    shutil.rmtree(plan.done.parent, ignore_errors=True)


def report_errors(plan: Plan) -> None:
    """Repeat each distinct error of this plan's jobs, which on a cluster reached only their logs."""
    errors: dict[str, None] = {}
    for log in chain.from_iterable(step.folder.glob("*.log") for step in plan.steps.values()):
        with log.open(encoding="utf-8", errors="replace") as lines:
            errors.update((line, None) for line in lines if line.startswith("metashard: error: "))
    sys.stderr.writelines(errors)
