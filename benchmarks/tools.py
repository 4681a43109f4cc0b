"""metashard and its peers behind one interface, and the measurement of a command."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from metashard.sheets.references import read_references
from xopen import xopen

_EXAMPLE_FILES = {"references": "references.tsv", "taxonomy": "taxonomy", "samples": "samples.tsv"}


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float  # of the largest process


def measure(words, cores, log):
    """Run a command on the first `cores` cores."""
    allowed = sorted(os.sched_getaffinity(0))[:cores]
    with log.open("a") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, words)), stdout=output, stderr=output, preexec_fn=lambda: os.sched_setaffinity(0, allowed)
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{words[0]} failed; see {log}")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)


def fresh(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def _metashard(checkout):
    """The installed one, or that of another checkout."""
    environment = ["env", f"PYTHONPATH={checkout / 'scripts'}"] if checkout else []
    return [*environment, sys.executable, "-m", "metashard"]


def warm_up(work, cores, checkout=None):
    """Compile the kernels, by a run of the bundled example."""
    folder = fresh(work / "example")
    example = (checkout or Path(__file__).resolve().parent.parent) / "config/example"
    inputs = [f"--{name}={example / file}" for name, file in _EXAMPLE_FILES.items()]
    outputs = "--database", folder / "database", "--results", folder / "results"
    words = *_metashard(checkout), "run", *inputs, *outputs
    measure(words, cores, folder / "log")


class Tool:
    """`data` holds references.tsv and taxonomy/. Everything is written to a folder of the tool's own in `work`."""

    estimates_span = False  # in place of the wall time

    def __init__(self, name, data, work, cores):
        self.name, self.data, self.cores = name, data, cores
        self.folder = work / name
        self.database, self.results = self.folder / "database", self.folder / "results"
        self.folder.mkdir(parents=True, exist_ok=True)

    def run(self, *words):
        log = self.folder / "log"
        if not self.estimates_span:
            return measure(words, self.cores, log)
        cost = measure([sys.executable, Path(__file__).with_name("span.py"), *words], self.cores, log)
        return cost._replace(wall=float(log.read_text().split()[-1]))

    def database_bytes(self):
        return sum(path.stat().st_size for path in self.database.glob(self.DATABASE_FILES) if path.is_file())

    def library(self):
        """The genomes in one FASTA file, with taxids in the headers as both peers read them."""
        path, number = self.folder.parent / "library.fna", 0
        with path.open("wb") as library:
            for reference in read_references(self.data / "references.tsv"):
                with xopen(reference.files[0].path, "rb") as lines:
                    for line in lines:
                        number += line.startswith(b">")
                        header = b">s%d|kraken:taxid|%b\n" % (number, reference.taxon.encode())
                        library.write(header if line.startswith(b">") else line.rstrip() + b"\n")
        return path


class Metashard(Tool):
    DATABASE_FILES = "[!.]*/*"

    def __init__(self, data, work, cores, *settings, name="metashard", checkout=None):
        super().__init__(name, data, work, cores)
        self.program = _metashard(checkout)
        self.options = ["--database", self.database, "--cores", cores, *(f"--set={setting}" for setting in settings)]

    def build(self):
        fresh(self.database)
        inputs = "--references", self.data / "references.tsv", "--taxonomy", self.data / "taxonomy"
        return self.run(*self.program, "build", *inputs, *self.options)

    def query_sheet(self, sheet):
        files = "--samples", sheet, "--results", fresh(self.results)
        return self.run(*self.program, "run", *files, *self.options)

    def query(self, sample):
        sheet = self.folder / "samples.tsv"
        rows = (f"{sample.name}\t{lane.first}\t{lane.second}\n" for lane in sample.lanes)
        sheet.write_text("sample\tfq1\tfq2\n" + "".join(rows))
        return self.query_sheet(sheet)


class Kraken2(Tool):
    DATABASE_FILES = "*.k2d"

    def __init__(self, data, work, cores, bracken=None):
        super().__init__("kraken2", data, work, cores)
        self.bracken = bracken

    def build(self):
        shutil.copytree(self.data / "taxonomy", fresh(self.database) / "taxonomy")
        self.run("kraken2-build", "--db", self.database, "--no-masking", "--add-to-library", self.library())
        cost = self.run("kraken2-build", "--db", self.database, "--build", "--threads", self.cores)
        if self.bracken:
            self.run(self.bracken / "bracken-build", "-d", self.database, "-t", self.cores, "-l", 125)
        return cost

    def query(self, sample):
        (lane,) = sample.lanes
        files = "--report", fresh(self.results) / "report", "--output", self.results / "reads", lane.first, lane.second
        return self.run("kraken2", "--db", self.database, "--threads", self.cores, "--paired", *files)

    def reads_by_species(self):
        table = self.results / "bracken"
        self.run(self.bracken / "bracken", "-d", self.database, "-i", self.results / "report", "-o", table, "-r", 125)
        return {int(row[1]): float(row[5]) for row in _rows(table) if row[1].isdigit()}


class MetaCache(Tool):
    DATABASE_FILES = "*"

    def __init__(self, data, work, cores, program, rule=()):
        super().__init__("metacache", data, work, cores)
        self.program, self.rule = program, rule

    def build(self):
        options = "-taxonomy", self.data / "taxonomy", "-remove-overpopulated-features"
        return self.run(self.program, "build", fresh(self.database) / "db", self.library(), *options)

    def query(self, sample):
        (lane,) = sample.lanes
        options = "-pairfiles", "-lowest", "species", "-abundance-per", "species", *self.rule
        options += "-threads", self.cores + 1  # one of them only reads
        files = "-out", fresh(self.results) / "reads", "-abundances", self.results / "abundances"
        return self.run(self.program, "query", self.database / "db", lane.first, lane.second, *options, *files)

    def reads_by_species(self):
        estimates = (self.results / "abundances").read_text().split("# estimated abundance")[-1]
        rows = [[cell.strip() for cell in line.split("|")] for line in estimates.splitlines()]
        return {int(row[1]): float(row[2]) for row in rows if row[0].startswith("species:")}


class Sylph(Tool):
    DATABASE_FILES = "*"

    def __init__(self, data, work, cores, python):
        super().__init__("sylph", data, work, cores)
        self.program = python, Path(__file__).with_name("run_sylph.py")
        self.taxids = {str(row.files[0].path): int(row.taxon) for row in read_references(data / "references.tsv")}

    def build(self):
        return self.run(*self.program, "build", fresh(self.database) / "db", *self.taxids)

    def query(self, sample):
        (lane,) = sample.lanes
        files = self.database / "db", lane.first, lane.second, fresh(self.results) / "abundances"
        return self.run(*self.program, "query", *files)

    def shares(self):
        found = {self.taxids[name]: float(percent) for name, percent in _rows(self.results / "abundances")}
        return {taxid: percent / sum(found.values()) for taxid, percent in found.items()}


PUBLISHED_RULE = ("-maxcand", 4, "-hitmin", 4, "-hitdiff", 80)


def _rows(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def add_common_arguments(parser):
    parser.add_argument("data", type=lambda name: Path(name).resolve(), help="as a make_*.py script wrote it")
    parser.add_argument("work", type=lambda name: Path(name).resolve(), help="for databases and results")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--metacache", type=Path, metavar="PROGRAM")
    parser.add_argument("--sylph", type=Path, metavar="PYTHON", help="an interpreter that has pysylph and isal")
    parser.add_argument("--keep-peers", action="store_true", help="use the peers' databases that WORK holds")
