"""Writes the model file: versioned JSON, which every later release must go on reading."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence, Sized
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..parameters import Parameters
from ..versions import software_versions
from .model import SavedModel, SignatureRecord
from .output import write_atomically
from .text import FilePath

if TYPE_CHECKING:
    from ..path import Path

FORMAT = "rbridge-model"
VERSION = 2

_LONGEST_SETTING = 100


def save_model(model: Any, path: FilePath) -> None:
    """Write a fitted model as JSON. An earlier file stays whole until the new one is complete.

    Parameters
    ----------
    model : SparseRegressor, SparseClassifier, SparseCox, Signature or SavedModel
    path : str or path-like
    """
    saved = as_saved_model(model)
    fills = [None if math.isnan(value) else value for value in saved.fill.tolist()]
    columns = zip(saved.genes, saved.positions, saved.coef.T.tolist(), fills, strict=True)
    content = {
        "format": FORMAT,
        "version": VERSION,
        "about": saved.about,
        "family": saved.family,
        "classes": saved.classes,
        "responses": saved.responses,
        "dispersion": saved.dispersion,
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
        "baseline": saved.baseline and np.column_stack(saved.baseline[:2]).tolist(),
        "strata": saved.baseline and saved.baseline.strata and list(saved.baseline.strata.items()),
        "strata_name": saved.strata_name,
        "signature": None if saved.signature is None else _write_signature(saved.signature),
    }
    write_atomically(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def _write_signature(record: SignatureRecord) -> dict[str, Any]:
    scale = record.scale
    return {
        "normalize": scale.normalize,
        "from_counts": scale.from_counts,
        "cutoffs": record.cutoffs,
        "without_genes": {
            "intercept": record.baseline_intercept.tolist(),
            "coef": record.baseline_coef.T.to_dict("list"),
        },
        "moments": scale.moments.to_dict("index"),
        "library": None if scale.library is None else scale.library.to_dict(),
    }


def as_saved_model(model: Any) -> SavedModel:
    """Return the model of a fitted estimator or of a signature."""
    if isinstance(saved := getattr(model, "model", model), SavedModel):
        return saved
    if not hasattr(model, "model_"):
        raise ValueError(
            "only a fitted SparseRegressor, SparseClassifier or SparseCox, a Signature or a "
            f"SavedModel will do; got {model!r:.80}"
        )
    baseline = getattr(model, "baseline_", None)
    settings = model.get_params(deep=False)
    return replace(from_path(model.model_, settings), baseline=baseline)


def from_path(fit: Path, settings: Mapping[str, Any], always: Sequence[int] = ()) -> SavedModel:
    """Return the first fit of a path, with the columns in ``always`` kept even if zero."""
    coef = np.atleast_2d(fit.coef[0])
    used = sorted({*np.flatnonzero(coef.any(axis=0)).tolist(), *always})
    return SavedModel(
        family=fit.family,
        genes=[str(fit.feature_names[j]) if fit.feature_names else j for j in used],
        positions=used,
        n_features=fit.n_features,
        coef=coef[:, used],
        intercept=np.atleast_1d(fit.intercept[0]),
        fill=np.full(len(used), np.nan),
        classes=None if fit.classes is None else list(map(_plain, fit.classes.tolist())),
        responses=None if fit.responses is None else list(map(_plain, fit.responses.tolist())),
        dispersion=fit.settings.options.get("dispersion") if fit.settings else None,
        selected_groups=list(map(_plain, fit.selected_groups(0))) if fit.groups else [],
        has_offset=fit.has_offset,
        about={
            "versions": software_versions(),
            "seed": _plain(settings["random_state"]),
            "penalty": _plain(fit.penalty),
            "lambda": _plain(fit.lambdas[0]),
            **({} if fit.relax is None else {"relax": fit.relax}),
            "kkt": _plain(fit.kkt[0]),
            "settings": _plain(settings),
        },
    )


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
