"""Lanes as a type: several numbers that one instruction works on.

They have ``+``, ``-``, ``*``, ``/`` and ``abs``. A plain number stands for itself in every lane,
and singles that meet doubles become doubles. The numpy bodies here serve under
NUMBA_DISABLE_JIT=1.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from .internals import cgutils

type Lanes = NDArray[np.float64]
type Emitter = Callable[..., Any]

_INT = ir.IntType(32)


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({width} x {dtype})")


def _model(manager: Any, kind: LanesType) -> Any:
    number = manager.lookup(kind.dtype).get_value_type()
    return models.PrimitiveModel(manager, kind, ir.VectorType(number, kind.width))


register_model(LanesType)(_model)


def larger(left: Lanes, right: Lanes | float) -> Lanes:
    """Return the larger number in each lane."""
    return np.maximum(left, right)


def smaller(left: Lanes, right: Lanes | float) -> Lanes:
    """Return the smaller number in each lane."""
    return np.minimum(left, right)


def square_root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def single(lanes: Lanes) -> Lanes:
    """Round to single precision."""
    return lanes.astype(np.float32)


def with_sign(size: Lanes, sign: Lanes) -> Lanes:
    """Return the size of the first, with the sign of the second."""
    return np.copysign(size, sign)


def where_zero(test: Lanes, zero: Lanes | float, otherwise: Lanes | float) -> Lanes:
    """Return the second in the lanes where the first is zero, and the third in the others."""
    return np.where(test == 0, zero, otherwise)


def total(lanes: Lanes) -> float:
    """Return the sum of the lanes."""
    return float(lanes.sum())


def any_above(lanes: Lanes, limits: Lanes | float) -> bool:
    """Return whether any lane exceeds its limit."""
    return bool((lanes > limits).any())


def largest(lanes: Lanes) -> float:
    """Return the largest of the lanes, none of which may be NaN."""
    return float(lanes.max())


def call_llvm(builder: Any, name: str, result: Any, args: list[Any], **options: Any) -> Any:
    kind = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args, **options)


def repeat(builder: Any, value: Any, width: int) -> Any:
    """Emit a number in every lane."""
    empty = ir.VectorType(value.type, width)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, width)([0] * width))


def convert(context: Any, builder: Any, value: Any, given: Any, wanted: LanesType) -> Any:
    """Emit a number, or lanes of either precision, as the wanted lanes."""
    if not isinstance(given, LanesType):
        return repeat(builder, context.cast(builder, value, given, wanted.dtype), wanted.width)
    if given == wanted:
        return value
    change = builder.fpext if wanted.dtype == types.float64 else builder.fptrunc
    return change(value, context.get_value_type(wanted))


def _common_type(*operands: Any) -> LanesType | None:
    """Return the lanes that hold all the operands, or None if there are none such."""
    lanes = [each for each in operands if isinstance(each, LanesType)]
    numbers = [each for each in operands if isinstance(each, types.Float | types.Integer)]
    if len({each.width for each in lanes}) != 1 or len(lanes) + len(numbers) < len(operands):
        return None
    return max(lanes, key=lambda each: each.dtype.bitwidth)


def _define(function: Any, count: int, emit: Emitter, result: Any = None) -> None:
    """Compile a function of ``count`` operands, which gives lanes unless ``result`` is a type."""

    def result_type(*operands: Any) -> Any:
        common = _common_type(*operands)
        return common and (result or common)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        common = _common_type(*signature.args)
        assert common is not None
        pairs = zip(args, signature.args, strict=True)
        value = emit(builder, *(convert(context, builder, *pair, common) for pair in pairs))
        is_number = isinstance(result, types.Float)
        return context.cast(builder, value, common.dtype, result) if is_number else value

    typers = (
        lambda a: result_type(a),
        lambda a, b: result_type(a, b),
        lambda a, b, c: result_type(a, b, c),
    )
    type_callable(function)(lambda context: typers[count - 1])
    lower_builtin(function, LanesType, *[types.Any] * (count - 1))(lower)
    if count == 2:
        lower_builtin(function, types.Number, LanesType)(lower)


def _suffix(lanes: Any) -> str:
    return f"v{lanes.type.count}{lanes.type.element.intrinsic_name}"


def _instruction(name: str) -> Emitter:
    return lambda builder, *operands: getattr(builder, name)(*operands, flags=["contract"])


def _intrinsic(name: str) -> Emitter:
    def emit(builder: Any, *operands: Any) -> Any:
        first = operands[0]
        return call_llvm(builder, f"llvm.{name}.{_suffix(first)}", first.type, list(operands))

    return emit


def _choice(comparison: str) -> Emitter:
    return lambda builder, *pair: builder.select(builder.fcmp_ordered(comparison, *pair), *pair)


def _where_zero(builder: Any, test: Any, zero: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("==", test, test.type(None)), zero, otherwise)


def _total(builder: Any, lanes: Any) -> Any:
    name, zero = f"llvm.vector.reduce.fadd.{_suffix(lanes)}", lanes.type.element(-0.0)
    return call_llvm(builder, name, zero.type, [zero, lanes], fastmath=("reassoc",))


def _largest(builder: Any, lanes: Any) -> Any:
    name = f"llvm.vector.reduce.fmax.{_suffix(lanes)}"
    return call_llvm(builder, name, lanes.type.element, [lanes], fastmath=("nnan",))


def _any_above(builder: Any, lanes: Any, limits: Any) -> Any:
    bits = builder.bitcast(builder.fcmp_ordered(">", lanes, limits), ir.IntType(lanes.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _single(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return convert(context, builder, args[0], signature.args[0], signature.return_type)


type_callable(single)(lambda context: lambda lanes: LanesType(types.float32, lanes.width))
lower_builtin(single, LanesType)(_single)
for _operation, _name in [
    (operator.add, "fadd"),
    (operator.iadd, "fadd"),
    (operator.sub, "fsub"),
    (operator.isub, "fsub"),
    (operator.mul, "fmul"),
    (operator.truediv, "fdiv"),
]:
    _define(_operation, 2, _instruction(_name))
_define(operator.neg, 1, _instruction("fneg"))
_define(abs, 1, _intrinsic("fabs"))
_define(square_root, 1, _intrinsic("sqrt"))
_define(with_sign, 2, _intrinsic("copysign"))
_define(larger, 2, _choice(">"))
_define(smaller, 2, _choice("<"))
_define(where_zero, 3, _where_zero)
_define(total, 1, _total, types.float64)
_define(largest, 1, _largest, types.float64)
_define(any_above, 2, _any_above, types.boolean)
