"""The reference table."""

from collections import defaultdict
from pathlib import Path

from metashard.io.checked_tables import Files, agreed, load_schema, read_checked
from metashard.io.entries import Reference, ReferenceFile
from metashard.io.tables import Row, one_line, parse_number


def read_references(path: Path) -> list[Reference]:
    table = read_checked(path, load_schema("references"), ("path", "taxid"), {})
    files = Files(table)
    assemblies: dict[str | int, list[Row]] = defaultdict(list)
    for row in table.rows:
        assemblies[row["assembly"] or row.line].append(row)
    references = []
    for rows in assemblies.values():
        parts = [ReferenceFile(files.claim(row, "path"), files.shared(row, "intervals")) for row in rows]
        if len(parts) > 1:
            parts.sort(key=lambda part: part.path)  # the order of the rows must not change the database
        divergence = agreed(table, rows, "max_divergence", "assembly", parse_number)
        references.append(
            Reference(
                tuple(parts),
                taxon=agreed(table, rows, "taxid", "assembly"),
                label=one_line(rows[0]["assembly"] or rows[0]["name"] or parts[0].path.name),
                max_divergence=parse_number(divergence),
                kind=agreed(table, rows, "kind", "assembly") or None,
            )
        )
    return references
