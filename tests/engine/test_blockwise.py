"""pcLasso's blockwise method, against the engine and the independent check."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import assert_certified, draw_outcome
from rbridge_native import regression
from rbridge_native.blockwise.solver import BlockSolver
from rbridge_native.routes import pc_lasso

from rbridge.optimality import kkt_residual
from rbridge.penalties import PCLasso
from rbridge.problem import pose, read_task
from rbridge.problem.grid import default_grid
from rbridge.solving import Continuation, solve

N, P = 24, 360
OPTIONS = {
    "plain": lambda rng: {},
    "as they are": lambda rng: {"standardize": False},
    "no intercept": lambda rng: {"fit_intercept": False},
    "a free column": lambda rng: {"penalty_factor": np.append(0, rng.uniform(0.5, 2, P - 1))},
    "narrow groups": lambda rng: {"groups": np.arange(P) // 15},
}


def simulate(family="binomial", option="plain", ratio=0.3, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, P)) + rng.normal(size=(N, P // 30)).repeat(30, axis=1) + 1
    X[:, 7] = X[:, 8]
    y = draw_outcome(rng, family, X[:, 1:100:10].sum(axis=1) / 6 - 1.5)
    options = {"groups": np.arange(P) // 30} | OPTIONS[option](rng)
    problem = pose(read_task(X, y, family=family, **options), PCLasso(ratio))
    return problem, default_grid(problem, 40)


def note_records(monkeypatch):
    records, follow = [], BlockSolver.follow

    def follow_and_note(self, *arguments):
        records.append(follow(self, *arguments))
        return records[-1]

    monkeypatch.setattr(BlockSolver, "follow", follow_and_note)
    return records


@settings(max_examples=50, deadline=None, derandomize=True)
@given(
    family=st.sampled_from(["gaussian", "binomial", "poisson", "multinomial", "cox", "probit"]),
    option=st.sampled_from(list(OPTIONS)),
    ratio=st.sampled_from([0.99, 0.75, 0.1]),
    seed=st.integers(0, 1000),
)
def test_it_solves_the_whole_path_as_the_engine_does(family, option, ratio, seed):
    problem, grid = simulate(family, option, ratio, seed)
    with pytest.MonkeyPatch.context() as monkeypatch:
        records = note_records(monkeypatch)
        ours = solve(problem, grid, 1e-7, automatic=True)
        assert [record.stalled for record in records] == [False]
        monkeypatch.setattr(regression, "has_many_groups", lambda problem: False)
        engine = solve(problem, grid, 1e-7, automatic=True)
    assert_certified(ours, 1e-7)
    assert_allclose(ours.solution.deviance, engine.solution.deviance, rtol=1e-4)


@pytest.mark.parametrize("option", ["plain", "a free column"])
def test_it_goes_on_from_a_bookmark_in_few_steps(monkeypatch, option):
    problem, grid = simulate("multinomial", option)
    bookmark, steps, follow = (
        solve(problem, grid[:30], 1e-4).solution.bookmark,
        [],
        BlockSolver.follow,
    )

    def count_steps(self, *arguments):
        record = follow(self, *arguments)
        steps.append(self.driver.steps)
        return record

    monkeypatch.setattr(BlockSolver, "follow", count_steps)
    assert_certified(solve(problem, grid[30:33], 1e-4, bookmark=bookmark), 1e-4)
    assert 3 <= sum(steps) <= 18


def test_a_path_in_pieces_is_the_path_in_one(monkeypatch):
    problem, grid = simulate()
    whole = solve(problem, grid, 1e-8).path().coef
    monkeypatch.setattr("rbridge_native.blockwise.solver.LOGGED_CELLS", 1)
    path = Continuation(problem, 1e-8)
    pieces = [path.extend(part).path().coef for part in np.array_split(grid, 5)]
    assert_allclose(np.concatenate(pieces), whole, atol=1e-12)


def test_on_more_rows_it_takes_over_from_the_engine(monkeypatch):
    monkeypatch.setattr(pc_lasso, "BLOCKWISE_AT_ONCE", N - 1)
    (problem, grid), records = simulate(), note_records(monkeypatch)
    fit = solve(problem, grid, 1e-4)
    assert_certified(fit, 1e-4)
    assert len(fit.lambdas) == len(grid)
    assert 0 < sum(len(record.values) for record in records) < len(grid)


@pytest.mark.parametrize("reached", [0, 17])
def test_the_engine_takes_back_a_path_that_it_gives_up(monkeypatch, reached):
    follow = BlockSolver.follow

    def give_up(self, *arguments):
        return follow(self, *arguments).take(slice(reached))._replace(stalled=True)

    monkeypatch.setattr(BlockSolver, "follow", give_up)
    problem, grid = simulate()
    fit = solve(problem, grid, 1e-4)
    assert_certified(fit, 1e-4)
    assert (len(fit.lambdas), fit.stop_reason, fit.shortfall) == (len(grid), None, None)


def test_a_grid_may_start_far_above_the_first_column_and_end_at_zero():
    problem, grid = simulate("gaussian")
    fit = solve(problem, np.array([1e6 * grid[0], grid[5], grid[-1], 0]), 1e-4)
    assert len(fit.lambdas) == 4
    assert kkt_residual(problem, fit.lambdas, fit.solution).max() <= 1e-4


def test_a_task_that_was_fitted_can_go_to_another_process():
    problem, grid = simulate()
    here = solve(problem, grid, 1e-4).path().coef
    assert_array_equal(solve(pickle.loads(pickle.dumps(problem)), grid, 1e-4).path().coef, here)
