"""A path that is fitted a few λ values at a time is the path that one call gives."""

import pickle

import numpy as np
import pytest
from core_data import LABELS, SETS, on_both_backends, simulate
from numpy.testing import assert_allclose, assert_array_equal
from random_problems import counting_work

from rbridge import penalties as pen
from rbridge.cv.kept_path import KeptPath
from rbridge.optimality import kkt_residual
from rbridge.problem import pose, read_task
from rbridge.problem.grid import default_grid
from rbridge.solving import SATURATED, Continuation, solve

DESCENDING = [kind() for kind in pen.PENALTIES.values() if kind().form().start != "smaller λ"]
CASES = [(penalty, "union") for penalty in [*DESCENDING, pen.HLikelihood(bilevel=True)]]
CASES += [(pen.SparseGroupLasso(0.4), "intersection"), (pen.HLikelihood(), "intersection")]


def in_pieces(problem, grid, tol, release=False, automatic=True):
    run, fits = Continuation(problem, tol, automatic=automatic), []
    for piece in np.split(grid, [1, 2, 7, 15]):
        fits.append(run.extend(piece))
        if release:
            run.release()
    return fits


def joined(fits):
    return np.concatenate([fit.path().coef for fit in fits if len(fit.lambdas)])


@pytest.mark.parametrize("release", [False, True])
@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
@pytest.mark.parametrize(("penalty", "overlap"), CASES, ids=str)
def test_pieces_give_the_whole_path(penalty, overlap, family, release):
    groups = SETS if overlap == "intersection" else LABELS
    task = read_task(*simulate(family, n=90), groups=groups, overlap=overlap, family=family)
    problem = pose(task, penalty)
    grid = default_grid(problem, 20, 0.02)
    fits = in_pieces(problem, grid, 1e-7, release)
    assert all(fit.shortfall is None for fit in fits)
    assert_allclose(joined(fits), solve(problem, grid, 1e-7, automatic=True).path().coef, atol=1e-5)


@pytest.mark.parametrize("cut", [1, 12])
@pytest.mark.parametrize("limits", [{}, {"lower_limits": 0, "upper_limits": 0.3}], ids=str)
@pytest.mark.parametrize("family", ["gaussian", "binomial", "multinomial", "cox"])
@pytest.mark.parametrize("penalty", [pen.Lasso(), pen.SparseGroupLasso(0.4)], ids=str)
def test_a_new_solver_goes_on_from_a_bookmark(penalty, family, limits, cut):
    options = {"groups": LABELS, "family": family, "penalty_factor": {7: 0}, **limits}
    problem = pose(read_task(*simulate(family, n=90), **options), penalty)
    grid = default_grid(problem, 20, 0.02)
    first = solve(problem, grid[:cut], 1e-7)
    rest = solve(problem, grid[cut:], 1e-7, bookmark=first.solution.bookmark)
    assert kkt_residual(problem, grid[cut:], rest.solution).max() <= 1e-7
    assert_allclose(joined([first, rest]), solve(problem, grid, 1e-7).path().coef, atol=1e-5)


def test_a_bookmark_saves_the_way_down():
    problem = pose(read_task(*simulate(n=30, p=300), groups=np.arange(300) // 50), pen.PCLasso(0.2))
    grid = default_grid(problem, 100, 0.005)
    bookmark, steps = solve(problem, grid[:97], 1e-4).solution.bookmark, []
    for start in bookmark, None:
        with counting_work() as work:
            solve(problem, grid[97:], 1e-4, bookmark=start)
        steps.append(work.steps)
    assert 3 * steps[0] < steps[1]


@on_both_backends("lasso", "group-mcp")
def test_a_grid_that_starts_low_is_walked_down_to_once(penalty, backend):
    problem = pose(
        read_task(*simulate(), groups=LABELS, backend=backend), pen.read_penalty(penalty)
    )
    grid = default_grid(problem, 30, 0.02)[10:]
    fits = in_pieces(problem, grid, 1e-6, automatic=False)
    assert_allclose(joined(fits), solve(problem, grid, 1e-6).path().coef, atol=1e-4)


def test_a_path_that_has_ended_stays_ended():
    X, _ = simulate()
    problem = pose(read_task(X, X[:, 0] > 0, family="binomial", groups=LABELS), pen.GroupMCP())
    grid = default_grid(problem, 20, 1e-4)
    fits = in_pieces(problem, grid, 1e-4)
    assert len(joined(fits)) == len(solve(problem, grid, 1e-4, automatic=True).lambdas) < 15
    assert (len(fits[-1].lambdas), fits[-1].stop_reason) == (0, SATURATED)


def test_a_path_only_descends():
    run = Continuation(pose(read_task(*simulate()), pen.Lasso()), 1e-4)
    run.extend(np.array([0.1]))
    with pytest.raises(ValueError, match="only descends"):
        run.extend(np.array([0.2]))


@pytest.mark.parametrize("penalty", [pen.ElasticNet(0.5), pen.PCLasso(0.3)], ids=str)
def test_a_kept_path_gives_the_same_bits_after_going_to_another_process(penalty):
    X = np.random.default_rng(0).normal(size=(20, 300))
    problem = pose(read_task(X, X[:, :5].sum(axis=1), groups=np.arange(300) // 25), penalty)
    grid, kept, posed = default_grid(problem), KeptPath(1e-4, None), []

    def pose_again():
        posed.append(problem)
        return problem

    for stretch in grid[:40], grid[40:70]:
        kept.extend(stretch, pose_again)
    assert len(posed) == 1
    sent = pickle.loads(pickle.dumps(kept))
    here, there = (each.extend(grid[70:], pose_again).path().coef for each in (kept, sent))
    assert len(posed) == 2
    assert_array_equal(there, here)
