import argparse
from pathlib import Path

from metashard.io.reference_draft import draft_references


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="genomes, or an unzipped NCBI Datasets package")
    parser.add_argument(
        "--taxids",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="NCBI's assembly_summary.txt or accession2taxid; may be repeated",
    )
    parser.add_argument("--output", type=Path, default="references.tsv", metavar="FILE", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> None:
    count = draft_references(arguments.folder, arguments.taxids, arguments.output)
    print(f"{arguments.output}: {count} genome{'s' * (count != 1)}")
