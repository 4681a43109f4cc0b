"""Reads by taxon and sample, as a table and as BIOM 1.0."""

import json
from collections import Counter
from pathlib import Path

from metashard.exports.counts import estimated_reads
from metashard.exports.ranks import main_lineage
from metashard.files import write_text
from metashard.io.tables import write_table
from metashard.io.taxonomy import Taxonomy
from metashard.model.result import Profile


def write_matrix(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    taxids, samples = _counts(profiles, taxonomy)
    write_table(
        path,
        ["taxid", "name", "rank", "lineage", *(profile.sample for profile in profiles)],
        (
            [
                *(taxid, taxonomy[taxid].name, taxonomy[taxid].rank, ";".join(_lineage(taxid, taxonomy))),
                *(reads[taxid] for reads in samples),
            ]
            for taxid in taxids
        ),
    )


def write_biom(path: Path, profiles: list[Profile], taxonomy: Taxonomy) -> None:
    taxids, samples = _counts(profiles, taxonomy)
    row_of = {taxid: row for row, taxid in enumerate(taxids)}
    table = {
        "id": None,
        "format": "Biological Observation Matrix 1.0.0",
        "format_url": "http://biom-format.org",
        "type": "Taxon table",
        "generated_by": "metashard",
        "date": "1970-01-01T00:00:00",  # required, but a real one would make equal results differ
        "matrix_type": "sparse",
        "matrix_element_type": "int",
        "shape": [len(taxids), len(profiles)],
        "rows": [{"id": str(taxid), "metadata": {"taxonomy": _lineage(taxid, taxonomy)}} for taxid in taxids],
        "columns": [{"id": profile.sample, "metadata": None} for profile in profiles],
        "data": sorted(
            [row_of[taxid], column, reads[taxid]] for column, reads in enumerate(samples) for taxid in reads
        ),
    }
    write_text(path, json.dumps(table) + "\n")


def _counts(profiles: list[Profile], taxonomy: Taxonomy) -> tuple[list[int], list[Counter[int]]]:
    samples = [estimated_reads(profile) for profile in profiles]
    return sorted({taxid for reads in samples for taxid in reads}, key=taxonomy.lineage), samples


def _lineage(taxid: int, taxonomy: Taxonomy) -> list[str]:
    return [
        f"{letter}__{taxonomy[above].name.replace(';', ',') if above else ''}"
        for letter, above in zip("dpcofgs", main_lineage(taxid, taxonomy))
    ]
