"""The engine's parts against numpy.

A kernel is also a plain Python function, so these call the parts directly, on the state that the
compiled engine has left partway down a path.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_problems import draw_outcome
from rbridge_native import constants
from rbridge_native.engine import descent, extrapolation, line_search, loss, screening
from rbridge_native.engine import preconditioner as pre
from rbridge_native.engine.entrants import activate, active_residual
from rbridge_native.engine.preconditioner import factor
from rbridge_native.engine.state import update_penalty_gradient
from rbridge_native.engine.working_set import ActiveSet, drop_leaving
from rbridge_native.routes.warm_starts import Descender, solver_for
from rbridge_native.setup.assembly import grow
from rbridge_native.setup.program import Program
from scipy import sparse
from scipy.linalg import block_diag

from rbridge import penalties as pen
from rbridge.optimality import objective
from rbridge.problem import pose, read_task
from rbridge.problem.grid import default_grid

FAMILIES = ["gaussian", "binomial", "poisson", "multinomial", "cox"]


class Partway:
    """A solver that has stopped on its way down a path, and its problem in plain numpy."""

    def __init__(self, penalty, family="gaussian", n=21, p=45, min_ratio=0.2, filled=None):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
        y = draw_outcome(rng, family, X[:, 0] - X[:, 1] + X[:, 7])
        if filled:
            X = sparse.csc_array(X * (rng.random((n, p)) < filled))
        weights, groups = rng.integers(1, 4, n), np.arange(p) // 5
        task = read_task(X, y, family=family, groups=groups, sample_weight=weights)
        self.problem = pose(task, penalty)
        self.program = Program.of(self.problem)
        solver, grid = (
            solver_for(self.problem, self.program),
            default_grid(self.problem, 9, min_ratio),
        )
        self.record = Descender(solver, self.problem, 0.0).follow(grid, 1e-9 * grid)
        self.driver, self.state, self.n = solver.driver, solver.state, n
        self.descent, self.active = solver.driver.descent, solver.state.active

    def columns(self, coordinates):
        """Return each coordinate's column, over the rows of every output."""
        design, outputs = self.problem.design, self.program.outputs
        rows = np.vstack([design.rows(np.arange(design.X.shape[1])), np.ones(self.n)])
        chosen = rows[self.state.columns.column[coordinates]]
        own_output = np.eye(outputs)[self.program.output_of()[coordinates]]
        return (own_output[:, :, None] * chosen[:, None]).reshape(len(coordinates), -1)

    def unpadded(self, vector):
        return vector.reshape(self.program.outputs, -1)[:, : self.n]

    def loss_hessian(self):
        eta, gradient = self.unpadded(self.state.loss.eta), self.problem.outcome.gradient
        nudges = 1e-5 * np.eye(eta.size).reshape(-1, *eta.shape)
        return ((gradient(eta + nudges) - gradient(eta - nudges)) / 2e-5).reshape(eta.size, -1)

    def hessian(self):
        """Return the objective's Hessian on the active set."""
        active, terms, size = self.active, self.state.penalty, self.active.size
        coordinates, block, beta = active.coordinate[:size], active.block[:size], active.beta[:size]
        Z = self.columns(coordinates)
        hessian = Z @ self.loss_hessian() @ Z.T + np.diag(terms.lam * terms.ridge[coordinates])
        for k in np.unique(block[terms.norm_weight[block] > 0]):
            part = np.where(block == k, beta, 0)
            across = np.diag(block == k) - np.outer(part, part) / (part @ part)
            hessian += terms.lam * terms.norm_weight[k] / np.linalg.norm(part) * across
        if quadratic := self.problem.quadratic:
            root = block_diag(*map(quadratic.root, range(len(quadratic.components))), 0)
            root = root[:, self.program.entry_of()[coordinates]]
            outputs = self.program.output_of()[coordinates]
            hessian += root.T @ root * np.equal.outer(outputs, outputs)
        return hessian

    def preconditioned(self, vector):
        out = np.empty(len(vector))
        pre.prepare(self.descent.pre, self.state)
        pre.precondition(out, self.descent.pre, self.state, vector)
        return out


def test_a_factor_follows_rows_as_they_come_and_go():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(20, 30))
    matrix, present = root @ root.T, []
    T = factor.Factor(rows=factor.ROW_STARTS)
    T.allocate(factor.ROW_STARTS[21], "cells panel carry")
    for _ in range(80):
        absent = sorted(set(range(20)) - set(present))
        if len(present) < 2 or (absent and rng.random() < 0.65):
            present.append(rng.choice(absent))
            factor.extend(T, matrix[present[-1], present], 0.0)
        else:
            index = rng.integers(len(present))
            factor.delete(T, index)
            del present[index]
        vector, out = rng.normal(size=len(present)), np.empty(len(present))
        expected = np.linalg.solve(matrix[np.ix_(present, present)], vector)
        assert factor.solve(out, T, vector) == pytest.approx(vector @ expected)
        assert_allclose(out, expected, atol=1e-12)


def test_a_factor_follows_outer_products_as_they_come_and_go():
    rng = np.random.default_rng(0)
    T = factor.Factor(rows=factor.ROW_STARTS)
    T.allocate(factor.ROW_STARTS[25], "cells panel carry")
    matrix, vectors, out = np.eye(24), rng.normal(size=(30, 24)), np.empty(24)
    for row in matrix:
        factor.extend(T, row, 0.0)
    weights = np.exp(rng.normal(size=30))
    for weight, vector in zip([*weights, *-weights[:25]], [*vectors, *vectors[:25]], strict=True):
        assert factor.add_outer_product(T, weight, vector)
        matrix += weight * np.outer(vector, vector)
        factor.solve(out, T, vectors[0])
        assert_allclose(matrix @ out, vectors[0], atol=1e-10)
    assert not factor.add_outer_product(T, -100.0, vectors[0])  # the matrix would be indefinite


def test_a_factor_takes_several_rows_at_once():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(45, 60))
    matrix = root @ root.T
    T = factor.Factor(rows=factor.ROW_STARTS, lanes=8 * np.arange(8))
    T.allocate(factor.ROW_STARTS[46], "cells panel carry new_rows halves")
    for count in (3, 8, 1, 5, 8, 2, 7, 8, 3):
        new = np.arange(T.size, T.size + count)
        factor.extend_by_panel(T, matrix.ravel().copy(), 45 * new, np.zeros(count))
        vector, out = rng.normal(size=T.size), np.empty(T.size)
        factor.solve(out, T, vector)
        assert_allclose(matrix[: T.size, : T.size] @ out, vector, atol=1e-11)


@pytest.mark.parametrize("family", FAMILIES[:4])
def test_whitening_factors_the_losss_hessian(family):
    at = Partway(pen.Lasso(), family)
    loss.freeze_curvature(at.state.loss)
    vector = np.zeros(len(at.state.loss.eta))
    at.unpadded(vector)[:] = np.random.default_rng(1).normal(size=(at.program.outputs, at.n))
    expected = at.loss_hessian() @ at.unpadded(vector).ravel()
    loss.whiten(vector, at.state.loss)
    loss.unwhiten(vector, at.state.loss)
    assert_allclose(at.unpadded(vector).ravel(), expected, atol=1e-8)


@pytest.mark.parametrize("form", [pre.PRIMAL, pre.DUAL], ids=["primal", "dual"])
@pytest.mark.parametrize(
    ("penalty", "family"),
    [
        (pen.ElasticNet(0.05), "gaussian"),
        (pen.ElasticNet(0.05), "poisson"),
        (pen.GroupLasso(False), "binomial"),
        (pen.PCLasso(0.5), "gaussian"),
    ],
    ids=str,
)
def test_a_factor_inverts_the_hessian_also_after_coordinates_leave(penalty, family, form):
    at, rng = Partway(penalty, family), np.random.default_rng(1)
    at.descent.pre.form, at.descent.pre.covered = form, 0
    vector = rng.normal(size=at.active.size)
    assert_allclose(at.preconditioned(at.hessian() @ vector), vector, atol=2e-3)

    if not at.state.penalty.has_norms:  # under a norm, those that stay would change its Hessian
        at.active.leaving[[1, 4]] = True
        pre.forget_leaving(at.descent.pre, at.state)
        drop_leaving(at.active, at.state.idle)
        assert at.descent.pre.covered == at.active.size == len(vector) - 2
        assert_allclose(at.preconditioned(at.hessian() @ vector[2:]), vector[2:], atol=2e-3)


@pytest.mark.parametrize("family", [*FAMILIES[1:4], "probit"])
def test_the_rows_of_a_sparse_x_give_the_hessian(family):
    at, rng = Partway(pen.ElasticNet(0.1), family, 150, 30, filled=0.1), np.random.default_rng(1)
    assert at.state.columns.by_row_cost > 0
    at.descent.pre.form, at.descent.pre.covered = pre.PRIMAL, 0
    for _ in range(3):
        pull = at.hessian() @ rng.normal(size=at.active.size)  # the intercepts' sum is not defined
        assert_allclose(at.hessian() @ at.preconditioned(pull), pull, atol=1e-6)
        place = rng.choice(np.flatnonzero(at.active.sign[: at.active.size]))
        returning, at.active.leaving[place] = at.active.coordinate[place], True
        pre.forget_leaving(at.descent.pre, at.state)
        drop_leaving(at.active, at.state.idle)
        activate(at.state, returning, beta=0.0, heading=1.0)


def test_a_primal_factor_survives_more_room():
    at = Partway(pen.Lasso(), p=600)
    vector, capacity = np.ones(at.active.size), at.driver.capacity
    before = at.preconditioned(vector)
    grow(at.driver, 2 * capacity)
    assert (at.descent.pre.covered, at.driver.capacity) == (len(vector), 2 * capacity)
    assert_allclose(at.preconditioned(vector), before, rtol=1e-12)


def predict_last(grid, fits, curved=True):
    """Extrapolate to each point of a grid in turn, and return the last prediction."""
    past, active = extrapolation.Extrapolation(), ActiveSet(size=fits.shape[1])
    past.allocate(8, "spans factors squares")
    active.allocate(8 * active.size, "history direction")
    ratios = np.append(0, np.diff(grid)[1:] / np.diff(grid)[:-1])
    for ratio, active.beta in zip(ratios, fits, strict=False):
        extrapolation.extrapolate(past, active, ratio, curved)
    return active.beta + active.direction[: active.size]


@pytest.mark.parametrize("seed", range(5))
def test_a_smooth_path_is_continued_by_a_polynomial_on_any_grid(seed):
    grid = np.cumsum(np.random.default_rng(seed).uniform(0.03, 0.07, 12))
    fits = np.exp(np.outer(grid, [1.0, -2.0, 0.5]))
    assert_allclose(predict_last(grid, fits), fits[-1], atol=2e-5)
    assert np.abs(predict_last(grid, fits, curved=False) - fits[-1]).max() > 5e-4


def test_a_path_that_has_just_bent_is_continued_by_a_line():
    grid = np.arange(12.0)
    fits = np.column_stack([grid, np.maximum(grid - 9, 0)])
    assert_allclose(predict_last(grid, fits), fits[-1])


def test_pclassos_dual_form_follows_several_classes_as_coordinates_come_and_go():
    at, rng = Partway(pen.PCLasso(0.5), "multinomial"), np.random.default_rng(1)
    at.descent.pre.form, at.descent.pre.covered = pre.DUAL, 0
    for _ in range(4):
        pull = at.hessian() @ rng.normal(size=at.active.size)  # the intercepts' sum is not defined
        assert_allclose(at.hessian() @ at.preconditioned(pull), pull, atol=1e-4)
        penalised = np.flatnonzero(at.active.sign[: at.active.size])
        leaving = rng.choice(penalised, 3, replace=False)
        returning = at.active.coordinate[leaving[:2]]
        at.active.leaving[leaving] = True
        pre.forget_leaving(at.descent.pre, at.state)
        drop_leaving(at.active, at.state.idle)
        for coordinate in returning:
            activate(at.state, coordinate, beta=0.0, heading=1.0)
        assert at.descent.pre.covered == at.active.size - 2


@pytest.mark.parametrize("family", FAMILIES)
def test_the_screening_bound_holds_and_is_tight_after_a_pass(family):
    at = Partway(pen.Lasso(), family, p=300)
    screen, state = at.driver.screen, at.state
    outside = np.flatnonzero(~state.idle.in_working_set[: 300 * at.program.outputs])
    assert len(outside) > 100
    for nudge in (0.01, 0.3):
        eta = at.unpadded(state.loss.eta)
        eta += nudge * np.random.default_rng(1).normal(size=eta.shape)
        loss.evaluate(state.loss)
        exact = np.abs(at.columns(outside) @ at.problem.outcome.gradient(eta).ravel())
        screening.bound_gradients(screen, state)
        assert np.all(screen.bound[outside] >= exact)
        assert np.mean(screen.bound[outside] - exact) > 1e-4
        screening.full_pass(screen, state)
        screening.bound_gradients(screen, state)
        assert np.all(screen.bound[outside] >= exact)
        assert_allclose(screen.bound[outside], exact, atol=1e-6)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("stretch", [0.25, 1, 30])
def test_a_strict_line_search_descends_to_a_flat_slope(family, stretch):
    at = Partway(pen.Ridge(), family, p=10, min_ratio=1e-3)
    state, active, size = at.state, at.active, at.active.size
    state.penalty.lam /= 2
    update_penalty_gradient(state)
    active_residual(state)
    start, gradient = active.beta[:size].copy(), active.gradient[:size]
    direction = -stretch * np.linalg.lstsq(at.hessian(), gradient, rcond=1e-8)[0]
    active.direction[:size] = direction

    def value(length):
        fit = (active.coordinate[:size], (start + length * direction)[None], None, None)
        solution = at.program.solution(type(at.record)(*fit))
        return objective(at.problem, [state.penalty.lam], solution)[0]

    length = line_search.search(at.descent.line, state, False, precision=0.1, strict=True)
    assert_allclose(active.beta[:size], start + length * direction)
    assert value(length) < value(0)
    slope = (value(length + 1e-6) - value(length - 1e-6)) / 2e-6
    assert 0.1 * (gradient @ direction) <= slope <= -1e-4 * (gradient @ direction)


def test_a_step_ends_exactly_at_zero_and_drops_the_coordinate():
    at = Partway(pen.Lasso())
    at.state.penalty.lam *= 50
    update_penalty_gradient(at.state)
    active_residual(at.state)
    size, place = at.active.size, int(np.flatnonzero(at.active.sign)[0])
    coordinate = at.active.coordinate[place]
    at.active.direction[:size] = 0
    at.active.direction[place] = -3 * at.active.beta[place]
    assert descent._take_step(at.descent, constants.NEWTON_PRECISION) == 1
    assert at.active.size == size - 1
    assert at.state.idle.coordinate[at.state.idle.size - 1] == coordinate
