"""Reads and genome shares by taxon and sample, as tables and as BIOM 1.0."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from metashard.entries import Sample
from metashard.exports.counts import Row, estimated_reads, genus_row_of, shares_by_row
from metashard.exports.ranks import prefixed_lineage
from metashard.files import write_text
from metashard.model.result import COUNTED, Finding, Profile, dna_share_of, in_table_order
from metashard.tables.text import write_table
from metashard.taxonomy.tree import Taxonomy


def write_matrix(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    columns = [estimated_reads(profile, taxonomy) for profile in profiles]
    write_table(path, _heading(profiles), _lines(columns, taxonomy))


def write_genus_matrix(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    columns = [estimated_reads(profile, taxonomy, genus_row_of) for profile in profiles]
    write_table(path, _heading(profiles), _lines(columns, taxonomy))


def write_share_matrix(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    """A cell is empty for a source that has no share, such as a relative."""

    def share_of(finding: Finding) -> float:
        return math.nan if finding.genome_share is None else finding.genome_share

    columns = [shares_by_row(profile, taxonomy, share_of) for profile in profiles]
    write_table(path, _heading(profiles), _lines(columns, taxonomy))


def write_dna_shares(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    """The last row holds the rest, so that each column sums to 1."""
    columns = [shares_by_row(profile, taxonomy, partial(dna_share_of, profile=profile)) for profile in profiles]
    rests = [max(round(1 - math.fsum(column.values()), 12), 0.0) for column in columns]
    write_table(path, _heading(profiles), [*_lines(columns, taxonomy), [0, "unknown", "no rank", "", *rests]])


def write_assembly_reads(path: Path, profiles: list[Profile]) -> None:
    rows = (
        (profile.sample, finding.taxid, finding.name, assembly, reads, reads / sum(finding.assembly_reads.values()))
        for profile in profiles
        for finding in in_table_order(profile.findings)
        if finding.status in COUNTED
        for assembly, reads in sorted(finding.assembly_reads.items(), key=lambda item: (-item[1], item[0]))
        if reads
    )
    write_table(path, ("sample", "taxid", "name", "assembly", "reads", "share_of_taxon"), rows)


def write_biom(path: Path, profiles: list[Profile], taxonomy: Taxonomy, samples: Sequence[Sample]) -> None:
    columns = [estimated_reads(profile, taxonomy) for profile in profiles]
    rows = _rows(columns, taxonomy)
    metadata = {sample.name: _sheet_cells(sample) for sample in samples}
    numbers = {row: number for number, row in enumerate(rows)}
    table = {
        "id": None,
        "format": "Biological Observation Matrix 1.0.0",
        "format_url": "http://biom-format.org",
        "type": "Taxon table",
        "generated_by": "metashard",
        "date": "1970-01-01T00:00:00",  # required, but a real one would make equal results differ
        "matrix_type": "sparse",
        "matrix_element_type": "int",
        "shape": [len(rows), len(profiles)],
        "rows": [
            {"id": _biom_id(row, taxonomy), "metadata": {"taxonomy": prefixed_lineage(row.taxid, taxonomy)}}
            for row in rows
        ],
        "columns": [{"id": profile.sample, "metadata": metadata.get(profile.sample)} for profile in profiles],
        "data": sorted([numbers[row], column, reads[row]] for column, reads in enumerate(columns) for row in reads),
    }
    write_text(path, json.dumps(table) + "\n")


def _sheet_cells(sample: Sample) -> dict[str, str]:
    return {"platform": sample.platform, "library": sample.library, "role": sample.role} | sample.extra


def _heading(profiles: list[Profile]) -> list[str]:
    return ["taxid", "name", "rank", "lineage", *(profile.sample for profile in profiles)]


def _lines(columns: Sequence[Mapping[Row, float]], taxonomy: Taxonomy) -> Iterator[list[object]]:
    for row in _rows(columns, taxonomy):
        lineage = ";".join(prefixed_lineage(row.taxid, taxonomy))
        yield [*row, taxonomy[row.taxid].rank, lineage, *(column.get(row, 0) for column in columns)]


def _rows(columns: Sequence[Mapping[Row, float]], taxonomy: Taxonomy) -> list[Row]:
    rows = {row for column in columns for row in column}
    return sorted(rows, key=lambda row: (taxonomy.lineage(row.taxid), row.name))


def _biom_id(row: Row, taxonomy: Taxonomy) -> str:
    """A taxon may have several groups and relatives."""
    return str(row.taxid) if row.name == taxonomy[row.taxid].name else f"{row.taxid}:{row.name.replace(' ', '_')}"
