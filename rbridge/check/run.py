"""``check_against_r``: one problem, fitted tightly on both backends."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Floats
from ..fit import fit_task
from ..penalties import Penalty, read_penalty
from ..problem import Problem, Task, pose, read_task
from ..solving import SATURATED, Fit
from .agreement import Agreement
from .causes import likely_causes
from .reference import Reference, load_r_side
from .saved import read_saved_fit
from .sides import R_WRONG, as_solution, hides_parts, measure, tabulate

_TIGHT = 1e-9


def check_against_r(
    X: Any,
    y: Any,
    penalty: Penalty | str,
    *,
    r_fit: Any = None,
    lambdas: Any = None,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    tol: float = _TIGHT,
    **options: Any,
) -> Agreement:
    """Fit tightly, both natively and in R, and compare the fits at each λ.

    Parameters
    ----------
    X, y, penalty, lambdas, n_lambdas, lambda_min_ratio
        As in ``fit_path``.
    r_fit
        Judge a fit that you already have, at its own λ values. It is an ``.rds`` file from glmnet,
        grpreg, SGL or pcLasso (or their cross-validators), or a CSV file or frame with ``lambda``,
        ``intercept`` and the coefficients on the scale of X. Only ``.rds`` needs R.
    tol
        For the native fit. Only a value below 1e-9 has an effect.
    **options
        ``fit_path``'s other arguments. A grouper is fitted once, and both sides use its groups.

    Returns
    -------
    Agreement
    """
    penalty, tol = read_penalty(penalty), min(tol, _TIGHT)
    task = read_task(X, y, **options)
    if r_fit is not None:
        if lambdas is not None:
            raise ValueError("r_fit brings its own λ values, so lambdas cannot be given with it")
        return _judge(replace(task, backend="native"), penalty, r_fit, tol)
    tasks = replace(task, backend="native"), replace(task, backend="r")
    reference = load_r_side().describe(pose(tasks[1], penalty))
    native = fit_task(tasks[0], penalty, lambdas, n_lambdas, lambda_min_ratio, tol)
    r = fit_task(tasks[1], penalty, native.lambdas, tol=reference.tol)
    if native.problem.form.shape == "bridge" and len(r.lambdas) < len(native.lambdas):
        native = fit_task(tasks[0], penalty, r.lambdas, tol=tol)  # its path starts at the far end
    return _compare(native, r, reference)


def _compare(native: Fit, r: Fit, reference: Reference) -> Agreement:
    lambdas = native.lambdas[: len(r.lambdas)]
    sides = (measure(f.problem, lambdas, f.solution.take(slice(len(lambdas)))) for f in (native, r))
    table = tabulate(native.problem, lambdas, next(sides), next(sides), reference)
    notes = _endings(native) + [native.indistinct or ""] * bool(native.indistinct)
    if r.stop_reason:
        notes.append(f"R's path ends after {len(lambdas)} λ: {r.stop_reason}")
    return Agreement(_title(native.problem), table, reference, notes, [], _complete(native))


def _judge(task: Task, penalty: Penalty, r_fit: Any, tol: float) -> Agreement:
    problem = pose(task, penalty)
    saved = read_saved_fit(r_fit, problem)
    native = fit_task(task, penalty, saved.lambdas, tol=tol)
    lambdas, notes = native.lambdas, saved.notes + _endings(native)
    coef, intercept = saved.coef[: len(lambdas)], saved.intercept
    if intercept is None:
        intercept = native.solution.intercept - coef @ problem.design.center
        notes += ["it has no intercept, so the solution's is used"] * task.fit_intercept
    saved = replace(saved, lambdas=lambdas, coef=coef, intercept=intercept[: len(lambdas)])

    with np.errstate(over="ignore", invalid="ignore"):  # a wrong fit can be very wrong
        theirs = measure(problem, lambdas, as_solution(problem, saved))
    if unknown := hides_parts(problem):
        nothing: Floats = np.full(len(lambdas), np.nan)
        theirs = theirs._replace(kkt=nothing, objective=nothing)
        notes.append("its residual is unknown, as it does not split coefficients among the groups")
    name = Path(r_fit).name if isinstance(r_fit, str | Path) else "the given coefficients"
    source = f"{name} ({saved.package})" if saved.package else name
    reference = Reference(source, saved.call, [], 1e-4 if unknown else 1e-6, 1e-4)
    table = tabulate(
        problem, lambdas, measure(problem, lambdas, native.solution), theirs, reference
    )
    causes = likely_causes(problem, saved, table, np.flatnonzero(table["verdict"] == R_WRONG))
    return Agreement(_title(problem), table, reference, notes, causes, _complete(native))


def _title(problem: Problem) -> str:
    return f"{problem.penalty!r}, {problem.outcome.family}"


def _complete(native: Fit) -> bool:
    return native.stop_reason in (None, SATURATED)


def _endings(native: Fit) -> list[str]:
    ending = f"the native path ends after {len(native.lambdas)} λ: {native.stop_reason}"
    return [ending] if native.stop_reason else []
