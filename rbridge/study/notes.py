"""What a study tells its reader besides the table."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from ..groups import Groups
from .split import Plan, SplitResult

_COLUMNS = {
    "gaussian": "test_error is the mean squared error.",
    "poisson": "test_error is the mean deviance.",
    "binomial": "test_error is the share misclassified.",
    "multinomial": "test_error is the share misclassified; auc is one class against the rest.",
    "cox": "auc is the concordance index, and test_error is 1 minus that.",
}


def describe_design(plan: Plan, results: list[SplitResult], n_folds: int, reason: str) -> list[str]:
    """Say what was fitted to what."""
    (n, p), family, rows = plan.task.X.shape, plan.task.outcome.family, results[0].rows
    inferred = f" (inferred: {reason})" if reason else ""
    splits = "1 split" if len(results) == 1 else f"{len(results)} splits"
    lines = [
        f"Family: {family}{inferred}. {_COLUMNS[family]}",
        f"{n} samples, {p} genes; {splits} into {len(rows.train)} training and {len(rows.test)} "
        f"test samples; tuned on {n_folds} folds.",
    ]
    if plan.missing is not None:
        lines.append(f"{plan.missing.sum()} missing cells took their gene's training mean.")
    return lines


def describe_groupings(plan: Plan, k: pd.DataFrame) -> Iterator[str]:
    """State each grouping's K."""
    for name, groups, _ in plan.groupings:
        if name in k and len(counts := k[name].dropna()):
            low, high = counts.min(), counts.max()
            spread = f"{low}" if low == high else f"{low} to {high}, median {counts.median():g}"
            report = f" ({groups.report})" if isinstance(groups, Groups) and groups.report else ""
            yield f"{name}: K = {spread}{report}"


def describe_caveats(results: list[SplitResult]) -> Iterator[str]:
    """Say what the table cannot show."""
    trials = [trial for result in results for trial in result.trials]
    if twins := list(dict.fromkeys(trial.grouping for trial in trials if trial.indistinct)):
        yield (
            f"group-lasso cannot tell some groups of {' and '.join(twins)} apart. They span one "
            "space, as all with more genes than samples do, and share the fit equally. "
            "GroupLasso(orthonormalize=False) keeps them distinct."
        )
    for name, groups in results[0].groups.items():
        gaps = [getattr(r.groups[name].grouper, "gap_", None) for r in results if name in r.groups]
        if capped := sum(gap.k == groups.grouper.k_max for gap in gaps if gap):
            where = f" in {capped} of {len(results)} splits" if len(results) > 1 else ""
            yield f"For {name}, the gap statistic took the largest K that it tried{where}."
    if len(results) == 1:
        yield "One split cannot rank these models: repeat it to get intervals."
    else:
        rough = " With under 10 splits they are rough." if len(results) < 10 else ""
        yield f"Values are means over the splits. The 95% intervals allow for their overlap.{rough}"


def single_cluster_warnings(k: pd.DataFrame) -> Iterator[str]:
    """Name the groupings that put all columns in one group."""
    for name, counts in k.items():
        if single := int((counts == 1).sum()):
            where = f" in {single} of {len(k)} splits" if len(k) > 1 else ""
            yield f"{name} has K = 1{where}: with one group, its models say nothing about grouping"


def convergence_warnings(results: list[SplitResult]) -> Iterator[str]:
    """Give each model's first complaint, and count the rest."""
    for trials in zip(*(result.trials for result in results), strict=True):
        found = [(k, text) for k, trial in enumerate(trials, 1) for text in trial.complaints]
        if found:
            (split, text), others = found[0], len(found) - 1
            rest = f" ({others} more such warnings for this model)" if others else ""
            yield f"{trials[0].grouping}, {trials[0].model}, split {split}: {text}{rest}"
