"""Why a saved fit is not the solution.

Each suspicion restates the problem or the fit. It is likely if the residual then falls sharply.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..errors import UnsupportedError
from ..families import Cox
from ..optimality import kkt_residual
from ..problem import Problem, Task, pose
from .reference import SavedFit
from .sides import as_solution, hides_parts

if TYPE_CHECKING:
    import pandas as pd

_SHARPLY = 3
_TIGHTER = {
    "glmnet": "thresh = 1e-20, maxit = 1e7",
    "grpreg": "eps = 1e-12, max.iter = 1e6",
    "SGL": "thresh = 1e-6, step = 10 * n",
    "pcLasso": "thr = 1e-14",
}


class Suspicion(NamedTuple):
    """Something that may have happened to a fit."""

    text: str
    task: Callable[[Task], Task] = lambda task: task
    fit: Callable[[SavedFit], SavedFit] = lambda fit: fit


def likely_causes(problem: Problem, fit: SavedFit, table: pd.DataFrame, wrong: Ints) -> list[str]:
    """Name what best explains the λ values at which a fit is wrong."""
    if not len(wrong):
        return []
    if fit.package == "glmnet" and wrong[0] == 0 and np.abs(fit.coef[0]).max() < 1e-30:
        first = "a known defect: glmnet fits its first automatic λ at infinity, and relabels it"
        return [first, *likely_causes(problem, fit, table, wrong[1:])]

    found: tuple[Suspicion, ...] = ()
    left = float(table["coef_diff"].median())
    if not hides_parts(problem):
        some = wrong[np.linspace(0, len(wrong) - 1, min(len(wrong), 7)).astype(int)]
        assert fit.intercept is not None
        fit = replace(
            fit, lambdas=fit.lambdas[some], coef=fit.coef[some], intercept=fit.intercept[some]
        )
        found, left = _best_explanation(problem, fit)
    causes = [suspicion.text for suspicion in found]
    if left > 1e-4 or not causes:
        causes.append(_what_is_left(problem, fit, left))
    return causes


def _best_explanation(problem: Problem, fit: SavedFit) -> tuple[tuple[Suspicion, ...], float]:
    suspicions = [*_about_settings(problem, fit), *_about_defects(problem, fit)]
    found: tuple[Suspicion, ...] = ()
    left = _residual(problem, fit, found)
    for count in (1, 2):
        trials = {some: _residual(problem, fit, some) for some in combinations(suspicions, count)}
        best = min(trials, key=trials.__getitem__)
        if trials[best] < left / _SHARPLY:
            found, left = best, trials[best]
    return found, left


def _residual(problem: Problem, fit: SavedFit, suspicions: tuple[Suspicion, ...]) -> float:
    task = problem.task
    for suspicion in suspicions:
        task, fit = suspicion.task(task), suspicion.fit(fit)
    try:
        problem = pose(task, problem.penalty)
    except UnsupportedError:
        return np.inf
    with np.errstate(all="ignore"):
        residuals = kkt_residual(problem, fit.lambdas, as_solution(problem, fit))
    return float(np.nan_to_num(np.median(residuals), nan=np.inf))


def _with_outcome(text: str, **changes: Any) -> Suspicion:
    return Suspicion(text, lambda task: replace(task, outcome=replace(task.outcome, **changes)))


def _scaled_lambda(text: str, factor: float) -> Suspicion:
    return Suspicion(text, fit=lambda fit: replace(fit, lambdas=fit.lambdas * factor))


def _about_settings(problem: Problem, fit: SavedFit) -> Iterator[Suspicion]:
    outcome, other = problem.outcome, not problem.task.standardize
    yield Suspicion(
        f"another standardisation: it was fitted with standardize={other}",
        lambda task: replace(task, standardize=other),
    )
    scale, center = problem.design.scale, problem.design.center
    yield Suspicion(
        "another standardisation: its coefficients are those of the standardised columns",
        fit=lambda fit: replace(fit, coef=fit.coef / scale, intercept=_minus(fit, center / scale)),
    )
    n = len(outcome.weights)
    factors = {"√n times ours": n**-0.5, "ours over √n": n**0.5, "n times ours": 1 / n}
    factors |= {"twice ours": 0.5, "half of ours": 2, "4 times ours": 0.25}
    for text, factor in factors.items() if fit.package is None else ():
        yield _scaled_lambda(f"another λ scale: its λ is {text}", factor)
    if outcome.family == "binomial":
        yield _with_outcome("it models the probability of the other class", y=1 - outcome.y)
    if outcome.offset is not None:
        yield _with_outcome("it was fitted without the offset", offset=None)
    if isinstance(outcome, Cox):
        rule = "breslow" if outcome.ties == "efron" else "efron"
        yield _with_outcome(f"it treats tied times with ties={rule!r}", ties=rule)


def _minus(fit: SavedFit, center: Any) -> Any:
    return fit.intercept - fit.coef @ center


def _about_defects(problem: Problem, fit: SavedFit) -> Iterator[Suspicion]:
    outcome, groups, form = problem.outcome, problem.task.groups, problem.form
    n = len(outcome.weights)
    if np.ptp(outcome.sample_weight):
        text = "it ignores the sample weights (a known defect of grpreg, which accepts them)"
        yield _with_outcome(text, sample_weight=np.ones(n))
    if isinstance(outcome, Cox):
        yield _with_outcome(
            "a known defect: grpsurv breaks tied times by row order",
            time=outcome.time.argsort(kind="stable").argsort().astype(float),
        )
    if outcome.family == "binomial" and fit.package in ("SGL", None):
        pivot, center = outcome.plain_intercept(), problem.design.center
        yield Suspicion(
            "a known defect: SGL mirrors its logistic intercept about logit(mean(y))",
            fit=lambda fit: replace(fit, intercept=2 * pivot - _minus(fit, -2 * center)),
        )
    if groups is not None and form.grouped and not groups.overlapping:
        consecutive = replace(groups, columns=np.sort(groups.columns))
        yield Suspicion(
            "a known defect: pcLasso and cvSGL put groups on consecutive columns, so sort X first",
            lambda task: replace(task, groups=consecutive),
        )


def _what_is_left(problem: Problem, fit: SavedFit, residual: float) -> str:
    layout, n = problem.layout, len(problem.outcome.weights)
    if problem.quadratic and layout.sizes.max() >= n:
        return "a known defect: in a group of n or more columns, pcLasso penalises a null direction"
    if residual > 0.5:
        return (
            "it solves another problem: compare the data, the groups and the penalty's parameters"
        )
    remedy = f": refit with {_TIGHTER[fit.package]}" if fit.package else ", or rounded numbers"
    return f"a loose default for convergence{remedy}"
