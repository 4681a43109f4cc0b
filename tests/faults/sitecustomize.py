"""Python runs this at start-up if its folder is on PYTHONPATH. It harms the jobs whose arguments match FAULT_JOB."""

import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def crash():
    sys.modules["metashard.classify.query"] = None  # importing it then fails


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))


def wait():
    """Make the file FAULT_FILE, and wait until it is removed."""
    flag = Path(os.environ["FAULT_FILE"])
    flag.touch()
    while flag.exists():
        time.sleep(0.05)


def take_memory():
    """As much as Slurm granted the first attempt. FAULT_FILE lists each attempt's grant."""
    grants = Path(os.environ["FAULT_FILE"])
    granted = subprocess.check_output(["squeue", "-h", "-j", os.environ["SLURM_JOB_ID"], "-o", "%m"], text=True)
    with grants.open("a") as file:
        print(granted.strip().removesuffix("M"), file=file)
    ballast = b"x" * (int(grants.read_text().split()[0]) << 20)
    time.sleep(4)  # Slurm looks once a second
    del ballast


if "metashard.jobs" in sys.orig_argv:
    job = " ".join(sys.orig_argv[sys.orig_argv.index("metashard.jobs") + 1 :]).partition(".")[2]
    if re.match(os.environ["FAULT_JOB"], job):
        globals()[os.environ["FAULT"]]()
