"""`metashard check`: validates sheets, files and taxa, and prints the plan. It writes nothing."""

import argparse
from collections.abc import Iterator

from metashard.cli.options import RUN_FLAGS, add_config_arguments, given_config
from metashard.io.faults import check_each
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
    batches, entries = plan.build.batches.values() if plan.build else (), plan.run.samples.values() if plan.run else ()
    check_each(
        genome_format, dict.fromkeys(file.path for batch in batches for row in batch.references for file in row.files)
    )
    lanes = [(lane, entry.sample.platform) for entry in entries for lane in entry.sample.lanes]
    check_each(lambda lane: check_start(*lane), lanes)
    print(*(_build_lines(plan, plan.build) if plan.build else [describe_database(plan.database.folder)]), sep="\n")
    if plan.run:
        print(*_run_lines(plan.run), sep="\n")
    print("The sheets, the taxa and the start of each file are in order. Sizes are estimates.")


def _build_lines(plan: Plan, build: BuildPlan) -> Iterator[str]:
    genomes = sum(len(batch.references) for batch in build.batches.values())
    reused = len(build.recipe.kept)
    yield f"Database {build.recipe.folder}: {genomes:,} new genomes of {build.bases:,} bases, {reused:,} reused"
    needs = [resources.pack(build, batch, plan.settings) for batch in build.batches]
    needs += [resources.index(build, plan.settings)] * build.recipe.shards
    jobs = len(needs) + sum(build.mask_tree.widths[1:]) + 2
    kept, passing = resources.shard_bytes(build.bases, plan.settings), resources.PACKED_BYTES * build.bases
    yield from _costs(f"{build.recipe.shards:,} new shards", jobs, needs, kept, passing)


def _run_lines(run: RunPlan) -> Iterator[str]:
    bases, shards = sum(entry.bases for entry in run.samples.values()), len(run.shards)
    yield f"Results {run.results}: {len(run.samples):,} samples, {bases:,} bases"
    needs = resources.of_run(run)
    layout = f"{shards:,} shards x {sum(entry.chunks for entry in run.samples.values()):,} chunks"
    passing = bases * (resources.CHUNK_BYTES + (shards > 1) * (resources.HIT_BYTES + shards / 250))
    yield from _costs(layout, len(needs) + 3, needs, bases * (resources.HIT_BYTES + resources.READ_BYTES), passing)


def _costs(layout: str, jobs: int, needs: list[resources.Need], kept: float, passing: float) -> Iterator[str]:
    yield f"  layout: {layout}"
    yield f"  jobs:   {jobs:,}, {sum(need.cpu_seconds for need in needs) / 3600:,.2f} core-hours"
    yield f"  memory: {max(map(resources.memory_mb, needs), default=0):,} MB for the largest job"
    yield f"  disk:   {kept / 1e9:,.2f} GB, and up to {passing / 1e9:,.2f} GB more meanwhile"
