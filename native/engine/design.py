"""Products with the standardised columns of the coordinates in use.

A coordinate is one coefficient: a column and an output (a multinomial class). A vector over the
rows holds each output in turn, ``stride`` apart. Column p is the intercept's.
"""

from __future__ import annotations

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import WIDTH, Struct
from .algebra import add_dots, add_products, add_rows, clear
from .storage import SPARSE, Storage, copy_column, sparse_add, sparse_dot

TILE_ROWS = 2048
_WORTH_LANES = 3  # vectors, from which it pays to take them a lane at a time


class Design(Struct):
    storage: Storage
    outputs: int
    stride: int
    column: Ints  # of each coordinate
    output: Ints
    center: Floats  # of each column; the intercept's is −1, on a column of zeros
    factor: Floats  # 1 / scale
    length: Floats  # the root mean square, once standardised
    cost: float  # nanoseconds for one product with one column
    pool: Floats  # copies of dense columns, standardised and padded
    pooled: int  # how many of its cells are taken
    slot: Ints  # where each column lies in the pool, or −1
    picked: Ints  # scratch, with room for the working set
    places: Ints
    values: Floats
    lanes: Ints  # multiples of WIDTH
    tile: Floats  # some rows of several vectors, a lane to a row


@kernel
def load_columns(design: Design, coordinates: Ints) -> bool:
    """Copy columns into the pool. Returns False if it fills up."""
    storage = design.storage
    for i in range(len(coordinates) if storage.order != SPARSE else 0):
        column = design.column[coordinates[i]]
        if design.slot[column] >= 0:
            continue
        if design.pooled == len(design.pool):
            return False
        out = design.pool[design.pooled : design.pooled + design.stride]
        design.slot[column] = design.pooled
        design.pooled += design.stride
        if column < storage.p:
            copy_column(out, storage, column, design.center[column], design.factor[column])
        else:
            for row in range(storage.n):
                out[row] = design.factor[column]
    return True


@kernel
def empty_pool(design: Design) -> None:
    design.pooled = 0
    for column in range(len(design.slot)):
        design.slot[column] = -1


@kernel
def _pick(design: Design, coordinates: Ints, output: int) -> int:
    """List where one output's coordinates lie: in the pool (or in X), and in ``coordinates``."""
    count = 0
    for i in range(len(coordinates)):
        if design.outputs == 1 or design.output[coordinates[i]] == output:
            column = design.column[coordinates[i]]
            design.picked[count] = column if design.storage.order == SPARSE else design.slot[column]
            design.places[count] = i
            count += 1
    return count


@kernel
def combine(out: Floats, design: Design, coordinates: Ints, factors: Floats) -> None:
    """Set ``out = Z[:, coordinates] @ factors``."""
    clear(out)
    for output in range(design.outputs):
        count = _pick(design, coordinates, output)
        rows = out[output * design.stride : (output + 1) * design.stride]
        listed, count = count, 0
        for i in range(listed):
            design.picked[count], design.values[count] = design.picked[i], factors[design.places[i]]
            count += design.values[count] != 0
        if design.storage.order != SPARSE:
            add_rows(rows, design.pool, design.picked[:count], design.values)
            continue
        shift = 0.0
        for i in range(count):
            column = design.picked[i]
            factor = design.values[i] * design.factor[column]
            shift += factor * design.center[column]
            if column < design.storage.p:
                sparse_add(rows, factor, design.storage, column)
        for row in range(design.storage.n):
            rows[row] -= shift


@kernel
def correlate(out: Floats, design: Design, coordinates: Ints, vectors: Floats) -> None:
    """Set ``out = vectors @ Z[:, coordinates]``, for one vector or several laid end to end."""
    span, dense = design.outputs * design.stride, design.storage.order != SPARSE
    for output in range(design.outputs):
        picked = design.picked[: _pick(design, coordinates, output)]
        done, n_vectors = 0, len(vectors) // span
        while done < n_vectors:
            rows, together, step = vectors[done * span + output * design.stride :], 1, 1
            if dense and n_vectors - done >= _WORTH_LANES:
                together, step = min(n_vectors - done, WIDTH), WIDTH
                _lane_products(design, picked, rows, together)
            elif dense:
                clear(design.values[: len(picked)])
                add_dots(design.values, design.pool, picked, rows[: design.stride])
            else:
                _sparse_products(design.values, design, picked, rows)
            for v in range(together):
                for i in range(len(picked)):
                    out[done * len(coordinates) + design.places[i]] = design.values[i * step + v]
                done += 1


@kernel
def _lane_products(design: Design, slots: Ints, vectors: Floats, count: int) -> None:
    """Give each column a lane of ``design.values``, for its products with ``count`` vectors."""
    span, tile = design.outputs * design.stride, design.tile
    clear(design.values[: WIDTH * len(slots)])
    for top in range(0, design.stride, TILE_ROWS):
        height = min(design.stride - top, TILE_ROWS)
        for v in range(count):
            for row in range(height):
                tile[row * WIDTH + v] = vectors[v * span + top + row]
        add_products(design.values, design.lanes, design.pool[top:], slots, tile, WIDTH, height)


@kernel
def _sparse_products(out: Floats, design: Design, columns: Ints, vector: Floats) -> None:
    storage, summed = design.storage, 0.0
    for row in range(storage.n):
        summed += vector[row]
    for i in range(len(columns)):
        column = columns[i]
        raw = sparse_dot(storage, column, vector) if column < storage.p else 0.0
        out[i] = (raw - summed * design.center[column]) * design.factor[column]
