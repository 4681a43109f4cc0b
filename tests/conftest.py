import pytest
from installations import install_wheel
from metashard.settings import PATH_KEYS, packaged
from pipeline import EXAMPLE, metashard, run_jobs
from simulate.project import Project


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """A folder with the bundled example's `database` and `results`. Do not write there."""
    folder = tmp_path_factory.mktemp("example")
    metashard("run", "--cores", 2, cwd=folder)
    return folder


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture(scope="session")
def example_bytes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example_bytes")
    inputs = {key: EXAMPLE / name for key, name in packaged("example/config.yaml").items() if key in PATH_KEYS}
    config = packaged("example/config.yaml") | inputs
    return run_jobs(**config, database=folder / "database", results=folder / "results")


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("installed"))


def pytest_make_parametrize_id(val, argname):
    """Compressed bytes hold the time, and every worker must collect the same ids."""
    return argname if isinstance(val, bytes) else None
