"""How a time is taken, and what a comparison holds."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

MOST_REPEATS = 25


class Row(NamedTuple):
    """One comparison. ``due`` is the ratio aimed for, if any."""

    work: str
    data: str
    peer: str
    seconds: float
    peer_seconds: float
    accuracy: str
    due: float | None = None

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


class Reading(NamedTuple):
    """One figure that has a ceiling rather than a peer."""

    work: str
    value: float
    unit: str
    most: float
    note: str = ""


def timed(work: Callable[[], Result], enough: float = 1.0) -> tuple[float, Result]:
    """Repeat until ``enough`` seconds are spent; return the least timing, and the result."""
    timings: list[float] = []
    while sum(timings) < enough and len(timings) < MOST_REPEATS:
        start = time.perf_counter()
        result = work()
        timings.append(time.perf_counter() - start)
    return min(timings), result
