"""Chooses a form by its cost, keeps it in step with the face, and applies it."""

from __future__ import annotations

from math import inf

from rbridge.arrays import Floats

from ...compilation import kernel
from ..couplings import QUADRATIC
from ..design import combine, correlate
from ..face import squeeze
from ..families import freeze_curvature, unwhiten, whiten
from ..model import Model
from ..storage import SPARSE
from .diagonal import divide, split_penalty
from .dual import factor_dual, update_gram
from .factor import LARGEST_FACTOR, delete, solve
from .group_factors import renumber
from .primal import extend_primal
from .state import DIAGONAL, DUAL, PRIMAL, Preconditioner

_UNCACHED = 2.5e5  # passes that take this long come from main memory, which is slower still
_FEW_ROWS = 100
_CELL = 0.04  # nanoseconds for one multiply-add in cache


@kernel
def step_cost(model: Model) -> float:
    """Estimate the nanoseconds of one step, without its preconditioner."""
    passes = 2 * model.face.size * model.design.cost
    if passes > _UNCACHED:
        passes *= 3
    return 1000 + 12 * (len(model.loss.eta) + model.face.size) + passes


@kernel
def _build_cost(model: Model, mode: int, first: int) -> float:
    """Estimate the nanoseconds to bring in the coordinates from ``first`` on."""
    size, rows = float(model.face.size), float(len(model.loss.eta))
    new = size - first
    if mode == PRIMAL and size <= LARGEST_FACTOR:
        middle = (size + first) / 2
        each = middle * (model.design.cost + 3 + _CELL * (size + 2 * first) * 2 / 3)
        return new * (100 + rows + each)
    quadratic = model.coupling.kind == QUADRATIC
    if mode == DUAL and rows <= min(size, LARGEST_FACTOR):
        if quadratic and model.penalty.has_norms:
            return inf
        vectors = new * (3 if quadratic else 1) + model.face.n_runs * model.penalty.has_norms
        return vectors * (50 + rows * (2 + _CELL * rows / 2)) + rows**2 * (3 + _CELL * rows / 3)
    return inf


@kernel
def choose_mode(pre: Preconditioner, model: Model, steps: float) -> bool:
    """Decide whether to start afresh, and how, given how many steps a λ takes. Returns whether."""
    primal, dual = _build_cost(model, PRIMAL, 0), _build_cost(model, DUAL, 0)
    step = step_cost(model)
    # The dual form doubles the work of each step, and is rebuilt more often.
    best, cost = (PRIMAL, primal) if primal < 2 * dual else (DUAL, dual)
    if pre.mode == DIAGONAL:
        renew = cost < pre.waste + 4 * step
        # Under norms a factor ages within a few λ values, and sparse columns hardly correlate:
        # there the diagonal stays until it proves slow.
        doubtful = best == DUAL or model.penalty.has_norms or model.design.storage.order == SPARSE
        if doubtful and len(model.loss.eta) > _FEW_ROWS:
            renew = renew and steps > 8 + cost / (4 * step)
    elif _build_cost(model, pre.mode, pre.covered) > 2 * cost or cost == inf:
        renew, best = True, best if cost < inf else DIAGONAL
    else:
        renew = cost < pre.waste
    if renew:
        pre.mode, pre.covered, pre.waste = best, 0, 0.0
    return renew


@kernel
def prepare(pre: Preconditioner, model: Model) -> None:
    """Bring the preconditioner up to date with the face."""
    face, first = model.face, pre.covered
    if first == face.size and pre.factor.size:
        return
    if not first:
        pre.trace = freeze_curvature(model.loss)
    if pre.mode == PRIMAL:
        extend_primal(pre, model)
    else:
        split_penalty(pre, model)
    if pre.mode == DUAL:
        factor_dual(pre, model)
    if pre.mode != DIAGONAL:
        pre.covered = face.size
        model.work += _build_cost(model, pre.mode, first)


@kernel
def forget_leaving(pre: Preconditioner, model: Model) -> None:
    """Take out the coordinates that are about to leave the face."""
    face, gone = model.face, 0
    for i in range(pre.covered):
        gone += face.leaving[i]
    if 3 * gone > pre.covered:
        pre.covered = gone = 0
    if pre.mode == PRIMAL:
        for i in range(pre.covered - 1, -1, -1):
            if face.leaving[i]:
                delete(pre.factor, i)
    elif gone:
        update_gram(pre, model, 0, pre.covered, 1)
        squeeze(pre.diagonal, face)
        renumber(pre.groups, model, pre.correction)
        pre.factor.size = 0
    pre.covered -= gone


@kernel
def precondition(out: Floats, pre: Preconditioner, model: Model, vector: Floats) -> None:
    """Apply the approximate inverse. ``out`` must not be ``vector``."""
    if pre.mode == PRIMAL:
        solve(out, pre.factor, vector)
        return
    divide(out, pre, model, vector)
    if pre.mode == DUAL:
        coordinates = model.face.coordinate[: model.face.size]
        rows, solved = model.scratch, pre.vectors[: len(model.scratch)]
        combine(rows, model.design, coordinates, out)
        whiten(rows, model.loss)
        solve(solved, pre.factor, rows)
        unwhiten(solved, model.loss)
        correlate(pre.correction, model.design, coordinates, solved)
        for i in range(len(coordinates)):
            pre.correction[i] = vector[i] - pre.correction[i]
        divide(out, pre, model, pre.correction)
