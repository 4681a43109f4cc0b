"""`metashard fetch`: references and their taxonomy from NCBI."""

import argparse
import shlex
import sys
from pathlib import Path

from metashard.errors import MetashardError, warn
from metashard.fetch import builtin
from metashard.fetch.folder import DUMP, TABLE, Fetch
from metashard.fetch.organelles import current_release
from metashard.fetch.server import NCBI, address_of
from metashard.paths import cache_folder
from metashard.settings import BUILTIN, FOOD_SPECIES, builtin_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "list",
        metavar="LIST",
        help=f"a file with a name, taxid or accession on each line; a lock file; food; {'; '.join(BUILTIN)}",
    )
    parser.add_argument("--output", type=Path, metavar="FOLDER", help="for a built-in set, the default is the cache")
    parser.add_argument("--organelles", action="store_true", help="mitogenomes and plastids instead of whole genomes")
    parser.add_argument("--mirror", metavar="URL", help=f"a server or a folder like {NCBI} (default: METASHARD_MIRROR)")
    parser.add_argument("--dry-run", action="store_true", help="only show the size, and what is not found")


def run(arguments: argparse.Namespace) -> None:
    address, name = address_of(arguments.mirror), builtin_name(arguments.list)
    if name and arguments.dry_run:
        builtin.announce(Fetch(arguments.output or cache_folder(), address, _say), name)
    elif name and not arguments.output:
        folder = builtin.refresh(name, address, _say)
        print(f"{name} of RefSeq's release {builtin.release_of(folder)} is in {folder}.")
        print(f"A finished database takes it with `metashard build --references {name} --update`.")
    elif not arguments.output:
        raise MetashardError("no folder to fetch into; give one with --output")
    else:
        _fetch_into(Fetch(arguments.output, address, _say), name, arguments)


def _fetch_into(fetch: Fetch, name: str | None, arguments: argparse.Namespace) -> None:
    source = FOOD_SPECIES if arguments.list == "food" and not Path("food").is_file() else Path(arguments.list)
    try:
        if name:
            builtin.fill(fetch, name)
        else:
            plan = fetch.plan(source, arguments.organelles)
            release = current_release(fetch.server, plan.wanted.collections)
            fetch.announce(plan, release)
            if arguments.dry_run:
                return
            fetch.finish(fetch.download(plan, release))
    finally:
        fetch.say_what_is_left_out()
        for typed, cause in fetch.missing.items():
            warn(f"not found: {typed}; {cause}")
    table, dump = str(fetch.folder / TABLE), str(fetch.folder / DUMP)
    print(f"{table}: {len(fetch.entries):,} references, {len(fetch.missing):,} not found. To build the database:")
    print(" ", shlex.join(["metashard", "build", "--references", table, "--taxonomy", dump]))


def _say(line: str) -> None:
    print(line, file=sys.stderr)
