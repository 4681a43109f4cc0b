import pytest
from pipeline import metashard


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """A folder with the bundled example's `database` and `results`. Do not write there."""
    folder = tmp_path_factory.mktemp("example")
    metashard("run", "--cores", 2, cwd=folder)
    return folder
