"""The value of the objective, where a penalty has one."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats
from ..backend import Solution
from ..problem import Problem
from .residual import points
from .slopes import Point, h_constants, mcp, product_roots


def objective(problem: Problem, lambdas: Floats, solution: Solution) -> Floats:
    """Return half the mean deviance plus the penalty, at each λ.

    It is NaN where grpreg's rescaling leaves no objective. The h-likelihood, which is −∞ at zero,
    counts its nonzero groups alone.
    """
    form, family = problem.form, problem.outcome.family
    moving = family == "poisson" or (family == "cox" and form.l1)
    if form.rescale and (moving or (family == "binomial" and form.shape == "cmcp")):
        return np.full(len(solution.values), np.nan)
    return np.array(
        [
            problem.outcome.deviance(point.eta) / 2 + _penalty(point)
            for point in points(problem, lambdas, solution)
        ]
    )


def _penalty(point: Point) -> float:
    problem, form, b = point.problem, point.problem.form, point.values
    if not b.any():
        return 0.0
    if form.shape != "convex":
        return float(np.sum(_on_norms(point) if form.norm else _bilevel(point))) if point.lam else 0
    size = np.linalg.norm(b, axis=0) if problem.task.pooled else np.abs(b)
    terms = np.sum(size @ problem.l1) + np.sum(b**2 @ problem.ridge) / 2
    total = point.lam * (terms + np.sum(point.norms @ problem.norm))
    if problem.quadratic:
        for k in range(problem.layout.n_blocks):
            total += np.sum((b[:, problem.layout.block(k)] @ problem.quadratic.root(k).T) ** 2) / 2
    return float(total)


def _on_norms(point: Point) -> Floats:
    form, t, v = point.problem.form, point.norms[0], point.curvature
    level, gamma = point.lam * point.problem.norm, form.parameter
    if form.shape == "mcp":
        return np.asarray(mcp(v * t, level, gamma) / v)
    if form.shape == "scad":
        linear = np.minimum(v * t, level)
        return np.asarray((level * linear + mcp(v * t - linear, level, gamma - 1)) / v)
    kappa, tail, t = (part[t > 0] for part in (*h_constants(point), t))
    r = np.hypot(kappa, tail * t)
    return np.asarray(r + kappa * np.log(t**2 / (r + kappa)))


def _bilevel(point: Point) -> Floats:
    form, layout, v = point.problem.form, point.problem.layout, point.curvature
    level, size = point.lam * point.problem.l1[layout.starts[:-1]], np.abs(point.values[0])
    total, parameter = layout.block_sums(size), form.parameter
    if form.shape == "cmcp":
        level = np.sqrt(level) if form.rescale else level
        inner = layout.block_sums(mcp(size, level[layout.owner], parameter))
        return mcp(inner, level, layout.sizes * parameter * level / 2)
    if form.shape == "gel":
        return -v * level**2 / parameter * np.expm1(-parameter * total / (v * level))
    if form.shape == "bridge":
        return level * v * (total / v) ** parameter
    root, typical, level = (part[total > 0] for part in (*product_roots(point), level))
    return level * typical * (1.5 * (1 - parameter) * root**2 + parameter * np.log(root))
