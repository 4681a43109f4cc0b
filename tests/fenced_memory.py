"""Arrays beside an unreadable page, so that a kernel that overruns one crashes."""

import ctypes
import mmap
from types import SimpleNamespace

import numpy as np

PAGE = mmap.PAGESIZE


def fenced_zeros(shape, dtype=float, at_start=False):
    length = int(np.prod(shape)) * np.dtype(dtype).itemsize
    slack = -length % PAGE
    memory = np.frombuffer(mmap.mmap(-1, length + slack + 2 * PAGE), np.uint8)
    for fence in (0, len(memory) - PAGE):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), PAGE, 0) == 0
    start = PAGE if at_start else PAGE + slack
    return memory[start : start + length].view(dtype).reshape(shape)


def fenced(values, dtype):
    array = fenced_zeros(np.shape(values), dtype)
    array[...] = values
    return array


def fence_modules(monkeypatch, modules, rng, at_start=False):
    """What these modules allocate is fenced, and what they do not zero is garbage."""

    def zeros(shape, dtype=float):
        return fenced_zeros(shape, dtype, at_start)

    def empty(shape, dtype=float):
        array = zeros(shape, dtype)
        start = array.reshape(-1).view(np.uint8)[: 1 << 14]
        start[:] = np.frombuffer(rng.randbytes(len(start)), np.uint8)
        return array

    replaced = {"zeros": zeros, "empty": empty, "empty_like": lambda array: empty(array.shape, array.dtype)}
    for module in modules:
        monkeypatch.setattr(module, "np", SimpleNamespace(**vars(np) | replaced))
