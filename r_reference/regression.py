"""The R backend: each problem goes to the package that has its penalty, until ``tol`` holds."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rbridge.arrays import Floats, Matrix
from rbridge.backend import Solution, Summary
from rbridge.inputs import take_columns
from rbridge.optimality import kkt_residual
from rbridge.problem import Problem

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
_ATTEMPTS = 4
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
    effort, attempts = np.zeros(len(lambdas), np.int64), []
    for _ in range(_ATTEMPTS):
        solution = _measure(problem, lambdas, job.run(lambdas, tol, effort), floor)
        assert solution.kkt is not None
        missed = np.flatnonzero(~(solution.kkt <= tol))
        attempts.append(((-len(solution.kkt), solution.kkt.max(initial=0), len(missed)), solution))
        # Where R's own limits are the cause, more effort changes nothing.
        if not len(missed) or (len(attempts) > 2 and attempts[-1][0][1] > attempts[-2][0][1] / 2):
            break
        effort[missed] += 1
    best = min(attempts, key=lambda attempt: attempt[0])[1]
    return _explain_end(job, best, len(lambdas))


def _measure(problem: Problem, lambdas: Floats, solution: Solution, floor: float) -> Solution:
    """Add the deviance and the residual, up to the last fit that is finite and not saturated."""
    with np.errstate(all="ignore"):
        deviance = problem.outcome.deviance(problem.linear_predictor(solution))
    lost = ~np.isfinite(deviance) | ((deviance < floor) & (floor > 0))
    solution = replace(solution, deviance=deviance, stop_reason="R returned no fit there")
    if lost.any():
        end = int(lost.argmax())
        solution = solution.take(slice(end))
        solution = replace(solution, stop_reason=None) if deviance[end] < floor else solution
    return replace(solution, kkt=kkt_residual(problem, lambdas, solution))


def _explain_end(job: Job, solution: Solution, wanted: int) -> Solution:
    if len(solution.values) == wanted or solution.stop_reason is None:
        return replace(solution, stop_reason=None)
    return replace(solution, stop_reason=f"{job.package or 'R'} could not reach it")
