"""Squared distances between many points, a tile at a time in vector registers.

Differences are squared directly, so copies lie at exactly 0 and integer data keeps its ties.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload
from numpy.typing import DTypeLike, NDArray

from rbridge.arrays import Floats

from ..machine import aligned_zeros, entry
from ..machine.internals import cgutils, has_wide_registers

# ROWS × TILE_BYTES of running sums fill the vector units and still fit in registers.
ROWS = 4 if has_wide_registers() else 2
TILE_BYTES = 128
# Rows that share one pass over the tiles, and one compiled call. A whole number of tiles.
BATCH = 64


def as_tiles(points: Floats, dtype: DTypeLike, scale: float = 1.0) -> NDArray[Any]:
    """Lay out ``scale * points`` as (tile, coordinate, lane), padded with zeros."""
    lanes = TILE_BYTES // np.dtype(dtype).itemsize
    tiles = aligned_zeros((-(-len(points) // lanes), points.shape[1], lanes), dtype)
    _fill_tiles(points, scale, tiles)
    return tiles


@entry
def _fill_tiles(points: Floats, scale: float, tiles: NDArray[Any]) -> None:
    """Copy each scaled point into its lane."""
    lanes = tiles.shape[2]
    for i in range(len(points)):
        point, tile, lane = points[i], tiles[i // lanes], i % lanes
        for j in range(len(point)):
            tile[j, lane] = scale * point[j]


@entry
def squared_distances(points: Floats, tiles: Floats, out: Floats) -> None:
    """Fill `out` with the squared distances from a batch of points to the tiled ones."""
    lanes = TILE_BYTES // 8
    block = np.empty((ROWS, lanes))
    for tile in range(len(tiles)):
        for first in range(0, len(points), ROWS):
            tile_distances(points[first:], tiles[tile], block)
            for row in range(min(ROWS, len(points) - first)):
                target = out[first + row][tile * lanes : (tile + 1) * lanes]
                for lane in range(len(target)):
                    target[lane] = block[row, lane]


def tile_distances(rows: NDArray[Any], tile: NDArray[Any], out: NDArray[Any]) -> None:
    """Set ``out[r, lane]`` to the squared distance from ``rows[r]`` to that lane, for r < ROWS.

    This body serves under NUMBA_DISABLE_JIT=1, and `_in_registers` otherwise.
    """
    squares = (rows[:ROWS, :, None] - tile) ** 2
    out[: len(squares)] = squares.sum(axis=1)


@overload(tile_distances, inline="always")  # type: ignore[untyped-decorator]
def _compiled_tile_distances(rows: Any, tile: Any, out: Any) -> Any:
    def implementation(rows: Any, tile: Any, out: Any) -> Any:
        _in_registers(rows, tile, out)

    return implementation


@intrinsic  # type: ignore[untyped-decorator]
def _in_registers(_: Any, rows: Any, tile: Any, out: Any) -> Any:
    """numba vectorises only innermost loops, which would keep the running sums in memory."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows_array, tile_array, out_array = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        itemsize = tile.dtype.bitwidth // 8
        vector = ir.VectorType(context.get_value_type(tile.dtype), TILE_BYTES // itemsize)
        zero, first_lane = vector(None), ir.VectorType(cgutils.int32_t, vector.count)(None)
        n_rows, n_coordinates = cgutils.unpack_tuple(builder, rows_array.shape)

        def vector_at(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        # Past the end of `rows`, its first row stands in.
        offsets = [
            builder.select(
                builder.icmp_signed("<", cgutils.intp_t(r), n_rows),
                builder.mul(cgutils.intp_t(r), n_coordinates),
                cgutils.intp_t(0),
            )
            for r in range(ROWS)
        ]
        sums = [cgutils.alloca_once_value(builder, zero) for _ in offsets]
        with cgutils.for_range(builder, n_coordinates) as loop:
            lanes = builder.load(vector_at(tile_array, loop.index), align=itemsize)
            for offset, total in zip(offsets, sums, strict=True):
                value = builder.load(
                    builder.gep(rows_array.data, [builder.add(offset, loop.index)])
                )
                spread = builder.insert_element(zero, value, cgutils.int32_t(0))
                step = builder.fsub(lanes, builder.shuffle_vector(spread, zero, first_lane))
                square = builder.fmul(step, step, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), square, flags=["contract"]), total)
        for r, total in enumerate(sums):
            target = vector_at(out_array, cgutils.intp_t(r))
            builder.store(builder.load(total), target, align=itemsize)

    matrix = types.Array(tile.dtype, 2, "C")
    return types.void(matrix, matrix, matrix), generate
