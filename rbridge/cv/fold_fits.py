"""One fold's fits along a stretch of the grid, reduced to what the curve needs of them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..fit import fit_task
from ..parallel import run_jobs
from ..penalties import Penalty
from ..problem import Problem, Task, pose
from ..relaxing import TOO_FEW_ROWS, Relaxer
from ..solving import SATURATED, Continuation, Fit, describe_shortfall, saturation_floor, solve
from .folds import Fold
from .holdout import Holdout
from .kept_path import KeptPath
from .measures import as_loss, has_row_losses
from .stopping import Curve, Rule, Stage
from .training import Training

# The first fold's curve is noisier than the mean, and stopping short costs more than going too far.
_SCOUT_CAUTION = 1.5
# About √n times the standard error, for measures under which a row has no loss of its own.
_TYPICAL_SPREAD = {"deviance": 1.5, "auc": 0.5, "concordance": 0.4}


@dataclass(frozen=True)
class FoldCurve:
    """A fold's results. Past the end of its path, its last fit stands for the others."""

    eta: Floats  # (L, outputs, held-out rows)
    scores: Floats  # (L,)
    stage: Ints
    kkt: Floats  # of the λ values that were reached
    stop_reason: str | None
    bookmark: object = None  # of its last fit; or a KeptPath that ends there

    def followed_by(self, later: FoldCurve) -> FoldCurve:
        """Append the results at the next λ values."""
        return FoldCurve(
            np.concatenate([self.eta, later.eta]),
            np.concatenate([self.scores, later.scores]),
            np.concatenate([self.stage, later.stage]),
            np.concatenate([self.kkt, later.kkt]),
            later.stop_reason,
            later.bookmark,
        )

    def with_length(self, length: int) -> FoldCurve:
        """Cut the results, or carry the last of them forward."""
        held = len(self.scores)
        places = slice(length) if length <= held else np.arange(length).clip(max=held - 1)
        return FoldCurve(
            self.eta[places],
            self.scores[places],
            self.stage[places],
            self.kkt[:length],
            self.stop_reason if len(self.kkt) < length else None,
            self.bookmark if length == held else None,
        )

    def shortfall(self, penalty: Penalty, lambdas: Floats, tol: float) -> str | None:
        """Say what went wrong. A path that only saturates is normal near separation."""
        if self.stop_reason in (SATURATED, TOO_FEW_ROWS) and np.all(self.kkt <= tol):
            return None
        return describe_shortfall(penalty, lambdas, self.kkt, tol, self.stop_reason)


class Request(NamedTuple):
    """The λ values at which to fit a penalty."""

    penalty: Penalty
    lambdas: Floats
    relax: float | None = None  # a penalty's requests come together, from the largest γ down
    bookmark: object = None  # where the fold left off


class Visit(NamedTuple):
    """The work that is done on one fold while its training rows are in memory."""

    number: int
    fold: Fold
    requests: Sequence[Request]


def visit_fold(
    training: Training, measure: str, tol: float, keep_open: bool, visit: Visit
) -> list[FoldCurve]:
    """Fit and score each request. The penalties share the fold's scaling, bases and components."""
    train = cache(partial(training.on, visit.fold.train))
    holdout, curves, relaxer = Holdout(training.task, visit.fold, measure), [], None

    def posed(penalty: Penalty) -> Problem:
        return pose(train(), penalty)

    for penalty, lambdas, gamma, bookmark in visit.requests:
        with _naming_the_fold(penalty, visit.number):
            if gamma is not None:
                if relaxer is None or relaxer.fit.problem.penalty != penalty:
                    fit = solve(posed(penalty), lambdas, tol)
                    relaxer = Relaxer(fit, n_rows=len(visit.fold.train))
                curves.append(_scored(relaxer.blend(gamma, len(lambdas)), holdout))
            elif keep_open:
                path = bookmark if isinstance(bookmark, KeptPath) else KeptPath(tol, bookmark)
                fit = path.extend(lambdas, partial(posed, penalty))
                curves.append(replace(_scored(fit, holdout), bookmark=path))
            else:
                fit = solve(posed(penalty), lambdas, tol, bookmark=bookmark)
                curves.append(_scored(fit, holdout))
    return curves


def scout_first_fold(
    training: Training,
    measure: str,
    tol: float,
    fold: Fold,
    grids: Sequence[tuple[Penalty, Floats, Rule]],
    threads: int | None,
) -> list[FoldCurve]:
    """Take one fold down each penalty's grid, until the rule says that the mean curve may end."""
    task = training.task
    train, holdout = training.on(fold.train), Holdout(task, fold, measure)

    def follow(search: tuple[Penalty, Floats, Rule]) -> FoldCurve:
        penalty, grid, rule = search
        with _naming_the_fold(penalty, 1):
            path = Continuation(pose(train, penalty), tol)
            return _scout(path, grid, rule, holdout, task.X.shape[0])

    return list(run_jobs(follow, grids, threads, "threads"))


@contextmanager
def _naming_the_fold(penalty: Penalty, number: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"while fitting {penalty!r} to the training rows of fold {number}")
        raise


def _scored(fit: Fit, holdout: Holdout) -> FoldCurve:
    assert fit.solution.kkt is not None
    eta = holdout.linear_predictor(fit)
    scores = holdout.score(eta) if len(eta) else np.empty(0)
    predictions, kkt = holdout.predictions(fit, eta), fit.solution.kkt
    return FoldCurve(predictions, scores, _stages(fit), kkt, fit.stop_reason, fit.solution.bookmark)


def _stages(fit: Fit) -> Ints:
    problem, solution = fit.problem, fit.solution
    assert solution.deviance is not None
    in_model, on_offer = solution.values.any(axis=1).sum(axis=1), problem.layout.n_penalized
    stages = np.full(len(in_model), Stage.SMALL)
    stages[2 * in_model >= min(len(problem.outcome.weights), on_offer)] = Stage.CROWDED
    if not problem.form.ridge:
        stages[4 * in_model >= 3 * on_offer] = Stage.COMPLETE
    stages[solution.deviance < saturation_floor(problem)] = Stage.SATURATED
    return stages


def last_fit_above(task: Task, measure: str, tol: float, fold: Fold, penalty: Penalty) -> FoldCurve:
    """Score the last fit of a fold whose path ended on its way down to the grid's first λ."""
    fit = fit_task(task.subset(fold.train), penalty, tol=tol)
    last = replace(fit, solution=fit.solution.take(slice(-1, None)))
    return _scored(last, Holdout(task, fold, measure))


def _scout(
    path: Continuation, grid: Floats, rule: Rule, holdout: Holdout, n_rows: int
) -> FoldCurve:
    """Go down the grid as far as the mean curve is likely to, judging by this fold's own."""
    found = _scored(path.extend(grid[: rule.shortest]), holdout)
    se = _likely_se(found.eta, holdout, n_rows)
    goal = len(grid)
    while not found.stop_reason and (done := len(found.scores)) < goal:
        loss = as_loss(holdout.measure, found.scores)
        if np.isnan(loss[0]):  # these rows have no pair to rank
            break
        if found.stage[-1] == Stage.SATURATED:  # if its few rows are easy, they gain without end
            break
        curve = Curve(loss, se, np.maximum(found.stage, Stage.CROWDED))
        goal = min(rule.guess_end(curve) or goal, goal)
        if goal <= done:
            return found.with_length(goal)
        stop = min(done + min(rule.likely_steps(curve), rule.stride), goal)
        later = _scored(path.extend(grid[done:stop]), holdout)
        found, se = found.followed_by(later), np.append(se, _likely_se(later.eta, holdout, n_rows))
    return found


def _likely_se(eta: Floats, holdout: Holdout, n_rows: int) -> Floats:
    """Foretell the mean curve's standard error from the spread of one fold's rows."""
    if has_row_losses(holdout.measure, holdout.outcome.family):
        spread = holdout.row_losses(eta).std(axis=1)
    else:
        spread = np.full(len(eta), _TYPICAL_SPREAD[holdout.measure])
    return np.asarray(_SCOUT_CAUTION * spread / np.sqrt(n_rows))
