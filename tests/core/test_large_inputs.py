"""Sizes at which the engine changes its route or its buffers, and inputs too large to copy."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from core_data import checked_fit, named, short_path, simulate
from numpy.testing import assert_allclose
from scipy import sparse

from rbridge import penalties as pen

PENALTIES = [
    pen.Lasso(),
    pen.ElasticNet(0.1),
    pen.GroupLasso(),
    pen.GroupLasso(False),
    pen.SparseGroupLasso(0.4),
    pen.PCLasso(),
]


@pytest.mark.parametrize("penalty", [*PENALTIES, pen.GroupMCP(), pen.CompositeMCP()], ids=repr)
@pytest.mark.parametrize("store", [np.float64, np.float32, sparse.csc_array])
def test_tall_least_squares_with_every_option(penalty, store):
    X, y = simulate(n=700, p=30)
    options = {"sample_weight": 1 + np.arange(700) % 3, "offset": X[:, 5], "penalty_factor": {7: 0}}
    checked_fit(store(X + 100), y, penalty, min_ratio=1e-3, groups=np.arange(30) // 4, **options)


def test_tall_least_squares_end_at_the_unpenalised_fit():
    X, y = simulate(n=700, p=30)
    path = short_path(X, y, "lasso", lambdas=[0.1, 0], tol=1e-10)
    assert_allclose(path.coef[1], np.linalg.lstsq(X - X.mean(axis=0), y)[0], atol=1e-8)


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
@pytest.mark.parametrize(("family", "n"), [("gaussian", 400), ("gaussian", 520), ("poisson", 400)])
def test_hundreds_of_columns_in_the_model(penalty, family, n):
    options = {"family": family, "groups": np.arange(600) // 5}
    fit = checked_fit(*simulate(family, n, 600), penalty, min_ratio=0.005, tol=1e-4, **options)
    assert fit.path().n_nonzero.max() > 256


def test_ridge_with_more_columns_than_a_factor_holds_is_the_closed_form():
    X, y = simulate(n=30, p=3000)
    path = short_path(X, y, "ridge", lambdas=[5], standardize=False, tol=1e-9)
    X -= X.mean(axis=0)
    expected = X.T @ np.linalg.solve(X @ X.T + 30 * 5 / y.std() * np.eye(30), y)
    assert_allclose(path.coef[0], expected, atol=1e-8)


def memory_mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


STORES = {
    "rows first": lambda X, _: X,
    "columns first": lambda X, _: np.asfortranarray(X),
    "float32": lambda X, _: X.astype(np.float32),
    "read-only memory map": memory_mapped,
    "sparse": lambda X, _: sparse.csc_array(X),
    "pandas": lambda X, _: named(X),
    "polars float32": lambda X, _: pl.DataFrame(X.astype(np.float32)),
}
CHAIN = {k: np.arange(10 * k, 10 * k + 12) for k in range(199)}


@pytest.fixture(scope="module")
def wide():
    X = simulate(n=1000, p=2000)[0]
    X[np.abs(X) < 1.5] = 0
    return X, X[:, :4].sum(axis=1)


@pytest.mark.parametrize("store", STORES.values(), ids=STORES)
@pytest.mark.parametrize("penalty", ["lasso", "sparse-group-lasso"])
def test_x_is_never_copied_whole_as_float64(wide, tmp_path, store, penalty):
    def fit_and_check(X):
        return checked_fit(X, y, penalty, min_ratio=0.5, groups=CHAIN).path().predict(X)

    X, y = wide
    stored, expected = store(X, tmp_path), fit_and_check(X)
    fit_and_check(stored)  # compiling and importing are not counted
    tracemalloc.start()
    try:
        found, peak = fit_and_check(stored), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < X.nbytes / 2
    assert_allclose(found, expected, atol=1e-3)
