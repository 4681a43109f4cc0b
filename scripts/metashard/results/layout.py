"""The files of a results folder."""

from pathlib import Path

MANIFEST = "manifest.json"
PROFILE = "profile.json"
READS = "reads.parquet"
KRAKEN_READS = "kraken.reads.txt"
VARIANTS = "variants.tsv"
PAGE = "report.html"
WORKBOOK = "results.xlsx"
REFERENCES = "taxonomy/references.tsv"
CONFIRM = "confirm.tsv"
DEPTH = "depth"
DEPTH_FILES = f"{DEPTH}/[0-9]*.bedgraph"  # named by the findings, so no rule can list them
SUPERSEDED = "superseded"


def sample_folder(results: Path, sample: str) -> Path:
    return results / "samples" / sample
