"""Counts of steps and of passes over X. A part that only speeds things up fails here if broken."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_problems import counting_work, draw_outcome
from rbridge_native.engine import descent
from rbridge_native.setup import assembly, solver

import rbridge as rb
from rbridge import penalties as pen


def simulate(family, n, p):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, p // 10)).repeat(10, axis=1)
    y = draw_outcome(rng, family, X[:, :40:4].sum(axis=1) / 3)
    return X, y, {"family": family, "groups": np.arange(p) // 10}


# The limits are about 1.3 times the counts, which vary a little with the processor's rounding.
CASES = [
    (pen.Lasso(), "gaussian", 100, 2000, 250, 23),
    (pen.Lasso(), "binomial", 300, 200, 310, 52),
    (pen.Lasso(), "multinomial", 90, 500, 340, 52),
    (pen.Lasso(), "cox", 100, 2000, 440, 35),
    (pen.ElasticNet(0.05), "poisson", 60, 2000, 360, 18),
    (pen.Ridge(), "poisson", 700, 50, 240, 2),
    (pen.GroupLasso(), "binomial", 100, 2000, 610, 20),
    (pen.SparseGroupLasso(0.4), "gaussian", 100, 2000, 1010, 24),
    (pen.PCLasso(0.5), "gaussian", 60, 2000, 390, 63),
    (pen.GroupMCP(), "gaussian", 100, 2000, 560, 35),
]


@pytest.mark.parametrize(("penalty", "family", "n", "p", "steps", "passes"), CASES, ids=str)
def test_a_path_takes_few_steps_and_passes(penalty, family, n, p, steps, passes):
    X, y, options = simulate(family, n, p)
    with counting_work() as work:
        rb.fit_path(X, y, penalty, **options)
    assert 0 < work.steps <= steps
    assert work.passes <= passes


@pytest.mark.parametrize(("penalty", "family"), [case[:2] for case in CASES[:-1]], ids=str)
def test_a_convex_fit_does_not_depend_on_the_cost_model(penalty, family, monkeypatch):
    X, y, options = simulate(family, 120, 300)
    options |= {"n_lambdas": 20, "lambda_min_ratio": 0.05, "tol": 1e-7}
    usual = rb.fit_path(X, y, penalty, **options)
    for cost in (1e-3, 10):
        monkeypatch.setattr(assembly, "DENSE_CELL", cost)
        assert_allclose(rb.fit_path(X, y, penalty, **options).coef, usual.coef, atol=1e-5)


@pytest.mark.parametrize("penalty", pen.PENALTIES)
def test_a_fit_does_not_depend_on_memory_order(penalty):
    X, y, options = simulate("gaussian", 80, 400)
    options |= {"n_lambdas": 30, "lambda_min_ratio": 0.1, "tol": 1e-7}
    by_row, by_column = (rb.fit_path(X.copy(order), y, penalty, **options) for order in "CF")
    assert_allclose(by_row.coef, by_column.coef, atol=1e-5)


def test_a_path_that_stalls_ends_at_its_last_good_fit(monkeypatch):
    """The kernels run as plain Python here, so that their limit on steps can be lowered."""
    monkeypatch.setattr(solver, "follow_path", solver.follow_path.py_func)
    monkeypatch.setattr(descent, "MOST_STEPS", 0)
    X, y, options = simulate("binomial", 30, 40)
    with pytest.warns(rb.ConvergenceWarning, match="the path ends before"):
        path = rb.fit_path(X, y, "lasso", n_lambdas=20, **options)
    assert "could not reach an optimum" in path.stop_reason
    assert path.kkt.max() <= 1e-4
