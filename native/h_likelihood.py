"""H-likelihood selection: from the convex fit at each λ, reweight and solve until nothing moves.

A group that is zero after a solve is gone for good, so the early solves decide the answer.
"""

from __future__ import annotations

from dataclasses import replace
from math import inf

import numpy as np

from rbridge.arrays import Floats, Ints
from rbridge.backend import Solution
from rbridge.problem import Problem

from .compilation import entry
from .engine.slopes import CONVEX, H_GROUP, Penalty, h_slope
from .intersection import Intersection
from .paths import follow_downward
from .program import Fits, Program
from .shared_columns import SharedColumns
from .solver import Solver
from .substitution import substitute

_MOST_ROUNDS = 5000
_SLACK = 0.003  # the share of a round's first residual that its solve may leave
_SETTLED = 0.02  # once no weight changes by more, the local minimum is sought directly


def solve_h_likelihood(
    problem: Problem, lambdas: Floats, tolerances: Floats, floor: float
) -> Solution:
    """Fit at each λ, until the deviance falls below ``floor``."""
    if problem.form.shape == "h-product":
        return _solve_product(problem, lambdas, tolerances, floor)
    route = _solve_intersection if problem.layout.tied else _solve_union
    return route(problem, lambdas, tolerances, floor)


def _rescaling(problem: Problem) -> float:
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
    solver.plan(lambdas, tolerances, np.zeros(len(lambdas)))
    penalty, descent = solver.model.penalty, solver.driver.descent
    penalty.parameter, penalty.rescaling = problem.form.parameter, _rescaling(problem)
    solver.driver.closed = 1
    blocks = penalty.block[convex.coordinates]
    for point, start in enumerate(convex.values):
        solver.seed(*convex.nonzero(point, program))
        penalty.length[:-1] = np.sqrt(np.bincount(blocks, start**2, len(penalty.norm))[:-1])
        penalty.shape, penalty.norm[:-1], descent.slack = CONVEX, program.norm, _SLACK
        for _ in range(_MOST_ROUNDS):
            if _reweight_groups(penalty, lambdas[point], program.norm) < _SETTLED:
                break
            solver.solve_point(point)
        penalty.shape, penalty.norm[:-1], descent.slack = H_GROUP, program.norm, 0.0
        solver.solve_point(point)
        if solver.driver.deviances[point] < floor:
            break
        fits.append(*solver.present_fit(), *solver.measures(point))
    return restore(fits.solution(program))


def _solve_intersection(
    problem: Problem, lambdas: Floats, tolerances: Floats, floor: float
) -> Solution:
    convex, method, fits = Intersection(problem, lambdas), Intersection(problem, lambdas), Fits()
    weights = Penalty(parameter=problem.form.parameter, rescaling=_rescaling(problem))
    for point, lam in enumerate(lambdas):
        convex.solve(point, lam * problem.norm, tolerances[point])
        method.restart(convex.fit, convex.term.multiplier)
        for _ in range(_MOST_ROUNDS):
            weights.length = method.norms(method.fit[method.term.members])
            weights.norm = problem.norm.copy()
            _reweight_groups(weights, lam, problem.norm)
            slopes = lam * weights.norm if lam else np.where(weights.length, 0, inf)
            if not method.solve(point, slopes, tolerances[point], _SLACK):
                break
        if method.deviance < floor:
            break
        method.record(fits)
    return method.shared.split(fits.solution(method.shared.program))


@entry
def _reweight_columns(
    l1: Floats,
    shares: Floats,
    coef: Floats,
    members: Ints,
    starts: Ints,
    weights: Floats,
    typical: float,
    theta: float,
    tied: bool,
) -> bool:
    """Set the columns' ℓ1 weights and their entries' shares. Returns whether a share changed.

    A group's slope is its weight over s, where ``(1 − θ)s³ + θs`` is its ℓ1 norm over
    ``typical · weight · size``. A tied column pays its groups' mean slope; any other goes to its
    cheapest groups.
    """
    slopes, takers = np.full(len(weights), inf), np.zeros(len(l1))
    l1[:] = 0.0 if tied else inf
    for k in range(len(weights)):
        summed, size = 0.0, starts[k + 1] - starts[k]
        for i in range(starts[k], starts[k + 1]):
            summed += shares[i] * abs(coef[members[i]])
        if summed:
            target = summed / max(typical * weights[k] * size, 1e-100)
            root = target if theta == 1 else (target / (1 - theta)) ** (1 / 3)
            root = min(root, target / max(theta, 1e-100))
            for _ in range(8):  # from within a factor of two, Newton's method needs no more
                excess = ((1 - theta) * root * root + theta) * root - target
                root -= excess / (3 * (1 - theta) * root * root + theta)
            slopes[k] = weights[k] / root
        for i in range(starts[k], starts[k + 1] if summed or tied else 0):
            j = members[i]
            l1[j] = l1[j] + shares[i] * slopes[k] if tied else min(l1[j], slopes[k])
    changed = False
    for counting in (True, False):
        for k in range(0 if tied else len(weights)):
            for i in range(starts[k], starts[k + 1] if slopes[k] < inf else 0):
                cheapest = slopes[k] <= l1[members[i]] * (1 + 1e-12)
                if counting:
                    takers[members[i]] += cheapest
                else:
                    share = cheapest / takers[members[i]]
                    changed |= share != shares[i] and coef[members[i]] != 0
                    shares[i] = share
            if slopes[k] == inf:
                shares[starts[k] : starts[k + 1]] = 0.0
    return changed


def _solve_product(problem: Problem, lambdas: Floats, tolerances: Floats, floor: float) -> Solution:
    shared, layout = SharedColumns(problem), problem.layout
    program, members, tied = shared.program, shared.members, layout.tied
    if not tied:
        program = replace(program, l1=np.full(len(program.l1), inf))
        np.minimum.at(program.l1, members, problem.l1)
    solver, fits = Solver(program), Fits()
    convex = follow_downward(solver, problem, lambdas, tolerances, floor)
    solver.plan(lambdas, tolerances, np.zeros(len(lambdas)))
    solver.driver.descent.slack = _SLACK
    l1, weights = solver.model.penalty.l1[: program.n_penalized], problem.l1[layout.starts[:-1]]
    equal_shares, theta = 1 / shared.copies[members], problem.form.parameter
    for point, start in enumerate(convex.values):
        solver.seed(*convex.nonzero(point, program))
        shares, typical = equal_shares.copy(), 0.3 * lambdas[point] * _rescaling(problem)
        coef = solver.dense(convex.coordinates, start)
        for _ in range(_MOST_ROUNDS):
            groups = members, layout.starts, weights
            changed = _reweight_columns(l1, shares, coef, *groups, typical, theta, tied)
            if not solver.solve_point(point) and not changed:
                break
            coef = solver.dense(*solver.present_fit())
        if solver.driver.deviances[point] < floor:
            break
        latent = np.append(shares * coef[members], coef[program.n_penalized :])
        fits.append(np.flatnonzero(latent), latent[latent != 0], *solver.measures(point))
    return fits.solution(Program.of(problem))
