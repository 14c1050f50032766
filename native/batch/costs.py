"""Whether sweeps pay for a batch, in the estimated nanoseconds of the engine's cost model."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.inputs import is_sparse
from rbridge.problem import Design

from ..constants import (
    BATCH_BYTES,
    BATCH_OVERHEAD,
    BATCH_ROW,
    CORRELATION_SAMPLE,
    DENSE_CELL,
    FACTOR_UPKEEP,
    FEW_STEPS,
    LANE_CELL,
    LANE_ELEMENT,
    LARGEST_FACTOR,
    LARGEST_SWEPT_BLOCK,
    MANY_STEPS,
    MOST_CORRELATION,
    MOST_SWEEPS,
    NEAR_SINGULAR_SWEEPS,
    SMALL_MEMORY,
    SPARSE_CELL,
    SPARSE_LANE_CELL,
    SPLITTING_ROUNDS,
    SPLITTING_STEPS,
    STEP_ELEMENT,
    TINY,
    UNCACHED_SLOWDOWN,
    WORK_GROWTH,
    WORKING_SHARE,
)
from ..machine import LANES
from ..setup.program import Program


class Costs(NamedTuple):
    """What a batch costs while some entries are nonzero."""

    program: Program
    nonzero: Ints

    @property
    def size(self) -> int:
        return len(self.nonzero)

    def can_sweep(self) -> bool:
        """Return whether the blocks suit sweeps, and their memory is in proportion to X."""
        program, X = self.program, self.program.design.X
        if not is_sparse(X):
            return not program.norm.any() or np.diff(program.starts).max() <= LARGEST_SWEPT_BLOCK
        memory = BATCH_BYTES * sum(X.shape)
        return not program.norm.any() and memory <= max(X.data.nbytes, SMALL_MEMORY)

    def correlate_too_much(self) -> bool:
        """Return whether the nonzero columns share common factors, on which sweeps crawl.

        A sample estimates each one's sum of squared correlations with the others, beyond chance.
        """
        columns = self.program.columns[self.nonzero[self.nonzero < self.program.n_penalized]]
        if len(columns) < 2:
            return False
        sample = np.random.default_rng(0).permutation(columns)[:CORRELATION_SAMPLE]
        products = _products(self.program.design, sample)
        own = products.diagonal()
        squares = (products**2 / np.outer(own, own))[np.triu_indices(len(sample), 1)]
        return bool(len(columns) * (squares.mean() - 1 / self._n_rows()) > MOST_CORRELATION)

    def least_sweeps(self) -> float:
        """Return how many sweeps even uncorrelated columns take, as they come to fill the rows."""
        if self.program.norm.any() or self.program.ridge.any():  # those add curvature
            return 1.0
        free = 1 - sqrt(self.size / self._n_rows())
        return min(NEAR_SINGULAR_SWEEPS / max(free, TINY), MOST_SWEEPS / 2)

    def sweeps_for_engine(self, count: int, last_work: float = inf) -> float:
        """Return how many sweeps, with their looks at X, cost what the engine does for some λ.

        ``last_work`` is what the engine has just spent on each λ, which bounds the estimate.
        """
        X, n = self.program.design.X, self._n_rows()
        if min(self.size, n) > LARGEST_FACTOR:  # it has no factor, and is slow wherever they are
            return MOST_SWEEPS
        norms = self.program.norm.any()
        primal = self.size <= n and not (is_sparse(X) or norms)
        smooth = not (self.program.l1.any() or norms)
        steps = FEW_STEPS if primal or smooth else MANY_STEPS
        cell = SPARSE_CELL if is_sparse(X) else DENSE_CELL * UNCACHED_SLOWDOWN
        step = 2 * self.size * self._cells_per_column() * cell + STEP_ELEMENT * (n + self.size)
        estimate = steps * step + FACTOR_UPKEEP * min(self.size, n) ** 2
        engine = count * min(estimate, WORK_GROWTH * last_work)
        fixed = BATCH_OVERHEAD + BATCH_ROW * n + self._sweep(X.shape[1])
        return (engine - fixed) / self._working_sweep()

    def sweeps_for_splitting(self) -> float:
        """Return how many sweeps cost as much as a Hessian, its factor and the steps with it."""
        n, m = self._n_rows(), self._working_size()
        hessian, factor = n * m**2 / 2 / LANES, m**3 / 3 / LANES
        cells = hessian + factor + SPLITTING_STEPS * m**2
        return SPLITTING_ROUNDS + cells * LANE_CELL / self._working_sweep()

    def _n_rows(self) -> int:
        return len(self.program.outcome.weights)

    def _cells_per_column(self) -> float:
        X = self.program.design.X
        return float(X.nnz / X.shape[1] if is_sparse(X) else X.shape[0])

    def _working_size(self) -> float:
        """A batch works on whole blocks, however few of their entries are nonzero."""
        program, size = self.program, self.size
        if program.norm.any():
            counts = np.diff(np.searchsorted(self.nonzero, program.starts))
            size = int(np.diff(program.starts)[counts > 0].sum())
        return min(WORKING_SHARE * size + 1, program.n_entries)

    def _working_sweep(self) -> float:
        return self._sweep(self._working_size())

    def _sweep(self, columns: float) -> float:
        X = self.program.design.X
        cell = SPARSE_LANE_CELL if is_sparse(X) else LANE_CELL
        products = 2 * columns * self._cells_per_column() * cell
        return float(products + LANE_ELEMENT * (X.shape[0] + columns))


def _products(design: Design, columns: Ints) -> Floats:
    """Return the products of some centred columns, each on any scale."""
    if not is_sparse(design.X):
        rows = design.rows(columns)
        return np.asarray(rows @ rows.T)
    some, center = design.X[:, columns], design.center[columns]
    with_center = np.outer(some.sum(axis=0), center)
    centers = some.shape[0] * np.outer(center, center)
    return np.asarray((some.T @ some).toarray() - with_center - with_center.T + centers)
