"""`metashard check`: validates sheets, files and taxa, and prints the plan. It writes nothing."""

import argparse
from collections.abc import Iterator

from metashard.cli.options import RUN_FLAGS, add_config_arguments, given_config
from metashard.io.genomes import genome_format
from metashard.reads.batches import check_start
from metashard.results.console import describe_database
from metashard.workflow import resources
from metashard.workflow.plan import BuildPlan, Plan, RunPlan
from metashard.workflow.planning import make_plan


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, RUN_FLAGS)
    parser.add_argument("--cores", help=argparse.SUPPRESS)  # so that a `run` command can be checked as it stands
    parser.add_argument("--profile", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> None:
    plan = make_plan(given_config(arguments))
    for batch in plan.build.batches.values() if plan.build else ():
        for file in (file for reference in batch.references for file in reference.files):
            genome_format(file.path)
    for entry in plan.run.samples.values() if plan.run else ():
        for lane in entry.sample.lanes:
            check_start(lane, entry.sample.platform)
    print(*(_build_lines(plan, plan.build) if plan.build else [describe_database(plan.database)]), sep="\n")
    if plan.run:
        print(*_run_lines(plan.run), sep="\n")
    print("The sheets, the taxa and the start of each file are in order. Sizes are estimates.")


def _build_lines(plan: Plan, build: BuildPlan) -> Iterator[str]:
    genomes = sum(len(batch.references) for batch in build.batches.values())
    yield f"Database {build.folder}: {genomes:,} new genomes of {build.bases:,} bases, {len(build.kept):,} reused"
    needs = [resources.pack(build, batch, plan.settings) for batch in build.batches]
    needs += [resources.index(build, plan.settings)] * build.shards
    jobs = len(needs) + sum(build.mask_tree.widths[1:]) + 2
    kept, passing = resources.shard_bytes(build.bases, plan.settings), resources.PACKED_BYTES * build.bases
    yield from _costs(f"{build.shards:,} new shards", jobs, needs, kept, passing)


def _run_lines(run: RunPlan) -> Iterator[str]:
    bases, shards = sum(entry.bases for entry in run.samples.values()), len(run.shard_bytes)
    yield f"Results {run.results}: {len(run.samples):,} samples, {bases:,} bases"
    needs = []
    for key, entry in run.samples.items():
        of_chunk = [resources.query(run, key, shard) for shard in range(shards)]
        of_chunk += [resources.merge(run, key)] * sum(run.hit_tree.widths[1:])
        needs += [resources.split(run, key), *of_chunk * entry.chunks, resources.profile(run, key)]
    layout = f"{shards:,} shards x {sum(entry.chunks for entry in run.samples.values()):,} chunks"
    passing = bases * (resources.CHUNK_BYTES + (shards > 1) * (resources.HIT_BYTES + shards / 250))
    yield from _costs(layout, len(needs) + 1, needs, bases * (resources.HIT_BYTES + resources.READ_BYTES), passing)


def _costs(layout: str, jobs: int, needs: list[resources.Need], kept: float, passing: float) -> Iterator[str]:
    yield f"  layout: {layout}"
    yield f"  jobs:   {jobs:,} from scratch, {sum(need.cpu_seconds for need in needs) / 3600:,.2f} core-hours"
    yield f"  memory: {max(map(resources.memory_mb, needs), default=0):,} MB for the largest job"
    yield f"  disk:   {kept / 1e9:,.2f} GB, and up to {passing / 1e9:,.2f} GB more meanwhile"
