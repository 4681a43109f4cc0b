"""`metashard rbh`: reciprocal best hits between and within proteomes."""

import argparse
import os

from metashard.blast.plan import TARGET, make_plan
from metashard.paths import WORK, absolute, output_folder
from metashard.workflow.homology import check_before_launch
from metashard.workflow.launcher import add_engine_arguments, launch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--proteomes", required=True, nargs="+", action="extend", metavar="FILE", help="protein FASTA or GenBank"
    )
    parser.add_argument("--results", required=True, metavar="FOLDER", help="where rbh.tsv and rbh_counts.tsv go")
    parser.add_argument("--splits", type=int, metavar="N", help="parts of each proteome (default: by their number)")
    parser.add_argument("--evalue", metavar="E", help="largest e-value of a best hit (default: 1e-5)")
    add_engine_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    proteomes = [os.path.abspath(os.path.expanduser(path)) for path in arguments.proteomes]
    results = output_folder(absolute(arguments.results))
    section = {"proteomes": proteomes, "splits": arguments.splits, "evalue": arguments.evalue}
    config = {"rbh": section, "results": str(results)}
    check_before_launch(make_plan(config))
    arguments.snakemake_arguments.insert(0, TARGET)
    launch(config, results / WORK, arguments)
