"""The sample sheet."""

import unicodedata
from collections import defaultdict
from pathlib import Path

from metashard.io.checked_tables import Files, agreed, load_schema, read_checked
from metashard.io.entries import Lane, Sample
from metashard.io.tables import FORMULA_STARTS, Row, one_line

MAX_NAME_BYTES = 200

# What nf-core's sheets call the same things.
_SAMPLE_ALIASES = {"fastq_1": "fq1", "fastq_2": "fq2", "instrument_platform": "platform"}


def read_samples(path: Path) -> list[Sample]:
    schema = load_schema("samples")
    table = read_checked(path, schema, ("sample", "fq1"), _SAMPLE_ALIASES)
    files = Files(table)
    other_columns = [column for column in table.columns if column not in schema["properties"]]
    lanes: dict[str, list[Row]] = defaultdict(list)
    names_by_folder: dict[str, str] = {}
    for row in table.rows:
        name = row["sample"]
        if problem := sample_name_problem(name):
            raise table.error(row, f"the sample name {name[:MAX_NAME_BYTES]!r} {problem}; rename the sample")
        # Results get copied to disks that tell neither case nor Unicode forms apart, and nor do readers.
        twin = names_by_folder.setdefault(unicodedata.normalize("NFKC", name).casefold(), name)
        if twin != name:
            raise table.error(row, f"{name!r} and {twin!r} would share a folder; spell lanes alike, or rename one")
        lanes[name].append(row)

    def setting(rows: list[Row], column: str) -> str:
        return agreed(table, rows, column, "sample") or schema["properties"][column]["default"]

    return [
        Sample(
            name,
            tuple(
                Lane(files.claim(row, "fq1"), files.claim_if_given(row, "fq2"), files.shared(row, "cram_reference"))
                for row in rows
            ),
            platform=setting(rows, "platform"),
            library=setting(rows, "library"),
            blank=setting(rows, "role") == "blank",
            primers=agreed(table, rows, "primers", "sample") or None,
            extra={
                column: "; ".join(dict.fromkeys(row[column] for row in rows if row[column])) for column in other_columns
            },
        )
        for name, rows in lanes.items()
    ]


def sample_name_problem(name: str) -> str | None:
    if "/" in name or "\\" in name or name.startswith("."):
        return "cannot name a folder: it holds a slash or starts with a dot"
    if name.startswith((*FORMULA_STARTS, '"')):
        return f"starts with {name[0]}, which a spreadsheet would not read as text"
    if name.startswith("#"):
        return "starts with #, so its row may be meant as a comment"
    if "{" in name or "}" in name:
        return "holds braces, which Snakemake reads as a wildcard"
    if one_line(name) != name:
        return "holds a tab, a line break or a control character"
    if len(name.encode()) > MAX_NAME_BYTES:
        return f"is longer than {MAX_NAME_BYTES} bytes"
    return None
