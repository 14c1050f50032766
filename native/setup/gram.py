"""The Gram matrix of a program's columns and y, which is all that squared error sees of them."""

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.inputs import is_sparse

from ..constants import GRAM_CHUNK_CELLS, LEAST_GRAM_CHUNK, SPARSE_GRAM
from .program import Program


def unit_gram(program: Program) -> tuple[Floats, Floats]:
    """Return the matrix scaled to a unit diagonal, and the lengths by which it was divided.

    The responses come after the columns, less their intercepts and offsets. The matrix is in
    Fortran's order, and only its upper triangle is set.
    """
    design, outcome, y = program.design, program.outcome, program.centered_response()
    lengths = np.sqrt(np.append(design.mean_square[program.columns], y**2 @ outcome.weights))
    lengths[lengths == 0] = 1  # one of several responses may be constant
    gram = (_sparse_gram if _is_mostly_zero(program) else _dense_gram)(program, y)
    factors = 1 / (lengths * np.append(design.scale[program.columns], np.ones(len(y))))
    gram *= factors
    gram *= factors[:, None]
    return gram, lengths


def chunk_length(width: int) -> int:
    """Return how many vectors of this length to add to a Gram matrix at a time."""
    return max(GRAM_CHUNK_CELLS // width, LEAST_GRAM_CHUNK)


def _dense_gram(program: Program, y: Floats) -> Floats:
    """Return the upper triangle of the weighted Gram matrix of the centred columns and y."""
    from scipy.linalg.blas import dsyrk

    design, outcome, width = program.design, program.outcome, len(program.columns)
    full_width = width + len(y)
    gram, step = np.zeros((full_width, full_width), order="F"), chunk_length(width)
    X = design.X.tocsr() if is_sparse(design.X) else design.X
    columns, center = as_slice(program.columns), design.center[program.columns]
    for first in range(0, len(outcome.weights), step):
        rows = slice(first, first + step)
        chunk = X[rows].toarray() if is_sparse(X) else X[rows]
        block = np.empty((len(chunk), full_width))
        np.subtract(chunk[:, columns], center, block[:, :width])
        block[:, width:] = y[:, rows].T
        block *= np.sqrt(outcome.weights[rows, None])
        gram = dsyrk(1.0, block.T, beta=1.0, c=gram, overwrite_c=True)
    return gram


def _is_mostly_zero(program: Program) -> bool:
    """Return whether X is sparse enough for sparse products, with no mean that would cancel."""
    design, columns = program.design, program.columns
    if not is_sparse(design.X) or design.X.nnz > SPARSE_GRAM * np.prod(design.X.shape):
        return False
    return bool(np.all((design.center**2 <= design.scale**2 * design.mean_square)[columns]))


def _sparse_gram(program: Program, y: Floats) -> Floats:
    """Return the same matrix from the stored values alone, and centre it afterwards."""
    X, weights = program.design.X, program.outcome.weights
    if len(program.columns) != X.shape[1] or not isinstance(as_slice(program.columns), slice):
        X = X[:, program.columns]
    center, weighted = program.design.center[program.columns], X.T.copy()
    weighted.data *= weights[weighted.indices]
    own = (weighted @ X).toarray() - np.outer(center, center)
    cross = weighted @ y.T - np.outer(center, y @ weights)
    return np.block([[own, cross], [cross.T, (y * weights) @ y.T]]).T


def as_slice(columns: Ints) -> Ints | slice:
    """Return a slice where one will do, since it needs no copy."""
    first = int(columns[0]) if len(columns) else 0
    run = np.array_equal(columns, first + np.arange(len(columns)))
    return slice(first, first + len(columns)) if run else columns
