"""H-likelihood selection: from the convex fit at each λ, reweight and solve until nothing moves.

A group that is zero after a solve is gone for good, so the early solves decide the answer.
"""

from __future__ import annotations

from math import inf

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.problem import Problem

from .compilation import entry
from .engine.slopes import CONVEX, H_GROUP, Penalty, h_slope
from .intersection import Intersection
from .paths import follow_downward
from .program import Fits
from .solver import Solver
from .substitution import substitute

MOST_ROUNDS = 5000
_ROUGH = 10  # tolerances that a round before the last may leave
_SETTLED = 1000  # once no weight changes by this many times tol, the minimum is sought directly


def solve_h_likelihood(
    problem: Problem, lambdas: Floats, tolerances: Floats, floor: float
) -> Solution:
    """Fit at each λ, until the deviance falls below ``floor``."""
    route = _solve_intersection if problem.layout.tied else _solve_union
    return route(problem, lambdas, tolerances, floor)


def rescaling(problem: Problem) -> float:
    """Return 1 / v."""
    return 4.0 if problem.outcome.family == "binomial" else 1.0


@entry
def _reweight_groups(penalty: Penalty, lam: float, weights: Floats) -> float:
    """Set each norm's weight to the penalty's slope there. Returns the largest relative change."""
    change = 0.0
    for k in range(len(weights)):
        length, before = penalty.length[k], penalty.norm[k]
        if length:
            slope = h_slope(lam * weights[k], length, penalty.parameter, penalty.rescaling)
            penalty.norm[k] = slope / lam if lam else before
            change = max(change, abs(penalty.norm[k] / before - 1))
        else:
            penalty.norm[k] = inf
    return change


def _solve_union(problem: Problem, lambdas: Floats, tolerances: Floats, floor: float) -> Solution:
    program, restore = substitute(problem)
    solver, fits = Solver(program), Fits()
    convex = follow_downward(solver, problem, lambdas, tolerances, floor)
    solver.plan(lambdas)
    penalty = solver.model.penalty
    penalty.parameter, penalty.rescaling = problem.form.parameter, rescaling(problem)
    solver.driver.closed = 1
    blocks = penalty.block[convex.coordinates]
    for point, start in enumerate(convex.values):
        solver.seed(*convex.nonzero(point, program))
        penalty.length[:-1] = np.sqrt(np.bincount(blocks, start**2, len(penalty.norm))[:-1])
        penalty.shape, penalty.norm[:-1] = CONVEX, program.norm
        settled = min(max(_SETTLED * tolerances[point] / (lambdas[point] or 1), 1e-3), 0.1)
        for _ in range(MOST_ROUNDS):
            if _reweight_groups(penalty, lambdas[point], program.norm) < settled:
                break
            solver.solve_point(point, _ROUGH * tolerances[point])
        penalty.shape, penalty.norm[:-1] = H_GROUP, program.norm
        solver.solve_point(point, tolerances[point])
        if solver.driver.deviances[point] < floor:
            break
        fits.append(*solver.present_fit(), *solver.measures(point))
    return restore(fits.solution(program))


def _solve_intersection(
    problem: Problem, lambdas: Floats, tolerances: Floats, floor: float
) -> Solution:
    convex, method, fits = Intersection(problem, lambdas), Intersection(problem, lambdas), Fits()
    weights = Penalty(parameter=problem.form.parameter, rescaling=rescaling(problem))
    for point, lam in enumerate(lambdas):
        convex.solve(point, lam * problem.norm, tolerances[point])
        method.restart(convex.fit, convex.term.multiplier)
        for _ in range(MOST_ROUNDS):
            weights.length = method.norms(method.fit[method.term.members])
            weights.norm = problem.norm.copy()
            _reweight_groups(weights, lam, problem.norm)
            slopes = lam * weights.norm if lam else np.where(weights.length, 0, inf)
            if not method.solve(point, slopes, tolerances[point]):
                break
        if method.deviance < floor:
            break
        method.record(fits)
    return method.shared.split(fits.solution(method.shared.program))
