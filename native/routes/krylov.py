"""Ridge under squared error. One Krylov space serves every λ, since λ only shifts the matrix."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.problem import Problem
from rbridge.progress import report_lambdas

from ..constants import (
    GRAM_RANK_CUTOFF,
    KRYLOV_DIVISOR,
    KRYLOV_FROM,
    LEAST_KRYLOV_STEPS,
    MOST_KRYLOV_STEPS,
    STEERING_SHARE,
    TINY,
)
from ..setup.gram import as_slice
from ..setup.program import Program
from ..setup.substitution import is_near_center, substitute
from . import Route
from .wide_ridge import is_plain_ridge


def suits_krylov(problem: Problem) -> bool:
    """Return whether a problem is a gaussian ridge on every column, and large enough."""
    X, layout = problem.design.X, problem.layout
    if not is_plain_ridge(problem) or problem.outcome.family != "gaussian":
        return False
    large = min(X.size, X.shape[1] ** 2) >= KRYLOV_FROM
    return large and layout.n_penalized == len(layout.columns) and is_near_center(problem)


class KrylovRidge:
    """Lanczos's method, until a λ needs too many steps. From there on, another route."""

    def __init__(self, problem: Problem, other_route: Callable[[], Route]) -> None:
        self._program, self._restore = substitute(problem)
        self._make_other = other_route
        self._other: Route | None = None
        self._space: _Space | None = None

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        if self._other:  # with no bookmark, since a later path would begin here again
            return replace(self._other.extend(lambdas, tolerances), bookmark=None)
        space = self._space = self._space or _Space(self._program)
        values, residuals, deviances = space.solve(lambdas, tolerances)
        entries, intercepts = (
            np.arange(values.shape[1]),
            np.tile(self._program.start_intercept, (len(lambdas), 1)),
        )
        solution = self._restore(
            Solution(entries, values[:, None], intercepts, residuals, deviances)
        )
        reached = int(np.logical_and.accumulate(residuals <= tolerances).sum())
        report_lambdas(finished=reached)
        if reached == len(lambdas):
            return solution
        self._space, self._other = None, self._make_other()
        rest = self._other.extend(lambdas[reached:], tolerances[reached:])
        return Solution.joined([solution.take(slice(reached)), rest])

    def release(self) -> None:
        self._space = None
        if self._other:
            self._other.release()


class _Space:
    """An orthonormal basis for b, Ab, A²b and so on, where each fit solves ``(A + λ) x = b``.

    x is the coefficients times the roots of their ridge weights.
    """

    def __init__(self, program: Program) -> None:
        self._program, outcome = program, program.outcome
        self._columns, self._roots = as_slice(program.columns), np.sqrt(program.ridge)
        y = program.centered_response()[0]
        self._null_deviance, self._target = y**2 @ outcome.weights, self._cross(y)
        self._most = min(MOST_KRYLOV_STEPS, *program.design.X.shape, len(self._roots))
        self._basis = np.empty((0, len(self._roots)))
        self._images = self._basis  # A times each vector of the basis
        self._projected = np.zeros((self._most, self._most))  # A, in the basis
        self._next = self._target  # what the last image has beyond the basis
        self._grow()

    def solve(self, lambdas: Floats, tolerances: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the coefficients, residuals and deviances. The last two use no recurrence."""
        mixes = self._mixes(lambdas)
        while len(self._basis) < self._most and not self._suffices(mixes, tolerances):
            self._grow()
            mixes = self._mixes(lambdas)
            report_lambdas(under_way=0)
        fits, gradient = mixes @ self._basis, mixes @ self._images
        gradient -= self._target
        explained = fits @ self._target - np.einsum("ij,ij->i", fits, gradient)
        residuals = np.empty(len(lambdas))
        for point, lam in enumerate(lambdas):  # a row at a time, which stays in cache
            residuals[point] = np.abs((gradient[point] + lam * fits[point]) * self._roots).max()
        fits /= self._roots
        return fits, residuals, np.maximum(self._null_deviance - explained, 0)

    def _suffices(self, mixes: Floats, tolerances: Floats) -> bool:
        """Every fit's residual is a multiple of the next vector."""
        left = np.abs(mixes[:, -1]) * np.abs(self._next * self._roots).max()
        return bool(np.all(left <= STEERING_SHARE * tolerances))

    def _mixes(self, lambdas: Floats) -> Floats:
        """Return the fits within the space, as mixes of its basis."""
        size = len(self._basis)
        values, vectors = np.linalg.eigh(self._projected[:size, :size])
        shifted = values + lambdas[:, None]
        singular = shifted <= GRAM_RANK_CUTOFF * size * values[-1]
        shifted[singular] = np.inf  # which gives the shortest fit at λ = 0
        return np.asarray(np.linalg.norm(self._target) * vectors[0] / shifted @ vectors.T)

    def _grow(self) -> None:
        """Take some of Lanczos's steps: the more, the larger the basis is."""
        known, design = len(self._basis), self._program.design
        steps = min(LEAST_KRYLOV_STEPS + known // KRYLOV_DIVISOR, self._most - known)
        room = np.empty((steps, len(self._roots)))
        self._basis = np.vstack([self._basis, room])
        self._images = np.vstack([self._images, room])
        coef = np.zeros((1, design.X.shape[1]))
        for k in range(known, known + steps):
            vector = self._basis[k] = self._next / max(float(np.linalg.norm(self._next)), TINY)
            coef[0, self._columns] = vector / self._roots
            image = self._images[k] = self._cross(design.times(coef)[0])
            basis = self._basis[: k + 1]
            self._projected[k, : k + 1] = basis @ image
            self._next = image - self._projected[k, : k + 1] @ basis
            self._next -= basis @ self._next @ basis  # again, since the first pass cancels

    def _cross(self, in_rows: Floats) -> Floats:
        weighted = in_rows * self._program.outcome.weights
        return np.asarray(self._program.design.cross(weighted)[self._columns] / self._roots)
