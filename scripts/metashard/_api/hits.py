"""Hit tables as Arrow: a row for each candidate. The metadata says what was asked of which shards."""

import json
from typing import Any

import numpy as np
import pyarrow as pa

from metashard._errors import MetashardError
from metashard._kernels.layout import DIFFERENCES_SHIFT, FIELD_MASK, GENOME_SHIFT, HITS_SHIFT, I32
from metashard._store import Block

FORMAT_VERSION = 1
_KEY = b"metashard"


def to_arrow(block: Block, taxid_of_genome: I32, about: dict[str, Any]) -> pa.Table:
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
    about = about | {"format_version": FORMAT_VERSION, "pieces": len(block["counts"]), "rows": len(ranks)}
    return pa.table(columns, metadata={_KEY: json.dumps(about)})


def from_arrow(table: pa.Table, expected: dict[str, Any]) -> tuple[Block, dict[str, Any]]:
    """Kernels check no bounds, so the table must be one of ours, whole and in its order."""
    about = json.loads((table.schema.metadata or {}).get(_KEY, b"{}"))
    if about.get("format_version") != FORMAT_VERSION or about["rows"] != len(table):
        raise MetashardError("not a whole hit table of this version; pass what `query` or `merge` returned")
    if differing := [key for key, value in expected.items() if about[key] != value]:
        raise MetashardError(f"the hit table comes from another {differing[0]}; query again")
    pieces = table["piece"].to_numpy()
    if (np.diff(pieces) < 0).any():
        raise MetashardError("the hit table was sorted; pass what `query` or `merge` returned")
    rows = np.column_stack([table["_rank"].to_numpy(), table["_place"].to_numpy()]).reshape(-1)
    return {"counts": np.bincount(pieces, minlength=about["pieces"]).astype(np.uint8), "rows": rows}, about


def joined(blocks: list[Block]) -> Block:
    empty = {"counts": np.empty(0, np.uint8), "rows": np.empty(0, np.int64)}
    return {name: np.concatenate([array, *(block[name] for block in blocks)]) for name, array in empty.items()}


def cut(block: Block, sizes: list[int]) -> list[Block]:
    counts = np.split(block["counts"], np.cumsum(sizes, dtype=np.int64)[:-1])
    rows = np.split(block["rows"], np.cumsum([2 * part.sum() for part in counts], dtype=np.int64)[:-1])
    return [{"counts": part, "rows": words} for part, words in zip(counts, rows)]
