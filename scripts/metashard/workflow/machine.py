"""The memory and the cores that this process may use."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_memory_mb(root: Path = Path("/")) -> int:
    """The machine's, or less inside a container or an allocation."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for file in _limit_files(root):
        with suppress(OSError, ValueError):  # none at this level, or "max"
            limits.append(int(file.read_text()))
    return min(limits) // 1_000_000


def _limit_files(root: Path) -> Iterator[Path]:
    """Of the process's cgroup and those above it: Slurm limits the job, and puts a task some levels below.

    A container may have only its own group mounted, and then the topmost file is its limit.
    """
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else []:
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):  # version 2, or version 1
            mount, name = root / "sys/fs/cgroup" / controllers, "memory.limit_in_bytes" if controllers else "memory.max"
            yield from (mount / level / name for level in (Path(group[1:]), *Path(group[1:]).parents))
