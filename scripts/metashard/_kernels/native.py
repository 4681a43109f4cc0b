"""Calls kernels from object code that is compiled once for each version and CPU type.

Loading it takes a tenth of the time of importing numba and its cache, which every job would pay.
"""

import ctypes
import fcntl
import importlib.util
import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numpy as np

from metashard._errors import MetashardError
from metashard._files import atomic, key_of

_loading = threading.RLock()


def kernel(name: str) -> Callable[..., int]:
    """The kernel `module.function`. It takes C-contiguous arrays, integers and tuples, and releases the GIL."""

    def call(*arguments: Any) -> int:
        with _loading:
            function, dtypes, _ = _load(name)
        values = zip(_flatten(arguments), dtypes, strict=True)
        return function((ctypes.c_int64 * len(dtypes))(*(_word(value, dtype, name) for value, dtype in values)))

    return call


def _flatten(values: tuple[Any, ...]) -> Iterator[Any]:
    for value in values:
        yield from _flatten(value) if isinstance(value, tuple) else (value,)


def _word(value: Any, dtype: np.dtype | None, name: str) -> int:
    if dtype is None:
        return int(value)
    if value.dtype != dtype or not value.flags.c_contiguous:
        raise TypeError(f"{name} needs a contiguous array of {dtype}, not {value.dtype}")
    return value.__array_interface__["data"][0]


@cache
def target_cpu() -> tuple[str, str]:
    """Name and features. NUMBA_CPU_NAME=generic gives code for any CPU of this architecture."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    return llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()


def target_machine() -> llvm.TargetMachine:
    name, features = target_cpu()
    return llvm.Target.from_default_triple().create_target_machine(name, features, opt=3, jit=True)


@cache
def _source_key(module: str) -> str:
    source = Path(__file__).with_name(f"{module}.py").read_text()
    return key_of(source, [_source_key(name) for name in re.findall(r"from metashard\._kernels\.(\w+) import", source)])


def _cache_folder() -> Path:
    if folder := os.environ.get("METASHARD_CACHE"):
        return Path(folder)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "metashard"


def _object_code(name: str) -> tuple[list[str | None], bytes]:
    """The kernel's argument types and code. A file is a line of JSON, then the code."""
    numba_version = Path(importlib.util.find_spec("numba").origin).with_name("_version.py").read_text()  # type: ignore
    key = key_of(_source_key(name.split(".")[0]), _source_key("compiler"), target_cpu(), numba_version)
    path = _cache_folder() / f"{name}-{key}.o"
    if cached := _read_cached(path):
        return cached
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # jobs that start together wait for the first
            if cached := _read_cached(path):
                return cached
            dtypes, code = importlib.import_module("metashard._kernels.compiler").compile_kernel(name)
            with atomic(path) as partial:
                partial.write_bytes(json.dumps([dtypes, key_of(code.hex())]).encode() + b"\n" + code)
            return dtypes, code
    except OSError as error:
        raise MetashardError(f"{path.parent}: {error.strerror}; set METASHARD_CACHE to a writable folder") from None


def _read_cached(path: Path) -> tuple[list[str | None], bytes] | None:
    try:
        header, code = path.read_bytes().split(b"\n", 1)
        dtypes, checksum = json.loads(header)
    except (OSError, ValueError):
        return None
    return (dtypes, code) if checksum == key_of(code.hex()) else None


@cache
def _load(name: str) -> tuple[Any, list[np.dtype | None], llvm.ExecutionEngine]:
    dtypes, code = _object_code(name)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)(engine.get_function_address("kernel"))
    return function, [np.dtype(dtype) if dtype else None for dtype in dtypes], engine  # the engine owns the code
