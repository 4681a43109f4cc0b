"""Builds and queries with metashard, Kraken 2, MetaCache and sylph in turn, on the same files and cores."""

import argparse
import statistics
from pathlib import Path

from metashard.files import file_digest
from metashard.index.manifest import Manifest
from metashard.reads.split import sample_files
from metashard.sheets.samples import read_samples
from tools import PUBLISHED_RULE, Cost, Kraken2, MetaCache, Metashard, Sylph, add_common_arguments, warm_up


def print_costs(work, costs):
    ours = costs["metashard"]
    for name, cost in costs.items():
        ratios = (f"{theirs / own:.2f}" for theirs, own in zip(cost, ours))
        print(work, name, f"{cost.wall:.1f}", f"{cost.cpu:.1f}", f"{cost.peak_mb:.0f}", *ratios, sep="\t", flush=True)


def in_turn(tools, work, repeats):
    """The median of each figure, with the tools interleaved so that all meet the same noise."""
    rounds = [{tool.name: work(tool) for tool in tools} for _ in range(repeats)]
    return {tool.name: Cost(*map(statistics.median, zip(*(costs[tool.name] for costs in rounds)))) for tool in tools}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_arguments(parser)
    parser.add_argument("--repeats", type=int, default=1, help="of each query")
    parser.add_argument("--samples", type=Path, help="a sheet other than DATA's")
    parser.add_argument("--without", nargs="+", default=[], metavar="TOOL")
    parser.add_argument("--against", type=lambda name: Path(name).resolve(), metavar="CHECKOUT", help="another version")
    parser.add_argument("--span", action="store_true", help="estimate the time on --cores that this machine lacks")
    arguments = parser.parse_args()
    place = arguments.data, arguments.work, arguments.cores
    tools = [Metashard(*place), Kraken2(*place)]
    tools += [Metashard(*place, name="other", checkout=arguments.against)] if arguments.against else []
    tools += [MetaCache(*place, arguments.metacache, PUBLISHED_RULE)] if arguments.metacache else []
    tools += [Sylph(*place, arguments.sylph)] if arguments.sylph else []
    tools = [tool for tool in tools if tool.name not in arguments.without]
    for tool in tools:
        tool.estimates_span = arguments.span
    samples = read_samples((arguments.samples or arguments.data / "samples.tsv").resolve())

    warm_up(arguments.work, arguments.cores)
    if arguments.against:
        warm_up(arguments.work, arguments.cores, arguments.against)
    for path in sample_files(samples[0]):
        file_digest(path)  # into the page cache
    time = "span" if arguments.span else "wall"
    print(f"work\ttool\t{time}_s\tcpu_s\tpeak_mb\t{time}_ratio\tcpu_ratio\tpeak_ratio")
    print_costs("build", in_turn(tools[:1] if arguments.keep_peers else tools, lambda tool: tool.build(), 1))
    for sample in samples:
        print_costs(sample.name, in_turn(tools, lambda tool, sample=sample: tool.query(sample), arguments.repeats))
    bases = sum(genome.bases for genome in Manifest.of(tools[0].database).genomes)
    for tool in tools:
        size = tool.database_bytes()
        print(f"database of {tool.name}: {size / 1e6:.0f} MB, {size / bases:.2f} bytes a base")


if __name__ == "__main__":
    main()
