"""Hold a model to R in your own test suite."""

from __future__ import annotations

from typing import Any

from .check import Agreement, check_against_r
from .penalties import Penalty


def assert_matches_r(X: Any, y: Any, penalty: Penalty | str, **options: Any) -> Agreement:
    """Run ``check_against_r``, and raise ``AssertionError`` with its summary unless it is ok.

    Without R it raises ``MissingRError``, so that a missing reference never passes for agreement.
    With a CSV file as ``r_fit`` it needs no R.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    agreement = check_against_r(X, y, penalty, **options)
    if not agreement.ok:
        raise AssertionError(agreement.summary())
    return agreement
