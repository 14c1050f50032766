"""The R backend: each problem goes to the package that has its penalty, until ``tol`` holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats, Matrix
from rbridge.backend import Solution, Summary
from rbridge.inputs import take_columns
from rbridge.optimality import kkt_residual
from rbridge.problem import Problem
from rbridge.problem.grid import lambda_max

from . import glmnet, grpreg, pclasso, plain, session, sgl
from .job import Job

_GLMS = ("gaussian", "binomial", "poisson")
_GRPREG = (*_GLMS, "cox")
SUPPORT = {
    **dict.fromkeys(("lasso", "ridge", "elastic-net"), (*_GLMS, "multinomial", "cox")),
    **dict.fromkeys(("group-lasso", "group-mcp", "group-scad"), _GRPREG),
    **dict.fromkeys(("composite-mcp", "group-exponential", "h-likelihood"), _GRPREG),
    "group-bridge": _GLMS,
    "sparse-group-lasso": tuple(sgl.TYPES),
    "pc-lasso": ("gaussian", "binomial"),
}
_RETRIES = 3
_BATCH_CELLS = 1 << 22


def summarize(X: Matrix, weights: Floats, vectors: Floats) -> Summary:
    """Describe the columns in numpy, a batch at a time."""
    (n, p), parts = X.shape, []
    for columns in np.array_split(np.arange(p), min(p, n * p // _BATCH_CELLS + 1)):
        rows = take_columns(X, columns)
        mean = rows @ weights
        rows -= mean[:, None]
        parts.append((mean, np.sqrt(rows**2 @ weights), vectors @ rows.T))
    return Summary(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))


def prepare(problem: Problem) -> Job:
    """Choose the R code for a problem, or refuse it with the reason."""
    form = problem.form
    if problem.layout.tied or problem.penalty.name == "h-likelihood":
        job = plain.prepare(problem)
    elif problem.quadratic:
        job = pclasso.prepare(problem)
    elif not form.grouped:
        job = glmnet.prepare(problem)
    elif form.orthonormal or form.shape != "convex":
        job = grpreg.prepare(problem)
    else:
        job = sgl.prepare(problem)
    session.require(job.package or "R")
    return job


def solve(problem: Problem, lambdas: Floats, tol: float, floor: float) -> Solution:
    """Fit in R, measure the residual in numpy, and ask again more tightly where it is too large."""
    job = prepare(problem)
    asked = _clear_of_lambda_max(problem, lambdas)
    effort = np.zeros(len(lambdas), np.int64)
    best = _measure(problem, lambdas, job.run(asked, tol, effort), floor)
    reached = len(best.values)
    for _ in range(_RETRIES):
        if not (missed := ~(_residuals(best) <= tol)).any():
            break
        effort = effort[:reached] + missed
        again = _measure(problem, lambdas, job.run(asked[:reached], tol, effort), floor)
        if len(again.values) < reached:
            break
        ratio = _residuals(again).max() / _residuals(best).max()
        if ratio < 1:
            best = replace(again, stop_reason=best.stop_reason)
        if not (ratio < 0.9 or job.creeps):
            break  # R's own limits are the cause
    return best


def _residuals(solution: Solution) -> Floats:
    assert solution.kkt is not None
    return solution.kkt


def _clear_of_lambda_max(problem: Problem, lambdas: Floats) -> Floats:
    """Move off λ_max itself, where rounding lets dust into the model. The fit above is the same."""
    form = problem.form
    if form.shape == "bridge" or (form.ridge and form.l1 < 1e-3):  # these have no such λ
        return lambdas
    return np.where(lambdas >= lambda_max(problem) * (1 - 1e-12), 1.01 * lambdas, lambdas)


def _measure(problem: Problem, lambdas: Floats, solution: Solution, floor: float) -> Solution:
    """Add the deviance and the residual, up to where the fit saturates."""
    deviance = problem.outcome.deviance(problem.linear_predictor(solution))
    solution = replace(solution, deviance=deviance)
    if floor and len(saturated := np.flatnonzero(deviance < floor)):
        solution = replace(solution.take(slice(saturated[0])), stop_reason=None)
    return replace(solution, kkt=kkt_residual(problem, lambdas, solution))
