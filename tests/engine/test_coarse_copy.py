"""Screening on a 16-bit copy of X must stay safe."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from random_problems import assert_certified, draw_outcome
from rbridge_native.engine.screening import Screen
from rbridge_native.setup import coarse_copy, solver

from rbridge import penalties as pen
from rbridge.fit import fit_task
from rbridge.problem import read_task

N, P = 40, 1203


def simulate(seed, family="gaussian", order="C", outlier=False, **options):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, P))
    y = draw_outcome(rng, family, X[:, 2:12].sum(axis=1) / 3)
    X = X * np.exp(rng.normal(size=P)) + rng.normal(size=P)
    X[:, 0], weights = 3.0, rng.uniform(0.5, 2, N)
    if outlier:
        X[5, 1], weights[5] = 1e4, 1e-4
    X = np.asarray(X, order=order)
    return read_task(X, y, family=family, sample_weight=weights, **options)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 1000), st.sampled_from("CF"), st.booleans(), st.booleans(), st.booleans())
def test_no_cell_is_further_off_than_the_bound_allows(seed, order, outlier, scaled, centered):
    task = simulate(seed, "gaussian", order, outlier, standardize=scaled, fit_intercept=centered)
    design, screen = task.start.design, Screen()
    coarse_copy.screen_on_coarse_copy(screen, design, 1)
    copy = screen.storage.shorts.reshape((N, P), order=order) * screen.factor
    columns = np.flatnonzero(design.varies)
    errors = np.abs(copy.T[columns] - design.rows(columns)).max(axis=1)
    worst = np.max(errors / np.sqrt(design.mean_square[columns]))
    assert screen.rounding / 2 < worst <= screen.rounding


@pytest.mark.parametrize("units", [1e-60, 1.0, 1e60])
def test_single_precision_does_not_limit_the_units_of_y(copies, units):
    task = simulate(0)
    fit = fit_task(read_task(task.X, units * task.outcome.y[0]), pen.Lasso())
    assert len(copies) == 1
    assert_certified(fit)


@pytest.fixture
def copies(monkeypatch):
    made, make = [], solver.screen_on_coarse_copy
    monkeypatch.setattr(coarse_copy, "COARSE_CELLS", (0, np.inf))
    monkeypatch.setattr(solver, "screen_on_coarse_copy", lambda *given: made.append(make(*given)))
    return made


@pytest.mark.parametrize("span", [8.0, 3000.0], ids=["usual", "very coarse"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("penalty", "family"),
    [
        (pen.Lasso(), "gaussian"),
        (pen.ElasticNet(0.5), "multinomial"),
        (pen.SparseGroupLasso(0.5), "cox"),
        (pen.PCLasso(0.5), "binomial"),
    ],
)
def test_a_path_keeps_its_certificate(monkeypatch, copies, penalty, family, order, span):
    monkeypatch.setattr(coarse_copy, "COARSE_RANGE", span)
    fit = fit_task(simulate(0, family, order, groups=np.arange(P) // 10), penalty)
    assert len(copies) == 1
    assert_certified(fit)


def test_a_concave_path_reads_x_itself(copies):
    assert len(fit_task(simulate(0), pen.MCP()).lambdas) == 100
    assert not copies
