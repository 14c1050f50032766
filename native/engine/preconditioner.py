"""An approximate inverse of the Hessian ``Z'WZ + D`` on the face, in the form that pays best.

DIAGONAL costs nothing to keep. PRIMAL factors the whole matrix. DUAL factors the n x n matrix of
Woodbury's identity, for faces wider than n. A factor follows the face as coordinates come and go,
and is built anew once the steps lost to its age have cost as much as that would.
"""

from __future__ import annotations

from math import inf, sqrt

from rbridge.arrays import Floats, Ints

from ..compilation import kernel
from ..machine import Struct
from .algebra import add, add_rows, assign, clear
from .couplings import QUADRATIC, UNCOUPLED, coupling_curvature
from .design import BATCH, combine, correlate
from .face import block_products, squeeze
from .factor import Factor, delete, extend, solve
from .families import freeze_curvature, unwhiten, whiten
from .group_factors import GroupFactors, divide_groups, insert, remove, renumber
from .model import Model
from .storage import SPARSE

DIAGONAL, PRIMAL, DUAL = range(3)
LARGEST_FACTOR = 2048

# Added to the diagonal, relative to the loss's own, so that dependent columns leave it invertible.
_PRIMAL_JITTER, _DUAL_JITTER = 1e-9, 1e-6
_UNCACHED = 2.5e5  # passes that take this long come from main memory, which is slower still
_FEW_ROWS = 100
_CELL = 0.04  # nanoseconds for one multiply-add in cache


class Preconditioner(Struct):
    mode: int
    covered: int  # how many of the face's coordinates the factor knows
    waste: float  # nanoseconds spent on slow steps since it was built
    trace: float  # of the frozen curvature
    factor: Factor
    groups: GroupFactors  # DUAL under pcLasso: D⁻¹ where the diagonal is infinite
    diagonal: Floats  # by place on the face: D⁻¹ is 1 / diagonal, plus radial·radial' in each block
    radial: Floats
    correction: Floats
    gram: Floats  # DUAL: the whitened Z diagonal⁻¹ Z', laid out as the factor is,
    system: Floats  # and that with the radial terms
    vectors: Floats  # a batch of vectors over the rows,
    vector_starts: Ints
    vector_weights: Floats
    multiples: Floats
    products: Floats  # and their products with the face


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
        _extend_primal(pre, model)
    else:
        _split_penalty(pre, model)
    if pre.mode == DUAL:
        _factor_dual(pre, model)
    if pre.mode != DIAGONAL:
        pre.covered = face.size
        model.work += _build_cost(model, pre.mode, first)


@kernel
def own_curvature(pre: Preconditioner, model: Model, coordinate: int) -> float:
    """Estimate the loss's curvature in one coordinate."""
    length = model.design.length[model.design.column[coordinate]]
    return float(pre.trace * length * length)


@kernel
def _stiffness(model: Model, k: int) -> float:
    """Return the curvature of a block's norm term, across the block's own direction."""
    length = model.penalty.length[k]
    return float(model.penalty.radius[k] / length) if length else 0.0


@kernel
def _extend_primal(pre: Preconditioner, model: Model) -> None:
    face, span = model.face, len(model.loss.eta)
    pre.factor.size = pre.covered
    for first in range(pre.covered, face.size, BATCH):
        end = min(first + BATCH, face.size)
        for i in range(first, end):
            vector = pre.vectors[(i - first) * span : (i - first + 1) * span]
            combine(vector, model.design, face.coordinate[i : i + 1], model.one)
            whiten(vector, model.loss)
            unwhiten(vector, model.loss)
        batch = pre.vectors[: (end - first) * span]
        correlate(pre.products, model.design, face.coordinate[:end], batch)
        for i in range(first, end):
            row, coordinate = pre.products[(i - first) * end :], face.coordinate[i]
            stiffness = _stiffness(model, face.block[i])
            for j in range(i + 1 if stiffness else 0):
                if face.block[j] == face.block[i]:
                    row[j] -= stiffness * face.unit[i] * face.unit[j]
            for j in range(i + 1 if model.coupling.kind != UNCOUPLED else 0):
                row[j] += coupling_curvature(model.coupling, coordinate, face.coordinate[j])
            jitter = _PRIMAL_JITTER * own_curvature(pre, model, coordinate) + 1e-13 * stiffness
            row[i] += stiffness + model.penalty.lam * model.penalty.ridge[coordinate] + jitter
            extend(pre.factor, row, jitter)


@kernel
def _split_penalty(pre: Preconditioner, model: Model) -> None:
    """Find D's inverse. Along a block's own direction, its norm has no curvature."""
    face, share = model.face, _DUAL_JITTER if pre.mode == DUAL else 1.0
    for i in range(0 if model.penalty.has_norms else pre.covered, face.size):
        coordinate = face.coordinate[i]
        along = share * own_curvature(pre, model, coordinate)
        along += model.penalty.lam * model.penalty.ridge[coordinate]
        if model.coupling.kind != UNCOUPLED:
            along += coupling_curvature(model.coupling, coordinate, coordinate)
        if i >= pre.covered:
            pre.diagonal[i] = along + _stiffness(model, face.block[i])
        pre.radial[i], pre.correction[i] = face.unit[i] * along, face.unit[i] / pre.diagonal[i]
    if model.penalty.has_norms:
        curvature, present = model.penalty.sums, model.penalty.more_sums
        block_products(curvature, face, face.unit, pre.radial)
        block_products(present, face, face.unit, pre.correction)
        for run in range(face.n_runs):
            start, stop = face.runs[run], face.runs[run + 1]
            k = face.block[start]
            missing = max(1 / curvature[k] - present[k], 0.0) if curvature[k] else 0.0
            assign(pre.radial[start:stop], sqrt(missing), face.unit[start:])


@kernel
def _add_squares(matrix: Floats, pre: Preconditioner, model: Model, count: int) -> None:
    """Add the weighted outer products of the first ``count`` vectors, whitened."""
    span, rows, starts = len(model.loss.eta), pre.factor.rows, pre.vector_starts[:count]
    for v in range(count):
        whiten(pre.vectors[starts[v] : starts[v] + span], model.loss)
    for row in range(span if count else 0):
        for v in range(count):
            pre.multiples[v] = pre.vector_weights[v] * pre.vectors[starts[v] + row]
        add_rows(matrix[rows[row] : rows[row + 1]], pre.vectors, starts, pre.multiples)


@kernel
def _gram_term(out: Floats, pre: Preconditioner, model: Model, i: int) -> float:
    """Find the vector whose outer product a coordinate brings or takes, and return its weight."""
    face = model.face
    if pre.diagonal[i] == inf:
        remove(out, pre.groups, model, i)
        return 1.0
    if model.coupling.kind == QUADRATIC and not face.leaving[i]:
        jitter = _DUAL_JITTER * own_curvature(pre, model, face.coordinate[i])
        if insert(out, pre.groups, model, i, jitter):
            pre.diagonal[i] = inf
            return 1.0
    combine(out, model.design, face.coordinate[i : i + 1], model.one)
    return float(1 / pre.diagonal[i])


@kernel
def _update_gram(pre: Preconditioner, model: Model, first: int, end: int, leaving: int) -> None:
    """Add the coordinates in a range to the Gram matrix, or take the leaving ones out."""
    face, span, count = model.face, len(model.loss.eta), 0
    for i in range(first, end):
        if face.leaving[i] == leaving:
            vector = pre.vectors[count * span : (count + 1) * span]
            weight = _gram_term(vector, pre, model, i)
            pre.vector_weights[count] = -weight if leaving else weight
            count += 1
        if count == BATCH or i == end - 1:
            _add_squares(pre.gram, pre, model, count)
            count = 0


@kernel
def _factor_dual(pre: Preconditioner, model: Model) -> None:
    face, span, rows = model.face, len(model.loss.eta), pre.factor.rows
    if not pre.covered:
        clear(pre.gram[: rows[span]])
        for group in range(len(pre.groups.sizes)):
            pre.groups.sizes[group] = 0
    _update_gram(pre, model, pre.covered, face.size, 0)
    assign(pre.system[: rows[span]], 1.0, pre.gram)
    if model.penalty.has_norms:
        _add_radial_terms(pre, model)
    pre.factor.size = 0
    for row in range(span):
        pre.system[rows[row] + row] += 1.0
        extend(pre.factor, pre.system[rows[row] :], 1.0)


@kernel
def _add_radial_terms(pre: Preconditioner, model: Model) -> None:
    face, span, count, seen = model.face, len(model.loss.eta), 0, model.penalty.sums
    for run in range(face.n_runs):
        seen[face.block[face.runs[run]]] = 0.0
    for run in range(face.n_runs):
        k = face.block[face.runs[run]]
        if model.penalty.length[k] and not seen[k]:
            vector = pre.vectors[count * span : (count + 1) * span]
            clear(vector)
            for other in range(run, face.n_runs):
                start, stop = face.runs[other], face.runs[other + 1]
                if face.block[start] == k:
                    coordinates = face.coordinate[start:stop]
                    combine(model.scratch, model.design, coordinates, pre.radial[start:])
                    add(vector, 1.0, model.scratch)
            seen[k] = pre.vector_weights[count] = 1.0
            count += 1
        if count == BATCH or run == face.n_runs - 1:
            _add_squares(pre.system, pre, model, count)
            count = 0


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
        _update_gram(pre, model, 0, pre.covered, 1)
        squeeze(pre.diagonal, face)
        renumber(pre.groups, model, pre.correction)
        pre.factor.size = 0
    pre.covered -= gone


@kernel
def _divide(out: Floats, pre: Preconditioner, model: Model, vector: Floats) -> None:
    """Set ``out = D⁻¹ vector``."""
    face, along = model.face, model.penalty.sums
    for i in range(face.size):
        out[i] = vector[i] / pre.diagonal[i]
    if pre.mode == DUAL:
        divide_groups(out, pre.groups, vector)
    if model.penalty.has_norms:
        block_products(along, face, pre.radial, vector)
        for run in range(face.n_runs):
            start, stop = face.runs[run], face.runs[run + 1]
            add(out[start:stop], along[face.block[start]], pre.radial[start:])


@kernel
def precondition(out: Floats, pre: Preconditioner, model: Model, vector: Floats) -> None:
    """Apply the approximate inverse. ``out`` must not be ``vector``."""
    if pre.mode == PRIMAL:
        solve(out, pre.factor, vector)
        return
    _divide(out, pre, model, vector)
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
        _divide(out, pre, model, pre.correction)
