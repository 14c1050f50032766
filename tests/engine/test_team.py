"""Threads that share the loops of one fit."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from random_problems import draw_outcome
from rbridge_native.machine import Team, at_work, entry, kernel, share
from rbridge_native.machine import team as teams
from rbridge_native.setup import solver

import rbridge as rb

DEAR = 1e9  # nanoseconds, so that every loop is worth sharing


@kernel
def visit(first, end, visits, starts):
    for i in range(first, end):
        visits[i] += 1
        starts[i] = first


@entry
def visit_often(team, visits, starts, times):
    for _ in range(times):
        share(team, DEAR, len(visits), visit, (visits, starts))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(count=st.integers(0, 300), threads=st.integers(1, 5))
def test_every_item_of_every_loop_is_done_once(count, threads):
    team, (visits, starts) = Team(), np.zeros((2, count), int)
    with at_work(team, threads):
        visit_often(team, visits, starts, 2000)
    assert (visits == 2000).all()
    assert (len(set(starts)) > 1) == (count > 1 and threads > 1)


def test_a_loop_does_not_wait_for_helpers_that_never_come(monkeypatch):
    monkeypatch.setattr(teams, "watch", lambda team, number: None)
    team, (visits, starts) = Team(), np.zeros((2, 100), int)
    with at_work(team, 4):
        visit_often(team, visits, starts, 3)
    assert (visits == 3).all()


@kernel
def fail_on_the_last(first, end, count):
    if end == count:
        raise IndexError


@entry
def share_a_failure(team, count):
    share(team, DEAR, count, fail_on_the_last, (count,))


@pytest.mark.parametrize("threads", [1, 2])
def test_an_error_in_any_part_reaches_the_caller(threads):
    team = Team()
    with pytest.raises(IndexError), at_work(team, threads):
        share_a_failure(team, 10)


def test_helpers_leave_when_the_work_is_interrupted():
    with pytest.raises(KeyboardInterrupt), at_work(Team(), 2):
        raise KeyboardInterrupt
    # The pool has one thread, so this is answered only once the helper has left it.
    assert teams._pool(2, teams.getpid()).submit(time.time).result(timeout=60)


@pytest.mark.parametrize("family", ["gaussian", "multinomial", "cox"])
@pytest.mark.parametrize("order", "CF")
def test_the_engine_gives_the_same_bits_on_any_number_of_threads(monkeypatch, family, order):
    rng = np.random.default_rng(0)
    X = np.asarray(rng.normal(size=(450, 2500)), order=order)
    y, paths = draw_outcome(rng, family, X[:, :50].sum(axis=1) / 5), []
    for threads in (1, 3):
        monkeypatch.setattr(solver, "blas_threads", lambda threads=threads: threads)
        paths.append(rb.fit_path(X, y, "elastic-net", family=family, n_lambdas=30))
    assert_array_equal(paths[0].coef, paths[1].coef)
