"""Is what metashard states true as often as it says? A randomised trial on real genomes.

    trial.py POOLS.toml OUT [--seed 1] [--worlds 3] [--samples 12] [--only POOL] [--rough]

For each pool of genomes it draws worlds (make_worlds.py), runs `metashard` (on PATH, or in $METASHARD)
with every species of the database as a target, and scores. OUT/faults.tsv lists each wrong statement.
With --rough, the same worlds get the flaws of real assemblies and libraries (roughen.py).
A world or a run that is already in OUT is kept: delete OUT/*/out to run again.

false     `present` rows of species that are not in the sample
missed    species of the database with 5 % of the DNA and 200 fragments, neither `present` nor under an `ambiguous` row
cleared   species that are in the sample, are not `present`, and have more of the DNA than their stated bound
phantom   `relative` rows with 2 % of the DNA, in samples whose species are all in the database
dna       of the species that are in the sample and `present`, percent whose dna_share interval holds the truth
unknown   percent of samples whose unknown_share interval holds the truth
genome    as dna, for genome_share, in samples with several `present` rows, all true, and no `ambiguous` one
error     points of a sample's DNA given to the wrong species or wrongly to the unknown, a mean. `ambiguous` counts
          half, but whole for Escherichia coli, of which Shigella is a part
width     points, the summed width of a sample's intervals and bounds, a median
"""

from __future__ import annotations

import argparse
import gzip
import os
import random
import statistics
import subprocess
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from make_microbes import read_table
from make_sausages import write_table
from make_worlds import write_world
from roughen import roughen
from score import Row, read_samples

COLUMNS = "samples", "false", "missed", "cleared", "phantom", "dna", "unknown", "genome", "error", "width"
SLACK = 1e-4  # an interval may miss by this much: tables are rounded
COLI = "562"
COUNTS = ("false", "missed", "cleared", "phantom")
Interval = tuple[float, float, float]  # estimate, low, high
Statement = tuple[str, float, str]  # the column that it counts in, its value, and what was said


class Taxonomy:
    """That of the public data, which lie beside the pools' file."""

    def __init__(self, data: Path) -> None:
        self.folder = data.resolve() / "taxonomy/ncbi-2024-wide"
        self.parents = {row[0]: row[1] for row in self._dump("nodes.dmp.gz")}
        self.taxids = {row[1]: int(row[0]) for row in self._dump("names.dmp.gz") if row[3] == "scientific name"}

    def _dump(self, name: str) -> list[list[str]]:
        lines = gzip.decompress((self.folder / name).read_bytes()).decode().splitlines()
        return [line.rstrip("\t|").split("\t|\t") for line in lines]

    def lineage(self, taxid: str) -> set[str]:
        return {taxid} if self.parents[taxid] == taxid else {taxid} | self.lineage(self.parents[taxid])


def interval(row: Row, column: str) -> Interval:
    estimate, low, high = (float(row.get(column + end) or 0) for end in ("", "_low", "_high"))
    return estimate, low, high


def holds(stated: Interval, truth: float) -> bool:
    return stated[1] - SLACK <= truth <= stated[2] + SLACK


def told(what: str, truth: float, stated: Interval) -> str:
    return f"{what}: true {truth:.2%}, stated {stated[0]:.2%} ({stated[1]:.2%} to {stated[2]:.2%})"


def judge(parts: list[Row], rows: list[Row], summary: Row, taxonomy: Taxonomy) -> Iterator[Statement]:
    total = sum(int(part["fragments"]) for part in parts)
    known = {part["taxid"]: part for part in parts if part["in_database"] == "true"}
    truth = {taxid: int(part["fragments"]) / total for taxid, part in known.items()}
    present = {row["taxid"]: row for row in rows if row["status"] == "present"}
    clades = {row["taxid"] for row in rows if row["status"] == "ambiguous" and interval(row, "dna_share")[0]}
    stated = {
        row["taxid"]: interval(row, "dna_share")
        for row in rows
        if row["rank"] == "species" and row["status"] != "relative"
    }
    for taxid in known.keys() - stated.keys():  # without a row of its own, it may be in one above it
        stated[taxid] = (
            0,
            0,
            sum(float(row["read_share"] or 0) for row in rows if row["taxid"] in taxonomy.lineage(taxid)),
        )

    for taxid in present.keys() - truth.keys():
        yield "false", 1, told(present[taxid]["name"], 0, stated[taxid])
    for taxid, part in known.items():
        said = told(part["name"], truth[taxid], stated[taxid])
        if taxid in present:
            yield "dna", holds(stated[taxid], truth[taxid]), said
        elif not clades & taxonomy.lineage(taxid):
            yield "missed", truth[taxid] >= 0.05 and int(part["fragments"]) >= 200, said
            yield "cleared", not holds(stated[taxid], truth[taxid]), said
    if len(present) > 1 and present.keys() <= truth.keys() and not clades:
        copies = {taxid: truth[taxid] / int(known[taxid]["genome_size"]) for taxid in present}
        for taxid, row in present.items():
            share, given = copies[taxid] / sum(copies.values()), interval(row, "genome_share")
            yield "genome", holds(given, share), told(row["name"], share, given)

    if all(part["in_database"] == "true" or part["taxid"] == "0" for part in parts):
        for row in (row for row in rows if row["status"] == "relative"):
            yield "phantom", interval(row, "dna_share")[0] >= 0.02, told(row["name"], 0, interval(row, "dna_share"))

    unknown = 1 - sum(truth.values())
    given = interval(summary, "unknown_share")
    yield "unknown", holds(given, unknown), told("unknown", unknown, given)
    shares = {taxid: stated[taxid][0] for taxid in present}
    if COLI in truth and COLI not in present:
        groups = (row for row in rows if row["status"] == "ambiguous" and row["taxid"] in taxonomy.lineage(COLI))
        shares[COLI] = sum(interval(row, "dna_share")[0] for row in groups)
    wrong = sum(abs(truth.get(taxid, 0) - shares.get(taxid, 0)) for taxid in truth | shares)
    yield "error", 50 * (wrong + abs(unknown - given[0])), ""
    yield "width", 100 * sum(high - low for _, low, high in (*stated.values(), given)), ""


def run(world: Path, taxonomy: Path) -> None:
    targets = ",".join(row["taxid"] for row in read_table(world / "references.tsv"))
    files = ["--references", "references.tsv", "--taxonomy", taxonomy, "--samples", "samples.tsv", "--results", "out"]
    command = [os.environ.get("METASHARD", "metashard"), "run", *files, "--set", f"targets={targets}"]
    done = subprocess.run(command, cwd=world, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{world}: {done.stderr[-1000:]}")


def figures(values: dict[str, list[float]]) -> list[str]:
    counts = [len(values["error"]), *(sum(values[column]) for column in COUNTS)]
    rates = [100 * statistics.fmean(values[column] or [np.nan]) for column in ("dna", "unknown", "genome")]
    points = statistics.fmean(values["error"]), statistics.median(values["width"])
    return [*(f"{n:.0f}" for n in counts + rates), *(f"{n:.2f}" for n in points)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pools", type=Path)
    parser.add_argument("out", type=Path)
    for flag, default in (("--seed", 1), ("--worlds", 3), ("--samples", 12)):
        parser.add_argument(flag, type=int, default=default)
    parser.add_argument("--only")
    parser.add_argument("--rough", action="store_true")
    args = parser.parse_args()
    pools = {name: pool for name, pool in tomllib.loads(args.pools.read_text()).items() if args.only in (None, name)}
    values: dict[str, dict[str, list[float]]] = {name: defaultdict(list) for name in (*pools, "ALL")}
    faults: list[tuple[object, ...]] = [("world", "sample", "fault", "statement")]
    taxonomy = Taxonomy(args.pools.parent)
    print("pool", *COLUMNS, sep="\t")
    for name, pool in pools.items():
        for number in range(args.worlds):
            world = args.out / f"{name}-{args.seed}-{number}{'-rough' if args.rough else ''}"
            if not (world / "truth.tsv").exists():
                world.mkdir(parents=True, exist_ok=True)
                rng = np.random.default_rng([args.seed, number, *name.encode()])
                write_world(rng, pool, args.pools.parent, taxonomy.taxids, args.samples, world)
                if args.rough:
                    roughen(random.Random(world.name), world)
            if not (world / "out/manifest.json").exists():
                run(world, taxonomy.folder)
            rows, summaries = (read_samples(world / f"out/{table}.tsv") for table in ("abundance", "summary"))
            for sample, parts in read_samples(world / "truth.tsv").items():
                for column, value, said in judge(parts, rows[sample], summaries[sample][0], taxonomy):
                    values[name][column].append(value)
                    values["ALL"][column].append(value)
                    if said and bool(value) == (column in COUNTS):
                        faults.append((world.name, sample, column, said))
        print(name, *figures(values[name]), sep="\t", flush=True)
    print("ALL", *figures(values["ALL"]), sep="\t")
    write_table(args.out / "faults.tsv", faults)


if __name__ == "__main__":
    main()
