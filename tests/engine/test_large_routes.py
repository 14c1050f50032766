"""The routes for large problems, on small ones, against the engine and the independent check."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import assert_certified, draw_outcome
from rbridge_native import regression
from rbridge_native.batch import choice, products
from rbridge_native.batch import path as batch_path
from rbridge_native.batch import rows as batch_rows
from rbridge_native.batch.anderson import Anderson
from rbridge_native.batch.costs import Costs
from rbridge_native.batch.sweeps import Sweeps
from rbridge_native.machine import Team, at_work
from rbridge_native.routes import homotopy, large_paths
from rbridge_native.setup.program import Program
from scipy import sparse

import rbridge as rb
from rbridge import penalties as pen
from rbridge.fit import fit_task
from rbridge.problem import pose, read_task
from rbridge.solving import Continuation


def simulate(family, n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, p // 5)).repeat(5, axis=1)
    y = draw_outcome(rng, family, X[:, :40:4].sum(axis=1) / 4)
    return X * rng.uniform(0.5, 3, p) + 5, y, rng


def send_to_batches(monkeypatch, method):
    """Send small problems to one method, and return the list of whether each batch succeeded."""
    succeeded, solve = [], batch_path.Batches.solve

    def solve_and_note(self, lambdas, tolerances, sweeps):
        assert (sweeps is not None) == (method == "sweeps")
        record = solve(self, lambdas, tolerances, sweeps)
        succeeded.append(record is not None)
        return record

    monkeypatch.setattr(choice, "BATCHES_FROM", 500)
    monkeypatch.setattr(large_paths, "SWEEPS_FROM", 10)
    monkeypatch.setattr(large_paths, "BATCH_OVERHEAD", 0)
    monkeypatch.setattr(large_paths, "suits_homotopy", lambda program: False)
    rivals = (1000, 1000) if method == "sweeps" else (1, 0)
    monkeypatch.setattr(Costs, "sweeps_for_engine", lambda costs, *_: rivals[0] * (costs.size > 2))
    monkeypatch.setattr(Costs, "sweeps_for_splitting", lambda costs: rivals[1])
    monkeypatch.setattr(batch_path.Batches, "solve", solve_and_note)
    return succeeded


@pytest.fixture(params=["splitting", "sweeps"])
def batches(monkeypatch, request):
    return send_to_batches(monkeypatch, request.param)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n=st.integers(1, 450) | st.just(4500),
    depth=st.integers(1, 1100),
    width=st.sampled_from([16, 32, 48]),
    order=st.sampled_from("CF"),
    shape=st.sampled_from([products.FULL, products.LOWER, products.UPPER]),
    dtype=st.sampled_from("fd"),
)
def test_products_are_right_and_the_same_on_any_number_of_threads(
    n, depth, width, order, shape, dtype
):
    rng = np.random.default_rng(n)
    matrix = [np.copy, np.tril, np.triu][shape](rng.normal(size=(n, depth))).astype(dtype, order)
    vectors = rng.normal(size=(depth, width)).astype(dtype)
    alone, team = products.multiply(matrix, vectors, Team(), shape), Team()
    assert_allclose(alone, matrix @ vectors, atol=5000 * np.finfo(dtype).eps)
    with at_work(team, 3):
        assert_array_equal(products.multiply(matrix, vectors, team, shape), alone)
    some = rng.integers(depth, size=depth // 3)
    listed = products.multiply(matrix, vectors[some], team, columns=some)
    assert_allclose(listed, matrix[:, some] @ vectors[some], atol=5000 * np.finfo(dtype).eps)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.parametrize(
    "penalty",
    [pen.Lasso(), pen.ElasticNet(0.3), pen.GroupLasso(True), pen.SparseGroupLasso(0.5)],
    ids=str,
)
@pytest.mark.parametrize(("n", "p"), [(400, 150), (200, 500)])
def test_batches_meet_the_tolerance(batches, family, penalty, n, p):
    if family not in penalty.families:
        pytest.skip("the penalty lacks this family")
    X, y, rng = simulate(family, n, p)
    factors = np.append(np.ones(p - 2), [0, np.inf])
    options = {"sample_weight": rng.uniform(0.5, 2, n), "offset": rng.normal(0, 0.1, n)}
    task = read_task(
        X, y, family=family, groups=np.arange(p) // 5, penalty_factor=factors, **options
    )
    assert_certified(fit_task(task, penalty, n_lambdas=50, lambda_min_ratio=0.02 if n > p else 0.2))
    assert set(batches) == {True}


@pytest.mark.parametrize(
    "options", [{"standardize": False}, {"fit_intercept": False}, {"tol": 1e-8}], ids=str
)
def test_batches_agree_with_the_engine(batches, options, monkeypatch):
    X, y, _ = simulate("binomial", 400, 100)
    X = np.asfortranarray(X - 5)
    options = {"family": "binomial", "tol": 1e-6, "lambda_min_ratio": 0.02} | options
    together = rb.fit_path(X, y, "lasso", **options)
    assert set(batches) == {True}
    monkeypatch.setattr(regression, "is_large", lambda problem: False)
    assert_allclose(together.coef, rb.fit_path(X, y, "lasso", **options).coef, atol=1e-5)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    family=st.sampled_from(["gaussian", "binomial", "poisson", "cox"]),
    l1_ratio=st.sampled_from([1.0, 0.3]),
    dtype=st.sampled_from("fd"),
    standardize=st.booleans(),
    fit_intercept=st.booleans(),
)
def test_sweeps_meet_the_tolerance_on_sparse_data(seed, family, l1_ratio, dtype, **options):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(150, 400, 2)
    X = sparse.random_array((n, p), density=0.08, format="csc", rng=rng, dtype=dtype)
    y = draw_outcome(rng, family, X[:, :20] @ rng.normal(size=20))
    options |= {"sample_weight": rng.uniform(0.5, 2, n), "offset": rng.normal(0, 0.1, n)}
    factors = np.append(rng.uniform(0.5, 2, p - 2), [0, np.inf])
    task = read_task(X, y, family=family, penalty_factor=factors, **options)
    with pytest.MonkeyPatch.context() as patch:
        succeeded = send_to_batches(patch, "sweeps")
        fit = fit_task(task, pen.ElasticNet(l1_ratio), n_lambdas=40, lambda_min_ratio=0.1)
    assert_certified(fit)
    assert set(succeeded) == {True}


@pytest.mark.parametrize("units", [1e-9, 1e9])
def test_batches_do_not_depend_on_the_units_of_y(batches, units):
    X, y, _ = simulate("gaussian", 400, 100)
    one, other = (rb.fit_path(X, y * u, "lasso", lambda_min_ratio=0.02) for u in (1, units))
    assert set(batches) == {True}
    assert_allclose(other.coef / units, one.coef, atol=1e-4)


@pytest.mark.parametrize("units", [1e-60, 1e-40, 1e40])
@pytest.mark.parametrize("store", [sparse.csc_array, np.asarray])
def test_units_beyond_single_precision_still_give_a_certified_fit(monkeypatch, store, units):
    send_to_batches(monkeypatch, "sweeps")
    X = sparse.random_array((140, 100), density=0.2, rng=0).toarray()
    y = X[:, :20].sum(axis=1) + np.random.default_rng(0).normal(size=140)
    task = read_task(store(1e-12 * X), units * y, fit_intercept=False)
    assert_certified(fit_task(task, pen.ElasticNet(0.5)))


def test_sweeps_that_overrun_give_way_and_are_not_tried_again(monkeypatch):
    succeeded = send_to_batches(monkeypatch, "sweeps")
    monkeypatch.setattr(choice, "Sweeps", lambda most: Sweeps(2))
    monkeypatch.setattr(choice, "SWEEP_OVERRUN", 500)
    X = sparse.random_array((200, 300), density=0.1, format="csc", rng=0)
    assert_certified(fit_task(read_task(X, X[:, :30].sum(axis=1)), pen.Lasso()))
    assert succeeded == [False]


def test_hopeless_sweeps_are_given_up_early_and_splitting_takes_their_batch():
    X, y, rng = simulate("gaussian", 300, 100)
    X += 3 * X.std(axis=0) * rng.normal(size=(300, 1))
    problem = pose(read_task(X, y), pen.Lasso())
    path = rb.fit_path(X, y, "lasso", tol=1e-8)
    program = Program.of(problem)
    fits = np.vstack([(path.coef[40:42] * problem.design.scale).T, np.full(2, y.mean())])
    batches = batch_path.Batches(program, path.lambdas[40:42], fits, Team())
    lambdas, sweeps = path.lambdas[42:58], Sweeps(most=60)
    assert batches.solve(lambdas, 1e-6 * lambdas, sweeps) is None
    assert sweeps.count < 30
    record = batches.solve(lambdas, 1e-6 * lambdas, None)
    solution = program.solution(record).on_entries(np.arange(100))
    assert_allclose(solution.values[:, 0] / problem.design.scale, path.coef[42:58], atol=1e-5)


@pytest.mark.parametrize("n_lambdas", [37, 48, 61])
def test_only_the_first_batch_has_idle_lanes(monkeypatch, n_lambdas):
    send_to_batches(monkeypatch, "sweeps")
    lengths, solve = [], batch_path.Batches.solve

    def solve_and_count(self, lambdas, *rest):
        lengths.append(len(lambdas))
        return solve(self, lambdas, *rest)

    monkeypatch.setattr(batch_path.Batches, "solve", solve_and_count)
    X, y, _ = simulate("gaussian", 300, 100)
    rb.fit_path(X, y, "lasso", n_lambdas=n_lambdas, lambda_min_ratio=0.05)
    assert set(lengths[1:]) == {16}


@pytest.mark.parametrize(("causal", "uses_batches"), [(3, False), (150, True)])
def test_a_tall_cox_path_goes_to_batches_only_with_a_large_model(monkeypatch, causal, uses_batches):
    made, make = [], large_paths.Batches
    monkeypatch.setattr(large_paths, "Batches", lambda *given: made.append(1) or make(*given))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 400))
    y = draw_outcome(rng, "cox", X[:, :causal].sum(axis=1) / np.sqrt(causal))
    path = rb.fit_path(X, y, "lasso", family="cox", lambda_min_ratio=0.1)
    assert path.kkt.max() <= 1e-4
    assert bool(made) == uses_batches


def test_a_large_sparse_path_takes_few_sweeps(monkeypatch):
    made = []
    monkeypatch.setattr(choice, "Sweeps", lambda most: made.append(Sweeps(most)) or made[-1])
    rng = np.random.default_rng(0)
    X = sparse.random_array((2500, 5000), density=0.01, format="csc", rng=rng)
    y = X[:, :50] @ rng.normal(size=50) + rng.normal(0, 0.2, 2500)
    assert_certified(fit_task(read_task(X, y), pen.Lasso()))
    assert 0 < sum(sweeps.count for sweeps in made) < 250


@pytest.mark.parametrize(("shared", "least", "most"), [(0.0, 20, 60), (0.7, 500, np.inf)])
def test_common_factors_call_for_many_sweeps(shared, least, most):
    X, y, rng = simulate("gaussian", 200, 600)
    X += shared * X.std(axis=0) * rng.normal(size=(200, 1))
    program = Program.of(pose(read_task(X, y), pen.Lasso()))
    assert least <= Costs(program, np.arange(601)).first_sweeps() < most


def test_sweeps_are_charged_for_whole_blocks():
    X, y, _ = simulate("gaussian", 600, 2000)
    task = read_task(X, y, groups=np.arange(2000) // 20)
    program = Program.of(pose(task, pen.SparseGroupLasso()))
    together, scattered = (Costs(program, step * np.arange(200)) for step in (1, 10))
    assert together.sweeps_for_engine(16) > 3 * scattered.sweeps_for_engine(16) > 0


def send_to_homotopy(monkeypatch):
    """Send small problems there, and return the list of how many λ values each call missed."""
    missed, follow = [], homotopy.Homotopy.follow

    def follow_and_note(self, lambdas, tolerances):
        record = follow(self, lambdas, tolerances)
        missed.append(len(lambdas) - len(record.values))
        return record

    monkeypatch.setattr(large_paths, "SWEEPS_FROM", 1)
    monkeypatch.setattr(large_paths.LargePath, "_will_fill", lambda *_: True)
    monkeypatch.setattr(homotopy.Homotopy, "follow", follow_and_note)
    return missed


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 999),
    n=st.sampled_from([125, 160, 700]),
    cells=st.sampled_from(["normal", "counts", "copies"]),
    units=st.sampled_from([1e-6, 1.0, 1e6]),
    standardize=st.booleans(),
    fit_intercept=st.booleans(),
)
def test_the_homotopy_is_exact(seed, n, cells, units, **options):
    X, y, rng = simulate("gaussian", n, 150, seed)
    if cells == "counts":
        X, y = np.round(X / 4), np.round(y)
    elif cells == "copies":
        X[:, 10:20], X[:, 20], X[:, -3] = X[:, :10], X[:, 1] - X[:, 2], X[:, -2]
    options |= {"sample_weight": rng.uniform(0.5, 2, n), "offset": rng.normal(0, 0.1 * units, n)}
    factors = np.append(rng.uniform(0.5, 2, 147), [0, 0, np.inf])
    task = read_task(X, y * units, penalty_factor=factors, **options)
    with pytest.MonkeyPatch.context() as patch:
        missed = send_to_homotopy(patch)
        fit = fit_task(task, pen.Lasso(), n_lambdas=30, lambda_min_ratio=1e-3, tol=1e-6)
    assert_certified(fit, 1e-6)
    assert missed == [0]


def test_the_homotopy_goes_on_in_stretches_down_to_least_squares(monkeypatch):
    X, y, _ = simulate("gaussian", 300, 200)
    lambdas = np.append(rb.fit_path(X, y, "lasso").lambdas, 0)
    missed = send_to_homotopy(monkeypatch)
    path = Continuation(pose(read_task(X, y), pen.Lasso()), 1e-6)
    assert_certified(path.extend(lambdas[:30]), 1e-6)
    assert_certified(path.extend(lambdas[30:60]), 1e-6)
    path.release()
    plain = np.linalg.lstsq(X - X.mean(axis=0), y)[0]
    assert_allclose(path.extend(lambdas[60:]).path().coef[-1], plain, atol=1e-9)
    assert missed == [0, 0, 0]


def test_the_engine_takes_over_from_a_homotopy_that_fails(monkeypatch):
    missed = send_to_homotopy(monkeypatch)
    monkeypatch.setattr(homotopy, "PIVOTS_PER_COLUMN", 0)
    X, y, _ = simulate("gaussian", 400, 300)
    fit = fit_task(read_task(X, y), pen.Lasso())
    assert_certified(fit)
    assert len(fit.lambdas) == 100
    assert len(missed) == 1
    assert 0 < missed[0] < 100


@pytest.mark.parametrize(("ratio", "used"), [(1e-4, True), (0.3, False)])
def test_the_homotopy_is_kept_for_models_that_will_fill(monkeypatch, ratio, used):
    made, make = [], large_paths.Homotopy
    monkeypatch.setattr(large_paths, "Homotopy", lambda of: made.append(of) or make(of))
    X, y, _ = simulate("gaussian", 700, 600)
    assert_certified(fit_task(read_task(X, y), pen.Lasso(), lambda_min_ratio=ratio))
    assert bool(made) == used


@pytest.mark.parametrize(("n", "used"), [(260, True), (2000, False)])
def test_a_small_lasso_goes_to_the_homotopy_if_it_is_nearly_square(monkeypatch, n, used):
    made, make = [], large_paths.Homotopy
    monkeypatch.setattr(large_paths, "Homotopy", lambda program: made.append(1) or make(program))
    X, y, _ = simulate("gaussian", n, 220)
    assert_certified(fit_task(read_task(X, y), pen.Lasso()))
    assert bool(made) == used


def test_anderson_solves_a_linear_map_with_few_rates_in_as_many_steps():
    rng = np.random.default_rng(0)
    rates, fixed = rng.choice([0.3, 0.9, 0.99], (40, 1)), rng.normal(size=(40, 16))
    anderson, point = Anderson(np.ones(30), 40), np.zeros((40, 16), np.float32)
    for _ in range(7):
        anderson.result()[:] = fixed + rates * (point - fixed)
        anderson.mix(point)
    assert_allclose(point, fixed, atol=1e-2)


def test_the_engine_takes_over_from_a_batch_that_fails(monkeypatch):
    batches = send_to_batches(monkeypatch, "splitting")
    X, y, _ = simulate("poisson", 300, 100)
    problem = pose(read_task(X, y, family="poisson"), pen.Lasso())
    lambdas = rb.fit_path(X, y, "lasso", family="poisson").lambdas
    path = Continuation(problem, 1e-4)
    assert_certified(path.extend(lambdas[:30]))
    path.release()
    assert_certified(path.extend(lambdas[30:45]))
    assert all(batches)
    monkeypatch.setattr(batch_path, "MOST_LOOKS", 0)
    assert_certified(path.extend(lambdas[45:]))
    assert batches.count(False) == 1


@pytest.mark.parametrize(
    "family", ["gaussian", "binomial", "poisson", "multinomial", "cox", "probit"]
)
@pytest.mark.parametrize("standardize", [True, False])
def test_wide_ridge_agrees_with_the_engine(family, standardize, monkeypatch):
    X, y, rng = simulate(family, 45, 600)
    X[1] = X[0]
    factors = np.append(rng.uniform(0.2, 5, 598), [0, np.inf])
    options = {"penalty_factor": factors, "sample_weight": rng.uniform(0.5, 2, 45)}
    task = read_task(X, y, family=family, standardize=standardize, **options)
    assert regression.is_wide_ridge(pose(task, pen.Ridge()))
    fit = fit_task(task, pen.Ridge(), n_lambdas=40, lambda_min_ratio=1e-4, tol=1e-6)
    assert_certified(fit, 1e-6)
    monkeypatch.setattr(regression, "is_wide_ridge", lambda problem: False)
    plain = fit_task(task, pen.Ridge(), fit.lambdas, tol=1e-6)
    assert_allclose(fit.path().coef[..., :598], plain.path().coef[..., :598], atol=1e-5)


@pytest.mark.parametrize("classes", [3, 11])
def test_classes_that_share_their_columns(classes):
    X, _, rng = simulate("gaussian", 300, 20)
    y = (X[:, :classes] / 3 + rng.gumbel(size=(300, classes)) * 3).argmax(axis=1)
    assert_certified(fit_task(read_task(X, y, family="multinomial"), pen.ElasticNet(0.5)))


@pytest.mark.parametrize("family", ["poisson", "multinomial"])
def test_long_columns_give_one_fit_however_they_are_stored(family):
    X, y, rng = simulate(family, 4500, 40)
    X[rng.random(X.shape) < 0.6] = 0
    stored = X, np.asfortranarray(X), sparse.csc_array(X)
    fits = [
        fit_task(read_task(each, y, family=family), pen.Lasso(), n_lambdas=20) for each in stored
    ]
    for fit in fits:
        assert_certified(fit)
        assert_allclose(fit.path().predict(X), fits[0].path().predict(X), atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_tall_sparse_fit_equals_the_dense_one(fit_intercept):
    rng = np.random.default_rng(0)
    X = sparse.random_array((900, 30), density=0.03, format="csc", random_state=rng)
    y = X @ rng.normal(size=30) + rng.normal(size=900)
    options = {"sample_weight": rng.uniform(0.5, 2, 900), "fit_intercept": fit_intercept}
    options |= {"penalty_factor": np.append([0, np.inf], np.ones(28)), "tol": 1e-7}
    stored, dense = (rb.fit_path(each, y, "lasso", **options) for each in (X, X.toarray()))
    assert_allclose(stored.coef, dense.coef, atol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "probit", "cox"])
def test_the_loss_in_stretches_of_rows_is_the_whole_loss_on_any_number_of_threads(family):
    X, y, rng = simulate(family, 1001, 40)
    options = {"sample_weight": rng.uniform(1, 2, 1001), "offset": rng.normal(size=1001)}
    outcome, eta = read_task(X, y, family=family, **options).outcome, rng.normal(size=(16, 1001))
    one, three = batch_rows.Rows(outcome, Team()), batch_rows.Rows(outcome, Team())
    whole = eta[:, None] + outcome.offset
    assert_allclose(one.deviances(eta), outcome.deviance(whole), rtol=1e-10)
    assert_allclose(one.gradient(eta)[:, 3], outcome.gradient(whole[3])[0], atol=1e-13)
    with at_work(three.team, 3):
        assert_array_equal(three.deviances(eta), one.deviances(eta))
        assert_array_equal(three.gradient(eta), one.gradient(eta))


@pytest.mark.parametrize("method", ["splitting", "sweeps"])
def test_batches_give_the_same_bits_on_any_number_of_threads(monkeypatch, method):
    succeeded, (X, y, _) = send_to_batches(monkeypatch, method), simulate("binomial", 1700, 300)
    paths = []
    for threads in (1, 3):
        monkeypatch.setattr(large_paths, "blas_threads", lambda threads=threads: threads)
        paths.append(rb.fit_path(X, y, "lasso", family="binomial", lambda_min_ratio=0.02))
    assert succeeded
    assert all(succeeded)
    assert_array_equal(paths[0].coef, paths[1].coef)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson", "cox"])
@pytest.mark.parametrize("size", [1e-6, 0.1, 3])
def test_a_change_in_the_gradient_has_the_digits_of_a_single(family, size):
    X, y, rng = simulate(family, 300, 40)
    options = {"sample_weight": rng.uniform(1, 2, 300), "offset": rng.normal(size=300)}
    rows = batch_rows.Rows(read_task(X, y, family=family, **options).outcome, Team())
    eta, shift = rng.normal(size=(16, 300)), rng.normal(0, size, (300, 16)).astype(np.float32)
    anchor = batch_rows.Anchor(None, None, eta, rows.gradient(eta))
    expected = rows.gradient(np.ascontiguousarray(eta + shift.T)) - anchor.in_rows
    rows.change_in_rows(anchor, shift)
    assert_allclose(shift, expected, rtol=1e-5, atol=1e-16)
