"""Builds the engine's struct for an outcome."""

import numpy as np

from rbridge.families import Cox, NegativeBinomial, Outcome

from ..engine import links
from ..engine.cox import Risks
from ..engine.loss import Loss
from ..machine import as_array, padded
from .risk_sums import Additions

_CODES = {
    "gaussian": links.GAUSSIAN,
    "mgaussian": links.GAUSSIAN,
    "binomial": links.BINOMIAL,
    "poisson": links.POISSON,
    "multinomial": links.MULTINOMIAL,
    "cox": links.COX,
    "probit": links.PROBIT,
    "cloglog": links.CLOGLOG,
    "gamma": links.GAMMA,
    "negative-binomial": links.NEGATIVE_BINOMIAL,
}


def assemble_loss(outcome: Outcome) -> Loss:
    """Return the loss, with eta at the offset."""
    outputs, n = outcome.y.shape
    stride = padded(n)
    loss = Loss(family=_CODES[outcome.family], n=n, stride=stride)
    loss.risks = _risks(outcome) if isinstance(outcome, Cox) else Risks()
    loss.allocate(outputs * stride, "y weights eta mean gradient root share")
    as_array(loss.y).reshape(outputs, stride)[:, :n] = outcome.y
    as_array(loss.weights)[:n] = outcome.weights
    if outcome.offset is not None:
        as_array(loss.eta).reshape(outputs, stride)[:, :n] = outcome.offset
    if outcome.classes is None:  # with classes it is 0
        loss.constant = -2 * float(outcome.saturated_loss[0] @ outcome.weights)
    if isinstance(outcome, NegativeBinomial):
        loss.dispersion = outcome.dispersion
    elif isinstance(outcome, Cox):
        eta, sets = as_array(loss.eta)[:n], outcome.risk_sets
        # A constant in the offset changes nothing, and would look like divergence.
        eta -= eta.mean()
        loss.order = sets.order
        saturated = np.log(sets.weight * sets.tied * (1 - sets.discount))
        loss.constant = -2 * float(sets.weight @ saturated)
    return loss


def _risks(outcome: Cox) -> Risks:
    sets, n, risks = outcome.risk_sets, len(outcome.time), Risks()
    risks.order, risks.deaths, risks.first, risks.n_tied, risks.death_weight, risks.discount = sets
    risks.stratum_end = np.full(n, n)
    if outcome.strata is not None:
        strata = outcome.strata[sets.order]
        risks.stratum_end = np.searchsorted(strata, strata, side="right")
    risks.allocate(n, "log_scale risk at_risk jump")
    risks.allocate(len(sets.deaths), "total")
    if outcome.start is not None:
        moment, low, high = outcome.moments
        n_moments = int(moment[-1]) + 1
        outliving, additions = n + 2 * np.arange(n_moments), Additions(n + 2 * n_moments)
        additions.add(sets.deaths, outliving[moment] + 1)
        additions.spread(np.arange(n), low, high, outliving)
        risks.sources = np.concatenate(additions.sources)
        risks.targets = np.concatenate(additions.targets)
        risks.outliving = outliving[moment]
        last = np.where(low < high, high - 1, -1)
        last[sets.deaths] = moment
        risks.last_death = np.where(last < 0, -1, np.searchsorted(moment, last))
        risks.allocate(additions.n_sums, "sums")
    return risks
