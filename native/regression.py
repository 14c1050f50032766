"""The native backend: what it supports, and which route a problem takes through the engine."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from rbridge.arrays import Flags, Floats
from rbridge.backend import OpenPath, Refitting, Solution
from rbridge.penalties import PENALTIES
from rbridge.problem import Problem

from .constants import LEAST_TOLERANCE, ROUNDING_SHARE, TOLERANCE_SHARE
from .engine.moments import summarize
from .routes import Route
from .routes.bridge import solve_bridge
from .routes.h_likelihood import HLikelihoodIntersection, HLikelihoodUnion
from .routes.intersection import Intersection
from .routes.krylov import KrylovRidge, suits_krylov
from .routes.large_paths import LargePath, is_large
from .routes.pc_lasso import ManyGroups, has_many_groups
from .routes.product_model import ProductModel
from .routes.refits import solve_refits
from .routes.warm_starts import Bookmark, WarmStarts
from .routes.wide_ridge import WideRidge, is_wide_ridge

__all__ = ["SUPPORT", "open_path", "refit", "solve", "summarize"]

SUPPORT = {name: penalty.families for name, penalty in PENALTIES.items()}


def solve(problem: Problem, lambdas: Floats, tol: float, floor: float) -> Solution:
    """Fit at descending λ values, until the deviance falls below ``floor``."""
    if problem.form.start == "smaller λ":
        return _to_tolerance(partial(solve_bridge, problem), problem, lambdas, tol)
    return open_path(problem, tol, floor).extend(lambdas)


def open_path(
    problem: Problem, tol: float, floor: float, bookmark: Bookmark | None = None
) -> OpenPath:
    """Begin a path that takes its λ values a few at a time, or go on from an earlier one's end."""
    if problem.form.start == "smaller λ":
        return Refitting(solve, problem, tol, floor)
    route = _route(problem, floor)
    if bookmark is not None:
        assert isinstance(route, WarmStarts | LargePath | ManyGroups)  # no other gives one
        route.resume(bookmark)
    return _RoutedPath(route, problem, tol)


def refit(problem: Problem, supports: Flags, lambdas: Floats, tol: float, floor: float) -> Solution:
    """Fit each row's marked columns with no penalty, until a deviance is below ``floor``."""
    # The engine measures pooled classes one at a time here.
    spread = np.sqrt(len(problem.outcome.y)) if problem.task.pooled else 1.0
    solution = solve_refits(problem, supports, _tolerances(problem, lambdas, tol) / spread, floor)
    assert solution.kkt is not None
    return replace(solution, kkt=solution.kkt * spread)


def _route(problem: Problem, floor: float) -> Route:
    form, tied = problem.form, problem.layout.tied
    if form.start != "convex fit":
        if tied:
            return Intersection(problem, floor)
        if has_many_groups(problem):
            return ManyGroups(problem, floor)
        if suits_krylov(problem):
            return KrylovRidge(problem, partial(_descending_route, problem, floor))
        return _descending_route(problem, floor)
    if form.bilevel:
        return ProductModel(problem, floor)
    return HLikelihoodIntersection(problem, floor) if tied else HLikelihoodUnion(problem, floor)


def _descending_route(problem: Problem, floor: float) -> Route:
    if is_wide_ridge(problem):
        return WideRidge(problem, floor)
    return LargePath(problem, floor) if is_large(problem) else WarmStarts(problem, floor)


class _RoutedPath:
    def __init__(self, route: Route, problem: Problem, tol: float) -> None:
        self._route, self._problem, self._tol = route, problem, tol

    def extend(self, lambdas: Floats) -> Solution:
        return _to_tolerance(self._route.extend, self._problem, lambdas, self._tol)

    def release(self) -> None:
        self._route.release()


def _to_tolerance(
    fit: Callable[[Floats, Floats], Solution], problem: Problem, lambdas: Floats, tol: float
) -> Solution:
    """Run a route, whose residuals are absolute, and state them relative to λ as ``kkt`` is."""
    # With no norm to make blocks of them, the engine measures pooled classes one at a time.
    unblocked = problem.task.pooled and not (problem.form.l1 or problem.form.norm)
    spread = np.sqrt(len(problem.outcome.y)) if unblocked else 1.0
    tolerances = _tolerances(problem, lambdas, tol) / spread
    solution = fit(lambdas, tolerances)
    if solution.kkt is None or _rounding_matters(problem, solution, tolerances):
        return replace(solution, kkt=None)
    units = np.where(lambdas > 0, lambdas, 1)[: len(solution.kkt)]
    return replace(solution, kkt=solution.kkt * spread / units)


def _rounding_matters(problem: Problem, solution: Solution, tolerances: Floats) -> bool:
    """Whether the fit must be measured anew, from its coefficients as they are returned.

    Nearly dependent columns need huge ones, whose rounding the engine has not seen.
    """
    lengths = np.sqrt(problem.design.mean_square[problem.layout.columns[solution.entries]])
    sizes = (np.abs(solution.values) @ lengths).sum(axis=1)
    in_gradient = np.finfo(float).eps * sizes * lengths.max(initial=1)
    return bool(np.any(in_gradient > ROUNDING_SHARE * tolerances[: len(sizes)]))


def _tolerances(problem: Problem, lambdas: Floats, tol: float) -> Floats:
    """Return the absolute residual to aim for at each λ.

    A ridge grid starts far above any gradient, where ``tol · λ`` would ask for nothing.
    """
    steepest = problem.task.start.steepest
    scale = np.minimum(np.where(lambdas > 0, lambdas, 1), steepest)
    # An intercept's gradient does not grow with the columns, as an unstandardised λ does.
    rows = float(np.abs(problem.null.gradient).sum())
    return np.maximum(TOLERANCE_SHARE * tol * np.minimum(scale, rows), LEAST_TOLERANCE * steepest)
