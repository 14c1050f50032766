"""Eight doubles at a time, on any processor.

Columns here are a few dozen numbers long, and an auto-vectorised loop would spend most of its time
on the remainder. The numpy bodies here serve under NUMBA_DISABLE_JIT=1, where kernels can be
stepped through.
"""

import math
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from .arithmetic import Lanes, LanesType, call_llvm, convert, repeat
from .internals import cgutils
from .vectors import FlagVector, FloatVector, VectorType, address, as_array, check_range

WIDTH = 8

_INT, _LONG = ir.IntType(32), ir.IntType(64)
_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)

_EXP_LIMIT = 750.0  # beyond it, the exponential is 0 or infinity
_EXP_DEGREE = 11  # of a Chebyshev series that is exact to rounding within log(2) / 2 of zero
_LOG_2_HEAD, _LOG_2_TAIL = 0.6931471803691238, 1.9082149292705877e-10  # the head times k is exact
_LOG_TERMS = 11  # of the series of atanh, which is then exact to rounding within 0.172 of zero
_EXPONENT_BIAS, _FRACTION_BITS = 1023, 52  # of a double

_LANES = LanesType(types.float64, WIDTH)


def load(vector: FloatVector | FlagVector, start: int, stop: int) -> Lanes:
    """Return ``vector[start:start + WIDTH]`` with zeros from ``stop`` on.

    Compiled, the lanes are singles unless the vector holds doubles.
    """
    present = as_array(vector)[start : min(start + WIDTH, stop)]
    return np.append(present, np.zeros(WIDTH - len(present)))


def store(vector: FloatVector, start: int, stop: int, lanes: Lanes) -> None:
    """Write ``vector[start:start + WIDTH]``, but nothing from ``stop`` on."""
    as_array(vector)[start : min(start + WIDTH, stop)] = lanes[: stop - start]


def add_totals(vector: FloatVector, start: int, four: tuple[Lanes, ...]) -> None:
    """Add the sums of four lanes to four elements, in half the steps of four `total` calls."""
    as_array(vector)[start : start + 4] += np.sum(four, axis=1)


def splat(value: float) -> Lanes:
    """Return a number in every lane."""
    return np.full(WIDTH, value)


def exponential(lanes: Lanes) -> Lanes:
    """Return e to the power of each lane, to within a unit or two in the last place."""
    with np.errstate(over="ignore"):
        return np.exp(lanes)


def logarithm(lanes: Lanes) -> Lanes:
    """Return the natural logarithm of each lane, which must be a positive normal number."""
    return np.log(lanes)


def _window(context: Any, builder: Any, args: Any) -> tuple[Any, Any, Any]:
    """Return the pointer to some lanes, whether they all exist, and how many do."""
    vector, start, stop = args[:3]
    check_range(context, builder, vector, start, stop)
    first = address(builder, vector, start)
    pointer = builder.bitcast(first, ir.VectorType(first.type.pointee, WIDTH).as_pointer())
    left = builder.sub(stop, start)
    return pointer, builder.icmp_signed(">=", left, _LONG(WIDTH)), left


def _mask(builder: Any, count: Any) -> Any:
    places = ir.VectorType(_LONG, WIDTH)(list(range(WIDTH)))
    return builder.icmp_signed("<", places, repeat(builder, count, WIDTH))


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, whole, left = _window(context, builder, args)
    kind, dtype = pointer.type.pointee, signature.args[0].dtype
    result = cgutils.alloca_once(builder, kind)
    with builder.if_else(whole, likely=True) as (then, otherwise):
        with then:
            builder.store(builder.load(pointer, align=1), result)
        with otherwise:
            name = f"llvm.masked.load.v{WIDTH}{kind.element.intrinsic_name}.p0"
            builder.store(
                call_llvm(
                    builder, name, kind, [pointer, _INT(1), _mask(builder, left), kind(None)]
                ),
                result,
            )
    if isinstance(dtype, types.Float):
        return builder.load(result)
    return builder.sitofp(builder.load(result), context.get_value_type(signature.return_type))


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, whole, left = _window(context, builder, args)
    wanted = LanesType(signature.args[0].dtype, WIDTH)
    lanes = convert(context, builder, args[3], signature.args[3], wanted)
    with builder.if_else(whole, likely=True) as (then, otherwise):
        with then:
            builder.store(lanes, pointer, align=1)
        with otherwise:
            name = f"llvm.masked.store.v{WIDTH}{lanes.type.element.intrinsic_name}.p0"
            call_llvm(builder, name, ir.VoidType(), [lanes, pointer, _INT(1), _mask(builder, left)])
    return context.get_dummy_value()


def _add_totals(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Each fold adds half of what is left of two lanes to the other half."""

    def fold(left: Any, right: Any, *halves: list[int]) -> Any:
        picks = (ir.VectorType(_INT, 4)(half) for half in halves)
        return builder.fadd(*(builder.shuffle_vector(left, right, pick) for pick in picks))

    vector, start, four = args
    wanted, given = LanesType(signature.args[0].dtype, WIDTH), signature.args[2].dtype
    lanes = (
        convert(context, builder, each, given, wanted)
        for each in cgutils.unpack_tuple(builder, four)
    )
    a, b, c, d = (fold(each, each, [0, 1, 2, 3], [4, 5, 6, 7]) for each in lanes)
    pairs = (fold(*pair, [0, 4, 2, 6], [1, 5, 3, 7]) for pair in ((a, b), (c, d)))
    sums = fold(next(pairs), next(pairs), [0, 1, 4, 5], [2, 3, 6, 7])
    check_range(context, builder, vector, start, builder.add(start, _LONG(4)))
    place = builder.bitcast(address(builder, vector, start), sums.type.as_pointer())
    builder.store(builder.fadd(builder.load(place, align=1), sums), place, align=1)
    return context.get_dummy_value()


def _splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return repeat(builder, args[0], WIDTH)


@cache
def _exponential_series() -> list[float]:
    """Return the coefficients of r², r³ and so on in exp(r), for r within log(2) / 2 of zero."""
    from numpy.polynomial import Chebyshev, Polynomial

    taylor = Polynomial([1 / math.factorial(d) for d in range(2, 2 * _EXP_DEGREE)])
    near_zero = taylor.convert(domain=[-math.log(2) / 2, math.log(2) / 2], kind=Chebyshev)
    return list(near_zero.cutdeg(_EXP_DEGREE - 2).convert(kind=Polynomial).coef)


def _exponential(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Write x as k log(2) + r, sum the series of exp(r), and add k to its exponent."""

    def doubles(value: float) -> Any:
        return _DOUBLES([value] * WIDTH)

    def multiply_add(*operands: Any) -> Any:
        return call_llvm(builder, f"llvm.fmuladd.v{WIDTH}f64", _DOUBLES, list(operands))

    x = args[0]
    for beyond, limit in ((">", doubles(_EXP_LIMIT)), ("<", doubles(-_EXP_LIMIT))):
        x = builder.select(builder.fcmp_ordered(beyond, x, limit), limit, x)  # NaN stays
    in_twos = builder.fmul(x, doubles(1 / math.log(2)))
    k = call_llvm(builder, f"llvm.rint.v{WIDTH}f64", _DOUBLES, [in_twos])
    r = multiply_add(k, doubles(-_LOG_2_TAIL), multiply_add(k, doubles(-_LOG_2_HEAD), x))
    # Estrin's scheme joins the terms in pairs, so that few steps have to wait on each other.
    terms, power = [doubles(each) for each in _exponential_series()], r
    while len(terms) > 1:
        pairs = zip(terms[::2], terms[1::2], strict=False)
        unpaired = terms[-1:] if len(terms) % 2 else []
        terms = [multiply_add(high, power, low) for low, high in pairs] + unpaired
        power = builder.fmul(power, power)
    result = multiply_add(multiply_add(terms[0], r, doubles(1.0)), r, doubles(1.0))

    # 2 to the k itself may be out of range, so it is applied in two halves. The sum of their
    # biased exponents is in the last bits of a double that is too large to have a fraction.
    longs = ir.VectorType(_LONG, WIDTH)
    both = builder.fadd(k, doubles(2.0**_FRACTION_BITS + 2 * _EXPONENT_BIAS))
    both = builder.bitcast(both, longs)
    half = builder.lshr(both, longs([1] * WIDTH))
    for exponent in (half, builder.sub(both, half)):
        scale = builder.bitcast(builder.shl(exponent, longs([_FRACTION_BITS] * WIDTH)), _DOUBLES)
        result = multiply_add(result, scale, doubles(0.0))
    return result


def _logarithm(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Write x as m times 2 to the k, with m within a factor of √2 of 1, and sum log(m)'s series."""
    longs, x = ir.VectorType(_LONG, WIDTH), args[0]

    def doubles(value: float) -> Any:
        return _DOUBLES([value] * WIDTH)

    bits, fraction = builder.bitcast(x, longs), longs([_FRACTION_BITS] * WIDTH)
    lowest = builder.bitcast(doubles(math.sqrt(0.5)), longs)
    k = builder.ashr(builder.sub(bits, lowest), fraction)
    m = builder.bitcast(builder.sub(bits, builder.shl(k, fraction)), _DOUBLES)
    s = builder.fdiv(builder.fsub(m, doubles(1.0)), builder.fadd(m, doubles(1.0)))
    square, series = builder.fmul(s, s), doubles(0.0)
    for term in reversed(range(_LOG_TERMS)):
        series = builder.fadd(builder.fmul(series, square), doubles(2 / (2 * term + 1)))
    twos = builder.sitofp(builder.trunc(k, ir.VectorType(_INT, WIDTH)), _DOUBLES)
    result = builder.fadd(builder.fmul(twos, doubles(math.log(2))), builder.fmul(s, series))
    return builder.select(builder.fcmp_ordered("==", x, x), result, x)  # NaN stays


def _type_load(vector: Any, start: Any, stop: Any) -> Any:
    if vector == VectorType(types.float64):
        return _LANES
    narrow = map(VectorType, (types.float32, types.int16, types.bool_))
    return LanesType(types.float32, WIDTH) if vector in narrow else None


def _type_store(vector: Any, start: Any, stop: Any, lanes: Any) -> Any:
    return types.none if vector in map(VectorType, (types.float64, types.float32)) else None


type_callable(load)(lambda context: _type_load)
type_callable(store)(lambda context: _type_store)
type_callable(add_totals)(lambda context: lambda vector, start, four: types.none)
type_callable(splat)(lambda context: lambda value: _LANES)
type_callable(exponential)(lambda context: lambda lanes: _LANES)
type_callable(logarithm)(lambda context: lambda lanes: _LANES)
lower_builtin(exponential, _LANES)(_exponential)
lower_builtin(logarithm, _LANES)(_logarithm)
lower_builtin(load, VectorType, types.Integer, types.Integer)(_load)
lower_builtin(store, VectorType, types.Integer, types.Integer, LanesType)(_store)
lower_builtin(add_totals, VectorType, types.Integer, types.UniTuple)(_add_totals)
lower_builtin(splat, types.float64)(_splat)
