"""One live run per folder.

`flock` is local to the node on several cluster file systems. So each run also leaves a file that names its host, and
touches it while it lives. Whoever has written such a file and then finds a live one beside it gives way.
"""

import atexit
import errno
import fcntl
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

from metashard.errors import MetashardError

HEARTBEAT_SECONDS = 10
STALE_SECONDS = 120  # longer than NFS keeps a file's time in its cache

_held: dict[Path, int] = {}


def hold(work: Path) -> None:
    """Lock a work folder until this process ends."""
    work = work.resolve()
    if work in _held:
        return
    (work / "locks").mkdir(parents=True, exist_ok=True)
    mine = work / "locks" / f"process {os.getpid()} on {socket.gethostname()} ({os.urandom(4).hex()})"
    descriptor = os.open(mine, os.O_RDWR | os.O_CREAT, 0o666)
    with suppress(OSError):  # a file system without locks leaves it to the heartbeat
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    now = os.fstat(descriptor).st_mtime  # by the file server's clock
    for other in set(mine.parent.glob("process *")) - {mine}:
        with suppress(FileNotFoundError):
            advice = _if_alive(other, now)
            if advice:
                os.close(descriptor)
                mine.unlink(missing_ok=True)
                raise MetashardError(
                    f"{work.parent.parent}: in use by another run ({other.name.split(' (')[0]}); {advice}"
                )
            other.unlink()
    _held[work] = descriptor
    atexit.register(mine.unlink, missing_ok=True)
    threading.Thread(target=_beat, args=(descriptor,), daemon=True).start()


def _if_alive(lock: Path, now: float) -> str | None:
    """What to do about it. On this host the kernel knows at once whether its process has ended."""
    _, process, _, host, _ = lock.name.split(" ")
    with lock.open("rb") as file:
        if host == socket.gethostname():
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                if int(process) == os.getpid() or not os.path.exists(f"/proc/{process}/cwd"):
                    return None
            except OSError as error:
                if error.errno in (errno.EAGAIN, errno.EACCES):
                    return "wait for it to end"
        is_fresh = now - os.fstat(file.fileno()).st_mtime < STALE_SECONDS
    return f"wait for it to end, or for {STALE_SECONDS} s if it was killed" if is_fresh else None


def _beat(descriptor: int) -> None:
    while True:
        time.sleep(HEARTBEAT_SECONDS)
        with suppress(OSError):
            os.utime(descriptor)
