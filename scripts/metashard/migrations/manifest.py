"""The manifest.json of a results folder."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

FORMAT_VERSION = 2


def migrated(record: dict[str, Any], path: Path) -> dict[str, Any]:
    """Version 1 has one table of references at most, and no time. But it was the last file that its run wrote."""
    if record["format_version"] > 1:
        return record
    table = record["config"]["references"]
    config = record["config"] | {"references": [table] if isinstance(table, str) else table or []}
    finished = datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat()
    return {"finished": finished} | record | {"config": config}
