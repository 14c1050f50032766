"""``validate``: a fixed model against a cohort that played no part in it."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..cohort import Cohort
from ..families import Cox
from ..io.model import MAX_MISSING, SavedModel, reference_levels
from ..io.model_file import as_saved_model
from ..io.model_loading import load_model
from ..wording import counted
from . import measures
from .evidence import Evidence, gather
from .performance import measure_of
from .regression import COLUMNS, RATIO_NAMES, as_ratios
from .result import Validation
from .size import patients_by_kind, too_few

_FEWEST_PATIENTS, _FEWEST_OF_KIND = 10, 5
_TIME_UNIT_RATIO = 5  # event times that differ by more may be in other units


def validate(
    model: Any,
    cohort: Cohort,
    rescale: str | None = None,
    *,
    horizon: float | None = None,
    max_missing: float = MAX_MISSING,
) -> Validation:
    """Measure a model on a cohort that played no part in fitting it.

    Parameters
    ----------
    model : Signature, SavedModel, fitted estimator, or the path of a model file
    cohort : Cohort
        The gene score is adjusted for all of its covariates, which must include the model's.
    rescale : {None, "cohort", "none"}
        By default another platform is refused. ``"cohort"`` standardises each gene to its training
        mean and spread, and ``"none"`` takes the values as they are.
    horizon
        The time at which predicted survival is judged. By default it is the cohort's median time,
        or the last training event if that is earlier, to two digits.
    max_missing
        The share of the gene score that absent genes may carry. They take their training means.

    Returns
    -------
    Validation
    """
    saved = load_model(model) if isinstance(model, str | PathLike) else as_saved_model(model)
    if not isinstance(cohort, Cohort):
        raise ValueError("validate needs a Cohort: give Cohort(X, y), or use read_cohort")
    if horizon is not None and saved.family != "cox":
        raise ValueError(f"a horizon is for survival, and this is a {saved.family} model")
    values, notes = saved.prepare(cohort, rescale=rescale, max_missing=max_missing)
    evidence = gather(saved, cohort, values)
    _require_enough(evidence)
    if incomplete := int(cohort.covariates.isna().any(axis=1).sum()):
        notes.append(
            f"the adjusted ratios leave out {counted(incomplete, 'sample')} lacking a covariate"
        )
    if cohort.weights is not None:
        notes.append("the cohort's weights play no part in a validation")

    rows = measures.discrimination(evidence)
    parts: dict[str, Any] = {}
    adjusted = {}
    for suffix, each in evidence.by_class().items():
        found, adjusted[suffix] = measures.association(each)
        found |= measures.calibration_slope(each)
        rows |= {name + suffix: row for name, row in found.items()}
    if isinstance(outcome := evidence.outcome, Cox):
        horizon = _read_horizon(horizon, saved, outcome, notes)
        parts = measures.survival(saved, evidence, outcome, horizon, rows)
    else:
        parts["calibration"] = measures.observed_by_bin(evidence)
        if outcome.classes is not None:
            parts["confusion"] = measures.classification(evidence, rows)
    table = pd.DataFrame([(*row, *[np.nan] * 3)[:4] for row in rows.values()], list(rows), COLUMNS)
    scores = evidence.gene_score.T
    return Validation(
        model=saved,
        name=cohort.name,
        adjusted_for=list(cohort.levels),
        measure=measure_of(outcome),
        table=table.rename_axis("measure"),
        is_training_cohort=rescale != "cohort" and _has_training_means(saved, values),
        adds_value=measures.adds_value(table, saved.family, measure_of(outcome)),
        covariates=_covariate_table(adjusted, cohort, saved.family),
        scores=pd.DataFrame(
            scores,
            cohort.X.index,
            saved.responses or saved.classes if scores.shape[1] > 1 else ["gene_score"],
        ),
        n_patients=len(np.unique(evidence.patients)),
        facts={k.replace("Unpenalised", "Covariates"): v for k, v in cohort.facts().items()},
        notes=[*cohort.notes, *notes],
        horizon=horizon,
        **parts,
    )


def _has_training_means(model: SavedModel, values: Floats) -> bool:
    means, trained = values.mean(axis=1)[model.is_gene], model.fill[model.is_gene]
    return bool(len(means)) and np.allclose(means, trained, rtol=1e-9, atol=1e-12)


def _require_enough(evidence: Evidence) -> None:
    kinds = patients_by_kind(evidence.outcome, evidence.patients)
    if len(kinds) > 2:  # of many classes, two will do
        kinds = dict(sorted(kinds.items(), key=lambda item: -item[1])[:2])
    n_patients = len(np.unique(evidence.patients))
    if counts := too_few(n_patients, kinds, _FEWEST_PATIENTS, _FEWEST_OF_KIND):
        raise ValueError(f"the cohort is too small to validate a model: {counts}")


def _read_horizon(given: float | None, model: SavedModel, outcome: Cox, notes: list[str]) -> float:
    if model.baseline is None or not len(model.baseline.times):
        raise ValueError("this Cox model has no baseline hazard")
    trained, observed = model.baseline.times, outcome.time[outcome.y[0] > 0]
    medians = np.median(trained), np.median(observed)
    if max(medians) > _TIME_UNIT_RATIO * min(medians):
        notes.append(
            f"the median event time is {medians[1]:.3g} here and was {medians[0]:.3g} in training. "
            "If the units differ, predicted survival and the Brier score are wrong"
        )
    if given is None:
        latest = float(min(np.median(outcome.time), trained.max()))
        rounded = float(f"{latest:.2g}")
        return rounded if rounded < outcome.time.max() else latest
    if not 0 < given < outcome.time.max():
        raise ValueError(
            f"the horizon must lie within the follow-up, which ends at {outcome.time.max():g}; "
            f"got {given:g}"
        )
    if given > trained.max():
        notes.append(f"predicted survival is flat after the last training event, {trained.max():g}")
    return float(given)


def _covariate_table(
    adjusted: dict[str, pd.DataFrame], cohort: Cohort, family: str
) -> pd.DataFrame:
    references = reference_levels(cohort.levels)
    tables = [
        as_ratios(table, family)
        .assign(reference=table.index.map(references))
        .add_suffix(suffix, axis=0)
        for suffix, table in adjusted.items()
    ]
    table = pd.concat(tables)[["reference", *COLUMNS]].rename_axis("covariate")
    return table.rename(columns={"estimate": RATIO_NAMES.get(family, "slope")})
