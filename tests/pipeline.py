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


def analysis_jobs_of(done):
    """Without those that write the results folder, which all run after any change."""
    return [job for job in jobs_of(done) if job.split()[0] not in ("claim", "summarise", "report", "manifest")]


def statuses(results):
    return {row["sample"]: row["status"] for row in rows_of(results / "summary.tsv")}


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
    """Every current result file but the manifest, which holds paths and the layout."""
    paths = (path for path in results.rglob("*") if path.is_file() and path.name != "manifest.json")
    named = {path.relative_to(results): path for path in paths}
    shown = (name for name in named if name.parts[0] != "superseded" and not any(part[0] == "." for part in name.parts))
    return {str(name): named[name].read_bytes() for name in shown}


def run_jobs(**config):
    """Every job of a plan in this process, which is many times faster than Snakemake. Returns the results' bytes."""
    from metashard.workflow import planning

    planning._plan.cache_clear()
    plan = planning.make_plan(config)
    if plan.build:
        _build(plan, plan.build)
    if plan.run:
        _run(plan, plan.run)
    return result_bytes(plan.run.results) if plan.run else {}


def _build(plan, build):
    from metashard.jobs import database as jobs

    packed, recipe = list(map(build.packed, build.batches)), build.recipe
    for key, batch in build.batches.items():
        jobs.pack(batch.references, plan.settings, build.packed(key), build.repeats(key), build.annotation(key))
    jobs.catalog(recipe, plan.settings, packed, build.catalog)
    for number, shard in enumerate(build.shards):
        jobs.index(plan.settings, number, build.catalog, packed, shard)
    for level, node in _merges(build.mask_tree):
        jobs.unite_masks(recipe.key, build.masks_below(level, node), build.mask(level, node))
    mask = build.mask(build.mask_tree.height, 0)
    jobs.publish(plan.database, recipe.base, recipe.base_key, build.catalog, build.shards, mask, build.done)


def _run(plan, run):
    from metashard.jobs import classify, profile, results
    from metashard.workflow import lifecycle

    about = plan.database, plan.settings
    samples = [entry.sample for entry in run.samples.values()]
    results.claim(run.key, plan.config, samples, run.claimed, plan.required_id, run.draft)
    for batch in run.classify_batches:
        files = [*map(run.names, batch.ids)], [*map(run.selection, batch.ids)], run.merged_hits(*batch.ids)
        declared = [member.declared for member in batch.members]
        classify.small_samples(batch.samples, declared, *about, run.parts, *files, batch.threads)
    for batch in run.amplicon_batches:
        profile.from_amplicons(batch.samples, *about, list(map(run.profile, batch.ids)))
    batched = {id for batch in run.profile_batches for id in batch.ids}
    for id, entry in run.samples.items():
        if entry.is_amplicon:
            continue
        names, selection, threads = run.names(id), run.selection(id), entry.threads
        if id not in batched:
            chunks = [run.chunk(id, chunk) for chunk in range(entry.chunks)]
            classify.split(entry.sample, entry.declared, *about, names, chunks, selection, threads)
            for at, chunk in enumerate(chunks):
                for part in range(run.parts):
                    classify.query(*about, part, run.parts, selection, chunk, run.hits(id, at, 0, part), threads)
                for node in _merges(run.hit_tree):
                    classify.merge(*about, run.hits_below(id, at, *node), run.hits(id, at, *node), threads)
        profile.from_hits([entry.sample], *about, [names], [selection], run.merged_hits(id), [run.profile(id)], threads)
    lifecycle.write_results(plan, run, {})


def _merges(tree):
    return [(level, node) for level, width in enumerate(tree.widths) for node in range(width) if level]
