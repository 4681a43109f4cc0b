"""`metashard blast`: one BLAST search, cut into splits of the query."""

import argparse
import os
import shlex

from metashard.blast.options import parse_options
from metashard.blast.plan import BLAST_SPLITS, TARGET, make_plan
from metashard.blast.programs import ALPHABETS
from metashard.paths import WORK, absolute, output_folder
from metashard.workflow.homology import check_before_launch
from metashard.workflow.launcher import add_engine_arguments, launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--program", required=True, choices=ALPHABETS)
    parser.add_argument("--query", required=True, metavar="FASTA", help="plain or compressed")
    parser.add_argument("--subject", required=True, metavar="PATH", help="a FASTA file, or a BLAST database as for -db")
    parser.add_argument("--results", required=True, metavar="FOLDER", help="where hits.tsv goes")
    parser.add_argument("--splits", type=int, metavar="N", help=f"parts of the query (default: {BLAST_SPLITS})")
    parser.add_argument("--evalue", metavar="E", help="largest e-value to report (default: 10)")
    parser.add_argument("--columns", metavar="NAMES", help="as after -outfmt 6: 'std qlen slen' (default: std)")
    parser.add_argument("--options", default="", metavar="TEXT", help="more for BLAST: --options='-max_hsps 1'")
    add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    section = {key: getattr(arguments, key) for key in ("program", "splits", "evalue", "columns")}
    # The workflow runs in another folder.
    section |= {key: os.path.abspath(os.path.expanduser(getattr(arguments, key))) for key in ("query", "subject")}
    section["options"] = shlex.join(parse_options(arguments.options)[0])
    results = output_folder(absolute(arguments.results))
    config = {"blast": section, "results": str(results)}
    check_before_launch(make_plan(config))
    arguments.snakemake_arguments.insert(0, TARGET)
    launch(config, results / WORK, arguments)
