"""Runs the command as a user does, and reads what it wrote."""

import csv
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "config" / "example"
COMMAND = [sys.executable, "-m", "metashard"]


def metashard(*words, cwd=None, fails=False, **options):
    done = subprocess.run([*COMMAND, *map(str, words)], cwd=cwd, capture_output=True, text=True, **options)
    assert bool(done.returncode) == fails, done.stdout + done.stderr
    return done


@contextmanager
def started(*words, command=COMMAND, **options):
    """A run in a process group of its own, of which nothing outlives the block."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *map(str, words)], start_new_session=True, **pipes, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.05)


def with_fault(fault, job, file="", env=os.environ):
    """An environment in which the jobs that match `job` suffer a function of faults/sitecustomize.py."""
    search_path = os.pathsep.join(filter(None, [str(ROOT / "tests" / "faults"), env.get("PYTHONPATH")]))
    return {**env, "PYTHONPATH": search_path, "FAULT": fault, "FAULT_JOB": job, "FAULT_FILE": str(file)}


def jobs_of(done):
    return sorted(re.findall(r"^\[\d+/\d+\] (.*)$", done.stderr, re.MULTILINE))


def last_error(done):
    """The one error of a run, which must be the last thing that it said."""
    assert errors_of(done) == done.stderr.splitlines()[-1:], done.stderr
    assert "Traceback" not in done.stderr
    return errors_of(done)[0].removeprefix("metashard: error: ")


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 4
    path.write_bytes(content)


def cut_in_half(path):
    os.truncate(path, path.stat().st_size // 2)


def times_of(folder):
    return {path: path.stat().st_mtime_ns for path in (folder, *folder.rglob("*"))}


def errors_of(done):
    return [line for line in done.stderr.splitlines() if line.startswith("metashard: error: ")]


def rows_of(path):
    with path.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def result_bytes(results):
    """Every result file but the manifest, which holds paths and the layout."""
    paths = (path for path in results.rglob("*") if path.is_file() and path.name != "manifest.json")
    named = {path.relative_to(results): path for path in paths}
    return {
        str(name): path.read_bytes() for name, path in named.items() if not any(part[0] == "." for part in name.parts)
    }


def run_jobs(**config):
    """Every job of a plan in this process, which is many times faster than Snakemake. Returns the results' bytes."""
    from metashard.workflow import jobs, planning

    planning._plan.cache_clear()
    plan = planning.make_plan({key: str(value) if isinstance(value, Path) else value for key, value in config.items()})
    if build := plan.build:
        for batch in build.batches:
            jobs.pack(plan, build, batch)
        jobs.catalog(plan, build)
        for shard in range(build.shards):
            jobs.index(plan, build, shard)
        for level, node in _merges(build.mask_tree):
            jobs.unite_masks(plan, build, level, node)
        jobs.publish(plan, build)
    if not (run := plan.run):
        return {}
    for key, sample in run.samples.items():
        jobs.split(plan, run, key, sample.threads)
        for chunk in range(sample.chunks):
            for shard in range(len(run.shard_bytes)):
                jobs.query(plan, run, key, chunk, shard, sample.threads)
            for level, node in _merges(run.hit_tree):
                jobs.merge(plan, run, key, chunk, level, node, sample.threads)
        jobs.profile(plan, run, key, sample.threads)
    jobs.gather(plan, run)
    return result_bytes(run.results)


def _merges(tree):
    return [(level, node) for level, width in enumerate(tree.widths) for node in range(width) if level]
