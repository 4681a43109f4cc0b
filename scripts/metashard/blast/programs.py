"""Finding and running the NCBI BLAST+ programs."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import IO, Literal

from metashard.errors import MetashardError

Alphabet = Literal["nucl", "prot"]  # as -dbtype spells them

# The alphabets of each search program's query and subject.
ALPHABETS: dict[str, tuple[Alphabet, Alphabet]] = {
    "blastn": ("nucl", "nucl"),
    "blastp": ("prot", "prot"),
    "blastx": ("nucl", "prot"),
    "tblastn": ("prot", "nucl"),
}


def find_program(name: str) -> str:
    path = shutil.which(name)
    if path is None:
        raise MetashardError(
            f"{name} is not on the PATH; install NCBI BLAST+ with `apt install ncbi-blast+`, "
            "`brew install blast` or `conda install bioconda::blast`"
        )
    return os.path.abspath(path)


def run_program(
    name: str,
    arguments: Sequence[str],
    output: IO[bytes],
    stdin: IO[bytes] | None = None,
    folder: Path | None = None,
) -> None:
    """Run a BLAST+ program in `folder`, passing its warnings on to our stderr. `stdin` is a real file."""
    # Unless told otherwise, BLAST+ reports each run to NCBI, and waits for that on a node without a network.
    environment = {"BLAST_USAGE_REPORT": "false", **os.environ}
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as messages:
        with subprocess.Popen(
            [find_program(name), *arguments],
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=messages,
            cwd=folder,
            env=environment,
        ) as process:
            assert process.stdout is not None
            shutil.copyfileobj(process.stdout, output)  # we do the writing, so that a full disk is noticed
        messages.seek(0)
        if process.returncode:
            raise MetashardError(f"{name} failed: {_cause(messages, process.returncode)}")
        shutil.copyfileobj(messages, sys.stderr)


def program_text(name: str, arguments: Sequence[str], folder: Path | None = None) -> str:
    output = BytesIO()
    run_program(name, arguments, output, folder=folder)
    return os.fsdecode(output.getvalue())


def _cause(messages: IO[str], status: int) -> str:
    """BLAST's own reason, which may follow a page of usage or any number of warnings."""
    if status < 0:
        return f"killed by signal {-status}; if memory ran out, give the job more and run the same command again"
    last = ""
    for line in messages:
        last = line.strip() or last
        if "error:" in line.lower() and not line.startswith("Warning"):
            return " ".join((line + messages.read(300)).split("\nError:")[0].split())
    return last or f"exit status {status}"
