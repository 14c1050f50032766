"""The properties that grpreg's own test suite asks of it, on our data and both backends."""

import numpy as np
import pandas as pd
import pytest
from r_cases import LABELS, N, P, X, Y, distance, fit

PENALTIES = ("group-lasso", "group-mcp", "group-scad", "composite-mcp", "group-exponential")


def unpenalised(family, columns=X):
    """Return the intercept and the slopes of the plain model, by Newton's method."""
    design, coef = np.column_stack([np.ones(N), columns]), np.zeros(columns.shape[1] + 1)
    for _ in range(50):
        eta = design @ coef
        chance = 1 / (1 + np.exp(-eta))
        mean, variance = {
            "gaussian": (eta, 1),
            "binomial": (chance, chance * (1 - chance)),
            "poisson": (np.exp(eta), np.exp(eta)),
        }[family]
        coef += np.linalg.solve(design.T * variance @ design, design.T @ (Y[family] - mean))
    return coef[0], coef[1:]


@pytest.fixture(params=["native", pytest.param("r", marks=pytest.mark.r("grpreg"))])
def path(request):
    def fit_path(penalty, family="gaussian", **options):
        usual = {"groups": LABELS, "n_lambdas": 10, "lambda_min_ratio": 0.1, "tol": 1e-8}
        return fit(penalty, family, backend=request.param, **usual | options)

    return fit_path


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_lambda_zero_is_the_unpenalised_model(path, penalty, family):
    intercept, coef = unpenalised(family)
    assert distance(path(penalty, family, lambdas=0), coef, intercept) < 1e-6


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
def test_singleton_groups_give_the_lasso(path, family):
    grouped = path("group-lasso", family, groups=np.arange(P))
    lasso = fit("lasso", family, lambdas=grouped.lambdas)
    assert distance(grouped, lasso.coef, lasso.intercept) < 1e-6


@pytest.mark.parametrize("penalty", PENALTIES)
class TestTorture:
    def test_constant_columns_and_groups(self, path, penalty):
        padded = np.column_stack([np.full(N, 7.0), X, np.zeros(N), np.ones(N)])
        found, plain = path(penalty, X=padded, groups=[1, *LABELS, 9, 9]), path(penalty)
        assert not found.coef[:, [0, -2, -1]].any()
        assert distance(plain, found.coef[:, 1:-2], found.intercept) < 1e-6

    def test_shifting_and_scaling_columns(self, path, penalty):
        scale = np.geomspace(1e-8, 1e4, P)
        found = path(penalty, "binomial", X=(X + 100) * scale)
        assert distance(path(penalty, "binomial"), found.coef * scale) < 1e-6

    def test_labels_of_any_kind(self, path, penalty):
        plain = path(penalty)
        for labels in (LABELS - 2, [f"g{k}" for k in LABELS], pd.Categorical(LABELS * 10)):
            assert distance(plain, path(penalty, groups=labels).coef) < 1e-6

    def test_coercion(self, path, penalty):
        whole = np.round(X).astype(int)
        plain = path(penalty, "binomial", X=whole.astype(float))
        words = np.where(Y["binomial"], "yes", "no")
        for x, y in ((whole, Y["binomial"] > 0), (pd.DataFrame(whole), words)):
            assert distance(plain, path(penalty, "binomial", X=x, y=y).coef) < 1e-9

    def test_unpenalised_columns_are_fitted_from_the_start(self, path, penalty):
        first = path(penalty, penalty_factor={0: 0, 5: 0}).coef[0]
        expected = unpenalised("gaussian", X[:, [0, 5]])[1]
        np.testing.assert_allclose(first[[0, 5]], expected, atol=1e-7)
        assert np.count_nonzero(first) == 2


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("penalty", PENALTIES[:3])
def test_a_copied_column_changes_no_fitted_value(path, penalty, standardize):
    copied = np.column_stack([X, 2 * X[:, 0]])
    found = path(penalty, X=copied, groups=[*LABELS, LABELS[0]], standardize=standardize)
    np.testing.assert_allclose(found.predict(copied), path(penalty).predict(X), atol=1e-6)
    shortest = 0.5 if standardize else 2  # of the ways to share the coefficient
    np.testing.assert_allclose(found.coef[:, -1], shortest * found.coef[:, 0], atol=1e-7)
