"""H-likelihood selection: from the convex fit at each λ, reweight and solve until nothing moves.

A group that is zero after a solve is gone for good, so the early solves decide the answer.
"""

from math import inf

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.problem import Problem

from ..constants import (
    LEAST_SETTLED,
    MOST_REWEIGHTINGS,
    MOST_SETTLED,
    ROUGH_REWEIGHTING,
    SETTLED_WEIGHTS,
)
from ..engine.penalty import CONVEX, H_GROUP, PenaltyTerms, h_slope
from ..machine import as_array, entry
from ..setup.program import Fits
from ..setup.solver import Solver
from ..setup.substitution import substitute
from .intersection import MultiplierMethod
from .warm_starts import Descender


@entry
def _reweight_groups(penalty: PenaltyTerms, lam: float, weights: Floats) -> float:
    """Set each norm's weight to the penalty's slope there. Returns the largest relative change."""
    change = 0.0
    for k in range(len(weights)):
        norm, before = penalty.norm[k], penalty.norm_weight[k]
        if norm:
            slope = h_slope(lam * weights[k], norm, penalty.parameter, penalty.inverse_v)
            penalty.norm_weight[k] = slope / lam if lam else before
            change = max(change, abs(penalty.norm_weight[k] / before - 1))
        else:
            penalty.norm_weight[k] = inf
    return change


class HLikelihoodUnion:
    """The route for disjoint or latent groups."""

    def __init__(self, problem: Problem, floor: float) -> None:
        self._program, self._restore = substitute(problem)
        self._convex = Descender(Solver(self._program), problem, floor)
        self._solver, self._floor = Solver(self._program), floor
        self._solver.driver.closed = True  # a group that the convex fit lacks stays out
        penalty = self._solver.state.penalty
        penalty.parameter, penalty.inverse_v = (
            problem.form.parameter,
            1 / problem.curvature.constant,
        )

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        program, solver, penalty = self._program, self._solver, self._solver.state.penalty
        convex, fits = self._convex.follow(lambdas, tolerances), Fits()
        self._convex.solver.release()  # or both solvers would hold their columns and factors
        solver.plan(lambdas)
        blocks = as_array(penalty.block)[convex.coordinates]
        for point, start in enumerate(convex.values):
            solver.seed(*convex.nonzero(point, program))
            as_array(penalty.norm)[:] = np.sqrt(np.bincount(blocks, start**2, len(penalty.norm)))
            penalty.norm[len(penalty.norm) - 1] = 0.0  # the free coordinates' block has none
            self._refine(point, lambdas[point], tolerances[point])
            if solver.driver.deviances[point] < self._floor:
                break
            fits.append(*solver.present_fit(), *solver.measures(point))
        return self._restore(fits.solution(program, convex.stalled))

    def _refine(self, point: int, lam: float, tolerance: float) -> None:
        """Reweight until the weights settle, then minimise the concave objective itself."""
        solver, penalty, weights = self._solver, self._solver.state.penalty, self._program.norm
        penalty.shape, as_array(penalty.norm_weight)[:-1] = CONVEX, weights
        settled = min(max(SETTLED_WEIGHTS * tolerance / (lam or 1), LEAST_SETTLED), MOST_SETTLED)
        for _ in range(MOST_REWEIGHTINGS):
            if _reweight_groups(penalty, lam, weights) < settled:
                break
            solver.solve_point(point, ROUGH_REWEIGHTING * tolerance)
        penalty.shape, as_array(penalty.norm_weight)[:-1] = H_GROUP, weights
        solver.solve_point(point, tolerance)

    def release(self) -> None:
        self._solver.release()


class HLikelihoodIntersection:
    """The route for overlapping groups that share their coefficients."""

    def __init__(self, problem: Problem, floor: float) -> None:
        self._problem, self._floor = problem, floor
        self._convex, self._method = MultiplierMethod(problem), MultiplierMethod(problem)
        self._weights = PenaltyTerms(
            parameter=problem.form.parameter, inverse_v=1 / problem.curvature.constant
        )

    def extend(self, lambdas: Floats, tolerances: Floats) -> Solution:
        convex, method, fits = self._convex, self._method, Fits()
        convex.solver.plan(lambdas)
        method.solver.plan(lambdas)
        for point, lam in enumerate(lambdas):
            convex.solve(point, lam * self._problem.norm, tolerances[point])
            method.restart(convex.fit, convex.multiplier)
            for _ in range(MOST_REWEIGHTINGS):
                if not method.solve(point, self._slopes(lam), tolerances[point]):
                    break
            if method.deviance < self._floor:
                break
            method.record(fits)
        return method.solution(fits)

    def _slopes(self, lam: float) -> Floats:
        """Return the penalty's slope on each group's norm, at the present fit."""
        weights, method = self._weights, self._method
        norms = weights.norm = method.norms(method.fit[method.members])
        slopes = weights.norm_weight = self._problem.norm.copy()
        _reweight_groups(weights, lam, self._problem.norm)
        return lam * slopes if lam else np.where(norms, 0.0, inf)

    def release(self) -> None:
        self._convex.solver.release()
        self._method.solver.release()
