"""Why a saved fit is not the solution.

Each suspicion restates the problem or the fit. It is likely if the residual then falls sharply.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Ints
from ..errors import UnsupportedError
from ..families import Cox
from ..optimality import kkt_residual
from ..problem import Problem, pose
from .reference import SavedFit
from .sides import as_solution, hides_parts

if TYPE_CHECKING:
    import pandas as pd

_SHARPLY = 3
_CONSECUTIVE = "a known defect: pcLasso and cvSGL put groups on consecutive columns, so sort X"
_NULL_DIRECTION = (
    "a known defect: in a group of n or more columns, pcLasso penalises an arbitrary null direction"
)
# The residual that a package's defaults can explain, and what tightens them.
_LOOSE = {
    "glmnet": (0.05, "so refit with thresh = 1e-20, maxit = 1e7"),
    "grpreg": (0.05, "so refit with eps = 1e-12, max.iter = 1e6"),
    "SGL": (0.5, "so refit with thresh = 1e-6, step = 10 * n"),
    "pcLasso": (0.5, "so refit with thr = 1e-14"),
    None: (0.2, "or rounded numbers"),
}


class Suspicion(NamedTuple):
    """Something that may have happened to a fit."""

    text: str
    problem: Callable[[Problem], Problem] = lambda problem: problem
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
    if causes and left <= 1e-4:
        return causes
    if problem.quadratic and problem.layout.sizes.max() >= len(problem.outcome.weights):
        return [*causes, _NULL_DIRECTION]
    loosest, remedy = _LOOSE[fit.package]
    if left > loosest:
        return ["it solves another problem: compare the data, the groups and the penalty"]
    return [*causes, f"a loose default for convergence, {remedy}"]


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
    try:
        for suspicion in suspicions:
            problem, fit = suspicion.problem(problem), suspicion.fit(fit)
    except UnsupportedError:
        return np.inf
    with np.errstate(all="ignore"):
        residuals = kkt_residual(problem, fit.lambdas, as_solution(problem, fit))
    # Weighted by λ, since the least noise makes a large residual where λ is tiny.
    return float(np.nan_to_num(np.average(residuals, weights=fit.lambdas + 1e-300), nan=np.inf))


def _reposed(problem: Problem, **changes: Any) -> Problem:
    return pose(replace(problem.task, **changes), problem.penalty)


def _with_outcome(text: str, **changes: Any) -> Suspicion:
    return Suspicion(text, lambda old: _reposed(old, outcome=replace(old.outcome, **changes)))


def _scaled_lambda(text: str, factor: float) -> Suspicion:
    return Suspicion(text, fit=lambda fit: replace(fit, lambdas=fit.lambdas * factor))


def _about_settings(problem: Problem, fit: SavedFit) -> Iterator[Suspicion]:
    outcome, other = problem.outcome, not problem.task.standardize
    if (stated := fit.penalty) is not None:
        yield Suspicion(f"another penalty: it is {stated!r}", lambda old: pose(old.task, stated))
    yield Suspicion(
        f"another standardisation: it was fitted with standardize={other}",
        lambda old: _reposed(old, standardize=other),
    )
    scale, center = problem.design.scale, problem.design.center
    yield Suspicion(
        "another standardisation: its coefficients are those of the standardised columns",
        fit=lambda fit: replace(
            fit, coef=fit.coef / scale, intercept=fit.intercept_at(-center / scale)
        ),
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
            fit=lambda fit: replace(fit, intercept=2 * pivot - fit.intercept_at(2 * center)),
        )
    if groups is not None and form.grouped and not groups.overlapping:
        # They follow the order of the labels, or that in which the groups were listed.
        by_name = sorted(range(len(groups)), key=lambda k: f"{groups.names[k]!s:>20}")
        for order in dict.fromkeys([tuple(by_name), tuple(range(len(groups)))]):
            yield Suspicion(_CONSECUTIVE, partial(_on_consecutive_columns, np.argsort(order)))


def _on_consecutive_columns(ranks: Ints, problem: Problem) -> Problem:
    """Keep each group's terms, and move them to the columns at its place in the order."""
    layout = problem.layout
    assert layout.groups is not None
    columns, inside = layout.columns.copy(), layout.columns[: layout.n_penalized]
    columns[np.lexsort((inside, ranks[layout.groups][layout.owner]))] = np.sort(inside)
    return replace(problem, layout=replace(layout, columns=columns))
