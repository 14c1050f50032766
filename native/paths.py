"""Paths that the engine follows in one run, each fit starting from the one before."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.backend import Solution
from rbridge.problem import Problem

from .engine import slopes
from .program import Program, Record
from .solver import Solver
from .substitution import substitute

_SHAPES = {
    "mcp": slopes.MCP,
    "scad": slopes.SCAD,
    "cmcp": slopes.CMCP,
    "gel": slopes.GEL,
    "bridge": slopes.BRIDGE,
}
_WIDEST_STEP = 0.7  # of one λ over the last, beyond which stepping stones pay for themselves
_ROUGH = 0.02  # the residual, over λ, that a stepping stone needs


def solve_warm_started(
    problem: Problem, lambdas: Floats, tolerances: Floats, floor: float
) -> Solution:
    """Descend from the null fit."""
    program, restore = substitute(problem)
    solver = _solver(problem, program)
    if problem.form.shape == "cmcp" and not problem.form.rescale:
        lambdas = lambdas**2  # the engine takes the root, as grpreg does
        solver.model.penalty.l1[:] **= 2
    return restore(program.solution(follow_downward(solver, problem, lambdas, tolerances, floor)))


def follow_downward(
    solver: Solver, problem: Problem, lambdas: Floats, tolerances: Floats, floor: float
) -> Record:
    """Solve at each λ in turn. A convex path may pass through others on the way."""
    grid, wanted = lambdas, np.arange(len(lambdas))
    if solver.model.penalty.shape == slopes.CONVEX:
        grid, wanted = _with_stepping_stones(problem, lambdas)
    aims = _ROUGH * grid
    aims[wanted] = tolerances
    solver.plan(grid)
    record = solver.follow(aims, _extrapolations(grid, problem), floor)
    return record if grid is lambdas else record.take(wanted[wanted < len(record.values)])


def solve_bridge(problem: Problem, lambdas: Floats, tolerances: Floats, floor: float) -> Solution:
    """Ascend from the smallest λ, since a group that is zero can never return.

    The start is the weighted lasso whose slopes are the bridge's at the marginal estimates.
    """
    program, layout, gamma = Program.of(problem), problem.layout, problem.form.parameter
    columns = layout.columns[: layout.n_penalized]
    marginal = np.abs(problem.task.start.gradient[0, columns]) / problem.design.mean_square[columns]
    weights = gamma * np.maximum(layout.block_sums(marginal), 1e-100) ** (gamma - 1)
    lasso = Solver(replace(program, l1=program.l1 * weights[layout.owner]).without_blocks())
    start = follow_downward(lasso, problem, lambdas[-1:], tolerances[-1:], 0.0)
    solver = _solver(problem, program)
    solver.seed(*start.nonzero(0, program))
    solver.model.penalty.discount[:-1] = solver.model.penalty.entry_discount[:-1] = np.inf
    solver.plan(lambdas[::-1])
    return program.solution(solver.follow(tolerances[::-1], 0.0, 0.0).take(slice(None, None, -1)))


def _with_stepping_stones(problem: Problem, lambdas: Floats) -> tuple[Floats, Ints]:
    """Return a grid with no wide gap, and where the wanted values lie in it."""
    form = problem.form
    top = float(np.abs(problem.task.start.gradient).max()) / max(form.l1 + form.norm, 1e-3)
    ends = np.clip(np.append(top if form.l1 + form.norm else 0, lambdas), 1e-5 * top, top)
    gaps = np.flatnonzero(ends[1:] < _WIDEST_STEP * ends[:-1])
    if not len(gaps):
        return lambdas, np.arange(len(lambdas))
    counts = np.zeros(len(lambdas), np.int64)
    counts[gaps] = np.log(ends[gaps + 1] / ends[gaps]) // np.log(_WIDEST_STEP)
    wanted = np.arange(len(lambdas)) + np.cumsum(counts)
    grid = np.exp(np.interp(np.arange(wanted[-1] + 1), np.append(-1, wanted), np.log(ends)))
    grid[wanted] = lambdas
    return grid, wanted


def _extrapolations(grid: Floats, problem: Problem) -> Floats:
    """Coefficients are nearly linear in λ; on the way to separation, in log λ."""
    n, p = problem.design.X.shape
    linear = problem.outcome.family == "gaussian" or n > 4 * p
    steps = np.diff(grid if linear else np.log(np.maximum(grid, 1e-300)))
    ratios = np.zeros(len(grid))
    np.divide(steps[1:], steps[:-1], out=ratios[2:], where=steps[:-1] != 0)
    return np.minimum(ratios, 2.0)


def _solver(problem: Problem, program: Program) -> Solver:
    form, family = problem.form, problem.outcome.family
    if form.shape == "convex" and not form.norm:  # blocks mean nothing, and one is quickest
        program = program.without_blocks()
    solver = Solver(program)
    penalty = solver.model.penalty
    penalty.shape, penalty.parameter = _SHAPES.get(form.shape, slopes.CONVEX), form.parameter
    if form.rescale and family == "binomial":
        penalty.rescaling = 4.0
        penalty.entry_rescaling = {"gel": 0.25, "cmcp": 1.0}.get(form.shape, 0.0)
    moving = family == "poisson" or (family == "cox" and form.l1 > 0)
    solver.model.rescales = int(form.rescale and moving)
    return solver
