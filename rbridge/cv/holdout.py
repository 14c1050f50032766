"""Scores fits on rows that they have not seen."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints
from ..inputs import is_sparse, take_rows
from ..problem import Task
from ..solving import Fit
from .folds import Fold
from .measures import row_losses, score


class Holdout:
    """The held-out rows of one fold, under one measure."""

    def __init__(self, task: Task, fold: Fold, measure: str) -> None:
        self.measure, self._n_test = measure, len(fold.test)
        # A partial likelihood has no value for one row, so it needs the training rows too.
        self._partial = task.outcome.family == "cox" and measure == "deviance"
        rows = np.concatenate([fold.test, fold.train]) if self._partial else fold.test
        self._X, self._outcome = take_rows(task.X, rows), task.outcome.subset(rows)

    def linear_predictor(self, fit: Fit) -> Floats:
        """Return these rows' linear predictors, with shape (L, outputs, n)."""
        design, solution = fit.problem.design, fit.solution
        columns = fit.problem.layout.columns[solution.entries]
        flat = solution.values.reshape(solution.intercept.size, len(columns))
        if is_sparse(self._X):
            flat = flat / design.scale[columns]
            product = flat @ self._X[:, columns].T - (flat @ design.center[columns])[:, None]
        else:
            product = flat @ replace(design, X=self._X).rows(columns)
        eta = product.reshape(*solution.intercept.shape, -1) + solution.intercept[..., None]
        return np.asarray(eta if self._outcome.offset is None else eta + self._outcome.offset)

    def score(self, eta: Floats) -> Floats:
        """Return the measure at each λ."""
        if not self._partial:
            return score(self.measure, self._outcome, eta)
        # What the held-out rows add to the deviance (Verweij and van Houwelingen 1993).
        everyone, cut = self._outcome, self._n_test
        train: Ints = np.arange(cut, eta.shape[-1])
        share = everyone.weights[cut:].sum()
        trained = everyone.subset(train).deviance(eta[..., cut:])
        return np.asarray((everyone.deviance(eta) - share * trained) / (1 - share))

    def row_losses(self, eta: Floats) -> Floats:
        """Return each row's loss at each λ."""
        return row_losses(self.measure, self._outcome, eta)
