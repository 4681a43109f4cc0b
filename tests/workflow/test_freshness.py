"""After any change of settings, sheets or inputs, a rerun equals a fresh run."""

import os
import random
import tempfile

import pytest
from metashard.errors import MetashardError
from metashard.settings import BUILD_KEYS, PATH_KEYS, packaged
from pipeline import run_jobs

TAXA = ["Equus caballus", "Bos"]
RULES = packaged("config.schema.yaml")["properties"]
# Those that need a file or a program, or a new database. The others' values follow from the schema, so that a new
# setting is tested without a word here.
NOT_DRAWN = {*PATH_KEYS, *BUILD_KEYS, "references", "mirror", "update", "primers", "confirm"}
COLUMNS = {
    "role": ["blank", "sample", "control"],
    "platform": ["nanopore", "illumina"],
    "library": ["amplicon", "shotgun"],
    "lab_name": ["North", "South"],
    "note": ["a", "b"],
}


def values_of(key):
    rule, default = RULES[key], packaged("config.yaml")[key]
    if "enum" in rule:
        return [value for value in rule["enum"] if value != default]
    if rule["type"] == "array":
        return [[0.5, 2]] if rule["items"]["type"] == "number" else [[taxon] for taxon in TAXA]
    if rule["type"] == "integer":
        return [rule["minimum"], 3 * (default or 1)]
    return {"boolean": [not default], "string": TAXA, "number": [0.001, 0.9, 2]}[rule["type"]]


class Lab:
    """A project whose inputs change one by one."""

    def __init__(self, project):
        self.project, self.settings, self.cells = project, {}, {}
        project.build()
        project.write_reads("salami")
        project.config |= {"references": None}
        self.set_cell("role", "sample")

    def set(self, key, value):
        self.settings[key] = value

    def set_cell(self, column, value):
        self.cells[column] = value
        lanes = (f"{self.project.reads(name)}\t{self.project.reads(name, 2)}" for name in ("beef", "salami"))
        rows = zip(("sample", "a", "b"), ("fq1\tfq2", *lanes), (self.cells, self.cells.values(), []))
        text = "".join("\t".join([name, files, *cells]) + "\n" for name, files, cells in rows)
        (self.project.folder / "samples.tsv").write_text(text)

    def replace_reads(self, seed):
        self.project.write_reads("beef", seed)
        for mate in (1, 2):
            os.utime(self.project.reads("beef", mate), (0, 0))

    def declare(self, taxid):
        (path := self.project.folder / "declared.tsv").write_text(f"sample\ttaxid\na\t{taxid}\n")
        self.settings["declared"] = path

    def check(self):
        """False if the change is refused, which then does not depend on earlier runs either."""
        outcomes = []
        with tempfile.TemporaryDirectory() as fresh:
            for results in (fresh, self.project.results):
                try:
                    outcomes.append(run_jobs(**self.project.config | self.settings | {"results": results}))
                except MetashardError as error:
                    outcomes.append(str(error))
        assert outcomes[0] == outcomes[1], (self.settings, self.cells)
        return isinstance(outcomes[0], dict)


@pytest.mark.parametrize("seed", range(int(os.environ.get("METASHARD_TEST_SEEDS", 1))))
def test_every_change_in_a_random_order(project, seed):
    rng, lab = random.Random(seed), Lab(project)
    changes = [(lab.set, key, rng.choice(values_of(key))) for key in sorted(RULES.keys() - NOT_DRAWN)]
    changes += [(lab.set_cell, column, value) for column, values in COLUMNS.items() for value in values]
    changes += [(lab.replace_reads, 1), (lab.replace_reads, 2), (lab.declare, 11), (lab.declare, 21)]
    rng.shuffle(changes)
    accepted = 0
    for change, *arguments in changes:
        before = dict(lab.settings)
        change(*arguments)
        accepted += (is_accepted := lab.check())
        if not is_accepted or rng.random() < 0.7:  # most are undone, lest one hide the others' effects
            lab.settings = before
    assert accepted > 0.8 * len(changes)


def test_a_corrected_role_changes_the_warnings_of_a_sample_with_few_assigned_reads(project):
    project.list_genomes(["horse1"])
    lab, summaries = Lab(project), []
    for role in ("blank", "sample"):
        lab.set_cell("role", role)
        assert lab.check()
        summaries.append(project.result_bytes()["summary.tsv"].splitlines()[1])
    assert summaries[0] != summaries[1]
