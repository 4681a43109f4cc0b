"""JIT options, and the scalar instructions that numba does not expose. Words are int64 throughout."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

intrinsic: Any = numba.extending.intrinsic
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
# Unlike `njit`, this compiles a function once, and not again for each constant that it is called with.
jit: Callable[[Callable[..., Any]], Any] = numba.extending.register_jitable(**_OPTIONS)
inlined: Callable[[Callable[..., Any]], Any] = numba.extending.register_jitable(forceinline=True, **_OPTIONS)


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, arguments: list[ir.Value]) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _word_instruction(name: str, *flags: ir.Value) -> Any:
    @intrinsic
    def instruction(_: Any, word: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return call_llvm(builder, f"llvm.{name}.i64", values[0].type, [values[0], *flags])

        return types.int64(types.int64), generate

    return instruction


popcount = _word_instruction("ctpop")
trailing_zeros = _word_instruction("cttz", cgutils.false_bit)
leading_zeros = _word_instruction("ctlz", cgutils.false_bit)
reverse_bits = _word_instruction("bitreverse")


@intrinsic
def shift_right(_: Any, word: Any, count: Any) -> Any:
    """Fills with zeros."""
    return types.int64(types.int64, types.int64), lambda context, builder, signature, values: builder.lshr(*values)


@intrinsic
def funnel(_: Any, low: Any, high: Any, count: Any) -> Any:
    """64 bits of high:low, from bit `count` modulo 64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return call_llvm(builder, "llvm.fshr.i64", values[0].type, [values[1], values[0], values[2]])

    return types.int64(types.int64, types.int64, types.int64), generate


@intrinsic
def either(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Without a branch, for a condition that the CPU cannot predict."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), generate


@intrinsic
def offset(_: Any, pointer: Any, index: Any) -> Any:
    return pointer(pointer, types.int64), lambda context, builder, signature, values: builder.gep(values[0], values[1:])


@intrinsic
def as_bytes(_: Any, pointer: Any) -> Any:
    kind = types.CPointer(types.uint8)
    return kind(pointer), lambda context, builder, signature, values: builder.bitcast(values[0], cgutils.voidptr_t)


@intrinsic
def prefetch(_: Any, pointer: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(builder.gep(values[0], values[1:]), cgutils.voidptr_t)
        read, keep, data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), [address, read, keep, data])

    return types.void(pointer, types.int64), generate


@intrinsic(prefer_literal=True)
def scratch(_: Any, dtype: Any, size: Any) -> Any:
    """Uninitialised stack memory of a constant size."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return cgutils.alloca_once(builder, context.get_data_type(dtype.dtype), size.literal_value)

    return types.CPointer(dtype.dtype)(dtype, size), generate


@inlined
def low_bits(count: int) -> int:
    """A word with its lowest `count` bits set; `count` may lie outside 0 to 64."""
    return either(count >= 64, -1, (1 << (max(count, 0) & 63)) - 1)


@inlined
def mix(word: int) -> int:
    word = (word ^ shift_right(word, 32)) * 0x2545F4914F6CDD1D
    word = (word ^ shift_right(word, 29)) * 0x5851F42D4C957F2D
    return word ^ shift_right(word, 32)


@jit
def sort_words(words: Any, size: int) -> None:
    """Shell sort, by signed value: in place, and quick for the few words that it mostly gets."""
    gap = 1
    while gap * 8 < size:
        gap = gap * 3 + 1
    while gap > 0:
        for next_one in range(gap, size):
            word, at = words[next_one], next_one
            while at >= gap and words[at - gap] > word:
                words[at] = words[at - gap]
                at -= gap
            words[at] = word
        gap //= 3


@inlined
def last_at_most(ascending: Any, size: int, value: int) -> int:
    first = 0
    while size > 1:
        half = size >> 1
        first = either(ascending[first + half] <= value, first + half, first)
        size -= half
    return first
