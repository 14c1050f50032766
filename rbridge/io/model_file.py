"""The model file: versioned JSON, which every later release must go on reading."""

from __future__ import annotations

import json
import math
import platform
from collections.abc import Callable, Mapping, Sized
from importlib.metadata import version
from typing import Any

import numpy as np

from ..arrays import Floats
from ..families import FAMILIES
from ..inputs import LARGEST_VALUE
from ..parameters import Parameters
from .model import SavedModel
from .output import write_atomically
from .text import FileError, FilePath, read_lines

FORMAT = "rbridge-model"
VERSION = 1

_LIBRARIES = ("rbridge", "numpy", "scipy", "numba", "scikit-learn", "pandas")
_LONGEST_SETTING = 100


def save_model(model: Any, path: FilePath) -> None:
    """Write a fitted model as JSON. An earlier file stays whole until the new one is complete.

    Parameters
    ----------
    model : SparseRegressor, SparseClassifier, SparseCox or SavedModel
    path : str or path-like
    """
    saved = model if isinstance(model, SavedModel) else from_estimator(model)
    fills = [None if math.isnan(value) else value for value in saved.fill.tolist()]
    columns = zip(saved.genes, saved.positions, saved.coef.T.tolist(), fills, strict=True)
    content = {
        "format": FORMAT,
        "version": VERSION,
        "about": saved.about,
        "family": saved.family,
        "classes": saved.classes,
        "n_features": saved.n_features,
        "has_offset": saved.has_offset,
        "offset_name": saved.offset_name,
        "covariates": saved.covariates,
        "selected_groups": saved.selected_groups,
        "intercept": saved.intercept.tolist(),
        "genes": [
            {"name": gene if isinstance(gene, str) else None, "position": j, "coef": b, "fill": f}
            for gene, j, b, f in columns
        ],
        "baseline": None if saved.baseline is None else saved.baseline.T.tolist(),
    }
    write_atomically(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def from_estimator(estimator: Any) -> SavedModel:
    if not hasattr(estimator, "model_"):
        raise ValueError(
            "only a fitted SparseRegressor, SparseClassifier or SparseCox can be saved; "
            f"got {estimator!r:.80}"
        )
    fit = estimator.model_
    coef = np.atleast_2d(fit.coef[0])
    used = np.flatnonzero(coef.any(axis=0)).tolist()
    is_cox = fit.family == "cox"
    return SavedModel(
        family=fit.family,
        genes=[str(fit.feature_names[j]) if fit.feature_names else j for j in used],
        positions=used,
        n_features=fit.n_features,
        coef=coef[:, used],
        intercept=np.atleast_1d(fit.intercept[0]),
        fill=np.full(len(used), np.nan),
        classes=None if fit.classes is None else list(map(_plain, fit.classes.tolist())),
        selected_groups=list(map(_plain, fit.selected_groups(0))) if fit.groups else [],
        has_offset=fit.has_offset,
        baseline=np.array([estimator.event_times_, estimator.log_baseline_hazard_])
        if is_cox
        else None,
        about={
            "versions": software_versions(),
            "seed": _plain(estimator.random_state),
            "penalty": _plain(fit.penalty),
            "lambda": _plain(fit.lambdas[0]),
            "kkt": _plain(fit.kkt[0]),
            "settings": _plain(estimator.get_params(deep=False)),
        },
    )


def software_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}


def _plain(value: Any) -> Any:
    """A setting as JSON can hold it. What is long or opaque is described, not stored."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Parameters):
        return {"class": type(value).__name__, **_plain(value.get_params())}
    if isinstance(value, Sized) and len(value) > _LONGEST_SETTING:
        return f"{type(value).__name__} of {len(value)} items"
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return str(value)


def load_model(path: FilePath) -> SavedModel:
    """Read a model that `save_model` or ``rbridge fit`` wrote. Nothing in the file is executed.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    SavedModel
    """
    text = "".join(read_lines(path))
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FileError(path, f"is not a model file, as it is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise FileError(path, f'is not a model file: it lacks "format": "{FORMAT}"')
    fields = _Fields(path, content)
    if (found := fields.get("version", int, lambda number: number >= 1)) > VERSION:
        raise FileError(path, f"has format version {found}, from a later release; upgrade rbridge")
    return _read_version_1(fields)


def _read_version_1(fields: _Fields) -> SavedModel:
    family = fields.get("family", str, lambda name: name in FAMILIES)
    has_classes = family in ("binomial", "multinomial")
    classes = fields.get("classes", list if has_classes else type(None), _are_classes)
    outputs = len(classes) if family == "multinomial" else 1
    fields.require("classes", family != "binomial" or len(classes) == 2)
    n_features = fields.get("n_features", int)

    listed = fields.get("genes", list, lambda genes: all(isinstance(g, dict) for g in genes))
    genes = [_Fields(fields.path, gene) for gene in listed]
    positions = [gene.get("position", int, lambda j: 0 <= j < n_features) for gene in genes]
    names = [gene.get("name", str | None) for gene in genes]
    labels = positions if set(names) == {None} else names
    fields.require("genes", len(set(labels) - {None}) == len(genes))
    fills = [
        gene.get("fill", object, lambda f: f is None or _are_numbers([f], 1)) for gene in genes
    ]
    baseline = fields.get("baseline", list | None, lambda b: all(_are_numbers(p, 2) for p in b))
    return SavedModel(
        family=family,
        genes=labels,
        positions=positions,
        n_features=n_features,
        coef=np.reshape([gene.numbers("coef", outputs) for gene in genes], (-1, outputs)).T,
        intercept=fields.numbers("intercept", outputs),
        fill=np.array(fills, float),
        classes=classes,
        selected_groups=fields.get("selected_groups", list),
        has_offset=fields.get("has_offset", bool),
        offset_name=fields.get("offset_name", str | None),
        covariates=fields.get(
            "covariates", dict, lambda found: all(map(_are_levels, found.values()))
        ),
        baseline=None if baseline is None else np.array(baseline, float).reshape(-1, 2).T,
        about=fields.get("about", dict),
    )


class _Fields:
    """One JSON object of a model file, whose fields are checked as they are taken."""

    def __init__(self, path: FilePath, content: dict[str, Any]) -> None:
        self.path, self._content = path, content

    def get(self, name: str, kind: Any, is_valid: Callable[[Any], bool] | None = None) -> Any:
        value = self._content.get(name)
        self.require(name, name in self._content and isinstance(value, kind))
        self.require(name, value is None or is_valid is None or is_valid(value))
        return value

    def numbers(self, name: str, count: int) -> Floats:
        return np.array(self.get(name, list, lambda values: _are_numbers(values, count)), float)

    def require(self, name: str, holds: bool) -> None:
        if not holds:
            raise FileError(self.path, f'is a damaged model file: "{name}" is missing or invalid')


def _are_numbers(values: object, count: int) -> bool:
    return (
        isinstance(values, list)
        and len(values) == count
        and all(type(value) in (int, float) and abs(value) < LARGEST_VALUE for value in values)
    )


def _are_classes(labels: list[Any]) -> bool:
    return (
        all(isinstance(x, str | int | float) for x in labels)
        and len(set(labels)) == len(labels) > 1
    )


def _are_levels(levels: object) -> bool:
    return levels is None or (isinstance(levels, list) and all(isinstance(x, str) for x in levels))
