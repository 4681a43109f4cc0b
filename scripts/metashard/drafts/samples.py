"""A sample sheet from the names of FASTQ files."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from metashard.drafts.folders import path_cell, refuse_to_replace
from metashard.errors import MetashardError, warn
from metashard.sheets.read_folders import Lanes, first_read, lanes_under
from metashard.sheets.samples import sample_name_problem
from metashard.tables.text import write_table


def draft_samples(folder: Path, sheet: Path, library: str | None = None, blanks: Collection[str] = ()) -> int:
    refuse_to_replace(sheet)
    lanes, nanopore = lanes_under(folder)
    _point_out_doubts(lanes)
    names = {name: _usable(name) for name in sorted({lane.sample for lane in lanes})}
    unknown = sorted(set(blanks) - set(names.values()))
    if unknown:
        raise MetashardError(f"{folder}: no sample {unknown[0]!r}; it has {', '.join(list(names.values())[:20])}")
    rows = []
    for lane, reads in sorted(lanes.items()):
        first, name = reads.get("R1") or reads["unpaired"], names[lane.sample]
        rows.append(
            {
                "sample": name,
                "fq1": path_cell(first, sheet),
                "fq2": path_cell(reads["R2"], sheet) if "R2" in reads else None,
                "role": "blank" if name in blanks else None,
                "platform": "nanopore" if first in nanopore else None,
                "library": library,
            }
        )
    write_table(
        sheet, ["sample", "fq1", "fq2", "role", *["platform"] * bool(nanopore), *["library"] * bool(library)], rows
    )
    return len(names)


def _point_out_doubts(lanes: Lanes) -> None:
    paired = {lane.sample for lane, reads in lanes.items() if "R2" in reads}
    libraries, by_first_read = defaultdict(set), defaultdict(list)
    for lane, reads in lanes.items():
        if "unpaired" in reads:
            continue
        libraries[lane.sample].add(lane.library)
        if lane.sample in paired and "R2" not in reads:
            warn(f"{reads['R1']}: has no R2 file, unlike other lanes of {lane.sample!r}")
        elif not lane.lane:
            by_first_read[first_read(reads["R1"])].append(reads["R1"])
    for name, sources in libraries.items():
        if len(sources) > 1:
            warn(f"{len(sources)} sets of files are named {name!r}; if they are not lanes, rename or delete rows")
    for read, files in by_first_read.items():
        if read and len(files) == 2:
            warn(f"{files[0]} and {files[1]} start with the same read; if they are mates, give them one row")


def _usable(name: str) -> str:
    name = name.strip()
    if name and not sample_name_problem(name):
        return name
    usable = "_" + re.sub(r"[{}\\]", "_", name).encode()[:190].decode(errors="ignore")
    warn(f"{name!r} cannot name a sample; the sheet calls it {usable!r}")
    return usable
