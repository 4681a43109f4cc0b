"""Brings the database.json of an earlier version to the present one, in memory. The stored files never change.

The other stored formats need no step: a shard of release 1 lacks the array `codes`, and a lock file of version 1 the
column `release`. Both read as empty.
"""

from copy import copy
from typing import Any

Content = dict[str, Any]


def migrated(content: Content, version: int) -> Content:
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content


def _to_version_2(content: Content) -> Content:
    """Genomes were rows, and had no kind."""
    genomes = _as_columns(content["genomes"])
    genomes["source"] = _as_columns(genomes["source"])
    return _with_columns(content | {"genomes": genomes, "planned_bytes": []}, kind=None, named_kind=None)


def _to_version_3(content: Content) -> Content:
    """Nothing was set aside. None, unlike an empty list, says that the build did not look."""
    content = content | {"set_aside": None, "parameters": content["parameters"] | {"exclude": []}}
    return _with_columns(content, origin="", set_aside=[])


def _to_version_4(content: Content) -> Content:
    """The flaws of references were not measured."""
    return _with_columns(content, gap_bases=0, doubled_bases=0, organelles=[])


_STEPS = (_to_version_2, _to_version_3, _to_version_4)
FORMAT_VERSION = len(_STEPS) + 1


def _as_columns(rows: list[Content]) -> Content:
    return {name: [row[name] for row in rows] for name in rows[0]}


def _with_columns(content: Content, **values: Any) -> Content:
    genomes = content["genomes"]
    added = {name: [copy(value) for _ in genomes["label"]] for name, value in values.items()}
    return content | {"genomes": genomes | added}
