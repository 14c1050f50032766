"""Nested cross-validation of a signature against its baseline."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Floats, Ints
from ..cv.folds import Fold, read_folds
from ..families import Outcome
from ..inputs import take_rows
from ..parallel import run_jobs, workers_for_long_jobs
from ..prediction import linear_predictor
from ..progress import counted
from ..validation.performance import LEVEL, Estimate, limits_of, measure_of, performance
from ..validation.size import patients_by_kind
from .training import Recipe

# A patient counts twice in cross-validation: as a test case, and in training the other folds'
# models. The usual variance sees only the first part. Where the genes are noise, the second is as
# large, since what patient i does to j's prediction, j does to i's.
_VARIANCE_INFLATION = 2
_FEWEST_PER_FOLD = 4
_ROUNDING = 1e-6  # a smaller relative change is the solver's, not the genes'


class HeldOut(NamedTuple):
    """Each sample's linear predictors (outputs, n), from models that never saw its patient."""

    signature: Floats
    baseline: Floats
    fold: Ints
    complaints: list[str]


class Assessment(NamedTuple):
    performance: pd.DataFrame
    p_value: float  # of the one-sided score test


def predict_held_out(recipe: Recipe, n_folds: int, n_jobs: int | None) -> HeldOut:
    """Follow the whole recipe on the training rows of each fold, and predict the others."""
    task = recipe.task
    folds = read_folds(n_folds, task.X, task.outcome, recipe.random_state, recipe.patients)
    if len(np.unique(recipe.patients)) < _FEWEST_PER_FOLD * n_folds:
        raise ValueError(
            f"patients are compared within an outer fold, so each needs {_FEWEST_PER_FOLD}; "
            f"{len(np.unique(recipe.patients))} patients cannot fill {n_folds} folds"
        )
    prefer = workers_for_long_jobs(task.backend)
    results = run_jobs(partial(_predict_fold, recipe), enumerate(folds, 1), n_jobs, prefer)
    results = counted(results, "outer folds", len(folds))
    eta = np.empty((2, *task.outcome.y.shape))
    numbers, complaints = np.empty(task.X.shape[0], np.int64), []
    for number, (fold, (found, troubles)) in enumerate(zip(folds, results, strict=True), 1):
        eta[..., fold.test], numbers[fold.test] = found, number
        complaints += [f"in outer fold {number}: {trouble}" for trouble in troubles]
    if task.outcome.offset is not None:
        eta += task.outcome.offset
    return HeldOut(eta[0], eta[1], numbers, complaints)


def _predict_fold(recipe: Recipe, numbered: tuple[int, Fold]) -> tuple[Floats, list[str]]:
    number, fold = numbered
    try:
        trained = recipe.train(fold.train, n_jobs=1)
    except Exception as error:
        error.add_note(f"while fitting the training rows of outer fold {number}")
        raise
    fit = trained.fit
    coef = np.stack([np.atleast_2d(fit.coef[0]), trained.baseline_coef])
    intercept = np.stack([np.atleast_1d(fit.intercept[0]), trained.baseline_intercept])
    used = np.flatnonzero(coef.any(axis=(0, 1)))
    rows = take_rows(trained.X, fold.test)[:, used].T
    return linear_predictor(coef[..., used], intercept, rows), trained.complaints


def assess(outcome: Outcome, held_out: HeldOut, patients: Ints) -> Assessment:
    """Score the held-out predictions, and test whether the genes add to the baseline's."""
    from scipy.special import stdtr, stdtrit

    baseline = performance(outcome, held_out.baseline, held_out.fold)
    signature = performance(outcome, held_out.signature, held_out.fold)
    gain = _inflated(signature - baseline)
    freedom = min([len(np.unique(patients)), *patients_by_kind(outcome, patients).values()]) - 1
    quantile, limits = float(stdtrit(freedom, (1 + LEVEL) / 2)), limits_of(measure_of(outcome))
    rows = {
        "baseline": baseline.interval(patients, quantile, limits),
        "signature": _inflated(signature).interval(patients, quantile, limits),
        "difference": gain.interval(patients, quantile),
    }
    table = pd.DataFrame(rows, ["estimate", "lower", "upper"]).T
    score = _inflated(_score_statistic(outcome, held_out))
    if not (error := score.standard_error(patients)):
        return Assessment(table, 1.0)
    return Assessment(table, float(stdtr(freedom, -score.value / error)))


def _score_statistic(outcome: Outcome, held_out: HeldOut) -> Estimate:
    """Return how fast the held-out likelihood rises from the baseline toward the signature.

    That is the covariance of the baseline's residuals with what the genes add to its predictions.
    It shows a real gain far more often than a difference of two AUCs or concordances does.
    """
    terms = np.zeros(len(held_out.fold))
    for number in np.unique(held_out.fold):
        rows = np.flatnonzero(held_out.fold == number)
        part, baseline = outcome.subset(rows), held_out.baseline[:, rows]
        added = held_out.signature[:, rows] - baseline
        added -= (added @ part.weights)[:, None]
        if np.abs(added).max() <= _ROUNDING * np.abs(baseline).max():
            continue
        residuals = -part.gradient(baseline)
        residuals -= residuals.sum(axis=1, keepdims=True) * part.weights
        terms[rows] = (residuals * added).sum(axis=0) * outcome.weights[rows].sum()
    return Estimate(float(terms.sum()), terms - terms.sum() * outcome.weights)


def _inflated(estimate: Estimate) -> Estimate:
    return Estimate(estimate.value, estimate.influence * np.sqrt(_VARIANCE_INFLATION))
