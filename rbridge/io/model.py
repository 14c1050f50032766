"""A fitted model cut down to what predicting needs."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import some_of
from ..families import inverse_link, read_offset, require_matching_offset
from ..families.curves import survival_curves
from ..inputs import column_names, is_sparse, names_to_match, read_matrix, require_finite

# The variables that are no genes, each with its levels if it is text, or else None.
Covariates: TypeAlias = dict[str, list[str] | None]


@dataclass(frozen=True, eq=False, kw_only=True)
class SavedModel:
    """What `load_model` returns. It predicts as the estimator that was saved, with no backend.

    Attributes
    ----------
    family : str
    genes : list
        The columns with a nonzero coefficient: names, or positions if X had no names.
    coef : (outputs, genes)
        On the scale of X. There is one output, or one a class for multinomial.
    intercept : (outputs,)
    classes : list or None
    selected_groups : list
    fill : (genes,)
        What stands in for a missing cell; NaN where the model has nothing, and refuses one.
    about : dict
        The versions, the seed and the settings of the fit.
    """

    family: str
    genes: list[str | int]
    positions: list[int] = field(repr=False)  # of the genes, among the n_features columns of X
    n_features: int
    coef: Floats = field(repr=False)
    intercept: Floats
    fill: Floats = field(repr=False)
    classes: list[Any] | None = None
    selected_groups: list[Any] = field(default_factory=list, repr=False)
    has_offset: bool = False
    offset_name: str | None = None  # the variable of the file that held the offset
    covariates: Covariates = field(default_factory=dict)
    baseline: Floats | None = field(default=None, repr=False)  # rows: times, log cumulative hazard
    about: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def variables(self) -> list[str]:
        """The names of the columns that predicting needs."""
        factors = _factors(self.covariates)
        made = {column for name in factors for column in _indicators(name, factors[name])}
        return [str(gene) for gene in self.genes if gene not in made] + list(factors)

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Return the linear predictor: shape (n,), or (n, classes) for multinomial.

        A frame's columns are matched by name, and those that the model does not use are ignored.
        """
        require_matching_offset(X, offset, self.has_offset)
        values = self._values(X)
        values = np.where(np.isnan(values), self.fill, values)
        require_finite(values, list(self.genes))
        eta = self.coef @ values.T + self.intercept[:, None]
        if (shift := read_offset(offset, len(values), len(eta))) is not None:
            eta += shift
        return np.asarray(eta.T if self.family == "multinomial" else eta[0])

    def predict(self, X: Any, offset: Any = None) -> np.ndarray[Any, Any]:
        """Return the expected outcome, the most probable class, or Cox's linear predictor."""
        if self.classes is not None:
            return np.asarray(np.array(self.classes)[self.predict_proba(X, offset).argmax(axis=1)])
        eta = self.decision_function(X, offset)
        return eta if self.family == "cox" else inverse_link(self.family, eta)

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Return each class's probability, in the order of `classes`."""
        if self.classes is None:
            raise ValueError(f"a {self.family} model has no classes")
        eta = self.decision_function(X, offset).T
        return inverse_link("multinomial", eta if eta.ndim == 2 else np.array([0 * eta, eta])).T

    def predict_survival(self, X: Any, times: Any = None, offset: Any = None) -> pd.DataFrame:
        """Return the chance of outliving each time (columns) for each row of X."""
        if self.baseline is None:
            raise ValueError("only a Cox model has survival curves")
        event_times, log_hazard = self.baseline
        return survival_curves(X, self.predict(X, offset), event_times, log_hazard, times)

    def _values(self, X: Any) -> Floats:
        names = column_names(X)
        if names is None or not all(isinstance(gene, str) for gene in self.genes):
            numbers = names_to_match(X, None)  # a frame's default numbering, in another order
            matrix = read_matrix(X[list(range(len(numbers)))] if numbers else X, check=False)[0]
            if matrix.shape[1] != self.n_features:
                raise ValueError(
                    f"X has {matrix.shape[1]} columns; the model has {self.n_features}"
                )
            used = matrix[:, self.positions]
            return np.asarray(used.toarray() if is_sparse(used) else used)
        own = {str(name): name for name in names}
        if lacking := [name for name in self.variables if name not in own]:
            raise ValueError(f"X lacks columns that the model uses: {some_of(lacking, 20)}")
        if not self.genes:
            return np.empty((len(X), 0))
        frame = pd.DataFrame({name: np.asarray(X[own[name]]) for name in self.variables})
        return np.asarray(read_matrix(encode(frame, self.covariates)[self.genes], check=False)[0])


def encode(frame: pd.DataFrame, covariates: Covariates) -> pd.DataFrame:
    """Replace each text covariate by a 0/1 column for each of its levels but the first."""
    columns, factors = {}, _factors(covariates)
    for name, levels in factors.items():
        values = frame[name]
        if unknown := set(values.dropna()) - set(levels):
            raise ValueError(
                f"{name!r} has {some_of(unknown)}, but the model knows only {some_of(levels, 20)}"
            )
        for column, level in _indicators(name, levels).items():
            columns[column] = (values == level).astype(float).where(values.notna())
    return frame.drop(columns=list(factors)).assign(**columns)


def _factors(covariates: Covariates) -> dict[str, list[str]]:
    return {name: levels for name, levels in covariates.items() if levels is not None}


def _indicators(name: str, levels: list[str]) -> dict[str, str]:
    return {f"{name}={level}": level for level in levels[1:]}
