"""One split of the rows: cluster, tune and fit on the training rows, then score the others."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from ..arrays import Floats, Ints, Matrix
from ..clustering.groupers import HierarchicalGroups, KMeansGroups
from ..cv import CVPath, tune
from ..cv.folds import Fold, draw_test_rows, read_folds, require_trainable
from ..cv.holdout import Holdout
from ..cv.measures import score
from ..fit import fit_task
from ..groups import Groups
from ..inputs import take_rows
from ..parallel import run_jobs, workers_for_long_jobs
from ..pathways import group_kinds
from ..problem import Task
from ..problem.task import is_penalized
from ..solving import Fit
from .data import Data
from .inputs import Grouping, fill_missing, groups_of
from .models import BASELINE, StudyModel

# The paper clusters the genes as they are, and takes K where the gap first levels off.
PUBLISHED_CLUSTERING = {"standardize": False, "rule": "tibshirani"}
# Cells of X, times outputs. With fewer, much of a fit is Python, and no model takes very long.
_FEW_CELLS = 3e5

type Pair = tuple[Grouping, StudyModel]


class Plan(NamedTuple):
    """What every split does."""

    data: Data
    groupings: list[Grouping]
    n_lambdas: int
    as_published: bool


class Split(NamedTuple):
    """All that is random in one split, drawn before any work starts."""

    number: int
    rows: Fold
    folds: list[Fold]  # within the training rows
    patients: Ints | None  # of the training rows
    seed: int  # for clustering


@dataclass
class Trial:
    """One model in one split."""

    grouping: str
    model: str
    results: dict[str, Any] = field(default_factory=dict)  # by the columns of Study.splits
    failure: str = ""
    complaints: list[str] = field(default_factory=list)
    indistinct: str | None = None
    columns: Ints | None = None  # the genes in the model
    groups: list[Hashable] = field(default_factory=list)
    eta: Floats | None = None  # (outputs, test rows)
    cv: CVPath | None = None  # kept for the first split only


class SplitResult(NamedTuple):
    """The trials of one split, and the groups that they used."""

    rows: Fold
    trials: list[Trial]
    groups: dict[str, Groups]  # those that were learned from the training rows
    clustered: Matrix | None  # the genes that they were learned from, in the first split only


def draw_split(data: Data, number: int, test_size: Any, cv: Any, seed: Any) -> Split:
    """Draw a split that is stratified by class or event, and the folds of its training rows."""
    task, patients, rng = data.task, data.patients, np.random.default_rng(seed)
    rows = draw_test_rows(test_size, task.outcome, rng, patients)
    require_trainable(task.outcome, rows.train, f"split {number}")
    X, outcome = take_rows(task.X, rows.train), task.outcome.subset(rows.train)
    trained = None if patients is None else patients[rows.train]
    try:
        folds = read_folds(cv, X, outcome, rng, trained)
    except ValueError as error:
        raise ValueError(f"among the {len(rows.train)} training rows, {error}") from None
    return Split(number, rows, folds, trained, int(rng.integers(2**31)))


def run_split(
    plan: Plan, split: Split, n_jobs: int | None = 1, tick: Callable[[], Any] | None = None
) -> SplitResult:
    """Try every model. ``tick`` is called after each."""
    task = plan.data.task
    if plan.data.missing is not None:
        task = replace(task, X=fill_missing(task.X, plan.data.missing, split.rows.train))
    train = task.subset(split.rows.train)
    finder = _GroupFinder(
        train, plan.groupings, _named_kmeans(plan.as_published, split.seed, n_jobs)
    )

    def attempt(pair: Pair, workers: int | None) -> Trial:
        grouping, model = pair
        trial = Trial(grouping.name, model.name)
        try:
            _try_model(trial, model, task, finder.task_for(*pair), split, plan, workers)
        except Exception as error:
            trial.failure = " ".join(str(error).split()) or type(error).__name__
        return trial

    pairs = [(grouping, model) for grouping in plan.groupings for model in grouping.models]
    if _shares_models(train, n_jobs):
        for grouping, model in pairs:
            with suppress(Exception):  # it fails again in its trial, and shows in its row
                load_kernels(finder.task_for(grouping, model), model)
        results = _longest_first(partial(attempt, workers=1), pairs, n_jobs)
    else:
        results = enumerate(attempt(pair, n_jobs) for pair in pairs)
    found = {}
    for place, trial in results:
        found[place] = trial
        if tick:
            tick()
    trials = [found[place] for place in sorted(found)]
    clustered = None
    if finder.learned and split.number == 1:
        clustered = train.X[:, np.flatnonzero(is_penalized(train.penalty_factor))]
    return SplitResult(split.rows, trials, finder.learned, clustered)


def load_kernels(train: Task, model: StudyModel) -> None:
    """Make a short fit, so that workers find its kernels ready and do not all compile them."""
    fit_task(train, model.penalties[-1], None, 2, 0.9)


def _shares_models(train: Task, n_jobs: int | None) -> bool:
    """Return whether each worker takes whole models. Otherwise threads share each model's folds."""
    cells = len(train.outcome.y) * train.X.shape[0] * train.X.shape[1]
    forks = workers_for_long_jobs(train.backend) == "forks"
    return forks and cells <= _FEW_CELLS and effective_n_jobs(n_jobs) > 1


def _longest_first(
    attempt: Callable[[Pair], Trial], pairs: list[Pair], n_jobs: int | None
) -> Iterator[tuple[int, Trial]]:
    """Yield each pair's place and its trial. More penalties, or groups, take longer."""
    lengths = [(len(model.penalties), grouping.groups is not None) for grouping, model in pairs]
    order = sorted(range(len(pairs)), key=lambda place: lengths[place], reverse=True)
    yield from run_jobs(lambda place: (place, attempt(pairs[place])), order, n_jobs, "forks")


def _named_kmeans(as_published: bool, seed: int, n_jobs: int | None) -> KMeansGroups:
    """Return the grouper that "kmeans" names."""
    grouper = KMeansGroups(random_state=seed, n_jobs=n_jobs)
    return grouper.set_params(**PUBLISHED_CLUSTERING) if as_published else grouper


def _without_genes(train: Task) -> Task:
    return replace(train, penalty_factor=np.where(train.penalty_factor == 0, 0, np.inf))


class _GroupFinder:
    """Fits each grouper once, to the training rows."""

    def __init__(self, train: Task, groupings: list[Grouping], kmeans: KMeansGroups) -> None:
        self._train, self._kmeans = train, kmeans
        by_kmeans = (g for g in groupings if isinstance(g.groups, KMeansGroups))
        named = (g for g in groupings if isinstance(g.groups, str) and g.groups == "kmeans")
        self._sets_k = next(named, None) or next(by_kmeans, Grouping("", "kmeans", []))
        self.learned: dict[str, Groups] = {}

    def task_for(self, grouping: Grouping, model: StudyModel) -> Task:
        """Return the training task with a grouping's groups; for the baseline, without genes."""
        if model == BASELINE:
            return _without_genes(self._train)
        return replace(self._train, groups=self._groups(grouping))

    def _groups(self, grouping: Grouping) -> Any:
        given = grouping.groups
        if given is None or isinstance(given, Groups):
            return given
        if grouping.name not in self.learned:
            if given == "kmeans":
                given = self._kmeans
            elif given == "hierarchical":
                given = HierarchicalGroups(k=self._groups(self._sets_k).grouper.k_)
            groups = groups_of(given, self._train)
            assert groups is not None
            self.learned[grouping.name] = groups
        return self.learned[grouping.name]


def _try_model(
    trial: Trial,
    model: StudyModel,
    task: Task,
    train: Task,
    split: Split,
    plan: Plan,
    n_jobs: int | None,
) -> None:
    cv, fit, trial.complaints, trial.indistinct = tune(
        train,
        model.penalties,
        split.folds,
        patients=split.patients,
        n_lambdas=1 if model == BASELINE else plan.n_lambdas,
        follow_curve=not plan.as_published,
        keep_losers=False,
        n_jobs=n_jobs,
    )
    at, chosen = cv.index_min, cv.at("min")
    fit = replace(fit, solution=fit.solution.take(slice(at, at + 1)))
    scores, trial.eta = _test(task, split.rows, fit)
    in_model = chosen.coef.reshape(-1, chosen.n_features).any(axis=0)
    trial.columns = np.flatnonzero(in_model & ~plan.data.covariates)
    trial.cv = cv if split.number == 1 else None
    trial.results |= scores | {"cv_deviance": cv.mean[at], "n_coef": len(trial.columns)}
    if model != BASELINE:
        trial.results |= {"lambda": cv.lambda_min, "parameter": model.describe(cv.penalty)}
    if (groups := train.groups) is not None:
        lone = {name for name, kind in group_kinds(chosen).items() if kind == "gene"}
        trial.groups = [name for name in chosen.selected_groups(0) if name not in lone]
        k = getattr(groups.grouper, "k_", len(groups) - len(lone))
        trial.results |= {"k": k, "n_groups": len(trial.groups)}


def _test(task: Task, rows: Fold, fit: Fit) -> tuple[dict[str, float], Floats]:
    """Return a fit's scores and linear predictors on the test rows."""
    holdout = Holdout(task, rows, "deviance")
    eta = holdout.linear_predictor(fit)
    deviance = float(holdout.score(eta)[0])
    outcome, eta = task.outcome.subset(rows.test), holdout.predictions(fit, eta)
    scores = {"test_error": deviance, "test_deviance": deviance}
    if outcome.family == "cox":
        scores["concordance"] = float(score("concordance", outcome, eta)[0])
        scores["test_error"] = 1 - scores["concordance"]
    elif outcome.classes is not None:
        scores["test_error"] = float(score("error", outcome, eta)[0])
        scores["auc"] = float(score("auc", outcome, eta)[0])
    return scores, eta[0]
