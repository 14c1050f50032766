"""A large matrix times a few dozen vectors, on as many threads as BLAS may use.

BLAS would first copy the matrix, which for so few vectors takes longer than the product. Each sum
is made by one thread in a fixed order, so the result does not depend on how many there are.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from os import getpid
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from ..constants import ACROSS_DEPTH, ALONG_DEPTH, SHARED_PRODUCT
from ..machine import LANES, entry, kernel
from ..machine.internals import cgutils, has_wide_registers
from ..machine.tiles import CACHE_LINE, emit_tile, tile_rows

type Array = NDArray[Any]

FULL, LOWER, UPPER = range(3)  # where the matrix may be nonzero
# The rows of a tile, and the bytes of each, whose running sums fit in the registers.
ROWS, _TILE_BYTES = (8, 2 * CACHE_LINE) if has_wide_registers() else (6, CACHE_LINE)
_TURN, _LONG_TURN = 96, 384  # rows that a thread takes at a time; multiples of either ROWS
_LONGEST_TURN = 2048  # rows whose sums stay in the second cache


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Return zeros that start on a cache line, so that no lane straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return np.asarray(memory[start : start + size].view(dtype).reshape(shape))


def multiply(
    matrix: Array, vectors: Array, threads: int, shape: int = FULL, out: Array | None = None
) -> Array:
    """Return ``matrix @ vectors`` in the precision of the vectors, or write it to ``out``.

    The vectors are the columns of a C-ordered array, and their count is a multiple of LANES.
    """
    if out is None:
        out = aligned_zeros((len(matrix), vectors.shape[1]), vectors.dtype)
    else:
        out.fill(0)
    # One type of array means one compilation, whatever the order and the flags of the matrix.
    first = matrix[:1, :1].reshape(-1)
    first.flags.writeable = False
    row_step, step = (stride // matrix.itemsize for stride in matrix.strides)
    share = partial(_add_share, out, first, row_step, step, vectors, shape)
    share_out(share, 1 if matrix.size * vectors[:1].nbytes < SHARED_PRODUCT else threads)
    return out


def share_out(work: Callable[[int, int], None], threads: int) -> None:
    """Call ``work(thread, threads)`` on each thread, of which this is the first."""
    others = [_pool(threads, getpid()).submit(work, k, threads) for k in range(1, threads)]
    work(0, threads)
    for other in others:
        other.result()


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Threads do not survive a fork, so each process has its own."""
    return ThreadPoolExecutor(threads - 1)


@entry
def _add_share(
    out: Array,
    first: Array,
    row_step: int,
    step: int,
    vectors: Array,
    shape: int,
    thread: int,
    threads: int,
) -> None:
    """Add one thread's rows of the product. The matrix is given by its first cell and its steps."""
    n_rows, depth = len(out), len(vectors)
    # Across a matrix's memory order, only so many streams of reads are fetched ahead.
    stretch = ALONG_DEPTH if step == 1 else ACROSS_DEPTH
    turn = _TURN if step == 1 else _LONG_TURN
    band = n_rows
    if step != 1 and shape == FULL:  # unbroken stretches of memory, whose sums stay in cache
        n_bands = -(-n_rows // (threads * _LONGEST_TURN))
        turn = -(-n_rows // (n_bands * threads * ROWS)) * ROWS
        band = threads * turn
    for band_top in range(0, n_rows, band):
        for begin in range(0, depth, stretch):
            band_end = min(band_top + band, n_rows)
            for top in range(band_top + thread * turn, band_end, threads * turn):
                for row in range(top, min(top + turn, n_rows), ROWS):
                    start, stop = _nonzero_terms(shape, row, begin, min(begin + stretch, depth))
                    if start < stop:
                        add_rows(out, first, row_step, step, vectors, row, start, stop)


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
    step: int,
    vectors: Array,
    row: int,
    start: int,
    stop: int,
) -> None:
    """Add to ROWS rows of the product their terms from ``start`` to ``stop``.

    This body serves under NUMBA_DISABLE_JIT=1, and `_in_registers` otherwise.
    """
    strides = row_step * first.itemsize, step * first.itemsize
    matrix = np.lib.stride_tricks.as_strided(first, (len(out), len(vectors)), strides)
    out[row : row + ROWS] += matrix[row : row + ROWS, start:stop] @ vectors[start:stop]


@overload(add_rows, inline="always")  # type: ignore[untyped-decorator]
def _compiled_add_rows(
    out: Any, first: Any, row_step: Any, step: Any, vectors: Any, row: Any, start: Any, stop: Any
) -> Any:
    def implementation(
        out: Any,
        first: Any,
        row_step: Any,
        step: Any,
        vectors: Any,
        row: Any,
        start: Any,
        stop: Any,
    ) -> Any:
        _in_registers(out, first, row_step, step, vectors, row, start, stop)

    return implementation


@intrinsic  # type: ignore[untyped-decorator]
def _in_registers(
    typing: Any,
    out: Any,
    first: Any,
    row_step: Any,
    step: Any,
    vectors: Any,
    row: Any,
    start: Any,
    stop: Any,
) -> Any:
    long = types.int64
    return types.none(out, first, long, long, vectors, long, long, long), _emit_rows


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
    out, matrix, vectors = (
        context.make_array(signature.args[k])(context, builder, args[k]) for k in (0, 1, 4)
    )
    _, _, row_step, step, _, first_row, start, stop = args
    n_rows, width = cgutils.unpack_tuple(builder, out.shape)

    def cell(array: Any, row: Any, row_length: Any, place: Any) -> Any:
        return builder.gep(array.data, [builder.add(builder.mul(row, row_length), place)])

    indices = tile_rows(builder, first_row, ROWS, n_rows)
    outs = [cell(out, row, width, lane) for row in indices]
    rows = [cell(matrix, row, row_step, builder.mul(start, step)) for row in indices]
    terms, depth = cell(vectors, start, width, lane), builder.sub(stop, start)
    emit_tile(builder, outs, rows, step, terms, width, depth, lanes, prefetch=True)
