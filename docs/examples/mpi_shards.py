"""One sample against a database, with a shard for each MPI rank and no Snakemake.

mpirun -n SHARDS python mpi_shards.py DATABASE OUTPUT.parquet FQ1 [FQ2]
"""

import sys

import metashard
import pyarrow as pa
import pyarrow.parquet as pq
from mpi4py import MPI


def reduce_to_first_rank(world: MPI.Comm, database: metashard.Database, hits: pa.Table) -> pa.Table | None:
    """A binary tree: in each round every second remaining rank hands its table over and leaves."""
    distance = 1
    while distance < world.size:
        if world.rank & distance:
            world.send(hits, dest=world.rank - distance)
            return None
        if world.rank + distance < world.size:
            hits = database.merge([hits, world.recv(source=world.rank + distance)])
        distance *= 2
    return hits


def main(world: MPI.Comm, folder: str, output: str, fq1: str, fq2: str | None = None) -> None:
    database = metashard.Database(folder)
    if world.size != database.shards:
        raise metashard.MetashardError(f"{folder} has {database.shards} shard(s); start as many ranks")
    reads = metashard.Reads.from_files(fq1, fq2)
    hits = reduce_to_first_rank(world, database, database.query(reads, shard=world.rank))
    if hits is not None:
        pq.write_table(database.estimate(reads, hits).abundance, output)


if __name__ == "__main__":
    try:
        main(MPI.COMM_WORLD, *sys.argv[1:])
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        MPI.COMM_WORLD.Abort(1)  # the other ranks would wait for this one for ever
