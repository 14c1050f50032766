"""The outcomes whose loss is a weighted sum over rows.

A linear predictor ``eta`` has shape (..., outputs, n), with one output except under multinomial,
and includes any offset.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..arrays import Floats, Ints


def inverse_link(family: str, eta: Floats) -> Floats:
    """Return the mean, the probability or (Cox) the relative risk."""
    if family == "gaussian":
        return eta
    if family == "binomial":
        return np.exp(-np.logaddexp(0, -eta))
    if family == "multinomial":
        return np.exp(eta - np.logaddexp.reduce(eta, axis=-2, keepdims=True))
    return np.exp(eta)


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """What is predicted, with its weights and offset."""

    family: ClassVar[str]

    y: Floats  # (outputs, n): numbers, class indicators or event indicators
    sample_weight: Floats  # (n,) as given
    offset: Floats | None  # (outputs, n)
    classes: np.ndarray[Any, Any] | None = None

    @cached_property
    def weights(self) -> Floats:
        """The sample weights, scaled to sum to 1."""
        return np.asarray(self.sample_weight / self.sample_weight.sum())

    @cached_property
    def mean(self) -> Floats:
        """The weighted mean of each output."""
        first = self.y[:, 0]
        return first + (self.y - first[:, None]) @ self.weights  # exact for a constant y

    def subset(self, rows: Ints) -> Self:
        """Return the outcome of some rows."""
        offset = None if self.offset is None else self.offset.take(rows, axis=1)
        y = self.y.take(rows, axis=1)
        return replace(self, y=y, sample_weight=self.sample_weight[rows], offset=offset)

    def gradient(self, eta: Floats) -> Floats:
        """Return the gradient in eta of the loss, which is half the mean deviance."""
        return self.weights * (inverse_link(self.family, eta) - self.y)

    def deviance(self, eta: Floats) -> Floats:
        """Return the weighted mean deviance, of shape (...)."""
        return self.row_deviance(eta) @ self.weights

    def row_deviance(self, eta: Floats) -> Floats:
        """Return each row's deviance, of shape (..., n)."""
        raise NotImplementedError(f"the {self.family} deviance is not a sum over rows")

    @abstractmethod
    def plain_intercept(self) -> Floats:
        """Return the best intercepts where there is no offset and no predictor."""

    @abstractmethod
    def require_fittable(self) -> None:
        """Refuse an outcome for which even the null model has no finite fit."""


class Gaussian(Outcome):
    """A continuous outcome under squared error."""

    family = "gaussian"

    def row_deviance(self, eta: Floats) -> Floats:
        return ((self.y - eta) ** 2)[..., 0, :]

    def plain_intercept(self) -> Floats:
        return self.mean

    def require_fittable(self) -> None:
        pass


class Poisson(Outcome):
    """Counts, with a log link."""

    family = "poisson"

    def row_deviance(self, eta: Floats) -> Floats:
        log_y = np.log(np.where(self.y > 0, self.y, 1))
        return 2 * (self.y * (log_y - eta - 1) + np.exp(eta))[..., 0, :]

    def plain_intercept(self) -> Floats:
        return np.log(self.mean)

    def require_fittable(self) -> None:
        if self.mean[0] <= 0:
            raise ValueError("a poisson y needs at least one count above 0")


class Binomial(Outcome):
    """Two classes; ``y`` marks the second in sorted order."""

    family = "binomial"

    def row_deviance(self, eta: Floats) -> Floats:
        return 2 * np.logaddexp(0, (1 - 2 * self.y) * eta)[..., 0, :]

    def plain_intercept(self) -> Floats:
        return np.log(self.mean / (1 - self.mean))

    def require_fittable(self) -> None:
        _require_every_class(np.vstack([1 - self.y, self.y]) @ self.weights, self.classes)


class Multinomial(Outcome):
    """Several classes, each with its own coefficients."""

    family = "multinomial"

    def row_deviance(self, eta: Floats) -> Floats:
        return np.asarray(2 * (np.logaddexp.reduce(eta, axis=-2) - (self.y * eta).sum(axis=-2)))

    def plain_intercept(self) -> Floats:
        logs = np.log(self.mean)
        return np.asarray(logs - logs.mean())

    def require_fittable(self) -> None:
        _require_every_class(self.y @ self.weights, self.classes)


def _require_every_class(shares: Floats, classes: Any) -> None:
    if shares.min() <= 0:
        raise ValueError(
            f"no row with a positive weight has class {classes.tolist()[shares.argmin()]!r}; "
            f"the classes are {classes.tolist()}"
        )
