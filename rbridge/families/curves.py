"""Survival curves from a Cox model's risk scores and its baseline hazard."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats


def survival_curves(
    X: Any, risk: Floats, event_times: Floats, log_hazard: Floats, times: Any = None
) -> pd.DataFrame:
    """Return the chance of outliving each time (columns) for each row of X.

    ``log_hazard`` is the log of the cumulative baseline hazard at ``event_times``, which are also
    the default ``times``.
    """
    times = np.atleast_1d(np.asarray(event_times if times is None else times, float))
    if times.ndim != 1 or np.isnan(times).any():
        raise ValueError("times must be a list of numbers, without NaN")
    reached = np.append(-np.inf, log_hazard)[np.searchsorted(event_times, times, side="right")]
    with np.errstate(over="ignore"):
        survival = np.exp(-np.exp(risk[:, None] + reached))
    samples = X.index if hasattr(X, "iloc") else None
    return pd.DataFrame(survival, samples, pd.Index(times, name="time"))
