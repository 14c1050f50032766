"""Convex paths on large data: the engine while the model is small, and batches after that."""

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.inputs import is_sparse
from rbridge.parallel import blas_threads, one_blas_thread
from rbridge.problem import Problem
from rbridge.progress import report_lambdas

from ..batch.costs import Costs
from ..batch.path import Batches
from ..batch.sweeps import Sweeps
from ..constants import (
    BATCH_OVERHEAD,
    BATCHES_FROM,
    ENGINE_STRETCH,
    FIRST_SWEEPS,
    HOMOTOPY_FROM,
    LARGEST_FACTOR,
    MOST_BATCH_COLUMNS,
    MOST_FILLED,
    MOST_FILLED_BY_GROUPS,
    SWEEP_GROWTH,
    SWEEP_OVERRUN,
    SWEEPS_FROM,
    WIDEST_BATCH,
)
from ..machine import LANES, Team, at_work
from ..setup.program import Fits, Record
from ..setup.substitution import is_near_center, substitute
from .homotopy import Homotopy, suits_homotopy
from .warm_starts import Bookmark, Descender, solver_for


def is_large(problem: Problem) -> bool:
    """Return whether batches can solve a problem, and it is large enough that they might pay."""
    form, X = problem.form, problem.design.X
    n, shorter = X.shape[0], min(len(problem.layout.columns), X.shape[0])
    if shorter < SWEEPS_FROM and (n * shorter < BATCHES_FROM or is_sparse(X)):
        return False
    plain = len(problem.outcome.y) == 1 and not problem.task.pooled and problem.bounds is None
    simple = form.convex and not form.quadratic and not (form.ridge and form.grouped)
    return plain and simple and is_near_center(problem)


def _first_of(count: int, length: int) -> int:
    """Cut a count into stretches of which only the first is short, so that batches are full."""
    return count % length or length


class LargePath:
    """Gives each stretch of the grid to the engine or to a batch, and each the other's last fit."""

    def __init__(self, problem: Problem, floor: float) -> None:
        program, self._restore = substitute(problem)
        self._program, self._floor = program, floor
        with one_blas_thread():
            self._descender = Descender(solver_for(problem, program), problem, floor)
        self._batches: Batches | None = None
        self._team = Team()
        self._homotopy: Homotopy | None = None
        self._may_pivot = suits_homotopy(program)
        self._in_engine = True  # it holds the last fit
        self._may_split = not is_sparse(program.design.X)
        self._engine_work = np.inf  # at each λ of its last stretch
        self._likely_sweeps: float = FIRST_SWEEPS
        self._has_swept = False
        self._lambdas, self._fits = np.zeros(2), np.zeros((program.n_entries, 2))  # the last two

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        fits, stalled = Fits(), False
        while len(lambdas):
            count, record = self._next_stretch(lambdas, tolerances)
            for fit in zip(*record[1:4], strict=True):
                fits.append(record.coordinates, *fit)
            reached = lambdas[: len(record.values)]
            for lam, values in zip(reached[-2:], record.values[-2:], strict=True):
                self._lambdas = np.array([self._lambdas[1] or lam, lam])
                self._fits[:, 0], self._fits[:, 1] = self._fits[:, 1], 0
                self._fits[record.coordinates, 1] = values
            report_lambdas(finished=count)
            stalled = record.stalled
            if len(record.values) < count or (self._floor and record.deviances[-1] < self._floor):
                break
            lambdas, tolerances = lambdas[count:], tolerances[count:]
        solution = self._restore(fits.solution(self._program, stalled))
        return replace(solution, bookmark=self._bookmark())

    def resume(self, bookmark: Bookmark) -> None:
        self._lambdas, self._fits[bookmark.coordinates] = bookmark.lambdas, bookmark.values.T
        self._descender.resume(bookmark)

    def release(self) -> None:
        self._descender.solver.release()
        self._batches = self._homotopy = None

    def _next_stretch(self, lambdas: Floats, tolerances: Floats) -> tuple[int, Record]:
        """Return how many of the λ values were attempted, and the fits that were reached."""
        if record := self._by_homotopy(lambdas, tolerances):
            return len(record.values), record
        count = self._batch_length(lambdas)
        if count and (record := self._by_batch(lambdas[:count], tolerances[:count])):
            return count, record
        cheap = LANES * self._engine_work < BATCH_OVERHEAD
        count = _first_of(len(lambdas), LANES if cheap else ENGINE_STRETCH)
        return count, self._by_engine(lambdas[:count], tolerances[:count])

    def _by_homotopy(self, lambdas: Floats, tolerances: Floats) -> Record | None:
        if not self._homotopy:
            if not (self._may_pivot and self._will_fill(lambdas[-1])):
                return None
            self.release()
            self._homotopy = Homotopy(self._program)
        record = self._homotopy.follow(lambdas, tolerances)
        if len(record.values) < len(lambdas):
            self._homotopy, self._may_pivot = None, False
        if not len(record.values):
            return None
        self._in_engine = False
        return record

    def _will_fill(self, lam: float) -> bool:
        """Return whether most columns are likely to enter by λ. A model grows about as 1 / λ."""
        share = np.count_nonzero(self._fits[:, 1]) / len(self._fits)
        return bool(share > HOMOTOPY_FROM and share * self._lambdas[1] > lam)

    def _bookmark(self) -> Bookmark:
        return Bookmark.of(self._program, self._lambdas, self._fits.T)

    def _batch_length(self, lambdas: Floats) -> int:
        """Return how many of the next λ values a batch could take."""
        return int(np.sum(lambdas[: _first_of(len(lambdas), LANES)] > WIDEST_BATCH * self._lambdas[1]))

    def _by_batch(self, lambdas: Floats, tolerances: Floats) -> Record | None:
        """Try the methods that would be quicker than the engine, the quickest first."""
        costs = Costs(self._program, np.flatnonzero(self._fits[:, 1]))
        splits = self._may_split and self._splitting_pays(costs.size, len(lambdas))
        work = self._engine_work if self._in_engine else np.inf
        rival = (
            costs.sweeps_for_splitting() if splits else costs.sweeps_for_engine(len(lambdas), work)
        )
        if self._sweeps_pay(costs, rival):
            sweeps, self._has_swept = Sweeps(most=SWEEP_OVERRUN * rival), True
            if record := self._solve(lambdas, tolerances, sweeps):
                after = Costs(self._program, record.coordinates[record.values[-1] != 0])
                hardening = after.least_sweeps() / costs.least_sweeps()
                self._likely_sweeps = max(SWEEP_GROWTH, hardening) * sweeps.count
                return record
            self._likely_sweeps = SWEEP_OVERRUN * sweeps.most  # so all failures cost little
        if splits:
            if record := self._solve(lambdas, tolerances, None):
                return record
            self._may_split = False  # smaller λ values would be harder still
        return None

    def _sweeps_pay(self, costs: Costs, rival: float) -> bool:
        if max(self._likely_sweeps, costs.least_sweeps()) >= rival or not costs.can_sweep():
            return False
        with one_blas_thread():
            # Once sweeps have been tried, their count says more than a sample does.
            if not self._has_swept and costs.correlate_too_much():
                self._likely_sweeps = np.inf  # more columns will only correlate more
        return self._likely_sweeps < rival

    def _splitting_pays(self, size: int, count: int) -> bool:
        n = self._program.design.X.shape[0]
        nearly_singular = size > MOST_FILLED * n and size < LARGEST_FACTOR
        most = min(MOST_FILLED_BY_GROUPS * n if self._program.norm.any() else n, MOST_BATCH_COLUMNS)
        if nearly_singular or size > most:
            return False
        return bool(n * size * count >= BATCHES_FROM * LANES or not self._in_engine)

    def _solve(self, lambdas: Floats, tolerances: Floats, sweeps: Sweeps | None) -> Record | None:
        if self._in_engine:
            self._descender.solver.release()
        with at_work(self._team, blas_threads()), one_blas_thread():
            batches = self._batches or Batches(self._program, self._lambdas, self._fits, self._team)
            record = batches.solve(lambdas, tolerances, sweeps)
        self._batches = batches if record else None
        if record:
            self._in_engine = False
        return record

    def _by_engine(self, lambdas: Floats, tolerances: Floats) -> Record:
        self._batches = None
        if not self._in_engine:
            self._descender.resume(self._bookmark())
            self._in_engine = True
        solver = self._descender.solver
        before, record = solver.work, self._descender.follow(lambdas, tolerances)
        self._engine_work = (solver.work - before) / len(lambdas)
        return record
