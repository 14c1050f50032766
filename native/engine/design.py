"""Products with the standardised columns of the coordinates in use.

A coordinate is one coefficient: a column and an output (a multinomial class). A vector over the
rows holds each output in turn, ``stride`` apart. Column p is the intercept's.
"""

from __future__ import annotations

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import Struct
from .algebra import add_dots, add_rows, clear
from .storage import SPARSE, Storage, copy_column, sparse_add, sparse_dot

BATCH = 16  # the most vectors that `correlate` takes at once
_CACHE_CELLS = 4096  # what stays in the fastest cache while several vectors pass over it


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
    span = design.outputs * design.stride
    n_vectors = len(vectors) // span
    for output in range(design.outputs):
        count = _pick(design, coordinates, output)
        if design.storage.order == SPARSE:
            for v in range(n_vectors):
                rows = vectors[v * span + output * design.stride :]
                _sparse_products(design.values[v * count :], design, design.picked[:count], rows)
        else:
            _pool_products(design, design.picked[:count], vectors[output * design.stride :], span)
        for v in range(n_vectors):
            for i in range(count):
                out[v * len(coordinates) + design.places[i]] = design.values[v * count + i]


@kernel
def _pool_products(design: Design, slots: Ints, vectors: Floats, span: int) -> None:
    count, stride = len(slots), design.stride
    n_vectors = (len(vectors) + span - 1) // span
    height = stride if n_vectors == 1 else min(stride, _CACHE_CELLS // 4)
    width = max(count, 1) if n_vectors == 1 else _CACHE_CELLS // height // 4 * 4
    clear(design.values[: n_vectors * count])
    for top in range(0, stride, height):
        for left in range(0, count, width):
            tile = slots[left : min(left + width, count)]
            for v in range(n_vectors):
                rows = vectors[v * span + top : v * span + min(top + height, stride)]
                add_dots(design.values[v * count + left :], design.pool[top:], tile, rows)


@kernel
def _sparse_products(out: Floats, design: Design, columns: Ints, vector: Floats) -> None:
    storage, summed = design.storage, 0.0
    for row in range(storage.n):
        summed += vector[row]
    for i in range(len(columns)):
        column = columns[i]
        raw = sparse_dot(storage, column, vector) if column < storage.p else 0.0
        out[i] = (raw - summed * design.center[column]) * design.factor[column]
