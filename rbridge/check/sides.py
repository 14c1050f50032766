"""Two fits of one problem, measured by the same numpy code and set side by side."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..arrays import Floats
from ..backend import Solution
from ..optimality import kkt_residual, objective
from ..problem import Problem
from .reference import Reference, SavedFit

if TYPE_CHECKING:
    import pandas as pd

CERTAIN = 1e-6  # the native fit counts as a solution up to this residual

AGREE = "agree"
SAME_FIT = "same fitted values"
IMPRECISE = "agree to R's precision"
LOCAL = "another local solution"
NATIVE_WRONG = "native fit is wrong"
R_WRONG = "R fit is wrong"


class Side(NamedTuple):
    """One fit, on standardised columns."""

    coef: Floats  # (L, outputs, p + 1): the intercept comes last
    fitted: Floats  # (L, outputs, n)
    objective: Floats
    kkt: Floats


def measure(problem: Problem, lambdas: Floats, solution: Solution) -> Side:
    """Measure a fit without trusting what its backend says of it."""
    coef = np.zeros((problem.task.X.shape[1] + 1, *solution.values.shape[1::-1]))
    np.add.at(coef, problem.layout.columns[solution.entries], solution.values.T)
    coef[-1] = solution.intercept.T
    fitted = problem.linear_predictor(solution)
    if problem.outcome.family == "multinomial":  # a shift of all classes changes nothing
        coef[-1] -= coef[-1].mean(axis=0)
        fitted -= fitted.mean(axis=1, keepdims=True)
    design = problem.design
    coef = coef.T * np.append(np.sqrt(np.where(design.varies, design.mean_square, 1)), 1)
    residual = kkt_residual(problem, lambdas, solution)
    return Side(coef, fitted, objective(problem, lambdas, solution), residual)


def as_solution(problem: Problem, fit: SavedFit) -> Solution:
    """Standardise a saved fit, giving each of a column's groups an equal part."""
    layout, design = problem.layout, problem.design
    values = (fit.coef * design.scale)[..., layout.columns] / layout.copies
    entries = np.flatnonzero(values.any(axis=(0, 1)))
    intercept = fit.intercept_at(design.center) * problem.task.fit_intercept
    return Solution(entries, values[..., entries], intercept)


def hides_parts(problem: Problem) -> bool:
    """Whether a residual needs each group's part of a coefficient, which saved fits lack."""
    return bool(problem.layout.copies.max(initial=1) > 1) and not problem.layout.tied


def tabulate(
    problem: Problem, lambdas: Floats, native: Side, other: Side, reference: Reference
) -> pd.DataFrame:
    """Compare the two at each λ, and give a verdict."""
    import pandas as pd

    gaussian = problem.outcome.family == "gaussian"
    unit = (np.sqrt(problem.null.deviance) if gaussian else 0) or 1
    supports = [side.coef[..., :-1].any(axis=1) for side in (native, other)]
    table = pd.DataFrame(
        {
            "coef_diff": np.abs(native.coef - other.coef).max(axis=(1, 2)) / unit,
            "fitted_diff": np.abs(native.fitted - other.fitted).max(axis=(1, 2)) / unit,
            "objective_diff": native.objective - other.objective,
            "kkt_native": native.kkt,
            "kkt_r": other.kkt,
            "n_native": supports[0].sum(axis=1),
            "n_r": supports[1].sum(axis=1),
            "same_support": (supports[0] == supports[1]).all(axis=1),
        },
        index=pd.Index(lambdas, name="lambda"),
    )
    near = table["fitted_diff"] <= 1e3 * np.maximum(native.kkt, other.kkt)
    rules: dict[str, Any] = {
        AGREE: table["coef_diff"] <= reference.agreement,
        NATIVE_WRONG: ~(native.kkt <= CERTAIN),
        R_WRONG: ~(other.kkt <= reference.precision),
        SAME_FIT: table["fitted_diff"] <= reference.agreement,
        IMPRECISE: near | (problem.form.shape == "convex"),
    }
    table["verdict"] = np.select(list(rules.values()), list(rules), np.array(LOCAL))
    return table
