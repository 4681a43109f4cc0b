"""Stands between Snakemake's Slurm executor (2.8) and Slurm's commands, as scripts at the front of PATH.

The executor takes `CANCELLED by 1000` and `PREEMPTED` for running jobs, does not look into hidden partitions, waits
without limit for a job that `squeue` no longer lists, and drops SLURM_CONF from the environment of job steps.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from metashard.errors import DONE, WARNING
from metashard.workflow.commands import python_command

_SLURM_CONF = os.environ.get("SLURM_CONF")  # inside an allocation, the executor soon removes it here too
_WATCHED, _OTHERS = ("sbatch", "squeue", "sacct"), ("srun", "scancel", "scontrol", "sinfo", "sacctmgr", "sshare")
_ENDED = ("COMPLETED", "CANCELLED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "NODE_FAIL", "BOOT_FAIL", "DEADLINE")


def wrap_commands(work: Path) -> None:
    if not shutil.which("sbatch"):
        return
    folder, search_path = work.absolute() / "slurm", os.environ["PATH"]
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "jobs").mkdir(parents=True)
    site = f"export SLURM_CONF={shlex.quote(_SLURM_CONF)}\n" if _SLURM_CONF else ""
    for name in filter(shutil.which, (*_WATCHED, *_OTHERS)):
        watcher = ""
        if name in _WATCHED:
            watcher = f"env {python_command(work)} -m {__name__} {shlex.quote(str(folder))} {name} "
        real = f'"$(PATH={shlex.quote(search_path)} command -v {name})"'  # a job inherits PATH as it is
        (folder / name).write_text(f'#!/bin/sh\n{site}exec {watcher}{real} "$@"\n')
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{search_path}"


def watch(folder: Path, name: str, program: str, *words: str) -> int:
    """Run a command and mend its output. A file in `folder`/jobs holds each submitted job's last known state."""
    submitted = {path.name: path for path in (folder / "jobs").iterdir()} if name == "squeue" else {}
    command = [program, "--all", *words] if name == "squeue" else [program, *words]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    # A job that Slurm will start again is listed as REQUEUED or PENDING.
    lines = [re.sub(r"\|(CANCELLED by .*|PREEMPTED)$", "|CANCELLED", line) for line in done.stdout.splitlines()]
    if name == "sbatch":
        for job in filter(str.isdecimal, lines[-1:]):  # not `ID;CLUSTER`, which this squeue would never list
            (folder / "jobs" / job).touch()
    elif name == "squeue" and not done.returncode and "--format=%i|%T" in words:
        states = {job.split("_")[0]: state for job, _, state in (line.partition("|") for line in lines)}
        for job, path in submitted.items():
            has_ended = path.read_text() in (*_ENDED, "UNKNOWN")
            if job not in states:
                lines.append(f"{job}|UNKNOWN")  # Snakemake then looks for its outputs, and tries again without them
                if not has_ended:
                    _warn(folder, f"Slurm stopped listing job {job} before it was seen to end; see MinJobAge")
            if not has_ended:
                path.write_text(states.get(job, "UNKNOWN"))
    sys.stdout.writelines(f"{line}\n" for line in lines)
    return done.returncode


def _warn(folder: Path, message: str) -> None:
    """The executor swallows what a command says, so this goes with the jobs' logs."""
    (folder.parent / "logs").mkdir(exist_ok=True)
    with (folder.parent / "logs" / "slurm.log").open("a") as log:
        print(WARNING + message, DONE, sep="\n", file=log)


if __name__ == "__main__":
    sys.exit(watch(Path(sys.argv[1]), *sys.argv[2:]))
