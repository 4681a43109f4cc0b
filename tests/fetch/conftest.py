from types import SimpleNamespace

import pytest
from metashard.fetch import server
from simulate.mirror import serving, write_taxonomy


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A server that has only the taxonomy. The test runs in a folder of its own, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    quick = {"REQUEST_GAP": 0, "TIMEOUT": 2, "LONG_WAITS": (0,) * len(server.LONG_WAITS), "SHORT_WAITS": (0, 0)}
    for name, value in quick.items():
        monkeypatch.setattr(server, name, value)
    for module in ("builtin", "folder"):  # and not METASHARD_CACHE, which would compile the kernels again
        monkeypatch.setattr(f"metashard.fetch.{module}.cache_folder", lambda: tmp_path / "cache")
    root, faults, requests = tmp_path / "mirror", {}, []
    write_taxonomy(root)
    with serving(root, faults, requests) as address:
        yield SimpleNamespace(root=root, address=address, faults=faults, requests=requests)
