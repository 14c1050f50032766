"""The lasso under squared error, followed exactly from kink to kink.

Between two kinks, every nonzero coefficient and every other column's gradient is linear in λ. At
a kink one column comes or goes, which is one pivot of Goodnight's sweep operator on the Gram
matrix. The work does not grow as that matrix nears singular, unlike that of any iteration.
"""

from math import copysign, sqrt

import numpy as np

from rbridge.arrays import Floats
from rbridge.inputs import is_sparse
from rbridge.progress import report_lambdas

from ..constants import (
    DEPENDENT_COLUMN,
    HOMOTOPY_WIDTH,
    MOST_HOMOTOPY_COLUMNS,
    PIVOT_BLOCK,
    PIVOTS_PER_COLUMN,
)
from ..engine.algebra import add, add_rows, assign
from ..machine import FloatVector, IntVector, Struct, as_array, entry, kernel
from ..setup.gram import unit_gram
from ..setup.program import Program, Record


def suits_homotopy(program: Program) -> bool:
    """Return whether a program is a lasso under squared error, with few enough columns.

    Sparse columns hardly correlate, and are quicker to sweep.
    """
    lasso = program.outcome.traits.least_squares and not (program.ridge.any() or program.norm.any())
    most = min(HOMOTOPY_WIDTH * len(program.outcome.weights), MOST_HOMOTOPY_COLUMNS)
    return lasso and len(program.columns) <= most and not is_sparse(program.design.X)


class Tableau(Struct):
    """The unit Gram matrix of the columns and y, pivoted on the nonzero columns.

    ``level − λ·rate`` is a nonzero column's coefficient, and any other's negative gradient.
    """

    cells: FloatVector  # the upper triangle, by column, before the pending pivots
    diagonal: FloatVector  # after them
    level: FloatVector
    rate: FloatVector
    l1: FloatVector
    sign: FloatVector  # of the coefficient
    # Each pending pivot adds to the cells the outer product of a vector, times 1 or −1.
    n_pending: int
    pending: FloatVector
    pending_starts: IntVector
    pending_signs: FloatVector
    shares: FloatVector  # scratch, by pending pivot


class Homotopy:
    """Follows the path down from λ_max. The lower triangle of its matrix keeps the Gram matrix."""

    def __init__(self, program: Program) -> None:
        self._program, width = program, len(program.columns)
        matrix, self._lengths = unit_gram(program)
        for j in range(width):
            matrix[j + 1 :, j] = matrix[j, j + 1 :]
        self._l1 = np.append(program.l1, np.zeros(width - program.n_penalized))
        self._matrix, self._pending = matrix, np.empty((PIVOT_BLOCK, width + 1))
        self._pivots_left = PIVOTS_PER_COLUMN * width + PIVOT_BLOCK
        self._tableau = Tableau(
            cells=matrix.T,
            diagonal=np.ones(width),
            level=matrix[:width, width].copy(),
            l1=self._l1 / self._lengths[:width] / self._lengths[width],
            pending=self._pending,
            pending_starts=(width + 1) * np.arange(PIVOT_BLOCK),
        )
        self._tableau.allocate(width, "rate sign")
        self._tableau.allocate(PIVOT_BLOCK, "pending_signs shares")

    def follow(self, lambdas: Floats, tolerances: Floats) -> Record:
        """Return the fits at further λ values, up to the first that misses its tolerance."""
        tableau, program = self._tableau, self._program
        level, rate, sign = map(as_array, (tableau.level, tableau.rate, tableau.sign))
        fits = np.full((len(lambdas), len(self._matrix)), -1.0)  # y's coefficient stays −1
        for point, lam in enumerate(lambdas):
            while not _pivot_down_to(tableau, lam) and self._pivots_left > 0:
                self._apply_pending()
                report_lambdas(under_way=point)
            fits[point, :-1] = np.where(sign == 0, 0, level - lam * rate)
        residuals, deviances = self._measure(fits, lambdas)
        values = np.tile(program.start_intercept, (len(lambdas), program.n_entries))
        values[:, : len(sign)] = fits[:, :-1] * (self._lengths[-1] / self._lengths[:-1])
        used = np.flatnonzero(values.any(axis=0))
        reached = np.logical_and.accumulate(residuals <= tolerances).sum()
        return Record(used, values[:, used], residuals, deviances).take(slice(reached))

    def _apply_pending(self) -> None:
        from scipy.linalg.blas import dsyrk

        for sign in (1.0, -1.0):
            vectors = self._pending[as_array(self._tableau.pending_signs) == sign]
            if len(vectors):
                dsyrk(sign, vectors.T, beta=1.0, c=self._matrix, overwrite_c=True)
        self._tableau.n_pending = 0
        self._pivots_left -= PIVOT_BLOCK

    def _measure(self, fits: Floats, lambdas: Floats) -> tuple[Floats, Floats]:
        """Return residuals and deviances from the Gram matrix, which no pivot has rounded."""
        from scipy.linalg.blas import dsymm

        np.fill_diagonal(self._matrix, 1.0)
        products, lengths = dsymm(1.0, self._matrix, fits.T, lower=True).T, self._lengths
        gradient, beta = products[:, :-1] * (lengths[:-1] * lengths[-1]), fits[:, :-1]
        slopes = np.outer(lambdas, self._l1)
        residuals = np.abs(gradient + np.sign(beta) * slopes) - slopes * (beta == 0)
        deviances = np.einsum("ij,ij->i", fits, products) * lengths[-1] ** 2
        return residuals.max(axis=1, initial=0), np.maximum(deviances, 0)


@entry
def _pivot_down_to(tableau: Tableau, lam: float) -> bool:
    """Pass every kink above λ. Returns False if the pending pivots must first be applied."""
    while tableau.n_pending < PIVOT_BLOCK:
        column = _next_kink(tableau, lam)
        if column < 0:
            return True
        _pivot(tableau, column)
    return False


@kernel
def _next_kink(tableau: Tableau, lam: float) -> int:
    """Return the column that is the next to come or go, or −1 if none does above λ."""
    first = -1
    for j in range(len(tableau.sign)):
        level, rate, sign, l1 = tableau.level[j], tableau.rate[j], tableau.sign[j], tableau.l1[j]
        # Its condition of optimality fails once `excess` is above λ times `allowed`.
        if sign and l1:
            excess, allowed = -sign * level, -sign * rate
        elif sign or tableau.diagonal[j] < DEPENDENT_COLUMN:
            continue
        elif l1:
            excess, allowed = abs(level), l1 + copysign(1.0, level) * rate
        else:  # the unpenalised columns come first, and stay
            return j
        if excess > max(lam * allowed, 0.0):
            if allowed <= 0:
                return j
            first, lam = j, excess / allowed
    return first


@kernel
def _pivot(tableau: Tableau, j: int) -> None:
    """Let column j in, or out."""
    count, pivot = tableau.n_pending, tableau.diagonal[j]
    vector = tableau.pending[tableau.pending_starts[count] :][: len(tableau.sign) + 1]
    _read_column(vector, tableau, j)
    level, rate = tableau.level[j], tableau.rate[j]
    if tableau.sign[j]:
        way, slope, tableau.sign[j] = -1.0, tableau.sign[j] * tableau.l1[j], 0.0
        new_rate = -rate / pivot - slope
    else:
        way, tableau.sign[j] = 1.0, copysign(1.0, level)
        rate += tableau.sign[j] * tableau.l1[j]
        new_rate = rate / pivot
    add(tableau.level, -level / pivot, vector)
    add(tableau.rate, -rate / pivot, vector)
    for i in range(len(tableau.diagonal)):
        tableau.diagonal[i] -= vector[i] * vector[i] * (1 / pivot)
    tableau.level[j], tableau.rate[j] = way * level / pivot, new_rate
    tableau.diagonal[j] = -1 / pivot
    vector[j] = pivot - way  # so that the same outer product also divides row j by the pivot
    assign(vector, 1 / sqrt(abs(pivot)), vector)
    tableau.pending_signs[count], tableau.n_pending = -copysign(1.0, pivot), count + 1


@kernel
def _read_column(out: FloatVector, tableau: Tableau, j: int) -> None:
    """Set ``out`` to a column as it will be after the pending pivots."""
    size, starts = len(out), tableau.pending_starts[: tableau.n_pending]
    assign(out[:j], 1.0, tableau.cells[j * size :])
    for i in range(j, size):
        out[i] = tableau.cells[i * size + j]
    for k in range(len(starts)):
        tableau.shares[k] = tableau.pending_signs[k] * tableau.pending[starts[k] + j]
    add_rows(out, tableau.pending, starts, tableau.shares)
