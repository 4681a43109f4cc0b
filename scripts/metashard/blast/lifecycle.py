"""What happens around the jobs: checks before them, the removal of outdated outputs, and reports of failure."""

import shutil
import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from metashard.blast.fasta import Record, checked, read_fasta
from metashard.blast.options import check_columns
from metashard.blast.plan import Plan
from metashard.blast.programs import find_program
from metashard.blast.proteomes import read_proteome
from metashard.blast.splits import stage
from metashard.errors import MetashardError
from metashard.paths import WORK
from metashard.workflow import locks

# Reading this much takes less time than starting Snakemake, whose report of a failed job buries the cause.
_STAGED_EARLY_BYTES = 8_000_000


def stage_source(settings: dict[str, Any], fasta: Path, index: Path) -> None:
    source = Path(settings["source"])
    stage(_records(source, settings), source, fasta, index)


def _records(source: Path, settings: dict[str, Any]) -> Iterator[Record]:
    return read_proteome(source) if settings["proteome"] else checked(read_fasta(source), settings["alphabet"], source)


def check_before_launch(plan: Plan) -> None:
    """Check the programs and columns, and stage small inputs, so that most mistakes cost one line and no wait."""
    final = plan.settings[plan.final]
    find_program(final.get("program", "blastp"))
    find_program("makeblastdb")
    if plan.command == "blast":
        check_columns(final["program"], final["shown"])
    locks.hold(plan.results / WORK)
    budget = _STAGED_EARLY_BYTES
    for key, settings in plan.settings.items():
        fasta, index = Path(plan.path(key, "sequences.fa")), Path(plan.path(key, "sequences.index"))
        if "source" in settings and not (fasta.exists() and index.exists()):
            size = Path(settings["source"]).stat().st_size
            if size <= budget:
                budget -= size
                try:
                    stage_source(settings, fasta, index)
                except MetashardError:
                    withdraw_outdated(plan)
                    raise


def withdraw_outdated(plan: Plan) -> None:
    """Remove the outputs of other inputs or options, so that a failed run does not leave them looking like its own."""
    if not plan.receipt.exists():
        shutil.rmtree(plan.receipt.parent, ignore_errors=True)
        for path in plan.outputs:
            path.unlink(missing_ok=True)


def report_errors(plan: Plan) -> None:
    """Repeat each distinct error of this plan's jobs, which on a cluster reached only their logs."""
    errors: dict[str, None] = {}
    for log in chain.from_iterable((plan.work / key).glob("*.log") for key in plan.settings):
        with log.open(encoding="utf-8", errors="replace") as lines:
            errors.update((line, None) for line in lines if line.startswith("metashard: error: "))
    sys.stderr.writelines(errors)
