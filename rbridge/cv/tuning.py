"""Takes the folds down each penalty's grid until its curve ends, and picks the best penalty.

On large data only one fold's rows and solver are in memory for each worker, so the folds cannot
advance side by side. The first fold goes ahead alone, to guess where the mean curve will end, and
the others follow it there. If that proves too short, each goes on from its last fits. On small
data, where setting up a solver costs as much as using it, the solvers are kept for that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..errors import some_of
from ..fit import fit_task, refuse_instant_saturation
from ..model_size import ended_by_size
from ..parallel import one_blas_thread, run_jobs, workers_for
from ..penalties import Penalty
from ..problem import Problem, Task, pose
from ..problem.grid import default_grid, has_signal
from ..problem.norms import resolve_penalty
from ..progress import progress, report_fold
from ..relaxing import Relaxer, read_gammas
from ..solving import SATURATED, Fit, solve
from .averaging import Averager
from .fold_fits import FoldCurve, Request, Visit, last_fit_above, scout_first_fold, visit_fold
from .folds import Fold
from .measures import SMOOTH_MEASURES, as_loss
from .result import CVPath, HeldOut, first_lowest
from .stopping import ROUGH, SMOOTH, Curve, Rule
from .training import Training

# Solvers are kept if all of them together have no more cells than this, which is about 150 MB.
_MOST_OPEN_CELLS = 1e7
_SOLVER_ROWS = 25  # a solver's own vectors for each output, counted as further rows of X


class Tuning(NamedTuple):
    """A cross-validation whose warnings are still text."""

    result: CVPath
    fit: Fit  # the winner's, on all rows
    complaints: list[str]  # each for a ConvergenceWarning
    indistinct: str | None  # for an IndistinctGroupsWarning


def tune(
    task: Task,
    penalties: Sequence[Penalty],
    folds: list[Fold],
    *,
    patients: Ints | None = None,
    measure: str = "deviance",
    relax: Any = None,
    lambdas: Any = None,
    n_lambdas: int = 100,
    lambda_min_ratio: float | None = None,
    follow_curve: bool = True,
    keep_losers: bool = True,
    tol: float = 1e-4,
    n_jobs: int | None = None,
) -> Tuning:
    """Do ``cv_path``'s work on checked inputs, without warning.

    Without ``follow_curve``, even the default grid is followed whole. Without ``keep_losers``,
    the result has no candidates, and so they need not all be fitted to all rows.
    """
    fewest_rows, gammas = min(len(fold.train) for fold in folds), read_gammas(relax)
    follow_curve = follow_curve and not gammas  # the curves of all γ share their fits
    with progress("tuning", " fits"), one_blas_thread():
        training = Training.of(replace(task, max_size=None), penalties)
        tuner = _Tuner(task, training, folds, patients, measure, follow_curve, tol, n_jobs)
        searches = [
            tuner.begin(
                resolve_penalty(task, each, fewest_rows), lambdas, n_lambdas, lambda_min_ratio
            )
            for each in penalties
        ]
        if gammas:
            searches = [
                each for whole in searches for each in whole.relaxed(gammas, lambdas is None)
            ]
        tuner.run(searches)
        losers = [] if keep_losers else tuner.known_losers(searches)
        searches = [search for search in searches if search not in losers]
        fits = tuner.fit_all_rows(searches)
    results, complaints = [], [fit.shortfall for fit in fits]
    for each in losers:
        penalty, by_fold = each.problem.penalty, each.curves_to(each.length)
        complaints.append(_describe_shortfalls(penalty, each.grid[: each.length], tol, by_fold))
    curves = [
        search.curves_to(len(fit.lambdas)) for search, fit in zip(searches, fits, strict=True)
    ]
    for fit, by_fold in zip(fits, curves, strict=True):
        results.append(tuner.result(fit, by_fold))
        complaints.append(_describe_shortfalls(fit.problem.penalty, fit.lambdas, tol, by_fold))
    best = first_lowest(np.array([result.loss[result.index_min] for result in results]))
    folds_saturated = all(each.stop_reason == SATURATED for each in searches[best].curves.values())
    if lambdas is None and (folds_saturated or fits[best].stop_reason == SATURATED):
        refuse_instant_saturation(fits[best])
    complaints.append(_describe_saturation(results[best], curves[best]))
    result = results[best]
    if keep_losers and len(fits) > 1:
        result = replace(result, candidates=tuple(results))
    indistinct = next((fit.indistinct for fit in fits if fit.indistinct), None)
    return Tuning(result, fits[best], list(dict.fromkeys(filter(None, complaints))), indistinct)


@dataclass(eq=False)
class _Search:
    """One penalty's progress down its grid."""

    problem: Problem  # on all rows
    grid: Floats  # every λ that it may come to
    rule: Rule | None  # None for a grid that is followed whole
    length: int  # how many λ values the folds are to have
    curves: dict[int, FoldCurve]  # by fold
    fit: Fit | None = None  # on all rows, if a fixed grid let it be made first
    ended: bool = False

    @property
    def ascends(self) -> bool:
        """Whether the fits start from the smallest λ, so that a longer grid changes them all."""
        return self.problem.form.start == "smaller λ"

    def resume_at(self, fold: int) -> int | None:
        """Return the place from which a fold must be fitted; None if it has gone far enough."""
        if (curve := self.curves.get(fold)) is None:
            return 0
        if curve.stop_reason or len(curve.scores) >= self.length:
            return None
        depends_on_the_way = self.ascends or self.problem.form.start == "larger λ"
        return 0 if depends_on_the_way else len(curve.scores)

    def relaxed(self, gammas: list[float], automatic: bool) -> list[_Search]:
        """Return a search for each γ, in place of this one of a fixed grid."""
        assert self.fit is not None
        relaxer = Relaxer(self.fit)
        fits = [relaxer.finished(gamma, automatic=automatic) for gamma in gammas]
        return [_Search(fit.problem, fit.lambdas, None, len(fit.lambdas), {}, fit) for fit in fits]

    def request(self, fold: int, start: int) -> Request:
        """Ask a fold for its fits from one place on."""
        gamma = self.fit.relax if self.fit else None
        bookmark = self.curves[fold].bookmark if start else None
        lambdas = self.grid[start : self.length]
        return Request(self.problem.penalty, lambdas, relax=gamma, bookmark=bookmark)

    def curves_to(self, length: int) -> list[FoldCurve]:
        return [self.curves[fold].with_length(length) for fold in sorted(self.curves)]


@dataclass(frozen=True)
class _Tuner:
    """What the searches of one call share."""

    task: Task
    training: Training
    folds: list[Fold]
    patients: Ints | None
    measure: str
    follow_curve: bool
    tol: float
    n_jobs: int | None

    @cached_property
    def averager(self) -> Averager:
        return Averager(self.task.outcome, self.folds, self.measure, self.patients)

    def begin(
        self, penalty: Penalty, lambdas: Any, n_lambdas: int, min_ratio: float | None
    ) -> _Search:
        """Lay out a penalty's grid."""
        fit_whole = partial(fit_task, self.task, penalty, lambdas, n_lambdas, min_ratio, self.tol)
        fit = fit_whole() if self.task.max_size else None
        cut_short = fit is not None and ended_by_size(fit.stop_reason)
        if self.follow_curve and lambdas is None and min_ratio is None and not cut_short:
            problem = pose(self.task, penalty)
            grid = default_grid(problem, n_lambdas)
            if len(grid) > 1 and has_signal(problem):
                smooth = problem.form.convex and self.measure in SMOOTH_MEASURES
                rule = Rule(len(grid), SMOOTH if smooth else ROUGH)
                return _Search(problem, rule.continued(grid), rule, len(grid), {})
        fit = fit or fit_whole()
        return _Search(fit.problem, fit.lambdas, None, len(fit.lambdas), {}, fit)

    def run(self, searches: list[_Search]) -> None:
        """Fit the folds until every search has ended."""
        self._scout([search for search in searches if search.rule and not search.ascends])
        keep_open = self._keeps_open(searches)
        while searches := [search for search in searches if not search.ended]:
            self._advance(searches, keep_open)
            for search in searches:
                self._review(search)

    def known_losers(self, searches: list[_Search]) -> list[_Search]:
        """Return the convex searches but the best. A concave fit to all rows can cut its curve."""
        convex = [each for each in searches if each.problem.form.convex and not each.fit]
        if not convex:
            return []
        means = (self.averager.mean_and_se(each.curves_to(each.length))[0] for each in convex)
        lowest = np.array([np.nanmin(as_loss(self.measure, mean)) for mean in means])
        del convex[first_lowest(lowest)]
        return convex

    def fit_all_rows(self, searches: list[_Search]) -> list[Fit]:
        job = partial(_fit_all_rows, tol=self.tol)
        return list(run_jobs(job, searches, self._threads(searches), "threads"))

    def result(self, fit: Fit, curves: list[FoldCurve]) -> CVPath:
        mean, se = self.averager.mean_and_se(curves)
        held_out = HeldOut(self.task.X.shape[0], [curve.eta for curve in curves])
        return CVPath(fit.path(), mean, se, self.measure, self.folds, (), self.patients, held_out)

    def _threads(self, searches: list[_Search]) -> int | None:
        """Return the workers that share the penalties, where there are no folds to share."""
        return self.n_jobs if len(searches) > 1 and self.task.backend == "native" else 1

    def _keeps_open(self, searches: list[_Search]) -> bool:
        """Return whether the folds may have to go on, and their solvers are small."""
        n, p = self.task.X.shape
        cells = (n + _SOLVER_ROWS * len(self.task.outcome.y)) * p
        goes_on = all(each.rule and each.problem.form.convex for each in searches)
        small = cells * len(self.folds) * len(searches) <= _MOST_OPEN_CELLS
        return goes_on and small and self.task.backend == "native"

    def _scout(self, searches: list[_Search]) -> None:
        if not searches:
            return
        grids = [(each.problem.penalty, each.grid, each.rule) for each in searches if each.rule]
        first, threads = self.folds[0], self._threads(searches)
        found = scout_first_fold(self.training, self.measure, self.tol, first, grids, threads)
        for search, curve in zip(searches, found, strict=True):
            assert search.rule is not None
            self._keep(search, 0, curve)
            search.length = max(len(curve.scores), search.rule.shortest)
            if curve.stop_reason:  # the others may end a little later, and then cost no more
                search.length = min(search.length + search.rule.stride, len(search.grid))

    def _advance(self, searches: list[_Search], keep_open: bool) -> None:
        """Bring every fold up to each search's length."""
        visits, starts = [], []
        for k, fold in enumerate(self.folds):
            due = [(each, at) for each in searches if (at := each.resume_at(k)) is not None]
            if due:
                requests = [search.request(k, at) for search, at in due]
                visits.append(Visit(k + 1, fold, requests))
                starts.append(due)
        job = partial(visit_fold, self.training, self.measure, self.tol, keep_open)
        results = run_jobs(job, visits, self.n_jobs, workers_for(self.task.backend))
        for visit, due, found in zip(visits, starts, results, strict=True):
            report_fold()
            for (search, at), curve in zip(due, found, strict=True):
                k = visit.number - 1
                self._keep(search, k, search.curves[k].followed_by(curve) if at else curve)

    def _keep(self, search: _Search, k: int, curve: FoldCurve) -> None:
        if not len(curve.scores):
            penalty = search.problem.penalty
            last = last_fit_above(self.task, self.measure, self.tol, self.folds[k], penalty)
            curve = replace(last, kkt=curve.kkt, stop_reason=curve.stop_reason)
        search.curves[k] = curve

    def _review(self, search: _Search) -> None:
        """End a search where its rule says so, or else lengthen it."""
        if search.rule is None:
            search.ended = True
            return
        curves = search.curves_to(search.length)
        mean, se = self.averager.mean_and_se(curves)
        stage = np.stack([each.stage for each in curves]).min(axis=0)
        curve = Curve(as_loss(self.measure, mean), se, stage)
        end = search.rule.end(curve)
        if all(each.stop_reason for each in curves):  # past their last fits nothing changes
            end = min(end or search.length, max(1, *(len(each.kkt) for each in curves)))
        search.ended = end is not None or search.length == len(search.grid)
        if not search.ended:
            search.length = min(search.length + search.rule.likely_steps(curve), len(search.grid))
        elif end is not None and not search.ascends:
            search.length = end


def _fit_all_rows(search: _Search, tol: float) -> Fit:
    """A convex path goes as far as its curve has; a concave one ends quietly if it saturates."""
    if search.fit:
        return search.fit
    problem, lambdas = search.problem, search.grid[: search.length]
    fit = solve(problem, lambdas, tol, automatic=not problem.form.convex)
    if not len(fit.lambdas):
        raise ValueError(
            f"{problem.penalty!r} has no fit at λ ≤ {lambdas[0]:.4g}: {fit.stop_reason}"
        )
    return fit


def _describe_shortfalls(
    penalty: Penalty, lambdas: Floats, tol: float, curves: Sequence[FoldCurve]
) -> str | None:
    texts = (curve.shortfall(penalty, lambdas, tol) for curve in curves)
    short = {number: text for number, text in enumerate(texts, 1) if text}
    if not short:
        return None
    first, *others = short
    text = f"in fold {first} of {len(curves)}, {short[first]}"
    if others:
        text += f". The other folds that fell short: {some_of(others, 20)}"
    if any(curves[number - 1].stop_reason for number in short):
        text += ". Past the end of a fold's path, its last fit is scored"
    return text


def _describe_saturation(result: CVPath, curves: Sequence[FoldCurve]) -> str | None:
    ended = [
        number
        for number, curve in enumerate(curves, 1)
        if curve.stop_reason == SATURATED and len(curve.kkt) <= result.index_min
    ]
    if not ended:
        return None
    return (
        f"{result.penalty!r}: at the chosen λ = {result.lambda_min:.4g} the fit is saturated "
        f"(perfect separation) in these folds, whose last fits are scored: {some_of(ended, 20)}"
    )
