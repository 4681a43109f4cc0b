"""`metashard check`: validates sheets, files and taxa, and prints the plan. It writes nothing."""

import argparse
from collections.abc import Iterator

from metashard.cli.options import RUN_FLAGS, add_config_arguments, given_config
from metashard.errors import warn
from metashard.faults import check_each
from metashard.genomes.reading import genome_format
from metashard.reads.batches import check_start
from metashard.results.console import describe_database
from metashard.workflow import estimates
from metashard.workflow.plan import BuildPlan, RunPlan
from metashard.workflow.planning import make_plan
from metashard.workflow.read_counts import shortfalls


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_arguments(parser, RUN_FLAGS)
    parser.add_argument("--cores", help=argparse.SUPPRESS)  # so that a `run` command can be checked as it stands
    parser.add_argument("--profile", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> None:
    plan = make_plan(given_config(arguments))
    packs, samples = plan.build.packs.values() if plan.build else (), plan.run.report.samples if plan.run else ()
    genomes = dict.fromkeys(file.path for pack in packs for row in pack.references for file in row.files)
    check_each(genome_format, genomes)
    lanes = [(lane, sample.platform) for sample in samples for lane in sample.lanes]
    check_each(lambda lane: check_start(*lane), lanes)
    print(*(_build_lines(plan.build) if plan.build else [describe_database(plan.database)]), sep="\n")
    if plan.run:
        print(*_run_lines(plan.run), sep="\n")
        for shortfall in shortfalls(plan.run):
            warn(shortfall)
    estimates.require_room(plan, is_local=not arguments.profile)
    print("The sheets, the taxa and the start of each file are in order. Sizes are estimates.")


def _build_lines(build: BuildPlan) -> Iterator[str]:
    genomes, recipe = sum(len(pack.references) for pack in build.packs.values()), build.task.recipe
    yield f"Database {recipe.folder}: {genomes:,} new genomes of {build.bases:,} bases, {len(recipe.kept):,} reused"
    yield from _costs(f"{recipe.shards:,} new shards", estimates.of_build(build))


def _run_lines(run: RunPlan) -> Iterator[str]:
    samples = run.samples.values()
    yield f"Results {run.results}: {len(samples):,} samples, {sum(one.bases for one in samples):,} bases"
    layout = f"{len(run.shard_bytes):,} shards x {sum(one.query.chunks for one in samples):,} chunks"
    yield from _costs(layout, estimates.of_run(run))


def _costs(layout: str, estimate: estimates.Estimate) -> Iterator[str]:
    yield f"  layout: {layout}"
    yield f"  jobs:   {estimate.jobs:,}, {sum(need.cpu_seconds for need in estimate.needs) / 3600:,.3f} core-hours"
    yield f"  memory: {max((need.total_mb for need in estimate.needs), default=0):,} MB for the largest job"
    kept, passing = estimate.kept_bytes / 1e9, estimate.passing_bytes / 1e9
    yield f"  disk:   {kept:,.2f} GB, and up to {passing:,.2f} GB more meanwhile"
