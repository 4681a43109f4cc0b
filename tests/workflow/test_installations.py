"""The example, from a wheel and from a clone."""

import subprocess

import pytest
from installations import SNAKEMAKE, clone, without_search_path
from pipeline import result_bytes, times_of

pytestmark = pytest.mark.xdist_group("installations")


def test_a_wheel_runs_the_example_and_writes_nothing_into_itself(installed, example_bytes, tmp_path):
    before = times_of(installed)
    env = without_search_path() | {"PYTHONPATH": str(installed)}
    done = subprocess.run([installed / "bin/metashard", "run"], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert str(installed / "metashard/_workflow/config/example") in (tmp_path / "results/manifest.json").read_text()
    assert result_bytes(tmp_path / "results") == example_bytes
    assert before == times_of(installed)


def test_snakemake_runs_the_example_in_a_clone_and_ends_with_the_composition(example_bytes, tmp_path):
    folder = clone(tmp_path / "a clone")
    options = {"cwd": folder, "env": without_search_path(), "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run([*SNAKEMAKE, "--cores", "2"], text=True, **options)
    assert done.returncode == 0, done.stdout
    assert done.stdout.splitlines()[-1].startswith("Results are in")
    assert str(folder / "config/example") in (folder / "results/manifest.json").read_text()
    assert result_bytes(folder / "results") == example_bytes

    done = subprocess.run([*SNAKEMAKE, "--cores", "2", "--config", "shard=3"], text=True, **options)
    assert done.returncode
    assert done.stdout.splitlines()[-1] == "metashard: error: unknown setting 'shard'; did you mean 'shards'?"
