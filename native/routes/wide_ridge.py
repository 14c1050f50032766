"""Ridge on wide data. Its fit lies in the span of the n rows, so n columns can stand in for X."""

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.inputs import is_sparse
from rbridge.problem import Problem

from ..constants import (
    GRAM_RANK_CUTOFF,
    MOST_RIDGE_ROWS,
    WIDE_RIDGE,
    WIDE_RIDGE_FROM,
)
from ..machine import LANES
from ..setup.gram import as_slice, chunk_length
from ..setup.program import Program
from ..setup.substitution import is_near_center, plain_design
from .warm_starts import Descender, solver_for


def is_plain_ridge(problem: Problem) -> bool:
    """Return whether the penalty is a ridge term and nothing else."""
    form = problem.form
    return form.convex and not (form.grouped or form.l1) and problem.bounds is None


def is_wide_ridge(problem: Problem) -> bool:
    """Return whether the penalty is a plain ridge, on enough columns for this route to pay."""
    X, n, p = problem.design.X, problem.design.X.shape[0], problem.layout.n_penalized
    pays = p > max(WIDE_RIDGE * n, WIDE_RIDGE_FROM) and n <= MOST_RIDGE_ROWS and not is_sparse(X)
    return is_plain_ridge(problem) and pays and is_near_center(problem)


class WideRidge:
    """With each column divided by the root of its ridge weight, ``ZZ' = RR'``.

    The fit c on the columns of R gives ``b = Z'R'⁻¹c``, which has the same eta and the same length.
    """

    def __init__(self, problem: Problem, floor: float) -> None:
        from scipy.linalg.lapack import dpstrf

        self._problem, design, whole = problem, problem.design, Program.of(problem)
        gram = _row_gram(problem)
        unit = gram.diagonal().max()
        factor, pivots, rank, _ = dpstrf(gram / unit, tol=GRAM_RANK_CUTOFF * len(gram))
        triangle = np.triu(factor[:rank]) * np.sqrt(unit)
        self._pivots, self._triangle = pivots[:rank] - 1, triangle[:, :rank]
        free = design.rows(whole.columns[whole.n_penalized :])
        rows = np.concatenate([triangle[:, np.argsort(pivots)], free])
        self._program = replace(
            whole,
            design=plain_design(rows.T, rows**2 @ problem.outcome.weights),
            columns=np.arange(len(rows)),
            l1=np.zeros(rank),
            ridge=np.ones(rank),
            known_gradient=None,
        ).without_blocks()
        self._descender = Descender(solver_for(problem, self._program), problem, floor)
        # A column's residual is at most this many times the largest of R's.
        self._spread = np.sqrt(max(rank * problem.ridge.max(), 1))

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        from scipy.linalg import solve_triangular

        problem, rank = self._problem, len(self._pivots)
        small = self._program.solution(self._descender.follow(lambdas, tolerances / self._spread))
        length, outputs, _ = small.values.shape
        on_root = np.zeros((length * outputs, len(self._program.columns)))
        on_root[:, small.entries] = small.values.reshape(len(on_root), len(small.entries))
        in_rows = np.zeros((len(on_root), problem.design.X.shape[0]))
        in_rows[:, self._pivots] = solve_triangular(self._triangle, on_root[:, :rank].T).T
        columns, penalized = problem.layout.columns, problem.layout.n_penalized
        values = np.empty((len(on_root), len(columns)))
        if length:
            crossed = problem.design.cross(in_rows)[:, as_slice(columns[:penalized])]
            np.divide(crossed, problem.ridge, out=values[:, :penalized])
            del crossed
        values[:, penalized:] = on_root[:, rank:]
        by_output = values.reshape(length, outputs, len(columns))
        solution = replace(small, entries=np.arange(len(columns)), values=by_output)
        kkt, together = np.empty(length), 2 * LANES
        for first in range(0, length, together):
            some = slice(first, min(first + together, length))
            kkt[some] = _residuals(problem, lambdas[some], solution.take(some))
        return replace(solution, kkt=kkt)

    def release(self) -> None:
        self._descender.solver.release()


def _row_gram(problem: Problem) -> Floats:
    """Return the upper triangle of ZZ', for the penalised columns over their root weights."""
    from scipy.linalg.blas import dsyrk

    design, n = problem.design, problem.design.X.shape[0]
    gram, step = np.zeros((n, n), order="F"), chunk_length(n)
    for first in range(0, len(problem.ridge), step):
        ridge = problem.ridge[first : first + step]
        columns = problem.layout.columns[first : first + len(ridge)]
        block = np.subtract(design.X[:, as_slice(columns)], design.center[columns], order="C")
        block /= design.scale[columns] * np.sqrt(ridge)
        gram = dsyrk(1.0, block.T, beta=1.0, c=gram, trans=True, overwrite_c=True)
    return gram


def _residuals(problem: Problem, lambdas: Floats, fits: Solution) -> Floats:
    """Measure some fits on X itself, all in the same two passes."""
    design, outcome, columns = problem.design, problem.outcome, as_slice(problem.layout.columns)
    coef = np.zeros((*fits.intercept.shape, design.X.shape[1]))
    coef[..., columns] = fits.values
    eta = design.times(coef.reshape(fits.intercept.size, -1)).reshape(*fits.intercept.shape, -1)
    eta += fits.intercept[..., None] + (0 if outcome.offset is None else outcome.offset)
    in_rows = outcome.gradient(eta)
    gradient, penalized = design.cross(in_rows)[..., columns], len(problem.ridge)
    gradient[..., :penalized] += (
        lambdas[:, None, None] * problem.ridge * fits.values[..., :penalized]
    )
    worst = np.abs(gradient, out=gradient).max(axis=(1, 2))
    if problem.task.fit_intercept:
        worst = np.maximum(worst, np.abs(in_rows.sum(axis=2)).max(axis=1))
    return np.asarray(worst)
