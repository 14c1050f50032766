"""The seam between the backends: what one must offer, and how it is loaded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from .arrays import Floats, Ints, Matrix
from .errors import require_choice

if TYPE_CHECKING:
    from .problem import Problem

PACKAGES = {"native": "rbridge_native", "r": "rbridge_r"}


class Summary(NamedTuple):
    """What one pass over X tells about its columns."""

    mean: Floats  # (p,) weighted
    sd: Floats  # (p,) weighted, with divisor n
    cross: Floats  # (outputs, p) the centred columns times each given vector


@dataclass(frozen=True, eq=False)
class Solution:
    """A backend's fits at the first L values of the grid, on the standardised columns.

    A column's coefficient is the sum of its entries, also where the entries are tied.
    """

    entries: Ints  # (m,) the layout's entries that are nonzero somewhere on the path
    values: Floats  # (L, outputs, m)
    intercept: Floats  # (L, outputs); 0 where the model has none
    kkt: Floats | None = None  # (L,) left out, this and the deviance are measured in numpy
    deviance: Floats | None = None  # (L,) weighted mean
    stop_reason: str | None = None  # why the path is short, if not for the deviance floor

    def take(self, points: slice | Ints) -> Solution:
        """Return the fits at some of the λ values."""
        kkt, deviance = (None if a is None else a[points] for a in (self.kkt, self.deviance))
        fits = self.values[points], self.intercept[points]
        return Solution(self.entries, *fits, kkt, deviance, self.stop_reason)


class Backend(Protocol):
    """The ``regression`` module of a backend's package."""

    SUPPORT: Mapping[str, tuple[str, ...]]  # the families that each penalty has

    def summarize(self, X: Matrix, weights: Floats, vectors: Floats) -> Summary:
        """Describe the columns, given weights that sum to 1 and vectors of shape (outputs, n)."""

    def solve(self, problem: Problem, lambdas: Floats, tol: float, floor: float) -> Solution:
        """Fit at descending λ values. The path may end where the deviance falls below ``floor``."""


def load_backend(name: str) -> Backend:
    """Import a backend on first use."""
    require_choice("backend", name, PACKAGES)
    return cast(Backend, import_module(f"{PACKAGES[name]}.regression"))
