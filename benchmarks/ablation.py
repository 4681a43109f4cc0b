"""What each parameter of the model is worth: the trial's figures with that parameter changed.

    ablation.py DATA OUT [PARAMETER]...

A parameter is set so that it does nothing, if it has such a value. Otherwise it is doubled, or halved if it is a share
above a third. Of a prior, that is done to its median. OUT holds the worlds of a finished trial.py, and DATA is the
folder of public data.
"""

import argparse
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import metashard
from make_microbes import read_table
from metashard.model import parameters
from score import Row, read_samples
from trial import COLUMNS, Taxonomy, figures, judge

WITHOUT = {
    "SOURCE_DEVIANCE": 0,
    "STRANGER_DEVIANCE": 0,
    "BACKGROUND_ERROR": 1e-3,
    "BORDER": 1,
    "SEED_ERROR": 0,
    "CONFUSION_ERROR": 0,
    "MIRROR": 1,
    "MIN_BULK": 0,
    "CLUSTERING": 1,
    "ERROR_MARGIN": 0,
    "STRANGER_STRAYS": 0,
    "STRANGER_EXCHANGE": 0,
    "SISTER_EXCHANGE": 0,
    "MIN_OTHERS": 0,
    "OWN_GENES": 0,
    "FAR_MEMBER": 1,
    "FURTHER_STRANGER": 0,
    "STRANGER_MARGIN": 1,
    "GC_MARGIN": 1,
    "SPECIFIC_CHANCES": (0.5,),
    "PLAIN_REACH": 0,
    "GOOD_FIT": 0,
    "MAX_SISTER_RATIO": 1,
    "UNSTATED_MISMATCHES": 1e-9,
    "MIN_RECURRENCE": -1,
}


def changed(name: str) -> object:
    value = getattr(parameters, name)
    if name in WITHOUT:
        return WITHOUT[name]
    number = value.median if isinstance(value, parameters.Prior) else value
    number = number / 2 if 1 / 3 < number < 1 else 2 * number
    return value._replace(median=number) if isinstance(value, parameters.Prior) else number


def as_text(table: list[dict[str, object]]) -> list[Row]:
    return [{column: "" if cell is None else str(cell) for column, cell in row.items()} for row in table]


def queried_samples(out: Path) -> list[tuple]:
    """The database, the reads, their hits and the truth."""
    samples = []
    for truth in sorted(out.glob("*/truth.tsv")):
        world, parts = truth.parent, read_samples(truth)
        targets = [row["taxid"] for row in read_table(world / "references.tsv")]
        database = metashard.Database(world / "database", targets=targets)
        for row in read_table(world / "samples.tsv"):
            reads = metashard.Reads.from_files(*(world / row[side] for side in ("fq1", "fq2") if row[side]))
            hits = database.merge([database.query(reads, shard) for shard in range(database.shards)])
            samples.append((database, reads, hits, parts[row["sample"]]))
    return samples


def trial(samples: list[tuple], taxonomy: Taxonomy) -> list[str]:
    values = defaultdict(list)
    for database, reads, hits, parts in samples:
        result = database.estimate(reads, hits)
        rows, (summary,) = as_text(result.abundance.to_pylist()), as_text(result.summary.to_pylist())
        for column, value, _ in judge(parts, rows, summary, taxonomy):
            values[column].append(value)
    return figures(values)


def main() -> None:
    kinds = int | float | parameters.Prior
    every = [name for name, value in vars(parameters).items() if isinstance(value, kinds) or name in WITHOUT]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("parameters", nargs="*", default=every)
    args = parser.parse_args()
    samples, taxonomy = queried_samples(args.out), Taxonomy(args.data)
    print("changed", *COLUMNS, sep="\t")
    print("nothing", *trial(samples, taxonomy), sep="\t", flush=True)
    model = [module for name, module in sys.modules.items() if name.startswith("metashard.model.")]
    for name in args.parameters:
        value, usual = changed(name), getattr(parameters, name)
        users = [module for module in model if getattr(module, name, None) is usual]  # some import it by its name
        with ExitStack() as patches:
            for module in users:
                patches.enter_context(mock.patch.object(module, name, value))
            print(name, *trial(samples, taxonomy), sep="\t", flush=True)


if __name__ == "__main__":
    main()
