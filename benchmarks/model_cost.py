"""The CPU time of the model for a simulated community: model_cost.py WORK [--species 500].

Each genus has ten species, 6 to 14 % apart, of which half are in the sample as strains 0.3 to 2 % from their
references. Abundances are log-normal.
"""

import argparse
import time
from pathlib import Path

import metashard
import numpy as np
from make_sausages import mutate, random_dna, sequence, write_fastq, write_table
from tools import Metashard

GENUS = 10


def write_community(folder, species, bases, pairs):
    """Returns the pairs of each taxid."""
    rng, references, strains = np.random.default_rng(1), [("path", "taxid")], {}
    taxa = [(1, 1, "no rank", "root"), (2, 1, "superkingdom", "Bacteria")]
    for number in range(2 * species):
        genus, taxid = 10 + number // GENUS, 100_000 + number
        if number % GENUS == 0:
            ancestor = random_dna(rng, bases)
            taxa.append((genus, 2, "genus", f"G{genus}"))
        taxa.append((taxid, genus, "species", f"G{genus} s{number}"))
        dna = mutate(rng, ancestor, rng.uniform(0.03, 0.07))
        (folder / f"{taxid}.fa").write_bytes(b">c\n" + np.frombuffer(b"ACGT", np.uint8)[dna & 3].tobytes() + b"\n")
        references.append((f"{taxid}.fa", taxid))
        if number % 2:
            strains[taxid] = mutate(rng, dna, rng.uniform(0.003, 0.02))
    write_table(folder / "references.tsv", references)
    write_table(folder / "taxonomy/nodes.dmp", [(t, "|", parent, "|", rank, "|") for t, parent, rank, _ in taxa])
    write_table(folder / "taxonomy/names.dmp", [(t, "|", n, "|", "", "|", "scientific name", "|") for t, *_, n in taxa])
    shares = rng.lognormal(0, 1, species)
    counts = dict(zip(strains, rng.multinomial(pairs, shares / shares.sum()).tolist()))
    mates = [sequence(rng, strains[taxid], count) for taxid, count in counts.items()]
    for mate in range(2):
        write_fastq(rng, folder / f"R{mate + 1}.fq.gz", np.concatenate([both[mate] for both in mates]), mate + 1)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=lambda name: Path(name).resolve())
    parser.add_argument("--species", type=int, default=500)
    parser.add_argument("--bases", type=int, default=200_000, help="of a genome")
    parser.add_argument("--pairs", type=int, default=500_000)
    arguments = parser.parse_args()
    (data := arguments.work / "data").joinpath("taxonomy").mkdir(parents=True, exist_ok=True)
    counts = write_community(data, arguments.species, arguments.bases, arguments.pairs)
    (tool := Metashard(data, arguments.work, 2)).build()
    database, reads = metashard.Database(tool.database), metashard.Reads.from_files(*sorted(data.glob("R?.fq.gz")))
    hits = database.merge([database.query(reads, shard) for shard in range(database.shards)])
    start = time.process_time()
    rows = database.estimate(reads, hits).abundance.to_pylist()
    seconds = time.process_time() - start
    found = {row["taxid"]: row["genome_share"] for row in rows if row["status"] == "present"}
    deviation = sum(abs(found.get(taxid, 0) - counts.get(taxid, 0) / arguments.pairs) for taxid in found | counts)
    print(f"{seconds:.1f} CPU s; deviation {100 * deviation:.2f}", end="; ")
    print(f"{len(found.keys() - counts.keys())} false, {len(counts.keys() - found.keys())} missed", end=", ")
    print(f"{sum(row['status'] == 'relative' for row in rows)} relatives")


if __name__ == "__main__":
    main()
