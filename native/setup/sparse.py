"""Builds what the engine needs to find the loss's Hessian from a sparse X."""

import numpy as np

from rbridge.inputs import is_sparse

from ..constants import (
    FARTHEST_SPARSE_CENTER,
    LARGEST_FACTOR,
    MOST_FILLED_BY_ROW,
    ROW_VISIT,
    SPARSE_CELL,
)
from ..engine.columns import StandardColumns
from ..engine.preconditioner.sparse_hessian import SparseHessian
from .program import Program
from .substitution import centers_within


def sparse_hessian(program: Program, columns: StandardColumns) -> SparseHessian:
    """Return the struct, and tell ``columns`` what its rows cost if X is copied by row for them."""
    if not _suits_rows(program):
        return SparseHessian()
    X, outputs, (n, p) = program.design.X.tocsr(), program.outputs, program.design.X.shape
    hessian = SparseHessian(row_starts=X.indptr, row_columns=X.indices, row_values=X.data)
    hessian.totals, hessian.products = np.empty(outputs**2), np.zeros(outputs * (p + 1))
    hessian.allocate(outputs * columns.stride, "own chances")
    hessian.reserve(outputs * len(columns.column), "sums")
    columns.by_row_cost = outputs * X.nnz / p * (ROW_VISIT + SPARSE_CELL * X.nnz / n)
    return hessian


def _suits_rows(program: Program) -> bool:
    """Return whether a factor could hold every column, and Z'WZ is a sum over short rows."""
    design, (n, p) = program.design, program.design.X.shape
    if not is_sparse(design.X) or p > min(n, LARGEST_FACTOR) or program.outcome.family == "cox":
        return False
    if design.X.nnz > MOST_FILLED_BY_ROW * n * p:
        return False
    return centers_within(FARTHEST_SPARSE_CENTER, design, program.columns)
