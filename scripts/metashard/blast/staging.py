"""Copies a user's sequences into the work folder, checked and indexed."""

from pathlib import Path
from typing import Any

from metashard.blast.fasta import checked, read_fasta
from metashard.blast.proteomes import read_proteome
from metashard.blast.splits import stage


def stage_source(settings: dict[str, Any], fasta: Path, index: Path) -> None:
    source = Path(settings["source"])
    records = (
        read_proteome(source) if settings["proteome"] else checked(read_fasta(source), settings["alphabet"], source)
    )
    stage(records, source, fasta, index)
