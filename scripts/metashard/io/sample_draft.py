"""A sample sheet from the names of FASTQ files."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from metashard.errors import MetashardError, warn
from metashard.io.drafts import files_under, path_cell, refuse_to_replace, stem_and_suffix
from metashard.io.sheets import sample_name_problem
from metashard.io.tables import write_table

# Beef_S1_L001_R1_001, as bcl2fastq and BCL Convert write it, or any part of that around the read's number.
# The last read number counts: in beef_R1_R2, the first is a replicate's.
_ILLUMINA = re.compile(
    r"(?P<name>.+?)(?P<index>_S\d+)?(?P<lane>_L\d{3})?[_.](?P<read>[RI][1-4])"
    r"(?P<part>(?:[_.](?![RI][1-4](?:[_.]|$))[^_.]+)*)"
)
_NUMBERED = re.compile(r"(?P<name>.+)[_.](?P<number>\d+)")  # ERR1438863_1, as the archives write it


class _LaneId(NamedTuple):
    name: str
    library: tuple[Path, str, str]  # the folder, the sample's number in its run, and a remark such as .trimmed
    part: tuple[str, ...]


def draft_samples(folder: Path, sheet: Path) -> int:
    refuse_to_replace(sheet)
    files = [file for file in files_under(folder) if stem_and_suffix(file)[1] in (".fastq", ".fq")]
    lanes = {lane: reads for lane, reads in _group(files).items() if lane.name != "Undetermined"}
    if not lanes:
        raise MetashardError(f"{folder}: no sample's .fastq or .fq files in it or below; is this the right folder?")
    paired = {lane.name for lane, reads in lanes.items() if "R2" in reads}
    libraries = defaultdict(set)
    rows = []
    for lane, reads in sorted(lanes.items()):
        first = next(iter(reads.values()))
        if "R1" not in reads:
            raise MetashardError(f"{first}: its R1 file is missing; copy it into the same folder")
        if reads.keys() - {"R1", "R2"}:
            raise MetashardError(f"{first}: with an R3 or R4 file, the mates are unclear; write the sheet yourself")
        if lane.name in paired and "R2" not in reads:
            warn(f"{first}: has no R2 file, unlike other lanes of {lane.name!r}")
        libraries[lane.name].add(lane.library)
        mates = [path_cell(reads[read], sheet) if read in reads else None for read in ("R1", "R2")]
        rows.append((_usable(lane.name), *mates, None))
    for name, sources in libraries.items():
        if len(sources) > 1:
            warn(f"{len(sources)} sets of files are named {name!r}; if they are not lanes, rename or delete rows")
    write_table(sheet, ("sample", "fq1", "fq2", "role"), rows)
    return len(libraries)


def _group(files: list[Path]) -> dict[_LaneId, dict[str, Path]]:
    stems = {file: stem_and_suffix(file)[0] for file in files}
    numbers = defaultdict(set)
    for file, stem in stems.items():
        if match := _NUMBERED.fullmatch(stem):
            numbers[file.parent, match["name"]].add(match["number"])
    lanes: dict[_LaneId, dict[str, Path]] = defaultdict(dict)
    for file, stem in stems.items():
        if match := _ILLUMINA.fullmatch(stem):
            library = file.parent, match["index"] or "", match["part"].strip("_.0123456789")
            lane = _LaneId(match["name"], library, (match["lane"] or "", match["part"]))
            read = match["read"]
        elif (match := _NUMBERED.fullmatch(stem)) and numbers[file.parent, match["name"]] == {"1", "2"}:
            lane, read = _LaneId(match["name"], (file.parent, "", ""), ("numbered",)), f"R{match['number']}"
        else:  # also beef_1, beef_2 and beef_3, which are three samples
            lane, read = _LaneId(stem, (file.parent, "", ""), ()), "R1"
        if read.startswith("R") and lanes[lane].setdefault(read, file) != file:
            raise MetashardError(f"{file}: seems to be a copy of {lanes[lane][read].name}; move one of them away")
    return lanes


def _usable(name: str) -> str:
    name = name.strip()
    if name and not sample_name_problem(name):
        return name
    usable = "_" + re.sub(r"[{}\\]", "_", name).encode()[:190].decode(errors="ignore")
    warn(f"{name!r} cannot name a sample; the sheet calls it {usable!r}")
    return usable
