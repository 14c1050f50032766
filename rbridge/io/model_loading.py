"""Reads a model file of any release, and refuses one that is damaged."""

import json

import numpy as np
import pandas as pd
from pydantic import ValidationError

from ..families.curves import Baseline
from ..training_scale import TrainingScale
from .model import SavedModel, SignatureRecord
from .model_file import FORMAT, VERSION
from .model_schema import ModelFields, SignatureFields
from .text import FileError, FilePath, read_lines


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
    found = content.get("version")
    if type(found) is not int or found < 1:
        raise FileError(path, 'is a damaged model file: "version" is missing or invalid')
    if found > VERSION:
        raise FileError(path, f"has format version {found}, from a later release; upgrade rbridge")
    try:
        return _read_model(ModelFields.model_validate(content))
    except ValidationError as error:
        first = error.errors()[0]
        fault = first["msg"].removeprefix("Value error, ")
        place = f'at "{".".join(map(str, first["loc"]))}", ' if first["loc"] else ""
        raise FileError(path, f"is a damaged model file: {place}{fault}") from None


def _read_model(fields: ModelFields) -> SavedModel:
    terms, outputs = fields.genes, len(fields.intercept)
    return SavedModel(
        family=fields.family,
        genes=[term.position if term.name is None else term.name for term in terms],
        positions=[term.position for term in terms],
        n_features=fields.n_features,
        coef=np.reshape([term.coef for term in terms], (-1, outputs)).T,
        intercept=np.array(fields.intercept),
        fill=np.array([term.fill for term in terms], float),
        classes=fields.classes,
        responses=fields.responses,
        dispersion=fields.dispersion,
        selected_groups=fields.selected_groups,
        has_offset=fields.has_offset,
        offset_name=fields.offset_name,
        covariates=fields.covariates,
        baseline=_read_baseline(fields),
        strata_name=fields.strata_name,
        about=fields.about,
        signature=None if fields.signature is None else _read_signature(fields.signature),
    )


def _read_baseline(fields: ModelFields) -> Baseline | None:
    if fields.baseline is None:
        return None
    times, log_hazard = np.reshape(fields.baseline, (-1, 2)).T
    return Baseline(times, log_hazard, None if fields.strata is None else dict(fields.strata))


def _read_signature(fields: SignatureFields) -> SignatureRecord:
    moments = [(each.mean, each.sd) for each in fields.moments.values()]
    scale = TrainingScale(
        fields.normalize,
        fields.from_counts,
        None if fields.library is None else pd.Series(fields.library, dtype=float),
        pd.DataFrame(moments, list(fields.moments), ["mean", "sd"], float),
    )
    plain = fields.without_genes
    coef = pd.DataFrame(plain.coef, range(len(plain.intercept)), dtype=float).T
    cutoffs = None if fields.cutoffs is None else (min(fields.cutoffs), max(fields.cutoffs))
    return SignatureRecord(scale, cutoffs, coef, np.array(plain.intercept))
