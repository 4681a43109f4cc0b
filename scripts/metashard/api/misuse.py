"""Whatever a caller gets wrong is a MetashardError."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from metashard.errors import MetashardError, describe


@contextmanager
def file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MetashardError(describe(error)) from error


def require(value: Any, kind: Any, wanted: str) -> None:
    if not isinstance(value, kind):
        raise MetashardError(f"got {type(value).__name__}; pass {wanted}")
