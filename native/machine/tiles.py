"""The inner loop of a matrix product: a tile of the result, summed in registers.

How many rows a tile has depends on the processor, so the loop is written out here in LLVM's terms.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from .internals import cgutils, has_wide_registers
from .lanes import WIDTH
from .vectors import FloatVector, IntVector, VectorType, address, as_array, check_range

TILE = 8 if has_wide_registers() else 4  # rows; enough sums in flight to keep the processor busy
CACHE_LINE = 64
_AHEAD = 4 * CACHE_LINE
_INT, _LONG = ir.IntType(32), ir.IntType(64)


def add_tile(
    out: FloatVector,
    out_rows: IntVector,
    left: FloatVector,
    left_rows: IntVector,
    right: FloatVector,
    step: int,
    depth: int,
    width: int,
) -> None:
    """Set ``out += left @ right`` for the first TILE of the listed rows.

    ``right`` has ``depth`` rows, ``step`` apart, and ``width`` is a whole number of lanes. This
    body serves under NUMBA_DISABLE_JIT=1.
    """
    for i in range(min(len(left_rows), TILE)):
        row = as_array(out)[out_rows[i] :][:width]
        for k in range(depth):
            row += left[left_rows[i] + k] * as_array(right)[k * step :][:width]


def emit_tile(
    builder: Any,
    outs: Sequence[Any],
    rows: Sequence[Any],
    place: Callable[[Any], Any],
    terms: Any,
    term_step: Any,
    depth: Any,
    lanes: int,
    prefetch: bool = False,
) -> None:
    """Emit ``outs[i][:lanes] += Σ rows[i][place(k)] · terms[k·term_step:][:lanes]`` over k.

    These are pointers. One may be listed twice, since all are read before any is written.
    """
    number = terms.type.pointee
    kind = ir.VectorType(number, lanes)
    name = f"llvm.fmuladd.v{lanes}{number.intrinsic_name}"
    fused = cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind] * 3), name)
    targets = [builder.bitcast(out, kind.as_pointer()) for out in outs]
    sums = [cgutils.alloca_once_value(builder, builder.load(each, align=1)) for each in targets]
    with cgutils.for_range(builder, depth) as loop:
        first = builder.gep(terms, [builder.mul(loop.index, term_step)])
        vector = builder.load(builder.bitcast(first, kind.as_pointer()), align=1)
        along = place(loop.index)
        cells = [builder.gep(row, [along]) for row in rows]
        if prefetch:
            _emit_prefetch(builder, cells[0])
        for cell, total in zip(cells, sums, strict=True):
            value = builder.load(cell)
            if value.type != number:
                value = builder.fpext(value, number)
            alone = builder.insert_element(kind(ir.Undefined), value, _INT(0))
            spread = builder.shuffle_vector(alone, alone, ir.VectorType(_INT, lanes)([0] * lanes))
            builder.store(builder.call(fused, [spread, vector, builder.load(total)]), total)
    for target, total in zip(targets, sums, strict=True):
        builder.store(builder.load(total), target, align=1)


def tile_rows(builder: Any, first: Any, count: int, end: Any) -> list[Any]:
    """Emit ``count`` indices from ``first`` on. From ``end`` on, the last one is repeated."""
    last = builder.sub(end, _LONG(1))
    indices = [builder.add(first, _LONG(k)) for k in range(count)]
    return [builder.select(builder.icmp_signed("<", i, last), i, last) for i in indices]


def _emit_prefetch(builder: Any, cell: Any) -> None:
    """Ask for memory that a later tile will read; the processor cannot follow so many streams."""
    byte = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [byte, _INT, _INT, _INT])
    prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    ahead = builder.gep(builder.bitcast(cell, byte), [_INT(_AHEAD)])
    for_reading, kept_near, as_data = _INT(0), _INT(3), _INT(1)
    builder.call(prefetch, [ahead, for_reading, kept_near, as_data])


def _add_tile(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    out, out_rows, left, left_rows, right, step, depth, width = args

    def row_of(matrix: Any, starts: Any, index: Any, length: Any) -> Any:
        check_range(context, builder, starts, index, builder.add(index, _LONG(1)))
        start = builder.load(address(builder, starts, index))
        check_range(context, builder, matrix, start, builder.add(start, length))
        return address(builder, matrix, start)

    indices = tile_rows(builder, _LONG(0), TILE, builder.extract_value(left_rows, 1))
    outs = [row_of(out, out_rows, i, width) for i in indices]
    rows = [row_of(left, left_rows, i, depth) for i in indices]
    last_row = builder.mul(builder.sub(depth, _LONG(1)), step)
    check_range(context, builder, right, last_row, builder.add(last_row, width))
    with cgutils.for_range_slice(builder, _LONG(0), width, _LONG(WIDTH)) as (lane, _):
        here = [builder.gep(each, [lane]) for each in outs]
        terms = address(builder, right, lane)
        emit_tile(builder, here, rows, lambda k: k, terms, step, depth, WIDTH)
    return context.get_dummy_value()


def _type_add_tile(
    out: Any,
    out_rows: Any,
    left: Any,
    left_rows: Any,
    right: Any,
    step: Any,
    depth: Any,
    width: Any,
) -> Any:
    doubles = out == left == right == VectorType(types.float64)
    return types.none if doubles and out_rows == left_rows == VectorType(types.int64) else None


type_callable(add_tile)(lambda context: _type_add_tile)
lower_builtin(add_tile, *[VectorType] * 5, *[types.int64] * 3)(_add_tile)
