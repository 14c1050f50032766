"""Multinomial models that are too large for the usual factor."""

import numpy as np
import pytest
from random_problems import assert_certified, counting_work
from rbridge_native.constants import LARGEST_FACTOR
from rbridge_native.engine.preconditioner import BY_CLASS
from rbridge_native.setup import classes, solver

from rbridge import penalties as pen
from rbridge.fit import fit_task
from rbridge.problem import pose, read_task
from rbridge.solving import Continuation

PENALTY = pen.ElasticNet(0.02)


def simulate(**options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(420, 350)) / 2 + 2 * rng.normal(size=(420, 14)).repeat(25, axis=1)
    y = (X[:, :200:25] / 2 + 3 * rng.gumbel(size=(420, 8))).argmax(axis=1)
    return read_task(X, y, family="multinomial", **options)


@pytest.fixture
def forms(monkeypatch):
    """The preconditioner's form at each return from the engine."""
    seen, follow = [], solver.follow_path

    def follow_and_note(driver):
        status = follow(driver)
        seen.append(driver.descent.pre.form)
        return status

    monkeypatch.setattr(solver, "follow_path", follow_and_note)
    return seen


def test_a_factor_of_each_class_saves_most_steps(monkeypatch, forms):
    task = simulate()
    lambdas = np.geomspace(0.02, 0.001, 15)
    with counting_work() as with_factors:
        fit = fit_task(task, PENALTY, lambdas)
    assert_certified(fit)
    assert np.count_nonzero(fit.solution.values[0]) > LARGEST_FACTOR
    assert forms[-1] == BY_CLASS
    monkeypatch.setattr(classes, "_suits_classes", lambda *_: False)
    with counting_work() as without:
        fit_task(task, PENALTY, lambdas)
    assert with_factors.steps < without.steps / 2


def test_they_serve_weights_and_limits_and_come_back_after_a_release(forms):
    weights = np.random.default_rng(1).uniform(0.5, 2, 420)
    task = simulate(sample_weight=weights, upper_limits=0.1)
    path = Continuation(pose(task, PENALTY), 1e-4)
    for lambdas in np.split(np.geomspace(0.02, 0.008, 4), 2):
        assert_certified(path.extend(lambdas))
        assert forms[-1] == BY_CLASS
        path.release()
