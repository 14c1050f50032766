"""The native backend: what it supports, and which route a problem takes through the engine."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats
from rbridge.backend import Solution
from rbridge.families import FAMILIES
from rbridge.problem import Problem

from .engine.moments import summarize
from .h_likelihood import solve_h_likelihood
from .intersection import solve_intersection
from .paths import solve_bridge, solve_warm_started
from .product_model import solve_product

__all__ = ["SUPPORT", "solve", "summarize"]

_ROUTES = {"bridge": solve_bridge, "h-group": solve_h_likelihood, "h-product": solve_product}
_ONE_OUTPUT = ("gaussian", "binomial", "poisson", "cox")

SUPPORT = {
    "lasso": FAMILIES,
    "ridge": FAMILIES,
    "elastic-net": FAMILIES,
    "group-lasso": FAMILIES,
    "sparse-group-lasso": FAMILIES,
    "pc-lasso": FAMILIES,
    "group-mcp": _ONE_OUTPUT,
    "group-scad": _ONE_OUTPUT,
    "composite-mcp": _ONE_OUTPUT,
    "group-exponential": _ONE_OUTPUT,
    "group-bridge": ("gaussian", "binomial", "poisson"),
    "h-likelihood": _ONE_OUTPUT,
}


def solve(problem: Problem, lambdas: Floats, tol: float, floor: float) -> Solution:
    """Fit at descending λ values, until the deviance falls below ``floor``."""
    plain = solve_intersection if problem.layout.tied else solve_warm_started
    route = _ROUTES.get(problem.form.shape, plain)
    # With no norm to make blocks of them, the engine measures pooled classes one at a time.
    unblocked = problem.task.pooled and not (problem.form.l1 or problem.form.norm)
    spread = np.sqrt(len(problem.outcome.y)) if unblocked else 1.0
    tolerances = _tolerances(problem, lambdas, tol) / spread
    solution = route(problem, lambdas, tolerances, floor)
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
    return bool(np.any(np.finfo(float).eps * sizes > 0.1 * tolerances[: len(sizes)]))


def _tolerances(problem: Problem, lambdas: Floats, tol: float) -> Floats:
    """Return the absolute residual to aim for at each λ.

    A ridge grid starts far above any gradient, where ``tol · λ`` would ask for nothing.
    """
    steepest = float(np.abs(problem.task.start.gradient).max())
    scale = np.minimum(np.where(lambdas > 0, lambdas, 1), steepest)
    # An intercept's gradient does not grow with the columns, as an unstandardised λ does.
    rows = float(np.abs(problem.null.gradient).sum())
    return np.maximum(0.9 * tol * np.minimum(scale, rows), 1e-15 * steepest)
