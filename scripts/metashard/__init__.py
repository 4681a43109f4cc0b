"""Which species are in a sequenced sample, and in what proportion. docs/python.md describes these names."""

from typing import TYPE_CHECKING, Any

from metashard.errors import MetashardError
from metashard.version import __version__

if TYPE_CHECKING:
    from metashard.api import Database, Reads, Result, Results, load_results

__all__ = ["Database", "MetashardError", "Reads", "Result", "Results", "__version__", "load_results"]


def __getattr__(name: str) -> Any:
    """Every job imports this package, and most need none of these."""
    if name not in __all__:
        raise AttributeError(f"module 'metashard' has no attribute {name!r}")
    from metashard import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return __all__
