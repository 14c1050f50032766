"""Paths that the engine follows in one run, each fit starting from the one before."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.backend import Solution
from rbridge.form import LEAST_L1_SHARE
from rbridge.problem import Problem

from ..constants import LONGEST_EXTRAPOLATION, LOWEST_FILLED, ROUGH_FIT, TALL, TINY, WIDEST_STEP
from ..engine.penalty import SHAPE_CODES
from ..machine import as_array
from ..setup.program import Program, Record
from ..setup.solver import Solver
from ..setup.substitution import substitute


class Bookmark(NamedTuple):
    """The last two fits of a convex path, from which another solver can go on."""

    lambdas: Floats
    coordinates: Ints  # the free ones, and those that are nonzero in the later fit
    values: Floats  # (2, coordinates)

    @classmethod
    def of(cls, program: Program, lambdas: Floats, fits: Floats) -> Bookmark:
        """Take two fits, each with every coordinate."""
        listed = fits[1] != 0
        listed[program.outputs * program.n_penalized :] = True
        return cls(lambdas, np.flatnonzero(listed), fits[:, listed])


class PathSolver(Protocol):
    """What a `Descender` needs of a solver. `Solver` describes the methods."""

    @property
    def convex(self) -> bool: ...
    def seed(self, coordinates: Ints, values: Floats, previous: Floats) -> None: ...
    def plan(self, lambdas: Floats, earlier: Floats) -> None: ...
    def follow(self, tolerances: Floats, extrapolations: Floats, floor: float) -> Record: ...
    def release(self) -> None: ...


def _powered_engine(problem: Problem, program: Program) -> Solver:
    """The engine's slope at zero is always λ·l1, so both are raised to the form's power."""
    solver = solver_for(problem, program)
    if problem.form.power != 1:
        as_array(solver.state.penalty.l1)[:] **= problem.form.power
    return solver


class WarmStarts:
    """The route of every convex penalty, and of concave ones that descend from the null fit."""

    def __init__(
        self,
        problem: Problem,
        floor: float,
        make_solver: Callable[[Problem, Program], PathSolver] = _powered_engine,
    ) -> None:
        self._program, self._restore = substitute(problem)
        self._descender = Descender(make_solver(problem, self._program), problem, floor)
        self._convex, self._power = problem.form.convex, problem.form.power

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        record = self._descender.follow(lambdas**self._power, tolerances)
        program, reached = self._program, len(record.values)
        solution = self._restore(program.solution(record))
        if not (self._convex and reached):
            return solution
        last_two = [max(reached - 2, 0), reached - 1]
        fits = np.zeros((2, program.outputs * program.n_entries))
        fits[:, record.coordinates] = record.values[last_two]
        return replace(solution, bookmark=Bookmark.of(program, lambdas[last_two], fits))

    def resume(self, bookmark: Bookmark) -> None:
        self._descender.resume(bookmark)

    def release(self) -> None:
        self._descender.solver.release()


class Descender[Kind: PathSolver]:
    """Takes a solver down a grid that arrives a few λ values at a time."""

    def __init__(self, solver: Kind, problem: Problem, floor: float) -> None:
        self.solver, self._problem, self._floor = solver, problem, floor
        self._last: Floats = np.empty(0)  # the last two λ values, from which the next extrapolates
        self._sparse_share = problem.form.l1 + problem.form.norm
        # About λ_max.
        self._top = problem.task.start.steepest / max(self._sparse_share, LEAST_L1_SHARE)

    def follow(self, lambdas: Floats, tolerances: Floats) -> Record:
        """Solve at each λ in turn. A convex path may pass through others on the way."""
        grid, wanted = lambdas, np.arange(len(lambdas))
        if self.solver.convex:
            grid, wanted = self._fill_gaps(lambdas)
        aims = ROUGH_FIT * grid
        aims[wanted] = tolerances
        joined = np.concatenate([self._last, grid])
        self.solver.plan(grid, earlier=self._last)
        record = self.solver.follow(aims, self._extrapolations(joined)[-len(grid) :], self._floor)
        self._last = joined[-2:]
        return record if grid is lambdas else record.take(wanted[wanted < len(record.values)])

    def resume(self, bookmark: Bookmark) -> None:
        """Go on from fits that were found elsewhere."""
        earlier, later = bookmark.values
        self.solver.seed(bookmark.coordinates, later, earlier)
        self._last = bookmark.lambdas

    def _fill_gaps(self, lambdas: Floats) -> tuple[Floats, Ints]:
        """Return a grid with no wide gap, and where the wanted values lie in it."""
        previous = self._top if self._sparse_share else 0.0  # ridge has no λ_max to come from
        if len(self._last):
            previous = self._last[-1]
        ends = np.clip(np.append(previous, lambdas), LOWEST_FILLED * self._top, self._top)
        gaps = np.flatnonzero(ends[1:] < WIDEST_STEP * ends[:-1])
        if not len(gaps):
            return lambdas, np.arange(len(lambdas))
        counts = np.zeros(len(lambdas), np.int64)
        counts[gaps] = np.log(ends[gaps + 1] / ends[gaps]) // np.log(WIDEST_STEP)
        wanted = np.arange(len(lambdas)) + np.cumsum(counts)
        grid = np.exp(np.interp(np.arange(wanted[-1] + 1), np.append(-1, wanted), np.log(ends)))
        grid[wanted] = lambdas
        return grid, wanted

    def _extrapolations(self, grid: Floats) -> Floats:
        """Return each step of the grid over the step before it.

        Coefficients are nearly linear in λ; under ridge or on the way to separation, in log λ.
        """
        n, p = self._problem.design.X.shape
        linear = self._sparse_share and (self._problem.outcome.traits.least_squares or n > TALL * p)
        steps = np.diff(grid if linear else np.log(np.maximum(grid, TINY)))
        ratios = np.zeros(len(grid))
        np.divide(steps[1:], steps[:-1], out=ratios[2:], where=steps[:-1] != 0)
        return np.minimum(ratios, LONGEST_EXTRAPOLATION)


def solver_for(problem: Problem, program: Program) -> Solver:
    """Return a solver that has the penalty's shape and rescaling."""
    form, v = problem.form, problem.curvature
    if form.shape not in SHAPE_CODES:
        raise NotImplementedError(f"the engine has no slope for the shape {form.shape!r}")
    if not (form.norm or form.bilevel):  # blocks mean nothing, and one is quickest
        program = program.without_blocks()
    solver = Solver(program)
    penalty = solver.state.penalty
    penalty.shape, penalty.parameter = SHAPE_CODES[form.shape], form.parameter
    penalty.bilevel, penalty.inverse_v = form.bilevel, 1 / v.constant
    penalty.entry_inverse_v = 1 / v.entry if v.entry else 0.0
    penalty.separable = form.bends_l1 and not form.bilevel
    solver.state.v_follows_fit = v.follows is not None
    if v.follows:
        penalty.ridge_over_v = as_array(penalty.ridge).copy()
    elif form.ridge:
        as_array(penalty.ridge)[:] *= v.constant
    return solver
