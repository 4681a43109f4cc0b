"""Builds a set of `make_large.py food` and runs its sample, beside what `metashard check` predicts of each."""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from make_microbes import read_table
from metashard.index.manifest import Manifest
from tools import Metashard, fresh, warm_up


def bytes_in(folder):
    """`du` counts a linked file once, and goes on when one vanishes."""
    return int(subprocess.run(["du", "-sb", folder], capture_output=True, check=False).stdout.split()[0])


def predict_and_measure(words, work, folder):
    subprocess.run([sys.executable, "-m", "metashard", "check", *map(str, words)], check=True)
    most = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        while wait([running], timeout=1).not_done:
            most = max(most, bytes_in(folder))
    cost, kept = running.result(), bytes_in(folder)
    print(
        f"measured: {cost.cpu / 3600:.3f} core-hours ({cost.cpu:.0f} CPU s, {cost.wall:.0f} s), "
        f"{cost.peak_mb:,.0f} MB, {kept / 1e9:.2f} GB and {(most - kept) / 1e9:.2f} GB more meanwhile\n",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda name: Path(name).resolve())
    parser.add_argument("work", type=lambda name: Path(name).resolve())
    parser.add_argument("--only", nargs="+", default=["build", "run"])
    arguments = parser.parse_args()
    data, tool = arguments.data, Metashard(arguments.data, arguments.work, 2)
    warm_up(arguments.work, 2)
    if "build" in arguments.only:
        words = "--references", data / "references.tsv", "--taxonomy", data / "taxonomy", *tool.options
        predict_and_measure(words, tool.build, fresh(tool.database))
        bases = sum(genome.bases for genome in Manifest.of(tool.database).genomes)
        print(f"{bases:,} bases, {tool.database_bytes() / bases:.3f} bytes a base\n", flush=True)
    if "run" in arguments.only:
        words = "--samples", data / "samples.tsv", "--results", tool.results, *tool.options
        predict_and_measure(words, lambda: tool.query_sheet(data / "samples.tsv"), fresh(tool.results))
        truth = {row["taxid"] for row in read_table(data / "truth.tsv")}
        found = {row["taxid"] for row in read_table(tool.results / "abundance.tsv") if row["status"] == "present"}
        print(f"of {len(truth)} species, missed: {sorted(truth - found)}; false: {sorted(found - truth)}")


if __name__ == "__main__":
    main()
