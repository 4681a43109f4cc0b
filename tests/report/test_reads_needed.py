"""`metashard check` on files that are too small for `required_limit`."""

import re

import pytest
from metashard.workflow import planning, read_counts


def test_check_names_the_samples_that_cannot_reach_the_limit(project):
    project.list_samples("beef", "long")
    said = project.run(command="check").stderr
    assert "long: required_limit (1 %) cannot be reached with 600 reads; at least 1,600 are needed" in said
    assert "beef" not in said
    assert project.run("--set", "required_limit=0.05", command="check").stderr == ""


def test_a_large_file_is_judged_by_its_size(project, monkeypatch):
    monkeypatch.setattr(read_counts, "COUNTED_READS", 10)
    [said] = read_counts.shortfalls(planning.make_plan(project.config | {"required_limit": 0.0001}).run)
    guess = re.search(r"cannot be reached with files of this size, about ([\d,]+) reads; at least 160,000", said)[1]
    assert int(guess.replace(",", "")) == pytest.approx(2000, rel=0.3)
