"""The columns and options that users pass through to BLAST."""

import difflib
import math
import os
import re
import shlex
from pathlib import Path

from metashard.blast.programs import program_text
from metashard.errors import MetashardError

STANDARD_COLUMNS = "qaccver saccver pident length mismatch gapopen qstart qend sstart send evalue bitscore"

_RESERVED = {
    "-query": "use --query",
    "-db": "use --subject",
    "-subject": "use --subject",
    "-out": "use --results",
    "-outfmt": "use --columns",
    "-evalue": "use --evalue",
    "-num_threads": "use --cores",
    "-mt_mode": "use --cores",
    **dict.fromkeys(
        ["-remote", "-html", "-h", "-help", "-version", "-import_search_strategy", "-export_search_strategy"],
        "it does not apply to a split search",
    ),
}
_LISTS = ("gilist", "seqidlist", "taxidlist", "ipglist")
_FILE_OPTIONS = {"-window_masker_db", *(f"-{sign}{name}" for name in _LISTS for sign in ("", "negative_"))}


def parse_columns(text: str) -> list[str]:
    """BLAST's column names, with `std` spelt out. Like BLAST, keep only the first of a repeated name."""
    words = text.replace(",", " ").split()
    if words[:1] == ["6"]:  # pasted from -outfmt
        words = words[1:]
    expanded = " ".join(STANDARD_COLUMNS if word == "std" else word for word in words or ["std"])
    return list(dict.fromkeys(expanded.split()))


def check_columns(program: str, columns: list[str]) -> None:
    """BLAST drops a misspelt column without a word, which would shift the ones after it."""
    known = re.findall(r"(\w+) means ", program_text(program, ["-help"]))
    for column in columns:
        if column not in known:
            nearest = difflib.get_close_matches(column, known, n=1)
            remedy = f"did you mean {nearest[0]}?" if nearest else f"`{program} -help` lists them under -outfmt"
            raise MetashardError(f"columns: {program} has no column {column!r}; {remedy}")


def evalue_option(evalue: object) -> list[str]:
    try:
        value = float(str(evalue))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise MetashardError(f"evalue: {evalue!r} is not a positive number; write it like 1e-5")
    return ["-evalue", repr(value)]


def parse_options(text: str) -> tuple[list[str], list[Path]]:
    """The words of `text` with the files they name made absolute, and those files."""
    try:
        typed = shlex.split(text)
    except ValueError as error:
        raise MetashardError(f"options: cannot split {text!r} into words: {error}") from None
    words: list[str] = []
    for word in typed:
        words += word.split("=", 1) if re.match(r"-\w+=", word) else [word]
    files = []
    for position, word in enumerate(words):
        if word in _RESERVED:
            raise MetashardError(f"options: {word} cannot be passed to BLAST; {_RESERVED[word]}")
        if position and words[position - 1] in _FILE_OPTIONS:
            words[position] = os.path.abspath(os.path.expanduser(word))
            files.append(Path(words[position]))
    return words, files
