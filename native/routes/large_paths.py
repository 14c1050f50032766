"""Convex paths on large data: the engine while the model is small, and batches after that."""

from dataclasses import replace
from functools import partial

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.inputs import is_sparse
from rbridge.parallel import blas_threads, one_blas_thread
from rbridge.problem import Problem
from rbridge.progress import report_lambdas

from ..batch.choice import Chooser
from ..batch.costs import Costs
from ..batch.path import Batches
from ..batch.sweeps import Sweeps
from ..constants import (
    BATCH_OVERHEAD,
    BATCHES_FROM,
    DEEP_PATH,
    ENGINE_STRETCH,
    HOMOTOPY_FROM,
    SMALL_MODEL,
    SQUARE_FROM,
    SWEEPS_FROM,
    TALL,
    WIDEST_BATCH,
)
from ..machine import LANES, Team, at_work
from ..setup.program import Record
from ..setup.substitution import is_near_center, substitute
from .homotopy import Homotopy, suits_homotopy
from .warm_starts import Bookmark, Descender, solver_for


def is_large(problem: Problem) -> bool:
    """Return whether batches or the homotopy can solve a problem, and might pay."""
    form = problem.form
    if not (_is_large_for_batches(problem) or _is_large_for_homotopy(problem)):
        return False
    plain = len(problem.outcome.y) == 1 and not problem.task.pooled and problem.bounds is None
    simple = form.convex and not form.quadratic and not (form.ridge and form.grouped)
    return plain and simple and is_near_center(problem)


def _is_large_for_batches(problem: Problem) -> bool:
    X = problem.design.X
    n, shorter = X.shape[0], min(len(problem.layout.columns), X.shape[0])
    return shorter >= SWEEPS_FROM or (n * shorter >= BATCHES_FROM and not is_sparse(X))


def _is_large_for_homotopy(problem: Problem) -> bool:
    """It pays much sooner if X is nearly square, and so ends the path close to singular."""
    form, X, width = problem.form, problem.design.X, len(problem.layout.columns)
    lasso = problem.outcome.traits.least_squares and not (form.ridge or form.norm)
    return lasso and not is_sparse(X) and SQUARE_FROM <= width <= X.shape[0] <= TALL * width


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
        self._chooser, self._team = Chooser(program), Team()
        self._homotopy: Homotopy | None = None
        self._may_batch = _is_large_for_batches(problem)
        self._may_pivot = suits_homotopy(program)
        self._in_engine = True  # it holds the last fit
        self._engine_work = 0.0  # at each λ of the last stretch; infinite if it did not solve that
        self._growth = 1.0  # of the model over that stretch
        self._lambdas, self._fits = np.zeros(2), np.zeros((program.n_entries, 2))  # the last two

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        parts = []
        while len(lambdas):
            count, record = self._next_stretch(lambdas, tolerances)
            parts.append(self._program.solution(record))
            self._remember(lambdas, record)
            report_lambdas(finished=count)
            if len(record.values) < count or (self._floor and record.deviances[-1] < self._floor):
                break
            lambdas, tolerances = lambdas[count:], tolerances[count:]
        return replace(self._restore(Solution.joined(parts)), bookmark=self._bookmark())

    def resume(self, bookmark: Bookmark) -> None:
        self._lambdas, self._fits[bookmark.coordinates] = bookmark.lambdas, bookmark.values.T
        self._descender.resume(bookmark)
        self._engine_work = np.inf

    def release(self) -> None:
        self._descender.solver.release()
        self._batches = self._homotopy = None

    def _remember(self, lambdas: Floats, record: Record) -> None:
        """Keep a stretch's last two fits, and note how much the model grew."""
        before = np.count_nonzero(self._fits[:, 1])
        for lam, values in zip(lambdas[: len(record.values)][-2:], record.values[-2:], strict=True):
            self._lambdas = np.array([self._lambdas[1] or lam, lam])
            self._fits[:, 0], self._fits[:, 1] = self._fits[:, 1], 0
            self._fits[record.coordinates, 1] = values
        after = np.count_nonzero(self._fits[:, 1])
        self._growth = max((after + SMALL_MODEL) / (before + SMALL_MODEL), 1.0)

    def _next_stretch(self, lambdas: Floats, tolerances: Floats) -> tuple[int, Record]:
        """Return how many of the λ values were attempted, and the fits that were reached."""
        if record := self._by_homotopy(lambdas, tolerances):
            return len(record.values), record
        count = self._batch_length(lambdas) if self._may_batch else 0
        if count and (record := self._by_batch(lambdas[:count], tolerances[:count])):
            return count, record
        count = self._engine_length(lambdas)
        return count, self._by_engine(lambdas[:count], tolerances[:count])

    def _engine_length(self, lambdas: Floats) -> int:
        """Return how many λ values the engine should take, before the methods are weighed again."""
        if not (self._may_batch or lambdas[-1] < DEEP_PATH * lambdas[0]):
            return len(lambdas)
        cheap = LANES * self._engine_work < BATCH_OVERHEAD
        return _first_of(len(lambdas), LANES if cheap else ENGINE_STRETCH)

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
        self._in_engine, self._engine_work = False, np.inf
        return record

    def _will_fill(self, lam: float) -> bool:
        """Return whether most columns are likely to enter by λ. A model grows about as 1 / λ."""
        share = np.count_nonzero(self._fits[:, 1]) / len(self._fits)
        return bool(share > HOMOTOPY_FROM and share * self._lambdas[1] > lam)

    def _bookmark(self) -> Bookmark:
        return Bookmark.of(self._program, self._lambdas, self._fits.T)

    def _batch_length(self, lambdas: Floats) -> int:
        """Return how many of the next λ values a batch could take."""
        most = _first_of(len(lambdas), LANES)
        return int(np.sum(lambdas[:most] > WIDEST_BATCH * self._lambdas[1]))

    def _by_batch(self, lambdas: Floats, tolerances: Floats) -> Record | None:
        costs = Costs(self._program, np.flatnonzero(self._fits[:, 1]), self._growth)
        attempt = partial(self._solve, lambdas, tolerances)
        return self._chooser.try_batch(attempt, costs, len(lambdas), self._engine_work)

    def _solve(self, lambdas: Floats, tolerances: Floats, sweeps: Sweeps | None) -> Record | None:
        if self._in_engine:
            self._descender.solver.release()
        with at_work(self._team, blas_threads()), one_blas_thread():
            if not self._batches:
                self._batches = Batches(self._program, self._lambdas, self._fits, self._team)
            record = self._batches.solve(lambdas, tolerances, sweeps)
        if record:
            self._in_engine, self._engine_work = False, np.inf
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
