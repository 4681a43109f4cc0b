"""A numba type for vectors of unsigned integers.

They are LLVM's generic vectors: it splits them into whatever the CPU has, with the same results.
In every operation the right operand may be a scalar, which fills all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from metashard.bits.machine import call_llvm, intrinsic


class Vector(types.Type):
    def __init__(self, bits: int, lanes: int) -> None:
        self.bits, self.lanes = bits, lanes
        self.suffix = f"v{lanes}i{bits}"
        self.llvm = ir.VectorType(ir.IntType(bits), lanes)
        super().__init__(self.suffix)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _as_vector(builder: ir.IRBuilder, kind: Vector, value: ir.Value) -> ir.Value:
    if isinstance(value.type, ir.VectorType):
        return value
    resize = builder.trunc if value.type.width > kind.bits else builder.zext
    first = builder.insert_element(kind.llvm(None), resize(value, kind.llvm.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), kind.lanes)(None))


def _binary(emit: Callable[..., ir.Value], result: Any = None) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, left, values[0], _as_vector(builder, left, values[1]))

        return (result or left)(left, right), generate

    return operation


def _define_operator(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def typer(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(symbol, Vector, types.Any)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], _as_vector(builder, signature.args[0], values[1]))


for _name, _instruction in {
    "add": "add", "sub": "sub", "mul": "mul", "and_": "and_", "or_": "or_", "xor": "xor",
    "lshift": "shl", "rshift": "lshr",
}.items():  # fmt: skip
    _define_operator(getattr(operator, _name), _instruction)


def _lane_bits(comparison: str) -> Any:
    def emit(builder: Any, kind: Vector, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.icmp_unsigned(comparison, left, right), ir.IntType(kind.lanes))
        return builder.zext(bits, ir.IntType(64))

    return _binary(emit, types.int64)


equal_lanes = _lane_bits("==")  # a word with a bit for each lane
lesser_lanes = _lane_bits("<")
equal_mask = _binary(lambda builder, kind, *both: builder.sext(builder.icmp_unsigned("==", *both), kind.llvm))
minimum = _binary(lambda builder, kind, *both: call_llvm(builder, f"llvm.umin.{kind.suffix}", kind.llvm, list(both)))
signed_shift_right = _binary(lambda builder, kind, left, right: builder.ashr(left, right))
filled = _binary(lambda builder, kind, shape, value: value)


@intrinsic
def saturate_lanes(_: Any, vector: Any, chosen: Any) -> Any:
    """All ones in the lanes whose bit of `chosen` is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.trunc(values[1], ir.IntType(vector.lanes))
        flags = builder.bitcast(bits, ir.VectorType(ir.IntType(1), vector.lanes))
        return builder.or_(values[0], builder.sext(flags, vector.llvm))

    return vector(vector, types.int64), generate


def _unary(name: str) -> Any:
    @intrinsic
    def operation(_: Any, vector: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return call_llvm(builder, f"llvm.{name}.{vector.suffix}", vector.llvm, list(values))

        return vector(vector), generate

    return operation


lane_popcounts = _unary("ctpop")
reversed_lane_bits = _unary("bitreverse")


@intrinsic
def smallest(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lane = call_llvm(builder, f"llvm.vector.reduce.umin.{vector.suffix}", vector.llvm.element, list(values))
        return builder.zext(lane, ir.IntType(64))

    return types.int64(vector), generate


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0 to 31, in lanes of 32 bits."""
    kind = Vector(32, 32)
    return kind(), lambda context, builder, signature, values: ir.Constant(kind.llvm, list(range(32)))


@intrinsic(prefer_literal=True)
def load(_: Any, pointer: Any, index: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    kind = Vector(pointer.dtype.bitwidth, lanes.literal_value)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(builder.bitcast(builder.gep(values[0], [values[1]]), kind.llvm.as_pointer()), align=1)

    return kind(pointer, types.int64, lanes), generate


@intrinsic
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = builder.bitcast(builder.gep(values[0], [values[1]]), vector.llvm.as_pointer())
        builder.store(values[2], address, align=1)

    return types.void(pointer, types.int64, vector), generate
