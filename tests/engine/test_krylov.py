"""Gaussian ridge by Lanczos's method, against the closed form and the independent check."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from random_problems import assert_certified, counting_work
from rbridge_native.routes import krylov
from scipy import sparse

import rbridge as rb
from rbridge.fit import fit_task
from rbridge.penalties import Ridge
from rbridge.problem import pose, read_task
from rbridge.solving import Continuation


def simulate(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(n, p)) + rng.normal(size=(n, 1))) * rng.uniform(0.5, 2, p)
    X[:, 1], X[:, 2], X[1] = X[:, 0], 4.0, X[0]
    return X, X[:, :20] @ rng.normal(size=20) + rng.normal(size=n), rng


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    shape=st.sampled_from([(30, 1100), (190, 180), (800, 180)]),
    store=st.sampled_from([np.asarray, np.asfortranarray, np.float32, sparse.csc_array]),
    units=st.sampled_from([1e-20, 1.0, 1e20]),
    standardize=st.booleans(),
    fit_intercept=st.booleans(),
)
def test_it_gives_the_closed_form_without_the_engine(seed, shape, store, units, **options):
    (X, y, rng), (n, p) = simulate(*shape, seed), shape
    options |= {"sample_weight": rng.uniform(0.5, 2, n), "offset": units * rng.normal(size=n)}
    factors = np.append(rng.uniform(0.5, 2, p - 1), np.inf)
    task = read_task(store(X), units * y, penalty_factor=factors, **options)
    with counting_work() as work:
        fit = fit_task(task, Ridge(), n_lambdas=8, tol=1e-7)
    assert work.steps == 0
    assert_certified(fit, 1e-7)
    problem = fit.problem
    Z, outcome = problem.design.rows(problem.layout.columns), problem.outcome
    system = Z * outcome.weights @ Z.T + np.diag(fit.lambdas[-1] * problem.ridge)
    exact = np.linalg.solve(system, Z @ (outcome.weights * (outcome.y - outcome.offset)[0]))
    assert_allclose(fit.solution.values[-1, 0] / units, exact / units, atol=1e-5)


def test_at_zero_it_gives_the_shortest_fit():
    X, y, _ = simulate(30, 1100)
    path = rb.fit_path(X, y, "ridge", lambdas=[1, 0], standardize=False, tol=1e-9)
    assert_allclose(path.coef[-1], np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y, atol=1e-8)


def test_it_goes_on_in_stretches_and_the_engine_takes_what_it_cannot_reach(monkeypatch):
    monkeypatch.setattr(krylov, "MOST_KRYLOV_STEPS", 10)
    X, y, _ = simulate(190, 180)
    lambdas, path = np.geomspace(1e4, 1e-2, 40), Continuation(pose(read_task(X, y), Ridge()), 1e-4)
    for stretch, new_engine in zip(np.split(lambdas, [5, 10, 35]), [0, 0, 1, 0], strict=True):
        with counting_work() as work:
            fit = path.extend(stretch)
        assert (len(fit.lambdas), work.steps > 0) == (len(stretch), new_engine)
        assert fit.solution.bookmark is None
        assert_certified(fit)
        path.release()
