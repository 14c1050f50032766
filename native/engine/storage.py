"""The caller's matrix, read where it lies: by column or by row, single or double, or sparse."""

import numpy as np

from rbridge.arrays import Matrix
from rbridge.inputs import is_sparse

from ..constants import CACHED_CELLS, DENSE_CELL
from ..machine import (
    WIDTH,
    FloatVector,
    IndexVector,
    IntVector,
    ShortVector,
    SingleVector,
    Struct,
    Team,
    kernel,
    share,
)
from .algebra import add_dots, add_rows, clear
from .shared_algebra import count_stretches, stretch_cells

BY_COLUMN, BY_ROW, SPARSE = range(3)
_FIELDS = {np.float64: "doubles", np.float32: "singles", np.int16: "shorts"}


class Storage(Struct):
    order: int
    n: int
    p: int
    doubles: FloatVector  # only one of these three is not empty
    singles: SingleVector
    shorts: ShortVector  # a coarse copy, which only full passes read
    lines: IntVector  # where each column (each row, if BY_ROW) starts
    rows: IndexVector  # of each stored value, if SPARSE


def wrap(X: Matrix) -> Storage:
    """Point at X without copying it."""
    n, p = X.shape
    if is_sparse(X):
        return Storage(order=SPARSE, n=n, p=p, doubles=X.data, lines=X.indptr, rows=X.indices)
    order, lines = (BY_COLUMN, X.T) if X.flags.f_contiguous else (BY_ROW, X)
    cells = {_FIELDS[X.dtype.type]: lines}
    return Storage(order=order, n=n, p=p, lines=np.arange(0, n * p, lines.shape[1]), **cells)


@kernel
def sparse_dot(storage: Storage, column: int, vector: FloatVector) -> float:
    """Return a sparse column's product with a vector."""
    found = 0.0
    for cell in range(storage.lines[column], storage.lines[column + 1]):
        found += storage.doubles[cell] * vector[storage.rows[cell]]
    return found


@kernel
def sparse_add(out: FloatVector, factor: float, storage: Storage, column: int) -> None:
    """Set ``out += factor * column``. Four rows are read before any is written, which is faster."""
    start, stop = storage.lines[column], storage.lines[column + 1]
    rows, values, split = storage.rows, storage.doubles, stop - (stop - start) % 4
    for cell in range(start, split, 4):
        a, b, c, d = rows[cell], rows[cell + 1], rows[cell + 2], rows[cell + 3]
        out[a], out[b], out[c], out[d] = (
            out[a] + factor * values[cell],
            out[b] + factor * values[cell + 1],
            out[c] + factor * values[cell + 2],
            out[d] + factor * values[cell + 3],
        )
    for cell in range(split, stop):
        out[rows[cell]] += factor * values[cell]


@kernel
def multiply_transposed(
    out: FloatVector, storage: Storage, vectors: FloatVector, stride: int, team: Team
) -> None:
    """Make a full pass: set ``out`` to X' times each of some vectors that are ``stride`` apart."""
    clear(out)
    if storage.order == SPARSE:
        for column in range(storage.p):
            for v in range(len(vectors) // stride):
                out[v * storage.p + column] = sparse_dot(storage, column, vectors[v * stride :])
    elif len(storage.singles):
        dense_pass(out, storage, storage.singles, vectors, stride, team)
    else:
        dense_pass(out, storage, storage.doubles, vectors, stride, team)


@kernel
def dense_pass(
    out: FloatVector,
    storage: Storage,
    cells: FloatVector,
    vectors: FloatVector,
    stride: int,
    team: Team,
) -> None:
    """Add a full pass to ``out``, over X's cells in any precision."""
    cost = DENSE_CELL * len(cells) * (len(vectors) // stride)
    share(team, cost, count_stretches(storage.p), _pass, (out, storage, cells, vectors, stride))


@kernel
def _pass(
    first: int,
    end: int,
    out: FloatVector,
    storage: Storage,
    cells: FloatVector,
    vectors: FloatVector,
    stride: int,
) -> None:
    """Take some stretches of columns, by a few lines, so that each vector finds them in cache."""
    n, p, by_column = storage.n, storage.p, storage.order == BY_COLUMN
    left, right = stretch_cells(first, end, p)
    lines = storage.lines[left:right] if by_column else storage.lines
    step = (CACHED_CELLS // (n if by_column else p) // WIDTH + 1) * WIDTH
    for top in range(0, len(lines), step):
        some = lines[top : min(top + step, len(lines))]
        for v in range(len(vectors) // stride):
            products, vector = out[v * p :][left:right], vectors[v * stride :][:n]
            if by_column:
                add_dots(products[top:], cells, some, vector)
            else:
                add_rows(products, cells[left:], some, vector[top:])


@kernel
def copy_column(
    out: FloatVector, storage: Storage, top: int, column: int, center: float, factor: float
) -> None:
    """Fill ``out`` from ``(X[top:, column] − center) * factor``, for a dense X."""
    first, step = (column * storage.n, 1) if storage.order == BY_COLUMN else (column, storage.p)
    if len(storage.singles):
        for i in range(len(out)):
            out[i] = (storage.singles[first + (top + i) * step] - center) * factor
    else:
        for i in range(len(out)):
            out[i] = (storage.doubles[first + (top + i) * step] - center) * factor
