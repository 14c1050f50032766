"""What the engine and splitting would cost for some λ values, counted in sweeps of a batch."""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.inputs import is_sparse
from rbridge.problem import Design

from ..constants import (
    BATCH_BYTES,
    BATCH_OVERHEAD,
    CORRELATION_SAMPLE,
    DENSE_CELL,
    FACTOR_UPKEEP,
    FEW_STEPS,
    FIRST_SWEEPS,
    GROUPED_SWEEPS,
    LANE_CELL,
    LANE_ELEMENT,
    LANE_LOSS,
    LARGEST_FACTOR,
    LARGEST_SWEPT_BLOCK,
    LOOK_SWEEPS,
    MANY_STEPS,
    MOST_SWEEPS,
    NEAR_SINGULAR_SWEEPS,
    SMALL_MEMORY,
    SPARSE_CELL,
    SPARSE_LANE_CELL,
    SPLITTING_ROUNDS,
    SPLITTING_STEPS,
    STARTING_SWEEPS,
    STEP_ELEMENT,
    TINY,
    UNCACHED_SLOWDOWN,
    WORK_SLOWDOWN,
    WORKING_SHARE,
)
from ..machine import LANES
from ..setup.program import Program
from .changes import CLOSED_FORMS


class Costs(NamedTuple):
    """What a batch costs while some entries are nonzero."""

    program: Program
    nonzero: Ints
    growth: float = 1.0  # the factor by which their number rose over the last stretch of the grid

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

    def first_sweeps(self) -> float:
        """Guess how many sweeps a batch takes, from how much the nonzero columns correlate."""
        least, per_unit = self._usual_sweeps()
        return least + per_unit * self._correlation()

    def _correlation(self) -> float:
        """Estimate from a sample each one's sum of r² with the others, beyond chance."""
        columns = self.program.columns[self.nonzero[self.nonzero < self.program.n_penalized]]
        if len(columns) < 2:
            return 0.0
        sample = np.random.default_rng(0).permutation(columns)[:CORRELATION_SAMPLE]
        products = _products(self.program.design, sample)
        own = products.diagonal()
        squares = (products**2 / np.outer(own, own))[np.triu_indices(len(sample), 1)]
        return len(columns) * max(float(squares.mean()) - 1 / self._n_rows(), 0.0)

    def least_sweeps(self) -> float:
        """Return how many sweeps even uncorrelated columns take, as they come to fill the rows."""
        least, _ = self._usual_sweeps()
        if self.program.norm.any() or self.program.ridge.any():  # those add curvature
            return least
        free = 1 - sqrt(self.size / self._n_rows())
        return min(max(NEAR_SINGULAR_SWEEPS / max(free, TINY), least), MOST_SWEEPS / 2)

    def sweeps_for_engine(self, count: int, last_work: float = inf) -> float:
        """Return how many sweeps make a batch cost what the engine does for some λ values.

        ``last_work`` is what the engine has just counted for each λ, which bounds the estimate.
        """
        n = self._n_rows()
        if min(self.size, n) > LARGEST_FACTOR:  # it has no factor, and is slow wherever they are
            return MOST_SWEEPS
        work = self.growth * min(self._likely_work(), last_work)
        looks = LOOK_SWEEPS * self._sweep(self.program.design.X.shape[1])
        left = WORK_SLOWDOWN * count * work - BATCH_OVERHEAD - looks
        return left / self._working_sweep() - STARTING_SWEEPS

    def sweeps_for_splitting(self) -> float:
        """Return how many sweeps cost as much as a Hessian, its factor and the steps with it."""
        n, m = self._n_rows(), self._working_size()
        hessian, factor = n * m**2 / 2 / LANES, m**3 / 3 / LANES
        cells = hessian + factor + SPLITTING_STEPS * m**2
        return SPLITTING_ROUNDS + cells * LANE_CELL / self._working_sweep()

    def _usual_sweeps(self) -> tuple[float, float]:
        return GROUPED_SWEEPS if self.program.norm.any() else FIRST_SWEEPS

    def _likely_work(self) -> float:
        """Estimate the engine's work at one λ."""
        X, n, norms = self.program.design.X, self._n_rows(), self.program.norm.any()
        primal = self.size <= n and not (is_sparse(X) or norms)
        smooth = not (self.program.l1.any() or norms)
        steps = FEW_STEPS if primal or smooth else MANY_STEPS
        cell = SPARSE_CELL if is_sparse(X) else DENSE_CELL * UNCACHED_SLOWDOWN
        step = 2 * self.size * self._cells_per_column() * cell + STEP_ELEMENT * (n + self.size)
        return steps * step + FACTOR_UPKEEP * min(self.size, n) ** 2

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
        return min(WORKING_SHARE * sqrt(self.growth) * size + 1, program.n_entries)

    def _working_sweep(self) -> float:
        return self._sweep(self._working_size())

    def _sweep(self, columns: float) -> float:
        X = self.program.design.X
        cell = SPARSE_LANE_CELL if is_sparse(X) else LANE_CELL
        products = 2 * columns * self._cells_per_column() * cell
        row = LANE_ELEMENT if self.program.outcome.family in CLOSED_FORMS else LANE_LOSS
        return float(products + row * X.shape[0] + LANE_ELEMENT * columns)


def _products(design: Design, columns: Ints) -> Floats:
    """Return the products of some centred columns, each on any scale."""
    if not is_sparse(design.X):
        rows = design.rows(columns)
        return np.asarray(rows @ rows.T)
    some, center = design.X[:, columns], design.center[columns]
    with_center = np.outer(some.sum(axis=0), center)
    centers = some.shape[0] * np.outer(center, center)
    return np.asarray((some.T @ some).toarray() - with_center - with_center.T + centers)
