import os

import pytest
from installations import install_wheel
from metashard.paths import cache_folder, is_writable
from metashard.settings import example_config
from pipeline import result_bytes, run_jobs
from simulate.project import Project

MAY_SKIP = "needs a mount namespace"  # a right that the CI machine may lack, and that no package gives


@pytest.fixture(scope="session", autouse=True)
def no_downloads(tmp_path_factory):
    """No test reaches NCBI, or what the user has downloaded from there. Only the compiled kernels are shared."""
    kernels, cache = cache_folder().absolute() / "kernels", tmp_path_factory.mktemp("cache")
    if is_writable(kernels):
        (cache / "kernels").symlink_to(kernels)
    os.environ["METASHARD_CACHE"] = str(cache)
    os.environ["METASHARD_MIRROR"] = str(tmp_path_factory.mktemp("empty-mirror"))


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """A folder with the bundled example's `database` and `results`. Do not write there."""
    folder = tmp_path_factory.mktemp("example")
    run_jobs(**example_config(), database=folder / "database", results=folder / "results")
    return folder


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def example_bytes(example):
    return result_bytes(example / "results")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("installed"))


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and every worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None


def _without_skipping(report):
    """CI installs every outside program. A test that skips there would be lost unnoticed, so it fails."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if MAY_SKIP not in reason:
            report.outcome, report.longrepr = "failed", f"no test may skip in CI. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_skipping((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_skipping((yield))
