"""cv_path: folds, measures, lists of penalties, workers and warnings."""

import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold
from study_data import FAMILIES, simulate, weights_and_offset
from threadpoolctl import threadpool_info, threadpool_limits

import rbridge as rb
from rbridge.backend import load_backend
from rbridge.cv import tune
from rbridge.cv.folds import read_folds
from rbridge.cv.measures import score
from rbridge.families import read_outcome
from rbridge.parallel import one_blas_thread, run_jobs
from rbridge.penalties import ElasticNet, GroupLasso, GroupMCP, Lasso, PCLasso, Ridge
from rbridge.problem import read_task

GROUPS = np.arange(12) // 3


def quick(X, y, penalty="lasso", **options):
    return rb.cv_path(X, y, penalty, **{"cv": 4, "n_lambdas": 12} | options)


@pytest.mark.parametrize(
    "penalty", ["elastic-net", "group-lasso", "sparse-group-lasso", "composite-mcp", PCLasso(0.5)]
)
def test_each_fold_is_a_fit_to_its_own_raw_rows(penalty):
    X, y = simulate(n=40)
    X[::4, 5], X[1::4, 5], X[2::4, 5] = 1.0, 1.0, 1.0  # constant in the last fold's training rows
    labels = np.arange(40) % 4
    result = quick(X, y, penalty, groups=GROUPS, cv=labels, lambda_min_ratio=0.05, tol=1e-8)
    errors = []
    for held_out in labels == np.arange(4)[:, None]:
        options = {"groups": GROUPS, "lambdas": result.lambdas, "tol": 1e-8}
        path = rb.fit_path(X[~held_out], y[~held_out], penalty, **options)
        errors.append(((path.predict(X[held_out]) - y[held_out, None]) ** 2).mean(axis=0))
    assert_allclose(result.mean, np.mean(errors, axis=0), rtol=1e-6)
    assert_allclose(result.se, np.std(errors, axis=0, ddof=1) / 2, rtol=1e-5)


def test_every_form_of_cv_gives_the_same_curve():
    X, y = simulate()
    pairs, labels = list(KFold(3).split(X)), np.repeat(["a", "b", "c"], 20)
    masks = [(labels != name, labels == name) for name in "abc"]
    expected = quick(X, y, cv=pairs).mean
    for cv in (
        KFold(3),
        iter(pairs),
        masks,
        labels,
        list(labels),
        pd.Series(labels, dtype="category"),
    ):
        assert_array_equal(quick(X, y, cv=cv).mean, expected)


def test_a_splitter_sees_the_classes():
    X, y = simulate("multinomial")
    result = quick(X, y, family="multinomial", cv=StratifiedKFold(3), lambda_min_ratio=0.1)
    for fold, (_, test) in zip(result.folds, StratifiedKFold(3).split(X, y), strict=True):
        assert_array_equal(fold.test, test)


def test_one_validation_set_takes_its_spread_from_the_rows():
    X, y = simulate()
    result = quick(X, y, cv=[(np.arange(40), np.arange(40, 60))])
    path = rb.fit_path(X[:40], y[:40], "lasso", lambdas=result.lambdas)
    errors = (path.predict(X[40:]) - y[40:, None]) ** 2
    assert_allclose(result.se, errors.std(axis=0, ddof=1) / np.sqrt(20))


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.integers(2, 25), min_size=2, max_size=4), st.integers(2, 12), st.integers(0, 99))
def test_folds_are_stratified_whatever_the_classes_are_called(counts, n_folds, seed):
    y = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(counts)), counts))
    X = np.zeros((len(y), 1))
    folds, renamed = (
        read_folds(n_folds, X, read_outcome(labels, "multinomial", len(y)), seed)
        for labels in (y, -y)
    )
    held_out = np.array([np.bincount(y[fold.test], minlength=len(counts)) for fold in folds])
    assert len(folds) == min(n_folds, len(y))
    assert np.ptp(held_out, axis=0).max() <= 1
    assert np.ptp(held_out.sum(axis=1)) <= 1
    assert_array_equal(np.sort(np.concatenate([fold.test for fold in folds])), np.arange(len(y)))
    assert all(np.array_equal(a.test, b.test) for a, b in zip(folds, renamed, strict=True))


def test_events_are_spread_over_the_folds():
    X, y = simulate("cox")
    events = [y[fold.test, 1].sum() for fold in quick(X, y, family="cox", cv=7).folds]
    assert np.ptp(events) <= 1


def test_two_minority_cases_are_enough_and_one_is_not():
    X, y = simulate(n=66)[0], np.array(["rare"] * 2 + ["common"] * 64)
    result = quick(X, y, family="binomial", cv=10, lambda_min_ratio=0.1)
    assert np.isfinite(result.mean).all()
    y[0] = "common"
    with pytest.raises(ValueError, match=r"class 'rare'.*\{'common': 65, 'rare': 1\}"):
        quick(X, y, family="binomial")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 1}, "at least 2 folds"),
        ({"cv": 2.5}, "cv must be a count"),
        ({"cv": [1, 2, 1]}, "3 fold labels, but X has 60 rows"),
        ({"cv": np.zeros(60)}, "fold 1 has no training row"),
        ({"cv": [np.nan] + [1.0] * 59}, "no fold label at row 0"),
        ({"cv": [(range(40), range(39, 60))]}, "both trains and tests on row 39"),
        ({"cv": [(range(40), [60])]}, "does not index the 60 rows"),
        ({"cv": [(range(40), [])]}, "holds out no row"),
        ({"measure": "auc"}, "measure for family='gaussian' must be one of 'deviance', 'mse'"),
        ({"penalty": []}, "list of penalties is empty"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        quick(*simulate(), **options)


def test_auc_is_refused_where_no_fold_has_both_classes():
    with pytest.raises(ValueError, match="use fewer folds"):
        quick(*simulate("binomial", n=20, p=3), family="binomial", measure="auc", cv=20)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 999), st.sampled_from(["binomial", "multinomial"]))
def test_weighted_auc_with_ties_is_scikit_learns(seed, family):
    random, classes = np.random.default_rng(seed), 2 if family == "binomial" else 3
    y, weights = random.permutation(np.arange(15) % classes), random.uniform(0.1, 2, 15)
    outcome = read_outcome(y, family, 15, weights)
    eta = random.normal(size=(1, len(outcome.y), 4))[..., random.integers(4, size=15)]
    if family == "binomial":
        expected = roc_auc_score(y, eta[0, 0], sample_weight=weights)
    else:
        chances = (np.exp(eta[0]) / np.exp(eta[0]).sum(axis=0)).T
        expected = roc_auc_score(y, chances, sample_weight=weights, multi_class="ovr")
    assert_allclose(score("auc", outcome, eta), [expected])


@pytest.mark.parametrize("family", FAMILIES)
def test_integer_weights_equal_repeated_rows(family):
    X, y = simulate(family, p=6)
    counts, offset = np.arange(60) % 4, weights_and_offset(family, 60)[1]
    labels, rows = np.arange(60) % 3, np.repeat(np.arange(60), counts)
    options = {"family": family, "lambdas": [0.2, 0.1, 0.03], "tol": 1e-9}
    weighted = quick(X, y, cv=labels, sample_weight=counts, offset=offset, **options)
    repeated = quick(X[rows], y[rows], cv=labels[rows], offset=offset[rows], **options)
    assert_allclose([weighted.mean, weighted.se], [repeated.mean, repeated.se], atol=1e-7)


def test_sparse_and_dense_give_the_same_curve():
    X, y = simulate("binomial")
    X[np.abs(X) < 1] = 0
    dense, sparse = (
        quick(form, y, family="binomial", lambda_min_ratio=0.05, tol=1e-8)
        for form in (X, scipy.sparse.csr_array(X))
    )
    assert_allclose(sparse.mean, dense.mean, atol=1e-6)


@pytest.mark.parametrize(("measure", "best"), [("deviance", np.min), ("auc", np.max)])
def test_the_best_of_a_list_wins_on_shared_folds(measure, best):
    X, y = simulate("binomial", p=30)
    penalties, options = [Ridge(), ElasticNet(0.2), Lasso()], {"family": "binomial"}
    options |= {"measure": measure, "lambda_min_ratio": 0.05}
    result = quick(X, y, penalties, random_state=None, **options)
    alone = [quick(X, y, penalty, cv=result.folds, **options) for penalty in penalties]
    for candidate, single in zip(result.candidates, alone, strict=True):
        assert_array_equal(candidate.mean, single.mean)
    scores = [best(single.mean) for single in alone]
    assert result.penalty == penalties[scores.index(best(scores))]
    assert result.mean[result.index_min] == pytest.approx(best(scores))


@pytest.mark.parametrize("measure", ["deviance", "auc"])
@pytest.mark.parametrize("seed", range(4))
def test_dropping_the_losers_leaves_the_same_winner(measure, seed):
    X, y = simulate("binomial", seed=seed)
    task = read_task(X, y, family="binomial", groups=GROUPS)
    penalties, folds = (
        [Ridge(), GroupMCP(), Lasso(), ElasticNet()],
        read_folds(4, X, task.outcome, 0, None),
    )
    kept, dropped = (
        tune(task, penalties, folds, measure=measure, n_lambdas=20, keep_losers=keep).result
        for keep in (True, False)
    )
    assert (dropped.penalty, dropped.candidates, len(kept.candidates)) == (kept.penalty, (), 4)
    assert_array_equal(dropped.mean, kept.mean)
    assert_array_equal(dropped.path.coef, kept.path.coef)


def test_a_grouper_is_fitted_once_and_never_sees_y():
    calls = []

    class Thirds:
        def fit(self, *arguments):
            calls.append([np.shape(argument) for argument in arguments])
            self.labels_ = GROUPS

    quick(*simulate(), ["group-lasso", "sparse-group-lasso"], groups=Thirds())
    assert calls == [[(60, 12)]]


def test_workers_do_not_change_the_result():
    X, y = simulate("binomial", p=80)
    one, two = (quick(X, y, ["lasso", "pc-lasso"], family="binomial", n_jobs=k) for k in (1, 2))
    assert_array_equal([one.mean, one.se], [two.mean, two.se])


@pytest.mark.r("glmnet")
def test_r_gives_the_same_curve_in_worker_processes():
    X, y = simulate()
    native, in_r = quick(X, y, tol=1e-7), quick(X, y, tol=1e-7, backend="r", n_jobs=2)
    assert_allclose(in_r.mean, native.mean, atol=1e-6)


def test_blas_has_one_thread_in_a_job_and_gets_its_own_back():
    def threads(_=None):
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        before = threads()
        with one_blas_thread():
            assert all(seen <= {1} for seen in run_jobs(threads, range(6), 2, "threads"))
        assert threads() == before


def spoil_folds(monkeypatch, n_rows, spoil):
    """Make the solver fall short on the folds with this many training rows."""
    backend = load_backend("native")
    solve = backend.solve

    def flawed(problem, *arguments):
        solution = solve(problem, *arguments)
        return spoil(solution) if problem.task.X.shape[0] == n_rows else solution

    monkeypatch.setattr(backend, "solve", flawed)


UNEVEN = np.repeat([0, 1, 2], [15, 25, 20])


def test_a_fold_that_does_not_converge_is_named(monkeypatch):
    spoil_folds(monkeypatch, 35, lambda fit: replace(fit, kkt=np.array([0, 0.5, 0])))
    with pytest.warns(rb.ConvergenceWarning, match=r"fold 2 of 3, Lasso.*at λ = 0\.2$") as caught:
        quick(*simulate(), cv=UNEVEN, lambdas=[0.3, 0.2, 0.1], n_jobs=2)
    assert len(caught) == 1


def test_a_fold_that_stops_early_does_not_shorten_the_curve(monkeypatch):
    spoil_folds(monkeypatch, 40, lambda fit: replace(fit.take(slice(2)), stop_reason="stuck"))
    with pytest.warns(rb.ConvergenceWarning, match=r"fold 3 of 3.*before λ = 0\.1: stuck"):
        result = quick(*simulate(), cv=UNEVEN, lambdas=[0.3, 0.2, 0.1])
    assert np.isfinite(result.mean).sum() == 3


def saturation(X, y, result):
    """Return the first place on the curve that some fold's path does not reach."""
    options = {"groups": np.arange(X.shape[1]), "family": "binomial", "lambdas": result.lambdas}
    with pytest.warns(rb.ConvergenceWarning, match="saturated"):
        paths = [rb.fit_path(X[t], y[t], result.penalty, **options) for t, _ in result.folds]
    return min(len(path.lambdas) for path in paths)


def test_saturation_past_the_chosen_lambda_is_carried_forward_quietly():
    X, y = simulate("binomial", n=40, p=30, strength=0.5)
    result = quick(X, y, GroupMCP(), groups=np.arange(30), family="binomial", n_lambdas=60)
    assert result.index_min < saturation(X, y, result) < len(result.mean)
    assert np.isfinite(result.mean).all()


def test_saturation_at_the_chosen_lambda_is_told():
    X = simulate(n=40, p=3)[0]
    y = np.arange(40) % 2
    X[:, 0] = (2 * y - 1) * (1 + np.abs(X[:, 0]))
    X[:2] = X[3:1:-1]  # only these two rows, both held out, prevent separation
    with pytest.warns(rb.ConvergenceWarning, match="at the chosen λ.*saturated"):
        rb.cv_path(
            X,
            y,
            GroupMCP(),
            groups=[0, 1, 2],
            family="binomial",
            lambdas=[0.002, 0.001],
            cv=[(range(2, 40), [0, 1])],
        )


def test_indistinct_groups_are_told_once():
    X, y = simulate(n=12, p=40)
    with pytest.warns(rb.IndistinctGroupsWarning) as caught:
        quick(X, y, ["lasso", GroupLasso(True), GroupLasso(True)], groups=np.arange(40) // 20)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("size", "in_path", "in_cv"), [(13, True, True), (14, True, False), (19, False, False)]
)
def test_the_group_lasso_takes_plain_norms_once_a_group_can_fit_anything(size, in_path, in_cv):
    X, y = simulate(n=20, p=22)
    groups, unset = np.arange(22) >= size, GroupLasso()
    assert rb.fit_path(X, y, unset, groups=groups, n_lambdas=3).penalty == GroupLasso(in_path)
    result = quick(X, y, unset, groups=groups)  # each fold trains on 15 rows
    assert result.penalty == GroupLasso(in_cv)
    assert_array_equal(result.mean, quick(X, y, GroupLasso(in_cv), groups=groups).mean)
    assert unset == GroupLasso()


def test_the_result_predicts_and_pickles():
    X, y = simulate()
    result = pickle.loads(pickle.dumps(quick(X, y, "group-lasso", groups=GROUPS, n_lambdas=30)))
    assert result.index_1se < result.index_min
    assert_allclose(result.predict(X, lam="1se"), result.path.predict(X)[:, result.index_1se])
    assert list(result.pathways("1se").index) == [0]
    assert result.to_frame()["mean"].idxmin() == result.lambda_min
    assert f"lambda_min={result.lambda_min:.4g}" in repr(result)
    with pytest.raises(ValueError, match="'min', '1se'"):
        result.at("best")


def test_cv_path_imports_nothing_heavy():
    code = (
        "import sys, rbridge; rbridge.cv_path;"
        "print([name for name in ('sklearn', 'pandas', 'matplotlib') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
