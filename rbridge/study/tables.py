"""The trials of a study, gathered into frames."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from ..groups import Groups
from .inputs import NO_GROUPING
from .models import BASELINE
from .split import SplitResult

KEYS = ["grouping", "model"]
REFERENCES = {"vs_lasso": (NO_GROUPING, "lasso"), "vs_baseline": (NO_GROUPING, BASELINE.name)}


def ranking(family: str) -> str:
    """Name the column that says how well a model orders the samples."""
    return "concordance" if family == "cox" else "auc"


def score_names(family: str) -> list[str]:
    """Name the columns that are averaged over the splits."""
    return [
        "cv_deviance",
        "test_error",
        ranking(family),
        "n_coef",
        "n_groups",
        "k",
        "test_deviance",
    ]


def split_table(results: list[SplitResult], scores: list[str]) -> pd.DataFrame:
    """Return a row for each model in each split."""
    rows = [
        {"split": k, "grouping": t.grouping, "model": t.model, "failure": t.failure} | t.results
        for k, result in enumerate(results, 1)
        for t in result.trials
    ]
    columns = ["split", *KEYS, "lambda", "parameter", *scores, "failure"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(scores, float))


def model_table(splits: pd.DataFrame, scores: list[str]) -> pd.DataFrame:
    """Return a row for each model, with its means over the splits in which it was fitted."""
    models = splits.groupby(KEYS, sort=False)
    table = models[scores].mean()
    table.insert(0, "parameters", [_typical_parameters(rows) for _, rows in models])
    table["failure"] = [_failures(rows["failure"]) for _, rows in models]
    return table.reset_index()


def _typical_parameters(rows: pd.DataFrame) -> str:
    """The value chosen most often, and the median λ that came with it."""
    fitted = rows.dropna(subset="lambda")
    if fitted.empty:
        return ""
    parameter = fitted["parameter"].mode()[0]
    lam = fitted.loc[fitted["parameter"] == parameter, "lambda"].median()
    return f"lambda={lam:.3g}" + (f", {parameter}" if parameter else "")


def _failures(failures: pd.Series[str]) -> str:
    failed = failures[failures != ""]
    if failed.empty:
        return ""
    partly = f"in {len(failed)} of {len(failures)} splits: " if len(failed) < len(failures) else ""
    return partly + str(failed.iloc[0])


def interval_table(
    splits: pd.DataFrame, score: str, test_to_train: float, level: float
) -> pd.DataFrame:
    """Return each model's mean score and paired differences, with intervals."""
    from scipy.special import stdtrit

    order = pd.MultiIndex.from_frame(splits[KEYS].drop_duplicates())
    scores = splits.pivot(index="split", columns=KEYS, values=score).reindex(columns=order)
    estimates = [("mean", "", scores)]
    for name, reference in REFERENCES.items():
        estimates.append((name, f"{name}_", scores.sub(scores.get(reference, np.nan), axis=0)))
    columns: dict[str, Any] = {}
    for mean, prefix, values in estimates:
        count = values.count()
        # Nadeau and Bengio (2003): splits share rows, so the variance never falls below this ratio.
        reach = stdtrit(count - 1, (1 + level) / 2) * values.std()
        reach *= np.sqrt(1 / count + test_to_train)
        middle = values.mean()
        columns |= {mean: middle, f"{prefix}low": middle - reach, f"{prefix}high": middle + reach}
    return pd.DataFrame(columns)


def gene_frequency(results: list[SplitResult], names: pd.Index[Any]) -> pd.DataFrame:
    """Return the share of each model's fits that have each gene; the commonest genes first."""
    shares = {}
    for trials in zip(*(result.trials for result in results), strict=True):
        chosen = [trial.columns for trial in trials if trial.columns is not None]
        if chosen and trials[0].model != BASELINE.name:
            counts = np.bincount(np.concatenate(chosen), minlength=len(names))
            shares[trials[0].grouping, trials[0].model] = counts / len(chosen)
    frame = pd.DataFrame(shares, names.rename("gene")).rename_axis(columns=KEYS)
    total = frame.sum(axis=1).to_numpy()
    return frame.iloc[np.argsort(-total, kind="stable")[: np.count_nonzero(total)]]


def group_frequency(results: list[SplitResult]) -> pd.DataFrame:
    """Return the share of each model's fits that have each group; the commonest groups first."""
    rows: list[tuple[str, str, Hashable, float]] = []
    for trials in zip(*(result.trials for result in results), strict=True):
        name, model = trials[0].grouping, trials[0].model
        fitted = [(r, t) for r, t in zip(results, trials, strict=True) if not t.failure]
        first = next((result.groups[name] for result in results if name in result.groups), None)
        counts: dict[Hashable, int] = {}
        for result, trial in fitted:
            chosen = trial.groups
            if first is not None:
                chosen = _ancestors(first, result.groups[name], chosen)
            counts |= {group: counts.get(group, 0) + 1 for group in chosen}
        ranked = sorted(counts.items(), key=lambda item: -item[1])
        rows += [(name, model, group, count / len(fitted)) for group, count in ranked]
    return pd.DataFrame(rows, columns=[*KEYS, "group", "frequency"])


def _ancestors(first: Groups, later: Groups, chosen: list[Hashable]) -> list[Hashable]:
    """Name the first clusters whose largest part lies in one of the chosen later ones."""
    owner = later.owner[np.argsort(later.columns)][first.columns.argsort().argsort()]
    parts = np.split(owner, first.starts[1:-1])
    heirs = [later.names[np.bincount(part).argmax()] for part in parts]
    wanted = set(chosen)
    return [name for name, heir in zip(first.names, heirs, strict=True) if heir in wanted]
