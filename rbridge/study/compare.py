"""``compare``: which model predicts best?"""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from ..backend import load_backend
from ..clustering.groupers import HierarchicalGroups, KMeansGroups
from ..errors import read_flag, warn_not_converged
from ..groups import Groups
from ..parallel import one_blas_thread, run_jobs, workers_for_long_jobs
from ..progress import progress
from .data import Given, read_data
from .inputs import groups_of, read_groupings
from .models import BASELINE
from .notes import convergence_warnings, single_cluster_warnings
from .result import Study
from .split import Plan, Split, SplitResult, draw_split, load_kernels, run_split

MOST_SPLITS = 10_000


def compare(
    X: Any,
    y: Any = None,
    *,
    groupings: Any = ("kmeans", "hierarchical"),
    family: str | None = None,
    models: Any = None,
    n_splits: int = 1,
    test_size: float = 0.5,
    cv: Any = 10,
    patients: Any = None,
    n_lambdas: int = 100,
    sample_weight: Any = None,
    offset: Any = None,
    strata: Any = None,
    penalty_factor: Any = None,
    ties: str = "breslow",
    dispersion: float | None = None,
    normalize: str = "auto",
    as_published: bool = False,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    backend: str = "native",
) -> Study:
    """Compare penalties, with and without groups, on rows that they have not seen.

    This is the study of Kenny et al. (2022). In each split, the filling of missing cells, the
    scaling, the clustering and the tuning use the training rows only. A model that fails says why
    in its row. The parameters not listed are ``fit_path``'s.

    Parameters
    ----------
    X, y
        A `Cohort` alone, or genes and an outcome, to which a cohort's rules on ids and on leaked
        outcomes then apply. A missing cell (NaN) takes its column's mean over the training rows.
    groupings
        ``"kmeans"``, ``"hierarchical"`` or both; or a mapping from a name to one of those or to
        any ``groups`` value. k-means takes K from the gap statistic, and the tree is cut at the
        same K. Labels and groupers get the paper's four group models; gene sets get the pathway
        models.
    family
        Inferred from y by default, and the study says how.
    models
        The penalties to try in place of the usual ones, as names or objects; or a mapping from a
        name of your own to one, or to a list among which tuning chooses. Those that the family
        does not have are left out. The baseline, which has no gene, is always fitted.
    n_splits
        How many random splits, stratified by class or event. More than one gives intervals.
    test_size
        The share of the rows, or their number, that each split holds out.
    cv
        The number of folds, or a scikit-learn splitter, for tuning within the training rows.
    patients : (n,)
        Each row's patient. A patient's samples stay together in every split and fold.
    normalize : {"auto", "none", "log", "log-cpm"}
        By default, raw read counts become log-CPM, and other values stay as they are.
    as_published
        Use the paper's settings: k-means on the genes as they are, Tibshirani's rule for K, the
        orthonormalised group lasso, each penalty's whole default grid, and no normalising.
    random_state
        Seeds the splits, the folds and ``"kmeans"``. More splits leave the first ones unchanged.
    n_jobs
        The number of joblib workers. The result does not depend on it.

    Returns
    -------
    Study
    """
    if not isinstance(n_splits, Integral) or not 1 <= n_splits <= MOST_SPLITS:
        raise ValueError(f"n_splits must be a count from 1 to {MOST_SPLITS}; got {n_splits!r}")
    load_backend(backend)
    if (as_published := read_flag("as_published", as_published)) and normalize == "auto":
        normalize = "none"
    given = Given(y, family, patients, sample_weight, offset, penalty_factor, strata)
    data = read_data(X, given, normalize, backend, ties=ties, dispersion=dispersion)
    planned, left_out = read_groupings(groupings, models, data.task, as_published)
    plan = Plan(data, planned, n_lambdas, as_published)
    seeds = np.random.SeedSequence(random_state).spawn(n_splits)
    splits = [draw_split(data, k, test_size, cv, seed) for k, seed in enumerate(seeds, 1)]
    results = list(_run_splits(plan, splits, n_jobs))
    trials = [
        trial for result in results for trial in result.trials if trial.model != BASELINE.name
    ]
    if all(trial.failure for trial in trials):
        raise ValueError(f"no model could be fitted: {trials[0].failure}")
    study = Study.of(plan, results, len(splits[0].folds), left_out)
    for text in single_cluster_warnings(study.k):
        warnings.warn(text, stacklevel=2)
    for text in convergence_warnings(results):
        warn_not_converged(text)
    return study


def _run_splits(plan: Plan, splits: list[Split], n_jobs: int | None) -> Iterator[SplitResult]:
    n_models = sum(len(grouping.models) for grouping in plan.groupings)
    showing = progress("compare", "model", n_models * len(splits), at_once=True)
    with showing as bar, one_blas_thread():
        if len(splits) == 1 or effective_n_jobs(n_jobs) == 1:
            yield from (run_split(plan, split, n_jobs, bar.advance) for split in splits)
            return
        if plan.data.task.backend == "native":
            _compile_kernels(plan, splits[0])
        prefer = workers_for_long_jobs(plan.data.task.backend, otherwise="processes")
        for result in run_jobs(partial(run_split, plan), splits, n_jobs, prefer):
            bar.advance(n_models)
            yield result


def _compile_kernels(plan: Plan, split: Split) -> None:
    """Use each kernel once, so that workers find it on disk and do not all compile it."""
    train = plan.data.task.subset(split.rows.train)
    with suppress(Exception):  # whatever fails here fails again in a worker, and shows in its row
        for _, groups, models in plan.groupings:
            if groups is not None and not isinstance(groups, Groups):
                few = np.random.default_rng(0).random((5, 12))
                KMeansGroups(k_max=4, n_refs=2).fit(few), HierarchicalGroups(k=2).fit(few)
                groups = groups_of(np.arange(train.X.shape[1]) % 2, train)
            for model in models:
                load_kernels(replace(train, groups=groups), model)
