"""Which species are in a sequenced sample, and in what proportion. docs/python.md describes these names."""

from typing import TYPE_CHECKING, Any

from metashard._errors import MetashardError
from metashard._version import __version__

if TYPE_CHECKING:
    from metashard._api import Database, Reads, Result, Results, load_results

__all__ = ["Database", "MetashardError", "Reads", "Result", "Results", "__version__", "load_results"]


def __getattr__(name: str) -> Any:
    """Every job imports this package, and most need none of these."""
    if name not in __all__:
        raise AttributeError(f"module 'metashard' has no attribute {name!r}")
    from metashard import _api

    return getattr(_api, name)


def __dir__() -> list[str]:
    return __all__
