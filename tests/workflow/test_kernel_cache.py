"""A kernel is compiled again when it must be, and only then."""

import os
import shutil
import subprocess
import sys

import pytest
from metashard.paths import PACKAGE

pytestmark = pytest.mark.slow
KERNEL = """
from metashard.bits import tens
from metashard.bits.compiled import kernel
from metashard.bits.ones import ONES

@kernel
def total(hundreds: int) -> int:
    return 100 * hundreds + 10 * tens.TENS + ONES
"""


def install(folder, tens=2, ones=3):
    package = shutil.copytree(PACKAGE, folder / "metashard", ignore=shutil.ignore_patterns("__pycache__"))
    (package / "bits/total.py").write_text(KERNEL)
    (package / "bits/tens.py").write_text(f"TENS = {tens}")
    (package / "bits/ones.py").write_text(f"ONES = {ones}")
    return folder


def call(installation, cache, **variables):
    """The kernel's result, and whether it came from the cache."""
    env = os.environ | {"PYTHONPATH": str(installation), "METASHARD_CACHE": str(cache), "NUMBA_DEBUG_CACHE": "1"}
    command = [sys.executable, "-B", "-c", "from metashard.bits.total import total; print(total(1))"]
    said = subprocess.run(command, env=env | variables, capture_output=True, text=True, check=True).stdout
    assert not list(installation.rglob("__pycache__"))
    return int(said.splitlines()[-1]), "data loaded" in said


def test_installations_share_a_kernel_until_a_module_that_it_uses_changes(tmp_path):
    cache = tmp_path / "cache"
    assert call(install(tmp_path / "first"), cache) == (123, False)
    assert call(install(tmp_path / "same"), cache) == (123, True)
    assert call(install(tmp_path / "tens", tens=7), cache) == (173, False)
    assert call(install(tmp_path / "ones", ones=7), cache) == (127, False)


def test_each_cpu_has_a_folder_of_its_own(tmp_path):
    installation, cache = install(tmp_path / "installed"), tmp_path / "cache"
    cpus = {}, {"NUMBA_CPU_FEATURES": ""}, {"NUMBA_CPU_FEATURES": "", "NUMBA_CPU_NAME": "generic"}
    assert [call(installation, cache, **cpu) for cpu in cpus] == [(123, False)] * 3
    assert len(list(cache.glob("kernels/*"))) == 3


def test_a_kernel_runs_without_a_cache(tmp_path):
    assert call(install(tmp_path), "/proc/no-cache") == (123, False)
