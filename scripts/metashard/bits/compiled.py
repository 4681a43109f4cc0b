"""Makes a numba function callable from Python, through numba's cache.

Kernels get bare pointers in place of arrays: no bounds, no negative indices, no reference counts.
"""

import inspect
import re
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, get_args

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types
from numba.extending import NativeValue, unbox

from metashard.files import file_digest, key_of, write_text
from metashard.paths import cache_folder, is_writable

_compiling = threading.Lock()


@unbox(types.CPointer)
def _unbox_address(kind: Any, address: Any, c: Any) -> Any:
    return NativeValue(c.builder.bitcast(c.pyapi.long_as_voidptr(address), c.context.get_value_type(kind)))


def kernel(function: Any) -> Callable[..., int]:
    """It takes contiguous arrays, integers and named tuples of those, as annotated, and releases the GIL.

    Code under `if argument is not None` is compiled only once that argument is given.
    """

    def call(*arguments: Any) -> int:
        with _compiling:
            entry, kinds = _entry(function, tuple(argument is None for argument in arguments))
        return entry(*_plain(arguments, kinds))

    return call


def _plain(values: tuple[Any, ...], kinds: tuple[Any, ...]) -> tuple[Any, ...]:
    """`kinds` has None for an integer, a dtype for an array, and a tuple for a tuple."""
    plain = []
    for value, kind in zip(values, kinds, strict=True):
        if kind is None:
            plain.append(value if value is None else int(value))
        elif isinstance(kind, tuple):
            plain.append(_plain(value, kind))  # type: ignore[arg-type]
        elif value.dtype == kind and value.flags.c_contiguous:
            plain.append(value.ctypes.data)
        else:
            raise TypeError(f"a kernel needs a contiguous array of {kind}, not {value.dtype}")
    return tuple(plain)


def _kind(numba_type: Any) -> Any:
    if isinstance(numba_type, types.CPointer):
        return np.dtype(numba_type.dtype.name)
    return None if numba_type in (types.int64, types.none) else tuple(map(_kind, numba_type))


def signature_of(function: Any) -> Any:
    return types.int64(*(_numba_type(one.annotation) for one in inspect.signature(function).parameters.values()))


def _numba_type(annotation: Any) -> Any:
    if type(None) in get_args(annotation):
        return _numba_type(get_args(annotation)[0])
    if annotation in (int, bool):
        return types.int64
    if hasattr(annotation, "_fields"):
        members = [_numba_type(annotation.__annotations__[name]) for name in annotation._fields]
        return types.BaseTuple.from_types(members, annotation)
    while get_args(annotation):  # NumPy 2.5 nests the element type less deeply than 2.4
        annotation = get_args(annotation)[-1]
    return types.CPointer(numba.from_dtype(np.dtype(annotation)))


@cache
def _source_key(module: ModuleType) -> str:
    """A digest of a module and of all that it imports from our package. numba watches only a function's own file."""
    source = Path(inspect.getfile(module)).read_text(encoding="utf-8")
    names = set(re.findall(r"^from ([\w.]+) import", source, re.MULTILINE))
    if not hasattr(module, "__path__"):  # a package's attributes depend on what else the process has imported
        names |= {value.__name__ for value in vars(module).values() if inspect.ismodule(value)}
    ours = [name for name in sorted(names) if name.startswith("metashard.")]
    return key_of(source, [_source_key(sys.modules[name]) for name in ours])


def _cpu() -> tuple[str, str, bool]:
    """The CPU that numba compiles for: this one, unless NUMBA_CPU_NAME or NUMBA_CPU_FEATURES says otherwise."""
    config: Any = numba.config
    features = llvm.get_host_cpu_features().flatten() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return config.CPU_NAME or llvm.get_host_cpu_name(), features, bool(config.ENABLE_AVX)


def _copied_to(folder: Path, function: Any) -> Any:
    """The same function, with a copy of its source file in `folder`. numba keeps its cache beside that file."""
    original = Path(inspect.getfile(function))
    copy = folder / original.name
    if not copy.exists():
        write_text(copy, original.read_text(encoding="utf-8"))
    return FunctionType(function.__code__.replace(co_filename=str(copy)), function.__globals__)


@cache
def _entry(function: Any, absent: tuple[bool, ...]) -> Any:
    # numba numbers the versions of a function, and two nodes could take the same number. So each gets a folder.
    # No path is in the key: installations of the same code share their kernels.
    code = _source_key(sys.modules[function.__module__]), file_digest(Path(__file__))
    folder = cache_folder().absolute() / "kernels" / key_of(code, numba.__version__, _cpu(), absent)
    is_cached = is_writable(folder)  # if not, the kernel is compiled for this process alone
    source = _copied_to(folder, function) if is_cached else function
    entry = numba.njit(cache=is_cached, nogil=True, error_model="numpy")(source)
    signature = types.int64(*(types.none if out else kind for kind, out in zip(signature_of(function).args, absent)))
    return entry.compile(signature), _kind(signature.args)
