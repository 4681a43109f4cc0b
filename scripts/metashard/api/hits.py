"""Hit tables as Arrow: a row for each candidate. The metadata says what was asked of which shards."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash

from metashard.api.misuse import require
from metashard.bits.layout import DIFFERENCES_SHIFT, FIELD_MASK, GENOME_SHIFT, HITS_SHIFT, I64
from metashard.errors import MetashardError
from metashard.store import Block

FORMAT_VERSION = 2
_KEY = b"metashard"
_READ_BACK = ("piece", "_rank", "_place")


def to_arrow(block: Block, taxid_of_genome: I64, about: dict[str, Any]) -> pa.Table:
    ranks, places = block["rows"].reshape(-1, 2).T.copy()
    columns = {
        "piece": np.repeat(np.arange(len(block["counts"])), block["counts"]),
        "taxid": taxid_of_genome[places >> GENOME_SHIFT],
        "hits": (ranks >> HITS_SHIFT).astype(np.int32),
        "differences": pa.array(
            (ranks >> DIFFERENCES_SHIFT & FIELD_MASK).astype(np.int32),
            mask=np.full(len(ranks), about["method"] != "align"),
        ),
        "_rank": ranks,
        "_place": places,
    }
    table = pa.table(columns)
    about = about | {"format_version": FORMAT_VERSION, "pieces": len(block["counts"]), "checksum": _checksum(table)}
    return table.replace_schema_metadata({_KEY: json.dumps(about)})


def _checksum(table: pa.Table) -> str:
    digest = xxhash.xxh3_64()
    for name in _READ_BACK:
        digest.update(table[name].to_numpy().data)
    return digest.hexdigest()


def from_arrow(table: pa.Table, expected: dict[str, Any]) -> tuple[Block, dict[str, Any]]:
    """Kernels check no bounds, so the table must be one of ours, whole and in its order."""
    require(table, pa.Table, "a table that `query` or `merge` returned")
    about = json.loads((table.schema.metadata or {}).get(_KEY, b"{}"))
    if about.get("format_version") != FORMAT_VERSION or not set(_READ_BACK) <= set(table.column_names):
        raise MetashardError("not a hit table of this version; pass what `query` or `merge` returned")
    if about["checksum"] != _checksum(table):
        raise MetashardError("the hit table was filtered, sorted or edited; pass what `query` or `merge` returned")
    differing = [key for key, value in expected.items() if about[key] != value]
    if differing:
        raise MetashardError(f"the hit table comes from another {differing[0]}; query again")
    pieces = table["piece"].to_numpy()
    rows = np.column_stack([table["_rank"].to_numpy(), table["_place"].to_numpy()]).reshape(-1)
    return {"counts": np.bincount(pieces, minlength=about["pieces"]).astype(np.uint8), "rows": rows}, about


def joined(blocks: list[Block]) -> Block:
    empty = {"counts": np.empty(0, np.uint8), "rows": np.empty(0, np.int64)}
    return {name: np.concatenate([array, *(block[name] for block in blocks)]) for name, array in empty.items()}


def cut(block: Block, sizes: list[int]) -> list[Block]:
    counts = np.split(block["counts"], np.cumsum(sizes, dtype=np.int64)[:-1])
    rows = np.split(block["rows"], np.cumsum([2 * part.sum() for part in counts], dtype=np.int64)[:-1])
    return [{"counts": part, "rows": words} for part, words in zip(counts, rows)]
