"""``rbridge predict``."""

from argparse import Namespace
from typing import Any

import numpy as np
import pandas as pd

from ..cohort import Cohort
from ..io.expression import note_missing
from ..io.model import SavedModel
from ..io.model_loading import load_model
from ..io.text import some
from .console import Console, emit_csv
from .data import load_cohort


def run(args: Namespace, console: Console) -> None:
    model = open_model(args)
    strata = (args.strata or model.strata_name) if args.times else None
    cohort = load_cohort(args, console, outcome=False, model=model, strata=strata)
    if model.signature is None:
        _check_missing_cells(model, cohort)
    options = {"rescale": args.rescale, "max_missing": args.max_missing}
    columns = _predictions(model, cohort, options)
    if args.times:
        curves = model.predict_survival(cohort, args.times, **options)
        columns |= {f"survival_{time:g}": chances.to_numpy() for time, chances in curves.items()}
    emit_csv(pd.DataFrame({"sample": cohort.X.index} | columns), args.out)


def open_model(args: Namespace) -> SavedModel:
    """Load a model that can be matched to a file."""
    model = load_model(args.model)
    if not all(isinstance(gene, str) for gene in model.genes):
        raise ValueError(
            f"{args.model} was fitted without gene names, so no file can be matched to it"
        )
    if model.has_offset and not (args.offset or model.offset_name):
        raise ValueError("this model was fitted with an offset; name its variable with --offset")
    if args.offset and not model.has_offset:
        raise ValueError("this model was fitted without an offset, so it takes no --offset")
    return model


def _check_missing_cells(model: SavedModel, cohort: Cohort) -> None:
    """Do for a model without a training scale what a signature's does by itself."""
    genes = cohort.X.filter(items=model.variables)
    used = pd.concat([genes, cohort.covariates], axis=1)
    if (empty := used.isna().all(axis=1)).any() and len(used.columns) > 1:
        raise ValueError(f"no value that the model uses is present for {some(used.index[empty])}")
    if not np.isnan(model.fill).any():
        note_missing(cohort.name, used, "each takes its mean in the training data")


def _predictions(model: SavedModel, cohort: Cohort, options: dict[str, Any]) -> dict[str, Any]:
    if model.responses is not None:
        names = [f"prediction_{response}" for response in model.responses]
        return dict(zip(names, model.predict(cohort, **options).T, strict=True))
    name = "risk_score" if model.family == "cox" else "prediction"
    columns = {name: model.predict(cohort, **options)}
    if model.classes is not None:
        chances = list(zip(model.classes, model.predict_proba(cohort, **options).T, strict=True))
        shown = chances[1:] if len(model.coef) == 1 else chances
        columns |= {f"probability_{label}": values for label, values in shown}
    return columns
