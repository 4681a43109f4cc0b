"""One live run per folder."""

import errno
import fcntl
import os
import socket
from pathlib import Path

from metashard.errors import MetashardError

_held: dict[Path, int] = {}


def hold(folder: Path) -> None:
    """Lock `folder` until this process ends. The kernel frees the lock only then, so it is never stale."""
    folder = folder.resolve()
    if folder in _held:
        return
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        owner = os.read(descriptor, 200).decode(errors="replace")
        os.close(descriptor)
        if error.errno in (errno.EAGAIN, errno.EACCES):
            raise MetashardError(f"{folder.parent}: in use by another run ({owner}); wait for it to end") from None
        raise MetashardError(f"{folder.parent}: this file system has no locks; use one that supports flock") from None
    os.ftruncate(descriptor, 0)
    os.write(descriptor, f"process {os.getpid()} on {socket.gethostname()}".encode())
    _held[folder] = descriptor
