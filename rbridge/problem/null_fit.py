"""The model with no penalised column: an intercept, an offset and unpenalised covariates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..families import Outcome


class NullFit(NamedTuple):
    """The fit at λ_max and above."""

    intercept: Floats  # (outputs,)
    coef: Floats  # (outputs, free columns), standardised
    gradient: Floats  # (outputs, n) of the loss in the linear predictor
    deviance: float


def fit_null(outcome: Outcome, free: Floats, fit_intercept: bool) -> NullFit:
    """Fit the intercept and the unpenalised columns, which are the rows of ``free``."""
    outputs, n = outcome.y.shape
    intercept = outcome.plain_intercept() if fit_intercept else np.zeros(outputs)
    coef = np.zeros((outputs, len(free)))
    eta = np.repeat(intercept[:, None], n, axis=1)
    if outcome.offset is not None:
        shift = outcome.offset @ outcome.weights * fit_intercept
        intercept = intercept - shift
        eta += outcome.offset - shift[:, None]
    bare = float(outcome.deviance(eta)) if len(free) else 0.0
    if len(free) or (fit_intercept and outcome.offset is not None):
        predictors = np.vstack([free, np.ones((int(fit_intercept), n))])
        change = _newton(outcome, eta, predictors)
        eta += change @ predictors
        coef, intercept = change[:, : len(free)], intercept + change[:, len(free) :].sum(axis=1)
    deviance = max(float(outcome.deviance(eta)), 0.0)  # an exact fit can round below zero
    if outcome.family != "gaussian" and deviance < 1e-6 * bare and bare > 1e-12:
        raise ValueError(
            f"the {len(free)} unpenalised columns alone fit the {outcome.family} outcome "
            "perfectly, as under separation, which leaves nothing to select; penalise them"
        )
    return NullFit(intercept, coef, outcome.gradient(eta), deviance)


def _newton(outcome: Outcome, start: Floats, predictors: Floats) -> Floats:
    size = np.sqrt(predictors**2 @ outcome.weights)
    predictors = predictors / size[:, None]
    coef = np.zeros((len(start), len(predictors)))
    # Differences of the gradient give the Hessian, so that a family needs nothing more.
    nudge = 1e-5 * (1 + np.abs(outcome.y).max() * (outcome.family == "gaussian"))
    nudges = nudge * np.eye(coef.size).reshape(-1, *coef.shape) @ predictors
    for _ in range(100):
        eta = start + coef @ predictors
        slope = (outcome.gradient(eta + nudges) - outcome.gradient(eta - nudges)) / (2 * nudge)
        hessian = (slope @ predictors.T).reshape(coef.size, -1)
        gradient = (outcome.gradient(eta) @ predictors.T).ravel()
        step = np.linalg.lstsq(hessian, -gradient, rcond=1e-9)[0].reshape(coef.shape)
        ceiling = outcome.deviance(eta) * (1 + 1e-12)
        with np.errstate(over="ignore"):
            while step.any() and not outcome.deviance(eta + step @ predictors) <= ceiling:
                step = step / 2 * (np.abs(step) > 1e-14)
        coef += step
        if np.abs(step).max() <= 1e-11 * np.abs(coef).max():
            break
    return np.asarray(coef / size)
