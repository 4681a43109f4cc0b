"""All stages in one job, for samples that gain nothing from a scatter."""

from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from metashard.faults import Faults
from metashard.files import write_text
from metashard.jobs.classify import ProfileTask, QueryTask, library_cuts, merge, profile, query, split
from metashard.jobs.common import open_database, sparing_the_others, write_blocks
from metashard.tasks import TASK, Task, deleting_damaged
from metashard.threads import MANY_THREADS, ordered_map

GZIPPED_PAIR = 150  # bytes, roughly
AMPLICONS_A_PROCESS = 6  # samples, at least: their work takes about as long as a process takes to start


@dataclass
class BatchTask(Task):
    profiles: list[str]
    may_reuse: bool  # not in a module, where reads may be made again under the same name


def all_stages(task: BatchTask, database: Path, done: Path, threads: int) -> None:
    """For samples of one chunk. It skips what is finished, and a bad sample does not stop the others."""
    members = [ProfileTask.load(task.folder.parents[1] / "profiles" / id / TASK) for id in task.profiles]
    members = [member for member in members if not (task.may_reuse and member.is_done)]
    queries = {member.id: member.query_task() for member in members if member.sample.library != "amplicon"}
    with Faults() as faults:
        waiting = [one for one in queries.values() if not one.is_done]
        if waiting:
            with faults.noted(), deleting_damaged():
                _query_whole(waiting, database, task.folder, threads)
        ready = [member for member in members if member.id not in queries or queries[member.id].is_done]
        processes = 1 if queries else min(threads, len(ready) // AMPLICONS_A_PROCESS)
        if processes > 1:
            _profile_in_processes(ready, database, processes)
        elif ready:
            profile(ready, database, threads)
    write_text(done, "")


def _profile_in_processes(tasks: list[ProfileTask], database: Path, processes: int) -> None:
    """Amplicons take mostly Python's time, which threads cannot share."""
    with Faults() as faults, ProcessPoolExecutor(processes) as pool:
        shares = [pool.submit(profile, tasks[first::processes], database, 1) for first in range(processes)]
        for share in shares:
            with faults.noted():
                share.result()


def _query_whole(tasks: list[QueryTask], database: Path, folder: Path, threads: int) -> None:
    from metashard.screen.sample import is_screened

    parts = tasks[0].parts
    if parts == 1 and not is_screened(open_database(database, tasks[0].build), tasks[0].screening):
        return _split_and_query(tasks, database, threads)
    # A job that has outlived its run has a folder of its own.
    with TemporaryDirectory(dir=folder) as scratch, Faults() as faults:
        with faults.noted():
            split(tasks, database, [Path(scratch, task.id) for task in tasks], threads)
        tasks = [task for task in tasks if task.is_split and Path(scratch, task.id).exists()]
        pieces, roots = [Path(scratch, task.id) for task in tasks], [task.folder / "0.hits" for task in tasks]
        tables = [[Path(f"{path}.{part}") for path in pieces] for part in range(parts)] if parts > 1 else [roots]
        for part, hits in enumerate(tables if tasks else []):
            query(tasks, database, pieces, 0, part, hits, threads)
        for task, root, *own in zip(tasks, roots, *tables) if parts > 1 else ():
            merge(task, database, own, root, threads)


def _split_and_query(tasks: list[QueryTask], database: Path, threads: int) -> None:
    """For one part that is not screened. The pieces then need no file."""
    from metashard.classify.query import ShardQuery
    from metashard.reads.split import sample_files, split_sample
    from metashard.screen.sample import everything

    first, size = tasks[0], sum(path.stat().st_size for task in tasks for path in sample_files(task.sample))
    opened = open_database(database, first.build)
    chosen = everything(opened)
    shards = range(len(opened.manifest.shards))
    options = first.method, first.kept_candidates, threads
    with Faults() as faults, ThreadPoolExecutor(1) as pool:
        loading = pool.submit(ShardQuery, opened, shards, *options, pieces=size / GZIPPED_PAIR)
        all_cuts = library_cuts(tasks, lambda: [loading.result()], opened.sketch.kmer_length)
        ask = loading.result()
        if threads >= MANY_THREADS:  # the next stage's libraries load while the reads stream
            pool.map(import_module, ["metashard.model.stored", "metashard.model.align"])
        for task, cuts in zip(tasks, all_cuts):
            with sparing_the_others(task.folder, task.id, faults):
                blocks = split_sample(task.sample, task.folder / "names", threads, cuts)
                write_blocks(task.folder / "0.hits", ordered_map(ask, blocks, threads))
                chosen.save(task.folder / "selection")
