"""What the checks ask of the R side, which is loaded by name like a backend."""

from __future__ import annotations

from dataclasses import dataclass, field
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from ..arrays import Floats
from ..backend import PACKAGES
from ..penalties import Penalty
from ..problem import Problem


class Reference(NamedTuple):
    """Where the other fit comes from, and how closely it can be held."""

    source: str  # the package and R, with their versions, or a file
    call: str
    departures: list[str]  # from the package's plain call
    agreement: float  # the largest difference in a standardised coefficient that counts as none
    precision: float  # the largest residual at which the fit still counts as a solution
    tol: float = 0  # what R is asked for


@dataclass(frozen=True)
class SavedFit:
    """A fit that the user already has, with λ on our scale and coefficients on that of X."""

    lambdas: Floats  # (L,)
    coef: Floats  # (L, outputs, p)
    intercept: Floats | None  # (L, outputs)
    names: list[str] | None = None  # of the columns
    classes: list[str] | None = None
    package: str | None = None
    family: str | None = None
    penalty: Penalty | None = None  # as far as the file tells
    call: str = ""
    notes: list[str] = field(default_factory=list)

    def intercept_at(self, point: Floats) -> Floats:
        """Return the linear predictor at a point, which is the intercept once it is the origin."""
        assert self.intercept is not None
        return self.intercept + self.coef @ point


class Finding(NamedTuple):
    """One part of the R set-up."""

    name: str
    version: str | None  # None if it is not usable
    advice: str = ""


class RSide(Protocol):
    """The ``checking`` module of the R backend's package."""

    def describe(self, problem: Problem) -> Reference:
        """Say how R would fit a problem, or refuse it."""

    def read_fit(self, path: str, problem: Problem) -> SavedFit:
        """Read an ``.rds`` file."""

    def examine(self) -> list[Finding]:
        """Try to load R, rpy2 and each package."""


def load_r_side() -> RSide:
    """Import it. That does not start R."""
    return cast(RSide, import_module(f"{PACKAGES['r']}.checking"))
