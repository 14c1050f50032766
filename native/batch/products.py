"""A large matrix times a few dozen vectors.

BLAS would first copy the matrix, which for so few vectors takes longer than the product. Each sum
is made by one thread in a fixed order, so the result does not depend on how many there are.
"""

from math import sqrt
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from rbridge.arrays import Ints

from ..constants import ACROSS_DEPTH, ALONG_DEPTH, LANE_CELL
from ..machine import LANES, Team, aligned_zeros, entry, kernel, share
from ..machine.internals import cgutils, has_wide_registers
from ..machine.tiles import CACHE_LINE, emit_tile, tile_rows

type Array = NDArray[Any]

FULL, LOWER, UPPER = range(3)  # where the matrix may be nonzero
# The rows of a tile, and the bytes of each, whose running sums fit in the registers.
ROWS, _TILE_BYTES = (8, 2 * CACHE_LINE) if has_wide_registers() else (6, CACHE_LINE)
# Multiples of either ROWS:
_BAND = 2016  # rows whose sums stay in the second cache
_ACROSS_ROWS = 240  # enough for a column's stretch of memory to be fetched ahead


def multiply(
    matrix: Array, vectors: Array, team: Team, shape: int = FULL, columns: Ints | None = None
) -> Array:
    """Return ``matrix[:, columns] @ vectors`` in the precision of the vectors.

    The vectors are the columns of a C-ordered array, and their count is a multiple of LANES.
    """
    out = aligned_zeros((len(matrix), vectors.shape[1]), vectors.dtype)
    # One type of array means one compilation, whatever the order and the flags of the matrix.
    first = matrix[:1, :1].reshape(-1)
    first.flags.writeable = False
    row_step, step = (stride // matrix.itemsize for stride in matrix.strides)
    places = step * (np.arange(len(vectors)) if columns is None else columns)
    _multiply(out, first, row_step, places, vectors, shape, team)
    return out


@entry
def _multiply(
    out: Array, first: Array, row_step: int, places: Ints, vectors: Array, shape: int, team: Team
) -> None:
    """The matrix is given by its first cell, and by where its rows and columns lie from there."""
    cost, unit = LANE_CELL * out.size / LANES * len(vectors), _unit(row_step)
    arguments = out, first, row_step, places, vectors, shape
    share(team, cost, (len(out) + unit - 1) // unit, _add_units, arguments)


@kernel
def _unit(row_step: int) -> int:
    """Return how many rows a thread takes at least."""
    return _ACROSS_ROWS if row_step == 1 else ROWS


@kernel
def _add_units(
    first_unit: int,
    end_unit: int,
    out: Array,
    first: Array,
    row_step: int,
    places: Ints,
    vectors: Array,
    shape: int,
) -> None:
    unit, n_rows = _unit(row_step), len(out)
    units = (n_rows + unit - 1) // unit
    top, end = unit * _by_area(shape, first_unit, units), unit * _by_area(shape, end_unit, units)
    end = min(end, n_rows)
    # Across a matrix's memory order, only so many streams of reads are fetched ahead.
    stretch, depth = ACROSS_DEPTH if row_step == 1 else ALONG_DEPTH, len(vectors)
    for band in range(top, end, _BAND):
        for begin in range(0, depth, stretch):
            for row in range(band, min(band + _BAND, end), ROWS):
                start, stop = _nonzero_terms(shape, row, begin, min(begin + stretch, depth))
                if start < stop:
                    add_rows(out, first, row_step, places, vectors, row, start, stop)


@kernel
def _by_area(shape: int, unit: int, units: int) -> int:
    """Move a boundary between rows, so that equal ranges have equal parts of a triangle."""
    if shape == LOWER:
        return int(sqrt(unit * units))
    return units - int(sqrt((units - unit) * units)) if shape == UPPER else unit


@kernel
def _nonzero_terms(shape: int, row: int, start: int, stop: int) -> tuple[int, int]:
    """Narrow a range of terms to where a triangle is nonzero, in ROWS rows from this one."""
    if shape == UPPER:
        return max(start, row), stop
    return start, min(stop, row + ROWS) if shape == LOWER else stop


def add_rows(
    out: Array,
    first: Array,
    row_step: int,
    places: Ints,
    vectors: Array,
    row: int,
    start: int,
    stop: int,
) -> None:
    """Add to ROWS rows of the product their terms from ``start`` to ``stop``.

    This body serves under NUMBA_DISABLE_JIT=1, and `_in_registers` otherwise.
    """
    cells = row_step * np.arange(row, min(row + ROWS, len(out)))[:, None] + places[start:stop]
    memory = np.lib.stride_tricks.as_strided(first, (cells.max() + 1,), (first.itemsize,))
    out[row : row + ROWS] += memory[cells] @ vectors[start:stop]


@overload(add_rows, inline="always")  # type: ignore[untyped-decorator]
def _compiled_add_rows(
    out: Any, first: Any, row_step: Any, places: Any, vectors: Any, row: Any, start: Any, stop: Any
) -> Any:
    def implementation(
        out: Any,
        first: Any,
        row_step: Any,
        places: Any,
        vectors: Any,
        row: Any,
        start: Any,
        stop: Any,
    ) -> Any:
        _in_registers(out, first, row_step, places, vectors, row, start, stop)

    return implementation


@intrinsic  # type: ignore[untyped-decorator]
def _in_registers(
    typing: Any,
    out: Any,
    first: Any,
    row_step: Any,
    places: Any,
    vectors: Any,
    row: Any,
    start: Any,
    stop: Any,
) -> Any:
    long = types.int64
    return types.none(out, first, long, places, vectors, long, long, long), _emit_rows


def _emit_rows(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Go across the vectors in whole tiles, and end with a narrow one if that is left."""
    out = context.make_array(signature.args[0])(context, builder, args[0])
    width, long = builder.extract_value(out.shape, 1), args[2].type
    lanes = _TILE_BYTES * 8 // signature.args[0].dtype.bitwidth
    rest = builder.srem(width, long(lanes))
    whole = builder.sub(width, rest)
    with cgutils.for_range_slice(builder, long(0), whole, long(lanes)) as (lane, _):
        _emit_tile(context, builder, signature, args, lane, lanes)
    if lanes > LANES:
        with builder.if_then(builder.icmp_signed(">", rest, long(0))):
            _emit_tile(context, builder, signature, args, whole, LANES)
    return context.get_dummy_value()


def _emit_tile(
    context: Any, builder: Any, signature: Any, args: Any, lane: Any, lanes: int
) -> None:
    out, matrix, places, vectors = (
        context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 1, 3, 4)
    )
    _, _, row_step, _, _, first_row, start, stop = args
    n_rows, width = cgutils.unpack_tuple(builder, out.shape)

    def cell(array: Any, row: Any, row_length: Any, place: Any) -> Any:
        return builder.gep(array.data, [builder.add(builder.mul(row, row_length), place)])

    def place(k: Any) -> Any:
        return builder.load(builder.gep(places.data, [builder.add(start, k)]))

    indices = tile_rows(builder, first_row, ROWS, n_rows)
    outs = [cell(out, row, width, lane) for row in indices]
    rows = [builder.gep(matrix.data, [builder.mul(row, row_step)]) for row in indices]
    terms, depth = cell(vectors, start, width, lane), builder.sub(stop, start)
    emit_tile(builder, outs, rows, place, terms, width, depth, lanes, prefetch=True)
