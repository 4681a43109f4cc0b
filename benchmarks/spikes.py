"""Spikes targets of the herds at their own detection limit: spikes.py HERDS DATABASE.

Each replicate is a random half of a pure sample, with a Poisson number of the target's pairs from another sample.
"""

import sys
import tempfile
from pathlib import Path

import metashard
import numpy as np
from xopen import xopen

REPLICATES = 20
# The pure sample and its species; the sample that holds the target, and the target
SPIKES = [
    ("one_horse", 9796, "horse_in_donkey", 9793),
    ("beef", 9913, "asian_pork", 9823),
    ("bison", 9901, "beef", 9913),
]


def pairs_of(herds, sample, taxid):
    """(2, pairs) FASTQ records."""
    mates = []
    for mate in "12":
        with xopen(herds / f"reads/{sample}_R{mate}.fastq.gz", "rb") as lines:
            mates.append([b"".join(record) for record in zip(*[lines] * 4)])
    return np.array(mates, object)[:, np.load(herds / f"reads/{sample}.npy") == taxid]


def rows_of(database, pairs):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("1.fq", "2.fq")]
        for path, records in zip(paths, pairs):
            path.write_bytes(b"".join(records))
        return {
            row["taxid"]: row for row in database.classify(metashard.Reads.from_files(*paths)).abundance.to_pylist()
        }


def main(herds, folder):
    rng = np.random.default_rng(1)
    for pure, major, other, target in SPIKES:
        database = metashard.Database(folder, targets=[target])
        background, spike = pairs_of(herds, pure, major), pairs_of(herds, other, target)
        size, bases = background.shape[1] // 2, {row["taxid"]: row["bases"] for row in database.genomes.to_pylist()}
        row = rows_of(database, rng.choice(background, size, False, axis=1))[target]
        mean = size * row["detection_limit"] / (1 - row["detection_limit"]) * bases[target] / bases[major]
        found = 0
        for count in rng.poisson(mean, REPLICATES):
            parts = [rng.choice(background, size, False, axis=1), rng.choice(spike, count, False, axis=1)]
            found += rows_of(database, np.hstack(parts))[target]["status"] == "present"
        limit = 100 * row["detection_limit"]
        print(
            f"{row['name']} in {pure}, {size:,} pairs: limit {limit:.3f} %, found in {found} of {REPLICATES}",
            flush=True,
        )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
