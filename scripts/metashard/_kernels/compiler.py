"""Turns an annotated numba function into object code with one C entry point."""

import importlib
import inspect
from collections.abc import Iterator
from typing import Any, get_args

import llvmlite.binding as llvm
import numba
import numpy as np
from numba import types

from metashard._kernels.native import target_machine


def _numba_type(annotation: Any) -> Any:
    """Arrays become bare pointers: no bounds, no negative indices, no reference counts."""
    if annotation in (int, bool):
        return types.int64
    if fields := getattr(annotation, "_fields", None):
        members = [_numba_type(annotation.__annotations__[name]) for name in fields]
        return types.BaseTuple.from_types(members, annotation)
    while arguments := get_args(annotation):  # NumPy 2.5 nests the element type less deeply than 2.4
        annotation = arguments[-1]
    return types.CPointer(numba.from_dtype(np.dtype(annotation)))


def _leaf_dtypes(kind: Any) -> Iterator[str | None]:
    if isinstance(kind, types.BaseTuple):
        for member in kind.types:  # type: ignore[attr-defined]
            yield from _leaf_dtypes(member)
    else:
        yield str(kind.dtype) if isinstance(kind, types.CPointer) else None


def compile_module(name: str) -> tuple[list[str | None], llvm.ModuleRef]:
    module_name, function_name = name.split(".")
    function = getattr(importlib.import_module(f"metashard._kernels.{module_name}"), function_name)
    parameters = inspect.signature(function.py_func).parameters.values()
    # Every leaf is 8 bytes wide, so the caller lays the nested tuples out as a flat array.
    bundle = types.BaseTuple.from_types([_numba_type(parameter.annotation) for parameter in parameters])
    entry = numba.cfunc(types.int64(types.CPointer(bundle)), error_model="numpy")(lambda words: function(*words[0]))
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.get_function(entry.native_name).name = "kernel"
    for symbol in [*module.functions, *module.global_variables]:
        if not symbol.is_declaration and symbol.name != "kernel":
            symbol.linkage = "internal"
    builder = llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options(speed_level=3))
    builder.getModulePassManager().run(module, builder)
    outside = [f.name for f in module.functions if f.is_declaration and not f.name.startswith("llvm.")]
    if outside:
        raise TypeError(f"{name} must not raise or allocate, but it calls {outside}")
    return list(_leaf_dtypes(bundle)), module


def compile_kernel(name: str) -> tuple[list[str | None], bytes]:
    dtypes, module = compile_module(name)
    return dtypes, target_machine().emit_object(module)
