"""Degrees of freedom and information criteria."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from study_data import FAMILIES, simulate

import rbridge as rb
from rbridge.penalties import ElasticNet, GroupLasso, PCLasso, Ridge, SparseGroupLasso

SETS = {"a": [0, 1, 2, 3], "b": [2, 3, 4, 5], "c": [5, 6, 7, 8]}


@pytest.mark.parametrize(
    ("penalty", "groups"),
    [
        (GroupLasso(orthonormalize=False), np.arange(24) // 4),
        (GroupLasso(), SETS),
        (SparseGroupLasso(0.5), np.arange(24) // 8),
        (PCLasso(0.5), np.arange(24) // 20),
    ],
    ids=repr,
)
def test_degrees_of_freedom_are_the_divergence_of_the_fit(penalty, groups):
    X, y = simulate(n=16, p=24)
    options = {"groups": groups, "lambdas": [0.3, 0.1], "tol": 1e-10, "penalty_factor": {23: 0}}

    def fitted(values):
        return rb.fit_path(X, values, penalty, **options).predict(X)

    nudges = 1e-4 * np.eye(16)
    slopes = [(fitted(y + nudge) - fitted(y - nudge))[i] / 2e-4 for i, nudge in enumerate(nudges)]
    table = rb.criteria_path(X, y, penalty, **options).table
    assert_allclose(table["df"], np.sum(slopes, axis=0), atol=1e-3)


@pytest.mark.parametrize("penalty", [Ridge(), ElasticNet(0.3)], ids=repr)
def test_a_ridge_term_gives_the_trace_of_the_hat_matrix(penalty):
    X, y = simulate("binomial", n=30, p=40)
    result = rb.criteria_path(X, y, penalty, family="binomial", lambdas=[0.1], tol=1e-9)
    used, chance = result.path.coef[0] != 0, result.path.predict(X, "response")[:, 0]
    Z = np.column_stack([np.ones(30), (X / X.std(axis=0))[:, used]])
    hessian = Z.T * chance * (1 - chance) @ Z / 30
    ridge = np.diag([0] + [0.1 * penalty.form().ridge] * used.sum())
    assert_allclose(result.table["df"], np.trace(np.linalg.solve(hessian + ridge, hessian)))


def test_the_lasso_counts_its_columns_and_ebic_finds_the_true_ones():
    X, y = simulate(n=100, p=200)
    result = rb.criteria_path(X, y, "lasso", lambda_min_ratio=0.1, ebic_gamma=0.5)
    table, chosen = result.table, result.path.n_nonzero
    assert_array_equal(table["df"], chosen + 1)
    assert_allclose(table["ebic"] - table["bic"], [math.log(math.comb(200, k)) for k in chosen])
    assert result.best().selected_groups(0) == [0, 1, 2]
    assert result.best("aic").n_nonzero > 3


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("overlap", ["union", "intersection"])
def test_freedom_runs_from_the_null_model_to_the_full_one(family, overlap):
    X, y = simulate(family, n=150, p=9)
    options = {"groups": SETS, "overlap": overlap, "family": family, "lambdas": [10, 0.05, 1e-3]}
    df = rb.criteria_path(X, y, "group-lasso", **options).table["df"].to_numpy()
    null = {"cox": 0, "multinomial": 2}.get(family, 1)
    full = null + 9 * (3 if family == "multinomial" else 1)
    assert df[0] == null
    assert null < df[1] < df[2] <= full + 1e-6
    assert df[2] > 0.6 * full


@pytest.mark.parametrize("family", FAMILIES)
def test_weights_count_as_rows(family):
    X, y = simulate(family, p=6)
    counts = np.arange(60) % 3
    options = {"family": family, "lambdas": [0.2, 0.05], "tol": 1e-9}
    weighted = rb.criteria_path(X, y, "elastic-net", sample_weight=counts, **options)
    repeated = rb.criteria_path(X.repeat(counts, 0), y.repeat(counts, 0), "elastic-net", **options)
    assert_allclose(weighted.table, repeated.table, atol=1e-5)


def test_constant_columns_leave_the_intercept():
    table = rb.criteria_path(np.ones((10, 2)), np.arange(10), "ridge", n_lambdas=3).table
    assert_array_equal(table["df"], 1)
