"""Runs on a real Slurm of three nodes, which slurm-local.sh starts on this machine."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from installations import SNAKEMAKE, clone, without_search_path
from pipeline import ROOT, result_bytes, started, with_fault
from simulate.project import Project

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("installations")]
NODES = 3
PLATE = ["beef", "Salami <bio>", "it's $HOME, a=b", "pâté"]


def free_ports(count):
    """The first of so many in a row."""
    for first in range(17000, 19000, 10):
        try:
            with ExitStack() as stack:
                for port in range(first, first + count):
                    stack.enter_context(socket.socket()).bind(("127.0.0.1", port))
            return first
        except OSError:
            continue
    raise AssertionError("no free ports")


@pytest.fixture(scope="module")
def cluster():
    """The environment that reaches it."""
    missing = [name for name in ("munged", "sbatch", "slurmctld", "slurmd") if not shutil.which(name)]
    if missing := missing + ["root"] * (os.geteuid() != 0):
        pytest.skip(f"a local Slurm needs {', '.join(missing)}")
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:  # a socket's path must be short
        os.chmod(folder, 0o755)
        env = without_search_path() | {"SLURM_DIR": folder, "NODES": str(NODES), "NODE_CPUS": "4"}
        env["BASE_PORT"] = str(free_ports(NODES + 1))
        script = ["bash", ROOT / "tests/slurm-local.sh"]
        try:
            subprocess.run([*script, "up"], env=env, check=True, stdout=subprocess.DEVNULL)
            yield env | {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": f"{folder}/bin:{env['PATH']}"}
        finally:
            subprocess.run([*script, "down"], env=env, check=True)


@pytest.fixture(scope="module")
def runs(cluster, installed, example_bytes, tmp_path_factory):
    """All at once, as they mostly wait. `example_bytes` has compiled the kernels."""
    folder = tmp_path_factory.mktemp("slurm")
    checkout, project, grants = clone(folder / "clone"), Project(folder / "project"), folder / "grants"
    project.build(shards=1)
    (plate := Project(folder / "plate")).list_copies(PLATE)
    plate.build()
    for partition in ("hidden", "nowhere"):
        profile = shutil.copytree(ROOT / "profiles/slurm", folder / partition) / "config.yaml"
        profile.write_text(f"{profile.read_text()}default-resources:\n  slurm_partition: {partition}\n")
    env = with_fault("take_memory", "query", grants, cluster | {"PYTHONPATH": str(installed)})
    words = "run", "--configfile", project.folder / "config.yaml", "--set", "threads=4", "chunks=1", "--profile"
    options = {"command": [installed / "bin/metashard"], "cwd": folder, "env": env}
    with (
        started(
            "--profile", "slurm", "--config", "chunks=1", command=SNAKEMAKE, cwd=checkout, env=cluster
        ) as from_clone,
        started(*words, "slurm", **options) as from_wheel,
        started(*words, folder / "nowhere", "--results", "refused", **options) as refused,
        started("run", "--configfile", plate.folder / "config.yaml", "--profile", "hidden", **options) as batched,
    ):
        ends = [(run.communicate(timeout=600)[1], run.returncode) for run in (from_clone, from_wheel, refused, batched)]
    records = Path(cluster["SLURM_DIR"], "jobs.txt").read_text().splitlines()
    jobs = [dict(re.findall(r"(\w+)=(\S*)", record)) for record in records]
    return SimpleNamespace(checkout=checkout, project=project, plate=plate, grants=grants, ends=ends, jobs=jobs)


def test_the_example_on_several_nodes_gives_the_bytes_of_a_local_run(runs, example_bytes):
    said, status = runs.ends[0]
    assert status == 0, said
    assert result_bytes(runs.checkout / "results") == example_bytes
    nodes = Counter(job["NodeList"] for job in runs.jobs if job["WorkDir"] == str(runs.checkout))
    assert len(nodes) > 1 and nodes.total() == 14  # the catalog, the publishing and the claim stay local


def test_a_job_killed_for_memory_succeeds_with_twice_as_much(runs):
    said, status = runs.ends[1]
    assert status == 0, said
    assert "[failed] query chunk0 of beef: SLURM-job" in said
    first, second = map(int, runs.grants.read_text().split())
    assert second == 2 * first
    assert runs.project.result_bytes() == runs.project.from_scratch()


def test_the_submit_host_does_not_cap_a_jobs_threads(runs):
    assert max(int(job["ProcCnt"]) for job in runs.jobs) == 4


def test_small_samples_share_one_job_in_a_hidden_partition(runs):
    said, status = runs.ends[3]
    assert status == 0 and "warning" not in said, said
    assert [job["JobState"] for job in runs.jobs if job["Partition"] == "hidden"] == ["COMPLETED"] * 2  # and the report
    assert runs.plate.result_bytes() == runs.plate.from_scratch()


def test_a_refused_submission_shows_slurms_reason(runs):
    said, status = runs.ends[2]
    assert status == 1
    assert "invalid partition" in said.lower()
    assert said.splitlines()[-1].startswith("metashard: error: ")
